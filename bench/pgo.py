"""A compiler's profile, beside the `perf inject` step that would come before making one."""

from bench import traces
from bench.measure import DATA, row, run_median, run_once, seconds, table, times
from tests.support.harness import SIGHTLINE


def main() -> None:
    trace = traces.LIBRARY.trace(traces.LIBRARY.small)
    output = DATA / "exported"
    table(
        f"`export -j1` and `perf inject`, on {traces.size_mb(trace):.0f} MB of emulated trace,"
        " in CPU time",
        *("command", "time", "ratio"),
    )
    inject = ("perf", "inject", "--itrace=i1000il64", "--strip")
    theirs = run_once(*inject, "-i", trace, "-o", output).cpu_s
    row(f"`{' '.join(inject)}`", seconds(theirs), "")
    for form in ("llvm", "autofdo", "bolt", "profile", "perf"):
        command = ("export", "-j1", "--to", form, "-i", trace, "-o", output)
        ours = run_median(SIGHTLINE, *command).cpu_s
        row(f"`export --to {form}`", seconds(ours), times(theirs / ours))
    for path in DATA.glob("exported*"):
        path.unlink()
