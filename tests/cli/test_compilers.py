"""Each format for compilers and coverage, read by the tool that it is for."""

import functools
import json
import re
import shutil
import unittest
from pathlib import Path

from tests.support import emulate
from tests.support.harness import (Argument, Result, corpus, need_tool, run, run_json, run_tool,
                                   scratch)

SOURCE = emulate.PROGRAMS / "profiled.c"
CLANG = ("--target=aarch64-linux-gnu", "-O2", "-g", "-fdebug-info-for-profiling")


@functools.cache
def logged(program: Path) -> emulate.Recording:
    return emulate.record([program])


def recorded(program: Path) -> Path:
    return logged(program).path


@functools.cache
def by_clang() -> Path:
    """Not position-independent, so that its addresses are not its offsets."""
    program = scratch() / "profiled"
    run_tool("clang", *CLANG, "-no-pie", "-Wl,--build-id", "-o", program, SOURCE)
    return program


def export(form: str, recording: Path, *options: Argument) -> tuple[Path, Result]:
    path = scratch() / "out"
    return path, run("export", "--to", form, "-i", recording, "-o", path, *options)


def locations(profile: str) -> dict[tuple[str, ...], list[str]]:
    """The counts and callees in a sample profile, by the inlined calls that lead to them."""
    found: dict[tuple[str, ...], list[str]] = {}
    stack: list[str] = []
    for line in profile.splitlines():
        del stack[len(line) - len(line.lstrip()):]
        if re.match(r" +[\d.]+: \d", line):
            place, *counts = line.split()
            found[(*stack, place)] = counts
        else:
            stack.append(re.sub(r"(:\d+)+$", "", line.strip()))
    return found


def symbolized(recording: emulate.Recording, program: Path,
               functions: tuple[str, ...]) -> dict[tuple[str, ...], int]:
    """The most executions of an instruction at each location, keyed as by locations()."""
    executed = {instruction.place.address: instruction.count
                for instruction in recording.log.instructions
                if instruction.place.path == str(program)}
    listing = run_tool("llvm-objdump", f"--disassemble-symbols={','.join(functions)}", program)
    addresses = [f"0x{text}" for text in re.findall(r"(?m)^ +(\w+): ", listing.stdout)]
    counts: dict[tuple[str, ...], int] = {}
    for answer in json.loads(run_tool("llvm-symbolizer", "--output-style=JSON", "-e", program,
                                      *addresses).stdout):
        frames = answer["Symbol"][::-1]
        if not frames[-1]["Line"]:
            continue
        path = [frames[0]["FunctionName"]]
        for frame, callee in zip(frames, [*(f" {f['FunctionName']}" for f in frames[1:]), ""]):
            base = 0 if frame["Discriminator"] & 1 else frame["Discriminator"] >> 1 & 31
            offset = frame["Line"] - frame["StartLine"]
            path.append(f"{offset}.{base}:{callee}" if base else f"{offset}:{callee}")
        counts[tuple(path)] = max(counts.get(tuple(path), 0),
                                  executed.get(int(answer["Address"], 16), 0))
    return counts


