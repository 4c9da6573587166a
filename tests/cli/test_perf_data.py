"""perf.data through the command: real files, and real trace wrapped as Linux perf wraps it."""

import dataclasses
import functools
import os
import shutil
import threading
import unittest
from pathlib import Path

from tests.support.harness import (Json, corpus, gap_counts, need_tool, run, run_json, run_tool,
                                   scratch)
from tests.support.perfdata import AUX_RAW, PerfData, Unit, frames, record

# Records and samples by `perf report --stats`; None where perf 6.1 cannot read the file.
COUNTS = {
    "autofdo/perf-kernel.data": (5661, 24),
    "linux-perf-data/fibo.compressed2.pipe.data": (None, 547),
    "linux-perf-data/sleep.compressed.data": (None, 8),
    "linux-perf-data/sleep.compressed.pipe.data": (None, 8),
    "linux-perf-data/sleep.compressed2.data": (None, 7),
    "linux-perf-data/sleep.data": (20, 7),
    "quipper/perf.data.armv7-3.4": (5554, 3893),
    "quipper/perf.data.branch-4.14": (50, 13),
    "quipper/perf.data.branch_stack_hw_index": (5728, 5),
    "quipper/perf.data.branch_stack_spec": (132, 8),
    "quipper/perf.data.callgraph-3.8": (3798, 1768),
    "quipper/perf.data.ctx_switch_namespaces-4.14": (42, 2),
    "quipper/perf.data.group_desc-4.14": (50, 13),
    "quipper/perf.data.hybrid_topology": (124, 7),
    "quipper/perf.data.i686-3.4": (2499, 703),
    "quipper/perf.data.intel_pt-4.14": (257, 15),
    "quipper/perf.data.lost_samples-4.4": (243, 191),
    "quipper/perf.data.piped.header_features_aligned-6.12": (45, 9),
    "quipper/perf.data.piped.intel_pt-4.14": (667, 11),
    "quipper/perf.data.piped.no_attr_ids-4.14": (57, 7),
    "quipper/perf.data.piped.target-3.4": (3016, 1414),
    "quipper/perf.data.raw-3.4": (2317, 441),
    "quipper/perf.data.remmap-3.2": (343, 198),
    "quipper/perf.data.singleprocess-3.8": (119, 13),
    "quipper/perf.data.weight_struct": (12964, 14),
}

# The capture linux-processes/fib/trace1, with OpenCSD's instruction counts.
FIB_UNIT = Unit(configr=0x841)
FIB_TID = 0x16DFEB
FIB_MAPS = (
    ("fib/fib", 0xAAAADD370000, 0x1000, 338),
    ("lib/ld-2.31.so", 0xFFFF9D470000, 0x21000, 76307),
    ("lib/libc-2.31.so", 0xFFFF9D2FD000, 0x173000, 793),
)
FIB_INSTRUCTIONS = 77438
CUT_ADDRESS_PACKET = b"\x9d\x01\x02"


@functools.cache
def fib_packets() -> bytes:
    """The capture without its frames."""
    capture = corpus("linux-processes/fib/trace1/cstrace.bin").read_bytes()
    packets = bytearray()
    source = 0
    for frame in (capture[at : at + 16] for at in range(0, len(capture), 16)):
        for slot in range(0, 15, 2):
            flag = frame[15] >> slot // 2 & 1
            follower = frame[slot + 1 : min(slot + 2, 15)]
            if frame[slot] & 1:
                owner, source = (source if flag else frame[slot] >> 1), frame[slot] >> 1
            else:
                owner, follower = source, bytes([frame[slot] | flag]) + follower
            if owner == FIB_UNIT.trace_id:
                packets += follower
    return bytes(packets)


def start_fib(data: PerfData) -> PerfData:
    data.pid = data.tid = FIB_TID
    data.comm("fib", is_exec=True)
    for name, start, size, _ in FIB_MAPS:
        data.mmap(str(corpus(f"linux-processes/{name}")), start, size)
    return data


def traced_fib(data: PerfData, trace_id: int = FIB_UNIT.trace_id) -> PerfData:
    start_fib(data).trace(frames(trace_id, fib_packets()), flags=0)
    return data


def saved(content: PerfData | bytes) -> Path:
    path = scratch() / "perf.data"
    path.write_bytes(content.to_bytes() if isinstance(content, PerfData) else content)
    return path


