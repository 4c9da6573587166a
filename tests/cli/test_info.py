"""`info` and `dump`, and the ledger that every command gives."""

import csv
import unittest

from tests.support import example
from tests.support.etm import Encoder
from tests.support.harness import corpus, gap_counts, run, run_json, scratch
from tests.support.perfdata import AUX_RAW, AUX_TRUNCATED, PerfData


class Info(unittest.TestCase):
    def test_contents(self) -> None:
        info = run_json("info", "-i", example.record_threads())
        types = {row["type"]: row["count"] for row in info["record_types"]}
        self.assertEqual((types["COMM"], types["MMAP2"], types["AUX"]), (3, 2, 4))
        self.assertEqual((info["records"], info["samples"]), (sum(types.values()), 0))
        self.assertIn({"name": "arch", "value": "aarch64"}, info["facts"])
        self.assertEqual([(unit["cpu"], unit["trace_id"], unit["protocol"], unit["options"])
                          for unit in info["units"]],
                         [(cpu, 16 + cpu, "ETMv4", "context ids") for cpu in range(3)])
        self.assertEqual([(buffer["cpu"], buffer["fragments"]) for buffer in info["buffers"]],
                         [(0, 2), (1, 1), (2, 1)])
        self.assertEqual(sum(buffer["bytes"] for buffer in info["buffers"]),
                         info["ledger"]["trace_bytes"])

    def test_code_that_the_trace_needs(self) -> None:
        recording = example.record_missing_files(1)
        found, missing = run_json("info", "-i", recording)["rows"]
        self.assertEqual((found["found"], found["path"], found["instructions"], found["problem"]),
                         (True, str(example.program()), 23, None))
        self.assertEqual((missing["found"], missing["dso"], missing["path"]),
                         (False, "/absent/lib0.so", None))
        self.assertIn("--symfs", missing["problem"])
        table = csv.reader(run("info", "-i", recording, "--format", "csv").stdout.splitlines())
        self.assertIn(["rows", "1", "dso", "/absent/lib0.so"], list(table))

    def test_sampled_recording(self) -> None:
        path = corpus("perf-formats/quipper/perf.data.singleprocess-3.8")
        info = run_json("info", "-i", path)
        self.assertEqual((info["records"], info["samples"]), (119, 13))
        self.assertEqual(info["ledger"], {"emulated": False, "samples": 13, "gaps": []})
        self.assertIn("13 samples", run("info", "-i", path).stdout)
        self.assertEqual(len(run_json("dump", "-i", path)["rows"]), 119)

    def test_no_trace_fails_only_where_trace_is_needed(self) -> None:
        path = corpus("simpleperf-etm/perf_with_missing_aux_data.data")
        for command in ("report", "script"):
            result = run(command, "-i", path, "--format", "json", status=1)
            self.assertEqual(result.stdout, "")
            self.assertIn("no trace bytes", result.stderr)
        self.assertIn("no trace bytes", run_json("info", "-i", path)["no_trace"])
        self.assertIn("AUX", run("dump", "-i", path).stdout)


class Dump(unittest.TestCase):
    def test_records_and_packets(self) -> None:
        trace = Encoder()
        example.loop(trace, 3)
        path = example.record(trace)
        records = run_json("dump", "-i", path, "--records")["rows"]
        packets = run_json("dump", "-i", path, "--packets")["rows"]
        self.assertEqual([row["type"] for row in records],
                         ["AUXTRACE_INFO", "COMM", "MMAP2", "ITRACE_START", "AUX", "AUXTRACE"])
        self.assertEqual("".join(row["bytes"] for row in packets), trace.data.hex())
        self.assertEqual(run_json("dump", "-i", path)["rows"], records + packets)
        self.assertEqual(run_json("dump", "-i", path, "--top", 7)["rows"], records + packets[:1])
        # One blank line and one heading part the two.
        self.assertEqual(
            len(run("dump", "-i", path).stdout.splitlines()), len(records + packets) + 2
        )


class Gaps(unittest.TestCase):
    def test_each_file_has_a_line_with_its_share(self) -> None:
        path = example.record_missing_files(2)
        gaps = run_json("report", "-i", path)["ledger"]["gaps"]
        # Ten blocks were followed, and three branches were not.
        self.assertEqual([(gap["reason"], gap["dso"], gap["share"]) for gap in gaps],
                         [("missing_code", "/absent/lib1.so", round(2 / 13, 6)),
                          ("missing_code", "/absent/lib0.so", round(1 / 13, 6))])
        result = run("report", "-i", path)
        self.assertIn("incomplete: missing_code (23.1% of the trace)", result.stdout)
        first, second = result.stderr.splitlines()
        self.assertRegex(first, r"15\.4% of the trace.*/absent/lib1\.so.*--symfs")
        self.assertRegex(second, r"7\.7% of the trace.*/absent/lib0\.so")

    def test_many_files_do_not_flood(self) -> None:
        path = example.record_missing_files(50)
        lines = run("report", "-i", path).stderr.splitlines()
        self.assertEqual(len(lines), 5)
        self.assertIn("lib49.so", lines[0])
        self.assertIn("46 more; `sightline info`", lines[-1])
        self.assertEqual(run("info", "-i", path).stdout.count("  missing_code ("), 50)

    def test_losses_have_their_own_advice_and_addresses(self) -> None:
        recording, trace = PerfData(), Encoder()
        recording.mmap("//anon", 0x7F0000, 0x1000)
        for address in (0x7F0040, 0x5000):
            trace.start(address)
            trace.atoms("E")
        trace.overflow()
        recording.trace(bytes(trace.data), flags=AUX_RAW | AUX_TRUNCATED)
        path = recording.write(scratch() / "perf.data")
        self.assertEqual(gap_counts(run_json("script", "-i", path)),
                         {"aux_truncated": 1, "overflow": 1, "unmapped": 1, "anonymous_code": 1})
        result = run("report", "-i", path)
        self.assertIn("No instruction could be decoded", result.stdout)
        for pattern in ("aux_truncated.*larger", "overflow.*trace less", "unmapped.* at 0x5000",
                        "anonymous_code.* at 0x7f0040"):
            self.assertRegex(result.stderr, pattern)

    def test_strict(self) -> None:
        whole, holed = example.record_loop(), example.record_missing_files(1)
        for command in ("report", "script", "info", "dump"):
            run(command, "-i", whole, "--strict")
            self.assertEqual(run(command, "-i", holed, "--strict", status=3).stdout,
                             run(command, "-i", holed).stdout)
