"""What was recorded on the test board. All tests share one boot of each board.

A boot runs the shell scripts in tests/board/jobs that name its board, each in a folder of its own:

    # boards: etr trbe trbe-6.1
    # program: busy.c -no-pie -pthread
    step plain perf record -N -o plain.data -e cs_etm//u -- busy 2 1000

`step NAME COMMAND...` keeps the command's output, its status and its part of the log, and a test
gets them with step(BOARD, JOB, NAME). A `program` of tests/programs is built with these flags, and
is on PATH, by the name after any `=>`. A `module` is one of Debian's, as NAME.ko in the folder.
A job that calls `short_kallsyms` first saves some seconds for each perf that it runs. What a boot
leaves stays in build-board until anything that it depends on changes.
A line `# built: NAME.ko SOURCE FLAGS...` builds a file of tests/modules, for Linux 6.1.
A job with a line `# on request: REASON` runs only if it is named here:

SIGHTLINE_BOARD_JOBS    the names of the only jobs to run; tests of the others are skipped
"""

import fcntl
import functools
import hashlib
import os
import re
import shutil
import subprocess
import unittest
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tests.board.boot import Board, boot, need_board, read_module
from tests.support.emulate import PROGRAMS, build
from tests.support.guest import MODULES, build_module, cross_build
from tests.support.harness import PATIENCE, ROOT, Argument, Json, need_native, run_json, run_tool
from tests.support.probes import headers

BOARDS = {
    "etr": Board("6.12", "etr"),
    "trbe": Board("6.12", "trbe"),
    "trbe-6.1": Board("6.1", "trbe"),
}
KERNEL_PAGE = 0xffff << 48

_SOURCES = ROOT / "tests/board"
_RUNS = ROOT / "build-board"


class Row(NamedTuple):
    """What a thread ran on one CPU in one page, after so many calls of execve()."""

    tid: int
    execs: int
    cpu: int
    page: int
    ran: int
    traced: int


@dataclass(frozen=True)
class Step:
    """A command that ran on the board. `path` is NAME.data in the job's `folder`."""

    folder: Path
    path: Path
    status: int
    stdout: str
    stderr: str
    rows: list[Row]

    def report(self, *options: Argument) -> Json:
        return run_json("report", "-i", self.path, *options)

    def decoded(self, *options: Argument) -> Counter[int]:
        """The instructions of each thread, by `report`."""
        rows = self.report("--sort", "tid", *options)["rows"]
        return Counter({row["tid"]: row["instructions"] for row in rows})

    def ran(self) -> Counter[int]:
        """The user instructions of each thread, since its last execve()."""
        execs = {row.tid: row.execs for row in sorted(self.rows)}
        counts: Counter[int] = Counter()
        for row in self.rows:
            if row.page != KERNEL_PAGE and row.execs == execs[row.tid]:
                counts[row.tid] += row.ran
        return +counts

    def traced(self) -> Counter[int]:
        """The instructions of each thread that the trace units wrote, kept by a sink or not."""
        counts: Counter[int] = Counter()
        for row in self.rows:
            counts[row.tid] += row.traced
        return +counts


def _declared(job: Path, key: str) -> list[list[str]]:
    return [line.split() for line in re.findall(f"^# {key}: (.*)", job.read_text(), re.MULTILINE)]


def _jobs(board: str) -> list[Path]:
    """SPE slows all that follows it, so the jobs that name it come last."""
    chosen = os.environ.get("SIGHTLINE_BOARD_JOBS", "").split()
    jobs = [job for job in _SOURCES.glob("jobs/*.sh")
            if board in _declared(job, "boards")[0]
            and (job.stem in chosen or not (chosen or _declared(job, "on request")))]
    return sorted(jobs, key=lambda job: ("arm_spe" in job.read_text(), job))


