"""Checks README.md and docs/*.md: their code is real, and their links lead somewhere.

Each block in a language of SUFFIXES must be consecutive lines, indentation aside, of a file under examples/ or tests/,
or of code that the build generated. Usage: check_docs.py SOURCE_DIR BUILD_DIR
"""
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

SUFFIXES = {"c": (".c", ".h"), "cpp": (".cpp",), "thrift": (".thrift",), "cmake": (".txt", ".cmake"),
            "haproxy": (".cfg",), "systemd": (".service",)}
FENCE = re.compile(r"^ *(?P<fence>`{3,}) *(?P<language>\w*).*\n(?P<code>(?:.*\n)*?) *(?P=fence) *$", re.MULTILINE)
CODE_SPAN = re.compile(r"`[^`\n]*`")
LINK = re.compile(r"\]\(<?([^\s)>]+)|^ *\[[^\]\n]+\]: +<?([^\s>]+)", re.MULTILINE)
HEADING = re.compile(r"^#+ +(.*?) *$", re.MULTILINE)


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def unindented(code: str) -> str:
    """With a line break at each end, so that only whole lines match."""
    return "\n" + "".join(line.strip() + "\n" for line in code.splitlines())


def without(pattern: re.Pattern[str], text: str) -> str:
    """Keeps the line numbers."""
    return pattern.sub(lambda match: "\n" * match[0].count("\n"), text)


def line_of(match: re.Match[str]) -> int:
    return match.string.count("\n", 0, match.start()) + 1


def real_code(root: Path, build: Path) -> dict[str, list[str]]:
    paths = [*root.glob("examples/**/*"), *root.glob("tests/**/*")]
    paths += [path for path in build.glob("**/*.[ch]") if "CMakeFiles" not in path.relative_to(build).parts]
    return {language: [unindented(read(path)) for path in paths if path.suffix in suffixes and path.is_file()]
            for language, suffixes in SUFFIXES.items()}


def check_code(page: Path, code: dict[str, list[str]]) -> Iterator[tuple[int, str]]:
    for block in FENCE.finditer(read(page)):
        files = code.get(block["language"].lower())
        excerpt = unindented(block["code"])
        if files is not None and not any(excerpt in file for file in files):
            strays = [line for line in excerpt.split("\n") if not any(f"\n{line}\n" in file for file in files)]
            why = f"no file has the line: {next(filter(None, strays))}" if any(strays) else "its lines are not together"
            yield line_of(block), f"the block is not from examples/, tests/ or generated code; {why}"


def anchors(page: Path) -> Iterator[str]:
    """As GitHub derives them from the headings."""
    seen: Counter[str] = Counter()
    for heading in HEADING.findall(without(FENCE, read(page))):
        anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
        seen[anchor] += 1


def check_links(page: Path, root: Path) -> Iterator[tuple[int, str]]:
    for match in LINK.finditer(without(CODE_SPAN, without(FENCE, read(page)))):
        link = match[1] or match[2]
        url = urlsplit(link)
        if url.scheme or url.netloc:
            continue
        target = (page.parent / unquote(url.path)).resolve() if url.path else page
        if not target.is_relative_to(root) or not target.exists():
            yield line_of(match), f"the link {link} names no file of the project"
        elif url.fragment and target.suffix == ".md" and unquote(url.fragment) not in anchors(target):
            yield line_of(match), f"the link {link} names no heading"


def pages(root: Path) -> list[Path]:
    return sorted([*root.glob("README.md"), *root.glob("docs/**/*.md")])


def findings(root: Path, build: Path) -> list[str]:
    code = real_code(root, build)
    return [f"{page.relative_to(root)}:{line}: {text}"
            for page in pages(root) for line, text in sorted([*check_code(page, code), *check_links(page, root)])]


def main(source_dir: str, build_dir: str) -> int:
    root = Path(source_dir).resolve()
    found = findings(root, Path(build_dir))
    print(*found, f"{len(pages(root))} pages, {len(found)} findings", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
