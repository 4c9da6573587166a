"""Trace of bare machines: code beside a dump, framing, M-profile cores and advice that fits."""

import random
import struct
import unittest
from pathlib import Path

from tests.support import etm
from tests.support.assembly import assemble
from tests.support.harness import (Argument, corpus, gap_counts, need_feature, run, run_json,
                                   scratch)
from tests.support.lookup import put
from tests.support.perfdata import Unit, frames
from tests.support.snapshots import edit, info, instructions, through_port

BASE = 0x10000
ETM3 = "ETMCR=0xc40,ETMIDR=0x4104f230,ETMCCER=0x9ba"
CORTEX_M3 = "ETMCR=0x880,ETMIDR=0x4114f242,ETMCCER=0x18541800,ETMTRACEIDR=2"
REGISTERS = ",".join(f"{name}={value}" for name, value in etm.registers(Unit()).items()
                     if name != "TRCTRACEIDR")
LOOP_INSTRUCTIONS = 20 * 10 * 3


def loop() -> Path:
    return assemble("a64", BASE, "start: nop; nop; b start").elf


def loop_trace() -> bytes:
    trace = etm.Encoder()
    for _ in range(20):
        trace.start(BASE)
        trace.atoms("E" * 10)
    return bytes(trace.data)


def dump(trace: bytes, registers: str = REGISTERS) -> list[Argument]:
    return ["-i", put(scratch() / "sink.bin", trace), "--registers", registers]


def framing_and_count(trace: bytes, *options: Argument) -> tuple[str, int]:
    output = run_json("info", *dump(trace), "--elf", loop(), *options)
    return (next(fact["value"] for fact in output["facts"] if fact["name"] == "framing"),
            instructions(output))


class Code(unittest.TestCase):
    def test_an_elf_file_is_added_to_a_snapshot(self) -> None:
        snapshot = etm.write_snapshot(scratch(), Unit(), loop_trace(), {1: b""})
        self.assertEqual(instructions(info(snapshot, "--elf", loop())), LOOP_INSTRUCTIONS)

    def test_advice_names_no_recorder(self) -> None:
        snapshot = etm.write_snapshot(scratch(), Unit(), loop_trace(), {})
        inputs: list[list[Argument]] = [dump(loop_trace()), ["-i", snapshot]]
        for options in inputs:
            lacking, whole = run("info", *options), run("report", *options, "--elf", loop())
            self.assertIn("--elf FILE@ADDRESS", lacking.stdout)
            self.assertIn("turn them on in the trace unit", whole.stdout)
            self.assertNotRegex(lacking.stdout + lacking.stderr + whole.stdout,
                                "record with|context ids from|--code")

    def test_etmv3_that_runs_on_through_an_indirect_branch_is_of_other_code(self) -> None:
        need_feature("opencsd")
        nop, bx_lr = 0xe1a00000, 0xe12fff1e
        trace = bytes(5) + b"\x80\x08\x21" + struct.pack("<I", 0x1000) + b"\x90" * 3
        for third, reasons in (nop, []), (bx_lr, ["code_mismatch"]):
            code = put(scratch() / "code", struct.pack("<16I", nop, nop, third, *[nop] * 13))
            output = run_json("report", *dump(trace, ETM3), "--elf", f"{code}@0x1000")
            self.assertEqual(list(gap_counts(output)), reasons)


class Framing(unittest.TestCase):
    def test_each_can_be_forced(self) -> None:
        framed = frames(0x10, loop_trace())
        port = through_port(framed, seed=1)
        probe = b"".join(port[at:at + 504].ljust(504, b"\0") + b"DSTREAM!"
                         for at in range(0, len(port), 504))
        for word, trace, wanted in (
                ("raw", loop_trace(), "raw"), ("Frames", framed, "frames from byte 0"),
                ("frames@3", b"abc" + framed, "frames from byte 3"),
                ("tpiu", port, "frames with TPIU syncs"),
                ("dstream", probe, "frames with TPIU syncs")):
            found, count = framing_and_count(trace, "--framing", word)
            self.assertEqual((found.partition(",")[0], count), (wanted, LOOP_INSTRUCTIONS), word)

    def test_a_wrong_one_is_refused(self) -> None:
        for word, status, words in (("frames@16", 2, "there is no framing"),
                                    ("tpiu", 1, "in the framing that was given")):
            self.assertIn(words, run("report", *dump(loop_trace()), "--framing", word,
                                     status=status).stderr)

    def test_noise_is_no_result_unless_the_framing_is_forced(self) -> None:
        noise = random.Random(1)
        trace = b"".join(bytes(11) + b"\x80\x01\x00" + noise.randbytes(300) for _ in range(30))
        self.assertRegex(run("report", *dump(trace), status=1).stderr, "is noise .* give --framing")
        self.assertIn("bad_packet", run("report", *dump(trace), "--framing", "raw").stderr)

    def test_a_slow_port_that_pads_within_frames(self) -> None:
        """An LPC1769's SWO pin. The count of exceptions is OpenCSD's."""
        need_feature("opencsd")
        output = info(corpus("sigrok/lpc1769.swo"), "--registers", CORTEX_M3 + ",CORE=Cortex-M3")
        self.assertIn({"name": "framing", "value": "frames from byte 5, trace id 0x02"},
                      output["facts"])
        self.assertEqual(output["ledger"]["exceptions"], 1049)
        self.assertNotIn("bad_packet", gap_counts(output))


class MProfile(unittest.TestCase):
    def test_a_commit_counts_an_exception_return(self) -> None:
        code = assemble("t32", 0x1000,
                        "loop: nop; nop; nop; b loop; .balign 16; handler: nop; bx lr")
        unit = Unit(configr=1, idr0=0x080006e1, idr1=0x4100f401, idr2=4, idr8=1)
        trace = etm.Encoder(unit)
        trace.start(0x1000, etm.Context(is_64_bit=False), thumb=True)
        trace.atoms("E")
        trace.commit(1)
        trace.exception(15)
        trace.address(0x1002, thumb=True)
        trace.commit(1)
        trace.address(0x1010, thumb=True)
        trace.atoms("E")
        trace.commit(1)
        trace.exception_return()
        trace.commit(1)
        trace.address(0x1002, thumb=True)
        trace.atoms("E")
        trace.commit(1)
        for core, decoder in (("Cortex-M4", "native"), ("Cortex-M33", "native"),
                              ("Cortex-M4", "opencsd")):
            if decoder == "opencsd":
                need_feature("opencsd")
            snapshot = etm.write_snapshot(scratch(), unit, bytes(trace.data), {0x1000: code.data})
            edit(snapshot / "cpu.ini", "ARM-AA64", core)
            output = info(snapshot, "--decoder", decoder)
            self.assertEqual((instructions(output), gap_counts(output)), (4 + 1 + 2 + 3, {}), core)
