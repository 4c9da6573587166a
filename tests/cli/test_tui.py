"""`report --tui`, in tmux."""

import contextlib
import functools
import os
import pty
import re
import shutil
import signal
import subprocess
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tests.support import example
from tests.support.emulate import Recording, build, record
from tests.support.etm import Encoder
from tests.support.harness import (PATIENCE, SIGHTLINE, Argument, Json, environment, need_feature,
                                   run, run_json, scratch)
from tests.support.perfdata import PerfData
from tests.support.samples import Sampled
from tests.support.tmux import Terminal, on_tmux

# The first page has this once nothing is being decoded.
IDLE = r"^\? keys  q quit"


@functools.cache
def recording(terms: str = "cycacc,timestamp") -> Recording:
    return record([build("browsed.c", "-pthread")], "-e", f"cs_etm/{terms}/u")


def uncycled() -> Recording:
    """Cycles are rounded by thread in the view, so its last digits may differ from a command's."""
    return recording("timestamp")


@functools.cache
def long_recording() -> Path:
    """Its trace is decoded in many steps."""
    made, trace = PerfData(), Encoder()
    example.map_program(made, example.program())
    example.loop(trace, 2000)
    for _ in range(100):
        made.trace(bytes(trace.data))
    return made.write(scratch() / "perf.data")


@contextlib.contextmanager
def browse(*options: Argument, path: Path | None = None, **terminal: Any) -> Iterator[Terminal]:
    need_feature("tui")
    with on_tmux("report", "--tui", "-i", path or recording().path, *options, **terminal) as opened:
        yield opened


def row(*cells: object) -> str:
    """A pattern for a line that has these cells, in this order, and ends with the last."""
    words = [f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells]
    return r"(^| )" + " (.* )?".join(map(re.escape, words)) + "$"


def reported(symbol: str, *options: Argument) -> Json:
    found: Json
    found, = (each for each in recording().report(*options)["rows"] if each["symbol"] == symbol)
    return found


def leave(terminal: Terminal, status: int = 0) -> str:
    terminal.press("Q")
    return terminal.ends(status)


