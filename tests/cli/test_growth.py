"""Reading in order costs no more than the job, however many sources, buffers and lives it has."""

import unittest
from dataclasses import replace
from pathlib import Path

from tests.support import example
from tests.support.etm import Context, Encoder, unit, write_snapshot
from tests.support.harness import Json, run_json, scratch
from tests.support.perfdata import PerfData, Unit, frames
from tests.support.work import work

BARRIER = b"\xff\xff\xff\x7f" * 4


def units(count: int) -> list[Unit]:
    source = unit("timestamps", "context_id")
    return [replace(source, cpu=cpu, trace_id=1 + cpu % 100) for cpu in range(count)]


def begin(sources: list[Unit], program: Path) -> PerfData:
    data = PerfData(sources)
    data.time_conv(0, 1, 0)
    data.comm("example")
    example.map_program(data, program)
    return data


def timed_rounds(source: Unit, start_ns: int, rounds: int) -> bytes:
    """The example's loop, with a timestamp every thousand nanoseconds."""
    trace = Encoder(source)
    trace.start(example.START, Context(context_id=1000))
    for index in range(rounds):
        trace.timestamp(start_ns + 1000 * index)
        trace.atoms("EE")
        trace.address(example.RETURNED)
        trace.atoms("E")
    trace.timestamp(start_ns + 1000 * rounds)
    return bytes(trace.data)


def take_turns(sources: list[Unit], traces: list[bytes]) -> bytes:
    """Each source has two frames of the sink at a time."""
    return b"".join(frames(source.trace_id, trace[at:at + 28])
                    for at in range(0, max(map(len, traces)), 28)
                    for source, trace in zip(sources, traces))


def ranges(path: Path) -> list[Json]:
    rows = run_json("script", "--ranges", "-i", path)["rows"]
    return [row for row in rows if row["type"] == "range"]


class SharedSink(unittest.TestCase):
    def test_it_is_stripped_as_often_for_any_number_of_sources(self) -> None:
        """Once to list its sources, and once to sort their bytes."""
        for count in (6, 64):
            sources = units(count)
            data = begin(sources, example.program())
            data.trace(take_turns(sources, [timed_rounds(source, 10**6 + source.cpu, 200)
                                            for source in sources]), flags=0)
            counts = work(data.write(scratch() / "perf.data"), "events")
            self.assertEqual(counts["demuxed_bytes"], 2 * counts["trace_bytes"])

    def test_it_reads_like_a_buffer_for_each_source(self) -> None:
        """A source has more than a chunk, and the sink loses trace half way."""
        sources = units(3)
        halves = [[timed_rounds(source, start_ns + source.cpu, 3000 >> 2 * source.cpu)
                   for source in sources] for start_ns in (10**6, 10**7)]
        shared, apart = begin(sources, example.program()), begin(sources, example.program())
        shared.trace(BARRIER.join(take_turns(sources, half) for half in halves), flags=0)
        for apart.cpu in range(3):
            apart.trace(*(half[apart.cpu] for half in halves))
        found, expected = ([(row["cpu"], row["time_ns"], row["instructions"])
                            for row in ranges(data.write(scratch() / "perf.data"))]
                           for data in (shared, apart))
        self.assertEqual(len(found), 2 * 3 * (3000 + 750 + 187))
        self.assertTrue(found == expected)


class Timeline(unittest.TestCase):
    def test_cpus_that_get_too_far_apart_are_read_side_by_side(self) -> None:
        """That shows only when two fragments are already in the file, which are not repeated."""
        sources = units(2)
        data = begin(sources, example.program())
        for index, rounds in enumerate((10, 10, 20000, 20000)):
            data.cpu = index % 2
            data.trace(timed_rounds(sources[data.cpu], 10**8 * (index + 1), rounds))
        path = data.write(scratch() / "perf.data")
        passes = work(path, "perfetto", threads=2)["passes"]
        expected = Path(f"{path}.pftrace").read_bytes()
        self.assertEqual(work(path, "perfetto", threads=2, options=("-c", 1 << 20))["passes"],
                         passes + 1)
        self.assertTrue(Path(f"{path}.pftrace").read_bytes() == expected)


class Snapshots(unittest.TestCase):
    def test_the_empty_end_of_a_buffer_is_found_once(self) -> None:
        """Two buffers take turns, chunk by chunk. Listing and decoding each read them once."""
        for rounds in (2000, 20000):
            source, folder = units(1)[0], scratch()
            text = example.program().read_bytes()[0x10000:0x10040]
            trace = timed_rounds(source, 1000, rounds)
            write_snapshot(folder, source, trace + bytes(4 * len(trace)), {example.TEXT: text})
            for name in ("cpu", "unit"):
                ini = (folder / f"{name}.ini").read_text()
                (folder / f"{name}2.ini").write_text(ini.replace(f"name={name}", f"name={name}2"))
            (folder / "trace2.bin").write_bytes((folder / "trace.bin").read_bytes())
            (folder / "snapshot.ini").write_text((folder / "snapshot.ini").read_text().replace(
                "[trace]", "device2=cpu2.ini\ndevice3=unit2.ini\n[trace]"))
            (folder / "trace.ini").write_text(
                "[trace_buffers]\nbuffers=one,two\n"
                "[one]\nname=one\nfile=trace.bin\nformat=source_data\n"
                "[two]\nname=two\nfile=trace2.bin\nformat=source_data\n"
                "[source_buffers]\nunit=one\nunit2=two\n"
                "[core_trace_sources]\ncpu=unit\ncpu2=unit2\n")
            counts = work(folder, "events")
            self.assertEqual(counts["fragments"], 2)
            self.assertLess(counts["demuxed_bytes"], 3 * counts["trace_bytes"])


class FarTimestamps(unittest.TestCase):
    def record(self, cpus: int, blocks: int) -> Path:
        """Each CPU spins for `blocks` blocks between its only two timestamps."""
        sources = units(cpus)
        data = begin(sources, example.link("spin: cbnz x0, spin\n"))
        for source in sources:
            trace = Encoder(source)
            trace.start(example.TEXT)
            trace.timestamp(10**9 + source.cpu)
            trace.raw(*[0xD4] * (blocks // 24))
            trace.timestamp(10**9 + source.cpu + 1024 * blocks)
            data.cpu = source.cpu
            data.trace(bytes(trace.data))
        return data.write(scratch() / "perf.data")

    def test_what_waits_for_one_takes_little_memory(self) -> None:
        blocks = 24 * 2000
        for cpus in (3, 30):
            counts = work(self.record(cpus, blocks), "events")
            self.assertGreater(counts["pending_bytes"], 0)
            self.assertLess(counts["pending_bytes"], 2 * cpus * blocks)

    def test_they_still_share_out_time(self) -> None:
        self.assertEqual([row["time_ns"] - 10**9 for row in ranges(self.record(3, 2400))],
                         [1024 * block + cpu for block in range(2400) for cpu in range(3)])

    def test_past_the_limit_time_stands_still(self) -> None:
        path = self.record(1, 24 * 6000)
        for span, instructions in (("1,1", 24 * 6000), ("1.000000001,", 0)):
            rows = run_json("report", "-i", path, "--time", span)["rows"]
            self.assertEqual(sum(row["instructions"] for row in rows), instructions)
