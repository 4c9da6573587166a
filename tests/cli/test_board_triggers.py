"""The flight recorder on Linux's own drivers, breakpoints and ptrace."""

from collections.abc import Iterator

from tests.support.board import Step, step
from tests.support.flight import FlightTest, calls, causes, entries


class Triggers(FlightTest):
    def each(self, name: str) -> Iterator[tuple[str, Step]]:
        for board in "etr", "trbe":
            recorded = step(board, "triggers", name)
            self.assertEqual(recorded.status, 0, recorded.stderr)
            self.loses_at_wraps = board == "trbe"
            yield board, recorded

    def test_each_snapshot_holds_the_calls_before_its_trigger(self) -> None:
        for board, recorded in self.each("hits"):
            with self.subTest(board):
                self.check_hits(recorded.path, 30000)

    def test_many_hits_make_only_the_count_and_a_crash_makes_one_more(self) -> None:
        for board, recorded in self.each("count"):
            with self.subTest(board):
                self.check_count(recorded.path)
                self.assertIn("was ended by signal 11", recorded.stderr)

    def test_threads_that_hit_at_once(self) -> None:
        # The ETR's driver loses its trace when two threads leave their CPUs together.
        for board, recorded in self.each("threads"):
            with self.subTest(board):
                self.check_threads(recorded.path, 3, may_lose=board == "etr")

    def test_the_crash_of_a_child(self) -> None:
        for board, recorded in self.each("child"):
            with self.subTest(board):
                path = recorded.path
                self.assertEqual(causes(path), ["death by SIGSEGV", "trigger wanted"])
                self.assertEqual(calls(path, 1)["before"], 8)
                self.assertEqual(len({entry.tid for entry in entries(path)}), 2)

    def test_a_running_process_is_left_as_it_was(self) -> None:
        for board, recorded in self.each("attached"):
            with self.subTest(board):
                self.assertEqual(causes(recorded.path), ["trigger sdt_flight:guarded"])
                self.assertEqual(calls(recorded.path, 1)["after"], 0)
                self.check_before(recorded.path, 1, 6)
                self.assertEqual((recorded.folder / "attached.left").read_text(), "semaphore 0\n")
