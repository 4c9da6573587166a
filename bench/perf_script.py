"""`script` beside perf's, for the same branches; and on two threads."""

from bench import traces
from bench.measure import peak_own_memory_mb, row, run_median, seconds, table, times
from bench.perf_report import compare
from bench.rows import is_small
from tests.support.harness import SIGHTLINE

SHAPES = ("library", "dense", "kernel")


def main() -> None:
    shapes = [workload for workload in traces.ALL_WORKLOADS if workload.name in SHAPES]
    # perf cannot decode the kernel's part of an emulated system, and lists 3% of its branches.
    decodable = [w for w in traces.WORKLOADS if w in shapes or not is_small()]
    compare("`script -j1` and `perf script --itrace=b`", ["script", "--itrace=b"],
            ["script", "-j1"], decodable)
    table("`script` on two threads, on emulated traces, in wall time",
          "trace", "-j1", "-j2", "ratio", "memory beyond mapped files")
    for workload in shapes:
        command = (SIGHTLINE, "script", "-i", workload.trace(workload.small))
        one, two = (run_median(*command, "-j", threads).wall_s for threads in (1, 2))
        row(workload.name, seconds(one), seconds(two), times(one / two),
            f"{peak_own_memory_mb(*command, '-j2'):.0f} MB")
