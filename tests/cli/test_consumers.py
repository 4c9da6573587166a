"""Losses and the hits of probes are the same however the trace is cut among threads."""

import csv
import functools
import random
import unittest
from dataclasses import replace
from pathlib import Path

from tests.support import example
from tests.support.etm import Context, Encoder, unit
from tests.support.harness import run, run_json, scratch
from tests.support.perfdata import PerfData, Unit, frames
from tests.support.work import work

# Two loops of one block each. The second has a probe on its second instruction.
PROGRAM = """\
plain:	nop; cbnz x0, plain
probed:	nop
site:	nop; cbnz x0, probed
	b plain
	.section .note.stapsdt, "", "note"
	.balign 4
	.4byte 8, 2f - 1f, 3
	.asciz "stapsdt"
1:	.8byte site, 0, 0
	.asciz "example", "round", ""
2:	.balign 4
"""
PLAIN, PROBED = example.TEXT, example.TEXT + 8
THREAD = Context(context_id=1000)


def units(count: int, *features: str) -> list[Unit]:
    source = unit("timestamps", "context_id", *features)
    return [replace(source, cpu=cpu, trace_id=0x10 + cpu) for cpu in range(count)]


def begin(sources: list[Unit]) -> PerfData:
    data = PerfData(sources)
    data.time_conv(0, 1, 0)
    data.comm("example")
    example.map_program(data, example.link(PROGRAM))
    return data


def eventful(source: Unit, periods: int, counts_cycles: bool) -> bytes:
    """Sync periods of about a KiB, with a few hits, pauses and losses, also next to their syncs."""
    rng, trace, time_ns = random.Random(source.cpu), Encoder(source), 10**9
    for _ in range(periods):
        trace.start(PLAIN, THREAD, threshold=4 * counts_cycles)
        for _ in range(4):
            choice = rng.randrange(8)
            if choice < 4:
                time_ns += rng.randrange(1, 10**5)
                trace.timestamp(time_ns)
            if choice in (0, 4):
                trace.atoms("NEN")
                trace.atoms("E")
            trace.raw(*[0xF7] * 250)
            if counts_cycles:
                trace.cycles(rng.randrange(600, 900))
            if choice in (1, 5):
                trace.trace_on()
                trace.address(PLAIN)
        ending = rng.randrange(4)
        if ending == 0:
            trace.overflow()
        elif ending == 1:
            trace.exception(example.CALL)
            trace.address(PLAIN)
    return bytes(trace.data)


@functools.cache
def large(count: int, *features: str) -> Path:
    """One fragment of over a MiB, from `count` sources."""
    sources = units(count, *features)
    traces = [eventful(source, 1100 // count, bool(features)) for source in sources]
    data = begin(sources)
    if count == 1:
        data.trace(traces[0])
    else:
        data.trace(b"".join(frames(source.trace_id, trace[at:at + 700])
                            for at in range(0, max(map(len, traces)), 700)
                            for source, trace in zip(sources, traces)), flags=0)
    return data.write(scratch() / "perf.data")


def shapes() -> list[Path]:
    return [large(1), large(1, "cycles"), large(3)]


def hits(path: Path, *options: str) -> list[tuple[int, int]]:
    rows = run_json("script", "--probes", "-i", path, *options)["rows"]
    return [(row["time_ns"], row["cpu"]) for row in rows]


class Losses(unittest.TestCase):
    def test_parts_join_as_if_there_were_one(self) -> None:
        for path in shapes():
            counts = work(path, "losses", threads=4)
            self.assertEqual((counts["seams"] >= 3, counts["failed_seams"]), (True, 0))
            one, four = (run_json("info", "-j", count, "-i", path) for count in (1, 4))
            self.assertTrue(one == four)

    def test_a_shared_sink_is_stripped_once(self) -> None:
        counts = work(large(3), "losses")
        self.assertEqual(counts["demuxed_bytes"], counts["trace_bytes"])


class Hits(unittest.TestCase):
    def test_each_has_the_time_of_its_block(self) -> None:
        for path in shapes():
            span = "1.006,1.009"
            listing = run("script", "--ranges", "--time", span, "--format", "csv", "-i", path)
            blocks = [(int(row["time_ns"]), int(row["cpu"]))
                      for row in csv.DictReader(listing.stdout.splitlines())
                      if row["start"] and int(row["start"], 0) == PROBED]
            self.assertGreater(len(blocks), 20)
            self.assertEqual(hits(path, "--time", span), blocks)

    def test_parts_join_as_if_there_were_one(self) -> None:
        for path in shapes():
            self.assertGreaterEqual(work(path, "listing", threads=4)["seams"], 6)
            listed = hits(path, "-j1")
            self.assertTrue(listed == hits(path, "-j4") == sorted(listed))
            (row,) = run_json("report", "--probes", "-i", path)["rows"]
            self.assertEqual(row["hits"], len(listed))

    def test_only_a_listing_of_hits_that_exist_takes_a_second_pass(self) -> None:
        self.assertEqual(work(large(1), "hits")["passes"], 1)
        self.assertEqual(work(large(1), "listing")["passes"], 2)
        self.assertEqual(work(example.record_loop(), "listing")["passes"], 1)

    def test_too_many_to_wait_are_merged_as_they_come(self) -> None:
        sources, rounds = units(2), 24 * 4000
        data = begin(sources)
        for index, source in enumerate(sources * 2):
            trace, start_ns = Encoder(source), 10**9 + 12 * rounds * (index // 2)
            trace.start(PROBED, THREAD)
            trace.timestamp(start_ns + 3 * source.cpu)
            trace.raw(*[0xD4] * (rounds // 24))
            trace.timestamp(start_ns + 3 * source.cpu + 6 * rounds)
            data.cpu = source.cpu
            data.trace(bytes(trace.data))
        path = data.write(scratch() / "perf.data")
        self.assertEqual(hits(path, "--top", "99"), [(10**9 + 3 * n, n % 2) for n in range(99)])
        (row,) = run_json("report", "--probes", "--time", ",", "-i", path)["rows"]
        self.assertEqual(row["hits"], 4 * rounds)