class Pages(unittest.TestCase):
    def test_it_opens_as_report_does(self) -> None:
        printed = run("report", "-i", "perf.data", "--top", 15, cwd=recording().path.parent)
        lines = [line.split() for line in printed.stdout.splitlines()[:20] if line]
        with browse(columns=160) as terminal:
            # The last row is drawn last.
            screen = terminal.shows(IDLE, r"^> .* crunch$", "cycles are modelled", "^complete")
            shown = [re.sub("[▏▎▍▌▋▊▉█]|^>", "", line).split() for line in screen.splitlines()]
            self.assertEqual(shown[:3] + shown[5:21], lines)
            self.assertIn("has no symbol", screen.splitlines()[3])
            terminal.press("q")
            self.assertIn("this recording is emulated", terminal.ends(0))

    def test_callers_and_callees(self) -> None:
        serve, = uncycled().report("--children", "--symbols", "serve")["rows"]
        total = serve["total_instructions"]
        with browse(path=uncycled().path) as terminal:
            terminal.press("Enter")
            terminal.shows("^Callers and callees of crunch in browsed",
                           row(100, "browsed.c:24", "caller", "serve"), row(7, "caller", "assist"),
                           row(1, "caller", "rare"), row(">", 108, "total", "crunch"))
            terminal.press("Home", "Enter")
            terminal.shows(row(total, 100, "caller", "main"), row(total, 100, "total", "serve"),
                           row(serve["instructions"], "self", "serve"),
                           row(100, "callee", "crunch"), row(1, "callee", "rare"))
            terminal.press("q", "q", "o", "/", "serve", "Enter")
            terminal.shows("with all that they called", row(">", total, 100, "browsed", "serve"))
            leave(terminal)

    def test_code(self) -> None:
        need_feature("capstone")
        rows = run_json("annotate", "crunch", "-i", uncycled().path)["rows"]
        hottest, second = sorted(rows, key=lambda each: -int(each["executions"]))[:2]

        def line(each: Json) -> str:
            return row(each["executions"], each["address"][2:], each["instruction"])

        with browse(path=uncycled().path) as terminal:
            terminal.press("a")
            terminal.shows("^Code of crunch", "^>.*" + line(hottest), *map(line, rows),
                           r" 11 +total \+= i;")
            terminal.press("Tab")
            terminal.shows("^>.*" + line(second))
            terminal.press("s", "/", "total +", "Enter")
            terminal.shows(" line  source$", row(">", 60_000, 11, "total += i;"))
            terminal.press("s", "q", "/", "serve", "Enter", "a", "/", "<rare", "Enter", "Enter")
            terminal.shows("^Code of rare")
            leave(terminal)

    def test_slowest_calls(self) -> None:
        durations = reported("serve", "--durations")
        with browse() as terminal:
            terminal.press("/", "serve", "Enter", "c")
            terminal.shows("^Slowest calls of serve", rf"^> +37 +\d+ +{durations['max']:,} ",
                           r"^> .* rare, after the branch at browsed\.c:22$",
                           rf"^100 calls; median .* max {durations['max']:,} cycles")
            leave(terminal)

    def test_one_thread_or_file(self) -> None:
        tid = reported("assist", "--sort", "tid,symbol", "--comms", "assistant")["tid"]
        own = reported("crunch", "--tid", tid)
        with browse() as terminal:
            terminal.press("t")
            terminal.shows("^Threads", r"^> .* browsed$", row(str(tid), "assistant"))
            terminal.press("/", "assistant", "Enter", "Enter")
            terminal.shows(rf"^\[thread {tid}\] Functions", IDLE,
                           row(">", own["cycles"], own["instructions"], "crunch"), without="serve")
            terminal.press("Enter")
            terminal.shows(row(7, "total", "crunch"), without="serve")
            terminal.press("a")
            terminal.shows(f"^{own['instructions']:,} instructions, {own['cycles']:,} cycles")
            terminal.press("c")
            terminal.shows("^7 calls")
            terminal.press("t")
            terminal.shows("^108 calls")
            terminal.press("d")
            terminal.shows("^Functions in browsed", "serve", IDLE, without="  ld-linux")
            terminal.press("d")
            terminal.shows("^Functions$", "  ld-linux")
            leave(terminal)

    def test_the_filters_of_the_command_line(self) -> None:
        with browse("--symbols", "serve,rare", "--children") as terminal:
            terminal.shows(IDLE, row(">", 100, "serve"), row(1, "rare"), without="crunch")
            terminal.press("Enter", "/", "crunch", "Enter", "a")
            terminal.shows(f"^{reported('crunch')['instructions']:,} instructions, ")
            leave(terminal)

    def test_search_and_help(self) -> None:
        with browse() as terminal:
            terminal.press("/", "RARq")
            terminal.shows("nothing to list", "^/RARq_  no match")
            terminal.press("BSpace")
            terminal.shows("^/RAR_", row(">", "rare"), without="crunch")
            terminal.press("Escape")
            terminal.shows(IDLE, row(">", "rare"))
            terminal.press("Home", "?")
            terminal.shows("^Keys", "a +annotate")
            terminal.press("q")
            terminal.shows(row(">", "crunch"))
            leave(terminal)

    def test_gaps_and_a_recording_on_standard_input(self) -> None:
        path = example.record_missing_files(1)
        verdict = run("report", "-i", path).stdout.splitlines()[1]
        with browse("--strict", path=Path("-"), stdin=path) as terminal:
            terminal.shows("^standard input: ", f"^{re.escape(verdict)}$", IDLE)
            terminal.press("i")
            terminal.shows("missing_code", "/absent/lib0.so", "--symfs")
            self.assertIn("sightline: missing_code", leave(terminal, 3))

    def test_samples_have_lists_alone(self) -> None:
        made = Sampled(0)
        example.map_program(made, example.program())
        for address in example.WORK, example.START, example.WORK, example.WORK:
            made.sample(address)
        with browse(path=made.write(scratch() / "perf.data")) as terminal:
            terminal.shows("4 samples", row(">", "75.00%", 3, "example", "work"), IDLE)
            terminal.press("Enter")
            terminal.shows("need a trace", row("25.00%", 1, "_start"))
            terminal.press("t")
            terminal.shows("^Threads", "^> 100.00% .* 4 ")
            leave(terminal)

    def test_names_stay_text(self) -> None:
        name = "\x1b]2;title\x07\x1b[2J%s名前<std::pair<unsigned long, char> >"
        source = example.SOURCE.replace("again", ".Lagain").replace("work", f'"{name}"')
        program = example.link(source + f'.type "{name}", %function; .size "{name}", 16\n', "a\tb")
        trace = Encoder()
        example.loop(trace, 3)
        shown = r"\x1b]2;title\x07\x1b[2J%s名前<...>"
        with browse(path=example.record(trace, path=program, comm="\x1b[31m\n")) as terminal:
            terminal.shows(row(">", r"a\x09b", shown))
            for key, title in ("Enter", "Callers and callees"), ("a", "Code"), ("c", "calls"):
                terminal.press(key)
                terminal.shows(re.escape(rf"{title} of {shown} in a\x09b"))
            terminal.press("f")
            terminal.shows("名前<std::pair<unsigned long, char> >")
            terminal.press("t")
            terminal.shows(row(">", r"\x1b[31m\x0a"))
            self.assertNotEqual(terminal.tmux("display-message", "-p", "#{pane_title}"), "title\n")
            leave(terminal)


