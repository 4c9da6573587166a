"""Recording through perf_event_open on this machine, with software events. perf is the judge."""

import functools
import os
import re
import resource
import shutil
import signal
import subprocess
import time
import unittest
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from tests.support.harness import (ROOT, SIGHTLINE, Argument, Result, environment, gap_counts, run,
                                   run_json, run_tool, scratch, unavailable)

PAGES = 64


@functools.cache
def program() -> Path:
    path = scratch() / "touch"
    run_tool("cc", "-O1", "-no-pie", "-pthread", "-Wl,--build-id", "-o", path,
             ROOT / "tests/programs/touch.c")
    probe = run("record", "-N", "-o", scratch() / "probe", "-e", "dummy:u", "--", "true",
                status=None)
    if "no permission" in probe.stderr or "no perf events" in probe.stderr:
        unavailable(probe.stderr.strip())
    return path


@functools.cache
def address_of(name: str) -> int:
    return next(int(line.split()[0], 16) for line in run_tool("nm", program()).stdout.splitlines()
                if line.endswith(f" {name}"))


def pages(index: int) -> list[int]:
    """What the program's task of that number touches."""
    return [address_of("pages") + 65536 * (index * PAGES + page) for page in range(PAGES)]


def watchpoint() -> str:
    return f"mem:{address_of('counter'):#x}/8:w:u"


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError("waited a minute in vain")
        time.sleep(0.005)


