"""Timing whole processes, and printing tables of the results."""

import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tests.support.guest import CACHE_ENVIRONMENT
from tests.support.harness import BUILD, Argument

DATA = BUILD / "bench-data"


@dataclass(frozen=True)
class Run:
    wall_s: float
    cpu_s: float
    output: str


def environment() -> dict[str, str]:
    """Keeps perf's caches and configuration out of the user's home, but not the arm64 packages."""
    DATA.mkdir(parents=True, exist_ok=True)
    return {**os.environ, **CACHE_ENVIRONMENT, "HOME": str(DATA), "PERF_PAGER": "cat"}


def run_once(*command: Argument, keep_output: bool = False) -> Run:
    """Runs a command, which must succeed. Unless kept, its output goes to /dev/null."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            words,
            stdin=subprocess.DEVNULL,
            stdout=output if keep_output else subprocess.DEVNULL,
            stderr=errors,
            env=environment(),
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise SystemExit(f"{' '.join(words)}: status {process.returncode}\n{errors.read()}")
        return Run(wall_s, usage.ru_utime + usage.ru_stime, output.read())


def run_median(*command: Argument, runs: int = 7, keep_output: bool = False) -> Run:
    """Each run is a new process, so only the page cache is warm."""
    results = [run_once(*command, keep_output=keep_output) for _ in range(runs)]
    return Run(
        statistics.median(result.wall_s for result in results),
        statistics.median(result.cpu_s for result in results),
        results[0].output,
    )


def peak_own_memory_mb(*command: Argument) -> float:
    """The most anonymous memory that the process held: all of it but its mapped files."""
    peak_kb = 0
    with subprocess.Popen(
        [str(word) for word in command],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=environment(),
    ) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                if line.startswith("RssAnon:"):
                    peak_kb = max(peak_kb, int(line.split()[1]))
            time.sleep(0.001)
    if process.returncode:
        raise SystemExit(f"{command[0]}: status {process.returncode}")
    return peak_kb * 1024 / 1e6


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def seconds(value: float) -> str:
    if value >= 10:
        return f"{value:.1f} s"
    return f"{value * 1000:,.0f} ms" if value >= 0.1 else f"{value * 1000:.1f} ms"


def times(ratio: float) -> str:
    return f"{ratio:,.0f}×" if ratio >= 20 else f"{ratio:.2f}×"


def table(title: str, *columns: str) -> None:
    """Starts a Markdown table, whose rows are printed as they are measured."""
    print(f"\n{title}\n")
    row(*columns)
    print("|---|" + "--:|" * (len(columns) - 1), flush=True)


def row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)
