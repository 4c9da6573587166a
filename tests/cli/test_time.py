"""Cycles, timestamps, the order of time, --time and --sort block."""

import unittest
from collections import Counter
from dataclasses import replace
from pathlib import Path

from tests.support import emulate, etm, example
from tests.support.harness import Json, corpus, gap_counts, need_feature, run, run_json, scratch
from tests.support.kernel_cases import Kernel
from tests.support.perfdata import PerfData

LOOPS = "a: nop; cbnz x0, a\nb: nop; nop; nop; cbnz x0, b; done: nop"


def ranges(path: Path, *options: str) -> list[Json]:
    rows = run_json("script", "--ranges", "-i", path, *options)["rows"]
    return [row for row in rows if row["type"] == "range"]


def by_symbol(report: Json, field: str = "instructions") -> dict[str, int]:
    return {row["symbol"]: row[field] for row in report["rows"]}


class Cycles(unittest.TestCase):
    def check_conserved(self, name: str, listed: int) -> None:
        path = corpus("opencsd/" + name)
        for command in (
            ["report"],
            ["report", "--sort", "block"],
            ["script"],
            ["script", "--ranges"],
        ):
            output = run_json(*command, "-i", path)
            attributed = sum(row.get("cycles", 0) for row in output["rows"])
            self.assertEqual(output["ledger"]["cycles"], listed, command)
            self.assertEqual(attributed + output["ledger"]["unattributed_cycles"], listed, command)
            self.assertGreater(attributed, 0)

    def test_ete_captures_keep_their_totals(self) -> None:
        for name, listed in (
            ("maxspec78_commopt0", 7067),
            ("src_addr", 12813),
            ("texit-poe2", 52104),
        ):
            with self.subTest(name):
                self.check_conserved("snapshots-ete/" + name, listed)

    def test_tc2_keeps_its_total(self) -> None:
        need_feature("opencsd")
        self.check_conserved("snapshots/TC2", 985063)

    def test_a_window_is_spread_and_a_stall_goes_to_its_end(self) -> None:
        kernel = Kernel(LOOPS, "cycles")
        trace = kernel.start("a").trace
        trace.sync(threshold=12)
        trace.address(kernel.address("a"), "long64", context=etm.Context(1))
        for atoms, cycles in (("NE", 18), ("EE", 1012)):
            trace.atoms(atoms)
            trace.cycles(cycles)
        trace.atoms("E")
        path = kernel.write()
        self.assertEqual([row["cycles"] for row in ranges(path)], [6, 12, 6, 1006, 0])
        self.assertEqual(by_symbol(run_json("report", "-i", path), "cycles"), {"a": 6, "b": 1024})
        self.assertRegex(run("script", "-i", path).stdout, r"b\+0xc .* => .* cycles=18\n")

    def test_ipc_leaves_out_the_instructions_that_have_no_cycles(self) -> None:
        kernel = Kernel(LOOPS, "cycles")
        trace = kernel.start("a").trace
        trace.sync(threshold=12)
        trace.address(kernel.address("a"), "long64", context=etm.Context(1))
        trace.atoms("EEE")
        trace.cycles(12)
        # This window is never closed.
        trace.atoms("EEEEENEN")
        path = kernel.write()
        report = run_json("report", "-i", path)
        self.assertEqual([(row["symbol"], row["instructions"], row["untimed_instructions"],
                           row["ipc"]) for row in report["rows"]],
                         [("a", 18, 12, 0.5), ("b", 8, 8, None)])
        self.assertRegex(run("report", "-i", path).stdout, r"0\.50 +66\.67% .*\n(.*\n)+  untimed: ")

    def test_blocks(self) -> None:
        kernel = Kernel(LOOPS, "cycles")
        kernel.start("a").run("done", "EEN" + "EN")
        rows = run_json("report", "--sort", "block", "-i", kernel.write())["rows"]
        self.assertEqual([(row["block"], row["executions"], row["instructions"], row["cycles"])
                          for row in rows], [("b+0x0..0x10", 2, 8, 80), ("a+0x0..0x8", 3, 6, 60)])


class Emulated(unittest.TestCase):
    EVENT = "cs_etm/cycacc,cc_threshold=4,timestamp/u"

    def test_each_functions_share_is_within_a_point_of_the_models(self) -> None:
        recording = emulate.record([emulate.build("sort.c")], "-e", self.EVENT)
        model = recording.log.by_function(cycles=True)
        found = emulate.by_function(recording.report(), "cycles")
        self.assertGreater(len(model), 20)
        for function in model | found:
            self.assertAlmostEqual(found[function] / found.total(), model[function] / model.total(),
                                   delta=0.01, msg=function)

    def test_ipc_next_to_system_calls_stays_within_the_models_limit(self) -> None:
        recording = emulate.record([emulate.build("sort.c")], "-e", "cs_etm/cycacc/u")
        report = recording.report()
        for row in report["rows"]:
            # Cycles are rounded.
            self.assertLessEqual(row["instructions"] - row["untimed_instructions"],
                                 row["cycles"] + 2, row)
        self.assertTrue(any(row["instructions"] > 2 * row["cycles"] > 0 for row in report["rows"]))
        profile = scratch() / "profile"
        run("export", "--to", "profile", "-i", recording.path, "-o", profile)
        self.assertEqual(emulate.by_function(run_json("report", "-i", profile),
                                             "untimed_instructions"),
                         emulate.by_function(report, "untimed_instructions"))

    def test_cpus_merge_in_order_and_parts_add_up(self) -> None:
        recording = emulate.record([emulate.build("tasks.c", "-pthread")], "-e", self.EVENT)
        lines = run("script", "-i", recording.path).stdout.splitlines()
        columns = [line.partition(":")[0].split()[-2:] for line in lines]
        times = [int(time.replace(".", "")) for _, time in columns]
        self.assertEqual(times, sorted(times))
        self.assertGreater(len({cpu for cpu, _ in columns}), 1)

        whole = recording.report("--sort", "cpu,tid,dso,symbol")
        self.assertEqual(recording.report("--sort", "cpu,tid,dso,symbol", "--time", ","), whole)
        parts = [emulate.by_function(recording.report("--time", f"25%/{n}")) for n in (1, 2, 3, 4)]
        self.assertEqual(sum(parts, Counter()), emulate.by_function(whole))


