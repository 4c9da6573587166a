"""Help, wrong usage, output that cannot be written, and awkward names."""

import csv
import os
import re
import subprocess
import unittest
from pathlib import Path

from tests.support import example
from tests.support.etm import Encoder
from tests.support.harness import (ROOT, SIGHTLINE, Argument, environment, run, run_json, run_tool,
                                   scratch)
from tests.support.perfdata import PerfData

READERS = ("report", "script", "info", "dump")


class Usage(unittest.TestCase):
    def test_help(self) -> None:
        overview = run("--help").stdout
        self.assertEqual(run(status=2).stderr, overview)
        everything = run("help", "--all").stdout
        for command in re.findall(r"^  (\w+)  ", overview, re.MULTILINE):
            text = run(command, "--help").stdout
            self.assertIn(f"usage: sightline {command}", text)
            self.assertEqual(run("help", command).stdout, text)
            self.assertIn(text, everything)

    def test_every_flag_is_in_the_manual(self) -> None:
        manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
        for command in READERS:
            for flag in re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", run(command, "-h").stdout, re.M):
                self.assertTrue(flag in manual, flag)

    def test_version(self) -> None:
        self.assertRegex(run("--version").stdout, r"^sightline \d+\.\d+\.\d+\n.*opencsd: (on|off)")

    def test_wrong_usage(self) -> None:
        cases = {
            "reprot": "did you mean 'report'",
            "frobnicate": "`sightline --help` lists them",
            "--no-pager report": "follow the command",
            "/dev/null": "`sightline report -i PATH`",
            "mem report": "`sightline data`",
            "doctor now": "only options",
            "report -vmlinux": "did you mean '--vmlinux'",
            "report --sort dso,symbl": "did you mean 'symbol'",
            "report --sort colour": "the keys are comm, pid",
            "report --probes -g": "no call stacks",
            "report --sort arg1 --children": "no call stacks",
            "report --probes --irqs-off": "not hits of probes",
            "report --from-entry": "add -g",
            "irqs --worst 0": "from 1 up",
            "irqs --worst 1 --histogram": "either",
            "irqs --threshold 5furlongs": "is no length",
            "irqs --threshold -1": "is no length",
            "report --sort ,": "--sort needs",
            "report --symf x": "did you mean '--symfs'",
            "report -strict": "no sort key 'trict'",
            "info --sort dso": "info has no option '--sort'",
            "report --top": "--top needs a value",
            "report --top -1": "whole number",
            "report --top 99999999999999999999": "whole number",
            "report --format xml": "text|json|csv",
            "report --strict=yes": "takes no value",
            "report -j0": "from 1 up",
            "report --cpu 3-1": "--cpu: '3-1'",
            "report --pid 99999999999": "--pid: '99999999999'",
            "script --dsos a,,b": "empty value",
            "script my.data": "-i PATH",
        }
        for line, message in cases.items():
            with self.subTest(line):
                result = run(*line.split(), status=2)
                self.assertIn(message, result.stderr)
                self.assertEqual((result.stdout, result.stderr.count("\n")), ("", 1))

    def test_unknown_fast_path(self) -> None:
        result = run("info", "-i", example.record_loop(), env={"SIGHTLINE_FAST_PATHS": "-vectors"},
                     status=2)
        self.assertIn("SIGHTLINE_FAST_PATHS has '-vectors'", result.stderr)

    def test_absent_recording(self) -> None:
        self.assertIn("-i PATH", run("report", cwd=scratch(), status=1).stderr)
        self.assertIn("absent.data", run("report", "-i", "absent.data", status=1).stderr)

    def test_a_report_says_why_rows_have_no_symbol(self) -> None:
        self.assertNotIn("no symbol", run("report", "-i", example.record_loop()).stdout)
        stripped, trace = scratch() / "stripped", Encoder()
        run_tool("aarch64-linux-gnu-objcopy", "--strip-symbol=tail", example.program(), stripped)
        example.loop(trace, 3)
        path = example.record(trace, path=stripped)
        # tail is 6 of the 23 instructions.
        self.assertIn(f"26.09% has no symbol, in {stripped}; if it is stripped, install",
                      run("report", "-i", path).stdout)
        self.assertIn("26.09% has no symbol; --sort dso,symbol",
                      run("report", "-i", path, "-s", "symbol").stdout)
        self.assertNotIn("no symbol", run("report", "-i", path, "-s", "dso").stdout)

    def test_standard_input(self) -> None:
        result = run("report", "-i", "-", stdin=example.record_loop().read_bytes())
        self.assertIn("standard input: 23 instructions", result.stdout)


