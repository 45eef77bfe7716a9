"""The admin page, in headless Chromium."""
import os
import signal
import socket
import tempfile
import unittest

from browser import browsing
from endpoint import FOREVER, HOST, ODD_POOL, ODD_SERVICE, Case, request, wait_until

ROWS = """[...document.querySelectorAll("#%s tbody tr")].map(row => Object.fromEntries([...row.cells].map(
    (cell, i) => [row.closest("table").rows[0].cells[i].textContent, cell.textContent])))"""
LEGEND = """[...document.querySelectorAll("#%s .legend")].map(legend => legend.textContent)"""
DIAGNOSIS = """[document.getElementById("diagnosis").textContent, document.getElementById("verdict").dataset.state]"""
TEXT = """document.getElementById("%s").textContent"""
IS_STALE = """document.body.classList.contains("stale")"""
# How many stretches of a chart's width have a line. Only a line of figures has a strong colour.
STRETCHES = """(canvas => {
    const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data, columns = new Set();
    for (let i = 0; i < pixels.length; i += 4)
        if (pixels[i + 3] > 100 && Math.abs(pixels[i] - pixels[i + 2]) > 100) columns.add(i / 4 %% canvas.width);
    return [...columns].filter(column => !columns.has(column - 1)).length;
})(document.querySelector("#%s canvas"))"""
# Keeps every state of the methods' table that is shown as live.
RECORD = f"""window.seen = [];
    new MutationObserver(() => {IS_STALE} || seen.push({ROWS % "methods"})).observe(
        document.body, {{subtree: true, childList: true}})"""
HOLD_REQUESTS = """{
    const fetchNow = fetch, gate = new Promise(open => window.release = open);
    window.held = 0;
    window.fetch = async (...request) => (held++, await gate, fetchNow(...request));
}"""


