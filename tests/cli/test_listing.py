"""Listings, which are decoded in pieces on all cores, against a cursor, which has one reader."""

import random
import unittest
from dataclasses import replace
from pathlib import Path

from tests.cli.test_seeking import SHAPES, SMALL, recorded
from tests.support import example
from tests.support.contests import LARGE_BYTES, begin, reload_inside
from tests.support.etm import Context, Encoder, unit
from tests.support.example import AGAIN, IRQ, RETURNED, START, TAIL, WORK
from tests.support.harness import (BUILD, Argument, Json, corpus, need_feature, run_tool, scratch)
from tests.support.perfdata import PerfData

# What a listing is cut into, at the least.
PIECE_BYTES = 64 << 10


def compare(path: Path, *options: Argument, threads: tuple[int, ...] = (1, 3),
            fast_paths: str = "") -> Json:
    """Fails unless the listing is a cursor's. Gives the work that it took on the last threads."""
    return run_tool(BUILD / "tests" / "listing", *options, path, *threads,
                    env={"SIGHTLINE_FAST_PATHS": fast_paths} if fast_paths else None).json()


def stream(trace: Encoder, chance: random.Random, size_bytes: int, time: int | None, *,
           odd: bool = False, context: Context | None = Context(context_id=1000)) -> bytes:
    """The example's loop, with `context` at each sync. An odd one has gaps, and time goes back."""
    trace.start(AGAIN, Context(context_id=1000), threshold=4)
    next_sync, once = 0, Encoder(trace.unit)
    once.atoms("EE")
    once.address(RETURNED, "long64")
    once.atoms("E")
    while len(trace.data) < size_bytes:
        trace.data += once.data
        if chance.random() < 0.3:
            trace.cycles(chance.randrange(4, 60))
        if time is not None and chance.random() < 0.2:
            time += chance.choice((0, 0, 1, 5, 40))
            time -= 300 * (odd and chance.random() < 0.03)
            trace.timestamp(time)
        if odd and chance.random() < 0.02:
            trace.exception(IRQ)
            trace.address(AGAIN + 0x100000 * chance.randrange(2), "long64")
            trace.trace_on()
            trace.address(AGAIN, "long64")
        if len(trace.data) > next_sync:
            next_sync = len(trace.data) + 1000
            trace.sync(threshold=4)
            trace.address(AGAIN, "long64", context=context)
    return bytes(trace.data)


def written(seed: int, cpus: int, sizes: list[int], *, odd: bool = False, perf_clock: bool = True,
            context: Context | None = Context(context_id=1000)) -> Path:
    """Each CPU has a stream of each size, and all run at the same time."""
    chance = random.Random(seed)
    units = [replace(unit("cycles", "timestamps", "context_id"), cpu=cpu, trace_id=0x10 + cpu)
             for cpu in range(cpus)]
    data = PerfData(units)
    if perf_clock:
        data.time_conv(0, 1, 0)
    data.comm("example")
    # One range lies in two mappings.
    data.mmap(str(example.program()), START, TAIL - START, 0x10000)
    data.mmap(str(example.program("second" if odd else "example")), TAIL, 0x100,
              0x10000 + TAIL - START)
    for data.cpu in range(cpus):
        time = 1_000_000
        for size in sizes:
            data.time_ns = time + chance.randrange(size)
            is_untimed = odd and size < PIECE_BYTES and chance.random() < 0.3
            data.trace(stream(Encoder(units[data.cpu]), chance, size, None if is_untimed else time,
                              odd=odd, context=context))
            time += size
    return data.write(scratch() / "perf.data")