class Writing(unittest.TestCase):
    def run_into(self, fd: int, *arguments: Argument) -> tuple[int, str]:
        done = subprocess.run([SIGHTLINE, *map(str, arguments)], stdout=fd, stderr=subprocess.PIPE,
                              env=environment(), text=True, timeout=60, check=False)
        os.close(fd)
        return done.returncode, done.stderr

    def closed_pipe(self) -> int:
        reader, writer = os.pipe()
        os.close(reader)
        return writer

    def test_full_disk(self) -> None:
        for command in READERS:
            status, errors = self.run_into(os.open("/dev/full", os.O_WRONLY), command, "-i",
                                           example.record_threads())
            self.assertEqual(status, 1)
            self.assertIn("cannot write the output: No space left", errors)

    def test_closed_pipe_is_quiet(self) -> None:
        for command in READERS:
            self.assertEqual(self.run_into(self.closed_pipe(), command, "-i",
                                           example.record_threads(), "--format", "json"), (0, ""))

    def test_closed_pipe_does_not_hide_a_gap_from_strict(self) -> None:
        trace = Encoder()
        example.loop(trace, 2000)
        trace.overflow()
        for command in READERS:
            status, _ = self.run_into(self.closed_pipe(), command, "-i", example.record(trace),
                                      "--strict")
            self.assertEqual(status, 3)


class AwkwardNames(unittest.TestCase):
    # As recorded, in JSON, and on a terminal.
    NAMES = [
        (b"a\x1b[2Jb\n", "a\x1b[2Jb\n", r"a\x1b[2Jb\x0a"),
        (b'q"u,o\\te', 'q"u,o\\te', 'q"u,o\\te'),
        ("ñ€😀".encode(), "ñ€😀", "ñ€😀"),
        (b"\xff\xc0\xafz\xe2\x82", "\ufffd\ufffd\ufffdz\ufffd\ufffd", r"\xff\xc0\xafz\xe2\x82"),
        (b"\xed\xa0\x80", "\ufffd" * 3, r"\xed\xa0\x80"),
        ("\x9b\u202e\x7f".encode(), "\x9b\u202e\x7f", r"\xc2\x9b\xe2\x80\xae\x7f"),
    ]

    def record(self, name: bytes) -> Path:
        """`name` is that of the thread, and of a file that is missing."""
        recording, trace = PerfData(), Encoder()
        recording.comm("#" * len(name))
        example.map_program(recording, example.program())
        recording.mmap("/" + "#" * len(name), 0x7000, 0x1000)
        recording.records = [record.replace(b"#" * len(name), name) for record in recording.records]
        example.loop(trace, 1)
        trace.start(0x7000)
        trace.atoms("E")
        recording.trace(bytes(trace.data))
        return recording.write(scratch() / "perf.data")

    def csv_comm(self, path: Path) -> str:
        text = run("report", "-i", path, "-s", "comm", "--format", "csv").stdout
        return list(csv.reader(text.splitlines()))[1][0]

    def test_names_stay_text(self) -> None:
        for name, in_json, shown in self.NAMES:
            with self.subTest(name):
                path = self.record(name)
                output = run_json("report", "-i", path, "-s", "comm")
                self.assertEqual(output["rows"][0]["comm"], in_json)
                self.assertEqual(output["ledger"]["gaps"][0]["dso"], "/" + in_json)
                self.assertEqual(self.csv_comm(path), shown)
                result = run("report", "-i", path, "-s", "comm")
                self.assertIn(shown, result.stdout)
                self.assertIn(shown, result.stderr)
                for command in (["script"], ["script", "--ranges"], ["info"], ["dump"]):
                    text = run(*command, "-i", path).stdout_bytes.decode()
                    self.assertIn(shown, text)
                    self.assertNotRegex(text, "[\x1b\x9b\u202e]")

    def test_csv_fields_are_not_formulas(self) -> None:
        for name in ("=1+1", "+1+1", "-1+1", "@SUM(1,2)", " =1+1"):
            self.assertEqual(self.csv_comm(self.record(name.encode())), "'" + name)
