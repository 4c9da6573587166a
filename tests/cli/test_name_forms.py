"""A function answers to any of its names, in every command."""

import functools
import unittest
from pathlib import Path

from tests.support.emulate import PROGRAMS, Recording, record
from tests.support.harness import run, run_tool, scratch
from tests.support.lookup import CROSS


@functools.cache
def program(*flags: str) -> Path:
    path = scratch() / "namesakes"
    run_tool(CROSS + "g++", "-O2", "-g", *flags, "-Wl,--section-start=.far=0x400000", "-o", path,
             PROGRAMS / "namesakes.cc", cwd=path.parent)
    return path


@functools.cache
def recording(*flags: str) -> Recording:
    return record([program(*flags)])


def chosen(*options: str) -> set[str]:
    return {row["symbol"] for row in recording().report(*options)["rows"]}


class Filters(unittest.TestCase):
    def test_every_form_of_a_name(self) -> None:
        both = {"Box<int>::fill", "Box<long>::fill"}
        for wanted, expected in {
            "other": {"the_longer_name"},
            "split": {"split.isra.0"},
            "spl": set(),
            "Box::fill": both,
            "Box<int>::fill(int)": {"Box<int>::fill"},
            "_ZN3BoxIlE4fillEl": {"Box<long>::fill"},
            "Box*fi?l": both,
            "far": {"far"},
        }.items():
            self.assertEqual(chosen("--symbols", wanted), expected, wanted)

    def test_an_alias_in_the_c_library_in_each_command(self) -> None:
        name, = chosen("--symbols", "free")
        self.assertIn(name, ("free", "cfree", "__libc_free"))
        self.assertEqual(chosen("--symbols", "__libc_free", "--children"), {name})
        for command in ["script", "-S"], ["annotate"], ["data", "--sort", "symbol", "-S"]:
            self.assertIn(name, run(*command, "__libc_free", "-i", recording().path).stdout)

    def test_files(self) -> None:
        self.assertEqual(chosen("--dsos", "names*"), chosen("--dsos", "namesakes"))


class SplitDwarf(unittest.TestCase):
    def test_it_gives_the_same_profile_or_says_what_is_missing(self) -> None:
        def export(*flags: str) -> tuple[str, str]:
            result = run("export", "--to", "llvm", "-o", "-", "--dsos", "namesakes", "-i",
                         recording(*flags).path)
            return result.stdout, result.stderr

        split = "-gsplit-dwarf"
        self.assertIn("bump", export()[0])
        self.assertEqual(export(split)[0], export()[0])
        self.assertIn(".dwo files are not stored",
                      run("archive", "-i", recording(split).path, "-o", scratch() / "a").stderr)
        next(program(split).parent.glob("*.dwo")).unlink()
        self.assertRegex(export(split)[1], r"because \S+\.dwo is not where it was built")
        self.assertNotIn("build it with -g", export(split)[1])
