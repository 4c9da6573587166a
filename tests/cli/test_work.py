"""Counts of work, which show a cliff in speed on any machine. The recordings are built by hand."""

import unittest
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tests.support import example, wide
from tests.support.contests import (CONTESTED, FRAGMENTS, LARGE_BYTES, SHARED, all_contested,
                                    among_many, begin, call, calls_by_library, filler, load,
                                    reload_inside)
from tests.support.etm import Context, Encoder, unit
from tests.support.harness import gap_counts, run_json, scratch
from tests.support.perfdata import PerfData, Unit, frames
from tests.support.work import work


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
        # The library returns with no call before it.
        for option, gaps in (("-j1", {}), ("-j4", {}), ("--children", {"stack_lost": 1})):
            report = run_json("report", option, "-i", path)
            self.assertEqual((report["ledger"]["instructions"], report["ledger"]["exceptions"],
                              gap_counts(report)), (loops * 702 + 4, loops, gaps))
        self.assertEqual(work(path, "report", threads=4)["failed_seams"], 0)

    def test_threads_gather_no_evidence_twice(self) -> None:
        """One pass for spans and one for trials; a check of each fragment stops at its rival."""
        path = all_contested()
        one, four = (work(path, "report", threads=threads) for threads in (1, 4))
        self.assertEqual(one["evidence_bytes"], four["evidence_bytes"])
        self.assertLessEqual(one["evidence_bytes"], 3 * one["trace_bytes"])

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


class Blocks(unittest.TestCase):
    def test_threads_decode_each_block_once(self) -> None:
        one, four = (work(wide.chain(20_000, 120), "report", threads=count) for count in (1, 4))
        self.assertGreaterEqual(four["parts"], 4)
        self.assertGreaterEqual(one["blocks_made"], 20_000)
        for counter in "blocks_made", "scanned_bytes":
            self.assertEqual(four[counter], one[counter])

    def test_a_branchless_run_entered_at_many_places_is_linear(self) -> None:
        scanned = []
        for entries in 200, 2000:
            path = wide.branchless(entries, 100)
            self.assertEqual(run_json("report", "-i", path)["ledger"]["instructions"],
                             100 * entries * (entries + 1) // 2 + entries)
            scanned.append(work(path, "report")["scanned_bytes"])
        self.assertLess(scanned[1], 12 * scanned[0])


def rounds(source: Unit, feature: str) -> bytes:
    """A synchronisation point and a hundred rounds of the example's loop."""
    trace = Encoder(source)
    context = Context(context_id=1000 if feature == "context_id" else None)
    trace.start(example.START, context, threshold=4 if feature == "cycles" else 0)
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
        units = [replace(unit("context_id"), cpu=cpu, trace_id=0x10 + cpu) for cpu in range(4)]
        turns = (frames(source.trace_id, rounds(source, "context_id")) for source in units)
        self.assert_cut(units, b"".join(turns), flags=0)

    def test_a_seam_that_fails_costs_only_its_fragment(self) -> None:
        """The context id is given once, so a part that starts later cannot know it."""
        source = unit("context_id")
        first = Encoder(source)
        example.loop(first, 1, 1000)
        sound = filler(LARGE_BYTES, source)
        data = PerfData([source])
        data.comm("example")
        example.map_program(data, example.program())
        for trace in (sound, bytes(first.data) + sound, sound, sound):
            data.trace(trace)
        path = data.write(scratch() / "perf.data")
        counts = work(path, "report", threads=4)
        self.assertEqual((counts["failed_seams"], counts["passes"]), (1, 1))
        self.assertGreaterEqual(counts["seams"], 8)
        self.assertLess(counts["decoded_bytes"], 1.3 * counts["trace_bytes"])
        self.assertEqual(work(path, "stacks", threads=4)["failed_seams"], 1)
        for options in ((), ("-g",), ("--durations",)):
            one, four = (run_json("report", *options, "-j", count, "-i", path) for count in (1, 4))
            self.assertEqual(one, four)