class Page(Case):
    @classmethod
    def setUpClass(cls):
        cls.tab = cls.enterClassContext(browsing())

    def open(self, width=1200):
        self.tab.send("Emulation.setDeviceMetricsOverride", width=width, height=1600, deviceScaleFactor=1, mobile=False)
        self.tab.send("Page.navigate", url="about:blank")
        self.tab.wait("location.href == 'about:blank'")
        self.tab.events.clear()
        self.tab.send("Page.navigate", url=f"http://{HOST}:{self.admin_port}/")
        self.tab.wait(ROWS % "pools")

    def wait_for_row(self, table, wanted, meanwhile=lambda: None):
        def has_it(rows):
            meanwhile()
            return any(wanted.items() <= row.items() for row in rows)

        self.tab.wait(ROWS % table, has_it)

    def wait_for_diagnosis(self, start, state, part="", meanwhile=lambda: None):
        def is_it(shown):
            meanwhile()
            return shown[0].startswith(start) and part in shown[0] and shown[1] == state

        self.tab.wait(DIAGNOSIS, is_it)

    def column(self, table, title):
        return [row[title] for row in self.tab.evaluate(ROWS % table)]

    def click(self, table, title):
        x, y = self.tab.evaluate(f"""(({{x, y}}) => [x + 3, y + 3])([...document.querySelectorAll("#{table} button")]
            .find(button => button.textContent == "{title}").getBoundingClientRect())""")
        for kind in "mousePressed", "mouseReleased":
            self.tab.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def assert_flawless(self):
        self.assertEqual(self.tab.heard("Runtime.exceptionThrown") + self.tab.heard("Log.entryAdded"), [])
        asked = {event["request"]["url"] for event in self.tab.heard("Network.requestWillBeSent")} - {"data:,"}
        paths = "", "metrics", "diagnosis", "calls"
        self.assertEqual(asked, {f"http://{HOST}:{self.admin_port}/{path}" for path in paths})
        self.assertNotRegex(self.tab.evaluate("document.body.innerText"), "NaN|undefined|Infinity")

    def test_it_follows_a_server_from_idle_to_saturated_to_gone(self):
        self.serve("--workers", "2", "--queue", "3")
        self.kill_at_end()
        self.open()
        self.wait_for_diagnosis("no bottleneck: 0 of 2 workers are busy", "clear")
        self.tab.wait(TEXT % "window", "Rates and times are over the last 5 s.".__eq__)
        self.assert_flawless()

        self.call(request(b"block", 20))
        self.tab.wait(ROWS % "methods", lambda rows: rows and rows[0]["Handler"].endswith("s"))
        for _ in range(7):
            self.post(request(b"block", FOREVER))
        wait_until(lambda: self.metric("spry_method_calls_total", outcome="overloaded") == 2)
        self.wait_for_diagnosis("worker pool saturated: 2 of 2 workers are in Probe.block", "bad")
        wanted = {"Method": "Probe.block", "Pool": "thrift-worker", "Calls": "3", "In flight": "5", "Running": "2"}
        self.tab.wait(ROWS % "methods", lambda rows: wanted.items() <= rows[0].items())
        self.tab.wait(ROWS % "calls", lambda rows: sorted(row["State"] for row in rows) == [
            "queued", "queued", "queued", "running", "running"])
        for call in self.tab.evaluate(ROWS % "calls"):
            self.assertRegex("{Method} {Peer} {Age} {State} {Thread}".format(**call),
                             rf"^Probe.block {HOST}:\d+ [\d.,]+ m?s (queued –|running \d+)$")
        self.assertEqual(self.tab.evaluate(LEGEND % "busy"), ["busy 2", "limit 2"])
        self.assertEqual(self.tab.evaluate(LEGEND % "queue"), ["waiting 3", "limit 3"])
        for chart in "rate", "times", "busy", "queue":
            self.assertTrue(self.tab.evaluate(STRETCHES % chart), chart)
        self.assert_flawless()

        self.server.kill()
        self.assert_goes_stale()

    def assert_goes_stale(self):
        self.tab.wait(IS_STALE)
        self.assertRegex(self.tab.evaluate(TEXT % "diagnosis"), "^no answer since ")
        self.assertRegex(self.tab.evaluate("document.title"), r"^\(no answer\)")
        for figures in TEXT % "totals", TEXT % "charts":
            self.assertNotRegex(self.tab.evaluate(figures), r"\d")

    def test_bursts_of_rejections_show_with_their_cause(self):
        self.serve("--workers", "4", "--queue", "8")
        self.open()

        def burst():
            for connection in [self.post(request(b"block", 200)) for _ in range(40)]:
                connection.recv(100)
                connection.close()

        self.wait_for_diagnosis("worker pool saturated", "bad", "of the calls to Probe.block were rejected", burst)
        self.wait_for_row("failures", {"Method": "Probe.block", "Cause": "rejected: the pool was full"}, burst)
        self.wait_for_diagnosis("no bottleneck", "clear", " s ago, ")
        self.assert_flawless()

    def test_other_failures_show_with_their_cause(self):
        self.serve("--task-timeout", "20ms")
        self.open()
        for data, method, words, cause in [
                (request(b"block", 200), "Probe.block", "block timed out", "timed out: not answered by the deadline"),
                (request(b"fail"), "Probe.fail", "Probe.fail failed", "failed with an undeclared error"),
                (request(b"nothing"), "(no method)", "no service declares", "no service declares the method")]:
            self.wait_for_diagnosis("calls failing: ", "bad", words, lambda: self.call(data))
            self.wait_for_row("failures", {"Method": method, "Cause": cause}, lambda: self.call(data))
        self.assert_flawless()

    def test_deferred_calls_that_pile_up_show(self):
        self.serve("--max-deferred", "10")
        self.kill_at_end()
        self.open()
        for _ in range(10):
            self.post(request(b"later", FOREVER))
        self.wait_for_diagnosis("deferred calls piling up: 10 to Probe.later", "bad")
        self.wait_for_row("methods", {"Method": "Probe.later", "Deferred": "10", "Running": "0"})
        self.wait_for_row("failures", {"Method": "Probe.later", "Cause": "rejected for --max-deferred"},
                          lambda: self.call(request(b"later", FOREVER)))

    def test_a_frozen_server_goes_stale_before_any_request_fails_and_leaves_a_gap(self):
        self.serve()
        self.kill_at_end()
        self.open()
        self.tab.wait(STRETCHES % "rate")
        self.server.send_signal(signal.SIGSTOP)
        self.assert_goes_stale()
        self.assertEqual(self.tab.heard("Network.loadingFailed"), [])
        self.assertLess(self.tab.evaluate("FRESH_MS"), 2000)
        self.server.send_signal(signal.SIGCONT)
        self.tab.wait(LEGEND % "rate", lambda legends: legends[0] == "served 0")
        for chart in "rate", "busy", "queue":
            self.assertGreaterEqual(self.tab.evaluate(STRETCHES % chart), 2, chart)

    def test_a_restart_between_two_polls_gives_no_wrong_figure(self):
        self.serve()
        self.call(request(b"ping"))
        self.open()
        self.wait_for_row("methods", {"Calls": "1", "Served/s": "0"})
        self.tab.evaluate(HOLD_REQUESTS)
        self.tab.wait("held == 3 && !clearTimeout(staleTimer)")
        self.stop()
        self.serve("--port", str(self.port), "--admin-port", str(self.admin_port))
        for _ in range(50):
            self.call(request(b"ping"))
        wait_until(lambda: self.metric("spry_method_calls_total") == 50)
        self.tab.evaluate(RECORD + "; release()")
        self.wait_for_row("methods", {"Calls": "50", "Served/s": "0"})
        self.assertEqual({(row["Calls"], row["Served/s"]) for [row] in self.tab.evaluate("seen")},
                         {("50", "–"), ("50", "0")})
        self.assertGreaterEqual(self.tab.evaluate(STRETCHES % "rate"), 2)

    def test_a_pool_that_shrinks_says_so(self):
        token = self.enterContext(tempfile.NamedTemporaryFile(buffering=0))
        token.write(b"secret")
        self.serve("--workers", "4", "--admin-token-file", token.name, "--slow-handler", "none")
        self.kill_at_end()
        for _ in range(4):
            self.post(request(b"block", FOREVER))
        self.open()
        self.wait_for_row("pools", {"Busy": "4 of 4"})
        self.ask("/pools/thrift-worker", "POST", "max_threads=2", Authorization="Bearer secret")
        self.wait_for_row("pools", {"Busy": "4, shrinking to 2"})
        self.tab.wait(TEXT % "diagnosis", lambda text: "4 workers (the pool is shrinking to 2) are" in text)

    def test_tables_put_trouble_first_and_sort_by_any_column(self):
        self.serve()
        for name, times in (b"ping", 10), (b"noted", 9), (b"threadName", 100):
            for _ in range(times):
                self.call(request(name))
        self.open()
        self.tab.wait(ROWS % "methods", lambda rows: self.call(request(b"fail")) and rows[0]["Method"] == "Probe.fail")
        self.click("methods", "Method")
        by_name = ["Probe.fail", "Probe.noted", "Probe.ping", "Probe.threadName"]
        self.assertEqual(self.column("methods", "Method"), by_name)
        self.click("methods", "Method")
        self.assertEqual(self.column("methods", "Method"), by_name[::-1])
        self.click("methods", "Calls")
        self.call(request(b"echo"))
        self.wait_for_row("methods", {"Method": "Probe.echo"})
        calls = [int(text) for text in self.column("methods", "Calls")]
        self.assertEqual(calls, sorted(calls, reverse=True))
        self.assertEqual(self.tab.evaluate("document.querySelector('[aria-sort=descending]').textContent"), "Calls")
        titles = self.tab.evaluate("[...document.querySelectorAll('th')].map(head => head.textContent)")
        rates = [title for title in titles if title.endswith("/s")]
        self.assertCountEqual(rates, set(rates))

    def test_on_a_phone_the_name_stays_while_the_figures_scroll(self):
        self.serve()
        self.call(request(b"ping"))
        self.open(width=360)
        self.tab.wait(ROWS % "methods")
        scrolled, name, last = self.tab.evaluate("""(table => {
            table.parentNode.scrollLeft = 9999;
            const onTop = cell => (({x, y}) => document.elementFromPoint(x + 2, y + 2) == cell)(
                cell.getBoundingClientRect());
            return [table.parentNode.scrollLeft, onTop(table.rows[1].firstChild), onTop(table.rows[1].lastChild)];
        })(document.getElementById("methods"))""")
        self.assertTrue(scrolled and name and last, (scrolled, name, last))
        self.assertLessEqual(self.tab.evaluate("document.documentElement.scrollWidth"), 360)

    def test_two_servers_a_second_pool_and_a_client(self):
        deaf = self.enterContext(socket.socket())
        deaf.bind((HOST, 0))
        backend = f"{HOST}:{deaf.getsockname()[1]}"
        self.serve(name="two-servers", env={**os.environ, "BACKEND": backend})
        self.kill_at_end()
        second = self.server.stdout.readline().split()[-1]
        for _ in range(3):
            self.connect(int(second.split(":")[1])).sendall(request(b"block", FOREVER))
        self.open()
        self.wait_for_row("servers", {"Server": second, "Condition": "pool saturated", "Connections": "3"})
        self.assertEqual(self.column("servers", "Server"), [second, f"{HOST}:{self.port}"])
        self.wait_for_diagnosis("no bottleneck", "wary")
        self.assertIn(f"{second}: pool saturated", self.tab.evaluate(TEXT % "others"))
        self.wait_for_row("methods", {"Method": f"Probe.block on {second}", "Pool": "disk", "In flight": "3"})
        self.assertEqual(self.column("pools", "Pool")[0], "disk")
        self.assertEqual(self.tab.evaluate(LEGEND % "busy"), ["busy 1", "limit 1"])
        self.tab.evaluate("""(select => (select.value = "thrift-worker", select.dispatchEvent(new Event("change"))))(
            document.getElementById("pool"))""")
        self.assertEqual(self.tab.evaluate(LEGEND % "busy"), ["busy 0", "limit 200"])
        self.wait_for_row("clients", {"Client": backend, "State": "ejected: its connections fail"},
                          lambda: self.call(request(b"ping")))
        self.assert_flawless()

    def test_names_stay_text(self):
        self.serve(name="oddly-named-server")
        self.open()
        [method] = self.tab.wait(ROWS % "methods")
        self.assertEqual((method["Method"], method["Pool"], method["Calls"]), (ODD_SERVICE + ".ping", ODD_POOL, "2"))
        self.assertEqual(self.tab.evaluate("document.getElementById('pool').value"), ODD_POOL)
        self.assertEqual([client["State"] for client in self.tab.evaluate(ROWS % "clients")], ["up", "up"])
        self.assertEqual(self.tab.evaluate("document.querySelectorAll('img, td *, option *').length"), 0)
        self.assertEqual(self.tab.evaluate("document.title"), f"spry {HOST}:{self.port}")
        own_metric = r"""'#\nown{label="\rspry_pool_threads{} 1\r"} 1\n'"""
        self.assertEqual(self.tab.evaluate(f"parse({own_metric}).pool.size"), 0)
        self.assert_flawless()


if __name__ == "__main__":
    unittest.main()
