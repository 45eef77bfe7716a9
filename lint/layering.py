"""Usage: layering.py [ROOT]. Reports where the C sources leave the shape that docs/architecture.md describes.

A module is a .c file and the .h file of the same name. Modules form no include cycle, include nothing from a higher
layer, and in a folder named `policy` touch no socket, thread or clock.
"""
import re
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# The layers of a folder, from the bottom up. Folders that share a layer never use each other, and files that lie
# beside such folders are above them all.
LAYERS = {
    "": ["include", "base", "pool", "wire", "net", "server client", "idl", "cglib", "cli"],
    "wire": ["value", "codec", "frame"],
    "net": ["loop", "socket", "login", "layer", "channel", "trace"],
    "server": ["policy service", "config", "observe", "call", "connection", "listen", "drain admin"],
    "client": ["policy", "config", "process", "link", "discovery", "call"],
    "idl": ["model", "front emit compat", "stock"],
}
FOLDERS_WITH_IO = ("net/", "pool/")
CALL_WITH_IO = re.compile(r"""(?<![\w.])(?<!->)(
    spry_now | spry_ms_until | spry_cond_wait_until | clock_gettime | gettimeofday | time | g_get_\w+_time
  | (?:u|nano|g_u)?sleep | (?:pthread|sem|g_thread|g_mutex|g_cond|event|epoll)_\w+
  | socket | socketpair | bind | listen | accept4? | connect | shutdown | close | poll | ioctl | getaddrinfo
  | (?:send|recv)(?:to|from|msg)? | (?:read|write)v? | [gs]etsockopt | get(?:sock|peer)name
)\s*\(""", re.VERBOSE)
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">]+)[">]', re.MULTILINE)
COMMENT_OR_LITERAL = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", re.DOTALL)

Graph = dict[str, list[str]]


def read_sources(root: Path) -> dict[str, str]:
    folders = " ".join(LAYERS[""]).split()
    paths = sorted(path for folder in folders for path in (root / folder).rglob("*.[ch]"))
    return {path.relative_to(root).as_posix(): path.read_text(encoding="utf-8-sig") for path in paths}


def includes_of(file: str, root: Path, sources: dict[str, str]) -> Iterator[str]:
    for name in INCLUDE.findall(sources[file]):
        for folder in [(root / file).parent, root, root / "include"]:
            path = (folder / name).resolve()
            if path.is_relative_to(root) and path.relative_to(root).as_posix() in sources:
                yield path.relative_to(root).as_posix()
                break


def routes_from(start: str, graph: Graph) -> Iterator[list[str]]:
    """The shortest route to each node that can be reached, nearest first. `start` is among them if it is in a cycle."""
    routes, seen = deque([[start]]), set()
    while routes:
        route = routes.popleft()
        for node in graph[route[-1]]:
            if node not in seen:
                seen.add(node)
                routes.append([*route, node])
                yield routes[-1]


def cycles(includes: Graph) -> Iterator[str]:
    modules: Graph = {}
    for file, headers in includes.items():
        modules.setdefault(file[:-2], []).extend(header[:-2] for header in headers if header[:-2] != file[:-2])
    shown: set[str] = set()
    for module in modules:
        cycle = next((route for route in routes_from(module, modules) if route[-1] == module), None)
        if cycle and module not in shown:
            shown.update(cycle)
            yield "include cycle: " + " -> ".join(cycle)


def place(file: str, folder: str) -> tuple[int, str] | None:
    """The height of `file` among the layers of `folder`, and its subfolder. None if that is not listed."""
    parts = PurePosixPath(file).relative_to(folder).parts
    if len(parts) == 1:
        return len(LAYERS[folder]), ""
    return next(((height, parts[0]) for height, layer in enumerate(LAYERS[folder]) if parts[0] in layer.split()), None)


def breaches_of_layering(includes: Graph) -> Iterator[str]:
    for folder in LAYERS:
        places = {file: place(file, folder) for file in includes if PurePosixPath(file).is_relative_to(folder)}
        for file, own in places.items():
            if not own:
                yield f"{file}: its folder has no place in the layers of {folder}/"
                continue
            for header in includes[file]:
                other = places.get(header)
                if other and other != own and other[0] >= own[0]:
                    yield f"{file}: includes {header}, which is not in a lower layer"


def io_in_policies(includes: Graph, sources: dict[str, str]) -> Iterator[str]:
    for file in sources:
        if "policy" not in PurePosixPath(file).parts:
            continue
        for route in routes_from(file, includes):
            if route[-1].startswith(FOLDERS_WITH_IO) and not route[-2].startswith(FOLDERS_WITH_IO):
                yield f"{file}: a policy includes {' -> '.join(route[1:])}"
        for name in sorted(set(CALL_WITH_IO.findall(COMMENT_OR_LITERAL.sub(" ", sources[file])))):
            yield f"{file}: a policy calls {name}"


def findings(root: Path) -> list[str]:
    sources = read_sources(root)
    if not sources:
        return [f"{root} has no C sources"]
    includes = {file: list(includes_of(file, root, sources)) for file in sources}
    return [*cycles(includes), *breaches_of_layering(includes), *io_in_policies(includes, sources)]


if __name__ == "__main__":
    found = findings(Path(sys.argv[1] if len(sys.argv) > 1 else ".").resolve())
    sys.exit("\n".join(found) or None)
