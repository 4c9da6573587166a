"""perf's commands and options either work or name their replacement."""

import functools
import re
import unittest
from pathlib import Path

from tests.support import emulate, example
from tests.support.harness import (ROOT, SIGHTLINE, Result, need_tool, run, run_tool, scratch,
                                   unavailable, version_of)

PERF_OPTION = re.compile(r"^ +(?:(-\w),? )?(--[\w-]+)?", re.MULTILINE)


def need_perf_6_1() -> None:
    if version_of("perf") != (6, 1):
        unavailable("the options are those of perf 6.1")


@functools.cache
def recording() -> Path:
    return example.record_loop()


def read(line: str, status: int = 0) -> Result:
    command, *options = line.split()
    return run(command, "-i", recording(), *options, status=status)


class Coverage(unittest.TestCase):
    def test_no_option_of_perf_is_unknown(self) -> None:
        need_perf_6_1()
        # Under a sanitizer a process is slow to start, so there a part of the options will do.
        step = 8 if b"__asan_init" in SIGHTLINE.read_bytes() else 1
        for command in "report", "script", "annotate", "record":
            usage = run_tool("perf", command, "-h", status=None)
            theirs = {word for pair in PERF_OPTION.findall(usage.stdout + usage.stderr)
                      for word in pair if word}
            ours = {word for pair in PERF_OPTION.findall(run("help", command).stdout)
                    for word in pair}
            self.assertGreater(len(theirs), 30)
            for option in sorted(theirs - ours)[::step]:
                with self.subTest(command=command, option=option):
                    result = run(command, option, "--help", "--help", status=None)
                    if result.status:
                        self.assertRegex(result.stderr, rf"^sightline: (perf's `{command} "
                                                        rf"{option}`: \S|--color takes)")
                    else:
                        self.assertIn("usage:", result.stdout)

    def test_no_command_of_perf_is_unknown(self) -> None:
        need_perf_6_1()
        for command in run_tool("perf", "--list-cmds").stdout.split():
            result = run(command, "--help", status=None)
            self.assertTrue(not result.status or "is a command of perf; " in result.stderr, command)

    def test_advice_names_only_what_exists(self) -> None:
        source = re.sub(r'"\s+"', "", (ROOT / "src/cli/options/perf_compat.c").read_text())
        advised = re.findall(r"`sightline (\w+)([^`]*)`", source)
        self.assertGreater(len(advised), 20)
        for command, rest in set(advised):
            text = run("help", command).stdout
            for option in re.findall(r" (--?[a-z-]+)", rest):
                self.assertRegex(text, rf" {option}\b", command)


class Options(unittest.TestCase):
    def test_those_that_change_nothing(self) -> None:
        for line in ("report --stdio", "report -n -f", "report -nf", "report --no-children",
                     "report --children --no-children", "report --itrace", "script --itrace=be",
                     "script -f --demangle", "annotate --stdio2", "report --stdio-color never"):
            with self.subTest(line):
                self.assertEqual(read(line), read(line.split()[0]))

    def test_those_that_are_ignored_say_so(self) -> None:
        for line in ("report -v", "report --itrace=i1i", "report --itrace=Zi100use-o",
                     "report --header", "script --ns", "annotate --itrace=i10ms"):
            with self.subTest(line):
                command, option = line.split()
                result = read(line)
                self.assertEqual(result.stdout, read(command).stdout)
                self.assertIn(f"sightline: {option} is ignored: ", result.stderr)

    def test_those_with_another_name(self) -> None:
        self.assertIn("\033[", read("report --stdio-color always").stdout)
        function = list(example.FUNCTIONS)[-1]
        for option in "-s ", "-s", "--symbol=":
            self.assertEqual(read(f"annotate {option}{function}"), read(f"annotate {function}"))
        self.assertIn("no such function", read("annotate -s absent", status=1).stderr)

    def test_those_that_name_a_replacement(self) -> None:
        cases = {
            "report -D": "`sightline dump`",
            "report -nD": "`sightline dump`",
            "report --header-only": "`sightline info`",
            "report --itrace=i1000ig16": "`sightline report -g`",
            "report --itrace=i100usl64": "`sightline export --to perf`",
            "report --itrace=?": "leave it out",
            "report -g graph,0.5,caller": "--percent-limit",
            "report -gnone": "--percent-limit",
            "report --call-graph=flat": "--percent-limit",
            "report --call-graph none": "--percent-limit",
            "report -g --top 1 none": "-i PATH",
            "report -F overhead,sym": "--format csv",
            "report -Fsym": "--format csv",
            "script --itrace=i1i": "--ranges",
            "script --itrace=cr": "--call-ret-trace",
            "script --show-mmap-events": "`sightline dump --records`",
            "report --no-top": "has no option",
            "report -nZ": "has no option '-nZ'",
        }
        for line, advice in cases.items():
            with self.subTest(line):
                result = read(line, status=2)
                self.assertIn(advice, result.stderr)
                self.assertEqual((result.stdout, result.stderr.count("\n")), ("", 1))

    def test_record_goes_on_without_call_chains_and_leaves_the_program_its_options(self) -> None:
        need_tool("qemu-aarch64")
        folder = scratch()
        result = run(
            "record",
            "--emulate",
            "-g",
            "--call-graph",
            "dwarf",
            "--kcore",
            "-Tao",
            "ours",
            emulate.build("sort.c"),
            "-o",
            "theirs",
            "--help",
            cwd=folder,
        )
        self.assertEqual(re.findall(r"(\S+) is ignored", result.stderr),
                         ["-g", "--call-graph", "--kcore"])
        self.assertEqual([path.name for path in folder.iterdir()], ["ours"])
        self.assertIn(
            "main", run("report", "-g", "--percent-limit=0", "-i", folder / "ours").stdout
        )
