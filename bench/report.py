"""Finished benchmarks as text for a terminal, and as the generated parts of the manual and the README."""
import datetime
import html
import os
import platform
import re
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from harness import BEST, Benchmark, Failure, Goal, Scene

UNITS = {"rate": "a second", "p50": "p50, µs", "p99": "p99, µs", "time": "time, µs", "memory": "memory, KiB"}
PART = re.compile(r"(?<=<!-- generated: )([\w-]+) -->\n.*?(?=<!-- end -->)", re.DOTALL)
CHART = "performance.svg"
PAGES = ["README.md", "docs/performance.md", "docs/benchmarks.md"]
FIGURE_NAMES = {"rate": "rate", "p50": "median latency", "p99": "p99 latency", "time": "time", "memory": "memory"}
WORKLOADS = {"small": "64-byte echo, 64 connections", "many": "The same, 2,000 connections",
             "pipelined": "The same, 64 in flight on each of 8", "single": "The same, one call at a time",
             "struct": "15 KB of nested structs, 16 connections", "struct-compact": "The same, compact protocol",
             "struct-one": "The same, binary, one call at a time", "large": "1 MiB echo, 4 connections",
             "blocking": "A handler that sleeps for 2 ms, 200 connections"}
README_WORKLOADS = ["small", "pipelined", "single", "struct", "large"]
SCENES = {"twice-capacity": "At twice the capacity", "spike": "Just after a spike of five times the capacity",
          "stuck-method": "Beside a method that is stuck"}
# What the table of workloads shows.
WORKLOAD_RATIOS = [Goal("spry", "nb-pool", None), Goal("spry", BEST, None), Goal("spry", BEST, None, "p99")]


def comparison(benchmark: Benchmark, goal: Goal) -> str:
    theirs = f"best ({benchmark.opponent(goal)})" if goal.theirs == BEST else goal.theirs
    return f"{goal.ours} / {theirs}" + ("" if goal.figure == "rate" else f", {goal.figure}")


def wanted(goal: Goal) -> str:
    return "" if goal.target is None else f"{'≥' if goal.figure == 'rate' else '≤'} {goal.target:g}"


def verdict(benchmark: Benchmark, goal: Goal) -> list[str]:
    ratios, ratio = benchmark.ratios(goal), benchmark.ratio(goal)
    outcome = "" if goal.target is None else "MISSED" if goal.is_missed(ratio) else "met"
    return [comparison(benchmark, goal), f"{ratio:.2f}", f"{min(ratios):.2f} to {max(ratios):.2f}", wanted(goal),
            outcome]


def shown_figures(benchmark: Benchmark) -> list[str]:
    first = next(iter(benchmark.samples.values()))[0]
    return [figure for figure in UNITS if figure in first]


def medians(benchmark: Benchmark, contender: str) -> list[str]:
    return [f"{benchmark.median(contender, figure):,.0f}" for figure in shown_figures(benchmark)]


def terminal_lines(benchmark: Benchmark) -> Iterator[str]:
    yield f"{benchmark.name:20}" + "".join(f"{UNITS[figure]:>14}" for figure in shown_figures(benchmark))
    for contender in benchmark.samples:
        yield f"  {contender:18}" + "".join(f"{cell:>14}" for cell in medians(benchmark, contender))
    for goal in benchmark.goals:
        yield "  {:36}{:>7}  {:8}{:8}(rounds: {})".format(*(verdict(benchmark, goal)[i] for i in (0, 1, 3, 4, 2)))


def scene_verdict(scene: Scene) -> list[str]:
    return [f"≥ {scene.goal:g}%", "MISSED" if scene.is_missed() else "met"]


def scene_lines(scene: Scene) -> Iterator[str]:
    yield f"{scene.name:20}{'in time':>14}"
    for name, percent in scene.percents.items():
        yield f"  {name:18}{percent:13.1f}%" + ("  {:8}{}".format(*scene_verdict(scene)) if name == "spry" else "")


def shortfall(benchmark: Benchmark, goal: Goal) -> str:
    return (f"- On `{benchmark.name}`, {goal.ours} has {benchmark.ratio(goal):.2f} times the "
            f"{FIGURE_NAMES[goal.figure]} of {benchmark.opponent(goal)}.")


def losses(benchmarks: list[Benchmark]) -> list[str]:
    lines = [shortfall(benchmark, goal) for benchmark in benchmarks for goal in benchmark.losses()]
    return lines or ["spry lost nowhere."]


def misses(benchmarks: list[Benchmark], scenes: list[Scene]) -> list[str]:
    lines = [f"{shortfall(benchmark, goal)} The goal is {wanted(goal)}."
             for benchmark in benchmarks for goal in benchmark.misses()]
    lines += [f"- On `{scene.name}`, spry answers {scene.percents['spry']:.1f}% in time. The goal is ≥ {scene.goal:g}%."
              for scene in scenes if scene.is_missed()]
    return lines or ["spry met every goal."]


