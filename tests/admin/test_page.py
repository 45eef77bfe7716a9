"""The admin page, in headless Chromium."""
import unittest

from browser import browsing
from endpoint import FOREVER, HOST, ODD_POOL, ODD_SERVICE, Case, request, wait_until

ROWS = """[...document.querySelectorAll("#%s tbody tr")].map(row => Object.fromEntries([...row.cells].map(
    (cell, i) => [row.closest("table").rows[0].cells[i].textContent, cell.textContent])))"""
LEGEND = """[...document.querySelectorAll("#%s .legend")].map(legend => legend.textContent)"""
DIAGNOSIS = """(({textContent, classList}) => [textContent, classList.contains("clear")])(
    document.getElementById("diagnosis"))"""
# Only a line of figures has a strong colour.
HAS_LINE = """(canvas => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(
    (red, i, all) => i %% 4 == 0 && all[i + 3] > 200 && Math.abs(red - all[i + 2]) > 100))(
    document.querySelector("#%s canvas"))"""


class Page(Case):
    @classmethod
    def setUpClass(cls):
        cls.tab = cls.enterClassContext(browsing())

    def open(self):
        self.tab.send("Page.navigate", url="about:blank")
        self.tab.wait("location.href == 'about:blank'")
        self.tab.events.clear()
        self.tab.send("Page.navigate", url=f"http://{HOST}:{self.admin_port}/")

    def assert_flawless(self):
        self.assertEqual(self.tab.heard("Runtime.exceptionThrown") + self.tab.heard("Log.entryAdded"), [])
        asked = {event["request"]["url"] for event in self.tab.heard("Network.requestWillBeSent")} - {"data:,"}
        self.assertEqual(asked, {f"http://{HOST}:{self.admin_port}/{path}" for path in ("", "metrics", "diagnosis")})
        self.assertNotRegex(self.tab.evaluate("document.body.innerText"), "NaN|undefined|Infinity")

    def test_it_follows_a_server_from_idle_to_saturated_to_gone(self):
        self.serve("--workers", "2", "--queue", "3")
        self.kill_at_end()
        self.open()
        self.tab.wait(DIAGNOSIS, ["no bottleneck: 0 of 2 workers are busy", True].__eq__)
        self.assert_flawless()

        self.call(request(b"block", 20))
        self.tab.wait(ROWS % "methods", lambda rows: rows and rows[0]["Handler"].endswith("s"))
        for _ in range(7):
            self.post(request(b"block", FOREVER))
        wait_until(lambda: self.metric("spry_pool_rejected_total") == 2)
        saturated = "worker pool saturated: 2 of 2 workers are in Probe.block"
        self.tab.wait(DIAGNOSIS, lambda shown: shown[0].startswith(saturated) and not shown[1])
        wanted = {"Method": "Probe.block", "Pool": "thrift-worker", "Calls": "3", "In flight": "5", "Running": "2"}
        self.tab.wait(ROWS % "methods", lambda rows: wanted.items() <= rows[0].items())
        self.assertEqual(self.tab.evaluate(LEGEND % "busy"), ["busy 2", "limit 2"])
        self.assertEqual(self.tab.evaluate(LEGEND % "queue"), ["waiting 3", "limit 3"])
        for chart in "rate", "times", "busy", "queue":
            self.assertTrue(self.tab.evaluate(HAS_LINE % chart), chart)
        self.assert_flawless()

        self.server.kill()
        self.tab.wait(DIAGNOSIS, lambda shown: shown[0].startswith("no answer") and not shown[1])

    def test_names_stay_text(self):
        self.serve(name="oddly-named-server")
        self.open()
        [method] = self.tab.wait(ROWS % "methods")
        self.assertEqual((method["Method"], method["Pool"], method["Calls"]), (ODD_SERVICE + ".ping", ODD_POOL, "2"))
        self.assertEqual(self.tab.evaluate("document.getElementById('pool').value"), ODD_POOL)
        self.assertEqual([client["State"] for client in self.tab.evaluate(ROWS % "clients")], ["up", "up"])
        self.assertEqual(self.tab.evaluate("document.querySelectorAll('img, td *, option *').length"), 0)
        self.assertEqual(self.tab.evaluate("document.title"), f"spry {HOST}:{self.port}")
        self.assert_flawless()


if __name__ == "__main__":
    unittest.main()