def report(path: Path) -> Json:
    return run_json("report", "-i", path, "--sort", "dso")


class RealFiles(unittest.TestCase):
    def test_info_counts_what_perf_counts(self) -> None:
        for name, (records, samples) in COUNTS.items():
            with self.subTest(name):
                info = run_json("info", "-i", corpus(f"perf-formats/{name}"))
                self.assertEqual(info["samples"], samples)
                self.assertEqual(info["records"], records or info["records"])
                self.assertEqual(gap_counts(info),
                                 {"samples_lost": 2} if "lost_samples" in name else {})

    def test_aux_records_without_bytes(self) -> None:
        path = corpus("simpleperf-etm/perf_with_missing_aux_data.data")
        result = run("report", "-i", path, status=1)
        self.assertIn("has AUX records but no trace bytes", result.stderr)
        self.assertEqual(result.stdout, "")

    def test_dump_lists_records_with_their_fields(self) -> None:
        path = corpus("simpleperf-etm/perf_etm.data")
        rows = run_json("dump", "--records", "-i", path)["rows"]
        self.assertEqual((len(rows), sum(row["size"] for row in rows)), (70, 10016))
        self.assertEqual(
            next(row["text"] for row in rows if row["type"] == "AUX"),
            "time_ns=1118687117325 cpu=7 pid=17235 tid=17235 offset=0x0 size=80 flags=0x0",
        )

    def test_a_snapshot_is_told_from_a_perf_directory(self) -> None:
        copy = shutil.copytree(corpus("linux-processes"), scratch() / "copy")
        folder = copy / "fib/trace1"
        folder.chmod(0o755)
        ini = (folder / "snapshot.ini").rename(folder / "Snapshot.INI")
        for path in (folder, ini):
            self.assertEqual(report(path)["ledger"]["instructions"], FIB_INSTRUCTIONS)


