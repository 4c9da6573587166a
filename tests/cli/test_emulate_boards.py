"""The emulator writes trace in the shapes that boards do, and it still decodes exactly."""

import re
from collections import Counter

from tests.cli.test_emulate import AUX, EmulatedCase, aux_records, in_order, records, static_program
from tests.support.emulate import Recording, build, perf_addresses, record
from tests.support.harness import run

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


class BoardCase(EmulatedCase):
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
        self.assertIn("timestamp=16 is above the limit of 15",
                      run("record", "--emulate", "-e", "cs_etm/timestamp=16/u", "--",
                          static_program(), status=2).stderr)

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
