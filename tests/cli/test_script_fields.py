"""`script -F`, JSON Lines and `--context`."""

import csv
import json
import re
import unittest
from pathlib import Path

from tests.cli.test_latency import entries
from tests.cli.test_terminal import on_terminal
from tests.support import example
from tests.support.assembly import assemble
from tests.support.etm import Context, Encoder, unit
from tests.support.example import AGAIN, RET, START, SVC, TAIL, WORK
from tests.support.harness import (Argument, Json, corpus, need_feature, run, run_json, run_tool,
                                   scratch, unavailable, version_of)
from tests.support.kernel_cases import Kernel
from tests.support.perfdata import PerfData, frames

WILD = 0x4141414140
INSTRUCTION_FAULT = 11


def lines(path: Path, *options: Argument) -> list[str]:
    return run("script", "-i", path, *options).stdout.splitlines()


def rows(path: Path, *options: Argument) -> list[Json]:
    found: list[Json] = run_json("script", "-i", path, *options)["rows"]
    return found


class Choice(unittest.TestCase):
    def test_lines_are_those_of_perf(self) -> None:
        trace, recording = Encoder(), PerfData(per_thread=True)
        example.loop(trace, 5)
        example.loop(trace, 1)
        recording.comm("example")
        example.map_program(recording, example.program())
        recording.trace(frames(0x10, bytes(trace.data)), flags=0)
        path = recording.write(scratch() / "perf.data")
        for fields in ("ip", "comm,pid,tid,ip,sym,addr,flags", "pid,ip,dso,addr", "addr,sym,symoff",
                       "tid,period,ip,insn"):
            theirs = run_tool("perf", "script", "-f", "--itrace=b", "-i", path, "-F", fields,
                              status=None).stdout.splitlines()
            if not theirs:
                unavailable("this perf cannot decode CoreSight trace")
            ours = lines(path, "-F", fields)
            if version_of("perf") > (6, 1):
                # Its columns are wider than those of 6.1, which ours have.
                ours, theirs = ([" ".join(row.split()) for row in each] for each in (ours, theirs))
            self.assertEqual(ours[:15], theirs[:15], fields)

    def test_changes_to_the_defaults(self) -> None:
        path = example.record_loop(1)
        self.assertEqual(lines(path, "-F", "-dso,-period", "--fields=-EVENT, +pid")[1].split(),
                         ["example", "1000/1000", "[000]", f"{AGAIN:x}", "_start+0x4", "=>",
                          f"{WORK:x}", "work+0x0"])
        self.assertEqual(lines(path, "-F", "+sym"), lines(path))
        self.assertEqual(lines(path, "-F", "+cpu", "-Fip", "-F+sym")[1].split(),
                         [f"{AGAIN:x}", "_start"])

    def test_times_in_text_are_those_in_json(self) -> None:
        """Most rows change only the last digits of the one before."""
        trace = Encoder(unit("timestamps"))
        recording = PerfData([trace.unit])
        recording.time_conv(0, 1, 0)
        example.map_program(recording, example.program())
        trace.start(AGAIN)
        for time in (999_999_990, 1_000_000_005, 1_000_009_999, 1_000_010_000, 1_000_009_000, 5,
                     123_456_000_000_007, 123_456_000_054_321, 123_456_000_054_400):
            trace.atoms("EE")
            trace.address(AGAIN + 4)
            trace.atoms("E")
            trace.timestamp(time)
        recording.trace(bytes(trace.data))
        path = recording.write(scratch() / "perf.data")
        times = [row["time_ns"] for row in rows(path)]
        self.assertGreater(len(set(times)), 15)
        self.assertEqual(lines(path, "-F", "time"),
                         [f"{time // 10**9:5}.{time % 10**9:09}: " for time in times])

    def test_tables_have_the_chosen_columns(self) -> None:
        path = example.record_loop(1)
        self.assertEqual(rows(path, "-F", "tid,ip,sym,symoff")[1], {
            "type": "branch", "tid": 1000, "from": hex(AGAIN), "from_symbol": "_start",
            "from_symoff": 4})
        self.assertEqual(lines(path, "-F", "flags,addr,sym", "--format", "csv")[:3:2],
                         ["type,kind,to,to_symbol", f"branch,call,{WORK:#x},work"])
        self.assertEqual(rows(path, "-F", "+srcline")[1].keys() - rows(path)[1].keys(),
                         {"from_srcline", "to_srcline"})

    def test_wrong_usage_names_the_cause(self) -> None:
        for options, words in (("-F ip,+sym", "has both"), ("-F symm", "did you mean 'sym'"),
                               ("-F +brstack", "the fields are comm, pid"),
                               ("-F ,", "needs a list"), ("-F +", "there is no field"),
                               ("-F ip --call-trace", "--format csv"),
                               ("--context user --call-trace", "report -g"),
                               ("--context nmi", "the contexts are user, task")):
            result = run("script", "-i", example.record_loop(1), *options.split(), status=2)
            self.assertIn(words, result.stderr)
            self.assertEqual(result.stdout, "")


