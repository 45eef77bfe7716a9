"""Measures spry beside its peers, and prints each ratio beside its goal. docs/benchmarks.md gives the method."""
import argparse
import resource
import subprocess
import sys
from pathlib import Path

import report
from harness import CORES, Failure, output
from suite import Suite

ROOT = Path(__file__).resolve().parents[1]
OVERLOAD = "overload"  # The scenes, and bench-overload, which has no peers and reports in sentences.
LOCKS = "locks"  # So does this.


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="a benchmark or a group of them (default: all)")
    parser.add_argument("--rounds", type=int, default=7, help="of each benchmark (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=0.7, help="of the longest rounds (default: %(default)s)")
    parser.add_argument("--publish", action="store_true", help="rewrite the figures of the manual and the README")
    parser.add_argument("--build", type=Path, default=ROOT / "build-bench", help="the build to measure")
    options = parser.parse_intermixed_args()
    if options.rounds < 1 or options.seconds <= 0:
        parser.error("--rounds and --seconds must be above 0")
    if options.publish and (options.names or len(CORES) < 2):
        parser.error("the page shows one whole run on two cores, so --publish needs those and takes no names")

    suite = Suite(options.build.resolve())
    benchmarks, scenes = suite.benchmarks(), suite.scenes()
    known = [*dict.fromkeys(name for benchmark in benchmarks for name in (benchmark.group, benchmark.name)),
             LOCKS, OVERLOAD, *(scene.name for scene in scenes)]
    names = set(options.names or known)
    if unknown := names.difference(known):
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}. Choose from: {', '.join(known)}")

    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    benchmarks = [benchmark for benchmark in benchmarks if names & {benchmark.group, benchmark.name}]
    for benchmark in benchmarks:
        benchmark.run(options.rounds, options.seconds)
        print(*report.terminal_lines(benchmark), "", sep="\n", flush=True)
    scenes = [scene for scene in scenes if names & {OVERLOAD, scene.name}]
    for scene in scenes:
        scene.run()
        print(*report.scene_lines(scene), "", sep="\n", flush=True)
    notes = {}
    if LOCKS in names:
        notes[LOCKS] = list(suite.locks(2 * options.seconds))
        print(LOCKS, *notes[LOCKS], "", sep="\n")
    if OVERLOAD in names:
        notes[OVERLOAD] = [f"- {line}." for line in output(CORES, [suite.bin / "bench-overload"]).splitlines()]
        print(OVERLOAD, *notes[OVERLOAD], "", sep="\n")
    print("Losses", *report.losses(benchmarks), "", "Missed goals", *report.misses(benchmarks, scenes), sep="\n")

    if options.publish:
        notes["machine"] = [report.machine(options.rounds, options.seconds)]
        report.publish(ROOT, benchmarks, scenes, notes)


if __name__ == "__main__":
    try:
        main()
    except (Failure, subprocess.SubprocessError) as failure:
        sys.exit(f"bench: {failure}")