class Terminals(unittest.TestCase):
    def test_any_size(self) -> None:
        with browse(env={"LC_ALL": "C"}) as terminal:
            terminal.shows(IDLE, "IPC")
            terminal.resize(40, 10)
            terminal.shows(r"^> +[\d.]+%  crunch$", "^this recording is emulated.*~$", IDLE)
            terminal.resize(2, 1)
            terminal.press("End", "PPage", "Home", "Enter", "a", "NPage", "?", "End", "i")
            terminal.until(lambda screen: len(screen) <= 3, "one row")
            terminal.resize(100, 40)
            terminal.shows("^What is missing", "^  complete: nothing is lost or undecoded$")
            leave(terminal)

    def test_a_narrow_one_keeps_the_method_the_file_and_the_branch(self) -> None:
        path = record([build("pool.cc", "-static")], "-e", "cs_etm/cycacc,timestamp/u").path
        with browse(path=path, columns=80, env={"LC_ALL": "C"}) as terminal:
            terminal.shows(IDLE, r"^> .* ~(::segmented_buffer_writer<\.\.\.>)?::advance$")
            terminal.press("Right")
            terminal.shows(r"^> .*::write_ahead_log::.*~$")
            terminal.press("Left", "/", "answer", "Enter", "c")
            terminal.shows(r"^> .* compact, after the branch at pool\.cc:\d+$")
            terminal.press("q", "a", "Home")
            terminal.resize(24, 20)
            terminal.shows(r" ~/pool\.cc$")
            leave(terminal)

    def test_signals_leave_it_as_it_was(self) -> None:
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT:
            with self.subTest(number), browse(path=example.record_loop()) as terminal:
                terminal.shows(IDLE)
                os.kill(terminal.pid(), number)
                terminal.ends(128 + number)

    def test_it_ends_with_its_terminal_though_no_signal_comes(self) -> None:
        need_feature("tui")
        ours, theirs = pty.openpty()
        with subprocess.Popen([SIGHTLINE, "report", "--tui", "-i", example.record_loop()],
                              stdin=theirs, stdout=theirs, stderr=subprocess.DEVNULL,
                              env=environment({"TERM": "vt100"})) as process:
            os.close(theirs)
            shown = b""
            while b"Functions" not in shown:
                shown += os.read(ours, 4096)
            os.close(ours)
            try:
                self.assertEqual(process.wait(30 * PATIENCE), 0)
            finally:
                process.kill()

    def test_errors_leave_it_as_it_was(self) -> None:
        with browse("--time", "soon") as terminal:
            self.assertIn("soon", terminal.ends(2))
        path = Path(shutil.copy(long_recording(), scratch()))
        with browse(path=path) as terminal:
            terminal.shows(IDLE)
            os.truncate(path, 0)
            terminal.press("c")
            self.assertIn("cut short", terminal.ends(1))

    def test_decoding_shows_progress_and_can_be_stopped(self) -> None:
        with browse("-j1", path=long_recording(), started=False) as terminal:
            terminal.press("q")
            terminal.shows("^q")
            terminal.start()
            self.assertNotIn("instructions", terminal.ends(1))
        with browse("-j1", path=long_recording()) as terminal:
            terminal.shows(IDLE)
            log = terminal.folder / "log"
            terminal.tmux("pipe-pane", f"cat >{log}")
            # It then finds both keys at once, however soon the pass would end.
            os.kill(terminal.pid(), signal.SIGSTOP)
            terminal.press("c", "q")
            os.kill(terminal.pid(), signal.SIGCONT)
            terminal.shows("^Stopped", "^Functions")
            terminal.until(lambda _: log.exists() and b"measuring" in log.read_bytes(), "progress")
            terminal.press("/", "work", "Enter", "c")
            terminal.shows("^200,000 calls")
            leave(terminal)

    def test_most_keys_need_no_trace(self) -> None:
        path = Path(shutil.copy(long_recording(), scratch()))
        with browse(path=path) as terminal:
            terminal.shows(IDLE)
            size = path.stat().st_size
            with path.open("r+b") as file:
                file.seek(size // 2)
                file.write(bytes(size // 4))
            terminal.press("t", "Enter", "o", "/", "work", "Enter", "Enter")
            terminal.shows(row(200_000, "total", "work"))
            terminal.press("a")
            terminal.shows("^400,000 instructions")
            leave(terminal)

    def test_where_it_cannot_be_the_report_is_printed(self) -> None:
        path = example.record_loop()
        result = run("report", "--tui", "-i", path)
        self.assertEqual(result.stdout, run("report", "-i", path).stdout)
        self.assertIn("--tui is ignored", result.stderr)
        with browse("--no-pager", path=path, env={"TERM": "no-such-terminal"}) as terminal:
            self.assertRegex(terminal.ends(0), r"(?s)work.*does not know the terminal")
        with browse("--no-pager", "--sort", "srcline", path=path) as terminal:
            self.assertRegex(terminal.ends(0), r"(?s)code\.s:.*sorts only by")
