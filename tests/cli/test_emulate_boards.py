"""The emulator writes trace in the shapes that boards do, and it still decodes exactly."""

import itertools
import re
import statistics
import struct
from collections import Counter

from tests.cli.test_emulate import (AUX, AUXTRACE, EmulatedCase, aux_records, in_order, records,
                                    static_program)
from tests.support.emulate import Recording, build, by_function, perf_addresses, record
from tests.support.guest import record_system
from tests.support.harness import gap_counts, need_feature, run, scratch

ITRACE_START = 12
COUNTER_ZERO_NS, TICK_NS = 10**9, 40


def packets(recording: Recording) -> list[tuple[str, str, str]]:
    """The bytes, the kind and the fields of each."""
    text = run("dump", "--packets", "-i", recording.path).stdout
    return re.findall(r"(?m)^ +\d+  (\w+) +(\w+) *(.*)", text)


def kinds(recording: Recording) -> Counter[str]:
    return Counter(kind for _, kind, _ in packets(recording))


def timestamps(recording: Recording) -> list[int]:
    return [int(fields.split()[0].removeprefix("value="), 16)
            for _, kind, fields in packets(recording) if kind == "timestamp"]


def trace_bytes(recording: Recording) -> int:
    return sum(size for size, _ in aux_records(recording))


def sort(terms: str, *options: str) -> Recording:
    return record([static_program(), 1], "-e", f"cs_etm/{terms}/u", *options)


def bursts(recording: Recording) -> list[tuple[int, int]]:
    """The trace id and the length of each run of one source's bytes in the formatter's frames."""
    data, at, ids, current = recording.path.read_bytes(), 0, [], 0
    for body in (body for kind, body in records(recording.path) if kind == AUXTRACE):
        at = data.index(body, at) + len(body)
        for frame in range(at, at + struct.unpack_from("<Q", body)[0], 16):
            for pair in range(8):
                byte, before = data[frame + 2 * pair], current
                current = byte >> 1 if byte & 1 else current
                if not byte & 1:
                    ids.append(current)
                if pair < 7:
                    ids.append(before if data[frame + 15] >> pair & 1 else current)
    return [(source, len(list(group))) for source, group in itertools.groupby(ids) if source]


class BoardCase(EmulatedCase):
    def assert_refused(self, words: str, *options: str) -> None:
        folder = scratch()
        result = run("record", "--emulate", *options, "--", static_program(), status=2, cwd=folder)
        self.assertIn(words, result.stderr)
        self.assertEqual(list(folder.iterdir()), [])

    def assert_perf_agrees(self, terms: str, *options: str) -> None:
        recording = sort(terms, "--log-order", *options)
        self.assertTrue(perf_addresses(recording.path) == in_order(recording))


