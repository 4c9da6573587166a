"""What the input layer makes of a perf.data: fragments, their bounds, events and gaps."""

import random
import re
import struct
import unittest
from pathlib import Path
from typing import Any

from tests.support import perfdata
from tests.support.harness import BUILD, Json, corpus, need_tool, run_tool, scratch
from tests.support.perfdata import AUX_COLLISION, AUX_RAW, AUX_TRUNCATED, PerfData, Unit, record

OPENED = BUILD / "tests" / "opened"
TWO_CPUS = [Unit(cpu=0, trace_id=0x10), Unit(cpu=1, trace_id=0x12)]
A, B, C = b"a" * 32, b"b" * 48, b"c" * 16


def opened(data: PerfData | bytes | Path) -> Json:
    if isinstance(data, Path):
        return run_tool(OPENED, data).json()
    stream = data.to_bytes() if isinstance(data, PerfData) else data
    return run_tool(OPENED, "-", stdin=stream).json()


def column(rows: list[Json], key: str) -> list[Any]:
    return [row[key] for row in rows]


def pieces(recording: Json) -> list[bytes]:
    return [bytes.fromhex(text) for text in column(recording["fragments"], "bytes")]


def bounds(data: PerfData) -> list[list[int]]:
    return column(opened(data)["fragments"], "events")


def small_recording() -> PerfData:
    data = PerfData()
    data.comm("loop", is_exec=True)
    data.mmap("/bin/loop", 0x1000, 0x1000)
    data.build_id("/bin/loop", b"\x11" * 20)
    data.text_poke(0x5000, b"code")
    data.trace(A, B)
    data.trace(C)
    return data


class Fragments(unittest.TestCase):
    def test_one_for_each_aux_record(self) -> None:
        for snapshot in (False, True):
            for per_thread in (False, True):
                with self.subTest(snapshot=snapshot, per_thread=per_thread):
                    data = PerfData(snapshot=snapshot, per_thread=per_thread)
                    data.trace(b"12345", B, b"678")
                    data.trace(b"9")
                    recording = opened(data)
                    self.assertEqual(pieces(recording), [b"12345", B, b"678", b"9"])
                    self.assertEqual(recording["gaps"], [])
                    self.assertEqual(column(recording["fragments"], "tid"), [1000] * 4)

    def test_buffers_of_threads_are_kept_apart(self) -> None:
        data = PerfData(TWO_CPUS, per_thread=True)
        data.trace(A)
        data.tid, data.cpu = 1001, 1
        data.trace(B)
        recording = opened(data)
        self.assertEqual(pieces(recording), [A, B])
        self.assertEqual(column(recording["fragments"], "source"), [0, 1])

    def test_overlapping_snapshots_count_once(self) -> None:
        data = PerfData(snapshot=True)
        data.trace(A, B)
        data.aux(len(C))
        data.auxtrace(B + C, len(A))
        data.auxtrace(B + C, len(A))
        recording = opened(data)
        self.assertEqual((pieces(recording), recording["gaps"]), ([A, B, C], []))

    def test_overwritten_trace_is_counted(self) -> None:
        data = PerfData(snapshot=True)
        for piece in (A, B, C):
            data.aux(len(piece), 0)
        data.auxtrace(B[8:] + C, len(A) + 8)
        recording = opened(data)
        self.assertEqual(pieces(recording), [B[16:], C])
        self.assertEqual(recording["fragments"][0]["lost"], ["wrapped", ""])
        self.assertEqual(recording["gaps"], [["wrapped", 1, len(A)], ["no sync", 1, 8]])

    def test_bytes_without_an_aux_record_are_kept_unless_they_are_filler(self) -> None:
        data = PerfData()
        data.aux(len(A))
        for unannounced in (B, b"\x70" * 8):
            data.aux(len(unannounced))
            data.records.pop()
            data.aux(len(C))
        data.auxtrace(A + B + C + b"\x70" * 8 + C + A)
        self.assertEqual(pieces(opened(data)), [A, B, C, C, A])

    def test_payloads_stand_alone_without_any_aux_record(self) -> None:
        raw = bytes(11) + b"\x80\x01\x00\x04\x04"
        for unit, payload, is_raw in ((Unit(), A, False), (Unit(devarch=0x47705A13), raw, True)):
            data = PerfData([unit])
            data.auxtrace(payload)
            data.auxtrace(payload, len(payload))
            recording = opened(data)
            self.assertEqual(pieces(recording), [payload] * 2)
            self.assertEqual(column(recording["fragments"], "raw"), [is_raw] * 2)

    def test_payloads_that_claim_one_place_are_damage(self) -> None:
        for snapshot in (False, True):
            data = PerfData(snapshot=snapshot)
            data.trace(A)
            data.auxtrace(C)
            self.assertEqual(opened(data)["gaps"], [["damaged", 1, len(C)]])

    def test_loss_flags_say_on_which_side_the_hole_is(self) -> None:
        data = PerfData()
        for flags in (AUX_TRUNCATED, AUX_RAW | AUX_TRUNCATED, AUX_RAW | AUX_COLLISION):
            data.trace(A, flags=flags)
        data.aux(0, AUX_RAW)
        data.aux(0, AUX_TRUNCATED)
        data.aux(64)
        data.lost(7)
        recording = opened(data)
        self.assertEqual(
            column(recording["fragments"], "lost"),
            [["wrapped", ""], ["", "no room"], ["", "wrapped"]],
        )
        self.assertEqual(recording["gaps"], [["lost", 7, 0], ["missing", 1, 64], ["no room", 1, 0]])

    def test_raw_trace_of_an_undescribed_cpu(self) -> None:
        data = PerfData()
        data.cpu = 5
        data.trace(A)
        self.assertEqual(opened(data)["gaps"], [["unknown source", 1, len(A)]])


