"""Counts of work, which show a cliff in speed on any machine. The recordings are built by hand."""

import functools
import shutil
import unittest
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tests.support import example
from tests.support.etm import Context, Encoder, unit
from tests.support.harness import gap_counts, run_json, scratch
from tests.support.perfdata import PerfData, Unit, frames
from tests.support.work import work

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


def calls_by_library(path: Path, threads: int = 1) -> dict[str, int]:
    rows = run_json("report", "-j", threads, "--sort", "dso", "-i", path)["rows"]
    return {name: row["instructions"] // 2 for row in rows
            if (name := Path(row["dso"]).name) != "example"}


class Evidence(unittest.TestCase):
    def assert_one_pass(self, path: Path) -> None:
        for question in ("report", "events"):
            counts = work(path, question)
            self.assertEqual((counts["decoded_bytes"], counts["passes"]),
                             (counts["trace_bytes"], 1))

    def assert_costs(self, path: Path, fragments: int) -> None:
        """The survey decodes something, and adds at most so many fragments to the one pass."""
        for question, threads in (("report", 1), ("report", 4), ("events", 1)):
            counts = work(path, question, threads=threads)
            self.assertGreater(counts["evidence_bytes"], 0)
            self.assertLess(counts["decoded_bytes"] - counts["trace_bytes"],
                            (fragments + 0.5) * counts["trace_bytes"] / counts["fragments"])

    def test_opening_decodes_nothing(self) -> None:
        counts = work(among_many())
        self.assertEqual((counts["fragments"], counts["decoded_bytes"]), (FRAGMENTS, 0))

    def test_a_change_between_fragments_is_free(self) -> None:
        data = begin()
        data.trace(call())
        load(data, "other")
        data.trace(call() * 2)
        path = data.write(scratch() / "perf.data")
        self.assertEqual(calls_by_library(path), {"first": 1, "other": 2})
        self.assert_one_pass(path)

    def test_contested_code_that_does_not_run_is_free(self) -> None:
        self.assert_one_pass(among_many(runs=False))

    def test_a_change_in_another_process_is_free(self) -> None:
        data = begin()
        data.itrace_start()
        data.pid = data.tid = 2000
        load(data, "first")
        load(data, "other")
        data.pid = data.tid = 1000
        data.auxtrace(call(), data.aux(len(call())))
        path = data.write(scratch() / "perf.data")
        self.assertEqual(calls_by_library(path), {"first": 1})
        self.assert_one_pass(path)

    def test_timestamps_settle_a_fragment_alone(self) -> None:
        path = among_many(timed=True)
        self.assertEqual(calls_by_library(path), {"first": 21, "other": 20})
        self.assert_costs(path, 2)

    def test_a_trial_settles_a_patch_alone(self) -> None:
        """`ret` becomes `b .+4; ret`, which has an atom more."""
        ret, skip = bytes.fromhex("c0035fd6"), bytes.fromhex("01000014")
        data, trace = begin(), Encoder()
        data.text_poke(SHARED, ret + ret)
        for atoms in ("E", "EE"):
            trace.start(SHARED)
            trace.atoms(atoms)
            trace.address(example.RETURNED)
            trace.atoms("N")
        payload = filler(8 << 10) + bytes(trace.data)
        for index in range(FRAGMENTS):
            data.itrace_start()
            if index == CONTESTED:
                data.text_poke(SHARED, skip + ret)
            piece = payload if index == CONTESTED else filler(8 << 10)
            data.auxtrace(piece, data.aux(len(piece)))
        path = data.write(scratch() / "perf.data")
        self.assertEqual(gap_counts(run_json("report", "-i", path)), {})
        self.assert_costs(path, 3)

    def test_a_thread_is_surveyed_only_around_its_loads(self) -> None:
        """Its first and last fragment and two neighbours once; the contested one four times."""
        path = among_many(per_thread=True)
        self.assertEqual(gap_counts(run_json("report", "-i", path)), {"ambiguous": 2})
        self.assert_costs(path, 8)

    def test_other_processes_are_not_surveyed(self) -> None:
        data = begin(per_thread=True)
        reload_inside(data)
        for data.pid in range(2000, 2000 + FRAGMENTS):
            data.tid = data.pid
            data.comm("example")
            example.map_program(data, example.program())
            data.trace(filler(8 << 10))
        self.assert_costs(data.write(scratch() / "perf.data"), 4)

    def test_a_second_question_needs_no_evidence(self) -> None:
        path = among_many()
        once = work(path, "report")
        for second in ("report", "events"):
            self.assertEqual(work(path, "report", second)["decoded_bytes"],
                             once["decoded_bytes"] + once["trace_bytes"])

    def test_what_precedes_the_first_rival_counts_once(self) -> None:
        """Many chunks are read before the schedule is found to be due."""
        data = begin()
        reload_inside(data, timed=True, lead_bytes=LARGE_BYTES)
        path = data.write(scratch() / "perf.data")
        loops = filler(LARGE_BYTES).count(filler(500))
        for options in (("report", "-j1"), ("report", "-j4"), ("report", "--children")):
            ledger = run_json(*options, "-i", path)["ledger"]
            self.assertEqual((ledger["instructions"], ledger["exceptions"], ledger["gaps"]),
                             (loops * 702 + 4, loops, []))
        self.assertEqual(work(path, "report", threads=4)["failed_seams"], 0)

    def test_dense_timestamps(self) -> None:
        """As on a board, a timestamp follows each packet, and most repeat the last."""
        data = begin()
        data.itrace_start()
        load(data, "other")
        trace = Encoder()
        trace.start(example.RETURNED)
        for time_ns in (*range(data.time_ns - 100, data.time_ns),
                        *range(data.time_ns + 1, data.time_ns + 101)):
            for _ in range(20):
                trace.timestamp(time_ns)
                trace.atoms("EEE")
                trace.address(SHARED)
                trace.timestamp(time_ns)
                trace.atoms("E")
                trace.timestamp(time_ns)
                trace.address(example.RETURNED)
        data.auxtrace(bytes(trace.data), data.aux(len(trace.data)))
        path = data.write(scratch() / "perf.data")
        self.assertEqual(calls_by_library(path), {"first": 2000, "other": 2000})
        counts = work(path, "report")
        self.assertEqual(counts["evidence_bytes"], counts["trace_bytes"])
        self.assertLess(counts["spans"], 10)


