"""How `record` treats its arguments, its output and a program that misbehaves."""

import os
import resource
import shutil
import signal
import subprocess
import unittest
from collections.abc import Mapping
from pathlib import Path

from tests.support.emulate import build, by_function, read_log, record
from tests.support.harness import (SIGHTLINE, Argument, environment, gap_counts, need_tool, run,
                                   run_json, run_tool, scratch)


def script(path: Path, text: str) -> Path:
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


class Refusals(unittest.TestCase):
    def refuse(self, status: int, message: str, *arguments: Argument,
               env: Mapping[str, str] | None = None) -> None:
        need_tool("qemu-aarch64")
        folder = scratch()
        (folder / "perf.data").write_text("earlier")
        result = run("record", "--emulate", *arguments, status=status, cwd=folder, env=env)
        self.assertIn(message, result.stderr)
        self.assertEqual(result.stdout, "")
        self.assertEqual({path.name: path.read_text() for path in folder.iterdir()},
                         {"perf.data": "earlier"})

    def test_the_emulator(self) -> None:
        program, folder = build("sort.c"), scratch()
        only = {"PATH": str(folder)}
        self.refuse(1, "qemu-aarch64 is not on PATH; install", program, env=only)
        for answer, words in (("6.2.0 -plugin", "is QEMU 6.2.0, whose plugin interface"),
                              ("11.0.1 -plugin", "is QEMU 11.0.1, whose plugin interface"),
                              ("10.0.3", "built without plugins"),
                              ("8.2.2 -plugin", "ended before it ran")):
            script(folder / "qemu-aarch64", f"[ $# = 1 ] && echo qemu-aarch64 version {answer}")
            self.refuse(1, words, program, env=only)

    def test_the_program(self) -> None:
        foreign = scratch() / "foreign"
        image = build("sort.c").read_bytes()
        foreign.write_bytes(image[:18] + b"\x3e\0" + image[20:])
        self.refuse(1, "Permission denied", foreign)
        foreign.chmod(0o755)
        self.refuse(1, "is a program for x86-64", foreign)
        self.refuse(1, "not found on PATH", "absent")
        self.refuse(1, "cannot run ./absent: No such file", "./absent")
        self.refuse(1, "name an arm64 interpreter", script(scratch() / "job", "true"))
        self.refuse(1, "needs the loader /absent/ld.so",
                    build("sort.c", "-Wl,--dynamic-linker=/absent/ld.so"))
        self.refuse(1, "cannot use /absent as the arm64 root", "--sysroot", "/absent", foreign)
        self.refuse(2, "name a program")

    def test_events_and_sizes(self) -> None:
        program = build("sort.c")
        for event, message in {
            "cycles": "no event 'cycles'",
            "cs_etm/cycacc": "closing / is missing",
            "cs_etm/,/u": "name is missing",
            "cs_etm/cycac/u": "no term 'cycac'",
            "cs_etm/cycacc,cc_threshold=-1/u": "not a number",
            "cs_etm/cycacc,cc_threshold=4096/u": "above the limit of 4095",
            "cs_etm/cc_threshold=8/u": "add cycacc",
            "cs_etm/@tmc_etr0/u": "no sink 'tmc_etr0'",
            "cs_etm//k": "no kernel to trace",
            "cs_etm//p": "only u and k",
        }.items():
            self.refuse(2, message, "-e", event, program)
        for size in "64K", ",0", ",4X", ",-1":
            self.refuse(2, "as in -m,64K", "-m", size, program)
        self.refuse(2, "4G at most", "-m,99999999999999999999G", program)
        self.refuse(2, "needs context ids", "-a", "-e", "cs_etm/contextid=0/u", program)
        self.refuse(2, "exclude each other", "-a", "--per-thread", program)

    def test_filters(self) -> None:
        program = build("sort.c")
        main = f"main @ {program}"
        for text, message in {
            "main": "begins with filter, start or stop",
            "filter main": "say which file",
            "filter 0x1000/16": "is for the kernel",
            f"filter absent @ {program}": "has no function 'absent'",
            f"filter main #2 @ {program}": "has 1 function called 'main'",
            f"filter 0x100 @ {program}": "give a size",
            f"start main / 4 @ {program}": "no size",
            f"filter {main}, start {main}": "cannot mix",
            f"filter {main} " * 5: "need 10 address comparators, and the trace unit has 8",
            f"start {main}," * 9: "more than 8 filters",
        }.items():
            self.refuse(2, message, "--filter", text, program)
        self.refuse(2, "cannot be CPU-wide", "-a", "--filter", f"filter {main}", program)
        self.refuse(1, "cannot find absent", "--filter", "filter * @ absent", program)

    def test_a_name_that_two_functions_have(self) -> None:
        twin = scratch() / "twin"
        run_tool("aarch64-linux-gnu-objcopy", "--redefine-sym", "shuffle=compare", build("sort.c"),
                 twin)
        self.refuse(2, "'compare #1' to 'compare #2'", "--filter", f"filter compare @ {twin}", twin)

    def test_the_output(self) -> None:
        program = build("sort.c")
        self.refuse(1, "cannot create absent/x: No such file", "-o", "absent/x", program)
        self.refuse(2, "name a regular file", "-o", scratch(), program)
        self.refuse(2, "cannot both be", "--log", "./perf.data", program)


