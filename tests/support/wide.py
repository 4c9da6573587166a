"""Recordings that run much code once, so that most of their cost is in decoding it."""

import functools
from pathlib import Path

from tests.support import example
from tests.support.etm import Encoder
from tests.support.harness import scratch
from tests.support.perfdata import PerfData

BLOCKS_PER_SYNC = 48


@functools.cache
def chain(blocks: int, rounds: int) -> Path:
    """So many blocks of one instruction, each run `rounds` times."""
    trace, data = Encoder(), PerfData()
    for first in range(0, blocks, BLOCKS_PER_SYNC):
        trace.start(example.TEXT + 4 * first)
        trace.atoms("E" * min(BLOCKS_PER_SYNC, blocks - first))
    example.map_program(data, example.link(f".fill {blocks + 1}, 4, 0x14000001\n"))
    data.trace(bytes(trace.data) * rounds)
    return data.write(scratch() / "perf.data")


def branchless(entries: int, spacing: int) -> Path:
    """A run with one branch, at its end, which is entered every `spacing` instructions."""
    trace = Encoder()
    for entry in range(entries):
        trace.start(example.TEXT + 4 * entry * spacing)
        trace.atoms("E")
    return example.record(
        trace, path=example.link(f".fill {entries * spacing}, 4, 0xd503201f\nb .\n"))
