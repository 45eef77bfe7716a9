"""Runs the contenders of a benchmark in alternating rounds, and compares them round by round."""
import contextlib
import os
import re
import statistics
import subprocess
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

Sample = dict[str, float]  # One round of one contender, by figure: "rate", "p99" and so on.
Command = list[object]

BEST = "best"  # In a goal: the rival that does best on that figure.
CORES = sorted(os.sched_getaffinity(0))[:2]
SERVER_CORE, LOAD_CORE = CORES[:1], CORES[-1:]
PATIENCE_SECONDS = 120


class Failure(Exception):
    pass


@dataclass
class Goal:
    """For the ratio ours / theirs: the least if the figure is the rate, else the most. None only shows the ratio."""
    ours: str
    theirs: str
    target: float | None
    figure: str = "rate"

    def is_missed(self, ratio: float) -> bool:
        return self.target is not None and (ratio < self.target if self.figure == "rate" else ratio > self.target)


@dataclass
class Benchmark:
    group: str
    name: str
    contenders: Mapping[str, Callable[[float], Sample]]  # Each runs one round of that many seconds.
    goals: list[Goal]
    rivals: list[str] = field(default_factory=list)  # The contenders to which spry could lose.
    share: float = 1  # Of the length of a round, for what settles quickly.
    samples: dict[str, list[Sample]] = field(default_factory=dict)

    def run(self, rounds: int, seconds: float) -> None:
        for _ in range(rounds):
            for name, contender in self.contenders.items():
                self.samples.setdefault(name, []).append(contender(seconds * self.share))

    def median(self, contender: str, figure: str) -> float:
        return statistics.median(sample[figure] for sample in self.samples[contender])

    def opponent(self, goal: Goal) -> str:
        if goal.theirs != BEST:
            return goal.theirs
        return (max if goal.figure == "rate" else min)(self.rivals, key=lambda name: self.median(name, goal.figure))

    def ratios(self, goal: Goal) -> list[float]:
        pairs = zip(self.samples[goal.ours], self.samples[self.opponent(goal)])
        return [ours[goal.figure] / theirs[goal.figure] for ours, theirs in pairs]

    def ratio(self, goal: Goal) -> float:
        return statistics.median(self.ratios(goal))

    def misses(self) -> list[Goal]:
        return [goal for goal in self.goals if goal.is_missed(self.ratio(goal))]

    def losses(self) -> list[Goal]:
        """Where a rival has the higher rate or the lower latency, whatever the goals say."""
        draws = [Goal(ours, BEST, 1, figure) for ours, samples in self.samples.items() if ours.startswith("spry")
                 for figure in ("rate", "p50", "p99") if self.rivals and figure in samples[0]]
        return [draw for draw in draws if draw.is_missed(self.ratio(draw))]


@dataclass
class Scene:
    """Each contender plays it once, for the percentage of calls that it answers in time."""
    name: str
    contenders: Mapping[str, Callable[[], float]]
    goal: float  # The least for spry.
    percents: dict[str, float] = field(default_factory=dict)

    def run(self) -> None:
        self.percents = {name: contender() for name, contender in self.contenders.items()}

    def is_missed(self) -> bool:
        return self.percents["spry"] < self.goal


def pinned(cores: list[int], command: Command) -> list[str]:
    return ["taskset", "-c", ",".join(map(str, cores)), *map(str, command)]


def output(cores: list[int], command: Command, seconds: float = 0) -> str:
    done = subprocess.run(pinned(cores, command), capture_output=True, text=True, timeout=seconds + PATIENCE_SECONDS)
    if done.returncode:
        raise Failure(f"{' '.join(map(str, command))} ended with status {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def parse(words: str) -> Sample:
    return {name: float(value) for name, value in re.findall(r"(\w+)=(\S+)", words)}


def figures(cores: list[int], command: Command, seconds: float) -> Sample:
    """Runs one of the programs that take their duration last."""
    return parse(output(cores, [*command, seconds], seconds))


@dataclass
class Server:
    pid: int
    port: int
    read_line: Callable[[], bytes]

    def kib(self, kind: str) -> int:
        return int(Path(f"/proc/{self.pid}/status").read_text().split(f"{kind}:")[1].split()[0])


@contextlib.contextmanager
def serving(cores: list[int], command: Command) -> Iterator[Server]:
    with subprocess.Popen(pinned(cores, command), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            ready = process.stdout and re.match(rb"listening on .*:(\d+)", process.stdout.readline())
            if not process.stdout or not ready:
                raise Failure(f"{' '.join(map(str, command))} did not start")
            yield Server(process.pid, int(ready[1]), process.stdout.readline)
        finally:
            process.kill()