class Timestamps(BoardCase):
    def test_counts_are_exact(self) -> None:
        for terms, *options in (["timestamp=1"], ["timestamp=1,cycacc,retstack", "--ete"],
                                ["timestamp=7,cycacc,cc_threshold=4", "--per-thread"],
                                ["timestamp=15", "-a"]):
            with self.subTest(terms=terms):
                self.assert_exact(record([build("tasks.c")], "-e", f"cs_etm/{terms}/u", *options))
                self.assert_perf_agrees(terms, *options)

    def test_the_densest_has_a_boards_shape(self) -> None:
        dense = sort("timestamp=1")
        self.assertTrue(3 <= trace_bytes(dense) / trace_bytes(sort("timestamp=0")) <= 5)
        atoms = [len(fields) for _, kind, fields in packets(dense) if kind == "atoms"]
        self.assertEqual(set(atoms), {1, 2, 3})
        times = timestamps(dense)
        self.assertGreater(len(times), 0.95 * len(atoms))
        self.assertLess(len(set(times)), len(times) / 2)

    def test_the_pace_is_the_kernels(self) -> None:
        for pace in 9, 12:
            recording = sort(f"timestamp={pace}")
            cycles = sum(each.cycles for each in recording.log.instructions)
            # Syncs and system calls add a few.
            self.assertIn(len(timestamps(recording)) - (cycles >> pace - 1), range(40))
        self.assertEqual(timestamps(sort("timestamp=0")), [])
        found = kinds(sort("timestamp=15"))
        self.assertEqual(found["timestamp"], found["async"] + 1)
        self.assert_refused("timestamp=16 is above the limit of 15", "-e", "cs_etm/timestamp=16/u")

    def test_times_lie_between_the_records_around_them(self) -> None:
        recording = sort("timestamp=1")
        start, end = (int.from_bytes(body[-24:-16], "little")
                      for kind, body in records(recording.path) if kind in (ITRACE_START, AUX))
        times = [COUNTER_ZERO_NS + TICK_NS * ticks for ticks in timestamps(recording)]
        self.assertEqual(times, sorted(times))
        self.assertIn(times[0] - start, range(100))
        # The exit and the switch away take 500 ns each, and the record 100.
        self.assertIn(end - times[-1], range(1100 - TICK_NS, 1101))

    def test_cycles_inside_timestamps_and_markers_before_them(self) -> None:
        recording = sort("timestamp=1,cycacc", "--ete")
        headers = [data[:2] for data, kind, _ in packets(recording) if "timestamp" in kind]
        self.assertGreater(len(headers), 1000)
        self.assertTrue(headers == ["88", "03"] * (len(headers) // 2))
        modelled = sum(each.cycles for each in recording.log.instructions)
        for decoder in "native", "opencsd":
            self.assertIn(modelled - recording.report("--decoder", decoder)["ledger"]["cycles"],
                          range(256))

    def test_the_bare_word_gives_few_and_plain_ones(self) -> None:
        found = packets(sort("timestamp,cycacc", "--ete"))
        headers = [data[:2] for data, kind, _ in found if "timestamp" in kind]
        self.assertEqual(set(headers), {"02"})
        self.assertLess(len(headers), 40)


class Speculation(BoardCase):
    def test_counts_are_exact(self) -> None:
        for terms, *options in (["maxspec=0x78", "--ete"], ["maxspec=1"], ["maxspec=3,retstack"],
                                ["maxspec=0x78,timestamp=1,cycacc,retstack", "--ete", "-a"]):
            with self.subTest(terms=terms):
                self.assert_exact(record([build("tasks.c")], "-e", f"cs_etm/{terms}/u", *options))
                self.assert_perf_agrees(terms, *options)

    def test_it_commits_as_the_real_unit_does_and_takes_guesses_back(self) -> None:
        found = packets(sort("maxspec=0x78", "--ete"))
        commits = [int(fields.removeprefix("elements=")) for _, kind, fields in found
                   if kind == "commit"]
        # Those of OpenCSD's maxspec78_commopt0.
        self.assertAlmostEqual(statistics.mean(commits), 5.75, delta=0.3)
        self.assertEqual(max(commits), 11)
        self.assertEqual({data[:2] for data, kind, _ in found if kind == "cancel"},
                         {"2e", "30", "34", "38", "3a", "3c"})
        self.assertTrue(any(kind == "trace_info" and "speculative=0" not in fields
                            for _, kind, fields in found))

    def test_cycles_add_up_to_the_model(self) -> None:
        recording = sort("maxspec=0x78,cycacc,cc_threshold=22", "--ete")
        modelled = sum(each.cycles for each in recording.log.instructions)
        for decoder in "native", "opencsd":
            self.assertIn(modelled - recording.report("--decoder", decoder)["ledger"]["cycles"],
                          range(22))

    def test_a_depth_past_the_limit_is_refused(self) -> None:
        self.assert_refused("maxspec=256 is above the limit of 255", "-e", "cs_etm/maxspec=256/u")


class SharedSink(BoardCase):
    def test_counts_are_exact(self) -> None:
        for terms in "", ",timestamp=1,maxspec=8":
            with self.subTest(terms=terms):
                self.assert_exact(
                    record([build("tasks.c")], "-a", "-e", f"cs_etm/@tmc_etr0{terms}/u"))
        self.assert_perf_agrees("@tmc_etr0,timestamp", "-a")

    def test_a_wrap_loses_trace_and_invents_none(self) -> None:
        recording = record([build("tasks.c")], "-a", "-m,4K", "-e", "cs_etm/@tmc_etr0/u")
        report = recording.report()
        self.assertIn("buffer_wrapped", gap_counts(report))
        self.assertEqual(by_function(report) - recording.log.by_function(), Counter())

    def test_four_cpus_of_a_guest_with_all_of_it(self) -> None:
        need_feature("opencsd")
        recording = record_system(
            "for cpu in 1 2 4 8; do taskset $cpu true & done; wait", "--cpus", 4,
            "-e", "cs_etm/@tmc_etr0,timestamp=1,cycacc,maxspec=0x78/")
        logged: Counter[str | None] = Counter()
        for each in recording.log.instructions:
            logged[each.place.path] += each.count
        for decoder in "native", "opencsd":
            report = recording.report("--decoder", decoder, "--sort", "cpu,dso")
            decoded: Counter[str | None] = Counter()
            for row in report["rows"]:
                decoded[row["dso"]] += row["instructions"]
            self.assertEqual((gap_counts(report), decoded), ({}, logged))
            self.assertEqual({row["cpu"] for row in report["rows"]}, {0, 1, 2, 3})
        found = bursts(recording)
        self.assertEqual({source for source, _ in found}, {0x10, 0x12, 0x14, 0x16})
        # That of OpenCSD's juno_r1_1.
        self.assertEqual(statistics.median(length for _, length in found), 8)

    def test_what_cannot_be_modelled_is_refused(self) -> None:
        self.assert_refused("no sink 'tmc_etf0'", "-a", "-e", "cs_etm/@tmc_etf0/u")
        self.assert_refused("its own TRBE", "-a", "--ete", "-e", "cs_etm/@tmc_etr0/u")
        self.assert_refused("--cpus needs --emulate=system", "--cpus", "2")
