"""Names for data, against addresses and layouts that the programs themselves print."""

import platform
import random
import re
import shutil
import unittest
from collections import Counter
from pathlib import Path

from tests.support.harness import need_feature, need_tool, run_tool, scratch, unavailable
from tests.support.naming import Access, accesses, compile_program, naming, samples, score

LIBRARY = ("-shared", "-fPIC", "-nostdlib")
STATIC_COMPILERS = ("arm64 gcc", "arm64 clang", "host gcc", "host clang")


def by_function(library: Path, *code: Path) -> dict[str, set[str]]:
    """What each function's instructions are said to touch, or why that is not known."""
    table = run_tool("llvm-nm", "-S", "--defined-only", library).stdout
    found = [access for access in accesses("file", library, *code) if access.way != "stack_slot"]
    return {name: {access.text or access.way for access in found
                   if 0 <= access.address - int(start, 16) < int(size, 16)}
            for start, size, name in re.findall(r"(\w+) (\w+) T (\w+)", table)}


def compile_library(compiler: str, source: str, *flags: str) -> Path:
    if compiler.startswith("host"):
        need_feature("capstone")
    return compile_program(compiler, source, *LIBRARY, *flags)


class Emulated(unittest.TestCase):
    def check(self, compiler: str, source: str, *flags: str) -> None:
        with self.subTest(compiler=compiler, flags=flags):
            verdicts = score(compile_program(compiler, source, *flags))
            for kind in "global", "global, by instruction":
                self.assertEqual(set(verdicts[kind]), {"right"}, kind)
                self.assertGreater(verdicts[kind]["right"], 900)
            self.assertGreater(verdicts["heap"].total(), 5000)
            self.assertGreaterEqual(verdicts["heap"]["right"], 0.9 * verdicts["heap"].total())
            self.assertEqual(verdicts["heap"]["wrong"], 0)

    def test_c(self) -> None:
        self.check("arm64 gcc", "structures.c")
        self.check("arm64 clang", "structures.c")

    def test_dwarf_4_at_fixed_addresses(self) -> None:
        self.check("arm64 gcc", "structures.c", "-gdwarf-4", "-fno-pie", "-no-pie")

    def test_classes(self) -> None:
        self.check("arm64 g++", "classes.cc")
        self.check("arm64 clang++", "classes.cc", "-gdwarf-4")


class Recorded(unittest.TestCase):
    """Real recordings of this machine."""

    def record(self, program: Path, *options: str) -> tuple[dict[str, int], list[Access]]:
        if platform.machine() == "x86_64":
            need_feature("capstone")
        recording = scratch() / "perf.data"
        result = run_tool(need_tool("perf"), "record", "-q", "-N", "-c", "1", "-d", *options,
                          "-o", recording, program, status=None)
        if result.status:
            unavailable(f"perf cannot record: {result.stderr}")
        known = {name: int(at) for name, at in map(str.split, result.stdout.splitlines())}
        return known, [access for access, _ in samples(recording, program)]

    def faults(self, compiler: str, *options: str) -> dict[str, tuple[str, str, str]]:
        known, found = self.record(compile_program(compiler, "touches.c", "-no-pie"),
                                   "-e", "page-faults:u", *options)
        return {name: (access.text, access.way, access.direction[-1])
                for name, address in known.items() for access in found if access.address == address}

    def test_page_faults(self) -> None:
        for compiler in "host gcc", "host clang":
            for way, option, index in ("instruction", "-d", ""), ("registers", "--intr-regs", "20"):
                with self.subTest(compiler=compiler, way=way):
                    found = self.faults(compiler, option)
                    found.pop("watched", None)
                    self.assertEqual(found, {
                        "data": ("in_data.sizes[2]", "address", "w"),
                        "bss": ("in_bss[30].hits", "address", "w"),
                        "matrix": ("matrix[5][100]", "address", "w"),
                        "rodata": ("in_rodata[40].hits", "address", "r"),
                        "stack": (f"local[{index}].hits", way, "w"),
                        "member": ("session->counters.hits", way, "w"),
                        "bits": ("session->{ready|closed}", way, "w"),
                        "union": ("session->value.{number|real}", way, "w"),
                        "anonymous": ("session->port", way, "w"),
                        "chain": ("session->next->next->counters.sizes[]", "instruction", "w"),
                    })

    def test_a_watchpoint_is_blamed_on_the_instruction_that_hit_it(self) -> None:
        program = compile_program("host gcc", "touches.c", "-no-pie")
        known, _ = self.record(program, "-e", "page-faults:u")
        _, found = self.record(program, "-e", f"mem:{known['watched']:#x}/8:wu",
                               "-e", "mem:0x10000008/8:wu")
        self.assertEqual(Counter((access.text, access.direction) for access in found),
                         {("watched.target", "w"): 3, ("on_heap->target", "w"): 3})

    def test_symbols_alone_give_the_variable(self) -> None:
        known, found = self.record(compile_program("host gcc", "touches.c", "-g0"),
                                   "-e", "page-faults:u")
        named = {access.address: (access.text, access.way) for access in found}
        self.assertEqual(named[known["bss"]], ("in_bss", "address"))
        self.assertEqual(named[known["member"]], ("", "no_dwarf"))


