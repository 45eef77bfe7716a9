"""docs/defaults.md has a row for every option and flag, and its values are those of the code and of --help."""
import re
import subprocess
import unittest
from pathlib import Path

from programs import program, run
from stated_values import STATED

PAGE = Path("docs/defaults.md").read_text(encoding="utf-8")
HEADERS = "".join(path.read_text(encoding="utf-8") for path in Path("include/spry").glob("*.h"))
FLAG_FIELDS = dict(re.findall(r'{ "([\w-]+)", \w+, FIELD\((\w+)\)', Path("server/config/flags.c").read_text()))
NO_LIMIT = 2**32 - 1
NOT_SETTINGS = {"size", "reserved", "setting_origins"}
UNITS = {None: 1, "ms": 1, "s": 1000, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}
OUTPUT = subprocess.check_output([program("print-defaults")], text=True)
PRINTED = {name: min(int(value), NO_LIMIT) if value.isdigit() else value
           for name, value in map(str.split, OUTPUT.splitlines())}
CORES = PRINTED["machine.cores"]
WORDS = {"no limit": NO_LIMIT, "unset": 0, "off": 0, "the system's": 0, "a quarter": 4, "an eighth": 8,
         "the number of cores": CORES}


def values(text):
    """The quantities and names in a cell, with sizes in bytes and times in milliseconds."""
    if capped := re.fullmatch(r"twice the number of cores, at most (\d+)", text):
        return [min(2 * CORES, int(capped[1]))]
    tokens = re.finditer(rf"`(.*?)`|\b(\d+(?:,\d{{3}})*)(?: ?(ms|s|[KMG]iB)\b)?|\b({'|'.join(WORDS)})\b", text)
    return [token[1] or (WORDS[token[4]] if token[4] else int(token[2].replace(",", "")) * UNITS[token[3]])
            for token in tokens]


def names(cell):
    return re.findall(r"`(?:--)?(.*?)`", cell)


def rows():
    """Yields each row as a dict, after the options macro of its section: SERVER for SPRY_SERVER_OPTIONS."""
    for section in re.split(r"^#+ ", PAGE, flags=re.M):
        macro = re.search(r"the fields of `SPRY_(\w+?)(?:_OPTIONS)?`", section)
        for table in re.findall(r"(?:^\|.*\n)+", section, re.M):
            heads, _, *lines = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
            for line in lines:
                yield macro and macro[1], dict(zip(heads, line, strict=True))


def fields_of(struct):
    body = re.search(rf"typedef struct {{((?:(?!typedef).)*?)}} {struct};", HEADERS, re.S)[1]
    body = re.sub(r"\(\*(\w+)\)\(.*?\)", r"\1", re.sub(r"/\*.*?\*/", "", body, flags=re.S), flags=re.S)
    return set(re.findall(r"(\w+)[,;]", body)) - NOT_SETTINGS


def default_of(group, field):
    """A field to which the code gives no value stays zero, which the page calls unset or off."""
    key = f"{group}.{field}"
    if key in STATED:
        return [CORES if value == "spry_core_count" else value for value in STATED[key]]
    flags = [flag for flag, its_field in FLAG_FIELDS.items() if group == "SERVER" and its_field == field]
    return [PRINTED[f"flag.{flags[0]}"] if flags else PRINTED.get(key, 0)]


def help_defaults(name, *arguments):
    """What stands in brackets at the end of a flag's line."""
    shown = run(name, *arguments, "--help-all").stdout
    return dict(re.findall(r"^ +(?:-\w, )?--([\w-]+)\S* .*\((.*)\)$", shown, re.M))


class Defaults(unittest.TestCase):
    maxDiff = None

    def test_every_option_has_one_row(self):
        structs = re.findall(r"#define SPRY_(\w+(?=_OPTIONS)|READINESS_CHECK)\w*\(.*SPRY_SIZED\((\w+),", HEADERS)
        self.assertCountEqual([f"{group}.{field}" for group, row in rows() for field in names(row.get("Field", ""))],
                              [f"{group}.{field}" for group, struct in structs for field in fields_of(struct)])

    def test_every_flag_stands_beside_its_field(self):
        listed = {}
        for _, row in rows():
            flags, fields = names(row.get("Flag", "")), names(row.get("Field", ""))
            listed |= zip(flags, fields if len(fields) > 1 else fields * len(flags))
        self.assertEqual(listed, {name[len("flag."):]: FLAG_FIELDS[name[len("flag."):]]
                                  for name in PRINTED if name.startswith("flag.")})

    def test_every_preset_has_a_row(self):
        presets = re.findall(r"^ +(SPRY_POOL_\w+),", re.search(r"[^{]*} SpryPoolPreset;", HEADERS)[0], re.M)
        self.assertEqual([names(row["Preset"])[0] for _, row in rows() if "Preset" in row], presets)

    def test_every_value_is_that_of_the_code(self):
        page, code = {}, {}
        for group, row in rows():
            first, *others = row.items()
            if "Field" in row:
                for field in names(row["Field"]):
                    page[group, field], code[group, field] = values(row["Default"]), default_of(group, field)
            elif "Preset" in row:
                for head, cell in others:
                    key = f"{names(first[1])[0]}.{names(head)[0]}"
                    page[key], code[key] = values(cell), [PRINTED[key]]
            else:
                page[first[1]] = values(others[0][1])
                code[first[1]] = STATED.get(first[1], "missing from tests/docs/stated_values.py")
        self.assertEqual([f"{key}: the page has {page[key]}, the code {code[key]}" for key in page
                          if page[key] != code[key]], [])
        self.assertEqual([key for key in STATED if key not in page and tuple(key.split(".")) not in page], [])

    def test_the_help_of_a_server_gives_the_same_values(self):
        in_words = {"one for each core": [CORES], "any in the keytab": [0],
                    "1GiB, or less in a cgroup": [1 << 30, 4]}
        shown = help_defaults("calculator-server")
        self.assertIn("workers", shown)
        for flag, text in shown.items():
            default = default_of("SERVER", FLAG_FIELDS[flag])
            with self.subTest(flag):
                if text == "none":
                    self.assertIn(default, ([0], [NO_LIMIT]))
                elif isinstance(default[0], str):
                    self.assertEqual([text], default)
                else:
                    self.assertEqual(in_words.get(text, values(text)), default)

    def test_the_help_of_the_command_gives_the_same_values(self):
        for command in "call", "describe", "bench", "decode", "encode":
            shown = {flag: text for flag, text in help_defaults("spry", command).items() if text[0].isdigit()}
            self.assertIn("max-message", shown)
            for flag, text in shown.items():
                with self.subTest(command=command, flag=flag):
                    self.assertEqual(values(text), STATED.get(f"`{command} --{flag}`") or STATED[f"`call --{flag}`"])


if __name__ == "__main__":
    unittest.main()
