"""Trace is counted once, for the CPU and thread that made it, or it is a gap.

The files have the records that Linux's CoreSight drivers write, in their order.
"""

import collections
import dataclasses
import functools
import struct
import unittest
from collections.abc import Sequence
from pathlib import Path

from tests.support.harness import Json, gap_counts, need_feature, run, run_json, scratch
from tests.support.perfdata import AUX_OVERWRITE, AUX_TRUNCATED, PerfData, Unit, frames
from tests.support.samples import NEOVERSE_V2, spe, spe_recording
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
                 version: int = 1, indexed: bool = False) -> None:
        super().__init__([dataclasses.replace(unit, cpu=cpu, trace_id=legacy_id(cpu))
                          for cpu in cpus], version=version)
        if indexed:
            self.index_side_band()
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

    def outcome(self, key: str = "cpu",
                *options: str) -> tuple[dict[int | None, int], dict[str, int]]:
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
        for later, calls in (((), {0: 1}), ((0,), {0: 3}), ((1, 0), {0: 3, 1: 2})):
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


def timestamp(time_ns: int) -> bytes:
    return b"\x02" + bytes(time_ns >> 7 * i & 0x7F | 0x80 * (i < 4) for i in range(5))


def turn(calls: int, time_ns: int, tid: int | None = None) -> bytes:
    """A thread comes back from the kernel. With no `tid`, the unit traces no context ids."""
    packets = work(calls, tid or 0)[len(SYNC):]
    if tid is None:
        packets = packets[:10] + b"\x30" + packets[15:]
    return packets + timestamp(time_ns)


class Switches(unittest.TestCase):
    """Threads 1000 and 1001 of one process, and process 2000, take turns within one AUX record."""

    def recording(self, tasks: Sequence[tuple[int, int]], *, ts_source: int = 1,
                  ids: Sequence[int | None] = (None,) * 3, calls: int = 9,
                  indexed: bool = False) -> Machine:
        data = Machine(unit=Unit(configr=0x801 if ids[0] is None else 0x841, ts_source=ts_source),
                       indexed=indexed)
        data.time_conv(0, 1, 0)
        data.fork(1000, 1001)
        data.fork(2000, 2000)
        data.start(0)
        packets = SYNC + turn(calls, 9000, ids[0])
        for i, task in enumerate(tasks, 1):
            data.switch(*task, 10000 * i)
            packets += SYNC * (i - 1) + turn(i, 10000 * i + 500, ids[i])
        data.drain(0, framed(0, packets))
        return data

    def test_timestamps_share_trace_out(self) -> None:
        for decoder in ("native", "opencsd"):
            if decoder == "opencsd":
                need_feature(decoder)
            for ids in ((None,) * 3, (0,) * 3, (71000, 71001, 72000)):
                data = self.recording([(1000, 1001), (2000, 2000)], ids=ids)
                self.assertEqual(data.outcome("tid", "--decoder", decoder),
                                 ({1000: 9, 1001: 1, 2000: 2}, {}))

    def test_switch_records_that_name_no_cpu(self) -> None:
        data = self.recording([(1000, 1001), (2000, 2000)], indexed=True)
        self.assertEqual(data.outcome("tid"), ({1000: 9, 1001: 1, 2000: 2}, {}))

    def test_a_large_record_on_several_threads(self) -> None:
        data = self.recording([(1000, 1001), (2000, 2000)], calls=120000)
        self.assertEqual(data.outcome("tid", "-j4"), ({1000: 120000, 1001: 1, 2000: 2}, {}))

    def test_without_times_only_the_process_is_known(self) -> None:
        data = self.recording([(1000, 1001)], ts_source=0)
        self.assertEqual(data.outcome("pid"), ({1000: 10}, {}))
        self.assertEqual(data.outcome("tid"), ({None: 10}, {}))
        counts, gaps = self.recording([(2000, 2000)], ts_source=0).outcome("tid")
        self.assertEqual((counts, list(gaps)), ({}, ["unmapped"]))

    def test_timestamps_may_be_taken_for_the_virtual_counter(self) -> None:
        data = self.recording([(2000, 2000)], ts_source=0)
        path = data.write(scratch() / "perf.data")
        self.assertIn("--virtual-timestamps", run("report", "-i", path, "--time", "0.00001,",
                                                  status=1).stderr)
        for option in ("--virtual-timestamps", "--itrace=T"):
            self.assertEqual(data.outcome("tid", option), ({1000: 9, 2000: 1}, {}))
            self.assertEqual(data.outcome("tid", option, "--time", "0.0000095,")[0], {2000: 1})

    def test_another_cpus_trace_in_a_shared_sink(self) -> None:
        data = Machine(unit=Unit())
        data.fork(2000, 2000)
        data.start(0)
        data.cpu = 1
        data.switch(2000, 2000, 10000)
        data.start(1)
        data.drain(1, framed(0, SYNC + turn(3, 0)) + framed(1, SYNC + turn(4, 0)))
        self.assertEqual(data.outcome("tid"), ({1000: 3, 2000: 4}, {}))

    def test_ids_that_name_nobody_and_no_switches(self) -> None:
        for ids, counts, gaps in (((0, 0), {1000: 4}, []), ((77, 77), {1000: 4}, []),
                                  ((77, 78), {}, ["unmapped"]),
                                  ((77, 1000), {1000: 2}, ["unmapped"])):
            data = Machine()
            data.start(0)
            data.drain(0, framed(0, work(2, ids[0]) + work(2, ids[1])))
            outcome = data.outcome("tid")
            self.assertEqual((outcome[0], list(outcome[1])), (counts, gaps))


