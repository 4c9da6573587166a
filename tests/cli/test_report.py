"""`report`: keys, filters, order, cycles and formats."""

import csv
import unittest
from pathlib import Path

from tests.support import example
from tests.support.etm import Context, Encoder, unit
from tests.support.harness import Argument, corpus, need_feature, run, run_json, scratch
from tests.support.perfdata import PerfData


def counts(recording: Path, keys: str, *arguments: Argument) -> list[tuple[object, ...]]:
    rows = run_json("report", "-i", recording, "--sort", keys, *arguments)["rows"]
    return [(*(row[key] for key in keys.split(",")), row["instructions"]) for row in rows]


def record_cycles(cycles: int, config1: int = 0) -> Path:
    """Two blocks in windows of their own: _start's first, with 10 cycles, and work with tail."""
    trace = Encoder(unit("cycles"))
    trace.start(example.START, threshold=10)
    trace.cycles(None)
    trace.atoms("E")
    trace.cycles(10)
    trace.atoms("E")
    trace.cycles(cycles)
    return example.record(trace, config1=config1)


class Keys(unittest.TestCase):
    def test_default_keys_split_a_block_at_a_symbol_border(self) -> None:
        output = run_json("report", "-i", example.record_loop(3))
        dso = str(example.program())
        self.assertEqual(output["rows"], [
            {"dso": dso, "symbol": "_start", "instructions": 11, "share": 0.478261},
            {"dso": dso, "symbol": "tail", "instructions": 6, "share": 0.26087},
            {"dso": dso, "symbol": "work", "instructions": 6, "share": 0.26087}])
        self.assertEqual(
            (output["ledger"]["instructions"], output["ledger"]["exceptions"]), (23, 1)
        )
        self.assertEqual(output["ledger"]["gaps"], [])
        self.assertNotIn("cycles", output["ledger"])

    def test_source_lines(self) -> None:
        lines = [(Path(str(line)).name, count)
                 for line, count in counts(example.record_loop(3), "srcline")]
        self.assertEqual(
            lines,
            [
                ("code.s:7", 6),
                ("code.s:2", 3),
                ("code.s:3", 3),
                ("code.s:4", 3),
                ("code.s:8", 3),
                ("code.s:9", 3),
                ("code.s:1", 1),
                ("code.s:5", 1),
            ],
        )

    def test_thumb_block_is_split_by_instruction_sizes(self) -> None:
        source = (".syntax unified; .arch armv7-a; .thumb\n"
                  ".type one, %function; one: nop; nop.w; nop; nop; .size one, . - one\n"
                  ".type two, %function; two: nop.w; b.w one; .size two, . - two\n")
        trace = Encoder()
        trace.start(example.TEXT, Context(is_64_bit=False), thumb=True)
        trace.atoms("EEE")
        recording = example.record(trace, path=example.link(source, prefix="arm-linux-gnueabihf-"))
        self.assertEqual(counts(recording, "symbol"), [("one", 12), ("two", 6)])

    def test_threads_and_cpus(self) -> None:
        recording = example.record_threads()
        self.assertEqual(counts(recording, "comm"), [("other", 7704), ("helper", 72), ("main", 9)])
        self.assertEqual(counts(recording, "pid"), [(20, 7704), (10, 81)])
        self.assertEqual(counts(recording, "cpu"), [(0, 7011), (2, 702), (1, 72)])
        self.assertEqual(counts(recording, "tid,cpu"),
                         [(20, 0, 7002), (20, 2, 702), (11, 1, 72), (10, 0, 9)])

    def test_unknown_names_are_null(self) -> None:
        trace = Encoder()
        trace.start(example.TEXT)
        trace.atoms("EE")
        recording = example.record(trace, path=example.link("nop; b .-4\n"))
        self.assertEqual(counts(recording, "symbol"), [(None, 4)])
        self.assertRegex(run("report", "-i", recording).stdout, r"4  example  \[unknown\]\n")

    def test_spellings_of_keys(self) -> None:
        rows = run_json("report", "-i", example.record_loop(), "-sSYM, sym,symbol")["rows"]
        self.assertEqual(list(rows[0]), ["symbol", "instructions", "share"])

    def test_top(self) -> None:
        recording = example.record_loop()
        self.assertEqual(counts(recording, "symbol", "--top", 1), [("_start", 11)])
        self.assertEqual(counts(recording, "symbol", "--top=0"), [])
        self.assertIn("and 2 more", run("report", "-i", recording, "--top", 1).stdout)

    def test_threads_and_fast_paths_change_nothing(self) -> None:
        command = ("report", "-i", corpus("linux-processes/fib/trace1"), "--format", "json")
        wanted = run(*command, "-j1").stdout
        self.assertEqual(run(*command, "-j", 3).stdout, wanted)
        for paths in ("none", "-vector,-LINKS", "none, paths", ""):
            self.assertEqual(run(*command, env={"SIGHTLINE_FAST_PATHS": paths}).stdout, wanted)

    def test_real_recording_is_named(self) -> None:
        rows = counts(corpus("simpleperf-etm/perf_etm.data"), "dso,symbol",
                      "--symfs", corpus("simpleperf-etm/symfs"))
        self.assertEqual(rows[0], ("/data/local/tmp/etm_test_loop", "Loop", 910))


