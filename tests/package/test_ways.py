"""Each way of getting spry builds the example services outside the checkout, and they answer their clients."""
import os
import re
import shutil
import unittest
from pathlib import Path

from programs import serving
from sandbox import BUILD, CMAKE, ROOT, Sandbox, dependencies, needed, run

FIND = "find_package(spry 0.1 REQUIRED)"
FETCH = (ROOT / "tests/package/fetch.cmake").read_text()

# The project has its own idea of PkgConfig::GLIB.
SERVICES = """
find_package(PkgConfig REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET gio-2.0)
add_subdirectory(tutorial)
if(WITH_STOCK)
  add_subdirectory(stock)
endif()
"""


def not_sources(folder, names):
    """A build may just be starting, and have no cache yet."""
    return [name for name in names if name == ".git" or Path(folder, name, "CMakeCache.txt").exists()
            or (Path(folder) == ROOT and name.startswith("build"))]


class Ways(Sandbox):
    def write_project(self, *lines, languages="C"):
        self.source, self.build = self.folder / "my app", self.folder / "my app/build"
        for name in "tutorial", "stock", "store":
            shutil.copytree(ROOT / "examples" / name, self.source / name, dirs_exist_ok=True)
        (self.source / "CMakeLists.txt").write_text(
            "\n".join(["cmake_minimum_required(VERSION 3.22)", f"project(app {languages})", *lines]))

    def configure(self, *options, **settings):
        return " ".join(run(CMAKE, "-S", self.source, "-B", self.build, *options, **settings).split())

    def compile(self, *options, **variables):
        self.configure(*options, **variables)
        return run(CMAKE, "--build", self.build, "--parallel", str(len(os.sched_getaffinity(0))), **variables)

    def lacking(self, pattern):
        """The variables under which pkg-config does not find the modules that match."""
        folder = self.folder / f"modules-{len(list(self.folder.iterdir()))}"
        folder.mkdir()
        for place in run("pkg-config", "--variable=pc_path", "pkg-config").strip().split(":"):
            for module in Path(place).glob("*.pc"):
                if not re.match(pattern, module.name) and not (folder / module.name).is_symlink():
                    (folder / module.name).symlink_to(module)
        return {"PKG_CONFIG_LIBDIR": folder, "PKG_CONFIG_PATH": ""}

    def assert_calculates(self, folder, shared):
        with serving(folder / "calculator-server") as port:
            said = run(folder / "calculator-client", f"127.0.0.1:{port}")
        self.assertEqual(said, "1/4 = 0.25\n1/0 is undefined: division by zero\n")
        self.assertEqual(any("libspry.so" in name for name in needed(folder / "calculator-server")), shared)

    def assert_stock_answers(self, folder, shared):
        with serving(folder / "stock-server") as port:
            address = "--address", f"127.0.0.1:{port}"
            run(BUILD / "bin/demo-client", *address, "put", "colour", "teal")
            self.assertEqual(run(folder / "stock-client", *address, "colour"), "teal\n")
        self.assertEqual(any("libspry" in name for name in needed(folder / "stock-server")), shared)

    def assert_both_answer(self, shared):
        self.assert_calculates(self.build / "tutorial", shared)
        self.assert_stock_answers(self.build / "stock", shared)

    def assert_follows_an_included_file(self):
        with open(self.source / "CMakeLists.txt", "a") as project:
            project.write("add_executable(app main.c)\nspry_generate(app top.thrift)\n")
        (self.source / "top.thrift").write_text('include "limits.thrift" const i32 STATUS = limits.MOST')
        (self.source / "main.c").write_text('#include "top.h"\nint main(void) { return STATUS; }')
        for most in 3, 4:
            (self.source / "limits.thrift").write_text(f"const i32 MOST = {most}")
            run(CMAKE, "--build", self.build)
            run(self.build / "app", status=most)

    def test_installed_prefix(self):
        self.write_project(FIND, FIND, SERVICES)
        self.compile(f"-DCMAKE_PREFIX_PATH={self.prefix}", "-GNinja", **self.lacking("thrift|libevent|jansson"))
        self.assert_calculates(self.build / "tutorial", shared=True)
        self.compile("-DWITH_STOCK=ON")
        self.assert_both_answer(shared=True)
        self.compile("-DSPRY_STATIC=ON")
        self.assert_both_answer(shared=False)
        self.assert_follows_an_included_file()

    def test_the_manuals_smallest_project(self):
        self.source, self.build = shutil.copytree(ROOT / "tests/package/app", self.folder / "app"), self.folder / "out"
        shutil.copy(ROOT / "examples/tutorial/calculator.thrift", self.source)
        shutil.copy(ROOT / "examples/tutorial/server.c", self.source / "main.c")
        self.compile(f"-DCMAKE_PREFIX_PATH={self.prefix}")
        with serving(self.build / "app") as port:
            self.assertIn("1/4 = 0.25", run(BUILD / "bin/calculator-client", f"127.0.0.1:{port}"))

    def test_what_a_project_lacks_is_named(self):
        for line, lacked, message in [
            ("find_package(spry REQUIRED)", "glib", "apt-get install libglib2.0-dev"),
            ("set(SPRY_STATIC ON)\nfind_package(spry REQUIRED)", "libevent", "cannot find libevent"),
            ("find_package(spry REQUIRED COMPONENTS cglib)", "thrift", "apt-get install libthrift-c-glib-dev"),
            ("find_package(spry REQUIRED COMPONENTS glib)", "thrift", 'no component "glib"'),
            ("find_package(spry 1000 REQUIRED)", "thrift", 'compatible with requested version "1000"'),
        ]:
            with self.subTest(line):
                self.write_project(line)
                said = self.configure(f"-DCMAKE_PREFIX_PATH={self.prefix}", status=1, **self.lacking(lacked))
                self.assertIn(message, said)

    def test_a_project_without_c_is_told_to_add_it(self):
        self.write_project(FIND, SERVICES, languages="CXX")
        self.assertIn("add C to the languages", self.configure(f"-DCMAKE_PREFIX_PATH={self.prefix}", status=1))

    def test_pkg_config_with_a_makefile(self):
        makefile = ROOT / "tests/package/Makefile"
        self.assertIn(makefile.read_text(), (ROOT / "docs/install.md").read_text())
        for shared, flags in [(True, [f"LDFLAGS=-Wl,-rpath,{self.lib}"]),
                              (False, ["STATIC=--static", "LDFLAGS=-static"])]:
            source = shutil.copytree(ROOT / "examples/tutorial", self.folder / f"shared-{shared}")
            shutil.copy(makefile, source)
            run("make", "-j2", *flags, cwd=source, PKG_CONFIG_PATH=self.lib / "pkgconfig")
            self.assert_calculates(source, shared)

    def test_meson(self):
        recipe = ROOT / "tests/package/meson.build"
        self.assertIn(recipe.read_text(), (ROOT / "docs/install.md").read_text())
        source = shutil.copytree(ROOT / "examples/tutorial", self.folder / "my app")
        shutil.copy(recipe, source)
        idl = source / "calculator.thrift"
        idl.write_text('include "bounds.thrift"\n' + idl.read_text())
        (source / "bounds.thrift").write_text("const i32 MOST = 3")
        run("meson", "setup", "--fatal-meson-warnings", "--werror", "--warnlevel=2", "build", cwd=source,
            PKG_CONFIG_PATH=self.lib / "pkgconfig")
        run("ninja", "-C", source / "build")
        self.assert_calculates(source / "build", shared=True)
        self.assertIn("no work to do", run("ninja", "-C", source / "build"))
        (source / "bounds.thrift").write_text("const i32 MOST = 4")
        run("ninja", "-C", source / "build", "all.c")
        self.assertIn("#define MOST 4", (source / "build/bounds.h").read_text())

    def test_cpp_with_a_makefile(self):
        self.assertIn((ROOT / "examples/cpp/Makefile").read_text(), (ROOT / "docs/cpp.md").read_text())
        shutil.copytree(ROOT / "examples/tutorial", self.folder / "tutorial")
        for compiler in "g++", "clang++":
            source = shutil.copytree(ROOT / "examples/cpp", self.folder / compiler)
            run("make", "-j2", f"CXX={compiler}", f"LDFLAGS=-Wl,-rpath,{self.lib}", cwd=source, CXXFLAGS="-Werror",
                PKG_CONFIG_PATH=self.lib / "pkgconfig")
            self.assertEqual(run(source / "calculator"), "1/4 = 0.25\n")

    def test_pkg_config_for_stock_stubs(self):
        source = shutil.copytree(ROOT / "examples/stock", self.folder / "stock")
        idl = ROOT / "examples/store/store.thrift"
        run("thrift", "--gen", "c_glib", "-out", source, idl)
        run(self.prefix / "bin/spry", "gen", "--cglib", idl, "-o", source)

        def ask(*options):
            return run("pkg-config", *options, "spry-cglib", PKG_CONFIG_PATH=self.lib / "pkgconfig").split()

        run("cc", "-c", *ask("--cflags"), *source.glob("*.c"), cwd=source)
        common = [*source.glob("store*.o"), "handler.o"]
        for shared, flags in (True, [f"-Wl,-rpath,{self.lib}"]), (False, ["-static"]):
            libraries = ask("--libs") if shared else ask("--libs", "--static")
            for name in "server", "client":
                run("cc", f"{name}.o", *common, *flags, *libraries, "-o", f"stock-{name}", cwd=source)
            self.assert_stock_answers(source, shared)

    def test_git_url(self):
        repository = shutil.copytree(ROOT, self.folder / "spry", ignore=not_sources, symlinks=True)
        for command in ["init", "--initial-branch=main"], ["add", "--all"], ["commit", "--message=The working tree"]:
            run("git", "-c", "user.name=test", "-c", "user.email=", *command, cwd=repository,
                GIT_CONFIG_GLOBAL=self.folder / "no-gitconfig")

        self.write_project(FETCH, SERVICES)
        log = self.compile(f"-DSPRY_URL={repository.as_uri()}", "-GUnix Makefiles", **self.lacking("thrift|check"))
        self.assert_calculates(self.build / "tutorial", shared=False)
        self.assertEqual(set(re.findall(r"Built target (?!calculator)(\S+)", log)), {"spry", "spry-idl", "spry-cli"})
        run(CMAKE, "--install", self.build, "--prefix", self.folder / "installed")
        self.assertFalse((self.folder / "installed").exists())

        self.compile("-DWITH_STOCK=ON", "-DSPRY_BUILD_CGLIB=ON", **self.lacking("check"))
        self.assert_both_answer(shared=False)
        self.compile("-DBUILD_SHARED_LIBS=ON")
        self.assert_both_answer(shared=True)
        self.assert_follows_an_included_file()

    @unittest.skipUnless(shutil.which("dpkg"), "needs Debian's tools")
    def test_unpacked_deb(self):
        run(CMAKE.with_name("cpack"), "--config", BUILD / "CPackConfig.cmake", "-B", self.folder, umask=0o077)
        [deb] = self.folder.glob("spry_*.deb")
        usr = self.folder / "root/usr"
        run("dpkg-deb", "--extract", deb, usr.parent)
        modes = {line.split()[0] for line in run("dpkg-deb", "--contents", deb).splitlines()}
        self.assertEqual(modes, {"drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--", "lrwxrwxrwx"})

        depends = set(re.findall(r"(?:^|, )([^\s,]+)", run("dpkg-deb", "--field", deb, "Depends")))
        self.assertLessEqual(dependencies("public", "private"), depends)
        self.assertEqual(dependencies("cglib", "cli") & depends, set())
        self.assertEqual(run("dpkg-deb", "--field", deb, "Recommends").strip(),
                         "libgssapi-krb5-2, libsasl2-2, libsasl2-modules")
        for name in set().union(*map(needed, [usr / "bin/spry", *usr.rglob("*.so")])):
            if not name.startswith("libspry"):
                owners = set(re.findall(r"^[^:\s]+", run("dpkg-query", "--search", f"*/{name}"), re.MULTILINE))
                self.assertTrue(owners & depends, f"No package of {depends} has {name}")
        for page in "man/man1/spry.1", "man/man3/spry_server_new.3", "doc/spry/html/index.html":
            self.assertTrue((usr / "share" / page).exists(), page)

        self.write_project(FIND, SERVICES)
        self.compile(f"-DCMAKE_PREFIX_PATH={usr}", "-DWITH_STOCK=ON", "-GUnix Makefiles")
        self.assert_both_answer(shared=True)
        self.assertIn(f"=> {usr}/", run("ldd", self.build / "tutorial/calculator-server"))


if __name__ == "__main__":
    unittest.main()
