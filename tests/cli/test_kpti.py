"""The trampoline of page-table isolation is decoded at its alias."""

import unittest
from pathlib import Path

from tests.support.harness import gap_counts, run, run_json, scratch
from tests.support.lookup import build
from tests.support.perfdata import PerfData
from tests.support.visits import WITH_CONTEXT_IDS, visits

TEXT, ALIAS = 0xFFFF800080010000, 0xFFFFFBFFFDBF6000
# How the image loads the alias, and by how much that is past the trampoline's start.
WAYS_BACK = (("msr far_el1, x29", "adrp x29, trampoline", 0),
             ("msr far_el1, x29; mrs x29, tpidr_el1; ldr x30, [x30, x29]", "msr vbar_el1, x30",
              0x1000))


def vmlinux(before: str, after: str, distance: int) -> Path:
    """It has two tables of vectors. An entry runs three instructions, and the exit two."""
    alias = ALIAS + distance
    return build(f"""
        .globl _stext
        _stext: {before}
        movn x30, {~alias >> 32 & 0xFFFF}, lsl 32
        movk x30, {alias >> 16 & 0xFFFF}, lsl 16
        movk x30, {alias & 0xFFFF}
        {after}
        br x30
        .balign 4096
        trampoline: .rept 2
        .space 0x400
        msr tpidrro_el0, x30; nop; ret
        .balign 0x800
        .endr
        nop; ret
        .space 0x100
        """, "-nostdlib", "-static", f"-Wl,-e,_stext,-Ttext={TEXT:#x}", suffix=".s")


class Trampoline(unittest.TestCase):
    def test_both_ways_of_loading_its_alias(self) -> None:
        data = PerfData([WITH_CONTEXT_IDS])
        data.mmap("[kernel.kallsyms]_stext", TEXT, 0x100, TEXT, kernel=True)
        data.trace(visits(data.tid, [ALIAS + 0x400, ALIAS + 0xC00, ALIAS + 0x1000]))
        path = data.write(scratch() / "perf.data")
        self.assertEqual(list(gap_counts(run_json("report", "-i", path))), ["unmapped"])
        for way in WAYS_BACK:
            archive = scratch() / "archive"
            run("archive", "-i", path, "-k", vmlinux(*way), "-o", archive)
            output = run_json("report", "-i", archive)
            self.assertEqual([(row["symbol"], row["instructions"]) for row in output["rows"]],
                             [("[kpti_trampoline]", 8)])
            self.assertEqual(gap_counts(output), {})
