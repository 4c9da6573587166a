"""Finding the right file, and refusing the wrong one."""

import os
import random
import struct
import unittest
import zipfile
from pathlib import Path

from tests.support.harness import BUILD, corpus, run_tool, scratch
from tests.support.lookup import CROSS, build, build_id, lookup, put, text_sections

RECORDED = "/opt/absent/libfoo.so"


def library(value: int, *flags: str) -> Path:
    return build(f"int foo(void) {{ return {value}; }}", "-g", "-shared", "-Wl,--build-id", *flags)


class Search(unittest.TestCase):
    right: Path
    wrong: Path
    right_id: str

    @classmethod
    def setUpClass(cls) -> None:
        cls.right, cls.wrong = library(1), library(2)
        cls.right_id = build_id(cls.right)

    def test_the_executable_sections_and_their_alignment_make_one_span(self) -> None:
        answer, data = lookup(self.right), self.right.read_bytes()
        sections = text_sections(self.right)
        self.assertEqual([(start, end) for start, end, _ in answer.of("span")],
                         [(sections[0].offset, sections[-1].offset + sections[-1].size)])
        for start, end, text in answer.of("span"):
            self.assertEqual(text, data[start:end][:16].hex())

    def test_without_sections_the_segment_is_used(self) -> None:
        data = bytearray(self.right.read_bytes())
        data[0x28:0x30], data[0x3c:0x40] = bytes(8), bytes(4)
        answer = lookup(put(scratch() / "bare", bytes(data)), build_id=self.right_id)
        self.assertEqual([row[:2] for row in answer.of("span")],
                         [(0, struct.unpack_from("<Q", data, 0x40 + 0x20)[0])])

    def test_each_place_under_symfs(self) -> None:
        filed = f".build-id/{self.right_id[:2]}/{self.right_id[2:]}"
        for place in (RECORDED[1:], f".debug/{filed}/elf", f".debug/{filed}",
                      f"usr/lib/debug/{filed}", f"usr/lib/debug/{filed}.debug"):
            root = scratch()
            wanted = put(root / place, self.right)
            self.assertEqual(lookup(RECORDED, build_id=self.right_id, symfs=root).found, wanted)

    def test_perfs_own_cache(self) -> None:
        home = scratch()
        gone = put(scratch() / "libfoo.so", self.right)
        run_tool("perf", "buildid-cache", "--add", gone, env={"HOME": str(home)})
        gone.unlink()
        for env in ({"HOME": str(home)}, {"PERF_BUILDID_DIR": str(home / ".debug")}):
            self.assertIn("foo", lookup(gone, env, build_id=self.right_id).names())
            self.assertEqual(lookup(gone, env, build_id=self.right_id, symfs=scratch()).gap,
                             "missing")

    def test_a_short_build_id_padded_with_zeros(self) -> None:
        short, root = library(1, "-Wl,--build-id=md5"), scratch()
        text = build_id(short)
        wanted = put(root / f".debug/.build-id/{text[:2]}/{text[2:]}/elf", short)
        for keys in ({"symfs": root}, {"code": root}):
            self.assertEqual(lookup(RECORDED, None, build_id=text + "0" * 8, **keys).found, wanted)

    def test_symfs_hides_this_machine(self) -> None:
        self.assertEqual(lookup(self.right, symfs=scratch()).gap, "missing")

    def test_build_id_beats_file_name(self) -> None:
        root = scratch()
        put(root / "a/libfoo.so", self.wrong)
        wanted = put(root / "b/c/renamed", self.right)
        (root / "loop").symlink_to(root)
        self.assertEqual(lookup(RECORDED, build_id=self.right_id, code=root).found, wanted)

    def test_namesakes_without_a_build_id(self) -> None:
        root = scratch()
        first = put(root / "a/libfoo.so", self.right)
        put(root / "b/libfoo.so", self.right)
        self.assertEqual(lookup(RECORDED, code=root).found, first)
        put(root / "c/libfoo.so", self.wrong)
        tie = lookup(RECORDED, code=root)
        self.assertEqual((tie.gap, tie.rows), ("missing", {}))
        self.assertIn("differ", tie.problem)
        closest = put(root / "d/absent/libfoo.so", self.wrong)
        self.assertEqual(lookup(RECORDED, code=root).found, closest)

    def test_wrong_build(self) -> None:
        answer = lookup(self.wrong, build_id=self.right_id)
        self.assertEqual((answer.gap, answer.rows), ("wrong", {}))
        self.assertIn(f"build-id {self.right_id} was recorded, but {self.wrong} is "
                      f"{build_id(self.wrong)}; pass --symfs", answer.problem)

    def test_wrong_architecture(self) -> None:
        answer = lookup(self.right, arch="x86_64")
        self.assertEqual(answer.gap, "wrong")
        self.assertIn("is for arm64", answer.problem)
        self.assertIsNone(lookup(self.right, arch="armv8l").gap)

    def test_files_that_give_no_bytes(self) -> None:
        folder = scratch()
        run_tool(CROSS + "objcopy", "--only-keep-debug", self.right, folder / "debug")
        put(folder / "cut", self.right.read_bytes()[:0x400])
        put(folder / "empty", b"")
        pipes = scratch()
        os.mkfifo(folder / "fifo")
        os.mkfifo(pipes / "fifo")
        for name, words in (("debug", "debug file"), ("cut", "truncated"), ("empty", "not an ELF"),
                            ("fifo", "not found"), (".", "not found")):
            answer = lookup(folder / name, build_id=self.right_id, code=pipes)
            self.assertEqual(answer.rows, {})
            self.assertIn(words, answer.problem)

    def test_a_deleted_file_needs_a_build_id_or_the_users_word(self) -> None:
        name = f"{self.right} (deleted)"
        self.assertEqual(lookup(name).gap, "missing")
        self.assertEqual(lookup(name, build_id=self.right_id).found, self.right)
        self.assertEqual(lookup(name, code=self.right).found, self.right)

    def test_library_in_an_apk(self) -> None:
        apk = scratch() / "base.apk"
        with zipfile.ZipFile(apk, "w") as archive:
            archive.write(self.wrong, "lib/other.so")
            archive.write(self.right, "lib/libfoo.so")
            archive.write(self.right, "lib/packed.so", zipfile.ZIP_DEFLATED)
        plain, at = lookup(self.right).of("symbol"), apk.read_bytes().index(self.right.read_bytes())
        self.assertEqual(lookup(f"{apk}!/lib/libfoo.so", build_id=self.right_id).of("symbol"),
                         plain)
        self.assertEqual(lookup(apk, offset=at, build_id=self.right_id).of("symbol"),
                         [(start + at, end + at, name) for start, end, name in plain])
        self.assertIn("uncompressed", lookup(f"{apk}!/lib/packed.so").problem)

    def test_vdso(self) -> None:
        self.assertIn("vDSO", lookup("[vdso]", kind="vdso").problem)
        given = put(scratch() / "vdso.so", self.right)
        self.assertEqual(lookup("[vdso]", kind="vdso", code=given).found, given)
        self.assertEqual(lookup("[vdso]", kind="vdso", symfs=given.parent).found, given)
        self.assertEqual(lookup("[vdso]", kind="vdso", code=given, build_id="12" * 20).gap, "wrong")

    def test_dumps(self) -> None:
        raw = put(scratch() / "memory.bin", b"12345678")
        self.assertEqual(lookup(raw, kind="dump").rows, {"span": [(0, 8, b"12345678".hex())]})
        self.assertIn("foo", lookup(self.right, kind="dump").names())
        self.assertEqual(lookup(RECORDED, kind="dump").gap, "missing")

    def test_an_option_that_names_nothing_is_an_error(self) -> None:
        for key in ("symfs", "code", "vmlinux", "kallsyms"):
            result = run_tool(BUILD / "tests/lookup", "name=x", f"{key}={RECORDED}", status=1)
            self.assertIn(f"{RECORDED}: No such file", result.stderr)

    def test_damaged_files_do_no_harm(self) -> None:
        good, chance = self.right.read_bytes(), random.Random(1)
        used = [at for at, byte in enumerate(good) if byte]
        for _ in range(60):
            data = bytearray(good)
            for at in chance.sample(used, 12):
                near = min(at + chance.randrange(8), len(good) - 1)
                data[near] = chance.choice((0, 1, 127, 255))
            result = run_tool(BUILD / "tests/lookup", f"name={put(scratch() / 'f', bytes(data))}",
                              f"size={len(good)}", timeout_seconds=10)
            self.assertRegex(result.stdout, "^(found|problem)\t")