class Names(unittest.TestCase):
    def test_a_system_call_and_a_wild_jump_are_told_apart(self) -> None:
        kernel = Kernel("user: mov x8, #64; svc #0; back: blr x1")
        trace = kernel.start("user", level=0).trace
        trace.exception(example.CALL)
        trace.address(kernel.address("back"))
        trace.trace_on()
        trace.address(kernel.address("back"))
        trace.atoms("E")
        trace.address(WILD)
        trace.exception(INSTRUCTION_FAULT)
        trace.address(WILD)
        path = kernel.write()
        self.assertEqual([line.split() for line in lines(path, "-F", "flags,ip,addr,name")[1:]], [
            ["syscall", "10004", "=>", "0", "exception=sys_write"],
            ["tr", "strt", "0", "=>", "10008"], ["call", "10008", "=>", f"{WILD:x}"],
            ["int", f"{WILD:x}", "=>", "0", "exception=instruction_fault"]])
        self.assertNotIn("exception=", "".join(lines(path)))
        self.assertIn("exception=sys_write", on_terminal("script", "-i", path, "--color=never"))


class Code(unittest.TestCase):
    def setUp(self) -> None:
        need_feature("capstone")

    def test_a_branch_has_its_lines_and_its_instruction(self) -> None:
        path = example.record_loop(1)
        source = example.program().parent / "code.s"
        row = rows(path, "-F", "+srcline,+insn,+disasm,+srccode")[1]
        self.assertEqual([row[key] for key in ("from_srcline", "to_srcline", "insn", "disasm")],
                         [f"{source}:2", f"{source}:7", "05 00 00 94", f"bl #{WORK:#x}"])
        self.assertEqual(row["srccode"], ".Lagain:\tbl work")
        self.assertEqual(lines(path, "-F", "ip,addr,srcline,disasm,srccode")[1:3], [
            f"{AGAIN:17x} code.s:2 => {WORK:16x} code.s:7\tbl #{WORK:#x}",
            "|2        .Lagain:\tbl work"])
        self.assertEqual(lines(path, "-F", "ip,disasm")[-1], f"{SVC:17x}\tsvc #0")

    def test_ranges_have_every_instruction_that_objdump_has(self) -> None:
        dump = run_tool("aarch64-linux-gnu-objdump", "-d", example.program()).stdout
        known = {int(address, 16): (bytes.fromhex(word)[::-1].hex(" "), mnemonic) for
                 address, word, mnemonic in re.findall(r"(?m)^ +(\w+):\t(\w+) \t(\S+)", dump)}
        options = ("--ranges", "-F", "+insn,+disasm,+srcline")
        code = [each for row in rows(example.record_loop(1), *options)
                for each in row.get("code", [])]
        ran = [START, AGAIN, *range(WORK, RET + 4, 4), *range(AGAIN + 4, SVC + 4, 4)]
        self.assertEqual([(int(each["address"], 16), each["insn"]) for each in code],
                         [(address, known[address][0]) for address in ran])
        self.assertEqual([each["disasm"].split()[0] for each in code[1:]],
                         [known[address][1] for address in ran[1:]])
        text = lines(example.record_loop(1), *options)
        self.assertEqual([line.split(None, 2) for line in text if "insn:" in line], [
            [each["address"][2:], Path(each["srcline"]).name,
             f"insn: {each['insn']}\t{each['disasm']}"] for each in code])
        table = csv.DictReader(lines(example.record_loop(1), *options, "--format", "csv"))
        self.assertEqual([each for row in table for each in json.loads(row["code"] or "[]")], code)

    def test_a_range_across_two_files_has_the_bytes_of_each(self) -> None:
        recording, trace = PerfData(), Encoder()
        other = example.link(example.SOURCE.replace("tail:\tnop", "tail:\tyield"), "other")
        recording.mmap(str(example.program()), START, TAIL - START, 0x10000)
        recording.mmap(str(other), TAIL, 0x100, 0x10000 + TAIL - START)
        trace.start(WORK)
        trace.atoms("E")
        recording.trace(bytes(trace.data))
        found = rows(recording.write(scratch() / "perf.data"), "--ranges", "-F", "+disasm")
        self.assertEqual([[each["disasm"] for each in row["code"]]
                          for row in found if "code" in row], [["nop", "nop"], ["yield", "ret"]])

    def test_code_at_two_addresses_shows_each_target(self) -> None:
        recording, trace = PerfData(), Encoder()
        for base in START, 2 * START, START:
            example.map_program(recording, example.program(), base)
            trace.start(base)
            trace.atoms("EE")
        recording.trace(bytes(trace.data))
        path = recording.write(scratch() / "perf.data")
        wanted = [(base + 4, base + 24) for base in (START, 2 * START, START)]
        self.assertEqual([line for line in lines(path, "-F", "ip,addr,disasm") if "bl" in line],
                         [f"{at:17x} => {to:16x}\tbl #{to:#x}" for at, to in wanted])
        self.assertEqual(lines(path, "-F", "ip,addr")[1::3],
                         [f"{at:17x} => {to:16x}" for at, to in wanted])

    def test_thumb(self) -> None:
        code = assemble("t32", START, "movs r0, #1; mov.w r1, #256; b 1f; nop; 1: bx lr")
        recording, trace = PerfData(), Encoder()
        recording.mmap(str(code.elf), START, len(code.data), code.file_offset())
        trace.start(START, Context(is_64_bit=False), thumb=True)
        trace.atoms("EE")
        recording.trace(bytes(trace.data))
        path = recording.write(scratch() / "perf.data")
        self.assertEqual([row["disasm"] for row in rows(path, "-F", "disasm")],
                         [None, f"b #{START + 10:#x}", "bx lr"])
        self.assertEqual([each["disasm"].split()[0] for row in rows(path, "--ranges", "-F+disasm")
                          for each in row.get("code", [])], ["movs", "mov.w", "b", "bx"])


