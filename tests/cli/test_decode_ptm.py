"""What the libopencsd back end adds for the older protocols, on PTM trace written out here."""

import unittest
from pathlib import Path

from tests.support import etm, flow
from tests.support.assembly import assemble
from tests.support.harness import run, scratch

ASYNC = bytes(5) + b"\x80"
ATOM_E = b"\x84"
TURN = flow.range_line(0x1000, 0x1008, 2, True, "A32")


def isync(reason: int = 1) -> bytes:
    """At 0x1000 in A32. Reason 1 is that tracing starts, and 2 that it overflowed."""
    return b"\x08\x00\x10\x00\x00" + bytes([reason << 5 | 1])


def exception(number: int) -> bytes:
    """A branch to 0x1000 with an exception."""
    return b"\x81\x90\x80\x80\x48" + bytes([number << 1])


def snapshot(trace: bytes) -> Path:
    code = assemble("a32", 0x1000, "top: nop; b top")
    folder = etm.write_snapshot(scratch(), etm.unit(), trace, {code.address: code.data})
    (folder / "unit.ini").write_text(
        "[device]\nname=unit\nclass=trace_source\ntype=PTM1.1\n[regs]\n"
        "ETMCR=0\nETMCCER=0x34C01AC2\nETMIDR=0x411CF312\nETMTRACEIDR=0x10\n")
    core = folder / "cpu.ini"
    core.write_text(core.read_text().replace("ARM-AA64", "Cortex-A15"))
    return folder


def flow_of(trace: bytes) -> list[str]:
    return flow.merge_gaps(flow.without(("context", "trace_on"), flow.read(snapshot(trace))))


class Ptm(unittest.TestCase):
    def setUp(self) -> None:
        flow.opencsd_version()

    def test_exceptions_get_the_numbers_of_etmv4(self) -> None:
        names = {1: "halt", 2: "call", 3: "trap", 4: "serror", 8: "reset", 9: "trap", 10: "call",
                 11: "instruction_fault", 12: "data_fault", 14: "irq", 15: "fiq"}
        trace = ASYNC + isync() + b"".join(ATOM_E + exception(number) for number in names)
        expected = [line for name in names.values()
                    for line in (TURN, f"exception {etm.EXCEPTIONS[name]} 0x1000")]
        self.assertEqual(flow_of(trace), expected)

    def test_an_overflow_is_a_gap(self) -> None:
        self.assertEqual(flow_of(ASYNC + isync() + ATOM_E + isync(2) + ATOM_E),
                         [TURN, "gap overflow", TURN])

    def test_damage_is_a_gap(self) -> None:
        whole = ASYNC + isync() + ATOM_E
        self.assertEqual(flow_of(ATOM_E * 3 + whole + b"\x04" + ATOM_E + whole + isync()[:3]),
                         ["gap no_sync", TURN, "gap bad_packet", TURN, "gap cut_packet"])

    def test_dump_lists_the_packets_and_leaves_no_log(self) -> None:
        folder = scratch()
        output = run("dump", "-i", snapshot(ASYNC + isync() + ATOM_E + b"\x04"), cwd=folder).stdout
        self.assertRegex(output, r"(?s) 0 .*ASYNC.* 6 .*ISYNC.* 12 .*ATOM.* 13 .*RESERVED")
        self.assertEqual(list(folder.iterdir()), [])

    def test_the_native_decoder_refuses(self) -> None:
        result = run("report", "--decoder", "native", "-i", snapshot(ASYNC + isync()), status=1)
        self.assertIn("PTM", result.stderr)
