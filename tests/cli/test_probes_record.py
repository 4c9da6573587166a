"""Recording the SDT probes of programs on this machine, with uprobes and with breakpoints."""

import contextlib
import csv
import os
import signal
import subprocess
import unittest
from collections.abc import Iterator
from pathlib import Path

from tests.support import probes
from tests.support.harness import (SIGHTLINE, Argument, Result, environment, gap_counts, run,
                                   run_json, run_tool, scratch, unavailable)
from tests.support.probes import build, hits, library, life


@contextlib.contextmanager
def started(*command: Argument) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True, env=environment()) as process:
        try:
            yield process
        finally:
            process.kill()


def answer(server: "subprocess.Popen[str]", request: str = "") -> int:
    """The semaphore of `probe_life serve`."""
    assert server.stdin and server.stdout
    server.stdin.write(request)
    server.stdin.flush()
    return int(server.stdout.readline())


class WithBreakpoints(unittest.TestCase):
    uses_breakpoints = True

    def setUp(self) -> None:
        self.path = scratch() / "perf.data"
        self.wrapper: list[Argument] = [life(), "unprivileged"]

    def record(self, event: str, *command: Argument, status: int = 0) -> Result:
        words = [*self.wrapper, SIGHTLINE, "record", "-o", self.path, "-e", event, "--", *command]
        result = run_tool(str(words[0]), *words[1:], status=status)
        if not status:
            self.assertEqual("using breakpoints" in result.stderr, self.uses_breakpoints)
        return result

    def test_every_value_is_the_one_that_was_passed(self) -> None:
        for way, program in probes.value_programs().items():
            with self.subTest(way):
                expected = probes.passed(self.record("sdt_values:*", program).stdout)
                self.assertEqual(len(expected), 23)
                self.assertEqual(hits(self.path), expected)

    def test_hand_written_operands(self) -> None:
        self.record("sdt_hand:*", build("probe_operands"))
        self.assertEqual(hits(self.path), probes.HAND_WRITTEN)
        self.assertEqual(gap_counts(run_json("script", "-i", self.path)),
                         {"argument_unavailable": 2})
        self.assertIn('"argument_unavailable"',
                      run("export", "--to", "html", "-i", self.path, "-o", "-").stdout)
        self.assertIn(" arg1=29 arg2=unavailable arg3=30\n", run("script", "-i", self.path).stdout)

    def test_threads_children_and_libraries(self) -> None:
        self.record("sdt_life:st?p,sdt_*:library", "sh", "-c", '"$0" family "$1"; true', life(),
                    library(2))
        self.assertEqual(probes.by_first_argument(self.path), probes.FAMILY)
        rows = run_json("report", "-i", self.path, "--sort", "arg1,comm")["rows"]
        self.assertEqual({(row["event"][9:], row["arg1"]): row["samples"] for row in rows},
                         probes.FAMILY)
        self.assertEqual({row["comm"] for row in rows}, {"probe_life"})
        rows = run_json("report", "-i", self.path, "--symbols", "announce")["rows"]
        self.assertEqual([(row["dso"], row["hits"]) for row in rows],
                         [(str(library(1)), 2), (str(library(2)), 1)])

    def test_threads_that_outlive_the_one_that_started_them(self) -> None:
        self.wrapper += ["taskset", "-c", min(os.sched_getaffinity(0))]
        self.record("sdt_life:step", life(), "relay")
        self.assertEqual(probes.by_first_argument(self.path), {("step", 4): 6})

    def test_semaphores_are_raised_whatever_the_linker(self) -> None:
        for linker in "lld", "gold":
            flags = "-O2", f"-fuse-ld={linker}"
            first, second = (build("probe_life", *flags, "-shared", "-fPIC", f"-DLIBRARY={number}",
                                   compiler="clang") for number in (1, 2))
            program = build("probe_life", *flags, "-Wl,--no-as-needed", str(first),
                            compiler="clang")
            self.record("sdt_life:step,sdt_life:library", program, "family", second)
            self.assertEqual(probes.by_first_argument(self.path), probes.FAMILY)
            with started(*self.wrapper, SIGHTLINE, "record", "-o", self.path, "-e", "sdt_life:step",
                         "--", program, "daemon") as recorder:
                answer(recorder)
                self.assertEqual(recorder.wait(60), 0)
                self.assertEqual(answer(recorder, "step\n"), 0)

    def test_strings(self) -> None:
        self.record("sdt_life:text/string=2/", life(), "texts")
        self.assertEqual([row["strings"][1] for row in run_json("script", "-i", self.path)["rows"]],
                         ['say "hi"\n\033[2J', "far", None, "x" * 255])
        self.assertNotIn("\033", run("script", "-i", self.path).stdout)
        text = run("script", "-i", self.path, "--format", "csv").stdout
        table = csv.DictReader(text.splitlines())
        self.assertEqual([(row["arg1"], row["arg2"]) for row in table][1], ("1", "far"))
        self.assertIn("past the last argument, which is number 2",
                      self.record("sdt_life:text/string=3/", life(), "texts").stderr)

    def test_pythons_imports(self) -> None:
        python = Path("/usr/bin/python3")
        if not python.exists():
            unavailable("Debian's python3 is not installed")
        self.record("sdt_python:import__find__load__done/string=1/", python, "-ISc",
                    "for name in 'absent', 'keyword', 'absent', 'absent':\n"
                    "  try: __import__(name)\n  except ImportError: pass")
        rows = run_json("report", "-i", self.path, "--sort", "arg1,arg2")["rows"]
        self.assertEqual([(row["arg1"], row["arg2"], row["hits"])
                          for row in rows if row["arg1"] in ("absent", "keyword")],
                         [("absent", 0, 3), ("keyword", 1, 1)])

    def test_a_survivor_is_left_as_it_was(self) -> None:
        with started(*self.wrapper, SIGHTLINE, "record", "-o", self.path, "-e", "sdt_life:step",
                     "--", life(), "daemon") as recorder:
            answer(recorder)
            self.assertEqual(recorder.wait(60), 0)
            self.assertEqual(answer(recorder, "step\n"), 0)

    def test_a_stop_signal_keeps_the_hits(self) -> None:
        with started(*self.wrapper, SIGHTLINE, "record", "-o", self.path, "-e", "sdt_life:step",
                     "--", life(), "serve") as recorder:
            self.assertEqual([answer(recorder), answer(recorder, "step\n")], [1, 1])
            recorder.send_signal(signal.SIGINT)
            recorder.wait(60)
        self.assertEqual(hits(self.path), [("step", [0, 0])])

    def test_refusals(self) -> None:
        self.assertRegex(self.record("sdt_life:stpe", life(), status=1).stderr,
                         "no probe matches sdt_life:stpe .* nearest: sdt_life:step")
        self.assertIn("no SDT probes", self.record("sdt_life:*", "true", status=1).stderr)
        self.assertIn("cannot run", self.record("sdt_life:*", "./absent", status=1).stderr)
        for event in "sdt_life", "sdt_life:step/string=13/", "sdt_life:step,cpu-clock":
            self.record(event, life(), status=2)
        self.assertFalse(self.path.exists())


