"""Colour, the pager and the progress bar, on a pseudo-terminal."""

import contextlib
import os
import pty
import re
import subprocess
import time
import unittest

from tests.support import example
from tests.support.harness import SIGHTLINE, Argument, environment, need_native, run, scratch

ESCAPE = "\x1b["
BAR = "decoding ["


def on_terminal(*arguments: Argument, env: dict[str, str] | None = None, status: int = 0,
                slow_input: bytes = b"") -> str:
    """All that the command shows. Unless `env` says otherwise, there is no pager."""
    values = {name: value for name, value in environment().items()
              if name not in ("LESS", "SIGHTLINE_PAGER")}
    values |= {"TERM": "xterm", "PAGER": "cat"} | (env or {})
    ours, theirs = pty.openpty()
    with subprocess.Popen([SIGHTLINE, *map(str, arguments)], stdin=subprocess.PIPE, stdout=theirs,
                          stderr=theirs, env=values) as process:
        os.close(theirs)
        assert process.stdin
        if slow_input:
            # This returns only once the command reads, by when its clock is running.
            process.stdin.write(slow_input + bytes(1 << 20))
            process.stdin.flush()
            time.sleep(0.3)
        process.stdin.close()
        shown = b""
        # Reading fails once the other end has been closed.
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 65536):
                shown += chunk
    os.close(ours)
    text = shown.decode().replace("\r\n", "\n")
    if process.returncode != status:
        raise AssertionError(f"exit status {process.returncode}\n{text}")
    return text


class Colour(unittest.TestCase):
    def test_when(self) -> None:
        report = ("report", "-i", example.record_loop())
        self.assertIn(ESCAPE, on_terminal(*report))
        self.assertNotIn(ESCAPE, on_terminal(*report, "--color=never"))
        self.assertNotIn(ESCAPE, on_terminal(*report, env={"NO_COLOR": "1"}))
        self.assertNotIn(ESCAPE, on_terminal(*report, env={"TERM": "dumb"}))
        self.assertIn(ESCAPE, on_terminal(*report, "--color", env={"NO_COLOR": "1"}))
        self.assertNotIn(ESCAPE, run(*report).stdout)
        for form in ("json", "csv"):
            self.assertNotIn(ESCAPE, on_terminal(*report, "--color=always", "--format", form))

    def test_colour_changes_no_text(self) -> None:
        path = example.record_missing_files(1)
        for command in ("report", "script", "info", "dump"):
            coloured = run(command, "-i", path, "--color=always").stdout
            self.assertIn(ESCAPE, coloured)
            self.assertEqual(re.sub(r"\x1b\[\d*m", "", coloured), run(command, "-i", path).stdout)

    def test_bars_need_utf8(self) -> None:
        report = ("report", "-i", example.record_loop())
        self.assertIn("████▊", on_terminal(*report))
        self.assertTrue(on_terminal(*report, env={"LC_ALL": "C"}).isascii())


class Pager(unittest.TestCase):
    def report(self, *arguments: Argument, status: int = 0, **env: str) -> str:
        return on_terminal("report", "-i", example.record_missing_files(1), "--color=never",
                           *arguments, env=env, status=status)

    def test_choice(self) -> None:
        self.assertRegex(self.report(PAGER="sed s/^/one:/"), "^one:")
        self.assertRegex(
            self.report(PAGER="sed s/^/one:/", SIGHTLINE_PAGER="sed s/^/two:/"), "^two:"
        )
        self.assertNotIn("one:", self.report(PAGER="sed s/^/one:/", SIGHTLINE_PAGER=""))
        self.assertNotIn("one:", self.report("--no-pager", PAGER="sed s/^/one:/"))
        piped = run("report", "-i", example.record_loop(), env={"PAGER": "sed s/^/one:/"})
        self.assertNotIn("one:", piped.stdout)

    def test_options_for_less(self) -> None:
        self.assertRegex(self.report(PAGER="echo $LESS; cat"), "^FRX\n")
        self.assertRegex(self.report(PAGER="echo $LESS; cat", LESS="S"), "^S\n")

    def test_gaps_come_after_the_pager_has_ended(self) -> None:
        self.assertRegex(
            self.report(PAGER="cat; sleep 0.1; echo bye"), "bye\nsightline: missing_code"
        )

    def test_leaving_early_is_no_error(self) -> None:
        shown = on_terminal("script", "-i", example.record_loop(5000), env={"PAGER": "head -n 1"})
        self.assertEqual(shown.count("\n"), 1)

    def test_absent_pager(self) -> None:
        need_native("posix_spawn cannot tell that a program is absent")
        self.assertRegex(self.report(PAGER=str(scratch() / "absent")),
                         "(?s)cannot run the pager.*_start")
        self.assertIn("--no-pager", self.report(PAGER=f"{scratch()}/absent -R", status=1))


class Progress(unittest.TestCase):
    def test_long_wait_shows_a_bar_that_is_wiped(self) -> None:
        shown = on_terminal("script", "-i", "-", "--top", 1, "--color=never",
                            slow_input=example.record_threads().read_bytes())
        self.assertIn(BAR, shown)
        self.assertRegex(shown.rpartition("\r\x1b[K")[2], r"^ +main .* branches")

    def test_dumb_terminal_has_none(self) -> None:
        self.assertNotIn(BAR, on_terminal("script", "-i", "-", "--top", 1, env={"TERM": "dumb"},
                                          slow_input=example.record_threads().read_bytes()))
