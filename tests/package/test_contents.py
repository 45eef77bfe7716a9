"""What `cmake --install` delivers."""
import ctypes
import functools
import re
import unittest

from sandbox import BUILD, CMAKE, ROOT, Sandbox, dependencies, needed, run

LIBRARIES = ["spry", "spry-cglib"]


def symbols(*arguments):
    return set(re.findall(r"^[0-9a-f ]+ [^A\s] (\S+)$", run("nm", "--extern-only", *arguments), re.MULTILINE))


class Contents(Sandbox):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.version = run(cls.prefix / "bin/spry", "--version").split()[1]
        cls.major = cls.version.split(".")[0]
        cls.headers = sorted(cls.prefix.glob("include/spry/*.h"))
        cls.cflags = run("pkg-config", "--cflags", "spry-cglib", PKG_CONFIG_PATH=cls.lib / "pkgconfig").split()

    def public_api(self, library):
        """What the library defines and a public header names, marked or not."""
        source = self.folder / "headers.c"
        source.write_text("".join(f'#include "{path}"\n' for path in self.headers))
        code = run("cc", "-E", "-P", "-dD", *self.cflags, source)
        api = set(re.findall(r"\w+", code)) & symbols("--defined-only", BUILD / f"lib{library}.a")
        self.assertTrue(api)
        return api

    def private_api(self):
        exports = symbols("--dynamic", "--defined-only", self.lib / "libspry.so")
        return {name.split("@")[0] for name in exports if name.endswith(f"@@SPRY_PRIVATE_{self.version}")}

    def test_libraries_are_versioned(self):
        for library in LIBRARIES:
            soname = f"lib{library}.so.{self.major}"
            self.assertEqual((self.lib / f"lib{library}.so").readlink().name, soname)
            self.assertEqual((self.lib / soname).readlink().name, f"lib{library}.so.{self.version}")
            self.assertIn(f"soname: [{soname}]", run("readelf", "--dynamic", self.lib / soname))
            self.assertEqual(run("pkg-config", "--modversion", library, PKG_CONFIG_PATH=self.lib / "pkgconfig").strip(),
                             self.version)

    def test_libraries_export_the_public_api_and_nothing_else(self):
        advice = "Mark SPRY_API, and name spry_..., exactly what include/spry/ declares"
        for library, node, private in ("spry", "SPRY", self.private_api()), ("spry-cglib", "SPRY_CGLIB", set()):
            api = self.public_api(library)
            versioned = {f"{name}@@{node}_{self.major}" for name in api}
            versioned |= {f"{name}@@SPRY_PRIVATE_{self.version}" for name in private}
            self.assertEqual(symbols("--dynamic", "--defined-only", self.lib / f"lib{library}.so"), versioned, advice)
            self.assertEqual(symbols("--defined-only", self.lib / f"lib{library}.a"), api | private, advice)

    def test_private_symbols_are_those_that_cglib_needs(self):
        """Without optimisation, since that drops some references."""
        sources = sorted(ROOT.glob("cglib/*.c"))
        run("cc", "-r", "-D_GNU_SOURCE", f"-I{ROOT}", *self.cflags, *sources, "-o", self.folder / "cglib.o")
        used = symbols("--undefined-only", self.folder / "cglib.o") & symbols("--defined-only", BUILD / "libspry.a")
        self.assertEqual(self.private_api(), used - self.public_api("spry"),
                         "Mark SPRY_PRIVATE exactly the internals that cglib/ uses")

    def test_the_build_names_a_missing_mark(self):
        (self.folder / "a.c").write_text("void spry_unmarked(void), spry_pool_free(void), spry_client_ref(void);"
                                         "void a(void) { spry_unmarked(), spry_pool_free(), spry_client_ref(); }")
        run("cc", "-c", "a.c", cwd=self.folder)
        said = run(CMAKE, "-DNM=nm", "-DOBJECTS=a.o", "-P", ROOT / "cmake/Exports.cmake", cwd=self.folder, status=1)
        self.assertRegex(" ".join(said.split()), "cglib/ uses spry_unmarked, which .* with SPRY_PRIVATE")

    def test_own_functions_and_thread_locals_are_reached_directly(self):
        for library in LIBRARIES:
            path = self.lib / f"lib{library}.so"
            relocations = run("readelf", "--relocs", "--wide", path)
            indirect = set(re.findall(r"_JUMP_SLOT +\w+ +(\S+)", relocations))
            self.assertTrue(indirect)
            self.assertEqual(indirect & symbols("--dynamic", "--defined-only", path), set())
            self.assertEqual(re.findall("__tls_get_addr|DTPMOD|TLSDESC", relocations), [])

    def test_dlopen_works(self):
        self.assertTrue(ctypes.CDLL(self.lib / f"libspry-cglib.so.{self.major}").spry_server_new)

    def test_only_libspry_cglib_needs_c_glib(self):
        for path, needs in ("libspry.so", False), (self.prefix / "bin/spry", False), ("libspry-cglib.so", True):
            self.assertEqual(any("thrift" in name for name in needed(self.lib / path)), needs, path)

    def test_each_header_compiles_alone(self):
        self.assertEqual([path.name for path in self.headers], sorted(p.name for p in ROOT.glob("include/spry/*")))
        run("cc", "-std=c11", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", *self.cflags, "-xc", *self.headers)

    def test_no_text_names_the_checkout_the_build_or_the_prefix(self):
        for path in [*self.lib.glob("cmake/spry/*"), *self.lib.glob("pkgconfig/*")]:
            for folder in ROOT, BUILD, self.home:
                self.assertNotIn(f"{folder}/", path.read_text(), path)

    def test_man_page_has_every_command_and_option(self):
        spry, page = self.prefix / "bin/spry", self.prefix / "share/man/man1/spry.1"
        self.assertEqual(run("groff", "-k", "-man", "-Tutf8", "-rLL=200n", "-ww", "-z", page), "")
        text = run("groff", "-k", "-man", "-Tascii", "-rLL=200n", "-P-cbou", page)
        self.assertIn(f"spry {self.version}", text)
        commands = re.findall(r"^  (\w+)  ", run(spry, "--help"), re.MULTILINE)
        self.assertIn("gen", commands)
        for command in commands:
            self.assertIn(f"\n   {command}\n", text)
            for option in re.findall(r"--[\w=-]+", run(spry, command, "--help")):
                self.assertIn(option, text)

    def test_each_exported_function_has_a_man_page(self):
        for_generated_code = "".join(path.read_text() for path in self.headers
                                     if path.stem in ("codec", "stub", "table"))
        hidden = set(re.findall(r"\w+", " ".join(re.findall(r"^SPRY_API [^(;]*", for_generated_code, re.MULTILINE))))
        names = set().union(*map(self.public_api, LIBRARIES)) - hidden
        self.assertIn("spry_server_new", names)
        manuals = self.prefix / "share/man"

        @functools.cache
        def render(source):
            page = self.folder / "page.3"
            page.write_text(source)
            self.assertEqual(run("groff", "-k", "-man", "-Tutf8", "-rLL=200n", "-ww", "-z", page, cwd=manuals), "")
            return run("groff", "-k", "-man", "-Tascii", "-rLL=200n", "-P-cbou", page, cwd=manuals)

        def man(name):
            return render((manuals / f"man3/{name}.3").read_text())

        for name in names:
            self.assertRegex(man(name), rf"(?m)^   \S.*\b{name}\b.*\n {{7}}[A-Z]", "It needs a heading and a text")
        self.assertIn("max_buffered", man("SpryServerOptions"))
        self.assertIn("#include <spry/server.h>", man("spry_server.h"))

    def test_the_reference_keeps_to_its_own_names(self):
        pages = list(self.prefix.glob("share/man/man3/*"))
        self.assertEqual([page.name for page in pages if not page.name.lower().startswith("spry")], [])
        html = self.prefix / "share/doc/spry/html"
        self.assertIn("spry_server_new", (html / "server_8h.html").read_text())
        for path in [*pages, *html.rglob("*.html"), *html.rglob("*.js")]:
            for folder in ROOT, BUILD:
                self.assertNotIn(f"{folder}/", path.read_text(), path)

    def test_dev_and_the_manual_name_every_dependency(self):
        packages = dependencies("public", "private", "cglib", "cli")
        self.assertIn("libglib2.0-dev", packages)
        for name in "dev", "docs/install.md":
            self.assertEqual(packages - set(re.findall(r"[\w.+-]+", (ROOT / name).read_text())), set(),
                             f"Add these to {name}")


if __name__ == "__main__":
    unittest.main()
