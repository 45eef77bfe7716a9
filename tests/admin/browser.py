"""Drives headless Chromium over its DevTools pipe. The browser can reach nothing but 127.0.0.1."""
import contextlib
import json
import os
import subprocess
import tempfile
import time

FLAGS = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run",
         "--disable-background-networking", "--disable-component-update", "--disable-extensions", "--no-proxy-server",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-pipe"]


class Tab:
    def __init__(self, process):
        self.process, self.unread, self.sent, self.session, self.events = process, b"", 0, {}, []
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in "Runtime", "Network", "Log":
            self.send(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.unread:
            more = os.read(self.process.stdout.fileno(), 1 << 16)
            assert more, "Chromium has exited"
            self.unread += more
        message, _, self.unread = self.unread.partition(b"\0")
        return json.loads(message)

    def send(self, method, **params):
        self.sent += 1
        message = {"id": self.sent, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while (reply := self.receive()).get("id") != self.sent:
            self.events.append(reply)
        assert "result" in reply, reply
        return reply["result"]

    def heard(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def evaluate(self, script):
        return self.send("Runtime.evaluate", expression=script, returnByValue=True)["result"].get("value")

    def wait(self, script, accept=bool):
        """Returns the script's value, once that is acceptable."""
        deadline = time.monotonic() + 60
        while (value := self.evaluate(script)) is None or not accept(value):
            assert time.monotonic() < deadline, f"{script} stays {value!r}; {self.heard('Runtime.exceptionThrown')}"
            time.sleep(0.05)
        return value


@contextlib.contextmanager
def browsing():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *FLAGS,
                   f"--user-data-dir={home}"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              env={**os.environ, "HOME": home}) as process:
            try:
                yield Tab(process)
            finally:
                process.terminate()
