"""Symbols, PLT entries and source lines, against binutils."""

import lzma
import re
import unittest
from pathlib import Path

from tests.support.harness import corpus, need_feature, need_tool, run_tool, scratch
from tests.support.lookup import (CROSS, Answer, build, build_id, lookup, offset_of, put,
                                  text_sections)

PROGRAM = """
int puts(const char *), atoi(const char *);
static __attribute__((noinline)) int hidden(int n)
{
    int sum = 0;
    for (int i = 0; i < n; i++)
        sum += puts("x") * i;
    return sum;
}
int main(int count, char **words)
{
    if (count > 1)
        return hidden(atoi(words[1]));
    return hidden(count);
}
"""
BARE = ("-nostdlib", "-shared", "-fPIC")
CLANG = ("-fuse-ld=lld", *BARE)


def assembled(source: str) -> Answer:
    return lookup(build(source, *BARE, suffix=".s"))


def function(name: str, binding: str = "globl", size: int = 4) -> str:
    return f".{binding} {name}; .type {name}, %function; .size {name}, {size}; {name}:\n"


class Symbols(unittest.TestCase):
    def check_against_nm(self, path: Path, *flags: str) -> None:
        """Every function has its place, its size, and one of the names that nm gives there."""
        sections, wanted = text_sections(path), dict[tuple[int, int], set[str]]()
        listing = run_tool(CROSS + "nm", "-S", "--without-symbol-versions", *flags, path).stdout
        for address, size, name in re.findall(r"^(\w+) (\w+) [TtWi] (\S+)$", listing, re.M):
            start = offset_of(sections, int(address, 16))
            wanted.setdefault((start, start + int(size, 16)), set()).add(name)
        got = {row[:2]: row[2] for row in lookup(path, size=path.stat().st_size).of("symbol")}
        self.assertGreater(len(wanted), 500)
        self.assertEqual([names for place, names in wanted.items() if got.get(place) not in names],
                         [])

    def test_symtab_of_a_static_program(self) -> None:
        self.check_against_nm(build(PROGRAM, "-static"))

    def test_dynsym_of_a_real_library(self) -> None:
        self.check_against_nm(corpus("linux-processes/lib/libc-2.31.so"), "-D")

    def test_sizes_labels_and_nesting(self) -> None:
        answer = assembled(function("sized", size=8) + "nop\nlabel: nop\nnop\n"
                           "unsized: nop\n.word 7\nnop\n" + function("outer", size=12) + "nop\n" +
                           function("inner") + "nop\nnop\nnop\n")
        base = answer.of("span")[0][0]
        self.assertEqual([(start - base, end - base, name)
                          for start, end, name in answer.of("symbol")],
                         [(0, 8, "sized"), (12, 24, "unsized"), (24, 28, "outer"),
                          (28, 32, "inner"), (32, 36, "outer")])

    def test_an_unsized_name_does_not_cover_stripped_functions(self) -> None:
        path = build(function("entry", size=0) + "nop\n" + function("secret", "local") + "ret\n",
                     *BARE, "-s", suffix=".s")
        self.assertEqual(lookup(path).names(), [])

    def test_aliases_in_perfs_order(self) -> None:
        pairs = [(function("unsized", size=0), function("_a", "weak")),
                 (function("weak", "weak"), function("_b", "local")),
                 (function("local", "local"), function("_c")),
                 (function("__underscores"), function("_d")),
                 (function("e"), function("longer"))]
        answer = assembled("".join(f"{loser}{winner}ret\n" for loser, winner in pairs))
        self.assertEqual(answer.names(), ["_a", "_b", "_c", "_d", "longer"])

    def test_thumb(self) -> None:
        path = build(PROGRAM, "--target=armv7a-linux-gnueabihf", "-mthumb", *CLANG,
                     compiler="clang")
        table = run_tool(CROSS + "readelf", "-sW", path).stdout
        value, size = re.findall(r": (\w+) +(\d+) FUNC .* main", table)[0]
        self.assertEqual(int(value, 16) % 2, 1)
        start = offset_of(text_sections(path), int(value, 16) - 1)
        self.assertIn((start, start + int(size), "main"), lookup(path).of("symbol"))

    def test_demangling(self) -> None:
        need_feature("demangle")
        names = {"_ZN2ns3BoxIiE3getEi": "ns::Box<int>::get",
                 "_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write",
                 "_RNvCs1234_7mycrate3foo": "mycrate::foo",
                 "_Znonsense": "_Znonsense"}
        source = "".join(function(name) + "b _Z6calleei\n" for name in names)
        self.assertEqual(assembled(source).names(), [".plt", "callee@plt", *names.values()])

    def test_mini_debug_info(self) -> None:
        need_feature("minidebuginfo")
        path = build(PROGRAM)
        wanted, symbols = lookup(path).of("symbol"), path.with_name("symbols")
        run_tool(CROSS + "objcopy", "--only-keep-debug", path, symbols)
        packed = lzma.compress(symbols.read_bytes())
        for content, expected in ((packed, True), (packed[:-40], False)):
            stripped = scratch() / "stripped"
            run_tool(CROSS + "objcopy", "-S",
                     f"--add-section=.gnu_debugdata={put(symbols, content)}",
                     path, stripped)
            self.assertEqual(lookup(stripped).of("symbol") == wanted, expected)

    def test_mini_debug_info_from_android(self) -> None:
        need_feature("minidebuginfo")
        path = corpus("simpleperf-etm/symfs/data/local/tmp/etm_test_loop")
        self.assertLessEqual({"_start", "Loop", "main", "__libc_init@plt"},
                             set(lookup(path).names()))