def table(header: list[str], rows: Iterable[list[str]]) -> list[str]:
    return [f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]]


def ratio_table(group: list[Benchmark]) -> list[str]:
    """Leaves out what the table of workloads shows."""
    return table(["Benchmark", "Ratio", "Median", "Rounds", "Goal", "Outcome"],
                 ([benchmark.name, *verdict(benchmark, goal)] for benchmark in group for goal in benchmark.goals
                  if benchmark.name not in WORKLOADS or replace(goal, target=None) not in WORKLOAD_RATIOS))


def workload_table(benchmarks: list[Benchmark], names: Iterable[str]) -> list[str]:
    by_name = {benchmark.name: benchmark for benchmark in benchmarks}
    return table(["Workload", "Calls a second", "Beside `TNonblockingServer` with a pool", "Beside the fastest",
                  "p99 latency, beside the lowest"],
                 ([f"`{name}`: {WORKLOADS[name]}", f"{by_name[name].median('spry', 'rate'):,.0f}",
                   *(f"{by_name[name].ratio(goal):.2f}×" for goal in WORKLOAD_RATIOS)] for name in names))


def scene_table(scenes: list[Scene], columns: dict[str, str]) -> list[str]:
    return table(["Calls answered in time", *columns.values()],
                 ([f"`{scene.name}`: {SCENES[scene.name]}", *(f"{scene.percents[name]:.0f}%" for name in columns)]
                  for scene in scenes))


def machine(rounds: int, seconds: float) -> str:
    def first_line(*command: str) -> str:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()[0]

    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (f"Measured on {datetime.date.today()}, with {rounds} rounds of up to {seconds:g} s: "
            f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, "
            f"Linux {platform.release().split('-')[0]}, {platform.freedesktop_os_release()['PRETTY_NAME']}, "
            f"{first_line('cc', '--version')}, Apache {first_line('thrift', '--version')}.")


def chart(servers: list[Benchmark]) -> str:
    """A pair of bars for each workload, on a scale of its own."""
    left, width, top, pitch = 110, 330, 34, 36
    shapes = ['<rect width="100%" height="100%" fill="white"/>',
              '<text x="8" y="20" font-weight="bold">Calls a second, beside the fastest Apache server</text>']
    for row, benchmark in enumerate(servers):
        goal = Goal(benchmark.goals[0].ours, BEST, None)
        rates = {name: benchmark.median(name, "rate") for name in (goal.ours, benchmark.opponent(goal))}
        y = top + row * pitch
        shapes.append(f'<text x="8" y="{y + 18}">{html.escape(benchmark.name)}</text>')
        for (name, rate), colour, note in zip(rates.items(), ["#1f6feb", "#9aa4af"],
                                              [f" ({benchmark.ratio(goal):.1f}×)", ""]):
            length = round(width * rate / max(rates.values()))
            shapes.append(f'<rect x="{left}" y="{y}" width="{length}" height="13" fill="{colour}"/>')
            shapes.append(f'<text x="{left + length + 6}" y="{y + 11}">{html.escape(name)} {rate:,.0f}{note}</text>')
            y += 14
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="640" height="{top + len(servers) * pitch}" '
                      'font-family="sans-serif" font-size="12">', *shapes, "</svg>\n"])


def fill(pages: list[Path], parts: dict[str, list[str]]) -> None:
    """Replaces what stands between each <!-- generated: NAME --> and <!-- end -->."""
    texts = {page: page.read_text(encoding="utf-8-sig") for page in pages}
    if unmatched := parts.keys() ^ {name for text in texts.values() for name in PART.findall(text)}:
        raise Failure(f"the pages and the benchmarks do not both have the parts: {', '.join(sorted(unmatched))}")
    for page, text in texts.items():
        page.write_text(PART.sub(lambda part: "\n".join([f"{part[1]} -->", "", *parts[part[1]], "", ""]), text),
                        encoding="utf-8")


def publish(root: Path, benchmarks: list[Benchmark], scenes: list[Scene], notes: dict[str, list[str]]) -> None:
    """`notes` are parts that are ready."""
    groups = {benchmark.group: [other for other in benchmarks if other.group == benchmark.group]
              for benchmark in benchmarks}
    servers = {"spry": "spry", "nb-pool": "`TNonblockingServer` with a pool"}
    fill([root / page for page in PAGES], {
        **{name: ratio_table(group) for name, group in groups.items()}, **notes,
        "workloads": workload_table(benchmarks, WORKLOADS), "headline": workload_table(benchmarks, README_WORKLOADS),
        "scenes": scene_table(scenes, servers | {"spry-no-adaptive": "spry with `--no-adaptive`"}),
        "headline-scenes": scene_table(scenes, servers),
        "losses": losses(benchmarks), "misses": misses(benchmarks, scenes)})
    (root / "docs" / CHART).write_text(chart(groups["server"]), encoding="utf-8")
