"""Changes of code that the emulator cannot record, in recordings written packet by packet."""

import struct
import unittest
from pathlib import Path

from tests.support.emulate import symbols
from tests.support.etm import Encoder, unit
from tests.support.harness import Json, gap_counts, run_json, run_tool, scratch
from tests.support.perfdata import PerfData

ADDRESS = 0x7000_0000
ADD_ONE, RET = 0x91000400, 0xD65F03C0


def function(additions: int) -> bytes:
    """Whatever its length, it has the same trace."""
    return struct.pack(f"<{additions + 1}I", *[ADD_ONE] * additions, RET)


def elf(name: str, symbol: str, additions: int) -> tuple[str, int]:
    """The path of a library that holds one such function, and its offset there."""
    path = scratch() / name
    source = (f".type {symbol}, %function\n{symbol}:\n" + "add x0, x0, 1\n" * additions +
              f"ret\n.size {symbol}, . - {symbol}\n")
    run_tool("aarch64-linux-gnu-gcc", "-shared", "-nostdlib", "-x", "assembler", "-", "-o", path,
             stdin=source.encode())
    return str(path), symbols(str(path))[0].offset


def begin() -> tuple[PerfData, Encoder]:
    """Timestamps are nanoseconds."""
    trace = Encoder(unit("timestamps"))
    data = PerfData([trace.unit], per_thread=True)
    data.time_conv(0, 1, 0)
    data.comm("jit")
    data.itrace_start()
    return data, trace


def finish(data: PerfData, trace: Encoder, times_ns: list[int]) -> Json:
    """Calls the function at each of the times, all in one AUX record, and reports."""
    trace.start(ADDRESS)
    for time_ns in times_ns:
        trace.timestamp(time_ns)
        trace.atoms("E")
        trace.address(ADDRESS)
        trace.timestamp(time_ns + 1)
    data.time_ns = times_ns[-1]
    data.auxtrace(bytes(trace.data), data.aux(len(trace.data)))
    return run_json("report", "-i", data.write(scratch() / "perf.data"))


def counts(report: Json) -> dict[str, int]:
    return {row["symbol"]: row["instructions"] for row in report["rows"]}


def jitdump(counter_timestamps: bool) -> Path:
    content = struct.pack("<6I2Q", 0x4A695444, 1, 40, 183, 0, 1000, 0, counter_timestamps)
    for index, (name, code) in enumerate(((b"old", function(1)), (b"new", function(4))), 1):
        body = struct.pack("<II4Q", 1000, 1000, ADDRESS, ADDRESS, len(code), index)
        body += name + b"\0" + code
        content += struct.pack("<IIQ", 0, 16 + len(body), 10_000 * index) + body
    path = scratch() / "jit-1000.dump"
    path.write_bytes(content)
    return path


class Histories(unittest.TestCase):
    def test_the_files_of_perf_inject_outlast_a_flip(self) -> None:
        data, trace = begin()
        for index, (symbol, additions) in enumerate((("old", 1), ("new", 4)), 1):
            path, offset = elf(f"jitted-1000-{index}.so", symbol, additions)
            data.mmap(path, ADDRESS, len(function(additions)), offset, time_ns=10_000 * index)
            data.mmap("//anon", ADDRESS, 4096, time_ns=10_000 * index + 100)
        report = finish(data, trace, [15_000, 16_000, 25_000])
        self.assertEqual((counts(report), gap_counts(report)), ({"old": 4, "new": 5}, {}))

    def test_an_exec_inside_one_record(self) -> None:
        data, trace = begin()
        for index, (symbol, additions) in enumerate((("old", 1), ("new", 4)), 1):
            path, offset = elf(symbol, symbol, additions)
            data.comm(symbol, is_exec=True, time_ns=10_000 * index)
            data.mmap(path, ADDRESS - offset, 4096, time_ns=10_000 * index + 100)
        report = finish(data, trace, [15_000, 16_000, 25_000])
        self.assertEqual((counts(report), gap_counts(report)), ({"old": 4, "new": 5}, {}))

    def test_a_jitdump_s_clock_counts_only_if_it_is_the_trace_s(self) -> None:
        for counter_timestamps, wanted in ((True, ({"old": 4, "new": 5}, {})),
                                           (False, ({}, {"ambiguous": 3}))):
            data, trace = begin()
            data.mmap(str(jitdump(counter_timestamps)), 0x1000, 4096)
            data.mmap("//anon", ADDRESS, 4096)
            report = finish(data, trace, [15_000, 16_000, 25_000])
            self.assertEqual((counts(report), gap_counts(report)), wanted)

    def test_a_child_inherits_the_jit_s_code(self) -> None:
        data, trace = begin()
        dump = jitdump(False)
        dump.write_bytes(dump.read_bytes()[:40 + 16 + 40 + len(b"old\0") + len(function(1))])
        data.mmap(str(dump), 0x1000, 4096)
        data.mmap("//anon", ADDRESS, 4096)
        data.fork(2000, 2000)
        data.pid = data.tid = 2000
        data.itrace_start()
        report = finish(data, trace, [15_000])
        self.assertEqual((counts(report), gap_counts(report)), ({"old": 2}, {}))