class Case(unittest.TestCase):
    def setUp(self) -> None:
        program()
        self.folder = scratch()
        self.path = self.folder / "perf.data"
        self.cache = {"PERF_BUILDID_DIR": str(scratch())}

    def record(self, *arguments: Argument, status: int = 0) -> Result:
        return run("record", *arguments, cwd=self.folder, status=status, env=self.cache)

    def start(self, *command: Argument) -> subprocess.Popen[str]:
        process = subprocess.Popen(list(map(str, command)), cwd=self.folder, text=True,
                                   env=environment(self.cache), stdin=subprocess.PIPE,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.addCleanup(process.__exit__, None, None, None)
        return process

    def start_waiting(self, *command: Argument) -> tuple[subprocess.Popen[str], int]:
        """Also returns the pid of the test program, which now waits for a line."""
        process = self.start(*command)
        assert process.stdout
        return process, int(process.stdout.readline())

    def script(self, fields: str, *options: Argument) -> list[list[str]]:
        result = run_tool("perf", "--buildid-dir", self.cache["PERF_BUILDID_DIR"], "script", "-i",
                          self.path, "-F", fields, *options)
        self.assertNotIn("out of order", result.stderr)
        return [line.split() for line in result.stdout.splitlines()]

    def touched(self) -> list[int]:
        """The addresses that faulted in touch_pages(), in the order of time."""
        return [int(row[0], 16) for row in self.script("addr,ip,sym") if row[-1] == "touch_pages"]


class Samples(Case):
    def test_faults_of_a_program_its_thread_and_its_child(self) -> None:
        result = self.record("-e", "page-faults:u", "--", program(), "touch", "thread", "child")
        self.assertEqual(self.touched(), pages(0) + pages(1) + pages(2))
        rows = self.script("comm,tid,cpu,time,addr,data_src,weight,ip")
        self.assertEqual(len({row[1] for row in rows}), 3)
        self.assertEqual({row[0] for row in rows}, {"touch"})
        self.assertIn(f"wrote {len(rows)} samples", result.stderr)
        self.assertEqual(run_json("info", "-i", self.path)["ledger"]["samples"], len(rows))
        self.assertIn("rw-p", str(self.script("ip", "--show-mmap-events")))

    def test_one_buffer_follows_only_the_first_thread(self) -> None:
        result = self.record("--per-thread", "-e", "faults:u", "--", program(), "touch", "thread")
        self.assertRegex(result.stderr, "not followed.*: 1\n")
        self.assertEqual(self.touched(), pages(0))

    def test_several_events_with_periods_and_registers(self) -> None:
        self.record("-e", f"{watchpoint()},software/config=2,period=1/u", "-e",
                    "faults/period=8/u, task-clock:u", "--user-regs", "--", program(), "touch",
                    "count=1000", "spin")
        counts = Counter(row[0].rstrip(":") for row in self.script("event"))
        self.assertEqual(counts[watchpoint()], 1000)
        self.assertGreater(counts["task-clock:u"], 0)
        # Each CPU counts to 8 by itself.
        self.assertAlmostEqual(
            counts["faults/period=8/u"],
            counts["software/config=2,period=1/u"] / 8,
            delta=os.cpu_count() or 1,
        )
        for row in self.script("ip,uregs"):
            registers = dict(word.lower().split(":") for word in row if ":" in word)
            self.assertEqual(int(registers.get("ip") or registers["pc"], 16), int(row[0], 16))

    def test_what_a_full_ring_loses_is_counted(self) -> None:
        recorder, pid = self.start_waiting(SIGHTLINE, "record", "-m", 1, "-e", watchpoint(), "--",
                                           program(), "wait", "count=3000", "wait")
        assert recorder.stdin and recorder.stdout
        recorder.send_signal(signal.SIGSTOP)
        wait_until(lambda: ") T" in Path(f"/proc/{recorder.pid}/stat").read_text())
        print(file=recorder.stdin, flush=True)
        self.assertEqual(int(recorder.stdout.readline()), pid)
        recorder.send_signal(signal.SIGCONT)
        lost = re.findall(r"records lost.*: (\d+)", recorder.communicate("\n", timeout=60)[1])
        # The ring may have had no room for the program's exit or a mapping either.
        self.assertIn(int(lost[0]) + len(self.script("ip")), range(3000, 3020))
        self.assertTrue(gap_counts(run_json("info", "-i", self.path)))

    def test_records_that_straddle_the_end_of_a_ring(self) -> None:
        result = self.record("-m", "16K", "-e", watchpoint(), "--", program(),
                             *["count=100", "nap"] * 10)
        rows = self.script("addr")
        self.assertEqual({int(row[0], 16) for row in rows}, {address_of("counter")})
        self.assertTrue(len(rows) == 1000 or "records lost" in result.stderr)

    def test_more_events_than_the_limit_on_descriptors(self) -> None:
        result = run_tool(
            "prlimit",
            "--nofile=16:",
            SIGHTLINE,
            "record",
            "-N",
            "-e",
            ",".join(["dummy:u"] * 16),
            "--",
            "sh",
            "-c",
            "ulimit -n",
            cwd=self.folder,
        )
        self.assertEqual(result.stdout, "16\n")

    def test_binaries_and_the_vdso_are_kept(self) -> None:
        copy = Path(shutil.copy(program(), scratch()))
        self.record("-e", "faults:u", "--", copy, "touch")
        lines = run_tool("perf", "buildid-list", "-i", self.path).stdout.splitlines()
        listed = {name: build_id for build_id, name in map(str.split, lines)}
        self.assertIn(listed[str(copy)], run_tool("readelf", "-n", copy).stdout)
        vdso = Path(self.cache["PERF_BUILDID_DIR"], "[vdso]", listed["[vdso]"], "vdso")
        self.assertIn(listed["[vdso]"], run_tool("readelf", "-n", vdso).stdout)
        copy.write_text("rebuilt")
        self.assertEqual(self.touched(), pages(0))

    def test_the_cache_can_be_left_alone_or_be_unwritable(self) -> None:
        self.record("-N", "-e", "faults:u", "--", "true")
        self.assertEqual(os.listdir(self.cache["PERF_BUILDID_DIR"]), [])
        self.cache["PERF_BUILDID_DIR"] = str(program())
        self.assertEqual(self.record("-e", "faults:u", "--", "true").stderr.count("not cached"), 1)


class Attaching(Case):
    def attach(self, flag: str) -> list[int]:
        target, pid = self.start_waiting(program(), "touch", "waiting-thread", "touch", "child")
        recorder = self.start(SIGHTLINE, "record", "-e", "faults:u", flag, f"{pid},{pid}")
        wait_until(lambda: "poll" in Path(f"/proc/{recorder.pid}/wchan").read_text())
        target.communicate("\n", timeout=60)
        self.assertIn("wrote", recorder.communicate(timeout=60)[1])
        self.assertEqual({row[0] for row in self.script("comm")}, {"touch"})
        return self.touched()

    def test_a_process_with_its_threads_and_children(self) -> None:
        self.assertEqual(self.attach("-p"), pages(1) + pages(2) + pages(3))

    def test_one_thread(self) -> None:
        self.assertEqual(self.attach("-t"), pages(2))

    def test_a_process_outlives_an_interrupted_recorder(self) -> None:
        target, pid = self.start_waiting(program(), "wait")
        recorder = self.start(SIGHTLINE, "record", "-e", "faults:u", "-p", pid)
        wait_until(lambda: "poll" in Path(f"/proc/{recorder.pid}/wchan").read_text())
        recorder.send_signal(signal.SIGINT)
        self.assertIn("interrupted (SIGINT)", recorder.communicate(timeout=60)[1])
        self.assertIsNone(target.poll())
        self.assertIn(str(program()), str(self.script("ip", "--show-mmap-events")))


class Endings(Case):
    def assert_only_the_earlier_file(self) -> None:
        self.assertEqual({path.name: path.read_text() for path in self.folder.iterdir()},
                         {"perf.data": "earlier"})

    def test_the_exit_status_is_told(self) -> None:
        for script, message in (("exit 7", "exited with status 7"), ("kill -9 $$", "signal 9")):
            self.assertIn(message, self.record("-e", "faults:u", "--", "sh", "-c", script).stderr)

    def test_a_signal_ends_the_program_and_keeps_the_recording(self) -> None:
        recorder, pid = self.start_waiting(SIGHTLINE, "record", "-e", "faults:u", "--", program(),
                                           "touch", "wait")
        recorder.terminate()
        self.assertEqual(recorder.wait(timeout=60), 0)
        self.assertFalse(Path(f"/proc/{pid}").exists())
        self.assertEqual(self.touched(), pages(0))

    def test_a_killed_recorder_leaves_the_earlier_file(self) -> None:
        self.path.write_text("earlier")
        recorder, _ = self.start_waiting(SIGHTLINE, "record", "-e", "faults:u", "--", program(),
                                         "touch", "wait")
        recorder.kill()
        recorder.communicate("\n", timeout=60)
        self.assert_only_the_earlier_file()

    def test_a_failed_write_leaves_the_earlier_file(self) -> None:
        self.path.write_text("earlier")
        done = subprocess.run(
            [SIGHTLINE, "record", "-N", "-e", "faults:u", "--", program(), "touch"], check=False,
            cwd=self.folder, env=environment(), capture_output=True, text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
        self.assertEqual(done.returncode, 1)
        self.assertIn("cannot write perf.data", done.stderr)
        self.assert_only_the_earlier_file()

    def test_an_earlier_file_or_folder_is_kept(self) -> None:
        old = self.folder / "perf.data.old"
        for round_ in range(4):
            self.record("-e", "faults:u", "--", "echo", round_)
            if round_:
                self.assertIn(f"echo {round_ - 1}", run("info", "-i", old).stdout)
            if round_ == 1:
                data = self.path.rename(self.folder / "data")
                (self.path / "kcore_dir").mkdir(parents=True)
                (self.path / "kcore_dir/modules").touch()
                data.rename(self.path / "data")
        self.assertTrue(old.is_file())

    def test_a_folder_of_other_things_is_never_removed(self) -> None:
        self.record("-e", "faults:u", "--", "true")
        old = self.folder / "perf.data.old"
        old.mkdir()
        shutil.copy(self.path, old / "data")
        (old / "notes").touch()
        self.assertIn("cannot keep", self.record("-e", "faults:u", "--", "true", status=1).stderr)
        self.assertEqual(sorted(os.listdir(old)), ["data", "notes"])

    def test_a_denied_permission_names_the_setting(self) -> None:
        if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) != 2:
            unavailable("kernel.perf_event_paranoid is not 2")
        self.path.write_text("earlier")
        command = ["--bounding-set=-all"] * (os.getuid() == 0) + [str(SIGHTLINE), "record", "-N"]
        denied = run_tool("setpriv", *command, "-e", "faults:k", "--", "touch", "ran", status=1,
                          cwd=self.folder)
        self.assertIn("sysctl kernel.perf_event_paranoid=1", denied.stderr)
        self.assert_only_the_earlier_file()
        # With little locked memory too, the defaults give way.
        allowed = run_tool("prlimit", "--memlock=65536", "setpriv", *command, "-e", "faults", "--",
                           program(), "touch", cwd=self.folder)
        self.assertIn("user space only", allowed.stderr)
        self.assertEqual(self.touched(), pages(0))

    def test_refusals_come_before_anything_runs(self) -> None:
        self.path.write_text("earlier")
        watchpoints = ",".join(f"mem:{4096 + 8 * i}/8:w:u" for i in range(17))
        refusals = (
            (2, "no event or PMU 'nothing'", "-e", "nothing"),
            (2, "names no PMU", "-e", "faults,"),
            (2, "only u and k", "-e", "faults:z"),
            (2, "no term 'x'", "-e", "faults/x=1/"),
            (2, "at least 1", "-e", "faults/period=0/"),
            (2, "write a watchpoint like", "-e", "mem:counter"),
            (1, "length must be", "-e", "mem:0x1000/13:w:u"),
            (1, "no watchpoint left", "-e", watchpoints),
            (2, "no process 2147483647", "-e", "faults", "-p", "2147483647"),
            (2, "no list of ids", "-e", "faults", "-t", "1,x"),
            (2, "exclude each other", "-e", "faults", "-c", "1", "-F", "1"),
            (2, "--filter is for cs_etm", "-e", "faults", "--filter", "filter 1/1"),
            (2, "--snapshot is for cs_etm", "-e", "faults", "-S"),
            (2, "4G at most", "-e", "faults", "-m", "5G"),
            (2, "need --emulate", "--ete"),
            (1, "cannot create", "-e", "faults:u", "-o", "absent/perf.data"),
        )
        for status, message, *arguments in (list(map(str, refusal)) for refusal in refusals):
            with self.subTest(message):
                result = self.record(*arguments, "--", "touch", "ran", status=int(status))
                self.assertIn(message, result.stderr)
        self.assertIn("cannot run ./absent",
                      self.record("-e", "faults:u", "--", "./absent", status=1).stderr)
        self.assert_only_the_earlier_file()
