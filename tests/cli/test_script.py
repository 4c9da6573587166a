"""`script`: branches as perf shows them, and ranges with all that lies between them."""

import csv
import re
import unittest
from pathlib import Path

from tests.support import example
from tests.support.etm import Context, Encoder, unit
from tests.support.example import (AGAIN, CALL, IRQ, RET, RETURNED, START, SVC, TAIL, VECTOR, WORK,
                                   record)
from tests.support.harness import (Argument, Json, corpus, run, run_json, run_tool, scratch,
                                   unavailable)
from tests.support.perfdata import PerfData, frames

LINE = re.compile(r" *(\S+) +(\d+) \[(\d+)\] +1 +branches\S* +(.*)")


def number(address: str | None) -> int | None:
    return None if address is None else int(address, 16)


def branches(recording: Path, *arguments: Argument) -> list[tuple[str, int | None, int | None]]:
    rows = run_json("script", "-i", recording, *arguments)["rows"]
    return [(row["type"], number(row["from"]), number(row["to"])) for row in rows]


def elements(recording: Path, *arguments: Argument) -> list[Json]:
    rows: list[Json] = run_json("script", "--ranges", "-i", recording, *arguments)["rows"]
    return rows


def columns(text: str) -> list[tuple[str, ...]]:
    """Each line but for its event's name, which perf pads to the longest in the file."""
    return [match.groups() for match in map(LINE.fullmatch, text.splitlines()) if match]


class Branches(unittest.TestCase):
    def test_taken_branches_and_a_system_call(self) -> None:
        self.assertEqual(branches(example.record_loop(2)), [
            ("trace_start", None, START), ("branch", AGAIN, WORK), ("branch", RET, RETURNED),
            ("branch", RETURNED + 4, AGAIN), ("branch", AGAIN, WORK), ("branch", RET, RETURNED),
            ("exception", SVC, None)])

    def test_fields(self) -> None:
        rows = run_json("script", "-i", example.record_loop(2))["rows"]
        dso = str(example.program())
        self.assertEqual(rows[1], {
            "type": "branch", "cpu": 0, "trace_id": 16, "comm": "example", "pid": 1000, "tid": 1000,
            "kind": "call", "from": hex(AGAIN), "from_dso": dso, "from_symbol": "_start",
            "to": hex(WORK), "to_dso": dso, "to_symbol": "work"})
        self.assertEqual([row["kind"] for row in rows[2:4]], ["return", "conditional"])
        self.assertEqual((rows[-1]["number"], rows[-1]["return_address"]), (CALL, hex(SVC + 4)))

    def test_interrupt_whose_vector_is_not_traced(self) -> None:
        for atoms_at_vector in ("", "E"):
            trace = Encoder()
            trace.start(START)
            trace.atoms("E")
            trace.exception(IRQ)
            trace.address(TAIL)
            trace.address(VECTOR, context=Context(level=1))
            trace.atoms(atoms_at_vector)
            trace.trace_on()
            trace.address(TAIL, context=Context())
            trace.atoms("E")
            recording = record(trace)
            self.assertEqual(branches(recording)[2:], [
                ("exception", TAIL, VECTOR), ("trace_start", None, TAIL), ("trace_end", RET, None)])
            self.assertRegex(run("script", "-i", recording).stdout,
                             rf"{TAIL:x} tail\+0x0 \(\S+\) => {VECTOR:x} \[unknown\]")

    def test_interrupt_at_a_branch_target_with_a_traced_handler(self) -> None:
        trace = Encoder()
        trace.start(START)
        trace.atoms("E")
        trace.exception(IRQ)
        trace.address(WORK)
        trace.address(TAIL)
        trace.atoms("E")
        self.assertEqual(branches(record(trace))[1:], [
            ("branch", AGAIN, WORK), ("exception", WORK, TAIL), ("trace_end", RET, None)])

    def test_no_branch_is_drawn_across_a_loss(self) -> None:
        trace = Encoder()
        trace.start(WORK)
        trace.atoms("E")
        trace.overflow()
        trace.start(START)
        trace.atoms("E")
        self.assertEqual(branches(record(trace)), [
            ("trace_start", None, WORK), ("trace_end", RET, None),
            ("trace_start", None, START), ("trace_end", AGAIN, None)])

    def test_filters_take_either_end(self) -> None:
        self.assertEqual(branches(example.record_loop(1), "-S", "work,tail"),
                         [("branch", AGAIN, WORK), ("branch", RET, RETURNED)])
        self.assertEqual(branches(example.record_loop(1), "--srcline", "code.s:5"),
                         [("exception", SVC, None)])
        rows = run_json("script", "-i", example.record_threads(), "--pid", 10, "-C", "1-2")["rows"]
        self.assertEqual(([row["comm"] for row in rows]), ["helper"] * 31)

    def test_top_leaves_the_ledger_whole(self) -> None:
        output = run_json("script", "-i", example.record_threads(), "--top", 300)
        self.assertEqual((len(output["rows"]), output["ledger"]["instructions"]), (300, 7785))

    def test_text_json_and_csv_agree(self) -> None:
        source = ("-i", corpus("linux-processes/fib/trace1"))
        wanted = [(row["from"] or "0x0", row["to"] or "0x0")
                  for row in run_json("script", *source)["rows"]]
        table = csv.DictReader(run("script", *source, "--format", "csv").stdout.splitlines())
        self.assertEqual([(row["from"] or "0x0", row["to"] or "0x0") for row in table], wanted)
        text = re.findall(r"branches\S* +(\w+) .* => +(\w+) ", run("script", *source).stdout)
        self.assertEqual([("0x" + start, "0x" + end) for start, end in text], wanted)
        self.assertGreater(len(wanted), 5000)