class Time(unittest.TestCase):
    def two_cpus(self) -> Path:
        """One runs a block each 100 ns from 1 s on, the other each 200 ns from 50 ns later."""
        kernel = Kernel(LOOPS, "timestamps")
        kernel.start("a").stamp(10**9).run("a", "EEEE").stamp(10**9 + 400)
        kernel.start("b").stamp(10**9 + 50).run("b", "EE").stamp(10**9 + 450)
        return kernel.write()

    def test_cpus_merge(self) -> None:
        path = self.two_cpus()
        self.assertEqual([(row["cpu"], row["time_ns"] - 10**9) for row in ranges(path)],
                         [(0, 0), (1, 50), (0, 100), (0, 200), (1, 250), (0, 300)])
        branches = run_json("script", "-i", path)["rows"]
        self.assertEqual([(row["type"], row["time_ns"] - 10**9) for row in branches if row["cpu"]],
                         [("trace_start", 50), ("branch", 250), ("trace_end", 450)])
        self.assertIn(
            "[001]     1.000000250:          1 branches:k:", run("script", "-i", path).stdout
        )

    def test_spans(self) -> None:
        path = self.two_cpus()
        cases: dict[str, dict[str, int]] = {
            "1.0000001,1.0000002": {"a": 4}, ",1.00000005": {"a": 2, "b": 4},
            "1.00000025,": {"a": 2, "b": 4}, "1.0000003": {"a": 2}, "1,1 1.0000003,2": {"a": 4},
            "50%/2": {"a": 2, "b": 4}, "0%-10%,60%-70%": {"a": 4}, "2,3": {}}
        for span, expected in cases.items():
            with self.subTest(span):
                self.assertEqual(
                    by_symbol(run_json("report", "-i", path, "--time", span)), expected
                )
                self.assertEqual(sum(row["instructions"] for row in ranges(path, "--time", span)),
                                 sum(expected.values()))

    def test_bad_spans(self) -> None:
        path = self.two_cpus()
        for span in ("", "x", "1,2,3", "-1,2", "1.0000000001,", "9" * 30, "2,1", "0%/1", "10%/11",
                     "10%/0", "101%", "30%-20%", "1,10%", "1,2 " * 65):
            with self.subTest(span):
                self.assertIn(
                    "of time", run("report", "-i", path, f"--time={span}", status=2).stderr
                )

    def test_time_does_not_run_on_while_tracing_is_off(self) -> None:
        kernel = Kernel(LOOPS, "timestamps")
        cpu = kernel.start("a").stamp(1000).run("a", "E").stamp(1010).run("a", "EE")
        cpu.resume("a").run("a", "EE").stamp(9000)
        self.assertEqual([row["time_ns"] for row in ranges(kernel.write())],
                         [1000, 1010, 1020, 8980, 8990])

    def test_trace_without_a_timestamp_is_in_no_span_and_says_so(self) -> None:
        kernel = Kernel(LOOPS, "timestamps")
        kernel.start("a").stamp(1000).run("a", "E")
        kernel.start("b").stamp(0).run("b", "E")
        path = kernel.write()
        self.assertEqual([row["time_ns"] for row in ranges(path, "--cpu", "1")], [None])
        for command in ("report", "script"):
            output = run_json(command, "-i", path, "--time", "0,", "--strict", status=3)
            self.assertEqual(gap_counts(output), {"no_time": 1})
            self.assertEqual(output["ledger"]["gaps"][0]["instructions"], 4)

    def test_recordings_that_cannot_do_it_say_why(self) -> None:
        def with_clock(source: int) -> Path:
            data = PerfData([replace(etm.unit("timestamps"), ts_source=source)])
            data.trace(etm.ASYNC)
            return data.write(scratch() / "perf.data")

        for path, reason in ((example.record_loop(3), "record with -e cs_etm/timestamp/"),
                             (with_clock(3), "virtual counter"), (with_clock(1), "TIME_CONV")):
            for command in ("report", "script", "irqs"):
                self.assertIn(reason, run(command, "-i", path, "--time", "1,2", status=1).stderr)
        self.assertIn("virtual counter", run("script", "-i", with_clock(3)).stderr)

    def test_ticks_give_order_and_parts(self) -> None:
        need_feature("opencsd")
        path = corpus("opencsd/snapshots/TC2")
        ticks = [row["time_ticks"] for row in ranges(path) if row["time_ticks"]]
        self.assertEqual(ticks, sorted(ticks))
        self.assertGreater(len(set(ticks)), 100)
        self.assertIn("choose a part", run("report", "-i", path, "--time", "1,2", status=1).stderr)
        self.assertTrue(run_json("report", "-i", path, "--time", "50%/2")["rows"])