def samples(data: PerfData) -> tuple[list[Json], dict[str, int]]:
    path = data.write(scratch() / "perf.data")
    return run_json("script", "-i", path)["rows"], gap_counts(run_json("report", "-i", path))


class Spe(unittest.TestCase):
    def test_a_record_that_spans_tasks(self) -> None:
        for tids, timed, wanted in (((None, None), True, {(1000, 1000): 9, (1000, 1001): 1}),
                                    ((71000, 71001), True, {(1000, 1000): 9, (1000, 1001): 1}),
                                    ((None, None), False, {(1000, None): 10})):
            data = spe_recording([NEOVERSE_V2])
            data.mmap(str(program()[0]), FIRST, MAP_BYTES)
            data.itrace_start()
            data.switch(1000, 1001, 9500)
            held = b"".join(spe(program()[1], tid=tids[i == 9],
                                time_ns=2700 + 800 * i if timed else None) for i in range(10))
            data.auxtrace(held, data.aux(len(held), 0))
            rows, _ = samples(data)
            self.assertEqual(collections.Counter((row["pid"], row["tid"]) for row in rows), wanted)
            self.assertEqual({row["symbol"] for row in rows}, {"work"})

    def test_snapshots_of_a_ring_that_wraps(self) -> None:
        for record_bytes in (64, 40):
            ring, data = SnapshotRing(record_bytes), spe_recording([NEOVERSE_V2])
            caught: set[int] = set()
            for count in (20, 70, 10, 64, 300, 1):
                ring.write(data, count)
                caught |= ring.snapshot(data)
            rows, gaps = samples(data)
            self.assertEqual([int(row["address"], 16) for row in rows], sorted(caught))
            self.assertEqual(set(gaps) - {"missing_code", "unmapped"}, {"buffer_wrapped"})


class SnapshotRing:
    """What the SPE driver and perf do with an AUX ring in snapshot mode."""

    BYTES = 4096

    def __init__(self, record_bytes: int) -> None:
        self._record_bytes = record_bytes
        self._bytes = bytearray(self.BYTES)
        self._head = self._start = self._read = self._count = 0
        self._wrapped = False
        self._ends: dict[int, int] = {}

    def _announce(self, data: PerfData) -> None:
        if self._head > self._start:
            data.add(11, struct.pack("<3Q", self._head, self._head - self._start, AUX_OVERWRITE))
        self._start = self._head

    def _put(self, packets: bytes) -> None:
        end = self._head + len(packets)
        self._ends = {at: n for at, n in self._ends.items() if not self._head <= at < end}
        self._bytes[self._head:end] = packets

    def write(self, data: PerfData, count: int) -> None:
        """Samples have their number as their address. None crosses the middle, or the end."""
        for _ in range(count):
            limit = self.BYTES // 2 if self._head < self.BYTES // 2 else self.BYTES
            if limit - self._head < self._record_bytes:
                self._announce(data)
                self._put(bytes(limit - self._head))
                self._head = self._start = limit % self.BYTES
                self._wrapped |= limit == self.BYTES
            self._count += 1
            self._put(spe(FIRST, self._count, time_ns=self._count).ljust(self._record_bytes, b"\0"))
            self._ends[self._head] = self._count
            self._head += self._record_bytes
            if self._head == self.BYTES // 2:
                self._announce(data)

    def snapshot(self, data: PerfData) -> set[int]:
        """The stop's own AUX record is copied after it. Returns the samples that are whole."""
        if self._wrapped:
            data.auxtrace(bytes(self._bytes[self._head:] + self._bytes[:self._head]),
                          self._head % self.BYTES)
        else:
            data.auxtrace(bytes(self._bytes[self._read:self._head]), self._read)
        self._read = self._head
        self._announce(data)
        return set(self._ends.values())
