"""Stacks in programs that switch them, and in generated code that does not pair its calls."""

import functools
import unittest
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from tests.support.emulate import build
from tests.support.golang import build_go
from tests.support.harness import Argument, Json, need_tool, run, scratch
from tests.support.stacks import folded

SLOW_WAY = {"SIGHTLINE_FAST_PATHS": "none"}
COLOURS = ("red", "green", "blue")


def record(*arguments: Argument, env: Mapping[str, str] | None = None) -> Path:
    need_tool("qemu-aarch64")
    path = scratch() / "perf.data"
    run("record", "--emulate", "-e", "cs_etm/timestamp/u", "-o", path, *arguments, env=env)
    return path


def report(path: Path, *options: Argument) -> Json:
    """It has to be the same however it is worked out."""
    command: list[Argument] = ["report", "-i", path, "--format", "json", *options]
    found = run(*command, "-j4").json()
    if run(*command, "-j1", env=SLOW_WAY).json() != found:
        raise AssertionError(f"the fast paths change the answer of {command}")
    return found


def callers(graph: Json, function: str, *wanted: str) -> Counter[str]:
    """How often it was called from each stack, of which only markers and `wanted` are kept."""
    calls: Counter[str] = Counter()
    for stack, count in folded(graph, "calls").items():
        *outer, last = stack.split(";")
        if last == function:
            calls[";".join(name for name in outer if name in wanted or name[0] in "[?")] += count
    return calls


def durations(path: Path, *options: Argument) -> dict[str, Json]:
    return {row["symbol"]: row for row in report(path, "--durations", *options)["rows"]}


@functools.cache
def coroutines(*flags: str) -> Path:
    return record("--", build("coroutines.c", *flags))


class Coroutines(unittest.TestCase):
    """All three yield at one place, and call `leaf` before any return tells them apart."""

    NAMES = ("main", "receive", "yield", *COLOURS, *(f"start_{name}" for name in COLOURS))

    def test_each_keeps_its_stack(self) -> None:
        for flags in ("-static",), ("-DFCONTEXT", "-static"), ():
            with self.subTest(flags):
                graph = report(coroutines(*flags), "-g", "--strict")
                leaves = callers(graph, "leaf", *self.NAMES)
                self.assertEqual(leaves, {"main": 1, **{f"start_{name};{name};receive;yield": 20
                                                        for name in COLOURS}})
                self.assertNotIn("[switch]", [row["symbol"] for row in graph["rows"]])

    def test_one_that_was_parked_before_the_trace_gets_no_callers_of_another(self) -> None:
        program = build("coroutines.c", "-static")
        path = record("--filter", f"start leaf @ {program}", "--", program)
        leaves = callers(report(path, "-g", "--strict"), "leaf", *self.NAMES)
        for stack in leaves.keys() - {"main", "[switch];main"}:
            self.assertRegex(stack, r"^(\[switch\];)?(start_(\w+);(?=\3))?\w+;receive;yield$")
        self.assertEqual([sum(count for stack, count in leaves.items() if name in stack)
                          for name in COLOURS], [20, 20, 20])
        self.assertIsNone(durations(path)["receive"]["whole_calls"])

    def test_a_call_is_measured_without_what_ran_while_it_was_parked(self) -> None:
        path = coroutines("-static")
        rows = durations(path)
        self.assertEqual({name: (rows[name]["whole_calls"], rows[name]["unmeasured_calls"])
                          for name in ("yield", "receive", "red", "schedule")},
                         {"yield": (60, 0), "receive": (60, 0), "red": (1, 0), "schedule": (1, 0)})
        for name in "red", "schedule":
            self.assertEqual(rows[name]["max"], rows[name]["total_instructions"])
        self.assertEqual(rows["receive"]["min"] * 60, rows["receive"]["total_instructions"])
        self.assertRegex(rows["red"]["slowest_stack"], "^start_red")

    def test_in_time_it_includes_that(self) -> None:
        rows = durations(coroutines("-static"), "--durations=time")
        self.assertEqual(rows["red"]["whole_calls"], 1)
        self.assertGreater(rows["red"]["max"], 0.9 * rows["schedule"]["max"])

    def test_calls_of_coroutines_that_are_alike_are_not_measured(self) -> None:
        """Red's and green's stacks are the same. Blue's can still be told from them."""
        rows = durations(coroutines("-DTWINS", "-static"))
        self.assertEqual((rows["receive"]["whole_calls"], rows["receive"]["unmeasured_calls"]),
                         (20, 40))


class Goroutines(unittest.TestCase):
    def test_blocking_growing_recovering_and_being_preempted(self) -> None:
        names = ("main.main", "main.red", "main.green", "main.ask", "main.spin", "main.fail",
                 "main.descend", "runtime.mcall", "runtime.asyncPreempt2")
        path = record("--", build_go("goroutines.go"), env={"GOMAXPROCS": "1"})
        graph = report(path, "-g", "--strict")
        # Where a goroutine has moved to another thread, its outermost frames may be unknown.
        leaves: Counter[str] = Counter()
        for stack, count in callers(graph, "main.leaf", *names).items():
            leaves[stack.removeprefix("[switch];")] += count
        self.assertEqual(leaves, {"main.red;main.ask": 20, "main.green;main.ask": 20,
                                  "main.red": 1, "main.green": 1, "main.main;main.spin": 1})
        self.assertFalse([stack for stack in folded(graph)
                          if "runtime.schedule" in stack and "main.ask" in stack])
        rows = durations(path)
        self.assertEqual({name: rows[f"main.{name}"]["whole_calls"]
                          for name in ("ask", "red", "green", "spin")},
                         {"ask": 40, "red": 1, "green": 1, "spin": 1})


class GeneratedCode(unittest.TestCase):
    def test_no_frame_is_lost_or_left_behind(self) -> None:
        graph = report(record("--", build("runtimes.c", "-static")), "-g", "--strict")
        self.assertEqual({name: callers(graph, f"after_{name}", "main", "enter_vm")
                          for name in ("interpreter", "trap", "deoptimised", "trace")},
                         {"interpreter": {"main;?": 5}, "trap": {"main;?": 5},
                          "deoptimised": {"main;?": 5}, "trace": {"main;enter_vm": 5}})


if __name__ == "__main__":
    unittest.main()
