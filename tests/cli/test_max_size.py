"""`record --max-size` with each recorder, and what a recorder knows to be missing."""

import unittest

from tests.cli.test_live import program, watchpoint
from tests.support.emulate import build
from tests.support.guest import record_system
from tests.support.harness import Argument, Json, gap_counts, run, run_json, run_tool, scratch
from tests.support.probes import hits, life

FOREVER = 2_000_000_000


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.path = scratch() / "perf.data"

    def record(self, *arguments: Argument, status: int = 0) -> str:
        return run("record", "-o", self.path, *arguments, status=status).stderr

    def report(self, cause: str) -> Json:
        """It must have a gap for `cause`, and be incomplete for that."""
        report = run("report", "--strict", "--format", "json", "-i", self.path, status=3).json()
        self.assertTrue(any(gap["reason"] == "untraced" and cause in gap["message"]
                            for gap in report["ledger"]["gaps"]), report["ledger"])
        return report


class MaxSize(Case):
    def check(self, messages: str, kilobytes: int) -> Json:
        self.assertIn("stopped at --max-size", messages)
        self.assertNotIn("signal", messages)
        self.assertIn(self.path.stat().st_size, range(kilobytes * 850, kilobytes * 1024 + 1))
        run_tool("perf", "report", "--header-only", "-i", self.path)
        report = self.report("largest size")
        self.assertFalse({"trace_missing", "file_truncated", "file_damaged"}
                         & set(gap_counts(report)))
        return report

    def test_samples(self) -> None:
        messages = self.record("-N", "--max-size", "64K", "-e", watchpoint(), "--",
                               program(), f"write={FOREVER}")
        samples = self.check(messages, 64)["ledger"]["samples"]
        self.assertIn(f"wrote {samples} samples", messages)

    def test_probes(self) -> None:
        messages = self.record("--max-size=64k", "-e", "sdt_life:step", "--",
                               life(), "loop", FOREVER)
        self.check(messages, 64)
        self.assertIn(f"wrote {len(hits(self.path))} hits", messages)

    def test_an_emulated_program(self) -> None:
        messages = self.record("--emulate", "--max-size", 200 << 10, "--",
                               build("busy.c", "-pthread"), 1, FOREVER)
        ledger = self.check(messages, 200)["ledger"]
        self.assertGreater(ledger["instructions"], 200_000)
        self.assertIn(f"wrote {ledger['trace_bytes']} bytes", messages)

    def test_an_emulated_system(self) -> None:
        recording = record_system("while :; do :; done", "--max-size", "3M")
        self.path = recording.path
        self.assertNotIn("crashed", recording.result.stderr)
        self.check(recording.result.stderr, 3 << 10)

    def test_a_recording_that_fits_is_complete(self) -> None:
        self.assertNotIn("max-size", self.record("--emulate", "--max-size", "1M", "--",
                                                 build("busy.c", "-pthread"), 1, 1000))
        self.assertEqual(gap_counts(run_json("report", "-i", self.path)), {})

    def test_sizes_that_are_refused(self) -> None:
        for size in "", "0", "big", "-1", "1.5M", "4K,", "2T":
            self.assertIn("like 200M", self.record(f"--max-size={size}", "--", "true", status=2))
        self.assertIn("at least 16K", self.record("--max-size=1K", "--", "true", status=2))


class Omissions(Case):
    def test_threads_that_are_not_followed(self) -> None:
        self.record("-N", "-e", "faults:u", "--per-thread", "--", program(), "thread", "child")
        self.assertEqual(gap_counts(self.report("--per-thread")), {"untraced": 2})

    def test_a_process_that_outlives_the_program(self) -> None:
        program()
        # The child ends when the recorder has.
        script = "/bin/true; tail --pid $PPID -s 0.05 -f /dev/null >/dev/null 2>&1 &"
        self.assertIn("outlive it, recorded only until now: 1",
                      self.record("-N", "-e", "faults:u", "--", "sh", "-c", script))
        self.assertEqual(gap_counts(self.report("outlived")), {"untraced": 1})
