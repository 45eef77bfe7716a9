"""Every benchmark: its workload, its contenders and its goals. docs/benchmarks.md describes them."""
import itertools
import os
import signal
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import idl_scale
from harness import (BEST, CORES, LOAD_CORE, SERVER_CORE, Benchmark, Command, Goal, Sample, Scene, figures, output,
                     parse, serving)
from messages import IDL, PROTOCOLS, Messages
from scenes import SCRIPTS, TIMEOUT, WORKERS, Script, Stream


class Load(NamedTuple):
    method: str
    size: int  # Bytes, items or milliseconds.
    connections: int
    depth: int = 1
    protocol: str = "binary"


APACHE_CPP = ["nb-pool", "nb-inline", "threaded"]
LINEAR = 11  # The most that ten times the work may cost: ten, and a tenth for noise.

SMALL, PIPELINED, STRUCT = Load("echo", 64, 64), Load("echo", 64, 8, 64), Load("mirror", 100, 16)
# A load, the rivals, and the goals. A server that a goal names takes part too.
SERVER_WORKLOADS = {
    "small": (SMALL, APACHE_CPP, [Goal("spry", "nb-pool", 4.5), Goal("spry", BEST, 1.8),
                                  Goal("spry", "epoll-echo", 0.88), Goal("spry", BEST, 1, "p99"),
                                  Goal("spry-cglib", BEST, 1.2)]),
    "many": (Load("echo", 64, 2000), APACHE_CPP, [Goal("spry", BEST, 1.6)]),
    "pipelined": (PIPELINED, APACHE_CPP, [Goal("spry", BEST, 25)]),
    "struct": (STRUCT, APACHE_CPP, [Goal("spry", BEST, 3.6), Goal("spry", BEST, 1, "p99")]),
    "struct-compact": (STRUCT._replace(protocol="compact"), APACHE_CPP, [Goal("spry", BEST, 3.6)]),
    "struct-one": (Load("mirror", 100, 1), [*APACHE_CPP, "c_glib"],
                   [Goal("spry", BEST, None), Goal("spry-cglib", "c_glib", 5)]),
    "large": (Load("echo", 1 << 20, 4), APACHE_CPP,
              [Goal("spry", "nb-pool", 1.4), Goal("spry", BEST, None), Goal("spry", "epoll-echo", 0.9)]),
    "blocking": (Load("block", 2, 200), APACHE_CPP, [Goal("spry", BEST, 1.1)]),
    "single": (Load("echo", 64, 1), APACHE_CPP,
               [Goal("spry", "nb-pool", 1.3), Goal("spry", BEST, 1), Goal("spry-inline", BEST, 1)]),
}
CODEC_GOALS = {"encode-binary": 2.5, "encode-compact": 3, "decode-binary": 8, "decode-compact": 8}  # Beside C++.
# The members of Shape in shapes.thrift that hold structs. For the others, both programs run the same code.
SHAPES = {"wide": ["encode", "decode"], "sparse": ["encode", "decode"], "nested": ["encode", "decode"],
          "reversed": ["decode"]}
# A load, and the field of it that grows.
GROWING_WORKLOADS = {
    "bytes": (Load("echo", 100_000, 4), "size"),
    "items": (STRUCT, "size"),
    "connections": (Load("echo", 64, 400), "connections"),
    "queue": (Load("block", 1, 100, 10), "depth"),
}


