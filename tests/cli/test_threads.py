"""Threads that find, unpack and share code give one thread's answer. scripts/races runs these."""

import functools
import shutil
import unittest

from tests.support import contests, example, wander, wide
from tests.support.etm import Encoder
from tests.support.harness import Argument, gap_counts, need_feature, run, run_json, scratch
from tests.support.perfdata import PerfData

FILES, FRAGMENTS, ROUNDS = 12, 8, 3
STRIDE = 0x100000
# Enough trace for four threads, and a fragment that is cut into parts.
SMALL_BYTES, LARGE_BYTES = 32 << 10, 600 << 10


def visit(trace: Encoder, index: int) -> None:
    """The loop of example.py, in one of the files: 1 + 7 * ROUNDS instructions."""
    trace.start(example.START + index * STRIDE)
    for left in reversed(range(ROUNDS)):
        trace.atoms("EE")
        trace.address(example.RETURNED + index * STRIDE)
        trace.atoms("E" if left else "N")


@functools.cache
def recording() -> tuple[list[Argument], int]:
    """Its options and instructions. Each fragment starts in another file; the last is missing."""
    folder, data, visits = scratch(), PerfData(), 0
    for index in range(FILES):
        data.mmap(f"/opt/lib{index}.so", example.TEXT + index * STRIDE, 0x1000, 0x10000)
        if index < FILES - 1:
            shutil.copy(example.program(), folder / f"lib{index}.so")
    for fragment in range(FRAGMENTS):
        trace = Encoder()
        for index in range(FILES):
            visit(trace, (fragment + index) % FILES)
        times = (SMALL_BYTES if fragment < FRAGMENTS - 1 else LARGE_BYTES) // len(trace.data)
        data.trace(bytes(trace.data) * times)
        visits += times * (FILES - 1)
    path = data.write(scratch() / "perf.data")
    return ["-i", path, "--code", folder], visits * (1 + 7 * ROUNDS)


class Threads(unittest.TestCase):
    def check(self, *options: Argument) -> None:
        output = run_json("report", "-j4", *options)
        self.assertEqual(output["ledger"]["instructions"], recording()[1])
        self.assertEqual(list(gap_counts(output)), ["missing_code"])
        self.assertEqual(output, run_json("report", "-j1", *options))

    def test_files_found_by_name(self) -> None:
        self.check(*recording()[0], "--sort", "cpu,tid,dso,symbol")

    def test_an_archive(self) -> None:
        path = scratch() / "run.archive"
        run("archive", "-j4", "-o", path, *recording()[0])
        self.check("-i", path)

    def test_jumps(self) -> None:
        one, four = (run("export", "--to", "profile", "-o", "-", "-j", count, *recording()[0])
                     for count in (1, 4))
        self.assertEqual(one.stdout_bytes, four.stdout_bytes)

    def test_contested_code(self) -> None:
        path = contests.all_contested()
        for threads in (1, 4):
            self.assertEqual(contests.calls_by_library(path, threads),
                             {"first": 2 * contests.FRAGMENTS, "longer": contests.FRAGMENTS})

    def test_blocks_are_shared_until_there_is_no_room(self) -> None:
        """The shared arrays hold 524,288 blocks."""
        for blocks, rounds in (20_000, 120), (560_000, 2):
            report = run_json("report", "-j4", "-i", wide.chain(blocks, rounds))
            self.assertEqual((report["ledger"]["instructions"], report["ledger"]["gaps"]),
                             (blocks * rounds, []))
            self.assertEqual([row["instructions"] for row in report["rows"]], [blocks * rounds])

    def test_stacks(self) -> None:
        """One thread joins, while the others name functions."""
        path = wander.recording(3, 3000, "-a", "--time-slice", "100000", *wander.TIMED)
        for options in ("--durations", "-S", "left"), ("--children", "--inline"):
            one, four = (run_json("report", "-j", count, "-i", path, *options) for count in (1, 4))
            self.assertGreater(one["ledger"]["trace_bytes"], 1 << 20)
            self.assertEqual(one, four)

    def test_a_listing(self) -> None:
        """Threads name code, look for its lines and disassemble it, while others decode."""
        path = wander.recording(3, 3000, "-a", "--time-slice", "100000", *wander.TIMED)
        one, four = (run("script", "-j", count, "-i", path, "-F", "cpu,time,sym,srcline,disasm")
                     for count in (1, 4))
        self.assertGreater(one.stdout_bytes.count(b"\n"), 100_000)
        self.assertTrue(one == four)

    def test_libopencsd(self) -> None:
        need_feature("opencsd")
        output = run_json("report", "-j4", "--decoder", "opencsd", *recording()[0])
        self.assertEqual(output["ledger"]["instructions"], recording()[1])
