"""Real recordings of known programs give the counts and names that other tools give."""

import hashlib
import unittest
from collections import Counter
from pathlib import Path

from tests.support import flow
from tests.support.harness import Argument, Json, corpus, gap_counts, run_json

LOOP_ADDRESSES_SHA256 = "5328f01922ea171cf75adc4b49ef5c280eceef29b3e2e9dfc8c6c25a0a382f8b"
# simpleperf's range counts, summed by the symbols that nm finds in each program's MiniDebugInfo.
LOOP_FUNCTIONS = {"_start": 2, "_start_main": 18, "__libc_init@plt": 4, "main": 10, "Loop": 910}
SMALL_FUNCTIONS = {"_start": 5, "_start_main": 19, "__libc_init@plt": 4, "main": 49359}
# The lister shows an Overflow packet in one, and two bytes before the first A-sync in the other.
PROCESS_GAPS = {("fib", "trace2"): {"overflow": 1}, ("branches", "trace1"): {"no_sync": 1}}


def simpleperf(name: str) -> list[Argument]:
    return ["-i", corpus("simpleperf-etm") / name, "--symfs", corpus("simpleperf-etm/symfs")]


def ranges_of(*arguments: Argument) -> list[tuple[int, int]]:
    rows = run_json("script", "--ranges", *arguments)["rows"]
    return [(int(row["start"], 0), int(row["end"], 0)) for row in rows if row["type"] == "range"]


def autofdo_ranges(name: str) -> dict[tuple[int, int], int]:
    """simpleperf's counts, by the file offsets of each range's first and last instruction."""
    count, *lines = corpus(f"simpleperf-etm/expected/{name}").read_text().splitlines()
    fields = [line.replace("-", ":").split(":") for line in lines[: int(count)]]
    return {(int(first, 16), int(last, 16)): int(times) for first, last, times in fields}


def instructions_by(key: str, report: Json) -> Counter[str]:
    counts: Counter[str] = Counter()
    for row in report["rows"]:
        counts[Path(row[key] or "").name] += row["instructions"]
    return counts


class Native(unittest.TestCase):
    decoder = ["--decoder", "native"]

    def test_every_address_of_the_loop(self) -> None:
        ranges = ranges_of(*simpleperf("perf_etm.data"), *self.decoder)
        lines = [f"{address:x}\n" for start, end in ranges for address in range(start, end, 4)]
        self.assertEqual((len(ranges), len(lines)), (208, 944))
        self.assertEqual(hashlib.sha256("".join(lines).encode()).hexdigest(), LOOP_ADDRESSES_SHA256)

    def test_range_counts_equal_simpleperfs(self) -> None:
        for recording, profile in (("perf_etm.data", "perf_inject.data"),
                                   ("auxinfo-v0/perf.data", "perf_inject.data"),
                                   ("perf_for_small_binary.data", "perf_inject_small.data")):
            with self.subTest(recording):
                expected = autofdo_ranges(profile)
                ranges = ranges_of(*simpleperf(recording), *self.decoder)
                bias = min(ranges)[0] - min(expected)[0]
                self.assertEqual(bias % 4096, 0)
                self.assertEqual(Counter((start - bias, end - 4 - bias) for start, end in ranges),
                                 expected)

    def test_exceptions(self) -> None:
        for recording, exceptions in (("perf_etm.data", 0), ("perf_for_small_binary.data", 2),
                                      ("perf_kernel.data", 2), ("auxinfo-v0/perf.data", 1010),
                                      ("auxinfo-v0/perf_with_recording_process.data", 21)):
            with self.subTest(recording):
                ledger = run_json("report", *simpleperf(recording), *self.decoder)["ledger"]
                self.assertEqual(ledger["exceptions"], exceptions)

    def test_report_names_the_functions(self) -> None:
        for recording, expected in (("perf_etm.data", LOOP_FUNCTIONS),
                                    ("auxinfo-v0/perf.data", LOOP_FUNCTIONS),
                                    ("perf_for_small_binary.data", SMALL_FUNCTIONS)):
            with self.subTest(recording):
                report = run_json("report", *simpleperf(recording), *self.decoder)
                self.assertEqual(instructions_by("symbol", report), expected)

    def test_whole_linux_processes(self) -> None:
        for program, loader, libc, own, main in (("fib", 76307, 793, 338, 236),
                                                 ("branches", 73865, 810, 237, 16)):
            for trace in ("trace1", "trace2", "trace3"):
                with self.subTest(program, trace=trace):
                    snapshot = corpus("linux-processes") / program / trace
                    report = run_json("report", "-i", snapshot, *self.decoder)
                    self.assertEqual(gap_counts(report), PROCESS_GAPS.get((program, trace), {}))
                    self.assertEqual(instructions_by("dso", report),
                                     {"ld-2.31.so": loader, "libc-2.31.so": libc, program: own})
                    self.assertEqual(instructions_by("symbol", report)["main"], main)


class OpenCSD(Native):
    decoder = ["--decoder", "opencsd"]

    def setUp(self) -> None:
        flow.opencsd_version()
