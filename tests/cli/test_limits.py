"""The limits of docs/limits.md that a small file can reach. Those of snapshots are with theirs."""

import struct
import unittest
from pathlib import Path

from tests.support import example
from tests.support.archives import CODE, FILE, INPUT, archive_of, frame_of
from tests.support.etm import Encoder
from tests.support.harness import Argument, gap_counts, run, run_json, run_tool, scratch
from tests.support.perfdata import PerfData, record
from tests.support.subjects import KERNEL, subject

BLOCK_BYTES = 1 << 17
MOV_X0_3 = struct.pack("<I", 0xD2800060)


def finish(data: PerfData) -> Path:
    """The current process runs the example's 23 instructions."""
    trace = Encoder()
    example.map_program(data, example.program())
    example.loop(trace, 3)
    data.trace(bytes(trace.data))
    return data.write(scratch() / "perf.data")


def frame_with_zeros(content: bytes, blocks: int, claimed_blocks: int | None = None) -> bytes:
    """A zstd frame of `content` and blocks of zeros, with a window of one block."""
    size = len(content) + (claimed_blocks or blocks) * BLOCK_BYTES
    return (struct.pack("<IBBQ", 0xFD2FB528, 0xC0, 7 << 3, size) +
            (len(content) << 3).to_bytes(3, "little") + content +
            struct.pack("<I", BLOCK_BYTES << 3 | 2) * (blocks - 1) +
            struct.pack("<I", BLOCK_BYTES << 3 | 3))


class Limits(unittest.TestCase):
    def assert_read(self, path: Path) -> None:
        output = run_json("report", "-i", path)
        self.assertEqual((output["ledger"]["instructions"], gap_counts(output)), (23, {}))

    def assert_refused(self, path: Path, message: str) -> None:
        self.assertIn(message, run("report", "-i", path, status=1).stderr)

    def test_generations_of_forks(self) -> None:
        def line(count: int, execs: bool = False) -> Path:
            data = PerfData()
            for _ in range(count):
                data.mmap("/absent", 0x1000, 0x1000)
                data.fork(data.pid + 1, data.pid + 1)
                data.pid = data.tid = data.pid + 1
                if execs:
                    data.comm("again", is_exec=True)
            return finish(data)

        self.assert_read(line(1024))
        self.assert_read(line(1025, execs=True))
        self.assert_refused(line(1025), "limit of 1024 generations")

    def test_parts_of_the_kernel(self) -> None:
        data = PerfData()
        for index in range(65537):
            data.ksymbol("bpf", KERNEL + 64 * index, 64)
        self.assert_refused(finish(data), "limit of 65536 modules and BPF programs")

    def test_a_zstd_window(self) -> None:
        data = PerfData()
        data.records.append(record(81, struct.pack("<IBB", 0xFD2FB528, 0, 18 << 3) + bytes(10)))
        self.assertIn("file_damaged", gap_counts(run_json("info", "-i", finish(data))))

    def test_spans_of_time(self) -> None:
        options = subject("irqs").options
        spans = [f"{second},{second}.5" for second in range(65)]
        run("report", *options, "--time", " ".join(spans[:64]))
        self.assertIn("64 spans", run("report", *options, "--time", " ".join(spans),
                                      status=2).stderr)

    def test_a_file_in_an_archive(self) -> None:
        content = finish(PerfData()).read_bytes()

        def made(blocks: int, claimed_blocks: int | None = None) -> Path:
            return archive_of([(INPUT, "p", b""),
                               (FILE, "p", frame_with_zeros(content, blocks, claimed_blocks))])

        large = made(512)
        self.assertEqual(run_json("report", "-i", large, "--code", example.program())["rows"],
                         run_json("report", "-i", finish(PerfData()))["rows"])
        self.assertIn("set TMPDIR", run("report", "-i", large, env={"TMPDIR": "/absent"},
                                        status=1).stderr)
        self.assert_refused(made(513, 512), "damaged")
        self.assert_refused(made(1, 1000), "damaged")
        self.assert_refused(made(1 << 19), "limit of 64 GiB")

    def test_options_in_an_archive(self) -> None:
        path, made = finish(PerfData()), scratch() / "run.archive"
        option: list[Argument] = ["--code", example.program()]
        run("archive", "-i", path, "-o", made, *option * 1024)
        self.assert_read(made)
        self.assertIn("limit of 1024",
                      run("archive", "-i", path, "-o", made, *option * 1025, status=2).stderr)
        self.assert_refused(archive_of([(INPUT, "p", b""), *[(CODE, "c", b"")] * 1025,
                                        (FILE, "p", frame_of(path.read_bytes()))]), "limit of 1024")

    def test_files_that_are_copied_to_spare_mappings(self) -> None:
        data = PerfData()
        for index in range(16384):
            data.mmap(f"/absent/{index}", 0x1000, 0x1000)
        program, trace = scratch() / "small", Encoder()
        run_tool("aarch64-linux-gnu-ld", "-N", f"-Ttext={example.TEXT:#x}", "-e0", "-o", program,
                 example.program().with_name("code.o"))
        offset = program.read_bytes().index(MOV_X0_3)
        data.mmap(str(program), example.TEXT, 0x1000, offset)
        example.loop(trace, 3)
        data.trace(bytes(trace.data))
        self.assert_read(data.write(scratch() / "perf.data"))
