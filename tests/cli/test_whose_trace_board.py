"""Stock perf's files from Linux's own drivers, against the test board's log of what ran."""

import unittest

from tests.support.board import step
from tests.support.harness import gap_counts


class Board(unittest.TestCase):
    def test_a_shared_etr_is_exact_or_has_a_gap(self) -> None:
        for name in ("race1", "race2"):
            recorded = step("etr", "whose", name)
            decoded, traced = recorded.decoded(), recorded.traced()
            self.assertEqual(decoded - traced, {})
            if decoded != traced:
                self.assertIn("untraced", gap_counts(recorded.report()))

    def test_threads_that_share_a_cpu_and_have_no_context_ids(self) -> None:
        recorded = step("etr", "whose", "no-ids")
        decoded, traced = recorded.decoded("--itrace=T"), recorded.traced()
        # The first thread began as taskset, whose code is not on this machine.
        workers = sorted(traced)[1:]
        self.assertEqual(len(workers), 2)
        short = [traced[tid] - decoded[tid] for tid in workers]
        self.assertGreaterEqual(min(short), 0)
        # A few instructions right after a switch may reach the kernel before any timestamp.
        nobodys = decoded.total() - sum(decoded[tid] for tid in traced)
        self.assertTrue(sum(short) <= nobodys < 500, (short, nobodys))

    def test_the_trampoline_of_page_table_isolation(self) -> None:
        recorded = step("etr", "modes", "perf-kcore")
        self.assertEqual(recorded.decoded(), recorded.traced())
        rows = recorded.report("--sort", "dso")["rows"]
        self.assertIn("[kpti_trampoline]", [row["dso"] for row in rows])