KERNEL = """
    .text
    .globl _text, _stext, start_kernel
_text: nop
_stext: .type start_kernel, %function
start_kernel: mov x0, #1; ret
    .size start_kernel, 8
"""
LINKED, RAN = 0xffff800008000000, 0xffffd23456000000


def kernel(address: int, source: str = KERNEL) -> Path:
    return build(source, "-nostdlib", "-static", "-e_text", f"-Wl,-N,-Ttext={address:#x}",
                 "-Wl,--build-id=none", suffix=".s")


class Kernel(unittest.TestCase):
    def test_vmlinux_is_moved_to_where_it_ran(self) -> None:
        image = kernel(LINKED)
        perf = lookup("[kernel.kallsyms]_text", kind="kernel", start=RAN, offset=RAN, vmlinux=image)
        self.assertEqual(perf.of("span"), [(0, 12, "1f2003d5200080d2c0035fd6")])
        self.assertEqual(perf.of("symbol"), [(0, 4, "_text"), (4, 12, "start_kernel")])
        simpleperf = lookup("[kernel.kallsyms]_stext", kind="kernel", start=RAN + 4, vmlinux=image)
        self.assertEqual(simpleperf.of("span"), [(0, 8, "200080d2c0035fd6")])
        hidden = lookup("[kernel.kallsyms]_text", kind="kernel", vmlinux=image)
        self.assertEqual((hidden.gap, hidden.rows), ("missing", {}))
        self.assertIn("kptr_restrict", hidden.problem)

    def test_live_text_is_preferred(self) -> None:
        folder = scratch()
        put(folder / "kcore_dir/kcore", kernel(RAN, KERNEL.replace("nop", "ret")))
        answer = lookup("[kernel.kallsyms]_text", kind="kernel", start=RAN, offset=RAN,
                        vmlinux=kernel(LINKED), folder=folder)
        self.assertEqual(answer.of("span"), [(0, 12, "c0035fd6200080d2c0035fd6")])
        self.assertIn("start_kernel", answer.names())

    def test_kallsyms_names_code_that_has_no_bytes(self) -> None:
        for base in (RAN, LINKED):
            listing = put(scratch() / "kallsyms", (
                f"{base:x} T _text\r\n{base + 8:x} t local_alias\r\n{base + 8:x} T first\r\n"
                f"{base + 32:x} D data\r\n{base + 4096:x} t probe\t[module]\r\n").encode())
            answer = lookup("[kernel.kallsyms]_text", kind="kernel", start=RAN, offset=RAN, size=64,
                            kallsyms=listing)
            self.assertIn("--vmlinux", answer.problem)
            self.assertEqual(answer.of("symbol"), [(0, 8, "_text"), (8, 32, "first")])
        module = lookup("[module]", kind="module", start=LINKED + 4096, size=64, kallsyms=listing)
        self.assertEqual((module.gap, module.of("symbol")), ("missing", [(0, 64, "probe")]))

    def test_hidden_addresses_are_an_error(self) -> None:
        listing = put(scratch() / "kallsyms", b"0000000000000000 T _text\n")
        result = run_tool(BUILD / "tests/lookup", "name=k", "kind=kernel", "size=8",
                          f"kallsyms={listing}", status=1)
        self.assertIn("as root", result.stderr)

    def test_a_bpf_program_is_named_without_bytes(self) -> None:
        answer = lookup("bpf_prog_1_filter", kind="ksymbol", start=RAN, size=64)
        self.assertEqual((answer.gap, answer.of("symbol")),
                         ("missing", [(0, 64, "bpf_prog_1_filter")]))


