"""Functions that share a name, have none, or have one from elsewhere than a symbol table."""

import functools
import json
import random
import re
import shutil
import unittest
from collections import Counter
from pathlib import Path

from tests.support import emulate
from tests.support.emulate import Recording, record
from tests.support.etm import Context, Encoder
from tests.support.harness import (BUILD, Argument, gap_counts, need_feature, run, run_json,
                                   run_tool, scratch)
from tests.support.lookup import CROSS, build, build_id, lookup, put
from tests.support.perfdata import PerfData
from tests.support.samples import Sampled

SHARED = """
#define KEEP __attribute__((noipa))
extern volatile long total;
KEEP static void helper(void) { total += NUMBER; }
void ENTRY(void) { for (int i = 0; i < NUMBER; i++) helper(); }
"""
MAIN = """
#define KEEP __attribute__((noipa))
extern "C" { volatile long total; void one(), two(), three(); KEEP void helper() { total++; } }
KEEP void scale(int by) { total += by; }
KEEP void scale(double by) { total += by; }
struct Shape {
	KEEP Shape() { total++; }
	KEEP Shape(int by) { total += by; }
	KEEP virtual ~Shape() { total++; }
	KEEP long area() { return total; }
	KEEP long area() const { return -total; }
	KEEP void alone(int) { total++; }
};
int main(int count, char **)
{
	if (count > 1)
		return two(), scale(1.0), 0;
	one(); two(); three(); helper();
	scale(1); scale(1.0); scale(2.0);
	static Shape shape, other(1);
	shape.alone(shape.area() + static_cast<const Shape &>(shape).area());
}
"""
EARLIER = """
extern "C" { volatile long total; void one(); }
__attribute__((noipa)) void scale(double by) { total += by; }
int main() { one(); scale(1.0); }
"""
TEXT = 0xFFFF800008000000
KERNEL = "".join(f".balign 16; .type {name}, %function; {name}: {body}; .size {name}, . - {name}\n"
                 for name, body in (("_stext", ".globl _stext; ret"), ("show", "ret"),
                                    ("second", "nop; ret"), ("third", "nop; nop; ret")))


@functools.cache
def program() -> Path:
    folder = scratch()
    for number, (entry, source) in enumerate((("one", "a.c"), ("two", "b.c"), ("three", "x/b.c"))):
        put(folder / source, SHARED.encode())
        run_tool(CROSS + "gcc", "-O2", "-g", "-c", f"-DNUMBER={number + 2}", f"-DENTRY={entry}",
                 source, "-o", f"{entry}.o", cwd=folder)
    put(folder / "main.cc", MAIN.encode())
    run_tool(CROSS + "g++", "-O2", "-g", "-fno-exceptions", "-fno-rtti", "-Wl,--build-id",
             "-static-libstdc++", "main.cc", "one.o", "two.o", "three.o", "-o", "app", cwd=folder)
    return folder / "app"


@functools.cache
def go_program() -> Path:
    """For this machine, whose runtime is compiled already. The table is the same for arm64."""
    folder = scratch()
    put(folder / "main.go", b"package main\nfunc main() { println(1) }\n")
    run_tool("go", "build", "-o", "app", "main.go", cwd=folder)
    return folder / "app"


@functools.cache
def recording() -> Recording:
    return record([program()])


@functools.cache
def few() -> Recording:
    """Only the helper of b.c and scale(double) run."""
    return record([program(), "few"])


def namesakes_in(text: str) -> set[str]:
    return set(re.findall(r"\b(?:helper(?: \(\w\.c.*?\))?|scale\b(?:\(\w+\))?)", text))


def column(field: str, path: Path, *options: Argument) -> dict[str, int]:
    return {row["symbol"]: row[field] for row in run_json("report", "-i", path, *options)["rows"]}


def stripped(path: Path, prefix: str = CROSS) -> Path:
    result = scratch() / path.name
    run_tool(prefix + "strip", path, "-o", result)
    return result


