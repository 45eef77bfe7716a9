"""A client under steady load, while real servers restart, die and freeze; and through a real proxy."""
import collections
import contextlib
import pathlib
import re
import signal
import socket
import subprocess
import tempfile
import time
import unittest

from programs import program

CALLERS = 16
Call = collections.namedtuple("Call", "id method attempts server outcome")


class Fleet(unittest.TestCase):
    def setUp(self):
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.log = self.folder / "client"
        self.log.touch()

    def reserve_port(self):
        """The socket keeps others off the port, also between a server and its successor."""
        holder = self.enterContext(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]

    def spawn(self, *command, **streams):
        process = self.enterContext(subprocess.Popen([str(part) for part in command], text=True, **streams))
        self.addCleanup(process.kill)
        return process

    def serve(self, port, *flags):
        server = self.spawn(program("fleet-ledger"), self.folder / "ran", "--port", port, *flags,
                            stdout=subprocess.PIPE)
        self.assertTrue(any(line.startswith("listening") for line in server.stdout))
        return server

    def load(self, address, *flags):
        self.client = self.spawn(program("fleet-ledger"), self.log, address, *flags, stdin=subprocess.PIPE)

    def calls(self):
        return [Call(*line.split(" ", 4)) for line in self.log.read_text().split("\n")[:-1]]

    def await_true(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline, "nothing moves")
            time.sleep(0.02)

    def await_calls(self, count, port=""):
        start = len(self.calls())
        self.await_true(lambda: sum(call.server.endswith(str(port)) for call in self.calls()[start:]) >= count)

    def finish(self):
        """Returns the failed calls, having checked both ends' counts."""
        self.client.stdin.close()
        self.assertEqual(self.client.wait(), 0)
        calls = self.calls()
        ran = collections.Counter((self.folder / "ran").read_text().split())
        self.assertEqual(sorted(int(call.id) for call in calls), list(range(1, len(calls) + 1)))
        self.repeated = [call for call in calls if ran[call.id] > 1]
        self.assertEqual([call for call in self.repeated if call.method == "record"], [])
        self.assertEqual([call for call in calls if call.outcome == "ok" and not ran[call.id]], [])
        return [call for call in calls if call.outcome != "ok"]

    def start_three(self, *client_flags):
        ports = [self.reserve_port() for _ in range(3)]
        servers = [self.serve(port) for port in ports]
        self.load(",".join(f"127.0.0.1:{port}" for port in ports), *client_flags)
        for port in ports:
            self.await_calls(100, port)
        return ports, servers

    def stop(self, server):
        server.terminate()
        self.assertEqual(server.wait(), 0)

    def assert_nothing_lost(self):
        self.assertEqual((self.finish(), self.repeated), ([], []))
        self.assertTrue(any(call.attempts != "1" for call in self.calls()), "no call met a draining server")

    def test_rolling_restart_loses_nothing(self):
        for port, server in zip(*self.start_three()):
            self.stop(server)
            self.serve(port)
            self.await_calls(100, port)
        self.assert_nothing_lost()

    def test_rolling_restart_behind_haproxy_loses_nothing(self):
        front, ports = self.reserve_port(), [(self.reserve_port(), self.reserve_port()) for _ in range(3)]
        flags = [(port, "--admin-port", admin, "--drain-delay", "1s") for port, admin in ports]
        servers = [self.serve(*each) for each in flags]
        config = pathlib.Path("examples/deploy/haproxy.cfg").read_text()
        config = config.replace("bind :9090", f"bind 127.0.0.1:{front}")
        for number, (port, admin) in enumerate(ports, 1):
            config = config.replace(f"192.0.2.{number}:9090 check port 9091", f"127.0.0.1:{port} check port {admin}")
        self.assertNotRegex(config, r"192\.0|:9090\b")
        (self.folder / "haproxy.cfg").write_text(config)
        haproxy = self.spawn("/usr/sbin/haproxy", "-f", self.folder / "haproxy.cfg", stderr=subprocess.PIPE)
        self.await_port(front)

        self.load(f"127.0.0.1:{front}")
        for name, server, each in zip("abc", servers, flags):
            self.await_calls(500)
            self.stop(server)
            self.assertRegex(next(line for line in haproxy.stderr if f"store/{name} is DOWN" in line), "code: 503")
            self.serve(*each)
            self.assertTrue(any(f"store/{name} is UP" in line for line in haproxy.stderr))
        self.await_calls(500)
        self.assert_nothing_lost()

    def kill_one_under(self, method):
        """Returns its address, the calls that failed and those that were retried."""
        ports, servers = self.start_three("--only", method)
        servers[0].send_signal(signal.SIGSTOP)  # So that calls are certain to be in flight.
        self.await_calls(300)
        servers[0].kill()
        self.await_calls(1000)
        failed = self.finish()
        retried = [call for call in self.calls() if call.attempts != "1"]
        self.assertIn(len(failed) + len(retried), range(1, CALLERS + 1))
        return f"127.0.0.1:{ports[0]}", failed, retried

    def test_kill_fails_only_the_calls_in_flight_there(self):
        killed, failed, _ = self.kill_one_under("record")
        self.assertEqual({call.server for call in failed}, {killed})

    def test_kill_fails_no_idempotent_call(self):
        killed, failed, retried = self.kill_one_under("look")
        self.assertEqual(failed, [])
        self.assertNotIn(killed, {call.server for call in retried})

    def test_frozen_server_is_avoided_until_it_thaws(self):
        ports, servers = self.start_three("--timeout-ms", "1500")
        servers[0].send_signal(signal.SIGSTOP)

        def timeouts():
            return sum("timed out" in call.outcome for call in self.calls())

        self.await_true(timeouts)
        seen = 0
        while seen != timeouts():  # Until longer than a timeout has passed without one.
            seen, until = timeouts(), time.monotonic() + 1.7
            self.assertLessEqual(seen, 2 * CALLERS)
            self.await_true(lambda: time.monotonic() > until)
        servers[0].send_signal(signal.SIGCONT)
        self.await_calls(100, ports[0])
        self.assertEqual({call.server for call in self.finish()}, {f"127.0.0.1:{ports[0]}"})

    def test_fleet_heals_after_a_kill_a_freeze_and_a_restart(self):
        ports, servers = self.start_three("--only", "look", "--hedge-after-ms", "50")
        servers[0].kill()
        self.await_calls(300)
        servers[0] = self.serve(ports[0])
        self.await_calls(100, ports[0])
        servers[1].send_signal(signal.SIGSTOP)
        self.await_calls(2000)
        servers[1].send_signal(signal.SIGCONT)
        self.await_calls(100, ports[1])
        self.stop(servers[2])
        self.serve(ports[2])
        self.await_calls(100, ports[2])
        self.assertEqual(self.finish(), [])
        attempts = [int(call.attempts) for call in self.calls()]
        self.assertLess(sum(attempts), 1.2 * len(attempts))

    def await_port(self, port):
        def is_open():
            with contextlib.suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
                return True

        self.await_true(is_open)

    def test_socks_proxy(self):
        port, closed, plain, guarded = (self.reserve_port() for _ in range(4))
        self.serve(port, "--host", "localhost")
        for proxy, login in (plain, ()), (guarded, ("-u", "me", "-P", "p@ss")):
            self.spawn("microsocks", "-i", "127.0.0.1", "-p", proxy, *login, stderr=subprocess.DEVNULL)
            self.await_port(proxy)

        for server, proxy, outcome in [
            (f"127.0.0.1:{port}", f"127.0.0.1:{plain}", "^ok$"),
            (f"localhost:{port}", f"me:p%2540ss@localhost:{guarded}", "^ok$"),
            (f"127.0.0.1:{port}", f"me:wrong@127.0.0.1:{guarded}", "proxy refused the user and password"),
            (f"127.0.0.1:{port}", f"127.0.0.1:{guarded}", "proxy wants a login"),
            (f"127.0.0.1:{closed}", f"127.0.0.1:{plain}", "the server refused the connection"),
            (f"127.0.0.1:{port}", f"127.0.0.1:{closed}", "the SOCKS proxy: Connection refused"),
        ]:
            with self.subTest(outcome=outcome, proxy=proxy):
                self.log.write_text("")
                self.load(f"{server}?proxy={proxy}")
                self.await_true(self.calls)
                self.client.stdin.close()
                self.assertEqual(self.client.wait(), 0)
                self.assertEqual([call for call in self.calls() if not re.search(outcome, call.outcome)], [])


if __name__ == "__main__":
    unittest.main()
