"""What the public headers promise of their form: C++ can use each, and their structs can grow."""
import pathlib
import re
import subprocess
import unittest

HEADERS = sorted(pathlib.Path("include/spry").glob("*.h"))
TEXT = "".join(header.read_text() for header in HEADERS)
SIZED = set(re.findall(r"SPRY_SIZED\((Spry\w+),", TEXT))
FLAGS = ["-Iinclude", "-fsyntax-only",
         *subprocess.check_output(["pkg-config", "--cflags", "thrift_c_glib"], text=True).split()]

# Programs embed these or index arrays of them, so a release may add to one only from its `reserved`. For 64 bits.
FIXED_SIZES = {
    "SpryBytes": 16, "SpryEnumValue": 16, "SpryField": 32, "SpryHeaderField": 32, "SpryHeaders": 16,
    "SpryHistogram": 1048, "SpryMethod": 64, "SpryOutcome": 16, "SpryServiceType": 64, "SprySource": 48,
    "SprySourceInclude": 16, "SpryStr": 16, "SpryTask": 96, "SpryType": 96, "SpryUuid": 16, "SpryCglibTable": 96,
}

CPP_FORMS = """
struct Holder { SpryPoolOptions options = SPRY_POOL_OPTIONS(.max_threads = 2); };
template <typename Number> SpryClient *connect(Number timeout) {
    SpryLoginOptions login = SPRY_LOGIN_OPTIONS(.mechanism = SPRY_MECHANISM_PLAIN, .secret = { .file = "password" });
    return spry_client_new("", &SPRY_CLIENT_OPTIONS(.timeout_ms = timeout, .login = &login), nullptr);
}
SpryClient *client = connect(5u);
SpryServer *server = spry_server_new(&SPRY_SERVER_OPTIONS(.on_ready = [](SpryServer *, void *) {}), nullptr);
"""


def compile_cpp(compiler, code, *flags):
    return subprocess.run([compiler, *FLAGS, "-Wall", "-Wextra", *flags, "-xc++", "-"], capture_output=True, text=True,
                          input=f"#include <spry/spry.h>\n#include <spry/cglib.h>\n{code}")


def compile_with_all_headers(code, *flags):
    return subprocess.run(["clang", *FLAGS, *flags, *(f"-include{header}" for header in HEADERS), "-xc", "-"],
                          input=code, capture_output=True, text=True)


def padded_at_the_end(code):
    result = compile_with_all_headers(code, "-Wpadded")
    result.check_returncode()
    return set(re.findall(r"padding size of '(?:struct )?(\w+)'", result.stderr))


class Headers(unittest.TestCase):
    def test_each_stands_alone_in_cpp(self):
        result = subprocess.run(["g++", *FLAGS, "-Wall", "-Wextra", "-Werror", "-xc++", *HEADERS],
                                capture_output=True, text=True)
        self.assertEqual((result.returncode, result.stderr), (0, ""))

    def test_option_macros_are_quiet_in_cpp(self):
        macros = re.findall(r"^#define (\w+)(\(\.\.\.\))? .*SPRY_SIZED\((\w+),", TEXT, re.M)
        uses = [f"{name} made_{name} = {macro}{'()' * bool(has_fields)};"
                for macro, has_fields, name in macros if name in SIZED]
        self.assertEqual(len(uses), len(SIZED))
        for compiler in "g++", "clang++":
            for standard in ["-std=c++11"], ["-std=c++20", "-Wpedantic"]:
                with self.subTest(compiler=compiler, standard=standard):
                    result = compile_cpp(compiler, "\n".join(uses) + CPP_FORMS, *standard)
                    self.assertEqual((result.returncode, result.stderr), (0, ""), result.stderr)

    def test_cpp_is_told_of_its_own_mistakes(self):
        for compiler, code, complaint in [
            ("g++", "auto options = SPRY_CLIENT_OPTIONS(.login = &SPRY_LOGIN_OPTIONS());", "address of rvalue"),
            ("clang++", "size_t f() { auto *p = &SPRY_CALL_OPTIONS(); return p->size; }", "-Wdangling"),
            *((compiler, "auto options = SPRY_CALL_OPTIONS(); SpryStr cut = { nullptr };", "-field-initializers")
              for compiler in ("g++", "clang++")),
        ]:
            self.assertIn(complaint, compile_cpp(compiler, code).stderr)

    def test_functions_have_c_linkage(self):
        for header in HEADERS:
            outside = re.sub(r"G_BEGIN_DECLS.*G_END_DECLS", "", header.read_text(), flags=re.S)
            self.assertNotRegex(outside, r"(?m)^SPRY_API", header)

    def test_no_struct_with_a_size_ends_in_padding(self):
        """A field that is appended later would lie there, and read whatever an older program left."""
        sized = set(SIZED)
        self.assertEqual(len(sized), len(re.findall(r"^    size_t size;", TEXT, re.M)), "each needs SPRY_SIZED")
        self.assertIn("SpryServerOptions", sized)
        sized.add("Control")
        padded = padded_at_the_end("typedef struct { size_t size; bool last; } Control;"
                                   + "".join(f"char size_of_{name}[sizeof({name})];" for name in sized))
        self.assertEqual(padded & sized, {"Control"})

    def test_other_structs_keep_their_sizes(self):
        code = "".join(f'_Static_assert(sizeof(void *) != 8 || sizeof({name}) == {size}, "{name}");\n'
                       for name, size in FIXED_SIZES.items())
        result = compile_with_all_headers(code)
        self.assertEqual(result.returncode, 0, result.stderr)


if __name__ == "__main__":
    unittest.main()