class Compilers(unittest.TestCase):
    def test_llvm_profile_is_used_by_clang(self) -> None:
        path, _ = export("llvm", recorded(by_clang()))
        shown = run_tool("llvm-profdata", "show", "--sample", path).stdout
        self.assertRegex(shown, r"Function: common: \d+, 996, ")
        self.assertRegex(shown, r"inlined callee: scale(.|\n)*inlined callee: clamp")
        self.assertRegex(shown, r"1000, calls: common:996 rare:4")
        result = run_tool("clang", *CLANG, f"-fprofile-sample-use={path}", "-S", "-emit-llvm",
                          "-Rpass-analysis=sample-profile", "-o", "-", SOURCE)
        self.assertIn('"function_entry_count", i64 997', result.stdout)
        self.assertRegex(result.stderr, r"profiled.c:40:\d+: remark: Applied 1000 samples")

    def test_llvm_counts_are_those_of_the_log_placed_by_llvm_symbolizer(self) -> None:
        recording = logged(by_clang())
        found = locations(export("llvm", recording.path)[0].read_text())
        functions = ("main", "common", "rare")
        expected = symbolized(recording, by_clang(), functions)
        self.assertEqual({place: int(counts[0]) for place, counts in found.items()
                          if place[0] in functions}, expected)
        self.assertEqual((expected["common", "2: scale", "2:"], expected["main", "7:"]), (996, 0))
        self.assertEqual(found["rare", "2:"], ["4", "printf:4"])

    def test_each_binary_gets_a_profile_and_one_without_lines_a_warning(self) -> None:
        path, result = export("llvm", recorded(by_clang()))
        self.assertIn(f"{path} is for {by_clang()}\n", result.stderr)
        self.assertRegex(result.stderr, r"warning: \S+/libc.so.6 has no line information")
        self.assertNotIn(f"warning: {by_clang()}", result.stderr)
        shown = run_tool("llvm-profdata", "show", "--sample", f"{path}.libc.so.6").stdout
        self.assertRegex(shown, r"Function: \w*printf: \d+, 4, ")
        alone, _ = export("llvm", recorded(by_clang()), "--dsos", "profiled")
        self.assertEqual(list(alone.parent.iterdir()), [alone])
        self.assertEqual(alone.read_text(), path.read_text())

    def test_autofdo_is_read_by_create_gcov(self) -> None:
        for linking in ("-no-pie", "-pie"):
            program = emulate.build("profiled.c", "-gdwarf-4", linking)
            path, _ = export("autofdo", recorded(program))
            gcov = path.with_name("afdo")
            run_tool("create_gcov", "--profiler=text", f"--profile={path}", f"--binary={program}",
                     f"--gcov={gcov}", "--gcov_version=2")
            dump = run_tool("dump_gcov", "--gcov_version=2", gcov).stdout
            self.assertRegex(dump, r"common total:\d+ head:996")
            self.assertIn("common:996", dump)

    def test_autofdo_warns_of_dwarf_5(self) -> None:
        for flags, warns in ((), True), (("-gdwarf-4", "-pie"), False):
            _, result = export("autofdo", recorded(emulate.build("profiled.c", *flags)))
            self.assertEqual("has DWARF 5" in result.stderr, warns, flags)

    def test_gcc_profile_is_used_by_gcc(self) -> None:
        path, _ = export("gcc", recorded(emulate.build("profiled.c")))
        result = run_tool("aarch64-linux-gnu-gcc", "-O2", "-g", f"-fauto-profile={path}", "-Werror",
                          "-fdump-ipa-afdo=afdo", "-S", "-o", "-", SOURCE, cwd=path.parent)
        dump = (path.parent / "afdo").read_text()
        self.assertRegex(dump, r"Indirect call counter all: 1000, 1 values: \[\d+:996\]")
        self.assertIn("indirect call loop depth: 1 freq:1000.00", dump)
        self.assertRegex(dump, r"never/\d+ .*\n +freq:0.00 ")
        # The indirect call has become a test for its usual target, and a direct call.
        self.assertRegex(result.stdout, r"\bbl\s+common\b")

    def test_ranges_and_branches_equal_those_of_simpleperf(self) -> None:
        folder = corpus("simpleperf-etm")
        for recording, expected in (("perf_etm", "perf_inject"),
                                    ("perf_for_small_binary", "perf_inject_small")):
            path, _ = export("autofdo", folder / f"{recording}.data", "--symfs", folder / "symfs")
            text = (folder / "expected" / f"{expected}.data").read_text()
            ours, theirs = path.read_text().split(), text[:text.index("//")].split()
            # simpleperf gives 0 for every indirect target, and this return goes to traced code.
            self.assertEqual(ours, [line.replace("1088->0:", "1088->10a4:") for line in theirs])

    def test_bolt_profile_is_read_by_perf2bolt(self) -> None:
        program = emulate.build("profiled.c", "-no-pie", "-Wl,--emit-relocs")
        path, _ = export("bolt", recorded(program))
        fdata = path.with_name("fdata")
        # It tells by its own name what it is to do.
        tool = path.with_name("perf2bolt")
        tool.symlink_to(shutil.which("perf2bolt-16") or need_tool("perf2bolt-19"))
        result = run_tool(tool, "--pa", "-p", path, "-o", fdata, program)
        # BOLT has no blocks for the PLT, which the program goes through seven times.
        self.assertRegex(result.stdout,
                         r"traces mismatching disassembled function contents: [0-7] ")
        self.assertRegex(fdata.read_text(), r"1 main \w+ 1 common/\S+ 0 0 996\n")
        # The loop's test of argc always goes the same way.
        self.assertRegex(fdata.read_text(), r"1 main \w+ 1 main \w+ 0 1000\n")

    def test_coverage_equals_that_of_gcov(self) -> None:
        counted = emulate.build("profiled.c", "-O0", "--coverage")
        run_tool("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", counted)
        listing = run_tool("aarch64-linux-gnu-gcov", "--stdout", "-b", "-c",
                           *counted.parent.glob("*.gcda")).stdout
        expected = {int(line): 0 if "#" in count else int(count) for count, line
                    in re.findall(r"^ *([\d#]+)\*?: *(\d+):", listing, re.MULTILINE)}
        path, _ = export("lcov", recorded(emulate.build("profiled.c", "-O0")))
        text = path.read_text()
        found = {int(line): int(count) for line, count in re.findall(r"\bDA:(\d+),(\d+)", text)}
        self.assertEqual({line: found.get(line) for line in expected}, expected)
        lines = SOURCE.read_text().splitlines()
        self.assertLessEqual({lines[line - 1] for line in found.keys() - expected.keys()},
                             set("{}"))
        branches = re.findall(r"branch +\d+ (?:taken (\d+)|never)", listing)
        self.assertCountEqual(re.findall(r"BRDA:\d+,0,\d+,(\d*)", text), branches)
        summary = run_tool("genhtml", "--branch-coverage", "-o", path.with_name("html"),
                           path).stdout
        self.assertIn("(5 of 6 functions)", summary)
        self.assertIn(f"of {len(branches)} branches", summary)

    def test_coverage_counts_calls_and_not_turns_of_a_loop(self) -> None:
        source = scratch() / "length.c"
        source.write_text("__attribute__((noipa)) void skip(volatile char *p) { while (*p++); }\n"
                          'int main(void) { skip("0123456789"); skip("01234"); }\n')
        program = source.with_name("length")
        run_tool("aarch64-linux-gnu-gcc", "-O2", "-g", "-o", program, source)
        self.assertIn("\nFNDA:2,skip\n", export("lcov", recorded(program))[0].read_text())

    def test_coverage_of_optimised_code_keeps_the_rules_of_lcov_2(self) -> None:
        text = export("lcov", recorded(emulate.build("profiled.c")))[0].read_text()
        self.assertIn("\nFNDA:996,scale\n", text)
        self.assertIn("\nFNDA:0,never\n", text)
        program = scratch() / "classes"
        run_tool("aarch64-linux-gnu-g++", "-O2", "-g", "-o", program,
                 SOURCE.with_name("classes.cc"))
        records = export("lcov", recorded(program))[0].read_text().split("end_of_record")
        self.assertGreater(len(records), 10)
        for record in records:
            lines = {int(line): int(count) for line, count in re.findall(r"\nDA:(.*),(.*)", record)}
            functions = re.findall(r"\nFN:(\d+),(.*)\nFNDA:(\d+),", record)
            self.assertEqual(len({name for _, name, _ in functions}), len(functions))
            starts = sorted({int(line) for line, _, _ in functions})
            called = {int(line) for line, _, count in functions if int(count)}
            for start, end in zip(starts, [*starts[1:], 1 << 32]):
                self.assertEqual(any(lines[line] for line in lines if start <= line < end),
                                 start in called, (record[:100], start))
            branches = re.findall(r"\nBRDA:(\d+),0,\d+,(.*)", record)
            self.assertEqual({int(line) for line, count in branches if count not in "-0"},
                             {int(line) for line, _ in branches if lines[int(line)]})

    def test_perf_data_equals_what_perf_synthesises(self) -> None:
        recording = emulate.record([emulate.build("profiled.c", "-static")]).path
        path, _ = export("perf", recording)

        def samples(every: int, *options: Argument) -> list[list[str]]:
            text = run_tool("perf", "script", "-F", "comm,period,ip,sym,brstack", *options).stdout
            lines = [line for line in text.splitlines() if line.split(None, 2)[1] != "0"]
            return [re.sub(r"(0x\w+/0x\w+)\S*", r"\1", line).split()[2:]
                    for line in lines[every - 1::every]]

        # At each system call perf takes a sample of what is left of the period, and starts afresh.
        # So it is asked for every instruction, and those extra samples have a period of 0.
        ours, theirs = samples(1, "-i", path), samples(1000, "-i", recording, "--itrace=i1il64")
        self.assertGreater(len(ours), 20)
        self.assertEqual([int(sample[0], 16) for sample in ours],
                         emulate.perf_addresses(recording)[999::1000])
        self.assertGreater(sum(len(sample) == 2 + 64 for sample in ours), 15)
        for our, their in zip(ours, theirs, strict=True):
            self.assertEqual(our[:2], their[:2])
            # perf also lists the branch that ends the sampled block, which has yet to run.
            self.assertIn(" ".join(our[2:-1]), " ".join(their[2:]))
        ledger = run_json("report", "-i", path)["ledger"]
        self.assertEqual((ledger["samples"], ledger["emulated"]), (len(ours), True))
