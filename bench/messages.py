"""The bytes that the benchmarks send and expect, written by Apache's Python library."""
import importlib
import random
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.protocol.TCompactProtocol import TCompactProtocol
from thrift.Thrift import TMessageType
from thrift.transport.TTransport import TMemoryBuffer

IDL = Path(__file__).resolve().parents[1] / "examples/probe/probe.thrift"
PROTOCOLS = {"binary": TBinaryProtocol, "compact": TCompactProtocol}


class Messages:
    """Keeps its files in `folder`, where they also serve to run one program by hand, as under a profiler."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["thrift", "--gen", "py", "-out", folder, IDL], check=True)
        sys.path.insert(0, str(folder))
        self.stubs = importlib.import_module("probe.Probe")

    def batch(self, items: int) -> Any:
        """Each map has one entry, so that the bytes do not depend on a hash table's order."""
        return self.stubs.Batch(
            [self.stubs.Item(i * 7919, f"item-number-{i:05}", i / 3, i % 2 == 0, ["red", "green", f"tag-{i}"],
                             {"views": i}) for i in range(items)],
            [1_700_000_000_000 + i * 997 for i in range(5 * items)])

    def save(self, name: str, data: bytes) -> Path:
        (self.folder / name).write_bytes(data)
        return self.folder / name

    def batch_file(self, protocol: str) -> Path:
        buffer = TMemoryBuffer()
        self.batch(100).write(PROTOCOLS[protocol](buffer))
        return self.save(f"batch.{protocol}", buffer.getvalue())

    def call_files(self, method: str, size: int, protocol: str) -> list[Path]:
        """A framed request and its reply. `size` counts echo's bytes, mirror's items or block's milliseconds."""
        makers: dict[str, Callable[[int], Any]] = {"echo": random.Random(0).randbytes, "mirror": self.batch,
                                                   "block": int}
        value = makers[method](size)
        files = []
        for kind, part in (TMessageType.CALL, "args"), (TMessageType.REPLY, "result"):
            buffer = TMemoryBuffer()
            out = PROTOCOLS[protocol](buffer)
            out.writeMessageBegin(method, kind, 1)
            getattr(self.stubs, f"{method}_{part}")(value).write(out)
            message = buffer.getvalue()
            files.append(self.save(f"{method}-{size}-{part}.{protocol}", len(message).to_bytes(4, "big") + message))
        return files
