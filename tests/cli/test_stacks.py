"""Call stacks: against the emulator's log, and on written traces that can be read off the page."""

import csv
import functools
import unittest
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from tests.support import example
from tests.support.emulate import PROGRAMS, Recording, build, record
from tests.support.etm import Context, Encoder
from tests.support.harness import Argument, Json, corpus, run, run_json, run_tool, scratch
from tests.support.kernel_cases import Kernel
from tests.support.perfdata import PerfData
from tests.support.stacks import folded, logged_stacks, only_named, reported_stacks

CASES = ("tail", "recursion", "library", "longjmp", "signals", "spread", "fork")
LANDINGS = {"jumper": [0], "signalled": [0]}
TIMED = ("-e", "cs_etm/cycacc,timestamp/u")
SLOW_WAY = {"SIGHTLINE_FAST_PATHS": "none"}


def static() -> Path:
    return build("stacks.c", "-static")


@functools.cache
def timed() -> Recording:
    return record([static(), *CASES], "--log-order", *TIMED)


def graph(path: Path, *options: Argument) -> Json:
    return run_json("report", "-i", path, "-g", *options)


def below(stacks: Mapping[str, int], function: str) -> dict[str, int]:
    """The stacks from the outermost frame of `function` on."""
    return {stack[stack.index(f";{function}") + 1:]: count for stack, count in stacks.items()
            if f";{function};" in f"{stack};"}


class AgainstTheLog(unittest.TestCase):
    def check(self, recording: Recording, landings: Mapping[str, Sequence[int]]) -> Json:
        options = ("report", "-i", recording.path, "-g", "--sort", "tid", "--format", "json")
        report = run(*options).json()
        self.assertEqual(reported_stacks(report), logged_stacks(recording.log, landings))
        self.assertEqual(report["lost_stacks"], 0)
        self.assertEqual(run(*options, env=SLOW_WAY).json(), report)
        return report

    def test_both_ways_give_a_stall_to_the_same_inlined_frame(self) -> None:
        path = record([static(), *CASES], "-e", "cs_etm/cycacc,cc_threshold=4,timestamp/u").path
        options = ("report", "-i", path, "-g", "--inline", "--sort", "tid", "--format", "json")
        self.assertEqual(run(*options, env=SLOW_WAY).json(), run(*options).json())

    def test_every_case_in_a_static_program(self) -> None:
        report = self.check(timed(), LANDINGS)
        self.assertEqual(report["guessed_unwinds"], 0)
        ledger = report["ledger"]
        self.assertEqual(sum(row["cycles"] for row in report["stacks"]),
                         ledger["cycles"] - ledger["unattributed_cycles"])

    def test_plts_and_a_stripped_library_with_the_return_stack_on(self) -> None:
        report = self.check(record([build("stacks.c"), *CASES], "--log-order", "-e",
                                   "cs_etm/retstack/u"), LANDINGS)
        self.assertEqual(below(folded(report, "calls"), "library")["library;qsort@plt"], 1)

    def test_exceptions_through_destructors(self) -> None:
        program = scratch() / "throws"
        # With plain -static, the first throw sorts every frame description, in a long log.
        run_tool("aarch64-linux-gnu-g++", "-O2", "-static-pie", "-o", program,
                 PROGRAMS / "throws.cc")
        recording = record([program], "--log-order")
        report = graph(recording.path, "--sort", "tid")
        logged = logged_stacks(recording.log, {"guarded": [2, 1, 0], "catcher": [0]})
        names = ("main", "catcher", "guarded", "thrower", "tidy", "__cxa_throw", "_Unwind_Resume")
        self.assertEqual(only_named(reported_stacks(report), *names), only_named(logged, *names))
        self.assertEqual(report["guessed_unwinds"], 2)
        self.assertIn("innermost", run("report", "-i", recording.path, "-g", "--strict",
                                       status=3).stderr)

    def test_threads_that_move_and_share_cpus(self) -> None:
        for options in "--time-slice 300", "-a --time-slice 300", "--per-thread":
            with self.subTest(options):
                self.check(record([static(), "threads"], "--log-order", *options.split()), {})


