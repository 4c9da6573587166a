"""Time and memory for ten times the trace, and the time to start."""

from bench import traces
from bench.measure import peak_own_memory_mb, row, run_median, seconds, table, times
from tests.support.harness import CORPUS, SIGHTLINE


def grow() -> None:
    library = traces.LIBRARY
    cases = [library.trace(library.large), library.trace(10 * library.large)]
    table(
        "`report` on the emulated library trace, and on ten times as much",
        *("MB", "CPU time", "ratio", "memory beyond mapped files"),
    )
    cpu_s = [run_median(SIGHTLINE, "report", "-j1", "-i", trace).cpu_s for trace in cases]
    for trace, time_s in zip(cases, cpu_s):
        memory_mb = peak_own_memory_mb(SIGHTLINE, "report", "-i", trace)
        ratio = times(time_s / cpu_s[0])
        row(f"{traces.size_mb(trace):,.0f}", seconds(time_s), ratio, f"{memory_mb:.0f} MB")


def start() -> None:
    trace, symfs = CORPUS / "simpleperf-etm/perf_etm.data", CORPUS / "simpleperf-etm/symfs"
    if not trace.exists():
        return
    table(
        "A small real capture, in wall time",
        *("trace", "perf report --header-only", "report", "ratio"),
    )
    theirs = run_median("perf", "report", "-f", "--header-only", "-i", trace, runs=51).wall_s
    ours = run_median(SIGHTLINE, "report", "-i", trace, "--symfs", symfs, runs=51).wall_s
    row(trace.name, seconds(theirs), seconds(ours), times(theirs / ours))


def main() -> None:
    grow()
    start()
