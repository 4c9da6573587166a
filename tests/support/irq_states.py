"""Comparing inferred interrupt states with the PSTATE that the emulator logged.

`python3 -m tests.support.irq_states SCRIPT [RECORD_OPTION]...` runs a shell script in a guest,
with locked.ko at hand, and compares every instruction in order. That takes about a minute.
"""

import gc
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tests.support.emulate import Log, Recording
from tests.support.guest import build_module, record_system
from tests.support.harness import BUILD, Argument, run_tool

# An address, a number of instructions from there, and their state.
Stretch = tuple[int, int, str]


@dataclass(frozen=True)
class Verdict:
    """Kernel instructions. The wrong and the unknown are counted by address."""

    right: int
    wrong: Counter[int]
    unknown: Counter[int]
    refuted_regions: int

    @property
    def known_share(self) -> float:
        return self.right / (self.right + self.wrong.total() + self.unknown.total())


@dataclass(frozen=True)
class Sums:
    """How often each address ran in each state."""

    by_state: dict[str, Counter[int]]
    refuted_regions: int


def _inferred(path: Path, *words: Argument) -> list[str]:
    return run_tool(BUILD / "tests" / "irq_states", path, *words).stdout.splitlines()


def inferred_sums(path: Path, *options: Argument) -> Sums:
    """The options are any of -k, --kallsyms and --code, each with its value as the next."""
    counts: dict[str, Counter[int]] = {"on": Counter(), "off": Counter(), "unknown": Counter()}
    refuted = 0
    for first, *fields in map(str.split, _inferred(path, "sums", *options)):
        times = int(first)
        if fields == ["refuted"]:
            refuted += times
            continue
        for index in range(int(fields[1])):
            counts[fields[2]][int(fields[0], 16) + 4 * index] += times
    return Sums(counts, refuted)


def judge_sums(sums: Sums, log: Log) -> Verdict:
    on, off = sums.by_state["on"].copy(), sums.by_state["off"].copy()
    known = on.total() + off.total()
    for each in log.instructions:
        off[each.place.address] -= each.masked
        on[each.place.address] -= each.count - each.masked
    wrong = +on + +off
    return Verdict(known - wrong.total(), wrong, sums.by_state["unknown"], sums.refuted_regions)


def judge_by_address(recording: Recording) -> Verdict:
    """Quick, but blind to two errors at one address that cancel out."""
    return judge_sums(inferred_sums(recording.path), recording.log)


def _pair(logged: list[Stretch], inferred: list[Stretch]) -> Iterator[tuple[int, int, str, str]]:
    """Cuts both at each other's ends. They must be the same instructions."""
    truths = iter(logged)
    at, left, truth = 0, 0, ""
    for address, count, state in inferred:
        while count:
            if not left:
                at, left, truth = next(truths)
            if at != address:
                raise AssertionError(f"the log is at {at:#x}, and the trace at {address:#x}")
            both = min(count, left)
            yield address, both, truth, state
            at = address = address + 4 * both
            count, left = count - both, left - both
    if left or list(truths):
        raise AssertionError("the log goes on after the trace")


def judge_in_order(recording: Recording) -> Verdict:
    """The recording is of a whole system, with --log-order."""
    logged: defaultdict[int, list[Stretch]] = defaultdict(list)
    inferred: defaultdict[int, list[Stretch]] = defaultdict(list)
    for run in recording.log.runs:
        if run.place.address >> 63:
            logged[run.cpu].append((run.place.address, run.length, "off" if run.masked else "on"))
    right = refuted = 0
    for cpu, *fields in map(str.split, _inferred(recording.path)):
        if fields == ["refuted"]:
            refuted += 1
        else:
            inferred[int(cpu)].append((int(fields[0], 16), int(fields[1]), fields[2]))
    wrong: Counter[int] = Counter()
    unknown: Counter[int] = Counter()
    for number in logged | inferred:
        for address, count, truth, state in _pair(logged[number], inferred[number]):
            if state == truth:
                right += count
            else:
                (unknown if state == "unknown" else wrong)[address] += count
    return Verdict(right, wrong, unknown, refuted)


def main(script: str, *options: str) -> int:
    # The log is millions of objects, none of them garbage.
    gc.disable()
    recording = record_system(script, "--log-order", *options, copy=[build_module("locked.c")])
    verdict = judge_in_order(recording)
    print(f"{verdict.right:,} right, {verdict.wrong.total():,} wrong, "
          f"{verdict.unknown.total():,} unknown, {verdict.refuted_regions} regions refuted")
    return int(bool(verdict.wrong))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
