"""Recordings, built by hand, in which two libraries take turns at one address."""

import functools
import shutil
from pathlib import Path

from tests.support import example
from tests.support.etm import Encoder, unit
from tests.support.harness import run_json, scratch
from tests.support.perfdata import PerfData, Unit

# Where two libraries take turns. Each is `nop; ret`, so no trial tells them apart.
SHARED = 0x7000000000
FRAGMENTS, CONTESTED = 40, 20
LARGE_BYTES = 1200 << 10


@functools.cache
def library(name: str) -> Path:
    return Path(shutil.copy(example.link("nop; ret\n"), scratch() / name))


def load(data: PerfData, name: str) -> None:
    example.map_program(data, library(name), SHARED)


def filler(size_bytes: int, source: Unit = Unit()) -> bytes:
    """The example's loop, with a synchronisation point every few hundred bytes."""
    trace = Encoder(source)
    example.loop(trace, 100)
    return bytes(trace.data) * (size_bytes // len(trace.data))


def call(time_ns: int = 0) -> bytes:
    """A call of the library, between two timestamps unless `time_ns` is 0."""
    trace = Encoder()
    trace.start(SHARED)
    if time_ns:
        trace.timestamp(time_ns)
    trace.atoms("E")
    trace.address(example.RETURNED)
    if time_ns:
        trace.timestamp(time_ns + 1)
    return bytes(trace.data)


def begin(*, per_thread: bool = False) -> PerfData:
    """A process that has loaded "first", on a unit whose timestamps are in perf's nanoseconds."""
    data = PerfData([unit("timestamps")], per_thread=per_thread, sample_cpu=not per_thread)
    data.time_conv(0, 1, 0)
    data.comm("example")
    example.map_program(data, example.program())
    load(data, "first")
    return data


def reload_inside(data: PerfData, *, timed: bool = False, runs: bool = True,
                  lead_bytes: int = 8 << 10) -> None:
    """A fragment in which "other" replaces "first". Each is called once, if it `runs`."""
    data.itrace_start()
    load(data, "other")
    calls = [call(data.time_ns + offset if timed else 0) for offset in (-100, 100)]
    trace = filler(lead_bytes) + b"".join(calls if runs else [])
    data.auxtrace(trace, data.aux(len(trace)))


def among_many(*, per_thread: bool = False, timed: bool = False, runs: bool = True) -> Path:
    data = begin(per_thread=per_thread)
    for index in range(FRAGMENTS):
        if index == CONTESTED:
            reload_inside(data, timed=timed, runs=runs)
        else:
            data.trace(filler(8 << 10) + call())
    return data.write(scratch() / "perf.data")


def all_contested() -> Path:
    """Only trials tell these libraries apart, in fragments enough for four threads."""
    data, trace = begin(), Encoder()
    longer = example.link("b 1f; 1: ret\n", "longer")
    for atoms in ("E", "EE", "E"):
        trace.start(SHARED)
        trace.atoms(atoms)
        trace.address(example.RETURNED)
        trace.atoms("N")
    payload = filler(LARGE_BYTES // FRAGMENTS) + bytes(trace.data)
    for _ in range(FRAGMENTS):
        data.itrace_start()
        example.map_program(data, longer, SHARED)
        load(data, "first")
        data.auxtrace(payload, data.aux(len(payload)))
    return data.write(scratch() / "perf.data")


def calls_by_library(path: Path, threads: int = 1) -> dict[str, int]:
    rows = run_json("report", "-j", threads, "--sort", "dso", "-i", path)["rows"]
    return {name: row["instructions"] // 2 for row in rows
            if (name := Path(row["dso"]).name) != "example"}