class Suite:
    def __init__(self, build: Path) -> None:
        self.bin = build / "bin"
        self.messages = Messages(build / "bench/messages")

    def benchmarks(self) -> list[Benchmark]:
        return [*self.servers(), *self.codecs(), *self.shapes(), *self.clients(), *self.pools(), *self.cores(),
                *self.growth(), self.compilers()]

    def spry(self, *flags: object, queue: int = 4096) -> Command:
        return [self.bin / "probe-server", "--port", 0, "--queue", queue, *flags]

    def server(self, name: str, load: Load) -> Command:
        commands: dict[str, Command] = {
            "spry": self.spry(),
            "spry-inline": self.spry("--inline"),
            "spry-cglib": self.spry("--stubs", "cglib"),
            "epoll-echo": [self.bin / "bench-epoll-echo"],
            "c_glib": [self.bin / "bench-apache-cglib", "serve"],
        }
        return commands.get(name, [self.bin / "bench-apache-cpp", name, load.protocol])

    def load(self, load: Load, port: int, is_echoed: bool = False) -> Command:
        request, reply = self.messages.call_files(load.method, load.size, load.protocol)
        return [self.bin / "bench-load", port, request, request if is_echoed else reply, load.connections, load.depth]

    def servers(self) -> Iterator[Benchmark]:
        def measure(name: str, load: Load, seconds: float) -> Sample:
            with serving(SERVER_CORE, self.server(name, load)) as server:
                return figures(LOAD_CORE, self.load(load, server.port, name == "epoll-echo"), seconds)

        for workload, (load, rivals, goals) in SERVER_WORKLOADS.items():
            names = [*(goal.ours for goal in goals), *rivals, *(goal.theirs for goal in goals if goal.theirs != BEST)]
            yield Benchmark("server", workload, {name: partial(measure, name, load) for name in names}, goals, rivals)

    def codecs(self) -> Iterator[Benchmark]:
        programs = {"spry": "bench-codec", "C++": "bench-apache-cpp", "c_glib": "bench-apache-cglib"}
        for protocol, direction in itertools.product(PROTOCOLS, ["encode", "decode"]):
            arguments = [direction, protocol, self.messages.batch_file(protocol)]
            contenders = {name: partial(figures, SERVER_CORE, [self.bin / program, *arguments])
                          for name, program in programs.items()}
            title = f"{direction}-{protocol}"
            goals = [Goal("spry", "C++", CODEC_GOALS[title]), Goal("spry", "c_glib", None)]
            yield Benchmark("codec", title, contenders, goals, ["C++", "c_glib"], share=0.25)

    def shapes(self) -> Iterator[Benchmark]:
        programs = {"spry": "bench-shapes", "tables": "bench-shapes-tables"}
        for (shape, directions), protocol in itertools.product(SHAPES.items(), PROTOCOLS):
            for direction in directions:
                contenders = {name: partial(figures, SERVER_CORE, [self.bin / program, direction, protocol, shape])
                              for name, program in programs.items()}
                yield Benchmark("shapes", f"{shape}-{direction}-{protocol}", contenders, [Goal("spry", "tables", 1)],
                                share=0.05)

    def clients(self) -> Iterator[Benchmark]:
        def measure(program: str, style: str, seconds: float) -> Sample:
            with serving(SERVER_CORE, self.spry("--inline")) as server:
                return figures(LOAD_CORE, [self.bin / program, style, server.port], seconds)

        for style, target in ("callbacks", 10), ("blocking", 1):
            contenders = {"spry": partial(measure, "bench-client", style),
                          "C++": partial(measure, "bench-apache-cpp", "blocking")}
            yield Benchmark("client", f"client-{style}", contenders, [Goal("spry", "C++", target)], ["C++"], share=0.5)

    def pools(self) -> Iterator[Benchmark]:
        for producers, workers in itertools.product([1, 4], [4, 200]):
            contenders = {name: partial(figures, CORES, [self.bin / "bench-pool", kind, producers, workers])
                          for name, kind in [("spry", "spry"), ("GThreadPool", "glib")]}
            yield Benchmark("pool", f"pool-{producers}-to-{workers}", contenders, [Goal("spry", "GThreadPool", 1)],
                            ["GThreadPool"], share=0.4)

    def cores(self) -> Iterator[Benchmark]:
        def measure(command: Command, load: Load, seconds: float) -> Sample:
            with serving(CORES, command) as server:
                return figures(CORES, self.load(load, server.port), seconds)

        rivals = [*APACHE_CPP, "nb-inline-2-io"]
        goals = [Goal("spry-2-io", "spry-1-io", None), Goal("spry-1-io", BEST, None), Goal("spry-2-io", BEST, None)]
        for workload, load in ("small", SMALL), ("pipelined", PIPELINED), ("struct", STRUCT):
            commands = {f"spry-{count}-io": self.spry("--io-threads", count) for count in (1, 2)}
            commands |= {name: self.server(name, load) for name in rivals}
            contenders = {name: partial(measure, command, load) for name, command in commands.items()}
            yield Benchmark("cores", f"cores-{workload}", contenders, goals, rivals, share=0.5)

    def locks(self, seconds: float) -> Iterator[str]:
        for workload, load in ("small", SMALL), ("pipelined", PIPELINED), ("struct", STRUCT):
            counted: Command = ["env", f"LD_PRELOAD={self.bin / 'bench-locks.so'}", *self.spry("--io-threads", 2)]
            with serving(CORES, counted) as server:
                calls = figures(CORES, self.load(load, server.port), seconds)["rate"] * seconds
                os.kill(server.pid, signal.SIGUSR2)
                shared = parse(server.read_line().decode())["shared"]
                yield f"- `{workload}`: {shared / calls:.2f} acquisitions of a shared lock for each call."

    def growth(self) -> Iterator[Benchmark]:
        def measure(load: Load, seconds: float) -> Sample:
            with serving(SERVER_CORE, self.spry(queue=load.connections * load.depth)) as server:
                figures(LOAD_CORE, self.load(Load("echo", 64, 1), server.port), 0.1)  # Starts the workers.
                at_rest = server.kib("VmRSS")
                turn = figures(LOAD_CORE, self.load(load, server.port), seconds)["mean"]
                return {"time": turn, "memory": server.kib("VmHWM") - at_rest}

        goals = [Goal("tenfold", "base", LINEAR, figure) for figure in ("time", "memory")]
        for name, (load, grown) in GROWING_WORKLOADS.items():
            tenfold = load._replace(**{grown: 10 * getattr(load, grown)})
            yield Benchmark("growth", f"growth-{name}",
                            {"base": partial(measure, load), "tenfold": partial(measure, tenfold)}, goals, share=0.7)

    def compilers(self) -> Benchmark:
        def measure(command: list[str], copies: int, _seconds: float) -> Sample:
            idl = self.messages.save("copies.thrift", idl_scale.multiplied(IDL.read_text(), copies).encode())
            return idl_scale.measure([*command, str(idl)])

        ours, theirs = idl_scale.commands(str(self.bin / "spry"), "thrift")
        contenders = {"spry": partial(measure, ours, 20), "spry-tenfold": partial(measure, ours, 200),
                      "Apache": partial(measure, theirs, 20)}
        goals = [goal for figure in ("time", "memory")
                 for goal in (Goal("spry", "Apache", 1, figure), Goal("spry-tenfold", "spry", LINEAR, figure))]
        return Benchmark("idl", "idl", contenders, goals)

    def play(self, command: Command, streams: list[Stream], timeout: float) -> Sample:
        """Counts the calls of the last stream, and those of them that were answered in time."""
        words = [word for call, rate, start, end in streams
                 for word in (*self.messages.call_files(*call, "binary"), rate, start, end)]
        with serving(SERVER_CORE, command) as server:
            return parse(output(LOAD_CORE, [self.bin / "bench-load", "open", server.port, timeout, *words]))

    def scenes(self) -> list[Scene]:
        def measure(command: Command, script: Script) -> float:
            return script.percent(self.play(command, [*script.background, script.counted], TIMEOUT)["answered"])

        spry: Command = [self.bin / "probe-server", "--port", 0, "--workers", WORKERS]
        commands: dict[str, Command] = {"spry": spry, "spry-no-adaptive": [*spry, "--no-adaptive"],
                                        "nb-pool": [self.bin / "bench-apache-cpp", "nb-pool", "binary", WORKERS]}
        return [Scene(title, {name: partial(measure, command, script) for name, command in commands.items()},
                      script.goal) for title, script in SCRIPTS.items()]
