"""Runs every case in tests/cases through both decoders. `-k NAME` picks a file."""

import functools
import unittest
from collections.abc import Callable
from pathlib import Path

from tests.support import flow
from tests.support.cases import Compiled, read_cases
from tests.support.harness import ROOT, run, scratch

# These are compared only in a case that expects one of their kind.
QUIET_KINDS = {"trace_on", "context", "target"}


@functools.cache
def compiled(path: Path) -> list[tuple[str, Compiled, Path]]:
    cases = [(case.name, Compiled(case)) for case in read_cases(path)]
    return [(name, case, case.write(scratch())) for name, case in cases]


def comparable(case: Compiled, lines: list[str]) -> list[str]:
    hidden = QUIET_KINDS - set(map(flow.kind_of, case.expected))
    return flow.merge_gaps(flow.without(hidden, lines))


def check_native(case: Compiled, snapshot: Path) -> None:
    lines = flow.read(snapshot, "--decoder", "native")
    flow.assert_same(case.expected, comparable(case, lines))
    flow.assert_same(lines, flow.read(snapshot, "--decoder", "native", env=flow.NO_FAST_PATHS))


def check_totals(case: Compiled, snapshot: Path) -> None:
    expected = {"rows": flow.total("range", case.expected),
                "instructions": flow.total("range", case.expected),
                "cycles": flow.total("cycles", case.expected),
                "exceptions": sum(flow.kind_of(line) == "exception" for line in case.expected),
                "gaps": {line.split()[1] for line in case.expected if flow.kind_of(line) == "gap"}}
    for env in (None, flow.NO_FAST_PATHS):
        report = run("report", "--format", "json", "-i", snapshot, env=env).json()
        ledger = report["ledger"]
        actual = {"rows": sum(row["instructions"] for row in report["rows"]),
                  "instructions": ledger["instructions"], "cycles": ledger.get("cycles", 0),
                  "exceptions": ledger["exceptions"],
                  "gaps": {gap["reason"] for gap in ledger["gaps"]}}
        assert actual == expected, f"report gives {actual}, and the flow {expected}"


def check_opencsd(case: Compiled, snapshot: Path) -> None:
    version = flow.opencsd_version()
    lines = comparable(case, flow.read(snapshot, "--decoder", "opencsd"))
    if not case.opencsd_reason or case.opencsd_mended and version >= case.opencsd_mended:
        flow.assert_same(case.expected, lines)
    elif version == (1, 3, 3) and not case.opencsd_varies:
        # The notes were written against this version, so here each has to be true.
        assert lines != case.expected, f"libopencsd agrees, though '{case.opencsd_reason}'"


class Cases(unittest.TestCase):
    """It gets a test for each file and check, such as test_atoms_native."""


def add_test(path: Path, check: Callable[[Compiled, Path], None]) -> None:
    def test(self: Cases) -> None:
        for name, case, snapshot in compiled(path):
            with self.subTest(name):
                check(case, snapshot)

    setattr(Cases, f"test_{path.stem}_{check.__name__.removeprefix('check_')}", test)


for case_file in (ROOT / "tests/cases").glob("*.case"):
    for checker in (check_native, check_totals, check_opencsd):
        add_test(case_file, checker)