class Plt(unittest.TestCase):
    def test_against_objdump(self) -> None:
        for prefix, flags in (
                (CROSS, ()), (CROSS, ("-no-pie", "-Wl,-z,force-bti")), (CROSS, ("-Wl,-z,pac-plt",)),
                (CROSS, ("-no-pie", "-Wl,-z,force-bti,-z,pac-plt")), ("x86_64-linux-gnu-", ()),
                ("x86_64-linux-gnu-", ("-fcf-protection", "-Wl,-z,ibtplt"))):
            with self.subTest(prefix=prefix, flags=flags):
                path = build(PROGRAM, *flags, compiler=prefix + "gcc")
                listing = run_tool(prefix + "objdump", "-d", path).stdout
                sections = text_sections(path)
                wanted = [(offset_of(sections, int(address, 16)), name) for address, name
                          in re.findall(r"^(\w+) <(\w+@plt)>:", listing, re.M)]
                self.assertIn("puts@plt", dict(wanted).values())
                self.assertEqual([(start, name) for start, _, name in lookup(path).of("symbol")
                                  if name.endswith("@plt")], wanted)

    def test_arm32_calls_arrive_at_their_names(self) -> None:
        need_tool("ld.lld")
        for far in ((), ("-Wl,--section-start=.got.plt=0x20000000",)):
            path = build(function("f", size=8) + "bl two\nbl one\n",
                         "--target=armv7a-linux-gnueabihf", *CLANG, *far, compiler="clang",
                         suffix=".s")
            answer, sections, data = lookup(path), text_sections(path), path.read_bytes()
            text = next(section for section in sections if section.name == ".text")
            targets = [text.address + at + 8 + 4 * int.from_bytes(
                data[text.offset + at:][:3], "little", signed=True) for at in (0, 4)]
            self.assertEqual([answer.at("symbol", offset_of(sections, at)) for at in targets],
                             ["two@plt", "one@plt"])

    def test_irelative(self) -> None:
        source = """
            static int plain(void) { return 1; }
            static void *choose(void) { return plain; }
            int chosen(void) __attribute__((ifunc("choose")));
            int _start(void) { return chosen(); }"""
        for compiler, flags in ((CROSS + "gcc", ()), ("x86_64-linux-gnu-gcc", ()),
                                ("clang", ("--target=armv7a-linux-gnueabihf", "-fuse-ld=lld"))):
            with self.subTest(compiler=compiler):
                path = build(source, "-nostdlib", "-static", *flags, compiler=compiler)
                self.assertIn("chosen@plt", lookup(path).names())


