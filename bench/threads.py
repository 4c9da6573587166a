"""Two threads against one. It needs two idle cores."""

import statistics

from bench import traces
from bench.measure import row, run_once, seconds, table, times
from tests.support.harness import SIGHTLINE

PAIRS = 11


def main() -> None:
    cases = [(workload.name, workload.trace(workload.large)) for workload in traces.WORKLOADS]
    table(
        "`report` on two threads, on emulated traces, in wall time", "trace", "-j1", "-j2", "ratio"
    )
    for name, trace in cases:
        # In turns, so that a drift in the machine's speed meets both alike.
        pairs = [
            [run_once(SIGHTLINE, "report", "-j", threads, "-i", trace).wall_s for threads in (1, 2)]
            for _ in range(PAIRS)
        ]
        one, two = (statistics.median(column) for column in zip(*pairs))
        row(name, seconds(one), seconds(two), times(one / two))
