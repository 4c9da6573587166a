"""jitdump files and perf maps."""

import struct
import unittest
from pathlib import Path

from tests.support.harness import corpus, scratch
from tests.support.lookup import PID, Answer, lookup, put

NAME = "/opt/absent/jit-77.dump"


def header(order: str = "<", machine: int = 183) -> bytes:
    return struct.pack(order + "6I2Q", 0x4A695444, 1, 40, machine, 0, 77, 0, 0)


def record(kind: int, body: bytes) -> bytes:
    return struct.pack("<IIQ", kind, 16 + len(body), 0) + body


def load(address: int, index: int, name: str, code: bytes, before: int = 0,
         after: int = 0) -> bytes:
    return record(0, struct.pack("<II4Q", 77, 77, address, address, len(code), index) +
                  name.encode() + bytes(1 + before) + code + bytes(after))


def move(old: int, new: int, size: int, index: int) -> bytes:
    return record(1, struct.pack("<II5Q", 77, 77, new, old, new, size, index))


def debug_info(address: int, *rows: tuple[int, int, bytes]) -> bytes:
    return record(2, struct.pack("<QQ", address, len(rows)) + b"".join(
        struct.pack("<Qii", address + at, line, 0) + name + b"\0" for at, line, name in rows))


def read(content: Path | bytes) -> Answer:
    return lookup(NAME, folder=put(scratch() / "jit-77.dump", content).parent)


class Jitdump(unittest.TestCase):
    def test_corpus(self) -> None:
        for name, loads, code_bytes, gap in (("simple-julia", 13, 1472, None),
                                             ("dotnet-partial", 8424, 2091722, "truncated")):
            answer = read(corpus(f"jitdump/jit-{name}.dump"))
            self.assertEqual((len(answer.of("load")), len(answer.names()), answer.gap),
                             (loads, loads, gap))
            self.assertEqual(sum(end - start for start, end, _ in answer.of("load")), code_bytes)

    def test_llvm_shifts_its_line_tables(self) -> None:
        """The first function has 73 bytes, and its lines are written as at 64 and 91."""
        self.assertEqual(read(corpus("jitdump/jit-simple-julia.dump")).of("line")[:2],
                         [(0, 27, "./client.jl:474"), (27, 73, "./client.jl:476")])

    def test_loads_moves_and_reuse(self) -> None:
        answer = read(header() + load(0x1000, 1, "a", b"AAAA", before=3) + record(4, bytes(24)) +
                      move(0x1000, 0x2000, 4, 1) + load(0x1000, 2, "b", b"BBBB", after=3) +
                      bytes(64))
        self.assertIsNone(answer.gap)
        self.assertEqual(answer.of("load"),
                         [(0x1000, 0x1004, "0"), (0x2000, 0x2004, "0"), (0x1000, 0x1004, "1")])
        self.assertEqual(answer.names(), ["a", "a", "b"])
        self.assertEqual([bytes.fromhex(text) for _, _, text in answer.of("span")],
                         [b"AAAA", b"AAAA", b"BBBB"])

    def test_lines_belong_to_the_next_load_only(self) -> None:
        table = debug_info(0x1000, (4, 7, b"a.js"), (8, 9, b"\xff"), (12, 1, b"b.js"),
                           (16, 2, b"\xff"))
        answer = read(header() + table + load(0x1000, 1, "a", bytes(16)) +
                      load(0x1000, 2, "b", bytes(16)))
        self.assertEqual(answer.of("line"),
                         [(4, 8, "a.js:7"), (8, 12, "a.js:9"), (12, 16, "b.js:1")])

    def test_every_cut_keeps_the_whole_records(self) -> None:
        first = header() + load(0x1000, 1, "a", b"AAAA")
        whole = first + load(0x2000, 2, "b", b"BBBB")
        for size in range(len(whole)):
            answer = read(whole[:size])
            self.assertEqual(answer.names(), ["a"] * (size >= len(first)))
            self.assertEqual(answer.gap, None if size in (40, len(first)) else "truncated")

    def test_damage(self) -> None:
        for bad in (move(1, 2, 4, 99), record(0, bytes(8)), load(2**64 - 2, 2, "b", b"BBBB"),
                    struct.pack("<IIQ", 0, 8, 0)):
            answer = read(header() + load(0x1000, 1, "a", b"AAAA") + bad)
            self.assertEqual((answer.gap, answer.names()), ("damaged", ["a"]))

    def test_refusals(self) -> None:
        self.assertIn("big-endian", read(header(">")).problem)
        self.assertIn("not a jitdump", read(b"text" * 20).problem)
        self.assertIn("--code", lookup(NAME).problem)
        foreign = put(scratch() / "jit-1.dump", header(machine=62))
        self.assertIn("another architecture", lookup(foreign, arch="aarch64").problem)

    def test_places(self) -> None:
        root = scratch()
        path = put(root / NAME[1:], header() + load(0x1000, 1, "a", b"AAAA"))
        for answer in (lookup(path), lookup(NAME, symfs=root), lookup(NAME, code=root),
                       lookup(f"{path} (deleted)")):
            self.assertEqual(answer.names(), ["a"])


class PerfMap(unittest.TestCase):
    def folder(self, content: bytes) -> Path:
        return put(scratch() / f"perf-{PID}.map", content).parent

    def test_spellings(self) -> None:
        for content in (b"10a0 10 JS:*f a.js\n1100 8 g\n",
                        b"\xef\xbb\xbf0x10A0\t0X10  JS:*f a.js \r\n\r\nnot a line\r\n1100 8 g"):
            answer = lookup("//anon", kind="anon", start=0x1000, folder=self.folder(content))
            self.assertEqual(answer.gap, "anonymous")
            self.assertEqual(answer.of("symbol"),
                             [(0x10a0, 0x10b0, "JS:*f a.js"), (0x1100, 0x1108, "g")])

    def test_a_reused_address_is_ambiguous(self) -> None:
        folder = self.folder(b"10 10 a\n18 10 b\n40 8 same\n40 8 same\n")
        self.assertEqual(lookup("//anon", kind="anon", code=folder).of("symbol"),
                         [(0x10, 0x18, "a"), (0x18, 0x20, "[ambiguous: a | b]"), (0x20, 0x28, "b"),
                          (0x40, 0x48, "same")])

    def test_captured_code(self) -> None:
        answer = lookup("x", kind="bytes", bytes="12345678", start=0x1004, size=8,
                        folder=self.folder(b"1000 8 a\n1008 100 b\n"))
        self.assertEqual(answer.rows, {"span": [(0, 8, b"12345678".hex())],
                                       "symbol": [(0, 4, "a"), (4, 8, "b")]})