class Sources(unittest.TestCase):
    def test_each_metadata_version(self) -> None:
        units = [Unit(cpu=2, trace_id=0x14, configr=0x11), Unit(cpu=3, trace_id=0x80000016)]
        for version in (0, 1, 2):
            sources = opened(PerfData(units, version=version))["sources"]
            self.assertEqual(
                [list(source.values()) for source in sources],
                [["ETMv4", 2, 0x14, version > 0, 1], ["ETMv4", 3, 0x16, version > 0, 0]],
            )

    def test_etmv3_ptm_and_ete_with_extra_parameters(self) -> None:
        data = PerfData([])
        old = 0x3030303030303030
        words = [1, 3, 0, old, 0, 4, 0x1000, 0x10, 0, 0x410CF250, old, 1, 4, 0, 0x12, 0, 0x411CF312]
        ete = Unit(cpu=2, devarch=0x47705A13).block(1)
        ete[2] += 1
        data.auxtrace_info(3, [*words, *ete, 99])
        sources = opened(data)["sources"]
        self.assertEqual(column(sources, "protocol"), ["ETMv3", "PTM", "ETE"])
        self.assertEqual(column(sources, "cycles"), [1, 0, 0])
        self.assertEqual(column(sources, "virtual"), [0, 0, 1])

    def test_trace_ids(self) -> None:
        cases: list[tuple[list[tuple[int, int | None]], list[Json]]] = [
            ([], [{"0x10": 0, "0x12": 1}] * 2),
            ([(0x12, None), (2, None)], [{"0x12": 0, "0x2": 1}] * 2),
            ([(1, 7), (2, 7)], [{"0x1": 0, "0x2": 1}] * 2),
            ([(1, 7), (1, 8)], [{"0x1": 0}, {"0x1": 1}]),
        ]
        for hw_ids, wanted in cases:
            data = PerfData(TWO_CPUS, version=2)
            for data.cpu in (0, 1):
                if hw_ids:
                    data.hw_id(*hw_ids[data.cpu])
                data.trace((A, B)[data.cpu], flags=0)
            self.assertEqual(column(opened(data)["fragments"], "source_of_id"), wanted)

    def test_either_mark_of_the_emulator(self) -> None:
        self.assertFalse(opened(PerfData(config1=1))["emulated"])
        self.assertTrue(opened(PerfData(config1=1 << 63).to_bytes(finished=False))["emulated"])
        data = PerfData()
        data.features[perfdata.FEATURE_CPUDESC] = perfdata.feature_string("sightline emulator 1")
        self.assertTrue(opened(data)["emulated"])

    def test_clock(self) -> None:
        data = PerfData()
        data.time_conv(shift=2, mult=10, zero=7)
        self.assertEqual(opened(data)["ns_at_1000_ticks"], [2507])