class Namesakes(unittest.TestCase):
    def setUp(self) -> None:
        need_feature("demangle")

    def test_each_has_a_row(self) -> None:
        calls = column("calls", recording().path, "--children", "-S", "helper,scale,Shape::*")
        self.assertEqual(calls, {
            "helper": 1, "helper (a.c)": 2, "helper (b.c)": 3, "helper (b.c, 2)": 4,
            "scale(int)": 1, "scale(double)": 2, "Shape::area()": 1, "Shape::area() const": 1,
            "Shape::alone": 1, "Shape::~Shape": 2, "Shape::Shape()": 1, "Shape::Shape(int)": 1})
        self.assertEqual(column("instructions", recording().path, "-S", "helper,scale,Shape::*")
                         .keys(), calls.keys())
        accesses = run("data", "--sort", "symbol", "-i", record([program()], "--data").path).stdout
        self.assertEqual(namesakes_in(accesses), namesakes_in(" ".join(calls)))

    def test_each_can_be_chosen(self) -> None:
        for wanted, shown, calls in (("helper (b.c, 2)", "helper", 4), ("_Z5scalei", "scale", 1),
                                     ("scale(double)", "scale", 2),
                                     ("Shape::Shape(int)", "Shape::Shape", 1)):
            rows = run_json("annotate", wanted, "-i", recording().path)["rows"]
            self.assertEqual({(row["symbol"], row["executions"]) for row in rows
                              if row["executions"]}, {(shown, calls)})
        self.assertEqual(column("calls", recording().path, "--children", "-S", "*cale"),
                         {"scale(int)": 1, "scale(double)": 2})

    def test_one_that_ran_alone_has_its_plain_name(self) -> None:
        path, profile = few().path, scratch() / "profile"
        run("export", "--to", "profile", "-o", profile, "-i", path)
        commands: list[list[Argument]] = [
            ["report"], ["report", "--children"], ["report", "-g"], ["report", "--durations"],
            ["report", "--callers", "-S", "main,two"], ["annotate", "helper,scale"], ["script"],
            ["data", "--sort", "symbol", "-i", record([program(), "few"], "--data").path],
            ["report", "-i", profile, "--symfs", scratch()]]
        for command in commands:
            source: list[Argument] = [] if "-i" in command else ["-i", path]
            rows = run_json(str(command[0]), *command[1:], *source)["rows"]
            self.assertEqual(namesakes_in(json.dumps(rows)), {"helper", "scale"}, command)
        for target in "folded", "callgrind", "html":
            text = run("export", "--to", target, "-o", "-", "-i", path, "-d", "app").stdout
            if target == "html":
                data = json.loads(text.split('id="data">')[1].split("</script>")[0])
                # The listing of main names what it would have called.
                text = " ".join(data["texts"][at] or "" for at in data["functions"][2::5])
                self.assertEqual(namesakes_in(text), {"helper", "helper (b.c)", "scale(int)",
                                                      "scale(double)"})
            else:
                self.assertEqual(namesakes_in(text), {"helper", "scale"}, target)

    def test_a_listing_has_plain_names_and_takes_either(self) -> None:
        path = recording().path
        self.assertEqual(namesakes_in(run("script", "-i", path).stdout), {"helper", "scale"})
        counts = [len(run_json("script", "-S", name, "-i", path)["rows"])
                  for name in ("helper (a.c)", "helper (b.c)", "helper")]
        self.assertEqual([count * 2 // counts[0] for count in counts], [2, 3, 10])

    def test_a_diff_matches_each_with_itself(self) -> None:
        def calls(before: Path, after: Path, wanted: str) -> dict[str, tuple[int, int]]:
            return {row["symbol"]: (row["calls_before"], row["calls_after"])
                    for row in run_json("diff", before, after, "-S", wanted)["rows"]}

        changes = {"helper": (0, 1), "helper (a.c)": (0, 2), "helper (b.c)": (3, 3),
                   "helper (b.c, 2)": (0, 4), "scale(int)": (0, 1), "scale(double)": (1, 2)}
        self.assertEqual(calls(few().path, recording().path, "helper,scale"), changes)
        self.assertEqual(calls(few().path, few().path, "helper,scale"),
                         {"helper": (3, 3), "scale": (1, 1)})
        # A build that has no namesakes yet.
        folder = scratch()
        run_tool(CROSS + "g++", "-O2", "-x", "c++", "-", "-x", "none", program().parent / "one.o",
                 "-o", folder / "app", stdin=EARLIER.encode())
        earlier = record([folder / "app"]).path
        self.assertEqual(calls(earlier, recording().path, "helper,scale"),
                         changes | {"helper (a.c)": (2, 2), "helper (b.c)": (0, 3)})
        self.assertEqual(calls(earlier, few().path, "scale"), {"scale": (1, 1)})

    def test_the_kernels_are_numbered(self) -> None:
        image = build(KERNEL, "-nostdlib", "-static", f"-Wl,-e,_stext,-Ttext={TEXT:#x}",
                      suffix=".s")
        run_tool(CROSS + "objcopy", "--redefine-sym", "second=show", image)
        run_tool(CROSS + "objcopy", "--redefine-sym", "third=show", image)
        kallsyms = put(scratch() / "kallsyms", run_tool(CROSS + "nm", "-n", image).stdout.encode())
        for callees, wanted in ((1, 2), {"show (2)": 2, "show (3)": 3}), ((2,), {"show": 3}):
            traced, sampled = PerfData([Encoder().unit]), Sampled(0)
            for data in traced, sampled:
                data.mmap("[kernel.kallsyms]_stext", TEXT, 0x100, TEXT, kernel=True)
            for callee in callees:
                trace = Encoder()
                trace.start(TEXT + 16 * (callee + 1), Context(1))
                trace.atoms("E")
                traced.trace(bytes(trace.data))
                for _ in range(callee + 1):
                    sampled.sample(TEXT + 16 * (callee + 1), misc=1)
            path, profile = traced.write(scratch() / "perf.data"), scratch() / "profile"
            self.assertEqual(column("instructions", path, "-k", image), wanted)
            self.assertEqual(column("instructions", path, "-k", image, "-S", "show (3)"),
                             {"show": 3})
            run("export", "--to", "profile", "-i", path, "-k", image, "-o", profile)
            self.assertEqual(column("instructions", profile), wanted)
            self.assertEqual(column("samples", sampled.write(scratch() / "perf.data"),
                                    "--kallsyms", kallsyms), wanted)

    def test_a_profile_keeps_the_names_without_the_files(self) -> None:
        profile = scratch() / "profile"
        run("export", "--to", "profile", "-o", profile, "-i", recording().path)
        self.assertEqual(column("instructions", profile, "--symfs", scratch()),
                         column("instructions", recording().path))


class Misses(unittest.TestCase):
    def test_near_names_are_suggested(self) -> None:
        need_feature("demangle")
        for wanted, near in {"alone": "'Shape::alone'", "thre": "'three'", "MAIN": "'main'",
                             "sacle": "'scale(double)' or 'scale(int)'"}.items():
            notes = run("report", "-S", f"two,{wanted}", "-i", recording().path).stderr
            self.assertIn(f"'{wanted}' matches no function here; did you mean {near}", notes)
            self.assertNotIn("'two' matches", notes)
        for command in ["annotate"], ["calls"], ["script", "-S"], ["report", "-g", "-S"]:
            self.assertIn("did you mean 'three'",
                          run(*command, "thre", "-i", recording().path, status=None).stderr)
        self.assertNotIn("mean", run("report", "-S", "zzzzzz", "-i", recording().path).stderr)


class Stripped(unittest.TestCase):
    def test_functions_are_named_by_address(self) -> None:
        made = record([stripped(program())])
        table = re.findall(r"(?m)^0*(\w+) \w+ [TtW] (\S+)", run_tool(CROSS + "nm", "-S", program())
                           .stdout)
        address_of = {name: f"0x{address}" for address, name in table}
        names = {"main": "main", "two": "two", "_Z5scaled": "scale(double)"}
        for field, options in ("instructions", ["--no-children"]), ("calls", ["--children"]):
            whole = column(field, recording().path, "-d", "app", *options)
            bare = column(field, made.path, "-d", "app", *options)
            for name, shown in names.items():
                self.assertEqual(bare[address_of[name]], whole.get(shown) or whole[name])

        def listing(name: str, path: Path) -> list[tuple[str, int]]:
            return [(row["address"], row["executions"])
                    for row in run_json("annotate", name, "-d", "app", "-i", path)["rows"]]

        self.assertEqual(listing(address_of["two"], made.path), listing("two", recording().path))
        self.assertIn(address_of["two"], column("instructions", made.path, "-S", "[unknown]"))
        self.assertRegex(run("report", "-d", "app,ld-*", "-i", made.path).stdout,
                         "has no symbol, in .*; if it is stripped")
        self.assertIn(f";[app+{address_of['two']}];",
                      run("export", "--to", "folded", "-o", "-", "-i", made.path).stdout)

    def test_the_c_library_against_readelf(self) -> None:
        library = Path("/usr/aarch64-linux-gnu/lib/libc.so.6")
        frames = run_tool(CROSS + "readelf", "--debug-dump=frames,no-follow-links", library).stdout
        ranges = {(int(start, 16), int(end, 16))
                  for start, end in re.findall(r" FDE .* pc=(\w+)\.\.(\w+)", frames)}
        found = lookup(library, size=library.stat().st_size).of("symbol")
        starts = {start for start, _, name in found if not name.startswith("0x")}
        expected = {(start, end, hex(start)) for start, end in ranges if start not in starts}
        self.assertGreater(len(expected), 500)
        self.assertEqual({each for each in found if each[2].startswith("0x")}, expected)

    def test_a_go_program_against_its_symbol_table(self) -> None:
        def starts(path: Path) -> dict[int, str]:
            return {start: name.removesuffix(".abi0")
                    for start, _, name in lookup(path, size=path.stat().st_size).of("symbol")}

        whole, bare = starts(go_program()), starts(stripped(go_program(), ""))
        self.assertIn("main.main", bare.values())
        # The runtime's names have "[...]" for what is in brackets, and "·" for some dots.
        same = {start for start, name in bare.items() if name.isascii() and "[" not in name}
        self.assertGreater(len(same), 0.9 * len(whole))
        self.assertEqual([bare[start] for start in same], [whole[start] for start in same])

    def test_damaged_tables(self) -> None:
        """The tool fails if an answer does not hold the offset that was asked for."""
        rng = random.Random(1)
        for path, name in ((stripped(program()), ".eh_frame"),
                           (stripped(go_program(), ""), ".gopclntab")):
            offset, size = (int(field, 16) for field in re.findall(
                rf"\] {name} +\w+ +\w+ (\w+) (\w+)", run_tool("readelf", "-SW", path).stdout)[0])
            answers = set()
            for turn in range(20):
                content = bytearray(path.read_bytes())
                # Half of the damage is to the table's head.
                for _ in range(1 if turn % 2 else size // 100):
                    content[offset + rng.randrange(72 if turn % 2 else size)] = rng.randrange(256)
                damaged = put(path.with_name("damaged"), bytes(content))
                answers.add(run_tool(BUILD / "tests/lookup", f"name={damaged}",
                                     f"size={len(content)}").stdout)
            self.assertGreater(len(answers), 3)


class Sysroot(unittest.TestCase):
    def test_its_debug_files_are_found(self) -> None:
        whole, text = program(), build_id(program())
        for place in f".build-id/{text[:2]}/{text[2:]}.debug", "usr/bin/app.debug":
            root = scratch()
            debug = put(root / "usr/lib/debug" / place, b"")
            run_tool(CROSS + "objcopy", "--only-keep-debug", whole, debug)
            path = put(root / "usr/bin/app", b"")
            run_tool(CROSS + "objcopy", "-S", f"--add-gnu-debuglink={debug}", whole, path)
            self.assertEqual(lookup(path).rows, lookup(whole).rows)
            shutil.copy(build("int main(void) {}", "-g", "-Wl,--build-id"), debug)
            self.assertNotIn("main", lookup(path).names())


class CodeOfAFileInOtherPlaces(unittest.TestCase):
    SPIN = 30_001

    def test_text_that_is_copied_for_huge_pages(self) -> None:
        for options, gaps in (["-e", "cs_etm//u"], {}), (["--no-capture"], {"anonymous_code": 1}):
            report = record([emulate.build("moved.c"), "copy"], *options).report("-S", "spin")
            self.assertEqual([row["instructions"] for row in report["rows"]], [self.SPIN])
            self.assertEqual(gap_counts(report), gaps)

    def test_other_bytes_there_are_a_jits(self) -> None:
        made = record([emulate.build("moved.c"), "change"], "-e", "cs_etm/timestamp/u")
        self.assertEqual(made.report("-S", "spin")["rows"], [])
        self.assertIn("no symbol, in [jit]; have the JIT write a perf map",
                      run("report", "-d", "[jit]", "-i", made.path).stdout)

    def test_a_jitdump_names_code_in_a_stripped_file(self) -> None:
        path = stripped(emulate.build("moved.c"))
        for mode, expected in ("log", self.SPIN), ("mislog", 0):
            counts = Counter(column("instructions", record([path, mode]).path, "-d", "moved"))
            self.assertEqual(counts["Builtin"], expected)
