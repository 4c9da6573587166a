"""The flight recorder under emulation. test_board_triggers.py has the same on real drivers."""

import functools
import signal
import subprocess
import unittest
from pathlib import Path

from tests.support.emulate import build
from tests.support.flight import FlightTest, calls, causes, entries
from tests.support.guest import record_system
from tests.support.harness import (PATIENCE, SIGHTLINE, Result, environment, gap_counts, need_tool,
                                   run, run_json, run_tool, scratch)
from tests.support.probes import headers

NOISE = 30000
TRIGGERS = "--trigger wanted --trigger late --trigger sdt_flight:plain"
HITS = (f"block noise={NOISE} before=11 wanted=1 after=7 noise={NOISE} before=12 late=1 "
        f"noise={NOISE} before=13 probe after=5")


def flight() -> Path:
    need_tool("qemu-aarch64")
    return build("flight.c", "-idirafter", str(headers()), "-pthread")


def record(options: str, steps: str, status: int = 0) -> tuple[Path, Result]:
    library = build("flight.c", "-idirafter", str(headers()), "-shared", "-DLIBRARY",
                    name="libflight.so")
    path = scratch() / "perf.data"
    return path, run("record", "--emulate", "-o", path, *options.split(), "--", flight(),
                     *steps.split(), status=status, cwd=path.parent,
                     env={"QEMU_SET_ENV": f"LD_LIBRARY_PATH={library.parent}"})


@functools.cache
def hits(options: str = "") -> tuple[Path, Result]:
    return record(f"{TRIGGERS} -m,16K {options}", HITS)