class Running(unittest.TestCase):
    def test_an_earlier_recording_is_kept(self) -> None:
        folder = scratch()
        (folder / "perf.data").write_text("earlier")
        result = run("record", "--emulate", "--", build("sort.c"), 0, cwd=folder)
        self.assertEqual(result.stdout, "0 377\n")
        self.assertEqual(sorted(os.listdir(folder)), ["perf.data", "perf.data.old"])
        self.assertEqual((folder / "perf.data.old").read_text(), "earlier")

    def test_a_failed_write_leaves_no_file(self) -> None:
        folder = scratch()
        recorder = self.start_hanging(folder)
        resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (1000, 1000))
        recorder.terminate()
        self.assertIn("cannot write perf.data: File too large", recorder.communicate(timeout=60)[1])
        self.assertEqual(recorder.returncode, 1)
        self.assertEqual(os.listdir(folder), [])

    def test_a_copy_of_the_command_records_a_program_with_an_odd_name(self) -> None:
        folder = scratch() / "a b,c=%"
        folder.mkdir()
        copy = Path(shutil.copy(SIGHTLINE, folder))
        shutil.copy(build("tasks.c"), folder / "-é")
        run_tool(copy, "record", "--emulate", "--log", "log", "--", "./-é", cwd=folder)
        self.assertEqual(by_function(run_json("report", "-i", folder / "perf.data")),
                         read_log(folder / "log").by_function())

    def test_the_exit_status_is_told(self) -> None:
        recording = record([build("rewrite.c"), "absent.so"])
        self.assertIn("exited with status 1", recording.result.stderr)

    def start_hanging(self, folder: Path) -> "subprocess.Popen[str]":
        need_tool("qemu-aarch64")
        recorder = subprocess.Popen(
            [SIGHTLINE, "record", "--emulate", "--log", "log", "--", build("faults.c"), "hang"],
            cwd=folder, env=environment(), stdout=subprocess.PIPE, stderr=subprocess.PIPE,
            text=True, start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        assert recorder.stdout
        self.assertEqual(recorder.stdout.readline(), "ready\n")
        return recorder

    def test_an_interrupted_recording_opens(self) -> None:
        for send, number in (os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM):
            folder = scratch()
            recorder = self.start_hanging(folder)
            send(recorder.pid, number)
            self.assertIn(f"interrupted ({number.name})", recorder.communicate(timeout=60)[1])
            self.assertEqual(recorder.returncode, 0)
            report = run_json("report", "-i", folder / "perf.data")
            self.assertEqual(gap_counts(report), {})
            self.assertEqual(by_function(report), read_log(folder / "log").by_function())

    def test_a_killed_recorder_leaves_no_file(self) -> None:
        folder = scratch()
        recorder = self.start_hanging(folder)
        os.killpg(recorder.pid, signal.SIGKILL)
        recorder.communicate(timeout=60)
        self.assertNotIn("perf.data", os.listdir(folder))