def _digest(board: Board, jobs: list[Path]) -> str:
    programs = [PROGRAMS / words[0] for job in jobs for words in _declared(job, "program")]
    programs += [MODULES / words[1] for job in jobs for words in _declared(job, "built")]
    programs.append(PROGRAMS / "few_symbols.c")
    sources = sorted(path for path in _SOURCES.iterdir() if path.is_file())
    digest = hashlib.sha256(f"{board.kernel().stat().st_mtime} {board.root()} {jobs}".encode())
    # The arm64 command changes with the emulator's sources, which the plugin shares.
    for path in *jobs, *programs, *sources, Path(__file__), cross_build():
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _prepare(board: Board, jobs: list[Path], folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "bin").mkdir(parents=True)
    shutil.copy(_SOURCES / "run-jobs", folder)
    shutil.copy(build("few_symbols.c"), folder / "bin")
    # Here the host finds it too, as it must for a trace of whole CPUs.
    shutil.copy(cross_build(), folder / "bin")
    for job in jobs:
        (folder / "jobs" / job.stem).mkdir(parents=True)
        shutil.copy(job, folder / "jobs" / job.stem / "job.sh")
        for source, *flags in _declared(job, "program"):
            name = Path(source).stem
            if "=>" in flags:
                *flags, _, name = flags
            shutil.copy(build(source, "-idirafter", str(headers()), *flags), folder / "bin" / name)
        for name, source, *flags in _declared(job, "built"):
            shutil.copy(build_module(source, *flags), folder / "jobs" / job.stem / name)
        for name, in _declared(job, "module"):
            module = read_module(next(board.kernel().rglob(f"{name}.ko*")))
            (folder / "jobs" / job.stem / f"{name}.ko").write_bytes(module)


def _boot(name: str, jobs: list[Path], folder: Path) -> None:
    _prepare(BOARDS[name], jobs, folder)
    with open(folder / "console", "wb") as console:
        try:
            boot(BOARDS[name], ["sh", "run-jobs", name, *(job.stem for job in jobs)], folder,
                 log=folder / "log", console=console, timeout_seconds=500 * PATIENCE)
        except subprocess.TimeoutExpired:
            console.write(b"out of time\n")
    if (folder / "log").exists():
        run_tool("tar", "--no-same-owner", "-xf", "out.tar", cwd=folder)
        (folder / "out.tar").unlink()


@functools.cache
def booted(name: str) -> Path:
    """The folder of a board's boot. A failed boot is kept too, so that it is not tried again."""
    need_native("the board's plugin is not built")
    need_board()
    folder, jobs = _RUNS / name, _jobs(name)
    _RUNS.mkdir(exist_ok=True)
    with open(_RUNS / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        digest, stamp = _digest(BOARDS[name], jobs), folder / "digest"
        if not stamp.exists() or stamp.read_text() != digest:
            _boot(name, jobs, folder)
            stamp.write_text(digest)
    return folder


@functools.cache
def _log(board: str) -> dict[str, str]:
    folder = booted(board)
    if not (folder / "log").exists():
        raise AssertionError(f"the board stopped early; remove {folder} to try again\n"
                             f"{(folder / 'console').read_text(errors='replace')}")
    parts = (part.partition("\n") for part in (folder / "log").read_text().split("part "))
    return {name: rows for name, _, rows in parts}


def job_folder(board: str, job: str) -> Path:
    """The files that a job left."""
    if not any(path.stem == job for path in _jobs(board)) and "SIGHTLINE_BOARD_JOBS" in os.environ:
        raise unittest.SkipTest(f"SIGHTLINE_BOARD_JOBS leaves out {job}")
    _log(board)
    return booted(board) / "out" / job


def program(board: str, name: str) -> Path:
    """A job's program, at the path by which recordings name it."""
    return booted(board) / "bin" / name


@functools.cache
def step(board: str, job: str, name: str) -> Step:
    folder = job_folder(board, job)
    if not (folder / f"{name}.status").exists():
        raise AssertionError(f"{job} did not reach {name}\n{(folder / 'job.out').read_text()}")
    status, stdout, stderr = ((folder / f"{name}.{suffix}").read_text(errors="backslashreplace")
                              for suffix in ("status", "out", "err"))
    rows = [Row(int(tid), int(execs), int(cpu), int(page, 16), int(ran), int(traced))
            for tid, execs, cpu, page, ran, traced in
            map(str.split, _log(board)[f"{job}/{name}"].splitlines())]
    return Step(folder, folder / f"{name}.data", int(status), stdout, stderr, rows)