class Triggers(FlightTest):
    def test_each_snapshot_holds_the_calls_before_its_trigger(self) -> None:
        for options in "", "--ete", "--per-thread", "-a -e cs_etm/@tmc_etr0,timestamp/u":
            with self.subTest(options):
                self.check_hits(hits(options)[0], NOISE)

    def test_a_snapshot_ends_at_its_trigger(self) -> None:
        path, result = hits()
        self.assertRegex(result.stderr, r"snapshot 2: trigger late at 0x\w+, thread \d+")
        self.assertIn("took 3 snapshots", result.stderr)
        listing = run("script", "-i", path, "--snapshot", "2").stdout.splitlines()
        self.assertIn("late", "".join(listing[-3:]))
        self.assertEqual(calls(path, "1-3")["before"], 11 + 12 + 13)
        buffers = run_json("info", "-i", path)["buffers"]
        self.assertEqual([(buffer["name"], buffer["bytes"]) for buffer in buffers],
                         [(f"snapshot-{number}", 16 << 10) for number in (1, 2, 3)])
        self.assertIn("buffer_wrapped", gap_counts(run_json("report", "-i", path)))

    def test_perf_reads_the_snapshots(self) -> None:
        need_tool("perf")
        for options in "", "--ete":
            listing = run_tool("perf", "script", "-i", hits(options)[0], "--itrace=b", "-F",
                               "ip,sym").stdout
            self.assertEqual(listing.count(" before\n"), 11 + 12 + 13, options)

    def test_a_million_hits_make_only_the_count_and_a_crash_makes_one_more(self) -> None:
        path, result = record("--trigger wanted --trigger-count 3 -m,16K",
                              "wanted=1000000 before=9 crash")
        self.check_count(path)
        self.assertIn("the limit of 3", result.stderr)
        self.assertLess(path.stat().st_size, 100 << 10)

    def test_threads_that_hit_at_once(self) -> None:
        for options in "", "--per-thread":
            self.check_threads(record(f"--trigger wanted {options}", "threads=6")[0], 6)

    def test_the_crash_of_a_child(self) -> None:
        for ending in "crash", "abort crash":
            path, _ = record("--trigger wanted --per-thread -m,16K",
                             f"fork before=8 {ending} noise={NOISE} wanted=1")
            self.assertEqual(causes(path), ["death by a signal", "trigger wanted"])
            self.assertEqual(calls(path, 1, "--tid", str(entries(path)[0].tid))["before"], 8)

    def test_with_no_hit_the_end_is_saved(self) -> None:
        path, result = record("--trigger wanted --trigger absent", "fork before=4")
        self.assertEqual(causes(path), ["the end of the recording"])
        self.assertEqual(calls(path, 1)["before"], 4)
        for text in "no trigger was hit", "'absent': the program and its":
            self.assertIn(text, result.stderr)

    def test_a_probe_that_the_program_tests_first(self) -> None:
        path, _ = record("--trigger sdt_flight:guard* --trigger sdt_flight:loaded",
                         "before=5 guarded fork guarded late=0")
        self.assertEqual(causes(path),
                         ["trigger sdt_flight:guard*"] * 2 + ["trigger sdt_flight:loaded"])
        self.assertEqual(calls(path, 1)["before"], 5)

    def test_a_whole_guest_with_a_function_of_the_kernel(self) -> None:
        path = record_system(
            f"flight noise={NOISE} before=11 wanted=1 after=7 before=12 probe; sync",
            "--cpus", 1, "-m,64K", "--trigger", "wanted", "--trigger", "sdt_flight:plain",
            "--trigger", "__arm64_sys_sync", copy=[flight()]).path
        self.assertEqual(causes(path), ["trigger wanted", "trigger sdt_flight:plain",
                                        "trigger __arm64_sys_sync"])
        self.assertEqual([(calls(path, number)["before"], calls(path, number)["after"])
                          for number in (1, 2)], [(11, 0), (12, 7)])
        self.assertIn("__arm64_sys_sync",
                      run("script", "-i", path, "--snapshot", 3, "--last", 2).stdout)

    def test_a_trigger_in_one_file(self) -> None:
        path, _ = record(f"--trigger late@libflight.so --trigger wanted@{flight()} "
                         "--trigger before@libc.so", "before=1 late=1 wanted=1")
        self.assertEqual(causes(path), ["trigger late@libflight.so", f"trigger wanted@{flight()}"])

    def test_a_system_call_at_a_trigger_stays_in_the_trace(self) -> None:
        def exceptions(*options: str) -> int:
            listing = run("script", "-i", record(" ".join(options), "fork")[0]).stdout
            return len([line for line in listing.splitlines() if "syscall" in line])

        self.assertEqual(exceptions("--trigger", "_exit"), exceptions())

    def test_snapshots_on_request(self) -> None:
        folder = scratch()
        with subprocess.Popen(
                [SIGHTLINE, "record", "--emulate", "-S", "-m,64K", "--", flight(),
                 f"noise={2 * NOISE}", "before=3", "wait=go", "after=4"], cwd=folder, text=True,
                env=environment(), stdout=subprocess.PIPE, stderr=subprocess.PIPE) as recorder:
            assert recorder.stdout and recorder.stderr
            try:
                self.assertEqual(recorder.stdout.readline(), "waiting\n")
                recorder.send_signal(signal.SIGUSR2)
                self.assertIn("snapshot 1: on request", recorder.stderr.readline())
            finally:
                (folder / "go").write_text("go")
            self.assertEqual(recorder.wait(60 * PATIENCE), 0)
        path = folder / "perf.data"
        self.assertEqual(causes(path), ["on request", "the end of the recording"])
        self.assertEqual([(calls(path, number)["before"], calls(path, number)["after"])
                          for number in (1, 2)], [(3, 0), (0, 4)])


class Refusals(unittest.TestCase):
    def test_triggers(self) -> None:
        for status, text, options in (
                (1, "have no such function", "--trigger absent"),
                (1, "have no such probe", "--trigger sdt_flight:absent"),
                (1, "only a resolver", "--trigger memmove@libc.so.6"),
                (1, "the file has no such function", f"--trigger absent@{flight()}"),
                (1, "no instruction at that offset", f"--trigger 0x7fffff0@{flight()}"),
                (1, "cannot open ./absent", "--trigger f@./absent"),
                (2, "write FUNCTION", "--trigger @x"),
                (2, "write FUNCTION", "--trigger 0x10"),
                (2, "needs --trigger", "--trigger-count 2"),
                (2, "from 1 up", "--trigger f --trigger-count 0"),
                (2, "not for --data", "-S --data")):
            with self.subTest(options):
                path, result = record(options, "", status)
                self.assertIn(text, result.stderr)
                self.assertFalse(path.exists())

    def test_choices_of_snapshots(self) -> None:
        for status, text, choice in ((1, "last snapshot is number 3", "4"), (2, "names no", "0"),
                                     (2, "names no", "3-2"), (2, "names no", "x")):
            self.assertIn(text, run("report", "-i", hits()[0], "--snapshot", choice,
                                    status=status).stderr)
        self.assertIn("lists no snapshots",
                      run("report", "-i", record("", "")[0], "--snapshot", "1", status=1).stderr)
