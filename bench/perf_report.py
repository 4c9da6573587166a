"""`report` beside perf's exact mode, on the same files."""

from bench import traces
from bench.measure import row, run_median, run_once, seconds, table, times
from tests.support.harness import SIGHTLINE, Argument


def compare(title: str, theirs: list[Argument], ours: list[Argument],
            workloads: list[traces.Workload]) -> None:
    cases = [(workload.name, workload.trace(workload.small)) for workload in workloads]
    table(f"{title}, on emulated traces, in CPU time", "trace", "MB", "perf", "sightline", "ratio")
    for name, trace in cases:
        their_s = run_once("perf", *theirs, "-i", trace).cpu_s
        our_s = run_median(SIGHTLINE, *ours, "-i", trace).cpu_s
        size = f"{traces.size_mb(trace):.0f}"
        row(name, size, seconds(their_s), seconds(our_s), times(their_s / our_s))


def main() -> None:
    compare(
        "`report -j1` and `perf report --itrace=i1i`",
        ["report", "--stdio", "--itrace=i1i"],
        ["report", "-j1"],
        traces.WORKLOADS,
    )
