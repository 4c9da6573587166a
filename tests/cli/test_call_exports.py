"""Callgrind's format against `callgrind_annotate`; names, depth and time in Perfetto's."""

import re
import unittest
from collections import Counter
from pathlib import Path

from tests.support import example
from tests.support.emulate import PROGRAMS, build, record
from tests.support.etm import Context, Encoder, unit
from tests.support.harness import Argument, Json, need_tool, run, run_json, run_tool, scratch
from tests.support.timeline import packets, read_timeline

TIMED = ("-e", "cs_etm/cycacc,timestamp/u")


def export(path: Path, to: str, *options: Argument) -> Path:
    output = scratch() / f"out.{to}"
    run("export", "-i", path, "--to", to, "-o", output, *options)
    return output


def annotate(path: Path, *options: str) -> str:
    result = run_tool(need_tool("callgrind_annotate"), "--threshold=100", "--show-percs=no",
                      *options, path, cwd=path.parent)
    if result.stderr:
        raise AssertionError(result.stderr)
    return result.stdout


def annotated(path: Path, *options: str) -> Counter[tuple[str, str, int, int]]:
    """The file's base name, the name, the instructions and the cycles of each function."""
    rows = re.findall(r"^ *([\d,.]+) +([\d,.]+) +\S+?:(.*) \[(.*)\]$",
                      annotate(path, "--auto=no", *options), re.MULTILINE)
    return Counter((Path(dso).name, name, number(instructions), number(cycles))
                   for instructions, cycles, name, dso in rows
                   if name != "[threads]" and number(instructions))


def number(text: str) -> int:
    return int(text.replace(",", "").replace(".", "0"))


def reported(report: Json, prefix: str) -> Counter[tuple[str, str, int, int]]:
    def name(row: Json) -> str:
        file = Path(row["dso"] or "").name
        if row["symbol"] is None:
            return f"[{file.strip('[]')}]"
        return f"[{file}+{row['symbol']}]" if row["symbol"].startswith("0x") else str(row["symbol"])

    return Counter((Path(row["dso"] or "???").name, name(row), row[prefix + "instructions"],
                    row[prefix + "cycles"])
                   for row in report["rows"] if row[prefix + "instructions"])


class Callgrind(unittest.TestCase):
    def test_own_and_inclusive_costs_are_the_reports(self) -> None:
        """With recursion, tail calls, longjmp, signals, threads and stripped libraries."""
        commands: list[list[str | Path]] = [[build("stacks.c"), "spread", "library"],
                                            [build("tasks.c", "-pthread")]]
        for command in commands:
            path = record(command, *TIMED).path
            report = run_json("report", "--children", "-i", path)
            profile = export(path, "callgrind")
            self.assertGreater(len(report["rows"]), 50)
            self.assertEqual(annotated(profile), reported(report, ""))
            self.assertEqual(annotated(profile, "--inclusive=yes"), reported(report, "total_"))
            self.assertRegex(annotate(profile, "--auto=no"),
                             rf"{report['ledger']['instructions']:,} +[\d,]+ +PROGRAM TOTALS")

    def test_lines_and_calls_stand_beside_the_source(self) -> None:
        path = record([build("regresses.c")]).path
        text = annotate(export(path, "callgrind"))
        source = (PROGRAMS / "regresses.c").read_text().splitlines()
        rows = run_json("report", "-i", path, "--sort", "srcline", "-S", "handle,check")["rows"]
        self.assertGreater(len(rows), 3)
        for row in rows:
            line = source[int(row["srcline"].rpartition(":")[2]) - 1]
            self.assertRegex(text, rf"(?m)^ *{row['instructions']:,} +{re.escape(line)}$")
        self.assertRegex(text, r"check\(.*\n *500 +=> .*regresses.c:check \(100x\)")
        self.assertIn("emulated, not from hardware", text)

    def test_a_name_cannot_be_taken_for_a_number(self) -> None:
        profile = export(example.calling(("(1) f",)), "callgrind")
        self.assertIn(":(1) f [", annotate(profile, "--auto=no"))


def descending(depth: int) -> Path:
    """A function that calls itself, and returns all the way. Each timestamp is 0."""
    program = example.link("f: cbz x0, 1f; bl f; 1: ret\n.type f, %function; .size f, . - f\n")
    trace = Encoder(unit("timestamps"))
    trace.start(example.TEXT, Context())
    trace.timestamp(0)
    trace.atoms("NE" * depth + "EE")
    for _ in range(depth):
        trace.address(example.TEXT + 8)
        trace.atoms("E")
    trace.timestamp(0)
    return example.record(trace, path=program)


class Perfetto(unittest.TestCase):
    def test_a_process_has_the_name_of_its_last_exec(self) -> None:
        first = build("execs.c", "-static")
        second = build("execs.c", "-static", "-Wl,-Ttext-segment=0x800000", name="second")
        for options in TIMED, ():
            timeline = export(record([first, second], *options).path, "perfetto")
            named = [fields["process_name"] for _, fields in packets(timeline)
                     if "process_name" in fields]
            self.assertEqual(set(named), {"second"})
            tracks = {name.split()[0] for name in read_timeline(timeline)}
            self.assertIn("second", tracks)

    def test_deep_calls_and_timestamps_of_zero(self) -> None:
        path = descending(600)
        result = run("export", "-i", path, "--to", "perfetto", "-o", path.with_name("out"))
        self.assertIn("all timestamps are 0", result.stderr)
        self.assertIn("more than 250 deep", result.stderr)
        slices = read_timeline(path.with_name("out"))["example 1000 (stack 0)"]
        self.assertEqual([(s.name, s.depth, s.start, s.end) for s in slices],
                         [("f" if depth < 250 else "[deeper]", depth, 2 * depth, 1802 - depth)
                          for depth in range(251)])
