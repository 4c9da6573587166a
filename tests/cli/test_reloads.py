"""Libraries that take turns at one address, checked against the emulator's log."""

import struct
import unittest
from collections import Counter
from pathlib import Path

from tests.support.emulate import Recording, build, by_function, record
from tests.support.harness import Argument, gap_counts, need_feature, run, scratch
from tests.support.plugins import libraries

TIMESTAMPS = ("-e", "cs_etm/timestamp/u")
NO_TIMESTAMPS = ("--per-thread", "-e", "cs_etm//u")
RETURN_STACK = ("--per-thread", "-e", "cs_etm/retstack/u")


def reload(how: str, count: int, files: list[Path], *options: Argument) -> Recording:
    return record([build("reload.c"), how, count, *files], "--no-capture", *options)


def bare_code() -> list[Path]:
    """Two functions with the same trace: some additions, then a return."""
    paths = [scratch() / "one", scratch() / "two"]
    for count, path in enumerate(paths, 1):
        path.write_bytes(struct.pack("<I", 0x91000400) * count + struct.pack("<I", 0xd65f03c0))
    return paths


class Reloads(unittest.TestCase):
    def assert_contested(self, recording: Recording, files: list[Path]) -> None:
        first, other = ({instruction.place.address for instruction in recording.log.instructions
                         if instruction.place.path == str(file)} for file in files)
        self.assertTrue(first & other, "the libraries did not share an address")

    def assert_exact(self, how: str, count: int, same_flow: bool, *options: Argument) -> Recording:
        recording = reload(how, count, libraries(same_flow), *options)
        self.assert_contested(recording, libraries(same_flow))
        report = recording.report()
        self.assertEqual(gap_counts(report), {})
        self.assertEqual(by_function(report), recording.log.by_function())
        return recording

    def test_a_thousand_reloads(self) -> None:
        for same_flow in (False, True):
            for options in (TIMESTAMPS, NO_TIMESTAMPS):
                with self.subTest(same_flow=same_flow, options=options):
                    self.assert_exact("dlopen", 1000, same_flow, *options)

    def test_other_ways_to_trace(self) -> None:
        for options in (RETURN_STACK, ("-e", "cs_etm/retstack,timestamp,cycacc/u"), ("-a",),
                        ("-a", "--time-slice", "20000", *TIMESTAMPS),
                        ("--ete", *NO_TIMESTAMPS),
                        ("--time-slice", "20000", *NO_TIMESTAMPS)):
            with self.subTest(options=options):
                self.assert_exact("dlopen", 40, True, *options)

    def test_each_call_in_a_new_thread(self) -> None:
        for options in (NO_TIMESTAMPS, ("-a",)):
            with self.subTest(options=options):
                self.assert_exact("spawn", 40, True, *options)

    def test_one_thread_loads_and_another_calls(self) -> None:
        """The caller's last return into code that both libraries have may stay ambiguous."""
        for same_flow, options in ((True, TIMESTAMPS), (True, ("-a", *TIMESTAMPS)),
                                   (False, NO_TIMESTAMPS)):
            with self.subTest(options=options):
                files = libraries(same_flow)
                recording = reload("worker", 40, files, *options)
                counts, wanted = by_function(recording.report()), recording.log.by_function()
                self.assertFalse(counts - wanted)
                for function in ((str(files[0]), "first"), (str(files[1]), "other")):
                    self.assertEqual(counts[function], wanted[function])

    def test_every_way_to_decode_agrees(self) -> None:
        need_feature("opencsd")
        recording = self.assert_exact("dlopen", 40, True, *NO_TIMESTAMPS)
        for options in (("-j", "1"), ("-j", "4"), ("--decoder", "opencsd")):
            with self.subTest(options=options):
                self.assertEqual(by_function(recording.report(*options)),
                                 recording.log.by_function())

    def test_plain_mmap(self) -> None:
        files = bare_code()
        recording = reload("mmap", 40, files, *NO_TIMESTAMPS)
        self.assert_contested(recording, files)
        # The files are no ELF files, so each visit is a gap; but in the right one.
        visits = Counter({gap["dso"]: gap["count"] for gap in recording.report()["ledger"]["gaps"]})
        self.assertEqual(visits, {str(file): 20 for file in files})

    def test_a_tie_is_ambiguous(self) -> None:
        """The filter hides the loader, and nothing else tells the libraries apart."""
        files = libraries(True)
        filters = [word for file in files for word in ("--filter", f"filter 0/0x10000 @ {file}")]
        report = reload("dlopen", 40, files, *filters, *NO_TIMESTAMPS).report()
        self.assertEqual(set(gap_counts(report)), {"ambiguous"})
        self.assertEqual(report["rows"], [])

    def assert_only_interrupted_loads_are_ambiguous(self, recording: Recording) -> None:
        """A load's start can be lost with a move to another CPU, and then nothing tells which."""
        is_under_way = False
        for line in run("script", "--ranges", "-i", recording.path).stdout.splitlines():
            is_under_way = "buffer_wrapped" in line or is_under_way and "sys_openat" not in line
            self.assertTrue(is_under_way or "ambiguous" not in line, line)

    def test_lost_trace_never_puts_code_in_the_wrong_library(self) -> None:
        """The libraries differ in their control flow, so the wrong one would be a mismatch."""
        files = libraries(False)
        for options in (("-m", ",64K"), ("-m", ",64K", "--ete"),
                        ("-m", ",16K", "--time-slice", "300000")):
            with self.subTest(options=options):
                recording = reload("dlopen", 200, files, *options, *NO_TIMESTAMPS)
                report = recording.report()
                self.assertTrue(gap_counts(report))
                self.assertNotIn("code_mismatch", gap_counts(report))
                if "ambiguous" in gap_counts(report):
                    self.assertIn("--time-slice", options)
                    self.assert_only_interrupted_loads_are_ambiguous(recording)
                counts = by_function(report)
                self.assertTrue(counts[str(files[0]), "first"] and counts[str(files[1]), "other"])
                self.assertFalse(counts - recording.log.by_function())
