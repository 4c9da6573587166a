"""A decoded flow as one short line per element, so that two flows can be compared and read."""

import csv
import functools
import io
import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tests.support.harness import HOST_SIGHTLINE, Argument, need_feature, run, run_tool

Version = tuple[int, ...]

NO_FAST_PATHS = {"SIGHTLINE_FAST_PATHS": "none"}


def range_line(start: int, end: int, instructions: int, taken: bool, isa: str) -> str:
    return f"range {start:x} {end:x} {instructions} {'E' if taken else 'N'} {isa}"


def _number(cell: int | str) -> int:
    return cell if isinstance(cell, int) else int(cell, 0)


def line_of(row: Mapping[str, Any]) -> str | None:
    """A row of `script --ranges`, in JSON or CSV. None for a context that no packet gave."""
    kind: str = row["type"]
    if kind == "range":
        return range_line(_number(row["start"]), _number(row["end"]), row["instructions"],
                          row["taken"] in (True, "true"), row["isa"])
    cells = {name: cell for name, cell in row.items() if cell not in (None, "")}
    if kind == "context":
        level = [f"el{cells['exception_level']}"] if "exception_level" in cells else []
        ids = [f"{name}={cells[name]}" for name in ("context_id", "vmid") if name in cells]
        return " ".join([kind, *level, *ids]) if row["traced"] in (True, "true") else None
    if kind in ("exception", "gap"):
        address = [hex(_number(cells["address"]))] if "address" in cells else []
        return " ".join([kind, str(cells["number" if kind == "exception" else "reason"]), *address])
    if kind == "target":
        return f"{kind} {_number(cells['value']):#x}"
    if kind == "transaction":
        return f"{kind} {cells['state']}"
    return f"{kind} {cells['value']}" if "value" in cells else kind


def read(path: Path, *flags: Argument, env: Mapping[str, str] | None = None) -> list[str]:
    """The flow of a small recording."""
    output = run("script", "--ranges", "--format", "json", "-i", path, *flags, env=env).json()
    return list(filter(None, map(line_of, output["rows"])))


def read_by_id(path: Path, *flags: Argument) -> dict[int, list[str]]:
    """The flow of each trace id, by way of CSV, which is quicker to read."""
    output = run("script", "--ranges", "--format", "csv", "-i", path, *flags).stdout
    flows: dict[int, list[str]] = {}
    for row in csv.DictReader(io.StringIO(output)):
        if line := line_of(row):
            flows.setdefault(_number(row["trace_id"]), []).append(line)
    return flows


def kind_of(line: str) -> str:
    return line.partition(" ")[0]


def without(kinds: Iterable[str], lines: Iterable[str]) -> list[str]:
    dropped = set(kinds)
    return [line for line in lines if kind_of(line) not in dropped]


def merge_gaps(lines: Iterable[str]) -> list[str]:
    """A gap is listed again when more is learned of it; this keeps one of each such run."""
    merged: list[str] = []
    for line, run_of_lines in itertools.groupby(lines):
        merged += [line] if kind_of(line) == "gap" else run_of_lines
    return merged


def total(kind: str, lines: Iterable[str]) -> int:
    """The instructions of all ranges, or the sum of all cycles."""
    column = 3 if kind == "range" else 1
    return sum(int(line.split()[column]) for line in lines if line.startswith(kind + " "))


def difference(expected: Sequence[str], actual: Sequence[str]) -> str | None:
    """The first place where two flows part. unittest's own diff takes minutes on long ones."""
    if expected == actual:
        return None
    pairs = enumerate(itertools.zip_longest(expected, actual))
    at = next(index for index, (one, other) in pairs if one != other)
    return (f"element {at}, after {expected[max(at - 3, 0) : at]}\n"
            f"  expected {expected[at : at + 4]}\n  actual   {actual[at : at + 4]}")


def assert_same(expected: Sequence[str], actual: Sequence[str]) -> None:
    if found := difference(expected, actual):
        raise AssertionError(found)


@functools.cache
def opencsd_version() -> Version:
    """The version of the libopencsd that the command loads. Skips the test if it has none."""
    need_feature("opencsd")
    loaded = re.search(r"libopencsd_c_api\S* => (\S+)", run_tool("ldd", HOST_SIGHTLINE).stdout)
    assert loaded, "the command does not load libopencsd as a shared library"
    return tuple(map(int, Path(loaded[1]).resolve().name.split(".so.")[1].split(".")))
