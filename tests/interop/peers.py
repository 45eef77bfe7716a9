"""Runs peers.

A peer is a program, PEER ROLE, that does a job for each line of its input: TRANSPORT PROTOCOL LINK NAMING PLACE. The
first four are a Wire, and the place is a port of 127.0.0.1 or a Unix socket's path. The folder above its own has the
certificates, and the file `sample`.

A server starts to serve there until the input ends, and prints a line that ends with its port, if it has one. If
multiplexed, it answers only to its service's name. What a client does is up to the test.
"""
import contextlib
import os
import pathlib
import subprocess
import tempfile
import threading
from typing import NamedTuple

import certificates
import wires
from programs import program

PATIENCE_S = 120  # Only a failing test waits this long.


class Peer(NamedTuple):
    name: str
    program: str
    role: str
    failure: str = ""  # The type and the text with which a server answers `fail`.

    @property
    def is_spry(self):
        return self.name not in wires.APACHE_PEERS


@contextlib.contextmanager
def stage(sample=b""):
    """Yields the folder that holds those of the peers."""
    with tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, "sample").write_bytes(sample)
        made = certificates.Certificates(folder)
        for name in ("ca", "client", "server"):
            made.sign(name, *certificates.CERTIFICATES[name])
        for name in ("client", "server"):  # Java reads no PEM keys.
            certificates.openssl(folder, "pkcs12", "-export", "-in", made.cert(name), "-inkey", made.key(name),
                                 "-passout", "pass:test", "-out", f"{name}.p12")
        yield folder


class Running:
    """A peer's process. What it writes to stderr is the test's output."""

    def __init__(self, peer, parent):
        self.peer = peer
        self.folder = pathlib.Path(tempfile.mkdtemp(dir=parent))
        self.places = {}
        env = {**os.environ, "no_proxy": "*", "SPRY_CLIENT_POOL_SIZE": "4"}
        if not peer.is_spry:
            env["LSAN_OPTIONS"] = "detect_leaks=0"  # Without spry to mend them, c_glib's structs leak.
        self.process = subprocess.Popen([program(peer.program), peer.role], cwd=self.folder, env=env, encoding="utf-8",
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        with self.patience():
            self.process.communicate()
        if self.process.returncode and not failure:
            raise AssertionError(f"the {self.peer.name} exited with status {self.process.returncode}")

    @contextlib.contextmanager
    def patience(self):
        timer = threading.Timer(PATIENCE_S, self.process.kill)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def read_line(self):
        line = self.process.stdout.readline()
        if not line:
            raise AssertionError(f"the {self.peer.name} ended with status {self.process.wait()}")
        return line.rstrip("\n")

    def tell(self, *words):
        print(*words, file=self.process.stdin, flush=True)

    def ask(self, *words):
        with self.patience():
            self.tell(*words)
            return self.read_line()

    def serve(self, wire):
        if self.peer.is_spry:  # It is not told, and one place serves them all.
            wire = wire._replace(transport="any", protocol="any")
        if wire not in self.places:
            path = self.folder / f"{len(self.places)}.sock"
            port = self.ask(*wire, path if wire.link == "unix" else 0).rpartition(":")[2]
            self.places[wire] = path if wire.link == "unix" else port
        return self.places[wire]