class JsonLines(unittest.TestCase):
    def test_each_line_is_a_row_of_the_json(self) -> None:
        for path, options in ((example.record_threads(), "--last 2000"), (entries(), "--ranges"),
                              (entries(), "--ranges -F +disasm,+srcline"),
                              (entries(), "--call-ret-trace"), (entries(), "--top 0")):
            listed = lines(path, *options.split(), "--format", "jsonl")
            self.assertEqual(list(map(json.loads, listed)), rows(path, *options.split()), options)

    def test_the_ledger_goes_to_standard_error(self) -> None:
        result = run("script", "-i", corpus("opencsd/snapshots/juno_r1_1"), "--format", "jsonl",
                     "--strict", status=3)
        self.assertIn("40,246 instructions", result.stderr)
        self.assertTrue(all("type" in json.loads(line) for line in result.stdout.splitlines()))

    def test_other_commands_refuse_it(self) -> None:
        self.assertIn("--format takes text|json|csv,",
                      run("report", "--format", "jsonl", status=2).stderr)


class Contexts(unittest.TestCase):
    def test_ranges_have_the_instructions_that_the_report_has(self) -> None:
        for context in "user", "task", "softirq", "hardirq", "user,hardirq":
            report = run_json("report", "-i", entries(), "--context", context)["rows"]
            listed = rows(entries(), "--ranges", "--context", context)
            self.assertEqual(sum(row.get("instructions", 0) for row in listed),
                             sum(row["instructions"] for row in report), context)

    def test_a_branch_passes_by_either_end(self) -> None:
        found = [(row["from_symbol"], row["to_symbol"])
                 for row in rows(entries(), "--context", "softirq")]
        self.assertEqual(found, [
            ("el1_interrupt", "__do_softirq"), ("__do_softirq", "receive"), ("receive", "receive"),
            ("receive", "vectors"), ("leave", "receive"), ("receive", "__do_softirq"),
            ("__do_softirq", "el1_interrupt")])

    def test_from_the_end(self) -> None:
        whole = lines(entries(), "--context", "hardirq")
        self.assertEqual(lines(entries(), "--context", "hardirq", "--last", 7), whole[-7:])
        self.assertEqual(lines(entries(), "--context", "hardirq", "--reverse"), whole[::-1])
