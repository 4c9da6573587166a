"""Reading a bare sink dump, whose framing must be found from its bytes."""

import random
import unittest
from pathlib import Path

from tests.support.emulate import build
from tests.support.harness import (Argument, Json, corpus, gap_counts, need_feature, run, run_json,
                                   run_tool, scratch)
from tests.support.snapshots import (FIB_INSTRUCTIONS, FRAME_SYNC, copy_fib, info, instructions,
                                     through_port)

JUNO = "TRCCONFIGR=0x841,TRCIDR0=0x28000ea1,TRCIDR1=0x4100f403,TRCIDR2=0x488,TRCIDR8=0"


def dump_of(trace: bytes) -> Path:
    path = scratch() / "sink.bin"
    path.write_bytes(trace)
    return path


def framing(output: Json) -> str:
    value: str = next(fact["value"] for fact in output["facts"] if fact["name"] == "framing")
    return value


class OfALinuxProcess(unittest.TestCase):
    def setUp(self) -> None:
        self.frames = corpus("linux-processes/fib/trace1/cstrace.bin").read_bytes()
        self.code: list[Argument] = []
        for name, address in (("fib/fib", 0xaaaadd370000), ("lib/ld-2.31.so", 0xffff9d470000),
                              ("lib/libc-2.31.so", 0xffff9d2fd000)):
            self.code += ["--elf", f"{corpus('linux-processes') / name}@{address:#x}"]

    def read(self, trace: bytes, registers: Argument = JUNO) -> Json:
        return info(dump_of(trace), "--registers", registers, *self.code)

    def refusal(self, trace: bytes, *arguments: Argument, status: int = 1) -> str:
        return run("report", "-i", dump_of(trace), *arguments, status=status).stderr

    def test_functions_are_named(self) -> None:
        output = run_json("report", "-i", dump_of(self.frames), "--registers", JUNO, *self.code)
        self.assertEqual((instructions(output), gap_counts(output)), (FIB_INSTRUCTIONS, {}))
        self.assertIn(("main", 236),
                      [(row["symbol"], row["instructions"]) for row in output["rows"]])

    def test_registers_from_a_device_file(self) -> None:
        output = self.read(self.frames, corpus("linux-processes/fib/trace1/etm_0.ini"))
        self.assertEqual(instructions(output), FIB_INSTRUCTIONS)
        self.assertEqual(framing(output), "frames from byte 0, trace id 0x10")

    def test_a_dump_that_starts_inside_a_frame(self) -> None:
        """It decodes exactly as the snapshot that starts at its first whole frame does."""
        snapshot = copy_fib()
        (snapshot / "cstrace.bin").write_bytes(self.frames[1024:])
        wanted = instructions(info(snapshot))
        self.assertGreater(wanted, FIB_INSTRUCTIONS / 2)
        for head_bytes in range(16):
            with self.subTest(head_bytes):
                output = self.read(self.frames[1024 - head_bytes:] + bytes(head_bytes * 5 % 16))
                self.assertEqual(framing(output), f"frames from byte {head_bytes}, trace id 0x10")
                self.assertEqual(instructions(output), wanted)

    def test_a_dump_that_opens_with_a_frame_sync(self) -> None:
        output = self.read(FRAME_SYNC + self.frames)
        self.assertEqual(framing(output), "frames from byte 4, trace id 0x10")
        self.assertEqual((instructions(output), gap_counts(output)), (FIB_INSTRUCTIONS, {}))

    def test_such_a_dump_cut_at_every_length(self) -> None:
        for length in range(65):
            with self.subTest(length):
                path = dump_of((FRAME_SYNC + self.frames)[:length])
                result = run("report", "-i", path, "--registers", JUNO, *self.code, "--format",
                             "json", status=None)
                if length >= 52:
                    self.assertGreater(instructions(result.json()), 0)
                elif result.status:
                    self.assertEqual(result.status, 1)
                    self.assertIn(str(path), result.stderr)

    def test_syncs_of_a_trace_port(self) -> None:
        port = through_port(self.frames[-64:] + self.frames, seed=3)
        for cut_bytes in range(12):
            with self.subTest(cut_bytes):
                output = self.read(port[cut_bytes:])
                self.assertEqual(framing(output), "frames with TPIU syncs, trace id 0x10")
                self.assertEqual(instructions(output), FIB_INSTRUCTIONS)

    def test_a_barrier_is_a_loss_and_not_a_port_sync(self) -> None:
        output = self.read(b"\x42" * 3 + self.frames + FRAME_SYNC * 4 + self.frames)
        self.assertEqual(framing(output), "frames from byte 3, trace id 0x10")
        self.assertEqual(instructions(output), 2 * FIB_INSTRUCTIONS)
        self.assertEqual(gap_counts(output)["buffer_wrapped"], 1)

    def test_a_sink_that_is_mostly_unused(self) -> None:
        self.assertEqual(instructions(self.read(bytes(5 << 20) + self.frames)), FIB_INSTRUCTIONS)

    def test_missing_registers_are_all_named(self) -> None:
        self.assertIn("without TRCIDR0, TRCIDR1, TRCIDR8;",
                      self.refusal(self.frames, "--registers", "trcconfigr=1, TRCIDR2=0x488"))
        self.assertIn('"TRCIDR0" is not NAME=VALUE',
                      self.refusal(self.frames, "--registers", "TRCIDR2=1,TRCIDR0", status=2))

    def test_a_wrong_trace_id_is_told_the_right_one(self) -> None:
        self.assertIn("trace id 0x12, only under 0x10",
                      self.refusal(self.frames, "--registers", JUNO + ",TRCTRACEIDR=0x12"))

    def test_bytes_that_are_no_trace(self) -> None:
        self.assertIn("is empty", self.refusal(b"", "--registers", JUNO))
        for trace in (bytes(4096), FRAME_SYNC * 99, random.Random(1).randbytes(100000)):
            self.assertIn("shows no ETMv4 synchronisation point",
                          self.refusal(trace, "--registers", JUNO))

    def test_wrong_code_is_refused(self) -> None:
        folder = scratch()
        run_tool("aarch64-linux-gnu-as", "-o", folder / "object.o", stdin=b"ret\n")
        program = bytearray(corpus("linux-processes/fib/fib").read_bytes())
        program[18] = 62  # e_machine: x86-64
        (folder / "x86").write_bytes(program)
        (folder / "text").write_text("not a program")
        for name, status, message in (("object.o", 1, "has no executable segment"),
                                      ("x86", 1, "is not built for Arm"),
                                      ("text", 1, "is not an ELF file"),
                                      ("absent", 1, "No such file"),
                                      ("x86@beef", 2, "is neither a file nor FILE@ADDRESS")):
            self.assertIn(message, self.refusal(self.frames, "--registers", JUNO,
                                                "--elf", folder / name, status=status))

    def test_position_independent_files_are_found_in_the_trace(self) -> None:
        bare = [str(word).partition("@")[0] for word in self.code]
        output = info(dump_of(self.frames), "--registers", JUNO, *bare)
        self.assertEqual((instructions(output), gap_counts(output)), (FIB_INSTRUCTIONS, {}))
        self.assertEqual([fact["value"] for fact in output["facts"] if fact["name"] == "program"],
                         [f"{placed}, found from the trace" for placed in self.code[1::2]])

    def test_one_that_did_not_run_is_not_placed(self) -> None:
        stranger = build("waits.c", "-pthread", "-pie")
        output = info(dump_of(self.frames), "--registers", JUNO, "--elf", stranger)
        self.assertEqual(instructions(output), 0)
        self.assertIn(f"give --elf {stranger}@ADDRESS", str(output["facts"]))


