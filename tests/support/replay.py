"""Driving gdb, on a replay and on a live program, and talking to the bare stub."""

import json
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

from tests.support.harness import (PATIENCE, ROOT, SIGHTLINE, Argument, environment, need_native,
                                   need_tool, run, run_tool, scratch)

SYSROOT = "/usr/aarch64-linux-gnu"
# In a reply to `g`.
PC = 32


class Frame(NamedTuple):
    function: str
    line: int
    pc: int


@dataclass(frozen=True)
class Stop:
    """Where gdb stands after a command, and what that printed."""

    command: str
    output: str
    tid: int
    sp: int
    frames: tuple[Frame, ...]

    @property
    def functions(self) -> list[str]:
        return [frame.function for frame in self.frames]


def _arguments(commands: list[str]) -> list[Argument]:
    """Unlike those of a file, these go on after an error."""
    words: list[Argument] = ["-nx", "-batch", "-x", ROOT / "tests/support/gdb_frames.gdb",
                             "-ex", "echo begin\\n"]
    for command in commands:
        words += ["-ex", command, "-ex", "frames"]
    return words


def _stops(commands: list[str], output: str) -> list[Stop]:
    stops: list[Stop] = []
    said = ""
    for line in output.partition("begin\n")[2].splitlines(keepends=True):
        if line.startswith("frames ["):
            tid, sp, frames = json.loads(line.removeprefix("frames "))
            stops.append(Stop(commands[len(stops)], said, tid, sp,
                              tuple(Frame(*frame) for frame in frames)))
            said = ""
        else:
            said += line
    if len(stops) != len(commands):
        raise AssertionError(f"gdb stopped {len(stops)} times for {len(commands)}:\n{output}")
    return stops


def _merged(*command: Argument, temporary: Path | None = None) -> str:
    """Standard output and error, in order."""
    return run_tool("sh", "-c", 'exec "$@" 2>&1', "sh", *command,
                    env={"TMPDIR": str(temporary or scratch())}).stdout


def replay(path: Path, commands: Iterable[str], *options: Argument,
           temporary: Path | None = None) -> list[Stop]:
    need_native("gdb would wait long")
    need_tool("gdb-multiarch")
    listed = list(commands)
    return _stops(listed, _merged(SIGHTLINE, "replay", "-i", path, *options, "--",
                                  *_arguments(listed), temporary=temporary))


def debug_live(program: list[Argument], commands: Iterable[str]) -> list[Stop]:
    """The same on the program itself, under QEMU's own stub."""
    socket, listed = scratch() / "socket", list(commands)
    words = [need_tool("qemu-aarch64"), "-L", SYSROOT, "-g", socket, *program]
    with subprocess.Popen(list(map(str, words)), env=environment()) as qemu:
        try:
            deadline = time.monotonic() + 60 * PATIENCE
            while not _is_listening(socket):
                if qemu.poll() is not None or time.monotonic() > deadline:
                    raise AssertionError("qemu-aarch64 did not wait for gdb")
                time.sleep(0.01)
            return _stops(listed, _merged(
                need_tool("gdb-multiarch"), program[0], "-iex", f"set sysroot {SYSROOT}",
                "-iex", f"set solib-search-path {Path(str(program[0])).parent}",
                "-iex", "set remotetimeout 1000", "-ex", f"target remote {socket}",
                *_arguments(listed)))
        finally:
            qemu.kill()


def _is_listening(socket: Path) -> bool:
    """Its file is there a moment before that."""
    return any(line.endswith(f" {socket}") and line.split()[3] == "00010000"
               for line in Path("/proc/net/unix").read_text(errors="replace").splitlines())


def framed(packet: str | bytes) -> bytes:
    body = packet.encode() if isinstance(packet, str) else packet
    return b"$%s#%02x" % (body, sum(body) % 256)


def exchange(path: Path, sent: bytes) -> bytes:
    """All that the bare stub answers."""
    return run("replay", "--stdio", "-i", path, stdin=sent).stdout_bytes


@dataclass
class Stub:
    pid: int
    _to: IO[bytes]
    _from: IO[bytes]

    def ask(self, packet: str) -> str:
        """The reply, without what is for gdb's console."""
        self._to.write(framed(packet))
        self._to.flush()
        while True:
            reply = bytearray()
            while (byte := self._from.read(1)) != b"#":
                if not byte:
                    raise AssertionError(f"the stub ended at {packet}")
                reply += byte
            self._from.read(2)
            text = reply.partition(b"$")[2].decode()
            if text == "OK" or not text.startswith("O"):
                return text

    def register(self, number: int) -> int:
        return int.from_bytes(bytes.fromhex(self.ask("g")[16 * number:][:16]), "little")


@contextmanager
def stub(path: Path, *options: Argument, fast_paths: str = "") -> Iterator[Stub]:
    words = [str(word) for word in (SIGHTLINE, "replay", "--stdio", "-i", path, *options)]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL,
                          env=environment({"SIGHTLINE_FAST_PATHS": fast_paths})) as process:
        assert process.stdin and process.stdout
        yield Stub(process.pid, process.stdin, process.stdout)
    if process.returncode:
        raise AssertionError(f"the stub exited with {process.returncode}")