class Lines(unittest.TestCase):
    def addr2line(self, path: Path) -> dict[int, str | None]:
        """The line of each instruction of the functions in PROGRAM, by offset."""
        listing, sections = run_tool(CROSS + "nm", "-S", path).stdout, text_sections(path)
        addresses = [int(start, 16) + at for start, size
                     in re.findall(r"^(\w+) (\w+) [Tt] (?:main|hidden)", listing, re.M)
                     for at in range(0, int(size, 16), 4)]
        lines = run_tool(CROSS + "addr2line", "-e", path, *map(hex, addresses)).stdout.splitlines()
        self.assertGreater(len(set(lines)), 5)
        return {offset_of(sections, address): None if re.search(r":[?0]", line) else line.split()[0]
                for address, line in zip(addresses, lines)}

    def test_against_addr2line(self) -> None:
        clang = ("--target=aarch64-linux-gnu", *CLANG)
        for compiler, flags in ((CROSS + "gcc", ("-gdwarf-4",)),
                                (CROSS + "gcc", ("-gdwarf-5", "-O2")),
                                (CROSS + "gcc", ("-g", "-gz", "-no-pie")),
                                (CROSS + "gcc", ("-g", "-gsplit-dwarf")),
                                ("clang", ("-gdwarf-4", "-O2", *clang)),
                                ("clang", ("-gdwarf-5", *clang))):
            with self.subTest(compiler=compiler, flags=flags):
                path = build(PROGRAM, *flags, compiler=compiler)
                answer, wanted = lookup(path), self.addr2line(path)
                self.assertEqual({offset: answer.at("line", offset) for offset in wanted}, wanted)

    def test_discarded_code_lends_no_lines(self) -> None:
        live_lines = PROGRAM.count("\n")
        for statements, has_lines in ((3, True), (600, False)):
            dead = "volatile int v;\nvoid dead(void) {\n" + "v++;\n" * statements + "}\n"
            answer = lookup(build(PROGRAM + dead, "-g", "-ffunction-sections", "-Wl,--gc-sections"))
            numbers = {int(text.rpartition(":")[2]) for _, _, text in answer.of("line")}
            self.assertEqual([number for number in numbers if number > live_lines], [])
            self.assertEqual(bool(numbers), has_lines)

    def test_separate_debug_files(self) -> None:
        for has_id in (True, False):
            full = build(PROGRAM, "-g", "-Wl,--build-id" + ("" if has_id else "=none"))
            debug, stripped = full.with_name("app.debug"), full.with_name("app")
            run_tool(CROSS + "objcopy", "--only-keep-debug", "--compress-debug-sections", full,
                     debug)
            run_tool(CROSS + "objcopy", "-S", f"--add-gnu-debuglink={debug}", full, stripped)
            wanted, other = lookup(full), build("\n" + PROGRAM, "-g", "-Wl,--build-id=none")
            places = ["bin/app.debug", "bin/.debug/app.debug", "usr/lib/debug/bin/app.debug"]
            if has_id:
                text = build_id(full)
                places.append(f"usr/lib/debug/.build-id/{text[:2]}/{text[2:]}.debug")
            for place in places:
                with self.subTest(has_id=has_id, place=place):
                    root = scratch()
                    put(root / "bin/app", stripped)
                    put(root / place, other)
                    self.assertEqual(lookup("/bin/app", symfs=root).of("line"), [])
                    put(root / place, debug)
                    answer = lookup("/bin/app", symfs=root)
                    self.assertIn("hidden", answer.names())
                    self.assertEqual(answer.rows, wanted.rows)
