"""The overload scenes: who calls what, and when. docs/benchmarks.md describes them."""
from typing import NamedTuple

WORKERS = 20
WORK_MS = 50
CAPACITY = WORKERS * 1000 / WORK_MS  # Calls a second.
TIMEOUT = 0.3  # Seconds.

WORK, STUCK, HEALTHY = ("block", WORK_MS), ("block", 60_000), ("echo", 64)


class Stream(NamedTuple):
    call: tuple[str, int]  # A method, and its bytes or milliseconds.
    rate: float
    start: float  # Seconds into the scene.
    end: float


class Script(NamedTuple):
    background: list[Stream]
    counted: Stream
    goal: float  # The least for percent().

    def percent(self, answered: float) -> float:
        """Of the counted calls, or of the capacity where they exceed it."""
        return 100 * answered / (min(self.counted.rate, CAPACITY) * (self.counted.end - self.counted.start))


SCRIPTS = {
    "twice-capacity": Script([Stream(WORK, 2 * CAPACITY, 0, 1)], Stream(WORK, 2 * CAPACITY, 1, 4), goal=85),
    "spike": Script([Stream(WORK, 0.7 * CAPACITY, 0, 0.5), Stream(WORK, 5 * CAPACITY, 0.5, 1.5),
                     Stream(WORK, 0.7 * CAPACITY, 1.5, 2.5)], Stream(WORK, 0.7 * CAPACITY, 2.5, 4), goal=95),
    "stuck-method": Script([Stream(HEALTHY, 200, 0, 1), Stream(STUCK, 200, 0.5, 4)], Stream(HEALTHY, 200, 1, 4),
                           goal=98),
}
