"""A result is complete if its ledger has no gap, and all that shows it says the same."""

import re
import unittest
from pathlib import Path

from tests.support import example
from tests.support.etm import Encoder
from tests.support.harness import gap_counts, run, scratch

WITH_STACKS = ("report -g", "report --children", "report --durations", "script --call-trace",
               "crash",
               *(f"export --to {to}" for to in ("html", "perfetto", "folded", "pprof",
                                                "callgrind")))
WITHOUT_STACKS = (*(f"report --sort {key}" for key in ("symbol", "tid", "cpu", "srcline", "block")),
                  "report --probes", "script", "script --ranges", "script --probes", "info", "dump",
                  "irqs", "data", "annotate -S work", "archive",
                  *(f"export --to {to}" for to in ("perf", "profile", "lcov", "llvm", "autofdo",
                                                   "bolt")))


def stray_return() -> Path:
    """All of it is decoded, but `work` returns to where no call was made."""
    trace = Encoder()
    trace.start(example.START)
    for target in (example.START, example.TAIL):
        trace.atoms("EE")
        trace.address(target)
    trace.atoms("E")
    trace.address(example.SVC)
    return example.record(trace)


class Complete(unittest.TestCase):
    def check(self, path: Path, commands: tuple[str, ...], reasons: set[str]) -> None:
        for command in commands:
            with self.subTest(command):
                words = [*command.split(), "--strict", "-i", str(path)]
                if words[0] in ("export", "archive"):
                    words += ["-o", str(scratch() / "output")]
                status = 3 if reasons else 0
                self.assertEqual(
                    set(gap_counts(run(*words, "--format", "json", status=status).json())), reasons)
                heading = re.search(r"^(in)?complete", run(*words, status=status).stdout, re.M)
                self.assertTrue(not heading or bool(heading[1]) == bool(reasons))

    def test_nothing_is_missing(self) -> None:
        self.check(example.record_loop(), WITH_STACKS + WITHOUT_STACKS, set())

    def test_code_is_missing(self) -> None:
        self.check(example.record_missing_files(1), WITH_STACKS + WITHOUT_STACKS, {"missing_code"})

    def test_only_a_stack_is_lost(self) -> None:
        path = stray_return()
        self.check(path, WITH_STACKS, {"stack_lost"})
        self.check(path, WITHOUT_STACKS, set())