class WithUprobes(WithBreakpoints):
    uses_breakpoints = False

    def setUp(self) -> None:
        probes.need_uprobes()
        super().setUp()
        self.wrapper = []

    def test_a_running_process_however_the_recorder_ends(self) -> None:
        with started(life(), "serve", library(2)) as server:
            self.assertEqual(answer(server), 0)
            for ending in signal.SIGINT, signal.SIGKILL:
                with started(SIGHTLINE, "record", "-o", self.path, "-e", "sdt_life:*", "-p",
                             server.pid) as recorder:
                    assert recorder.stderr
                    self.assertIn("Ctrl-C", recorder.stderr.readline())
                    self.assertEqual([answer(server, "step\n"), answer(server, "load\n")], [1, 1])
                    recorder.send_signal(ending)
                    recorder.wait(60)
                self.assertEqual(answer(server, "load\n"), 0)
                self.assertEqual(probes.by_first_argument(self.path),
                                 {("step", 0): 1, ("library", 2): 1, ("step", 1): 100})

    def test_lost_hits_are_counted(self) -> None:
        run("record", "-o", self.path, "-m", "4K", "-e", "sdt_life:step", "--", life(), "loop",
            20000)
        output = run("report", "-i", self.path, "--format", "json", "--strict", status=3).json()
        self.assertEqual(output["rows"][0]["samples"] + gap_counts(output)["samples_lost"], 20000)


class Files(unittest.TestCase):
    def setUp(self) -> None:
        self.path = scratch() / "perf.data"
        run_tool(life(), "unprivileged", SIGHTLINE, "record", "-o", self.path, "-e",
                 "sdt_values:n*,sdt_values:constants", "--", build("probe_values", "-O2"))

    def test_perf_prints_the_same_lines(self) -> None:
        self.assertEqual(run("script", "-i", self.path).stdout.split(),
                         run_tool("perf", "script", "-f", "-i", self.path).stdout.split())

    def test_a_newer_or_damaged_file_is_refused(self) -> None:
        data = self.path.read_bytes()
        for old, new, message in ((b"__sightline_v1", b"__sightline_v2", "a newer sightline"),
                                  (b"Dtracing", b"Dtrashed", "damaged")):
            self.path.write_bytes(data.replace(old, new))
            self.assertIn(message, run("script", "-i", self.path, status=1).stderr)

    def test_attaching_says_what_it_needs(self) -> None:
        with started(life(), "serve") as server:
            result = run_tool(life(), "unprivileged", SIGHTLINE, "record", "-o", self.path, "-e",
                              "sdt_life:*", "-p", server.pid, status=1)
        self.assertIn("which need", result.stderr)
