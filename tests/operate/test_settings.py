"""Settings from a file, the environment and flags, and what the admin endpoint shows of them."""
import os
import pathlib
import re
import subprocess
import sys
import tempfile
import unittest

from programs import program

sys.path.insert(0, str(pathlib.Path(__file__).parent.parent / "admin"))
from endpoint import Case, request, wait_until  # noqa: E402

CLEAN = "# The store\nworkers = 64\nqueue-timeout = 250ms\nreflection = true\nshards = 16\nallow-host = zoë\n"


class Settings(Case):
    def setUp(self):
        self.folder = pathlib.Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.file = self.folder / "store.conf"

    def start(self, *flags, name="operated-server", **variables):
        self.serve(*flags, name=name, env=os.environ | variables)
        return self.settings()

    def settings(self):
        status, text = self.ask("/settings")
        self.assertEqual(status, 200)
        return {name: (value, source) for name, value, source in (line.split(None, 2) for line in text.splitlines())}

    def refusal(self, *flags, **variables):
        done = subprocess.run([program("operated-server"), "--port", "0", *flags], env=os.environ | variables,
                              capture_output=True, text=True, timeout=60)
        self.assertEqual(done.returncode, 1, done.stderr)
        return done.stderr

    def test_help_is_whole_in_a_program_that_sets_no_locale(self):
        for locale in "C", "C.UTF-8":
            shown = subprocess.check_output([program("operated-server"), "--help"], env=os.environ | {"LC_ALL": locale})
            self.assertIn("[OPTION…]", shown.decode())

    def test_a_flag_overrides_a_variable_which_overrides_the_file(self):
        self.file.write_text("workers=1\nbacklog=1\nio-threads=1\nshards=1\ninline=true\nmax-message=1MiB\n")
        shown = self.start("--workers", "3", STORE_CONFIG=str(self.file), STORE_WORKERS="2", STORE_BACKLOG="2",
                           STORE_SHARDS="2", STORE_INLINE="false", STORE_MAX_MESSAGE="")
        self.assertEqual(shown["workers"], ("3", "flag"))
        self.assertEqual(shown["backlog"], ("2", "variable STORE_BACKLOG"))
        self.assertEqual(shown["shards"], ("2", "variable STORE_SHARDS"))
        self.assertEqual(shown["inline"], ("false", "variable STORE_INLINE"))
        self.assertEqual(shown["max-message"], ("1MiB", f"file {self.file}"))
        self.assertEqual(shown["queue"], ("500", "program"))
        self.assertEqual(shown["read-timeout"], ("30s", "default"))
        self.assertEqual(shown["port"], (str(self.port), "flag"))
        self.assertEqual(shown["database"], ("(unset)", "program"))
        self.assertEqual(shown["task-timeout"], ("none", "default"))
        self.assertEqual(self.metric("spry_pool_max_threads", pool="thrift-worker"), 3)

    def test_files_as_people_save_them(self):
        spaced = "".join(f" \t{line.replace(' = ', '   =' + chr(9))}  \n\n" for line in CLEAN.splitlines())
        for text in (CLEAN, "\ufeff" + CLEAN.replace("\n", "\r\n"), CLEAN.replace("\n", "\r"), spaced,
                     CLEAN.replace(" ", "").strip(), CLEAN.replace(" ", "\xa0"),
                     CLEAN.replace("\n", "  # it's \"so\"\n"), re.sub("= (.*)", r'= "\1" # "so"', CLEAN),
                     re.sub("= (.*)", r"= '\1'", CLEAN) + "backlog = # none\n"):
            self.file.write_bytes(text.encode())
            shown = self.start("--config", self.file)
            self.assertEqual({name: value for name, (value, source) in shown.items() if source.startswith("file")},
                             {"workers": "64", "queue-timeout": "250ms", "reflection": "true", "shards": "16",
                              "allow-host": "zoë"})
            self.stop()

    def test_a_hash_or_a_quote_within_a_value_is_kept(self):
        self.file.write_text("""allow-host = à#b\nsocket-name = #1\nfolder = "it's # 'here'" # a comment\n""")
        self.start("--config", self.file)
        for line in "allow-host +à#b ", "socket-name +#1 ", "folder +it's # 'here' ":
            self.assertRegex(self.ask("/settings")[1], line + " *file ")

    def test_a_flag_turns_a_switch_off(self):
        self.file.write_text("inline = true\n")
        shown = self.start("--config", self.file, "--inline=false", "--reflection=0", "--reflection")
        self.assertEqual((shown["inline"], shown["reflection"]), (("false", "flag"), ("true", "flag")))
        self.assertIn('--inline: "never" is not true or false', self.refusal("--inline=never"))

    def test_a_mistake_is_named_with_its_place(self):
        for content, complaint in [
                (b"wokers = 4", 'the key "wokers" names no setting'), (b"workers[de] = 4", '"workers[de]"'),
                (b"config = other", '"config"'), (b"workers = many", 'workers: "many" is not a whole number'),
                (b"shards = many", "shards: "), (b"inline = maybe", 'inline: "maybe" is not true or false'),
                (b"[server]\nworkers = 4", "remove [server]"), (b"workers 4", "workers 4"),
                (b"workers = 4\nqueue = 1\nworkers = 5", '"workers" is there twice'),
                (b'folder = "/srv', "folder: the value starts with a quote"),
                ("workers = 4".encode("utf-16"), "not UTF-8")]:
            self.file.write_bytes(content)
            said = self.refusal("--config", self.file)
            self.assertIn(f"{self.file}: ", said)
            self.assertIn(complaint, said)
        self.assertIn("absent.conf", self.refusal("--config", self.folder / "absent.conf"))
        self.assertIn("the variable STORE_WOKERS names no setting", self.refusal(STORE_WOKERS="4"))
        self.assertIn('STORE_QUEUE: "x"', self.refusal(STORE_QUEUE="x"))
        self.assertIn("--wokers", self.refusal("--wokers=4"))

    def test_no_secret_is_shown_and_a_resized_pool_is(self):
        (self.folder / "token").write_text("hunter2")
        shown = self.start("--admin-token-file", self.folder / "token", STORE_DATABASE="postgres://me:hunter2@db",
                           SPRY_PASSWORD="hunter2")
        self.assertEqual(shown["database"], ("(hidden)", "variable STORE_DATABASE"))
        self.assertNotIn("hunter2", str(shown))
        self.ask("/pools/thrift-worker", "POST", "max_threads=7", Authorization="Bearer hunter2")
        self.assertEqual(self.settings()["workers"], ("7", "pool"))

    def test_a_program_with_only_the_option_group_shows_its_flags(self):
        shown = self.start("--no-adaptive", name="oddly-named-server")
        self.assertEqual((shown["backlog"], shown["no-adaptive"]), (("4096", "default"), ("true", "flag")))

    def test_the_programs_metric_and_check(self):
        self.start(STORE_FOLDER=str(self.folder / "data"))
        self.call(request(b"ping"))
        self.assertEqual(self.metric("store_lookups_total", table="users", result="hit"), 1)
        wait_until(lambda: self.ask("/readyz") == (503, "disk: No such file or directory\n"))
        (self.folder / "data").mkdir()
        wait_until(lambda: self.ask("/readyz") == (200, "ready\n"))


if __name__ == "__main__":
    unittest.main()
