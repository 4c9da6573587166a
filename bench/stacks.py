"""What a call graph costs, beside a flat report of the same trace."""

from bench.measure import row, run_median, seconds, table, times
from bench.traces import WORKLOADS
from tests.support.harness import SIGHTLINE


def main() -> None:
    table("CPU time of a call graph, on one thread", "workload", "report", "report -g", "ratio")
    for workload in WORKLOADS:
        command = (SIGHTLINE, "report", "-j1", "-i", workload.trace(workload.large))
        flat, graph = (run_median(*command, *more).cpu_s for more in ((), ("-g",)))
        row(workload.name, seconds(flat), seconds(graph), times(graph / flat))


if __name__ == "__main__":
    main()
