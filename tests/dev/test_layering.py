"""lint/layering.py, on small trees of sources."""
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

CHECKER = Path(__file__).resolve().parents[2] / "lint/layering.py"


def including(*headers):
    return "".join(f'#include "{header}"\n' for header in headers)


class Layering(unittest.TestCase):
    def check(self, files, *expected):
        with tempfile.TemporaryDirectory() as root:
            for name, text in files.items():
                Path(root, name).parent.mkdir(parents=True, exist_ok=True)
                Path(root, name).write_text(text)
            done = subprocess.run([sys.executable, CHECKER, root], capture_output=True, text=True)
        self.assertEqual(done.stderr.replace(root, "ROOT").splitlines(), list(expected))
        self.assertEqual(done.returncode, 1 if expected else 0)

    def test_includes_that_go_down_pass(self):
        self.check({"include/spry/a.h": "#include <glib.h>\n", "base/a.h": "#include <spry/a.h>\n",
                    "base/a.c": including("base/a.h"), "wire/value/a.h": including("base/a.h"),
                    "wire/frame/a.c": including("wire/value/a.h"), "idl/stock/a.h": "",
                    "idl/a.c": including("idl/stock/a.h")})

    def test_a_cycle_through_sources_is_reported_once(self):
        files = {f"pool/{name}.h": "" for name in "abc"}
        files |= {"pool/a.c": including("pool/a.h", "pool/b.h"), "pool/b.c": including("c.h"),
                  "pool/c.c": including("../pool/a.h")}
        self.check(files, "include cycle: pool/a -> pool/b -> pool/c -> pool/a")

    def test_includes_that_go_up_or_sideways_fail(self):
        for file, header in [("base/a.c", "pool/b.h"), ("include/spry/a.h", "base/b.h"), ("server/a.c", "client/b.h"),
                             ("client/link/a.c", "server/b.h"), ("wire/value/a.c", "wire/codec/b.h"),
                             ("net/layer/a.c", "net/channel/b.h"), ("idl/emit/a.c", "idl/front/b.h"),
                             ("idl/stock/a.c", "idl/b.h")]:
            self.check({file: including(header), header: ""},
                       f"{file}: includes {header}, which is not in a lower layer")

    def test_a_new_folder_needs_a_place(self):
        self.check({"wire/new/a.c": ""}, "wire/new/a.c: its folder has no place in the layers of wire/")

    def test_a_policy_includes_no_io_even_through_another_header(self):
        self.check({"server/policy/a.c": including("pool/a.h", "server/b.h"), "server/b.h": including("net/loop/a.h"),
                    "pool/a.h": "", "net/loop/a.h": ""},
                   "server/policy/a.c: includes server/b.h, which is not in a lower layer",
                   "server/policy/a.c: a policy includes pool/a.h",
                   "server/policy/a.c: a policy includes server/b.h -> net/loop/a.h")

    def test_a_policy_calls_no_clock_thread_or_socket(self):
        for name in ["spry_now", "pthread_mutex_lock", "send", "getsockopt"]:
            text = f"int f(void) {{ return {name}(); }}"
            self.check({"client/policy/a.h": text, "client/b.c": text}, f"client/policy/a.h: a policy calls {name}")

    def test_a_policy_may_speak_of_them(self):
        self.check({"client/policy/a.c": '/* spry_now() */ int f(void) { return may_send(\'"\', "close()"); }'})

    def test_the_wrong_folder_does_not_pass(self):
        self.check({}, "ROOT has no C sources")


if __name__ == "__main__":
    unittest.main()
