"""examples/gateway as its page runs it: three programs, and a collector."""
import contextlib
import json
import os
import re
import subprocess
import tempfile
import time
import unittest
import urllib.error
import urllib.request
from pathlib import Path

from collector import PATIENCE, Collector
from programs import program, run

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


@contextlib.contextmanager
def traced(collector, service, *command, **variables):
    """Yields the ports that the program prints."""
    environment = {**os.environ, "OTEL_SERVICE_NAME": service, "OTEL_EXPORTER_OTLP_ENDPOINT": collector.url,
                   **variables}
    with subprocess.Popen([program(command[0]), "--port", "0", "--admin-port", "0", *command[1:]], env=environment,
                          stdout=subprocess.PIPE, text=True) as server:
        try:
            yield [re.findall(r":(\d+)", server.stdout.readline())[-1] for _ in range(2)]
        finally:
            server.terminate()
        assert server.wait() == 0, service


def get(port, path):
    try:
        response = urllib.request.urlopen(f"http://127.0.0.1:{port}{path}")
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, response.read().decode()


def await_readiness(port, status):
    deadline = time.monotonic() + PATIENCE
    while (page := get(port, "/readyz"))[0] != status:
        assert time.monotonic() < deadline, page
        time.sleep(0.05)
    return page[1]


def offers(port, ids, *flags):
    return run("spry", "call", "--idl", "examples/gateway/market_next.thrift", *flags,
               f"127.0.0.1:{port}?transport=header", "offers", json.dumps({"ids": ids}))


class Gateway(unittest.TestCase):
    def test_its_own_test_passes(self):
        result = run("gateway-test")
        self.assertEqual(result.returncode, 0, result.stderr)

    def test_three_services_share_a_trace(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        collector = self.enterContext(Collector())
        with contextlib.ExitStack() as programs, contextlib.ExitStack() as warehouse:
            _, catalog_port = programs.enter_context(traced(collector, "catalog", "gateway-backend"))
            _, stock_port = warehouse.enter_context(traced(collector, "warehouse", "gateway-backend", "--warehouse"))
            (folder / "gateway.conf").write_text(f"catalog = 127.0.0.1:{catalog_port}\n")
            admin, port = programs.enter_context(
                traced(collector, "gateway", "gateway", "--config", folder / "gateway.conf", "--access-log",
                       folder / "log", GATEWAY_WAREHOUSE=f"127.0.0.1:{stock_port}"))
            await_readiness(admin, 200)

            result = offers(port, [1, 2], "-H", f"traceparent: 00-{TRACE}-{PARENT}-01")
            self.assertEqual(json.loads(result.stdout), [
                {"product": {"id": 1, "name": "kettle", "cents": 2490}, "label": "kettle, 4 in stock"},
                {"product": {"id": 2, "name": "teapot", "cents": 1800}, "label": "teapot, 0 in stock"}])
            self.assertIn('gateway_offers_total{state="sold_out"} 1\n', get(admin, "/metrics")[1])
            result = offers(port, [1, 9])
            self.assertIn("NoSuchProduct", result.stdout + result.stderr)
            self.assertIn("too many", offers(port, [1] * 101).stderr)

            warehouse.close()
            self.assertIn("warehouse", await_readiness(admin, 503))
            self.assertIn("calling count", offers(port, [1]).stderr)

        def below(parent):
            return sorted([span.service, span.name, *below(span.id)]
                          for span in collector.spans if span.trace == TRACE and span.parent == parent)

        def call(service, name):
            return ["gateway", name, ["gateway", f"{name} attempt", [service, name]]]

        self.assertEqual(below(PARENT), [["gateway", "Gateway/offers", call("catalog", "Catalog/find"),
                                          call("catalog", "Catalog/find"), call("warehouse", "Warehouse/count")]])
        lines = [json.loads(line) for line in (folder / "log").read_text().splitlines()]
        self.assertEqual([line["outcome"] for line in lines], ["ok", "thrown", "failed", "failed"])
        self.assertEqual(lines[0]["trace_id"], TRACE)

    def test_the_later_idl_breaks_nobody(self):
        result = run("spry", "check", "examples/gateway/market.thrift", "examples/gateway/market_next.thrift")
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)


if __name__ == "__main__":
    unittest.main()