class Bounds(unittest.TestCase):
    def test_events_between_the_start_and_the_aux_record_are_open(self) -> None:
        for timed_trace, timed_side_band in ((True, True), (False, True), (False, False)):
            data = PerfData(timed_trace=timed_trace, timed_side_band=timed_side_band)
            data.comm("before")
            data.itrace_start()
            data.comm("during the first")
            data.aux(len(A))
            data.comm("during the second")
            data.aux(len(B))
            data.comm("after")
            data.auxtrace(A + B)
            self.assertEqual(bounds(data), [[1, 2], [2, 3]])

    def test_time_orders_the_rings_of_two_cpus(self) -> None:
        data = PerfData(TWO_CPUS)
        data.time_ns = 50_000
        data.trace(A)
        data.cpu, data.time_ns = 1, 10_000
        data.trace(B)
        for name, time_ns in (("late", 90_000), ("during", 51_500), ("tie", 51_500), ("early", 5)):
            data.comm(name, time_ns=time_ns)
        recording = opened(data)
        self.assertEqual(column(recording["events"], "name"), ["early", "during", "tie", "late"])
        self.assertEqual(pieces(recording), [B, A])
        self.assertEqual(column(recording["fragments"], "events"), [[1, 1], [1, 3]])

    def test_a_shared_sink_holds_trace_from_before_its_last_user_started(self) -> None:
        for flags, first_event in ((0, 1), (AUX_RAW, 2)):
            data = PerfData(TWO_CPUS)
            data.comm("before either")
            data.itrace_start()
            data.comm("while only cpu 0 runs")
            data.cpu = 1
            data.trace(A, flags=flags)
            self.assertEqual(bounds(data), [[first_event, 2]])

    def test_without_times_only_rounds_order_two_rings(self) -> None:
        data = PerfData(per_thread=True, timed_trace=False, timed_side_band=False)
        data.itrace_start()
        data.tid = 1001
        for round_number in range(7):
            data.comm(str(round_number))
            if round_number == 3:
                data.trace(A)
            data.finished_round()
        self.assertEqual(bounds(data), [[2, 5]])


class Events(unittest.TestCase):
    def test_kinds_owners_and_build_ids(self) -> None:
        data = PerfData()
        data.mmap("[kernel.kallsyms]_text", 1, 1, kernel=True)
        data.mmap("/lib/modules/a.ko", 2, 1, kernel=True)
        data.ksymbol("bpf_prog_1", 3, 1)
        data.ksymbol("bpf_prog_1", 3, 1, unregister=True)
        data.text_poke(4, b"\x01\x02", kernel=True)
        data.text_poke(5, b"\x03")
        data.mmap("/bin/a", 6, 1, build_id=b"\xaa" * 16)
        data.mmap("/bin/a", 7, 1, executable=False)
        data.mmap("[vdso]", 8, 1)
        data.mmap("//anon", 9, 1)
        data.fork(2000, 2000)
        data.exit()
        data.build_id("[kernel.kallsyms]", b"\xbb" * 20, kernel=True)
        data.build_id("/bin/a", b"\xcc" * 8)
        for stream in (data.to_bytes(), data.to_pipe()):
            events = opened(stream)["events"]
            self.assertEqual(
                " ".join(column(events, "kind")),
                "kernel module ksymbol unmap bytes bytes file file vdso anonymous fork exit",
            )
            self.assertEqual(column(events, "pid"), [-1] * 5 + [1000] * 5 + [2000, 1000])
            self.assertEqual(column(events[4:6], "bytes"), ["0102", "03"])
            self.assertEqual(column(events[6:8], "executable"), [1, 0])
            self.assertEqual(
                [events[i]["build_id"] for i in (0, 1, 6, 7)], ["bb" * 20, "", "aa" * 16, "cc" * 8]
            )

    def test_simpleperf_initial_maps_and_meta_info(self) -> None:
        initial = PerfData([])
        initial.mmap("/bin/old", 1, 1, time_ns=0)
        data = small_recording()
        data.features[129] = b"simpleperf_version\x001.2\x00"
        data.features[134] = b"".join(initial.records)
        recording = opened(data)
        self.assertEqual(recording["events"][0]["name"], "/bin/old")
        self.assertEqual(recording["records"], len(data.records))
        self.assertIn(["simpleperf_version", "1.2"], recording["facts"])