class FromCode(unittest.TestCase):
    def test_two_possible_names_give_none(self) -> None:
        for compiler in STATIC_COMPILERS:
            with self.subTest(compiler):
                found = by_function(compile_library(compiler, "rivals.c"))
                # A compiler may load on each path, or once through the pointer to long.
                self.assertIn(found.pop("two_types"),
                              [{"apple->weight", "brick->height"}, {"*word"}, {"ambiguous"}])
                self.assertEqual(found, {
                    "two_arrays": {"ambiguous"},
                    "stepped_arrays": {"ambiguous"},
                    "two_casts": {"ambiguous"},
                    "through_union": {"either->{apple|brick}", "untyped"},
                    "past_the_end": {"no_member"},
                    "in_the_tail": {"packet->tail[]"},
                    "all_at_once": {"four->a", "four->b", "four->c", "four->d"},
                    "main": set(),
                })

    def test_a_library_and_its_thread_local_variables(self) -> None:
        for compiler in STATIC_COMPILERS:
            with self.subTest(compiler):
                found = by_function(compile_library(compiler, "threaded.c"))["count"]
                # clang does not describe a variable that it only declares.
                foreign = "foreign_tally" if "clang" in compiler else "foreign_tally.second"
                self.assertEqual(found, {"exported_tally.second", "own_tally.slots[]", foreign,
                                         "quick_count", "shared_tally.slots[2]", "no_symbol"})

    def test_a_separate_debug_file(self) -> None:
        whole, folder = compile_library("arm64 gcc", "rivals.c"), scratch()
        stripped, debug = scratch() / "stripped", folder / "rivals.debug"
        run_tool("llvm-objcopy", "--only-keep-debug", "--compress-debug-sections", whole, debug)
        run_tool("llvm-objcopy", "--strip-debug", whole, stripped)
        self.assertEqual(by_function(stripped)["in_the_tail"], {"no_dwarf"})
        self.assertEqual(by_function(stripped, folder), by_function(whole))

    def test_an_x86_module(self) -> None:
        need_feature("capstone")
        module = scratch() / "rivals.ko"
        (source := module.with_suffix(".c")).write_text(
            "struct pair { long a, b; } pair; void f(struct pair *p) { pair.b = p->a; }")
        run_tool("clang", "--target=x86_64-linux-gnu", "-mcmodel=kernel", "-fno-pic", "-O2", "-g",
                 "-c", "-o", module, source)
        self.assertEqual([access.text for access in accesses("file", module) if access.text],
                         ["p->a", "pair.b"])

    def test_layout(self) -> None:
        for compiler, flag in ("arm64 gcc", "-gdwarf-5"), ("arm64 gcc", "-gdwarf-4"), \
                              ("arm64 clang", "-gdwarf-4"):
            with self.subTest(compiler=compiler, flag=flag):
                library = compile_library(compiler, "rivals.c", flag)
                rows = ["|".join(row).replace("short int", "short")
                        for row in naming("layout", library, "packet")]
                self.assertEqual(rows, [
                    "struct packet|112",
                    "kind|char|0|1|0|0|0",
                    "low|unsigned int|1|1|0|3|0",
                    "high|unsigned int|1|2|3|7|0",
                    "body|union {...}|4|4|0|0|0",
                    "body.word|int|4|4|0|0|1",
                    "body.halves|short[2]|4|4|0|0|1",
                    "apples|struct apple[2][3]|8|96|0|0|0",
                    "check|int (*)(struct packet *, char *)|104|8|0|0|0",
                    "tail|char[]|112|0|0|0|0",
                ])
                self.assertEqual(naming("layout", library, "quad")[0], ["quad", "16"])
                self.assertEqual(naming("layout", library, "struct absent"), [])

    def test_damaged_dwarf_and_code_are_survived(self) -> None:
        chance = random.Random(7)
        for compiler in "arm64 gcc", "host clang":
            whole = compile_library(compiler, "structures.c")
            listing = run_tool("llvm-readelf", "-SW", whole).stdout
            spans = re.findall(
                r"\.(?:text|debug_info|debug_loclists) +\w+ +\w+ (\w+) (\w+)", listing
            )
            self.assertEqual(len(spans), 3)
            for _ in range(6):
                data = bytearray(whole.read_bytes())
                for start, size in spans * 6:
                    data[int(start, 16) + chance.randrange(int(size, 16))] = chance.randrange(256)
                damaged = Path(shutil.copy(whole, scratch()))
                damaged.write_bytes(data)
                self.assertGreater(len(accesses("file", damaged)), 100)


