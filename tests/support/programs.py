"""Runs the programs of the build, for tests written in Python."""
import contextlib
import os
import subprocess


def program(name):
    return os.path.join(os.environ["SPRY_BIN"], name)


def run(name, *arguments):
    return subprocess.run([program(name), *arguments], capture_output=True, text=True, timeout=120)


@contextlib.contextmanager
def serving(name, *flags):
    """Yields the port of a server, which must then exit with status 0 on SIGTERM."""
    with subprocess.Popen([program(name), "--port", "0", *flags], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield int(server.stdout.readline().rsplit(":", 1)[1])
        finally:
            server.terminate()
        assert server.wait() == 0, f"{name} exited with status {server.returncode}"
