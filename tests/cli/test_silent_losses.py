"""Losses that leave no mark of their own in a recording are still gaps."""

import shutil
import unittest
from pathlib import Path

from tests.support import emulate
from tests.support.harness import Json, gap_counts, run_json, scratch
from tests.support.perfdata import PerfData
from tests.support.snapshots import copy_fib, edit
from tests.support.visits import FIRST, MAP_BYTES, WITH_CONTEXT_IDS, counts, entry, library, visits


def report(data: PerfData) -> Json:
    return run_json("report", "-i", data.write(scratch() / "perf.data"))


def mapping(program: Path, inode: int = 0) -> PerfData:
    data = PerfData([WITH_CONTEXT_IDS])
    data.mmap(str(program), FIRST, MAP_BYTES, inode=inode)
    return data


class SilentLosses(unittest.TestCase):
    def test_zeros_in_place_of_trace(self) -> None:
        program = library("work")
        for calls in (0, 1):
            data = mapping(program)
            packets = visits(data.tid, [FIRST + entry(program)]) * calls
            data.trace(packets.ljust(8192, b"\0"))
            ledger = report(data)["ledger"]
            self.assertEqual(ledger["instructions"], 2 * calls)
            self.assertEqual([(gap["reason"], gap["bytes"]) for gap in ledger["gaps"]],
                             [("file_damaged", 8192 - 512 * calls)])

    def test_the_unused_end_of_a_sink_is_no_loss(self) -> None:
        folder = copy_fib()
        trace = folder / "cstrace.bin"
        trace.write_bytes(trace.read_bytes() + bytes(8192))
        self.assertEqual(gap_counts(run_json("report", "-i", folder)), {})

    def test_a_file_replaced_under_its_name(self) -> None:
        program = library("work")
        data = mapping(program, inode=11)
        data.trace(visits(data.tid, [FIRST + entry(program)] * 3))
        data.mmap(str(program), 2 * FIRST, MAP_BYTES, inode=12)
        data.trace(visits(data.tid, [2 * FIRST + entry(program)]))
        output = report(data)
        self.assertEqual((counts(output), gap_counts(output)), ({"work": 2}, {"wrong_code": 3}))

    def test_registers_that_do_not_fit_the_trace(self) -> None:
        for old, new in (("TRCIDR8=0x00000000", "TRCIDR8=0x4000"),
                         ("TRCCONFIGR=0x00000841", "TRCCONFIGR=0x941")):
            folder = copy_fib()
            edit(folder / "etm_0.ini", old, new)
            self.assertEqual(gap_counts(run_json("report", "-i", folder)), {"unsupported": 1})

    def test_a_newline_in_the_name_of_an_emulated_program(self) -> None:
        program = Path(shutil.copy(emulate.build("sort.c"), scratch() / "new\nline"))
        output = emulate.record([program]).report()
        self.assertEqual(gap_counts(output), {})
        self.assertIn(str(program), {row["dso"] for row in output["rows"]})
