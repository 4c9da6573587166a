"""Stacks are the same however they are worked out, and cost no more than the question needs."""

import unittest
from collections.abc import Iterable
from pathlib import Path

from tests.support import example, wander
from tests.support.etm import Encoder
from tests.support.harness import Argument, Json, run, run_json
from tests.support.stacks import folded
from tests.support.wander import TIMED
from tests.support.work import work

SLOW_WAY = {"SIGHTLINE_FAST_PATHS": "none"}
SHARED_CPUS = ("-a", "--time-slice", "3000")
COUNTS = ("calls", "instructions", "total_instructions")
DURATIONS = ("whole_calls", "min", "median", "p90", "p99", "max", "slowest_tid", "slowest_stack")


def columns(report: Json, names: Iterable[str]) -> dict[tuple[object, ...], list[object]]:
    return {(row.get("tid"), row["symbol"], row["kind"]): [row[name] for name in names]
            for row in report["rows"]}


class SameAnswer(unittest.TestCase):
    def check(self, path: Path, *options: Argument) -> None:
        command: list[Argument] = ["report", "-i", path, "--format", "csv", *options]
        expected = run(*command, "-j1", env=SLOW_WAY)
        self.assertGreater(len(expected.stdout.splitlines()), 2)
        for threads in 1, 4:
            result = run(*command, "-j", threads)
            self.assertTrue(result.stdout == expected.stdout, (threads, options))
            self.assertEqual(result.stderr, expected.stderr)

    def test_a_stream_that_is_cut(self) -> None:
        path = wander.recording(1, 15_000, *TIMED)
        counts = work(path, "durations", threads=4)
        self.assertGreaterEqual(counts["seams"], 2)
        self.assertEqual((counts["failed_seams"], counts["passes"]), (0, 1))
        self.check(path, "--durations", "--inline")

    def test_threads_that_move_between_cpus(self) -> None:
        for event in TIMED, ("-e", "cs_etm/timestamp=0/u"):
            self.check(wander.recording(3, 1000, *SHARED_CPUS, *event), "--sort", "tid",
                       *(["--durations"] if event == TIMED else
                         ["--durations=instructions", "-S", "passes_on,stay"]))

    def test_damaged_trace(self) -> None:
        """A loss on one CPU bears on every thread, so the order of the CPUs' trace shows."""
        for seed in range(8):
            with self.subTest(seed=seed):
                path = wander.damaged(wander.recording(3, 150, *SHARED_CPUS, *TIMED), seed, 40)
                self.check(path, "-g" if seed % 2 else "--durations", "--sort", "tid")

    def test_damaged_trace_that_is_cut(self) -> None:
        self.check(wander.damaged(wander.recording(1, 15_000, *TIMED), 0, 300), "--durations")

    def test_calls_that_never_return(self) -> None:
        trace = Encoder()
        trace.start(example.TEXT)
        for _ in range(100):
            trace.atoms("E" * 24)
        trace.data += trace.data[-1:] * 45_000
        path = example.record(trace, path=example.link(
            ".type again, %function; again: bl again; nop; .size again, 8\n"))
        report = run_json("report", "-i", path, "--children")
        self.assertEqual(report["lost_stacks"], 1)
        self.assertEqual({row["symbol"]: row["total_instructions"] for row in report["rows"]},
                         {"again": 24 * 45_100, "[gap]": 24 * 45_100 - (2 ** 20 - 1)})

    def test_paths_give_what_blocks_in_the_order_of_time_give(self) -> None:
        """`--time` goes block by block, and measures each call by itself."""
        options = ("-i", wander.recording(1, 15_000, *TIMED), "--durations")
        names = (*COUNTS, "cycles", *DURATIONS, "slowest_time_ns")
        self.assertEqual(columns(run_json("report", *options), names),
                         columns(run_json("report", *options, "--time", "0,"), names))


class Memory(unittest.TestCase):
    def test_functions_need_no_distinct_stacks(self) -> None:
        path = wander.recording(1, 30_000)
        self.assertGreater(work(path, "stacks")["stack_nodes"], 280_000)
        for question in "functions", "durations":
            self.assertLess(work(path, question)["stack_nodes"], 90_000)

    def test_functions_are_those_of_the_tree(self) -> None:
        """After the loss, `stay` is revealed as a caller of all that it has long been running."""
        path = wander.broken(wander.recording(1, 15_000, *TIMED))
        self.assertGreater(work(path, "stacks")["stack_nodes"], 2 * 65_536)
        for options in (), ("--inline", "-S", "passes_on,stay,toss"):
            tree, sums = (run_json("report", "-i", path, "--durations", *options, *more)
                          for more in (("-g", "--percent-limit", "1"), ()))
            self.assertEqual(columns(sums, (*COUNTS, *DURATIONS)),
                             columns(tree, (*COUNTS, *DURATIONS)))
            if not options:
                self.assertEqual(sum(row["cycles"] for row in sums["rows"]),
                                 sums["ledger"]["cycles"] - sums["ledger"]["unattributed_cycles"])
                self.assertTrue(any(stack.startswith("[gap];") and ";run;stay;stay;stay" in stack
                                    for stack in folded(tree)))

    def test_cpus_that_are_far_apart_in_the_file_are_read_by_need(self) -> None:
        path = wander.recording(3, 150, *SHARED_CPUS, *TIMED)
        one, two = (work(path, "stacks", threads=4, options=options)
                    for options in ((), ("-c", "1000")))
        self.assertEqual((one["passes"], two["passes"]), (1, 2))
        self.assertEqual(one["stack_nodes"], two["stack_nodes"])


TAILS = "".join(f"{name}: {body}; .type {name}, %function; .size {name}, . - {name}\n"
                for name, body in (("outer", "bl handle; bl ping; nop; b ."),
                                   ("handle", "nop; b work"), ("work", "nop; nop; nop; ret"),
                                   ("ping", "b pong"), ("pong", "cbnz x0, ping; ret")))


class TailCalls(unittest.TestCase):
    def durations(self, bounces: int) -> dict[object, list[object]]:
        trace = Encoder()
        trace.start(example.TEXT)
        trace.atoms("EEE")
        trace.address(example.TEXT + 4)
        trace.atoms("E" + "EE" * bounces + "ENE")
        trace.address(example.TEXT + 8)
        trace.atoms("E")
        command = ("report", "-i", example.record(trace, path=example.link(TAILS)), "--durations",
                   "--format", "json")
        report = run(*command).json()
        self.assertEqual(run(*command, env=SLOW_WAY).json(), report)
        return {key[1]: value for key, value in
                columns(report, ("whole_calls", "unmeasured_calls", "min", "max")).items()}

    def test_a_call_lasts_until_its_caller_has_control(self) -> None:
        self.assertEqual(self.durations(2), {
            "outer": [None, 1, None, None], "handle": [1, 0, 6, 6], "work": [1, 0, 4, 4],
            "ping": [3, 0, 3, 7], "pong": [3, 0, 2, 6]})

    def test_the_middle_of_a_long_chain_is_counted_as_unmeasured(self) -> None:
        rows = self.durations(1000)
        self.assertEqual((rows["ping"], rows["pong"]),
                         ([512, 489, 981, 2003], [513, 488, 2, 2002]))


if __name__ == "__main__":
    unittest.main()
