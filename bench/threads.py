"""Two threads against one, beside what the machine gives two processes that share nothing."""

import statistics
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import traces
from bench.measure import row, run_once, seconds, table, times
from tests.support.harness import SIGHTLINE

TURNS = 21


def report(trace: Path, threads: int) -> float:
    return run_once(SIGHTLINE, "report", "--strict", "-j", threads, "-i", trace).wall_s


def two_at_once(trace: Path) -> float:
    with ThreadPoolExecutor(2) as pool:
        return statistics.mean(pool.map(report, (trace, trace), (1, 1)))


def main() -> None:
    cases = [(workload.name, workload.trace(workload.large)) for workload in traces.WORKLOADS]
    table("`report` on two threads, on emulated traces, in wall time",
          "trace", "-j1", "-j2", "ratio", "two processes")
    for name, trace in cases:
        # In turns, so that a drift in the machine's speed meets all alike.
        turns = [(report(trace, 1), report(trace, 2), two_at_once(trace)) for _ in range(TURNS)]
        one, two, apart = (statistics.median(column) for column in zip(*turns))
        row(name, seconds(one), seconds(two), times(one / two), times(2 * one / apart))
