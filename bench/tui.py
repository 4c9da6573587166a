"""How soon `report --tui` answers each key, on about 100 MB of trace, beside a flat report.

SIGHTLINE_BENCH_SIZE=small takes about 10 MB. The time is from writing a key to the pseudo-terminal
to reading the new screen from it.
"""

import os
import pty
import select
import subprocess
import termios
import time
from pathlib import Path

from bench import traces
from bench.measure import environment, row, run_median, seconds, table, times
from bench.rows import is_small
from tests.support.harness import SIGHTLINE

# The last row has this once nothing is being decoded.
IDLE = b"? keys"
PATIENCE_S = 120
# In this order, each of them changes the screen. Two have answered only once they show a heading.
KEYS = [("Down", "j"), ("End", "G"), ("Home", "g"), ("Enter", "\r"), ("a", "a"), ("q", "q"),
        ("q", "q"), ("o", "o"), ("o", "o"), ("d", "d"), ("d", "d"), ("t", "t"), ("a thread", "\r"),
        ("t", "t"), ("/", "/"), ("a letter", "e"), ("Esc", "\x1b"), ("i", "i"), ("?", "?"),
        ("q", "q"), ("q", "q"), ("End", "G"), ("Home", "g")]
HEADINGS = {"Enter": b"total", "a": b"taken"}


class View:
    def __init__(self, fd: int) -> None:
        self.fd = fd
        self.shown = b""

    def read(self, patience_s: float) -> bool:
        if not select.select([self.fd], [], [], patience_s)[0]:
            return False
        self.shown += os.read(self.fd, 1 << 16)
        return True

    def wait_for(self, text: bytes) -> None:
        while text not in self.shown:
            if not self.read(PATIENCE_S):
                raise SystemExit(f"the view never showed {text!r}")

    def press(self, key: str, answer: bytes = b"\x1b") -> float:
        """A screen is written all at once, so its first escape sequence tells that it is ready."""
        self.shown = b""
        start = time.perf_counter()
        os.write(self.fd, key.encode())
        self.wait_for(answer)
        return time.perf_counter() - start

    def settle(self) -> None:
        while self.read(0.05):
            pass


def keys_while_decoding(view: View) -> float:
    """The slowest of the moves that are made until the calls have been followed."""
    slowest_s = 0.0
    while True:
        is_idle = IDLE in view.shown
        for key in "jk":
            slowest_s = max(slowest_s, view.press(key, b">"))
            view.read(0.01)
            is_idle |= IDLE in view.shown
        if is_idle:
            return slowest_s


def measure(name: str, trace: Path) -> None:
    report_s = run_median(SIGHTLINE, "report", "-i", trace, runs=3).wall_s
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(ours, (50, 160))
    start = time.perf_counter()
    with subprocess.Popen([SIGHTLINE, "report", "--tui", "-i", trace], stdin=theirs, stdout=theirs,
                          stderr=theirs, env=environment() | {"TERM": "vt100"}) as process:
        view = View(ours)
        try:
            view.wait_for(b"symbol")
            open_s = time.perf_counter() - start
            view.wait_for(b">")
            # A name in the rest of this screen may hold that mark too.
            while view.read(0.005):
                pass
            busy_s = keys_while_decoding(view)
            answers = []
            for label, key in KEYS:
                view.settle()
                answers.append((view.press(key, HEADINGS.get(label, b"\x1b")), label))
            view.settle()
            answers.append((view.press("c"), "c"))
            start = time.perf_counter()
            view.wait_for(b"did more of")
            calls_s = time.perf_counter() - start
        finally:
            process.kill()
    os.close(ours)
    os.close(theirs)
    slowest_s, slowest = max(answers)
    row(name, f"{traces.size_mb(trace):,.0f}", seconds(report_s), times(open_s / report_s),
        seconds(sorted(answers)[len(answers) // 2][0]), f"{seconds(slowest_s)}, `{slowest}`",
        seconds(busy_s), seconds(calls_s))


def main() -> None:
    table("The terminal view of emulated trace, in wall time, on all cores", "trace", "MB",
          "`report`", "opening, of that", "median key", "slowest key",
          "slowest move while it decodes", "until `c` has its list")
    for workload in traces.WORKLOADS:
        if workload.name in ("library", "compiler"):
            measure(workload.name, workload.trace(workload.small if is_small() else workload.large))