class OfOtherMachines(unittest.TestCase):
    def test_raw_trace_of_an_m_profile_core_with_raw_images(self) -> None:
        folder = corpus("opencsd/snapshots/armv8_1m_branches")
        output = info(folder / "trace.bin", "--registers", folder / "etm_0.ini",
                      "--elf", f"{folder}/range1.bin@0x1E008",
                      "--elf", f"{folder}/range2.bin@0x4F9A02")
        self.assertEqual((framing(output), instructions(output), gap_counts(output)),
                         ("raw", 209, {}))

    def test_an_elf_file_at_its_link_address(self) -> None:
        folder, work = corpus("opencsd/snapshots/a57_single_step"), scratch()
        source = f'.incbin "{folder}/mem_Cortex-A57_0.bin"\n'
        run_tool("aarch64-linux-gnu-as", "-o", work / "code.o", stdin=source.encode())
        run_tool("aarch64-linux-gnu-ld", "-Ttext=0xfffeb448", "-e0", "-o", work / "code",
                 work / "code.o")
        output = info(folder / "CSTMC_TRACE_FIFO.bin", "--registers", folder / "device2.ini",
                      "--elf", work / "code")
        self.assertEqual(instructions(output), 1)

    def test_every_raw_ete_buffer_is_found_to_be_raw(self) -> None:
        registers = "TRCCONFIGR=1,TRCIDR0=0x2801cea1,TRCIDR1=0x4100fff0,TRCIDR2=0x1088,TRCIDR8=0"
        buffers = list(corpus("opencsd/snapshots-ete").glob("*/session1.bin"))
        self.assertEqual(len(buffers), 22)
        for path in buffers:
            with self.subTest(path.parent.name):
                output = info(path, "--registers", registers)
                self.assertEqual((framing(output), output["units"][0]["protocol"]), ("raw", "ETE"))

    def test_every_trace_id_becomes_a_unit(self) -> None:
        frames = corpus("opencsd/snapshots/juno_r1_1/cstrace.bin").read_bytes()
        output = info(dump_of(frames[5:]), "--registers", JUNO.replace("0x841", "0xc1"))
        self.assertEqual(framing(output),
                         "frames from byte 11, trace id 0x10, 0x11, 0x12, 0x13, 0x15")
        self.assertEqual([unit["trace_id"] for unit in output["units"]], [16, 17, 18, 19, 21])

    def test_ptm_among_other_sources(self) -> None:
        need_feature("opencsd")
        folder = corpus("opencsd/snapshots/TC2")
        output = info(dump_of(b"\x42" * 6 + (folder / "cstrace.bin").read_bytes()),
                      "--registers", folder / "device_8.ini",
                      "--elf", f"{folder}/kernel_dump.bin@0xC0008000")
        self.assertEqual(output["units"][0]["protocol"], "PTM")
        self.assertEqual(instructions(output), 9548)
