"""Trace that is cut or damaged anywhere decodes as far as it goes, in both decoders."""

import random
import unittest

from tests.support import etm, flow
from tests.support.assembly import assemble
from tests.support.harness import run, scratch
from tests.support.perfdata import frames

FRAME_SYNC = b"\xff\xff\xff\x7f"
UNIT = etm.unit("timestamps", "cycles")


def ranges_in(data: bytes, decoder: str, *, framed: bool = False) -> list[str]:
    code = assemble("a64", 0x1000, "top: nop; cbz x0, top; ret")
    snapshot = etm.write_snapshot(scratch(), UNIT, data, {code.address: code.data}, framed=framed)
    return [line for line in flow.read(snapshot, "--decoder", decoder) if line.startswith("range")]


def loops(times: int) -> bytes:
    """A byte for each turn of the loop, after the packets that start the trace."""
    trace = etm.Encoder(UNIT)
    trace.start(0x1000)
    for _ in range(times):
        trace.atoms("E")
    return bytes(trace.data)


TURN = flow.range_line(0x1000, 0x1008, 2, True, "A64")


class Native(unittest.TestCase):
    decoder = "native"

    def test_a_buffer_that_opens_with_a_frame_sync_cut_at_every_length(self) -> None:
        data = FRAME_SYNC + frames(UNIT.trace_id, loops(100))
        for size in range(len(FRAME_SYNC) + 16, 85):
            with self.subTest(size=size):
                packet_bytes = (size - len(FRAME_SYNC)) // 16 * 14
                self.assertEqual(ranges_in(data[:size], self.decoder, framed=True),
                                 [TURN] * (packet_bytes - len(loops(0))))
        # With no whole frame there may be no trace to speak of, but nothing is read past the end.
        for size in range(len(FRAME_SYNC) + 16):
            snapshot = etm.write_snapshot(scratch(), UNIT, data[:size], {}, framed=True)
            result = run("script", "--ranges", "-i", snapshot, "--decoder", self.decoder,
                         status=None)
            self.assertTrue(result.stderr, f"nothing is said of {size} bytes")

    def test_raw_trace_cut_at_every_length(self) -> None:
        data = loops(4)
        for size in range(1, len(data) + 1):
            with self.subTest(size=size):
                self.assertEqual(ranges_in(data[:size], self.decoder),
                                 [TURN] * (size - len(loops(0))))

    def test_trace_after_noise_decodes(self) -> None:
        for seed in range(40):
            rng = random.Random(seed)
            # The filler lets a packet that the noise began end before the overflow.
            noise = rng.randbytes(rng.randint(1, 60)) + b"\x70" * 20 + b"\x00\x05"
            with self.subTest(seed=seed):
                ranges = ranges_in(loops(5) + noise + loops(500), self.decoder)
                self.assertEqual(ranges[:5] + ranges[-500:], [TURN] * 505)


class OpenCSD(Native):
    decoder = "opencsd"

    def setUp(self) -> None:
        flow.opencsd_version()
