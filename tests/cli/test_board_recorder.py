"""Our recorder on Linux's own drivers: long runs, refusals, strobing and modules."""

import json
import os
import re
import unittest

from tests.support.board import Step, job_folder, step
from tests.support.harness import gap_counts, run_json, run_tool

SINKS = "etr", "trbe"


def kept_share(recorded: Step) -> float:
    """Of the thread of `busy` that lost most, among those that ran a million instructions."""
    decoded = recorded.decoded("--comms", "busy,slow-busy")
    return min(decoded[tid] / ran for tid, ran in recorded.ran().items()
               if ran > 10**6 and tid in decoded)


class LongRuns(unittest.TestCase):
    def check(self, job: str, name: str, least_bytes: int, least_share: float = 0.9) -> None:
        for board in SINKS:
            with self.subTest(board=board, job=job, name=name):
                recorded = step(board, job, name)
                self.assertEqual(recorded.status, 0, recorded.stderr)
                report, share = recorded.report(), kept_share(recorded)
                self.assertTrue(least_share <= share <= 1, f"{share} was kept\n{recorded.stderr}")
                self.assertGreaterEqual(report["ledger"]["trace_bytes"], least_bytes * share)
                self.assertTrue(share == 1 or gap_counts(report))

    def test_a_busy_program_whose_trace_is_ten_times_the_buffer(self) -> None:
        self.check("long_runs", "alone", 20 << 20)
        if "default_buffer" in os.environ.get("SIGHTLINE_BOARD_JOBS", "").split():
            self.check("default_buffer", "alone", 160 << 20)

    def test_whole_cpus(self) -> None:
        self.check("long_runs", "all", 8 << 20)

    def test_two_busy_threads(self) -> None:
        # They share two CPUs with the recorder, so they also meet the race in the ETR's driver.
        self.check("long_runs", "pair", 12 << 20, least_share=0.6)

    def test_trace_starts_again_after_the_buffer_was_full(self) -> None:
        for board in SINKS:
            recorded = step(board, "long_runs", "stalled")
            self.assertIn("times that trace was lost", recorded.stderr)
            last = min(recorded.decoded())  # The shell, which has become the second `busy`.
            self.assertGreater(recorded.decoded()[last], 0.5 * recorded.ran()[last], board)

    def test_the_largest_size(self) -> None:
        for board in SINKS:
            recorded = step(board, "long_runs", "limited")
            self.assertIn("stopped at --max-size", recorded.stderr)
            self.assertIn(recorded.path.stat().st_size, range(250 << 10, 300 << 10))
            gaps = gap_counts(recorded.report())
            self.assertIn("untraced", gaps)
            self.assertNotIn("trace_missing", gaps)

    def test_threads_that_are_not_followed_are_a_gap(self) -> None:
        for board in SINKS:
            self.assertEqual(gap_counts(step(board, "long_runs", "unfollowed").report()),
                             {"untraced": 2})

    def test_the_kernel_has_no_complaint(self) -> None:
        for board in SINKS:
            self.assertNotIn("WARNING", (job_folder(board, "long_runs") / "dmesg").read_text())


class Choices(unittest.TestCase):
    def findings(self, name: str) -> dict[str, str]:
        rows = json.loads(step("etr", "recorder", name).stdout)["rows"]
        return {row["name"]: row["severity"] for row in rows}

    def test_the_board_needs_no_emulator(self) -> None:
        found = self.findings("doctor")
        self.assertEqual((found["can_trace"], found["no_emulator"]), ("ok", "note"))

    def test_a_sink_that_is_held_through_sysfs(self) -> None:
        self.assertEqual(self.findings("held-doctor")["held_through_sysfs"], "problem")
        refused = step("etr", "recorder", "held")
        self.assertEqual((refused.status, refused.path.exists()), (1, False))
        self.assertIn("etm0/enable_source", refused.stderr)

    def test_a_sink_that_another_recorder_holds(self) -> None:
        refused = step("etr", "recorder", "second")
        self.assertRegex(refused.stderr, "(?s)could not start the trace.*exited with status 1")
        self.assertFalse(refused.path.exists())

    def test_the_holes_of_a_strobed_recording_are_pauses(self) -> None:
        recorded = step("etr", "recorder", "strobed")
        info = run_json("info", "-i", recorded.path)
        self.assertEqual(gap_counts(info), {})
        self.assertIn("strobed", [pause["reason"] for pause in info["pauses"]])
        (tid, decoded), = recorded.decoded().items()
        self.assertEqual(decoded, recorded.traced()[tid])
        self.assertLess(decoded, recorded.ran()[tid] / 2)

    def test_a_tracepoint_beside_the_trace(self) -> None:
        recorded = step("etr", "recorder", "tracepoint")
        text = run_tool("perf", "script", "-i", recorded.path, "--no-itrace",
                        "-F", "event,trace").stdout
        self.assertEqual(len(re.findall("nanosleep.*: which_clock", text)), 7)
        (tid, decoded), = recorded.decoded().items()
        self.assertEqual(decoded, recorded.ran()[tid])

    def test_a_kernel_without_aux_action(self) -> None:
        refused = step("etr", "recorder", "action")
        self.assertEqual(refused.status, 1)
        self.assertIn("needs Linux 6.16", refused.stderr)


class Modules(unittest.TestCase):
    def test_each_build_is_under_its_own_names(self) -> None:
        recorded = step("trbe-6.1", "reloads", "reload")
        rows = recorded.report("--sort", "symbol")["rows"]
        counts = {row["symbol"]: row["instructions"] for row in rows}
        self.assertEqual([counts.get(f"work_{build}") for build in ("old", "new", "last")],
                         [202, 402, 602], recorded.stderr)
