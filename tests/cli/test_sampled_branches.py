"""Compiler profiles from branch stacks and Arm SPE, held against those from the whole trace."""

import functools
import os
import re
import struct
import unittest
from pathlib import Path

from tests.support import emulate
from tests.support.harness import Argument, need_tool, run, run_json, run_tool, scratch, unavailable
from tests.support.perfdata import FEATURE_ARCH, PerfData, feature_string
from tests.support.samples import BRANCH_STACK, Sampled, spe_recording

ANY, ANY_CALL = 1 << 3, 1 << 4
BASE = 0x400000
# From, to, and whether it was taken.
Branch = tuple[int, int, bool]


def program() -> Path:
    return emulate.build("profiled.c", "-no-pie")


@functools.cache
def traced() -> Path:
    return emulate.record([program()]).path


@functools.cache
def branches() -> list[Branch]:
    """All that ran, from the ranges of the trace."""
    rows = [row for row in run_json("script", "--ranges", "-i", traced())["rows"]
            if row["type"] == "range"]
    return [(int(row["end"], 16) - 4, int(after["start"], 16), row["taken"])
            for row, after in zip(rows, rows[1:])]


def profile(recording: Path, *options: Argument) -> tuple[str, str]:
    """The program's own functions, in LLVM's format; and the messages."""
    result = run("export", "--to", "llvm", "-i", recording, "-o", "-", *options)
    functions = re.findall(r"(?m)^(?:main|common|rare):.*(?:\n .*)*", result.stdout)
    return "\n".join(sorted(functions)), result.stderr


def saved(data: PerfData) -> Path:
    return data.write(scratch() / "perf.data")


def stacks(taken: list[tuple[int, int]], path: Path, filters: int = ANY) -> Sampled:
    """Stacks of 17 that overlap by one entry, so that they have all the code between branches."""
    data = Sampled(BRANCH_STACK, branch_type=filters)
    data.mmap(str(path), BASE, 0x10000)
    for at in range(0, len(taken), 16):
        stack = taken[at:at + 17][::-1]
        data.sample(stack[0][1], rest=struct.pack("<Q", len(stack)) +
                    b"".join(struct.pack("<QQQ", *entry, 0) for entry in stack))
    return data


def all_taken() -> list[tuple[int, int]]:
    return [(source, target) for source, target, taken in branches() if taken]


def spe_branch(source: int, target: int, taken: bool, retired: bool = True) -> bytes:
    return struct.pack("<BQBBBHBQB", 0xB0, source | 1 << 63, 0x4A, 0, 0x52,
                       retired << 1 | (not taken) << 6, 0xB1, target | 1 << 63, 1)


class SampledBranches(unittest.TestCase):
    def test_stacks_of_every_branch_give_the_profile_of_the_trace(self) -> None:
        path = saved(stacks(all_taken(), program()))
        found, messages = profile(path)
        self.assertEqual(found, profile(traced(), "-d", "profiled")[0])
        self.assertRegex(found, r"1000 common:996 rare:4")
        self.assertRegex(messages, r"counts are those of \d+ sampled branches")
        self.assertNotIn("left out", messages)
        for form in "gcc", "autofdo", "bolt":
            self.assertTrue(run("export", "--to", form, "-i", path, "-o", "-").stdout_bytes, form)

    def test_spe_of_every_branch_gives_the_profile_of_the_trace(self) -> None:
        data = spe_recording([0x410FD4F1])
        data.mmap(str(program()), BASE, 0x10000)
        own = [branch for branch in branches() if branch[0] - BASE in range(0x10000)]
        data.trace(b"".join(spe_branch(*branch) for branch in own) +
                   spe_branch(*own[len(own) // 2], retired=False), flags=0)
        found, messages = profile(saved(data))
        self.assertEqual(found, profile(traced(), "-d", "profiled")[0])
        self.assertIn(f"those of {len(own)} sampled branches", messages)

    def test_what_perf_injects_is_in_proportion(self) -> None:
        need_tool("perf")
        path = scratch() / "injected.data"
        run_tool("perf", "inject", "--itrace=i100il16", "--strip", "-i", traced(), "-o", path)
        found = profile(path, "-d", "profiled")[0]
        calls = re.search(r"(?m)^ [\d.]+: (\d+) common:(\d+)", found)
        assert calls, found
        self.assertGreater(int(calls[2]), max(100, 0.95 * int(calls[1])))

    def test_branches_that_contradict_the_code_are_counted(self) -> None:
        moved = [(source + 4, target) for source, target in all_taken()]
        self.assertRegex(profile(saved(stacks(all_taken() + moved, program())))[1],
                         r"warning: \d+ more were left out")

    def test_x86_stacks(self) -> None:
        if os.uname().machine != "x86_64":
            unavailable("it needs a compiler for x86-64")
        path = scratch() / "x86"
        run_tool("gcc", "-O2", "-g", "-no-pie", "-o", path, emulate.PROGRAMS / "profiled.c")
        listing = run_tool("objdump", "-d", path).stdout
        call = re.search(r"(?s)<main>:.*?\n +(\w+):[^\n]*call +\*[^\n]*\n +(\w+):", listing)
        common = re.search(r"(?s)\n(\w+) <common>:.*?\n +(\w+):[^\n]*\tret", listing)
        assert call and common, listing
        pair = [(int(call[1], 16), int(common[1], 16)), (int(common[2], 16), int(call[2], 16))]
        data = Sampled(BRANCH_STACK, branch_type=ANY)
        data.features[FEATURE_ARCH] = feature_string("x86_64")
        data.mmap(str(path), BASE, 0x10000)
        for _ in range(7):
            data.sample(pair[1][1], rest=struct.pack("<7Q", 2, *pair[1], 0, *pair[0], 0))
        self.assertRegex(profile(saved(data))[0],
                         r"^common:\d+:0\n(.*\n)* 2: scale:(.*\n)+ +2: 7\b")

    def test_refusals(self) -> None:
        plain = Sampled(0)
        plain.sample(BASE)
        filtered = saved(stacks(all_taken()[:40], program(), ANY_CALL))
        for form, path, text in (("llvm", saved(plain), "holds samples, but no branches"),
                                 ("gcc", filtered, "record with -j any"),
                                 ("lcov", filtered, "no CoreSight trace")):
            self.assertIn(text, run("export", "--to", form, "-i", path, "-o", "-", status=1).stderr)