class AgainstCursor(unittest.TestCase):
    def test_every_shape_of_recording(self) -> None:
        for shape in SHAPES:
            with self.subTest(shape):
                path = recorded(shape, SMALL)
                found = compare(path)
                self.assertGreater(found["rows"], 30_000)
                self.assertGreater(found["parts"], 1)
                self.assertEqual(found["failed_seams"], 0)
                if shape in ("shared sink", "dense"):
                    compare(path, "-T", "0%-3%,40%-45%,97%-100%", threads=(2,))

    def test_ranges_filters_and_no_fast_path(self) -> None:
        path = recorded("per-CPU buffers", SMALL)
        compare(path, "-r", threads=(2,))
        self.assertGreater(compare(path, "-S", "compare")["rows"], 1000)
        compare(path, threads=(2,), fast_paths="-paths")

    def test_a_cache_that_is_emptied(self) -> None:
        found = compare(recorded("shared sink", SMALL), "-c", 20_000)
        self.assertGreater(found["cache_resets"], 5)

    def test_long_streams_are_cut_and_decoded_little_more_than_once(self) -> None:
        size = 5 * PIECE_BYTES
        found = compare(written(1, 2, [size]), threads=(2,))
        self.assertEqual((found["seams"], found["failed_seams"]), (8, 0))
        self.assertLess(found["decoded_bytes"], 1.5 * 2 * size)

    def test_time_that_goes_back_is_missing_or_is_the_same(self) -> None:
        for seed, perf_clock in (2, True), (3, False):
            path = written(seed, 3, [300, 2 * PIECE_BYTES, 40, 2000, 700], odd=True,
                           perf_clock=perf_clock)
            self.assertGreater(compare(path)["seams"], 0)
            compare(path, "-r" if perf_clock else "-T20%-60%", threads=(2,))

    def test_a_stream_with_no_time_after_one_whose_time_went_back(self) -> None:
        units = [replace(unit("timestamps"), cpu=cpu, trace_id=0x10 + cpu) for cpu in range(2)]
        data = PerfData(units)
        example.map_program(data, example.program())
        for data.cpu, times in (0, (100, 200, 150)), (1, (100, 200, 200, 300)), (0, (0,)):
            trace = Encoder(units[data.cpu])
            trace.start(AGAIN)
            for time in times:
                trace.atoms("EE")
                trace.address(RETURNED)
                trace.atoms("E")
                trace.timestamp(time)
            data.trace(bytes(trace.data))
        self.assertEqual(compare(data.write(scratch() / "perf.data"))["rows"], 27)

    def test_a_piece_that_lacks_what_came_before_it_is_decoded_again(self) -> None:
        found = compare(written(4, 1, [3 * PIECE_BYTES, 500], context=Context()), threads=(3,))
        self.assertEqual((found["seams"], found["failed_seams"]), (0, 1))

    def test_rows_that_wait_are_bounded(self) -> None:
        """With no sync after the first, the stream is one piece, whatever its cuts."""
        trace = Encoder()
        trace.start(START)
        for _ in range(2 * PIECE_BYTES):
            trace.atoms("E" * 12)
        found = compare(example.record(trace, path=example.link("_start: b _start\n")),
                        threads=(2,))
        self.assertEqual((found["rows"], found["seams"]), (24 * PIECE_BYTES + 1, 0))
        self.assertLess(found["pending_bytes"], 20 << 20)

    def test_many_sources_have_one_reader(self) -> None:
        self.assertEqual(compare(written(5, 17, [9000], odd=True), threads=(2,))["parts"], 0)

    def test_more_cycles_between_branches_than_a_row_holds(self) -> None:
        trace = Encoder(unit("cycles"))
        trace.start(RETURNED, threshold=4)
        for count in 5, (1 << 32) - 2, 9:
            trace.atoms("EEE")
            trace.address(RETURNED)
            trace.cycles(count)
        trace.atoms("N")
        trace.cycles((1 << 32) - 1)
        trace.atoms("EE")
        trace.cycles(700)
        trace.address(WORK)
        self.assertGreater(compare(example.record(trace))["rows"], 9)

    def test_damage(self) -> None:
        whole = recorded("shared sink", SMALL).read_bytes()
        for seed in range(3):
            chance, data = random.Random(seed), bytearray(whole)
            for _ in range(40):
                at = chance.randrange(len(data) // 10, len(data) * 8 // 10)
                data[at:at + 3] = chance.randbytes(3)
            path = scratch() / "perf.data"
            path.write_bytes(data)
            self.assertGreater(compare(path)["rows"], 1000)

    def test_contested_code_far_into_a_fragment(self) -> None:
        data = begin()
        reload_inside(data, timed=True, lead_bytes=LARGE_BYTES)
        self.assertGreater(compare(data.write(scratch() / "perf.data"))["rows"], 1000)

    def test_real_captures(self) -> None:
        self.assertGreater(compare(corpus("opencsd/snapshots/bugfix-exact-match"))["seams"], 5)
        compare(corpus("opencsd/snapshots/juno_r1_1"))
        need_feature("opencsd")
        compare(corpus("opencsd/snapshots/TC2"))
