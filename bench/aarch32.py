"""ETMv4 trace of A32 and T32 code, from the tests' encoder, as no capture is long enough."""

import random
from pathlib import Path

from bench.measure import DATA
from tests.support import etm
from tests.support.assembly import assemble

FUNCTIONS = 200
BRANCHES = 8
CALLS = 50_000
CALLS_PER_SYNC = 500


def _source() -> str:
    """A T32 loop that calls through a register, and functions in each instruction set by turns."""
    lines = [".thumb", "again: ldr r3, [r4]", "blx r3", "back: b again"]
    body = ["tst r0, r1", "beq 1f", "adds r0, #1", "eor r2, r0, r1, lsl #3", "1: lsrs r1, #1"]
    for number in range(FUNCTIONS):
        lines += [".balign 4", ".thumb" if number % 2 else ".arm", f"function{number}:"]
        lines += [*body * BRANCHES, "bx lr"]
    return "\n".join(lines)


def snapshot(copies: int) -> Path:
    """Random calls, whose branches are taken three times in four, joined to themselves."""
    folder = DATA / f"aarch32-{copies}"
    if folder.exists():
        return folder
    code = assemble("t32", 0x10000, _source())
    rng, encoder = random.Random(1), etm.Encoder(etm.unit())
    for call in range(CALLS):
        if call % CALLS_PER_SYNC == 0:
            encoder.start(code.labels["back"].address, etm.Context(is_64_bit=False), thumb=True)
        function = code.labels[f"function{rng.randrange(FUNCTIONS)}"]
        encoder.atoms("EE")
        encoder.address(function.address, thumb=function.isa == "T32")
        encoder.atoms("".join(rng.choices("EEEN", k=BRANCHES)) + "E")
        encoder.address(code.labels["back"].address, thumb=True)
    partial = folder.with_suffix(".partial")
    partial.mkdir(parents=True, exist_ok=True)
    etm.write_snapshot(partial, etm.unit(), bytes(encoder.data) * copies, {code.address: code.data})
    return partial.rename(folder)