class Wrapped(unittest.TestCase):
    def assert_fib(self, output: Json, runs: int = 1) -> None:
        self.assertEqual(
            {Path(row["dso"]).name: row["instructions"] for row in output["rows"]},
            {Path(name).name: count * runs for name, _, _, count in FIB_MAPS},
        )

    def assert_perf_agrees(self, path: Path, runs: int = 1) -> None:
        lines = run_tool("perf", "script", "-f", "-i", path, "--itrace=Zi1i", "-F", "ip")
        self.assertEqual(lines.stdout.count("\n"), FIB_INSTRUCTIONS * runs)

    def test_forms_that_perf_reads_too(self) -> None:
        for name, data in (
            ("version 0", PerfData([FIB_UNIT], version=0)),
            ("version 1", PerfData([FIB_UNIT])),
            ("per thread", PerfData([FIB_UNIT], per_thread=True)),
            ("per thread, no cpu", PerfData([FIB_UNIT], per_thread=True, sample_cpu=False)),
        ):
            with self.subTest(name):
                path = saved(traced_fib(data))
                self.assert_fib(report(path))
                self.assert_perf_agrees(path)

    def test_hw_ids_replace_those_of_the_metadata(self) -> None:
        units = [FIB_UNIT, dataclasses.replace(FIB_UNIT, cpu=1, trace_id=0x12)]
        for cpus in (((2, None), (3, None)), ((2, 0xAA), (2, 0xBB))):
            data = start_fib(PerfData(units, version=2))
            for data.cpu, (trace_id, sink) in enumerate(cpus):
                data.hw_id(trace_id, sink)
                data.trace(frames(trace_id, fib_packets()), flags=0)
            rows = run_json("report", "-i", saved(data), "--sort", "cpu")["rows"]
            self.assertEqual(
                {int(row["cpu"]): row["instructions"] for row in rows},
                {0: FIB_INSTRUCTIONS, 1: FIB_INSTRUCTIONS},
            )

    def test_each_aux_record_decodes_by_itself(self) -> None:
        raw = [fib_packets() + CUT_ADDRESS_PACKET, fib_packets(), fib_packets()]
        framed = [frames(FIB_UNIT.trace_id, piece) for piece in raw]
        for snapshot in (False, True):
            for pieces, flags in ((raw, AUX_RAW), (framed, 0)):
                with self.subTest(snapshot=snapshot, flags=flags):
                    data = start_fib(PerfData([FIB_UNIT], snapshot=snapshot))
                    data.trace(*pieces, flags=flags)
                    output = report(saved(data))
                    self.assert_fib(output, runs=3)
                    self.assert_perf_agrees(saved(data), runs=3)
                    self.assertEqual(list(gap_counts(output).values()), [1])

    def test_directory_whose_trace_has_no_times_but_whose_dummy_event_has(self) -> None:
        folder = scratch()
        (folder / "kcore_dir").mkdir()
        traced_fib(PerfData([FIB_UNIT], per_thread=True, timed_trace=False)).write(folder / "data")
        self.assert_fib(report(folder))

    def test_standard_input_and_named_pipes(self) -> None:
        data = traced_fib(PerfData([FIB_UNIT]))
        for stream in (data.to_pipe(), data.to_bytes()):
            result = run("report", "-i", "-", "--sort", "dso", "--format", "json", stdin=stream)
            self.assert_fib(result.json())
        fifo = scratch() / "fifo"
        os.mkfifo(fifo)
        threading.Thread(target=fifo.write_bytes, args=[data.to_pipe()], daemon=True).start()
        self.assert_fib(report(fifo))

    def test_zstd(self) -> None:
        need_tool("zstd")
        for payloads in (False, True):
            data = traced_fib(PerfData([FIB_UNIT]))
            data.compress(100, payloads=payloads)
            self.assert_fib(report(saved(data)))
        data = traced_fib(PerfData([FIB_UNIT]))
        data.compress()
        self.assert_perf_agrees(saved(data))

    def test_a_killed_recorder(self) -> None:
        path = saved(traced_fib(PerfData([FIB_UNIT])).to_bytes(finished=False))
        self.assert_fib(report(path))
        self.assertIn("the recorder was killed", run("report", "-i", path).stderr)
        run("report", "-i", path, "--strict", status=3)

    def test_what_precedes_a_cut_or_damage_is_decoded(self) -> None:
        data = traced_fib(PerfData([FIB_UNIT]))
        size = len(data.to_bytes(finished=False))
        data.records.append(bytes(64))
        for content, cause in ((data.to_bytes(), "damaged"), (data.to_bytes()[:size], "truncated")):
            path = saved(content)
            self.assert_fib(report(path))
            self.assertIn(f"is {cause}", run("report", "-i", path).stderr)
        half = report(saved(data.to_bytes()[: size // 2]))
        self.assertTrue(0 < half["ledger"]["instructions"] < FIB_INSTRUCTIONS)


class Refusals(unittest.TestCase):
    def test_files_that_cannot_be_opened(self) -> None:
        whole = PerfData().to_bytes()
        for content, cause in (
            (b"", "is empty"),
            (b"PERF", "is truncated"),
            (whole[:150], "is truncated"),
            (b"2ELIFREP" + whole[8:], "big-endian"),
            (bytes(104) + whole[104:], "simpleperf is killed"),
            (b"\x7fELF" + bytes(100), "is an ELF file"),
            (b"\x1f\x8b" + bytes(100), "unpack it first"),
            (b"some text\n", "is not a perf.data"),
            (PerfData(version=3).to_bytes(), "metadata is version 3"),
        ):
            with self.subTest(cause):
                self.assertIn(cause, run("info", "-i", saved(content), status=1).stderr)
        self.assertIn("neither a perf recording", run("info", "-i", scratch(), status=1).stderr)
        self.assertIn("not a regular file", run("info", "-i", "/dev/null", status=1).stderr)

    def test_options_for_other_kinds_of_input(self) -> None:
        for option, cause in (("--buffer", "not a snapshot"), ("--elf", "--registers")):
            self.assertIn(cause, run("info", "-i", saved(PerfData()), option, "x", status=2).stderr)

    def test_files_without_trace_open_and_say_why(self) -> None:
        samples, intel_pt, spe = PerfData([]), PerfData([]), PerfData([])
        samples.records.append(record(9, bytes(40)))
        intel_pt.auxtrace_info(1, [0])
        spe.auxtrace_info(4, [9, 1])
        for data, cause in (
            (samples, "samples but no CoreSight trace"),
            (intel_pt, "Intel PT"),
            (spe, "Arm SPE"),
            (PerfData(), "the cs_etm event produced none"),
            (PerfData(snapshot=True), "no snapshot was taken"),
        ):
            with self.subTest(cause):
                run("info", "-i", saved(data))
                result = run("script", "--ranges", "-i", saved(data), status=1)
                self.assertIn(cause, result.stderr)
