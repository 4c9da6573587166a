"""A small arm64 program whose every instruction is known, and recordings of it."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path

from tests.support.etm import Context, Encoder
from tests.support.harness import run_tool, scratch
from tests.support.perfdata import PerfData, Unit

TEXT = 0x410000
# `work` runs on into `tail`, so one block lies in two functions.
SOURCE = """\
_start:	mov x0, #3
again:	bl work
	subs x0, x0, #1
	b.ne again
	svc #0
	b _start
work:	nop; nop
tail:	nop
	ret
"""
START, AGAIN, RETURNED, SVC = TEXT, TEXT + 4, TEXT + 8, TEXT + 16
WORK, TAIL, RET = TEXT + 24, TEXT + 32, TEXT + 36
FUNCTIONS = {"_start": 24, "work": 8, "tail": 8}
VECTOR = 0xFFFF800008010480
CALL, IRQ = 2, 14
# Names that would end a script, a frame or a comment.
HOSTILE = ("<script>", "</script><img src=x onerror=alert(1)>", "a;b 7", "<!--&amp;'")


@functools.cache
def link(source: str, name: str = "example", prefix: str = "aarch64-linux-gnu-") -> Path:
    """Assembles code.s, with line information, into a program whose text is at TEXT."""
    folder = scratch()
    (folder / "code.s").write_text(source)
    run_tool(prefix + "as", "-g", "-o", "code.o", "code.s", cwd=folder)
    run_tool(prefix + "ld", f"-Ttext={TEXT:#x}", "-z", "max-page-size=0x10000", "-e0", "-o", name,
             "code.o", cwd=folder)
    return folder / name


def program(name: str = "example") -> Path:
    sizes = "".join(f".type {function}, %function; .size {function}, {size}\n"
                    for function, size in FUNCTIONS.items())
    return link(SOURCE.replace("again", ".Lagain") + sizes, name)


def map_program(recording: PerfData, path: Path, address: int = TEXT) -> None:
    recording.mmap(str(path), address, max(path.stat().st_size, 0x1000), 0x10000)


def loop(trace: Encoder, rounds: int, tid: int | None = None) -> None:
    """Runs the program up to its system call: 2 + 7 * rounds instructions."""
    trace.start(START, Context(context_id=tid))
    for left in reversed(range(rounds)):
        trace.atoms("EE")
        trace.address(RETURNED)
        trace.atoms("E" if left else "N")
    trace.exception(CALL)
    trace.address(SVC + 4)


def record(trace: Encoder, *, path: Path | None = None, comm: str = "example",
           config1: int = 0) -> Path:
    """A perf.data of one thread that ran the program, or the one at `path`."""
    recording = PerfData([trace.unit], config1=config1)
    recording.comm(comm)
    map_program(recording, path or program())
    recording.trace(bytes(trace.data))
    return recording.write(scratch() / "perf.data")


def record_loop(rounds: int = 3) -> Path:
    trace = Encoder()
    loop(trace, rounds)
    return record(trace)


def calling(names: tuple[str, ...]) -> Path:
    """A recording of a function that calls one of each name; the last of them runs longest."""
    source = "top:\n" + "".join(f'bl "{name}"\n' for name in names)
    source += "ret\n.type top, %function; .size top, . - top\n"
    for name in names:
        size = 400_000 if name == names[-1] and len(names) > 100 else 4
        source += (f'"{name}": .fill {size // 4 - 1}, 4, 0xd503201f; ret\n'
                   f'.type "{name}", %function; .size "{name}", {size}\n')
    trace = Encoder()
    trace.start(TEXT, Context())
    for index in range(len(names)):
        trace.atoms("EE")
        trace.address(TEXT + 4 * index + 4)
    trace.overflow()
    return record(trace, path=link(source))


@dataclass(frozen=True)
class Run:
    comm: str
    pid: int
    tid: int
    cpu: int
    rounds: int


RUNS = (Run("main", 10, 10, 0, 1), Run("helper", 10, 11, 1, 10), Run("other", 20, 20, 2, 100),
        Run("other", 20, 20, 0, 1000))


@functools.cache
def record_threads() -> Path:
    """A perf.data of RUNS."""
    units = [replace(Unit(), cpu=cpu, trace_id=0x10 + cpu, configr=0x41) for cpu in range(3)]
    recording = PerfData(units)
    for run in RUNS[:3]:
        recording.pid, recording.tid = run.pid, run.tid
        recording.comm(run.comm)
        if run.pid == run.tid:
            map_program(recording, program())
    for run in RUNS:
        recording.pid, recording.tid, recording.cpu = run.pid, run.tid, run.cpu
        trace = Encoder(units[run.cpu])
        loop(trace, run.rounds, run.tid)
        recording.trace(bytes(trace.data))
    return recording.write(scratch() / "perf.data")


def record_missing_files(count: int) -> Path:
    """The program, then `count` files that do not exist; file N has N + 1 branches."""
    recording, trace = PerfData(), Encoder()
    map_program(recording, program())
    loop(trace, 3)
    for index in range(count):
        address = 0x7000000000 + (index << 16)
        recording.mmap(f"/absent/lib{index}.so", address, 0x1000)
        trace.start(address)
        trace.atoms("E" * (index + 1))
    recording.trace(bytes(trace.data))
    return recording.write(scratch() / "perf.data")
