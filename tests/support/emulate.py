"""Building arm64 test programs, recording them, and reading the emulator's log.

Names come from binutils, so the expected counts owe nothing to the decoder.
"""

import bisect
import functools
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from tests.support.harness import (ROOT, Argument, Json, Result, need_tool, run, run_json, run_tool,
                                   scratch)

PROGRAMS = ROOT / "tests" / "programs"

# A file (None for anonymous memory) and a function in it (None for code with no symbol).
Function = tuple[str | None, str | None]


class Place(NamedTuple):
    """An address in a process, and what stood there: a file's bytes, or a version of JIT code."""

    pid: int
    address: int
    path: str | None
    offset: int
    generation: int


@dataclass(frozen=True)
class Instruction:
    place: Place
    word: int
    count: int
    cycles: int
    # In the log of a whole system, how often IRQs were masked when it began.
    masked: int = 0


class Run(NamedTuple):
    """Consecutive instructions that a thread executed."""

    place: Place
    tid: int
    length: int
    # Only in the log of a whole system.
    cpu: int = 0
    masked: int = 0


@dataclass(frozen=True)
class Log:
    instructions: list[Instruction]
    # Empty without --log-order.
    runs: list[Run]

    @property
    def total(self) -> int:
        return sum(instruction.count for instruction in self.instructions)

    def by_function(self, cycles: bool = False) -> Counter[Function]:
        totals: Counter[Function] = Counter()
        for instruction in self.instructions:
            place = instruction.place
            name = function_at(place.path, place.offset) if place.path else None
            totals[place.path, name] += instruction.cycles if cycles else instruction.count
        return totals


@dataclass(frozen=True)
class Recording:
    path: Path
    log: Log
    result: Result

    def report(self, *options: Argument) -> Json:
        return run_json("report", "-i", self.path, *options)


@functools.cache
def build(source: str, *flags: str, name: str | None = None) -> Path:
    """Compiles a file of tests/programs, once, into a folder of its own."""
    output = scratch() / (name or Path(source).stem)
    run_tool("aarch64-linux-gnu-gcc", "-O2", "-g", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE",
             "-Wl,--build-id", "-o", output, PROGRAMS / source, *flags)
    return output


def record(
    command: Iterable[Argument],
    *options: Argument,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Recording:
    """Records a command under the emulator, with a log."""
    need_tool("qemu-aarch64")
    folder = scratch()
    result = run("record", "--emulate", "-o", folder / "perf.data", "--log", folder / "log",
                 *options, "--", *command, cwd=cwd or folder, env=env)
    return Recording(folder / "perf.data", read_log(folder / "log"), result)


def read_log(path: Path) -> Log:
    header, *lines = path.read_text().splitlines()
    if header != "sightline-log 1":
        raise AssertionError(f"{path} begins with {header!r}")
    files: dict[str, str | None] = {"0": None}
    log = Log([], [])

    def place(pid: str, address: str, file: str, offset: str, generation: str) -> Place:
        return Place(int(pid), int(address, 16), files[file], int(offset, 16), int(generation))

    for kind, *fields in map(str.split, lines):
        if kind == "file":
            files[fields[0]] = os.fsdecode(unquote_to_bytes(fields[1]))
        elif kind == "run":
            log.runs.append(Run(place(fields[0], *fields[2:6]), int(fields[1]),
                                *map(int, fields[6:])))
        elif kind == "insn":
            log.instructions.append(Instruction(place(*fields[:5]), int(fields[5], 16),
                                                *map(int, fields[6:])))
    return log


@dataclass(frozen=True, order=True)
class Symbol:
    offset: int
    size: int
    name: str


@functools.cache
def symbols(path: str) -> list[Symbol]:
    """The functions of an ELF file that have a size, by file offset."""
    text = run_tool("aarch64-linux-gnu-readelf", "-W", "--segments", "--syms", path,
                    status=None).stdout
    segments = [[int(field, 16) for field in match]
                for match in re.findall(r"^ +LOAD +(\S+) (\S+) \S+ (\S+)", text, re.MULTILINE)]
    found = re.findall(r"^ *\d+: (\w+) +(\w+) I?FUNC +\w+ +\w+ +(?:\[.*\] +)?\d+ ([^@\s]+)", text,
                       re.MULTILINE)
    return sorted({Symbol(int(value, 16) - address + offset, int(size, 0), name)
                   for value, size, name in found for offset, address, length in segments
                   if int(size, 0) and 0 <= int(value, 16) - address < length})


def function_at(path: str, offset: int) -> str | None:
    """The function that holds a file offset. Of its aliases, always the same one."""
    table = symbols(path)
    index = bisect.bisect_right(table, offset, key=lambda symbol: symbol.offset) - 1
    if index >= 0 and offset < table[index].offset + table[index].size:
        return table[index].name
    return None


@functools.cache
def _aliases(path: str) -> dict[str, str | None]:
    return {symbol.name: function_at(path, symbol.offset) for symbol in symbols(path)}


def function_named(dso: str | None, symbol: str | None) -> Function:
    """Another tool's name for a function, as Log.by_function() has it."""
    if not dso or not os.path.isfile(dso):
        return None, None
    return dso, _aliases(dso).get((symbol or "").split("@@")[0])


def by_function(report: Json, field: str = "instructions") -> Counter[Function]:
    """The rows of `sightline report`, to compare with Log.by_function()."""
    totals: Counter[Function] = Counter()
    for row in report["rows"]:
        totals[function_named(row["dso"], row["symbol"])] += row[field]
    return +totals


def perf_addresses(recording: Path) -> list[int]:
    """The address of every instruction, as stock perf decodes the recording."""
    output = run_tool("perf", "script", "-i", recording, "--itrace=i1i", "-F", "ip").stdout
    return [int(address, 16) for address in output.split()]