class AgainstPerf(unittest.TestCase):
    def both(self, *arguments: Argument) -> tuple[list[tuple[str, ...]], list[tuple[str, ...]]]:
        theirs = run_tool("perf", "script", "-f", "--itrace=b", *arguments, status=None)
        if not columns(theirs.stdout):
            unavailable("this perf cannot decode CoreSight trace")
        return columns(run("script", *arguments).stdout), columns(theirs.stdout)

    def test_symbols(self) -> None:
        trace, recording = Encoder(), PerfData(per_thread=True)
        example.loop(trace, 50)
        example.loop(trace, 1)
        recording.comm("example")
        example.map_program(recording, example.program())
        recording.trace(frames(0x10, bytes(trace.data)), flags=0)
        ours, theirs = self.both("-i", recording.write(scratch() / "perf.data"))
        self.assertEqual(ours[:154], theirs[:154])
        self.assertIn("tail+0x4", ours[2][3])

    def real(self, name: str) -> tuple[list[str], list[str]]:
        """Without symbols, which perf 6.1 cannot read from .gnu_debugdata."""
        ours, theirs = (
            [re.sub(r" \S+ \(", " (", " ".join(line)) for line in lines] for lines in
            self.both("-i", corpus(f"simpleperf-etm/{name}"),
                      "--symfs", corpus("simpleperf-etm/symfs")))
        return ours, theirs

    def test_filtered_recording(self) -> None:
        ours, theirs = self.real("perf_etm.data")
        self.assertEqual(ours[:208], theirs[:208])
        # perf 6.1 drops the branch with which a file ends: here, main's return.
        self.assertRegex("\n".join(ours[208:]), r"^[^\n]* 582b2b10b0 .* => +0 [^\n]*$")

    def test_unfiltered_recording(self) -> None:
        ours, theirs = self.real("auxinfo-v0/perf.data")
        # perf 6.1 has no line for the page fault on the program's first instruction.
        self.assertRegex(ours[0], "5a7482a000 .* => ffffffbefe7fc400 ")
        self.assertEqual(ours[1:], theirs[-209:])


class Ranges(unittest.TestCase):
    def test_ranges_and_marks_in_order(self) -> None:
        trace = Encoder(unit("ete1.3", "cycles", "timestamps", "context_id"))
        trace.start(START, Context(context_id=1000), threshold=4)
        trace.timestamp(77)
        trace.atoms("E")
        trace.cycles(9)
        trace.event(5)
        trace.instrumentation(0, 42)
        trace.transaction("commit")
        trace.exception(IRQ)
        trace.address(TAIL)
        trace.address(0x5000)
        trace.atoms("E")
        rows = elements(record(trace))
        wanted: list[Json] = [
            {"type": "context", "traced": False, "exception_level": None},
            {"type": "trace_on", "cpu": 0, "trace_id": 16},
            {"type": "context", "context_id": 1000, "vmid": None, "exception_level": 0,
             "security": "non_secure", "is_64_bit": True, "comm": "example"},
            {"type": "timestamp", "value": 77},
            {"type": "range", "start": hex(START), "end": hex(RETURNED), "instructions": 2,
             "taken": True, "isa": "A64", "pid": 1000, "tid": 1000, "symbol": "_start"},
            {"type": "cycles", "value": 9},
            {"type": "event", "value": 5},
            {"type": "instrumentation", "value": 42},
            {"type": "transaction", "state": "commit"},
            {"type": "range", "start": hex(WORK), "end": hex(TAIL), "instructions": 2},
            {"type": "exception", "number": IRQ, "address": hex(TAIL), "symbol": "tail"},
            {"type": "target", "value": "0x5000"},
            {"type": "gap", "reason": "unmapped", "address": "0x5000"},
        ]
        self.assertEqual([row["type"] for row in rows], [row["type"] for row in wanted])
        self.assertEqual(
            [{key: row[key] for key in some} for row, some in zip(rows, wanted)], wanted
        )
        text = run("script", "--ranges", "-i", record(trace)).stdout.splitlines()
        self.assertEqual([line.split()[3] for line in text], [row["type"] for row in wanted])
        self.assertRegex(text[4], r"range +410000-410008    2 E A64 _start\+0x0 \(")

    def test_a_range_across_two_mappings_is_one(self) -> None:
        recording, trace = PerfData(), Encoder()
        recording.mmap(str(example.program()), START, TAIL - START, 0x10000)
        recording.mmap(str(example.program("second")), TAIL, 0x100, 0x10000 + TAIL - START)
        trace.start(WORK)
        trace.atoms("E")
        recording.trace(bytes(trace.data))
        rows = elements(recording.write(scratch() / "perf.data"))
        self.assertEqual(
            [
                (row["start"], row["end"], row["instructions"])
                for row in rows
                if row["type"] == "range"
            ],
            [(hex(WORK), hex(RET + 4), 4)],
        )

    def test_totals_equal_the_report(self) -> None:
        source = corpus("opencsd/snapshots/juno_r1_1")
        output = run_json("script", "--ranges", "-i", source)
        self.assertEqual(sum(row.get("instructions", 0) for row in output["rows"]), 40246)
        self.assertEqual(output["ledger"], run_json("report", "-i", source)["ledger"])
