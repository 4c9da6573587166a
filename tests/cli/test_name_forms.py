"""A function answers to any of its names, in every command."""

import functools
import re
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


class Folding(unittest.TestCase):
    LONG = "std::pair<unsigned long, Box<char const*> >"
    FOLDED = {
        f"Box<{LONG} >::fill": "Box<...>::fill",
        "Box<unsigned long>::fill": "Box<unsigned long>::fill",
        f"A<{LONG} >::B<int>::f<{LONG} >": "A<...>::B<int>::f<...>",
        f"std::operator<< <{LONG} >": "std::operator<< <...>",
        f"std::operator< <{LONG} >": "std::operator< <...>",
        f"std::operator==<{LONG} >": "std::operator==<...>",
        f"A<{LONG} >::operator()<{LONG} >": "A<...>::operator()<...>",
        f"A<{LONG} >::operator->": "A<...>::operator->",
        f"cooperator<{LONG} >": "cooperator<...>",
        f"f[abi:cxx11]<{LONG} >": "f[abi:cxx11]<...>",
        "call<&Some::Thing::operator>, int>": "call<...>",
        "When<((sizeof (long))>(4)), (1)<(2)>::f": "When<...>::f",
        "<alloc::vec::Vec<alloc::string::String> as core::ops::Drop>::drop":
            "<alloc::vec::Vec<...> as core::ops::Drop>::drop",
        "core::slice::<impl [alloc::string::String]>::sort::<fn(u8) -> core::cmp::Ordering>":
            "core::slice::<impl [alloc::string::String]>::sort::<...>",
        "never<closed, however long it goes on": "never<closed, however long it goes on",
    }

    def test_text_folds_and_data_does_not(self) -> None:
        folder = scratch()
        (folder / "names.s").write_text(
            ".globl _start\n.type _start, %function\n_start:\n" +
            "".join(f'bl "{name}"\n' for name in self.FOLDED) + "mov x0, 0\nmov x8, 93\nsvc 0\n" +
            "".join(f'.type "{name}", %function\n"{name}": ret\n' for name in self.FOLDED))
        run_tool(CROSS + "gcc", "-nostdlib", "-static", "-o", "names", "names.s", cwd=folder)
        made = record([folder / "names"])

        def shown(*options: str) -> set[str]:
            text = run("report", "--sort", "symbol", "-i", made.path, *options).stdout
            return set(re.findall(r"(?m)^ +[\d.]+% +\d+  (.*)", text)) - {"_start"}

        self.assertEqual(shown(), set(self.FOLDED.values()))
        self.assertEqual(shown("--full-names"), set(self.FOLDED))
        self.assertLess(set(self.FOLDED), {row["symbol"] for row in made.report()["rows"]})
        self.assertEqual(shown("--full-names", "-S", "A<...>::B<int>::f<...>"),
                         {f"A<{self.LONG} >::B<int>::f<{self.LONG} >"})
        for command in ("script",), ("script", "--call-trace"), ("report", "-g"), ("annotate",):
            self.assertNotIn("std::pair", run(*command, "-i", made.path).stdout, command)
            self.assertIn("std::pair", run(*command, "--full-names", "-i", made.path).stdout)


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


class DwarfForms(unittest.TestCase):
    def outputs(self, *steps: str) -> tuple[str, str]:
        """The results and the messages of the commands that need most of it."""
        folder = scratch()
        (folder / "a.c").write_text(
            "struct item { volatile long hot; } item;\n"
            "static inline void bump(struct item *to) { to->hot++; }\n"
            'void _start(void) { bump(&item); asm("mov x0, 0; mov x8, 93; svc 0"); }\n')
        run_tool("sh", "-ec", "; ".join(steps), cwd=folder)
        path = record([folder / "p"]).path
        results = [run(*command, "-i", path, status=None) for command in (
            ["export", "--to", "llvm", "-o", "-"], ["export", "--to", "lcov", "-o", "-"], ["data"])]
        return ("".join(result.stdout for result in results).replace(f"{path}", "")
                .replace(f"{folder}", ""), "".join(result.stderr for result in results))

    def test_each_is_read_or_named_as_the_cause(self) -> None:
        cc, objcopy = f"{CROSS}gcc -O2 -nostdlib -static -o p a.c", f"{CROSS}objcopy"
        plain, _ = self.outputs(f"{cc} -g")
        self.assertRegex(plain, r"(?s)bump.*FNDA:1,bump.*struct item")
        packed = f"{cc} -g", f"{objcopy} --compress-debug-sections=zstd p"
        self.assertEqual(self.outputs(*packed)[0], plain)
        self.assertIn("with -g", self.outputs(cc)[1])
        for cause, steps in {
                "compressed with zstd": [*packed, r"LC_ALL=C sed -i 's/\x28\xb5\x2f\xfd/none/g' p"],
                "a.dwo is not where": [f"{cc} -g -gsplit-dwarf", "rm *.dwo"],
                "debug file that was not found": [
                    f"{cc} -g", f"{objcopy} --only-keep-debug p d",
                    f"{objcopy} -g --add-gnu-debuglink=d p", "rm d"],
                "dwz moved": [f"{cc} -g", "cp p q", "dwz -m shared p q", "rm shared"]}.items():
            text = "".join(self.outputs(*steps))
            self.assertGreaterEqual(text.count(cause), 3, text)
            self.assertNotRegex(text, r"with -g\b")