MODULE = """
    .section .text.a, "ax"
first: bl second; cbz x0, second; tbz x0, #1, second; bl printk; ret
    .section .init.text, "ax"
init: ret
    .section .text.b, "ax"
    .balign 16
second: b first
"""


class Module(unittest.TestCase):
    def test_branches_inside_equal_the_linkers_and_the_others_are_left_out(self) -> None:
        module = build(MODULE, "-c", suffix=".s")
        module = module.rename(module.with_name("my.ko"))
        linked = module.with_name("linked")
        run_tool(CROSS + "ld", "-Ttext=0", "--defsym=printk=0",
                 "--section-start=.init.text=0x100", module, "-o", linked)
        run_tool(CROSS + "objcopy", "-Obinary", linked)
        data, answer = linked.read_bytes(), lookup(module, kind="module", start=RAN, size=4096)
        self.assertEqual(answer.of("span"), [(start, end, data[start:end].hex())
                                             for start, end in ((0, 12), (16, 20), (32, 36))])
        self.assertEqual(answer.of("symbol"), [(0, 20, "first"), (32, 36, "second")])
        self.assertIn("--kcore", answer.problem)

    def test_code_after_the_plt_has_no_known_place(self) -> None:
        module = build('.section .plt, "aw"\n.word 0\n' + MODULE, "-c", suffix=".s")
        answer = lookup(module.rename(module.with_name("my.ko")), kind="module", start=RAN)
        self.assertEqual((answer.gap, answer.rows), ("missing", {}))

    def test_page_alignment_settles_the_place(self) -> None:
        answer = lookup("/vendor/lib/modules/rq_stats.ko", kind="module", start=RAN, size=0x5000,
                        symfs=corpus("simpleperf-etm/symfs"))
        self.assertEqual((answer.of("span")[0][0], answer.of("span")[-1][1]), (0x1000, 0x12fc))
        self.assertEqual(answer.at("symbol", 0x1000), "__cfi_check")
