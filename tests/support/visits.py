"""Tiny libraries, and the trace of a thread that jumps from one to the next."""

import struct
from pathlib import Path

from tests.support.harness import Json
from tests.support.lookup import build, text_sections
from tests.support.perfdata import Unit

# Where each case maps its first, second and third piece of code.
FIRST, SECOND, THIRD = 0x400000, 0x7F0000000000, 0x7F0000100000
MAP_BYTES = 0x10000
WITH_CONTEXT_IDS = Unit(configr=0x41)


def library(name: str) -> Path:
    """One function of two instructions, the second of which is an indirect branch."""
    source = f".globl {name}; .type {name}, %function; .size {name}, 8\n{name}: nop; br x0\n"
    return build(source, "-nostdlib", "-shared", "-Wl,--build-id", suffix=".s")


def entry(path: Path) -> int:
    return text_sections(path)[0].offset


def visits(tid: int, addresses: list[int]) -> bytes:
    """ETMv4 packets for a thread that takes one indirect branch from each of the addresses."""
    def spelled(address: int) -> bytes:
        return struct.pack("<BBHI", address >> 2 & 0x7F, address >> 9 & 0x7F,
                           address >> 16 & 0xFFFF, address >> 32)

    sync, trace_on, taken = bytes(11) + b"\x80\x01\x01\x00", b"\x04", b"\xf7"
    start = b"\x85" + spelled(addresses[0]) + struct.pack("<BI", 0xB0, tid)
    jumps = b"".join(taken + b"\x9d" + spelled(address) for address in addresses[1:])
    return sync + trace_on + start + jumps + taken


def counts(output: Json) -> dict[str, int]:
    return {row["symbol"]: row["instructions"] for row in output["rows"]}
