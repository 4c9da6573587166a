"""Running the command thousands of times, through tests/tools/repeat.c."""

import atexit
import functools
import os
import shlex
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.support.harness import BUILD, Argument, Result, environment, need_native, scratch

MEMORY_MAX_MB = 1000
_ENDS = {98: "leaked", 99: "has a sanitizer's report", -27: "took over 10 s of CPU time",
         -14: "was blocked"}


@dataclass(frozen=True)
class Outcome(Result):
    allocations: int
    # What `-o OUTPUT` left, by file name.
    files: dict[str, bytes]

    def answer(self) -> tuple[int, bytes, str, dict[str, bytes]]:
        return self.status, self.stdout_bytes, self.stderr, self.files


@functools.cache
def output() -> Path:
    """The path to give with -o. Its folder is emptied after each run."""
    return scratch() / "output"


@functools.cache
def _start() -> tuple[socket.socket, list[Path]]:
    need_native("sweeps would take too long")
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    streams = [scratch() / name for name in ("stdout", "stderr")]
    variables = environment()
    variables["ASAN_OPTIONS"] += (f":quarantine_size_mb=16:max_allocation_size_mb={MEMORY_MAX_MB}"
                                  ":malloc_context_size=10")
    with theirs, streams[0].open("ab") as stdout, streams[1].open("ab") as stderr:
        server = subprocess.Popen([BUILD / "tests/tools/repeat"], stdin=theirs.fileno(),
                                  stdout=stdout, stderr=stderr, env=variables)
    atexit.register(server.wait)
    atexit.register(ours.close)
    return ours, streams


def _take(path: Path) -> bytes:
    content = path.read_bytes()
    if content:
        os.truncate(path, 0)
    return content


def run(*arguments: Argument, failing: int = 0) -> Outcome:
    """Runs sightline, with its allocation number `failing` refused.

    Fails on a crash, a sanitizer's report, a leak, a hang, or too much memory.
    """
    connection, streams = _start()
    words = [str(word) for word in arguments]
    connection.send(b"".join(os.fsencode(word) + b"\0" for word in [str(failing), *words]))
    status, allocations, peak_kib = map(int, connection.recv(100).split())
    stdout, stderr = map(_take, streams)
    files = {}
    for path in output().parent.iterdir():
        files[path.name] = path.read_bytes()
        path.unlink()
    outcome = Outcome(status, stdout, stderr.decode(errors="backslashreplace"), allocations, files)
    problem = None if 0 <= status <= 3 else _ENDS.get(status, f"ended with {status}")
    if peak_kib * 1024 > MEMORY_MAX_MB * 10**6:
        problem = f"took {peak_kib} KiB of memory"
    if problem:
        raise AssertionError(f"sightline {shlex.join(words)} {problem}\n{outcome.stderr}")
    return outcome
