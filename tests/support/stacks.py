"""Call stacks from the emulator's log, and from the command's output.

The log has every instruction, so a plain stack of calls and returns is enough. Where a jump
skips frames, the test says where it leads, as it knows the program.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tests.support.emulate import Function, Log, Place, function_at, function_named, symbols
from tests.support.harness import Json

Stack = tuple[Function, ...]
SIGNAL: Function = (None, "[signal]")


def _whole(name: str | None) -> str | None:
    return name.removesuffix(".cold") if name else None


@functools.cache
def _function(path: str | None, offset: int) -> Function:
    return path, _whole(function_at(path, offset)) if path else None


@functools.cache
def _starts(path: str) -> set[int]:
    return {symbol.offset for symbol in symbols(path)}


@dataclass
class _Thread:
    callers: list[Function] = field(default_factory=list)
    counts: Counter[Stack] = field(default_factory=Counter)
    function: Function = (None, None)
    word: int = 0

    def arrive(self, place: Place, function: Function, landings: dict[str, list[int]]) -> None:
        is_start = place.path is not None and place.offset in _starts(place.path)
        if is_start and function[1] == "handler":
            self.callers += [self.function, SIGNAL]
        elif self.word >> 26 == 0b100101 or self.word & 0xFFFFFC1F == 0xD63F0000:
            self.callers.append(self.function)
        elif self.word == 0xD4000001 and self.callers[-1:] == [SIGNAL]:
            del self.callers[-2:]
        elif self.word & 0xFF9FFC1F == 0xD61F0000 and self.word >> 22 & 1:
            self.returns_to(function, landings)
        elif self.word & 0xFFFFFC1F == 0xD61F0000 and not is_start and function != self.function:
            self.lands_in(function, landings)
        self.function = function

    def returns_to(self, function: Function, landings: dict[str, list[int]]) -> None:
        if not self.callers:
            self.counts = Counter({(function, *stack): n for stack, n in self.counts.items()})
        elif self.callers[-1] == function and self.function[1] != "_Unwind_Resume":
            self.callers.pop()
        elif self.callers[-1] != SIGNAL:
            self.lands_in(function, landings)

    def lands_in(self, function: Function, landings: dict[str, list[int]]) -> None:
        if function[1] in landings:
            places = [at for at, caller in enumerate(self.callers) if caller == function]
            del self.callers[places[landings[function[1]].pop(0)]:]


def logged_stacks(log: Log, landings: Mapping[str, Sequence[int]]) -> Counter[tuple[int, Stack]]:
    """Instructions by thread and stack. A signal handler has to be called "handler".

    `landings` says, for each longjmp or throw into a function, to which of its frames it goes,
    counting from the outermost.
    """
    left = {name: list(frames) for name, frames in landings.items()}
    words = {(i.place.path, i.place.address): i.word for i in log.instructions}
    threads: defaultdict[int, _Thread] = defaultdict(_Thread)
    for run in log.runs:
        thread, start = threads[run.tid], run.place
        for step in range(0, 4 * run.length, 4):
            function = _function(start.path, start.offset + step)
            if not step or thread.word >> 26 & 7 == 5 or function != thread.function:
                place = Place(start.pid, start.address + step, start.path, start.offset + step, 0)
                thread.arrive(place, function, left)
                stack = (*thread.callers, function)
            thread.counts[stack] += 1
            thread.word = words[start.path, start.address + step]
    if any(left.values()):
        raise AssertionError(f"these jumps were not made: {left}")
    return Counter({(tid, stack): count for tid, thread in threads.items()
                    for stack, count in thread.counts.items()})


def only_named(counts: Counter[tuple[int, Stack]], *names: str) -> Counter[tuple[int, Stack]]:
    """With all other frames nameless, for C++, whose names the log's side does not demangle."""
    kept: Counter[tuple[int, Stack]] = Counter()
    for (tid, stack), count in counts.items():
        kept[tid, tuple((dso, name if name in names else None) for dso, name in stack)] += count
    return kept


def frames_of(report: Json) -> list[list[Json]]:
    """Each row of `report -g`, after its callers."""
    stacks: list[list[Json]] = []
    for row in report["stacks"]:
        stacks.append([*(stacks[-1][:row["depth"]] if stacks else []), row])
    return stacks


def reported_stacks(report: Json) -> Counter[tuple[int, Stack]]:
    """`report -g --sort tid`, to compare with logged_stacks()."""
    @functools.cache
    def function(dso: str | None, symbol: str | None) -> Function:
        return function_named(dso, symbol) if dso else (None, symbol)

    counts: Counter[tuple[int, Stack]] = Counter()
    for rows in frames_of(report):
        stack = tuple(function(row["dso"], row["symbol"]) for row in rows)
        counts[rows[-1]["tid"], stack] += rows[-1]["instructions"]
    return +counts


def folded(report: Json, measure: str = "instructions") -> dict[str, int]:
    """The stacks of `report -g` that have any of `measure`, as "a;b;c"."""
    counts: Counter[str] = Counter()
    for rows in frames_of(report):
        counts[";".join(row["symbol"] or "?" for row in rows)] += rows[-1][measure] or 0
    return dict(+counts)