class Filters(unittest.TestCase):
    def test_each_filter(self) -> None:
        cases: list[tuple[tuple[Argument, ...], int]] = [
            (("-c", "main,helper"), 81), (("--comms", "main", "--comms", "other"), 7713),
            (("--pid", "10"), 81), (("--tid", "11,20"), 7776), (("-C", "1-2"), 774),
            (("--cpu", "0", "--pid", "20"), 7002), (("-d", "example"), 7785),
            (("--dsos", example.program()), 7785), (("-d", "ample"), 0),
            (("-S", "work"), 2222), (("--symbols", "wor"), 0), (("-S", "work,tail", "-C1"), 40),
            (("--srcline", "code.s:8"), 1111), (("--srcline", "code.s:7-9"), 4444),
            (("--srcline", "code.s"), 7785), (("--srcline", "other.s:8"), 0),
        ]
        for arguments, wanted in cases:
            with self.subTest(arguments):
                output = run_json("report", "-i", example.record_threads(), "-s", "dso", *arguments)
                self.assertEqual([row["instructions"] for row in output["rows"]],
                                 [wanted] if wanted else [])
                self.assertEqual(output["ledger"]["instructions"], 7785)

    def test_names_with_commas(self) -> None:
        source = "".join(f".type {name}, %function; {name}: nop; .size {name}, 4\n"
                         for name in ("_ZN4pairIilE3getEv", "other")) + "b .-8\n"
        trace = Encoder()
        trace.start(example.TEXT)
        trace.atoms("E")
        recording = example.record(trace, path=example.link(source))
        self.assertEqual(len(counts(recording, "symbol", "-S", "pair<int, long>::get,other")), 2)

    def test_no_match_is_said(self) -> None:
        self.assertIn("No instruction passes the filters",
                      run("report", "-i", example.record_loop(), "-S", "absent").stdout)


class Cycles(unittest.TestCase):
    def test_split_is_in_proportion_and_conserved(self) -> None:
        output = run_json("report", "-i", record_cycles(19), "-s", "symbol")
        rows = [(row["symbol"], row["cycles"], row["ipc"]) for row in output["rows"]]
        self.assertEqual(rows, [("_start", 10, 0.2), ("tail", 10, 0.2), ("work", 9, 0.222222)])
        self.assertEqual((output["ledger"]["cycles"], output["ledger"]["unattributed_cycles"]),
                         (29, 0))

    def test_cycles_order_the_rows(self) -> None:
        rows = run_json("report", "-i", record_cycles(12), "-s", "srcline")["rows"]
        self.assertEqual([(row["cycles"], row["instructions"]) for row in rows],
                         [(6, 2), (5, 1), (5, 1), (3, 1), (3, 1)])

    def test_real_cycles_are_conserved(self) -> None:
        need_feature("opencsd")
        output = run_json("report", "-i", corpus("opencsd/snapshots/TC2"), "-s", "cpu,dso,symbol")
        attributed = sum(row["cycles"] for row in output["rows"])
        self.assertEqual(attributed + output["ledger"]["unattributed_cycles"], 985063)

    def test_etmv3_wait_cycles_go_to_the_instruction_waited_for(self) -> None:
        need_feature("opencsd")
        folder = corpus("opencsd/snapshots/TC2")
        rows = run_json("report", "-i", folder, "-s", "cpu")["rows"]
        for cpu in range(3):
            listing = (folder / f"ds5-dumps/etmv3_0x1{cpu}.txt").read_text().splitlines()
            debugger = sum(int(line.split("\t")[4] or 0) for line in listing
                           if line.startswith("Instruction"))
            ours = next(row["cycles"] for row in rows if row["cpu"] == cpu)
            # The first instruction shares its window of one cycle with the start of the trace.
            self.assertEqual(ours, debugger - 1)

    def test_every_output_says_that_it_is_emulated(self) -> None:
        recording = record_cycles(12, config1=1 << 63)
        for command in ("report", "script", "info", "dump"):
            self.assertIs(run_json(command, "-i", recording)["ledger"]["emulated"], True)
            for form in ("text", "csv"):
                result = run(command, "-i", recording, "--format", form)
                self.assertRegex(result.stdout + result.stderr, "emulated.*cycles are modelled")
        self.assertNotIn("emulated", run("report", "-i", record_cycles(12)).stdout)


class Formats(unittest.TestCase):
    def test_text(self) -> None:
        recording = example.record_loop(1000)
        result = run("report", cwd=recording.parent)
        self.assertRegex(
            result.stdout, r"^perf.data: 7,002 instructions and 1 exception in \d.\d KiB"
        )
        self.assertEqual(
            result.stdout.splitlines()[1:],
            [
                "complete: nothing is lost or undecoded",
                "",
                "   share  instructions  dso      symbol",
                "  42.87%         3,002  example  _start",
                "  28.56%         2,000  example  tail",
                "  28.56%         2,000  example  work",
                "",
                "The trace has no cycle counts; to see where time goes, "
                "record with -e cs_etm/cycacc/.",
            ],
        )
        self.assertEqual(result.stderr, "")

    def test_text_keeps_paths_that_differ_only_in_their_folder(self) -> None:
        paths = [example.link("b .\n"), example.link("nop; b .-4\n")]
        recording, trace = PerfData(), Encoder()
        for index, path in enumerate(paths):
            example.map_program(recording, path, (index + 1) << 24)
            trace.start((index + 1) << 24)
            trace.atoms("E")
        recording.trace(bytes(trace.data))
        text = run("report", "-i", recording.write(scratch() / "perf.data")).stdout
        self.assertTrue(all(str(path) in text for path in paths), text)

    def test_csv_has_only_data(self) -> None:
        result = run("report", "-i", example.record_loop(), "-s", "symbol", "--format", "csv")
        self.assertEqual(list(csv.reader(result.stdout.splitlines())),
                         [["symbol", "instructions", "share"], ["_start", "11", "0.478261"],
                          ["tail", "6", "0.260870"], ["work", "6", "0.260870"]])
        self.assertIn("23 instructions", result.stderr)
