"""A command on a terminal of tmux, which has a server and a socket of its own."""

import contextlib
import re
import shlex
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from tests.support.harness import PATIENCE, SIGHTLINE, Argument, run_tool, scratch

# The shell outlives the command, to show how that ended. It starts it once a file is there.
SCRIPT = """\
trap : INT QUIT
ulimit -c 0
stty -g >modes-before
until [ -e go ]; do sleep 0.01; done
{before} sh -c 'echo $$ >pid; exec "$@"' sh {command}
status=$?
stty -g >modes-after
echo "ended with $status."
exec cat
"""


class Terminal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def tmux(self, *arguments: Argument) -> str:
        return run_tool("tmux", "-u", "-f", "/dev/null", "-S", self.folder / "socket", *arguments,
                        cwd=self.folder, env={"SHELL": "/bin/sh", "TMUX": ""}).stdout

    def start(self) -> None:
        (self.folder / "go").touch()

    def pid(self) -> int:
        return int((self.folder / "pid").read_text())

    def press(self, *keys: str) -> None:
        """Each is the name of a key, such as Enter, or else text."""
        self.tmux("send-keys", *keys)

    def until(self, holds: Callable[[str], object], wanted: str) -> str:
        deadline = time.monotonic() + 30 * PATIENCE
        pause_s = 0.005
        while not holds(screen := self.tmux("capture-pane", "-p")):
            if time.monotonic() > deadline:
                raise AssertionError(f"the screen never showed {wanted}:\n{screen}")
            time.sleep(pause_s := min(2 * pause_s, 0.2))
        return screen

    def shows(self, *patterns: str, without: str = "\0") -> str:
        """Waits for a screen that all the regular expressions match, and that lacks some text."""
        return self.until(lambda screen: without not in screen and all(
            re.search(pattern, screen, re.M) for pattern in patterns), repr((patterns, without)))

    def resize(self, columns: int, rows: int) -> None:
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def ends(self, status: int) -> str:
        """Waits for the command to end, and checks that the terminal is as it was before."""
        screen = self.shows(r"ended with \d+\.")
        state = self.tmux("display-message", "-p",
                          "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}").split()
        modes = {(self.folder / f"modes-{when}").read_text() for when in ("before", "after")}
        if f"ended with {status}." not in screen or state != ["0", "1", "0"] or len(modes) > 1:
            raise AssertionError(f"expected status {status}; state {state}, {modes}\n{screen}")
        return screen


@contextlib.contextmanager
def on_tmux(*arguments: Argument, columns: int = 120, rows: int = 30, started: bool = True,
            stdin: Path | None = None, env: Mapping[str, str] | None = None) -> Iterator[Terminal]:
    """Runs sightline. With `started` off, keys can be typed ahead of Terminal.start()."""
    terminal = Terminal(scratch())
    settings = [f"{name}={value}" for name, value in {"TERM": "screen", **(env or {})}.items()]
    (terminal.folder / "script").write_text(SCRIPT.format(
        before=f"cat {shlex.quote(str(stdin))} |" if stdin else "",
        command=shlex.join(["env", *settings, str(SIGHTLINE), *map(str, arguments)])))
    if started:
        terminal.start()
    terminal.tmux("new-session", "-d", "-x", columns, "-y", rows, "sh", "script")
    try:
        yield terminal
    finally:
        terminal.tmux("kill-server")
