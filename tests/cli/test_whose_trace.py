"""Trace is counted once, for the CPU and thread that made it, or it is a gap.

The files have the records that Linux's CoreSight drivers write, in their order.
"""

import dataclasses
import functools
import unittest
from collections.abc import Sequence
from pathlib import Path

from tests.support.harness import Json, gap_counts, run_json, scratch
from tests.support.perfdata import AUX_TRUNCATED, PerfData, Unit, frames
from tests.support.visits import FIRST, MAP_BYTES, WITH_CONTEXT_IDS, entry, library, visits

SYNC = bytes(11) + b"\x80\x01\x01\x00"
BARRIER = b"\xff\xff\xff\x7f" * 4


@functools.cache
def program() -> tuple[Path, int]:
    path = library("work")
    return path, FIRST + entry(path)


def work(calls: int, tid: int = 1000) -> bytes:
    """A unit starts, and traces two instructions for each call."""
    return visits(tid, [program()[1]] * calls)


def periodic_sync(tid: int = 1000) -> bytes:
    """As silicon sends it: no Trace On. One more call follows."""
    return SYNC + work(1, tid)[len(SYNC) + 1:]


def legacy_id(cpu: int) -> int:
    return 0x10 + 2 * cpu


class Machine(PerfData):
    def __init__(self, cpus: Sequence[int] = (0, 1), unit: Unit = WITH_CONTEXT_IDS, *,
                 version: int = 1) -> None:
        super().__init__([dataclasses.replace(unit, cpu=cpu, trace_id=legacy_id(cpu))
                          for cpu in cpus], version=version)
        self.mmap(str(program()[0]), FIRST, MAP_BYTES)

    def start(self, *cpus: int) -> None:
        for self.cpu in cpus:
            self.itrace_start()

    def drain(self, cpu: int, held: bytes, flags: int = 0) -> None:
        """The CPU is the last to stop, and copies what the sink holds."""
        self.cpu = cpu
        self.auxtrace(held, self.aux(len(held), flags))

    def run(self, cpu: int, calls: int) -> None:
        self.start(cpu)
        self.drain(cpu, framed(cpu, work(calls)))

    def report(self, key: str, *options: str) -> Json:
        return run_json("report", "-i", self.write(scratch() / "perf.data"), "--sort", key,
                        *options)

    def outcome(self, key: str = "cpu", *options: str) -> tuple[dict[Json, int], dict[str, int]]:
        """The calls by `key`, and the gaps."""
        output = self.report(key, *options)
        return {row[key]: row["instructions"] // 2 for row in output["rows"]}, gap_counts(output)


def framed(cpu: int, packets: bytes) -> bytes:
    return frames(legacy_id(cpu) & 0x7F, packets)


class SharedSink(unittest.TestCase):
    def test_overlapping_runs_are_whole(self) -> None:
        data = Machine()
        data.start(0, 1, 1, 1, 0)
        long_run = work(3000) + periodic_sync()
        data.drain(0, framed(0, work(3)) + framed(1, long_run + work(2) + SYNC)
                   + framed(0, work(4)))
        self.assertEqual(data.outcome(), ({0: 7, 1: 3003}, {}))

    def test_a_start_during_the_copy_repeats_the_record(self) -> None:
        for second in (0, 1):
            data = Machine()
            data.start(0, 1)
            data.drain(0, framed(0, work(5)))
            data.start(*[0][second:])
            data.drain(second, framed(0, work(5)))
            data.run(1, 2)
            self.assertEqual(data.outcome(), ({0: 5, 1: 2}, {"untraced": 1}))
            info = run_json("info", "-i", data.write(scratch() / "perf.data"))
            self.assertEqual([(loss["reason"], loss["cpu"]) for loss in info["losses"]],
                             [("untraced", 1)])

    def test_a_repeat_that_the_ring_had_no_room_for(self) -> None:
        data = Machine()
        held = framed(0, work(20) + periodic_sync() * 3)
        data.start(0, 1)
        data.drain(0, held)
        data.drain(1, BARRIER + held[-96:], AUX_TRUNCATED)
        self.assertEqual(data.outcome(), ({0: 23}, {"untraced": 1}))

    def test_the_same_work_twice_is_no_repeat(self) -> None:
        data = Machine()
        for _ in range(2):
            data.start(0, 1)
            data.drain(1, framed(1, work(3)))
            data.drain(0, framed(0, work(5)))
        self.assertEqual(data.outcome(), ({0: 10, 1: 6}, {}))

    def test_cpus_that_stop_together_lose_everything(self) -> None:
        for later, calls in (([], {0: 1}), ([0], {0: 3}), ([1, 0], {0: 3, 1: 2})):
            data = Machine()
            data.run(0, 1)
            data.start(0, 1)
            for cpu in later:
                data.run(cpu, 2)
            counts, gaps = data.outcome()
            self.assertEqual((counts, list(gaps)), (calls, ["untraced"]))

    def test_a_periodic_sync_does_not_stand_in_for_a_lost_start(self) -> None:
        data = Machine()
        data.start(0, 1, 0, 1)
        long_run = work(2000) + periodic_sync()
        data.drain(1, framed(0, long_run) + framed(1, long_run))
        counts, gaps = data.outcome()
        self.assertEqual((counts, list(gaps)), ({0: 2001, 1: 2001}, ["untraced"]))

    def test_starts_are_found_wherever_a_chunk_ends(self) -> None:
        data = Machine()
        for calls in range(1425, 1439):
            data.start(1, 1, 0)
            data.drain(0, framed(1, work(calls) + work(1)) + framed(0, work(1)))
        self.assertEqual(data.outcome()[1], {})

    def test_a_start_may_be_recorded_before_a_copy_and_happen_after(self) -> None:
        data = Machine()
        data.start(0, 1, 1)
        data.drain(0, framed(0, work(1)) + framed(1, work(2)))
        data.start(0)
        data.drain(0, framed(0, work(3)) + framed(1, work(4)))
        self.assertEqual(data.outcome(), ({0: 4, 1: 6}, {}))

    def test_two_clusters_with_a_sink_each(self) -> None:
        data = Machine(range(4))
        data.start(2, 3, 3)
        data.run(0, 1)
        data.drain(2, framed(2, work(2)) + framed(3, work(3) + work(4)))
        self.assertEqual(data.outcome(), ({0: 1, 2: 2, 3: 7}, {}))

    def test_a_cpu_with_no_trace_unit(self) -> None:
        data = Machine()
        data.start(5)
        data.run(0, 1)
        self.assertEqual(data.outcome(), ({0: 1}, {"untraced": 1}))

    def test_an_ete_may_start_and_say_nothing(self) -> None:
        data = Machine(unit=dataclasses.replace(WITH_CONTEXT_IDS, devarch=0x47705A13))
        data.start(0, 1)
        data.run(0, 1)
        self.assertEqual(data.outcome(), ({0: 1}, {}))


class TraceIds(unittest.TestCase):
    def test_each_of_many_cpus_has_its_own_trace_or_a_gap(self) -> None:
        data = Machine(range(128))
        for cpu in range(128):
            data.run(cpu, 1 + cpu % 64)
        self.assertEqual(data.outcome(), ({cpu: 1 + cpu % 64 for cpu in range(128)
                                           if cpu % 64 != 56}, {"unknown_source": 2}))

    def test_a_repeated_id_of_which_one_cpu_ran(self) -> None:
        data = Machine(range(80))
        data.start(65, 50)
        data.drain(50, framed(65, work(2)) + framed(50, work(3)))
        self.assertEqual(data.outcome(), ({65: 2, 50: 3}, {}))

    def test_a_repeated_id_in_one_sink_is_nobodys(self) -> None:
        data = Machine(range(80))
        data.start(1, 65, 2)
        data.drain(2, framed(1, work(2)) + framed(65, work(3)) + framed(2, work(4)))
        counts, gaps = data.outcome()
        self.assertEqual((counts, list(gaps)), ({2: 4}, ["unknown_source"]))

    def test_a_lost_hw_id_record(self) -> None:
        for sink in (None, 7):
            data = Machine(version=2)
            data.hw_id(legacy_id(0), sink)
            data.lost(1)
            data.start(0, 1)
            data.drain(0, framed(0, work(2)) + framed(1, work(3)))
            data.run(1, 4)
            self.assertEqual(data.outcome(), ({0: 2, 1: 7}, {"records_lost": 1}))

    def test_an_etmv4_that_simpleperf_calls_an_ete(self) -> None:
        exception_return = b"\x07"
        data = Machine(unit=dataclasses.replace(WITH_CONTEXT_IDS, devarch=0x47724A13))
        data.start(0)
        data.drain(0, framed(0, work(1) + exception_return + work(2)[len(SYNC):]))
        self.assertEqual(data.outcome(), ({0: 3}, {}))