class Programs(unittest.TestCase):
    def test_calls_are_counted(self) -> None:
        calls = folded(graph(timed().path), "calls")
        self.assertEqual(below(calls, "ping"), {"ping": 51})
        self.assertEqual(below(calls, "pong"), {"pong": 50, "pong;leaf": 50})
        self.assertEqual(below(calls, "descend")["descend;" * 31 + "leaf"], 1)

    def test_totals_count_recursion_once(self) -> None:
        report = graph(timed().path)
        (row,) = (row for row in report["rows"] if row["symbol"] == "descend")
        self.assertEqual((row["calls"], row["total_instructions"]),
                         (31, sum(below(folded(report), "descend").values())))
        flat = {row["symbol"]: row["instructions"] for row in timed().report()["rows"]}
        self.assertEqual(row["instructions"], flat["descend"])

    def test_inlined_frames(self) -> None:
        report = graph(timed().path, "--inline")
        self.assertEqual(list(below(folded(report), "spread")),
                         ["spread", "spread;leaf", "spread;outer", "spread;outer;inner",
                          "spread;outer;inner;leaf"])
        self.assertEqual(sum(folded(report).values()), timed().log.total)
        self.assertEqual({(row["kind"], row["calls"]) for row in report["rows"]
                          if row["symbol"] == "inner"}, {("inlined", None)})

    def test_durations_are_those_of_the_calls_in_order(self) -> None:
        path = timed().path
        ends = [row for row in run_json("script", "-i", path, "--call-trace")["rows"]
                if row["symbol"] == "leaf" and row["type"] == "return"]
        for option, unit in ("instructions",) * 2, ("auto", "cycles"), ("time", "duration_ns"):
            (row,) = run_json("report", "-i", path, f"--durations={option}", "-S", "leaf")["rows"]
            lengths = sorted(end[unit] for end in ends)
            slowest = max(ends, key=lambda end: int(end[unit]))
            self.assertEqual((row["whole_calls"], row["min"], row["max"], row["slowest_time_ns"]),
                             (len(ends), lengths[0], lengths[-1],
                              slowest["time_ns"] - slowest["duration_ns"]))
            for name, percent in ("median", 50), ("p90", 90), ("p99", 99):
                exact = lengths[-(-len(lengths) * percent // 100) - 1]
                self.assertTrue(exact - exact // 64 <= row[name] <= exact, (name, exact, row))
            self.assertRegex(row["slowest_stack"], "^spread < main < ")
        logged = sum(n for (_, name), n in timed().log.by_function().items() if name == "leaf")
        self.assertEqual(sum(end["instructions"] for end in ends), logged)

    def test_parts_of_the_time_add_up(self) -> None:
        parts: Counter[str] = Counter()
        for part in 1, 2:
            parts.update(folded(graph(timed().path, "--time", f"50%/{part}")))
        self.assertEqual(parts, folded(graph(timed().path)))

    def test_a_filter_keeps_the_stacks_through_a_function(self) -> None:
        whole = folded(graph(timed().path))
        self.assertEqual(folded(graph(timed().path, "-S", "jumper")),
                         {stack: count for stack, count in whole.items() if "jumper" in stack})

    def test_very_deep_stacks_are_cut_short_and_exec_starts_afresh(self) -> None:
        recording = record([static(), "deep", "exec"])
        report = graph(recording.path)
        stacks = folded(report)
        self.assertEqual(max(row["depth"] for row in report["stacks"]), 513)
        self.assertEqual(sum(stack.endswith("descend;[deeper];leaf") for stack in stacks), 1)
        self.assertEqual({stack.split(";")[0] for stack in stacks}, {"_start"})
        self.assertEqual([stack for stack in stacks if "execve;" in stack], [])
        self.assertEqual(sum(stacks.values()), recording.log.total)

    def test_code_that_is_filtered_out_or_missing_is_one_frame(self) -> None:
        program = build("stacks.c")
        expected = {"library", "library;qsort@plt", "library;.plt", "library;[not traced];compare",
                    "library;[not traced];strcmp@plt"}
        filtered = record([program, "library"], "--filter", f"filter * @ {program}")
        missing = graph(record([program, "library"]).path, "--symfs", scratch(), "--code", program)
        for report in graph(filtered.path), missing:
            stacks = below(folded(report), "library")
            self.assertEqual({stack for stack in stacks if "?" not in stack}, expected)

    def test_text_and_csv(self) -> None:
        path = example.record_loop()
        self.assertEqual(run("report", "-i", path, "-g").stdout.splitlines()[3:], [
            "    total    self  instructions  calls  dso      symbol",
            "  100.00%  47.83%            23      1  example  _start",
            "   26.09%  26.09%             6      3  example    tail",
            "   26.09%  26.09%             6      3  example    work"])
        text = run("report", "-i", path, "-g", "--format", "csv").stdout
        rows = csv.DictReader(text.splitlines())
        self.assertEqual([(row["depth"], row["symbol"]) for row in rows],
                         [("0", "_start"), ("1", "tail"), ("1", "work")])
        lines = run("script", "-i", path, "--call-ret-trace", "--top", 4).stdout.splitlines()
        self.assertEqual([line.partition("] ")[2] for line in lines],
                         ["_start (example)", "  work (example)",
                          "  < work  tail after 2 instructions", "  tail (example)"])

    def test_what_cannot_be_done_is_refused(self) -> None:
        for options, status, text in ((("-g", "--sort", "srcline"), 2, "sorted only by"),
                                      (("--children", "--srcline", "a.c"), 2, "source line"),
                                      (("-g", "--percent-limit", "nan"), 2, "from 0 to 100"),
                                      (("--durations=time",), 1, "no timestamps"),
                                      (("--durations=cycles",), 1, "cycacc")):
            self.assertIn(text, run("report", "-i", example.record_loop(), *options,
                                    status=status).stderr)

    def test_real_recordings_keep_every_instruction_either_way(self) -> None:
        for name in "juno_r1_1", "juno-uname-001", "TC2":
            options = ("report", "-i", corpus("opencsd/snapshots") / name, "-g", "--format", "json")
            report = run(*options).json()
            self.assertEqual(sum(folded(report).values()), report["ledger"]["instructions"])
            self.assertEqual(sum(folded(run(*options, env=SLOW_WAY).json()).values()),
                             report["ledger"]["instructions"])


NESTED = "".join(f"{name}: {body}; .type {name}, %function; .size {name}, . - {name}\n"
                 for name, body in (("a", "bl b; nop; ret"), ("b", "bl c; nop; ret"),
                                    ("c", "b 1f; 1: nop; ret"), ("x", "bl y; nop; ret"),
                                    ("y", "nop; nop; ret")))
A, B, C, X, Y = range(example.TEXT, example.TEXT + 60, 12)


class WrittenTraces(unittest.TestCase):
    def test_an_overflow_three_calls_deep(self) -> None:
        trace = Encoder()
        trace.start(A, Context())
        trace.atoms("EEE")
        trace.overflow()
        trace.start(Y + 4, Context())
        trace.atoms("E")
        trace.address(X + 4)
        trace.atoms("E")
        path = example.record(trace, path=example.link(NESTED))
        report = graph(path)
        self.assertEqual(folded(report),
                         {"a": 1, "a;b": 1, "a;b;c": 1, "[gap];x": 2, "[gap];x;y": 2})
        self.assertEqual((report["lost_stacks"], folded(report, "calls")),
                         (1, {"a": 1, "a;b": 1, "a;b;c": 1}))
        self.assertEqual([(row["type"], row["symbol"])
                          for row in run_json("script", "-i", path, "--call-trace")["rows"]],
                         [("call", "a"), ("call", "b"), ("call", "c"), ("cut", "c"), ("cut", "b"),
                          ("cut", "a"), ("found", "y"), ("return", "y"), ("found", "x"),
                          ("cut", "x")])
        self.assertEqual({row["max"]
                          for row in run_json("report", "-i", path, "--durations")["rows"]},
                         {None})

    def test_the_frames_of_a_thread_end_when_it_takes_another_name(self) -> None:
        recording = PerfData()
        example.map_program(recording, example.link(NESTED))
        for name, start in ("first", A), ("second", B), ("first", X):
            trace = Encoder()
            trace.start(start, Context())
            trace.atoms("E")
            recording.comm(name)
            recording.trace(bytes(trace.data))
        report = run_json("script", "-i", recording.write(scratch() / "perf.data"), "--call-trace")
        self.assertEqual([f"{row['comm']} {row['type']} {row['symbol']}" for row in report["rows"]],
                         ["first call a", "first cut a", "second call b", "second cut b",
                          "first call x", "first cut x"])

    def test_a_record_that_ends_between_an_exception_and_its_vector(self) -> None:
        first, second, recording = Encoder(), Encoder(), PerfData()
        first.start(A, Context())
        first.atoms("E")
        first.exception(example.IRQ)
        first.address(B)
        first.address(Y)
        second.sync()
        second.address(Y, "long64", context=Context())
        second.atoms("E")
        example.map_program(recording, example.link(NESTED))
        for trace in first, second:
            recording.trace(bytes(trace.data))
        self.assertEqual(folded(graph(recording.write(scratch() / "perf.data"))),
                         {"a": 1, "a;[interrupt];y": 3})

    def test_a_return_that_no_frame_expects_loses_the_stack(self) -> None:
        trace = Encoder()
        trace.start(A, Context())
        trace.atoms("EEEE")
        trace.address(X + 4)
        trace.atoms("E")
        self.assertEqual(folded(graph(example.record(trace, path=example.link(NESTED)))),
                         {"a": 1, "a;b": 1, "a;b;c": 3, "[gap];x": 2})


KERNEL = """
user:
    bl task; nop; end: nop
task:
    nop; hit: nop; ret
vectors:
    bl work; exit: eret
work:
    bl switch_to; ret
switch_to:
    b 1f; 1: moved: nop; ret
handler:
    nop; b 1f; 1: caught: nop
"""


class KernelTraces(unittest.TestCase):
    def test_interrupts_nest(self) -> None:
        kernel = Kernel(KERNEL)
        cpu = kernel.start("user", 0).run("hit").exception("irq", "vectors").run("moved")
        cpu.exception("data_fault", "vectors").run("exit").eret("moved").run("exit").eret("hit", 0)
        cpu.run("end").exception("call", "vectors").run("exit").eret("handler", 0).run("caught")
        entry = {"vectors": 2, "vectors;work": 2, "vectors;work;switch_to": 3}
        places = ("user;task;[interrupt]",
                  "user;task;[interrupt];vectors;work;switch_to;[exception]",
                  "user;[syscall]")
        self.assertEqual(folded(graph(kernel.write())), {
            "user": 2, "user;task": 3, "user;[signal];handler": 2,
            **{f"{place};{stack}": count for place in places for stack, count in entry.items()}})

    def test_a_thread_is_switched_out_and_goes_on_at_another_cpu(self) -> None:
        kernel = Kernel(KERNEL, "timestamps")
        later, first = kernel.start("switch_to", tid=1002), kernel.start("user", 0, tid=1001)
        first.stamp(100).run("hit").exception("irq", "vectors").run("moved").stamp(200).switch(1000)
        later.run("moved").stamp(50).switch(1001).stamp(300)
        later.returns += first.returns
        later.run("exit").eret("hit", 0).run("end").stamp(400)
        options = ("report", "-i", kernel.write(), "-g", "--tid", 1001, "--format", "json")
        for env in None, SLOW_WAY:
            self.assertEqual(folded(run(*options, env=env).json()), {
                "user": 1, "user;task": 3, "user;task;[interrupt];vectors": 2,
                "user;task;[interrupt];vectors;work": 2,
                "user;task;[interrupt];vectors;work;switch_to": 3})

    def test_a_switch_just_after_a_call_hides_nothing(self) -> None:
        kernel = Kernel(KERNEL)
        cpu = kernel.start("work").run("switch_to").switch(1001)
        cpu.returns.append(kernel.address("work"))
        cpu.run("work").run("switch_to").switch(1000).run("moved")
        self.assertEqual(folded(graph(kernel.write(), "--tid", 1000)),
                         {"work": 1, "work;switch_to": 1})

    def test_an_instruction_that_the_kernel_carries_out(self) -> None:
        kernel = Kernel(KERNEL)
        cpu = kernel.start("user", 0).run("task").exception("trap", "vectors").run("exit")
        cpu.eret("hit", 0).run("end").exception("call", "vectors")
        report = graph(kernel.write())
        self.assertEqual((report["lost_stacks"], folded(report)["user;task"]), (0, 2))

    def test_a_fault_before_the_first_instruction_leaves_no_frame(self) -> None:
        for start, exceptions in ("user", 1), ("vectors", 2):
            kernel = Kernel(KERNEL)
            cpu = kernel.start(start, int(start == "vectors"))
            if start == "vectors":
                cpu.run("exit").eret("user", 0)
            cpu.exception("instruction_fault", "vectors").run("exit").eret("user", 0).run("end")
            stacks = folded(graph(kernel.write()))
            self.assertEqual((stacks["user;task"], stacks["[not traced];[exception];vectors"]),
                             (3, 2 * exceptions))

    def test_a_trace_that_begins_in_an_exception(self) -> None:
        kernel = Kernel(KERNEL)
        kernel.start("vectors").run("exit").eret("user", 0).run("end")
        self.assertEqual(folded(graph(kernel.write()))["user;[exception];vectors;work"], 2)


if __name__ == "__main__":
    unittest.main()