class Containers(unittest.TestCase):
    def assert_same(self, recording: Json, plain: Json) -> None:
        for key in ("fragments", "events", "sources", "gaps"):
            self.assertEqual(recording[key], plain[key])
        self.assertEqual(recording["visited"], recording["records"])

    def test_any_attribute_size(self) -> None:
        for size in (64, 80, 136, 512):
            data = PerfData(attr_bytes=size)
            data.trace(A)
            for stream in (data.to_bytes(), data.to_pipe()):
                self.assertEqual(column(opened(stream)["fragments"], "pid"), [1000])

    def test_zstd_with_records_split_anywhere(self) -> None:
        need_tool("zstd")

        def large_recording() -> PerfData:
            data = small_recording()
            data.trace(random.Random(1).randbytes(1000) * 600)
            for i in range(5000):
                data.comm(f"name {i}")
            return data

        plain = opened(large_recording())
        for kind, chunk_bytes, payloads in ((81, 7, False), (83, 1001, True), (81, 60000, True)):
            data = large_recording()
            data.compress(chunk_bytes, kind=kind, payloads=payloads)
            self.assert_same(opened(data), plain)
            self.assert_same(opened(data.to_pipe()), plain)

    def test_payloads_that_simpleperf_compressed(self) -> None:
        need_tool("zstd")
        data = PerfData()
        for piece in (A * 4000, B):
            data.auxtrace(perfdata.zstd(piece), data.aux(len(piece)))
        data.compress()
        recording = opened(data)
        self.assertEqual((pieces(recording), recording["gaps"]), ([A * 4000, B], []))

    def test_directory_with_parts(self) -> None:
        data = small_recording()
        plain = opened(data)
        folder = scratch()
        (folder / "data.0").write_bytes(b"")
        (folder / "data.2").write_bytes(data.records.pop(2))
        (folder / "data.10").write_bytes(data.records.pop(1))
        (folder / "data.old").write_bytes(b"not records")
        data.features[perfdata.FEATURE_DIR_FORMAT] = struct.pack("<Q", 1)
        for path in (folder, data.write(folder / "data")):
            self.assert_same(opened(path), plain)
            self.assertEqual(opened(path)["folder"], str(folder))

    def test_record_counts_are_those_of_perf(self) -> None:
        for path in sorted(corpus("perf-formats/quipper").glob("perf.data.*")):
            piped = "piped" in path.name
            stats = run_tool("perf", "report", "-f", "--stats", "-i", "-" if piped else path,
                             stdin=path.read_bytes() if piped else b"").stdout
            totals = re.split(r"\n\S", stats.split("Aggregated stats:")[1])[0]
            wanted = {name: int(n) for name, n in re.findall(r"(\w+) events: +(\d+)", totals)}
            recording = opened(path)
            with self.subTest(path.name):
                self.assertEqual(wanted.pop("TOTAL"), recording["records"])
                self.assertEqual(dict(recording["record_counts"]), wanted)
                self.assertEqual(recording["visited"], recording["records"])


class Damage(unittest.TestCase):
    def test_every_truncation_is_noticed(self) -> None:
        whole = small_recording().to_bytes()
        for size in range(1, len(whole), 13):
            result = run_tool(OPENED, "-", stdin=whole[:size], status=None)
            with self.subTest(size):
                if result.status:
                    self.assertIn("truncated", result.stderr)
                    continue
                self.assertEqual(result.json()["gaps"][0][0], "truncated")
                self.assertTrue((A + B + C).startswith(b"".join(pieces(result.json()))))

    def test_a_cut_payload_keeps_its_start(self) -> None:
        whole = small_recording().to_bytes()
        recording = opened(whole[: whole.index(B) + 5])
        self.assertEqual(pieces(recording), [A, B[:5]])
        self.assertEqual(recording["fragments"][1]["lost"], ["", "missing"])

    def test_a_killed_recorder_leaves_its_records(self) -> None:
        recording = opened(small_recording().to_bytes(finished=False))
        self.assertEqual(
            (pieces(recording), recording["gaps"]), ([A, B, C], [["unfinished", 1, 0]])
        )

    def test_a_finished_file_without_records_is_not_unfinished(self) -> None:
        self.assertEqual(opened(PerfData([]))["gaps"], [])

    def test_a_bad_header_ends_the_reading_but_a_bad_body_does_not(self) -> None:
        for bad, wanted in ((bytes(8), [A, B, C]), (record(10, bytes(8)), [A, B, C, A])):
            data = small_recording()
            data.records.append(bad)
            data.trace(A)
            recording = opened(data)
            self.assertEqual((pieces(recording), recording["gaps"][0][0]), (wanted, "damaged"))

    def test_random_damage_never_crashes(self) -> None:
        need_tool("zstd")
        generator = random.Random(2)
        packed = small_recording()
        packed.compress(50, payloads=True)
        for whole in (small_recording().to_bytes(), small_recording().to_pipe(), packed.to_bytes()):
            for _ in range(60):
                damaged = bytearray(whole)
                for _ in range(3):
                    damaged[generator.randrange(8, len(whole))] = generator.choice(b"\0\1\x80\xff")
                result = run_tool(OPENED, "-", stdin=bytes(damaged), status=None)
                if result.status:
                    self.assertIn("standard input: ", result.stderr)
                else:
                    self.assertTrue(result.json()["fragments"] or result.json()["no_trace"])
