"""`report` and `script` beside perf's, on the same files."""

from bench import traces
from bench.measure import row, run_median, run_once, seconds, table, times
from tests.support.harness import SIGHTLINE


def main() -> None:
    cases = [(workload.name, workload.trace(workload.small)) for workload in traces.WORKLOADS]
    table(
        "`report -j1`, `script` and perf, on emulated traces, in CPU time",
        *("trace", "MB", "perf report", "report", "ratio", "perf script", "script", "ratio"),
    )
    for name, trace in cases:
        their_report = run_once("perf", "report", "--stdio", "--itrace=i1i", "-i", trace).cpu_s
        our_report = run_median(SIGHTLINE, "report", "-j1", "-i", trace).cpu_s
        their_script = run_once("perf", "script", "--itrace=b", "-i", trace).cpu_s
        our_script = run_median(SIGHTLINE, "script", "-i", trace, runs=3).cpu_s
        row(
            name,
            f"{traces.size_mb(trace):.0f}",
            *(seconds(their_report), seconds(our_report), times(their_report / our_report)),
            *(seconds(their_script), seconds(our_script), times(their_script / our_script)),
        )