class Operands(unittest.TestCase):
    """Direction and size, for instructions that the assembler encodes."""

    def check(self, target: str, cases: dict[str, str]) -> None:
        folder = scratch()
        (folder / "a.s").write_text("".join(f".balign 16\n{case}\n" for case in cases))
        run_tool("clang", *target.split(), "-fuse-ld=lld", *LIBRARY, "-o", folder / "a",
                 folder / "a.s")
        found = accesses("file", folder / "a")
        self.assertEqual(cases, {
            case: " ".join(f"{access.direction}{access.size}" for access in found
                           if access.address == found[0].address + 16 * index)
            for index, case in enumerate(cases)})

    def test_a64(self) -> None:
        self.check("--target=aarch64-linux-gnu -march=armv8.5-a+sve", {
            "ldr x0, [x1]": "r8", "ldrsw x0, [x1, #4]!": "r4", "ldrsb w0, [x1], #1": "r1",
            "strh w0, [x1, w2, sxtw #1]": "w2", "stur q0, [x1, #-3]": "w16", "ldr b0, [x1]": "r1",
            "ldr q0, [x1, x2, lsl #4]": "r16", "ldp w0, w1, [x2]": "r4 r4",
            "ldpsw x0, x1, [x2]": "r4 r4", "stp q0, q1, [x2], #32": "w16 w16", "ldr d0, .": "r8",
            "ldrsw x0, .": "r4", "ldaxr w0, [x1]": "r4", "stlxr w2, x0, [x1]": "w8",
            "ldxp x0, x1, [x2]": "r8 r8", "stlrb w0, [x1]": "w1", "casal x0, x1, [x2]": "rw8",
            "casp w0, w1, w2, w3, [x4]": "rw4 rw4", "ldaddal w0, w1, [x2]": "rw4",
            "swph w0, w1, [x2]": "rw2", "ldapr x0, [x1]": "r8", "ldapursh x0, [x1, #2]": "r2",
            "stlur w0, [x1, #4]": "w4", "ldraa x0, [x1, #8]": "r8", "ld1r {v0.4s}, [x0]": "r4",
            "ld3 {v0.4s-v2.4s}, [x0], #48": "r48", "st2 {v0.d, v1.d}[1], [x0]": "w16",
            "st1w {z0.s}, p0, [x0]": "w0", "dc zva, x0": "w0", "prfm pldl1keep, [x0]": "",
            "prfum pldl1keep, [x0, #1]": "", "adrp x0, .": "", "retaa": "",
        })

    def test_x86(self) -> None:
        need_feature("capstone")
        self.check("--target=x86_64-linux-gnu", {
            "mov (%rdi), %rax": "r8", "movups %xmm0, (%rdi)": "w16", "vmovdqu %ymm0, (%rdi)": "w32",
            "movq %xmm0, (%rdi)": "w8", "movzbl (%rdi), %eax": "r1", "addl $1, (%rdi)": "rw4",
            "testb $1, (%rdi)": "r1", "cmpw %ax, (%rdi)": "r2", "sete (%rdi)": "w1",
            "lock cmpxchg %rcx, (%rdi)": "rw8", "xchg (%rdi), %eax": "rw4", "divl (%rdi)": "r4",
            "btl $1, (%rdi)": "r4", "btsl $1, (%rdi)": "rw4", "fldl (%rdi)": "r8",
            "fstps (%rdi)": "w4", "pextrd $1, %xmm0, (%rdi)": "w4", "call *8(%rax)": "r8",
            "push %rbx": "w8", "rep movsb": "rw1", "lea 8(%rdi), %rax": "", "nopl (%rax)": "",
            "prefetcht0 (%rdi)": "",
        })
