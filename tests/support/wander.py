"""Emulated recordings of tests/programs/wander.c, which has ever new stacks."""

import functools
import random
import struct
from pathlib import Path

from tests.support.emulate import build
from tests.support.harness import need_tool, run, scratch

TIMED = ("-e", "cs_etm/cycacc,timestamp/u")
_AUXTRACE = 71


@functools.cache
def recording(threads: int, rounds: int, *options: str) -> Path:
    """A round has about 150 bytes of trace, and 10 new stacks."""
    need_tool("qemu-aarch64")
    path = scratch() / "perf.data"
    run("record", "--emulate", "-o", path, *options, "--", build("wander.c", "-static"), threads,
        rounds)
    return path


def trace_ranges(content: bytes) -> list[range]:
    """Where a perf.data has its trace."""
    at, size_bytes = struct.unpack_from("<QQ", content, 40)
    end, found = at + size_bytes, []
    while at < end:
        kind, _, length = struct.unpack_from("<IHH", content, at)
        payload = struct.unpack_from("<Q", content, at + 8)[0] if kind == _AUXTRACE else 0
        found += [range(at + length, at + length + payload)] * bool(payload)
        at += length + payload
    return found


def broken(path: Path) -> Path:
    """A copy that surely loses its flow: a reserved header repeats in the middle of its trace."""
    content = bytearray(path.read_bytes())
    places = max(trace_ranges(bytes(content)), key=len)
    middle = places[len(places) // 2]
    content[middle:middle + 32] = b"\x84" * 32
    copy = scratch() / "broken.data"
    copy.write_bytes(content)
    return copy


def damaged(path: Path, seed: int, count: int) -> Path:
    """A copy with so many bytes of its trace replaced."""
    content, rng = bytearray(path.read_bytes()), random.Random(seed)
    ranges = trace_ranges(bytes(content))
    for places in rng.choices(ranges, [len(places) for places in ranges], k=count):
        content[rng.choice(places)] = rng.randrange(256)
    copy = scratch() / "damaged.data"
    copy.write_bytes(content)
    return copy