def rounds(source: Unit, feature: str) -> bytes:
    """A synchronisation point and a hundred rounds of the example's loop."""
    trace = Encoder(source)
    trace.start(example.START, Context(), threshold=4 if feature == "cycles" else 0)
    for index in range(100):
        trace.atoms("EE")
        if feature != "return_stack":
            trace.address(example.RETURNED)
        trace.atoms("E")
        if feature == "cycles":
            trace.cycles(10 + index)
    return bytes(trace.data)


def write_large(units: Sequence[Unit], trace: bytes, **flags: int) -> Path:
    data = PerfData(units)
    data.comm("example")
    example.map_program(data, example.program())
    data.trace(trace * (LARGE_BYTES // len(trace)), **flags)
    return data.write(scratch() / "perf.data")


class Seams(unittest.TestCase):
    def assert_cut(self, units: Sequence[Unit], trace: bytes, **flags: int) -> None:
        """`trace` has rounds() of each unit."""
        path = write_large(units, trace, **flags)
        counts = work(path, "report", threads=4)
        self.assertEqual(counts["fragments"], 1)
        self.assertGreaterEqual(counts["seams"], 3)
        self.assertEqual((counts["failed_seams"], counts["passes"]), (0, 1))
        self.assertLess(counts["decoded_bytes"], 1.05 * counts["trace_bytes"])
        one, four = (run_json("report", "-j", count, "-i", path) for count in (1, 4))
        self.assertEqual(one, four)
        self.assertEqual(one["ledger"]["instructions"],
                         LARGE_BYTES // len(trace) * len(units) * 701)

    def test_one_stream(self) -> None:
        for feature in ("", "cycles", "return_stack"):
            with self.subTest(feature=feature):
                source = unit(feature) if feature else unit()
                self.assert_cut([source], rounds(source, feature))

    def test_a_shared_sink(self) -> None:
        units = [replace(Unit(), cpu=cpu, trace_id=0x10 + 2 * cpu) for cpu in range(4)]
        turns = (frames(source.trace_id, rounds(source, "")) for source in units)
        self.assert_cut(units, b"".join(turns), flags=0)

    def test_a_seam_that_fails_is_counted(self) -> None:
        """The context id is given once, so a part that starts later cannot know it."""
        source = unit("context_id")
        first = Encoder(source)
        example.loop(first, 1, 1000)
        trace = bytes(first.data) + filler(LARGE_BYTES, source)
        counts = work(write_large([source], trace[:LARGE_BYTES]), "report", threads=4)
        self.assertEqual((counts["failed_seams"], counts["passes"]), (counts["seams"], 2))
        self.assertGreaterEqual(counts["discarded_bytes"], counts["trace_bytes"])
