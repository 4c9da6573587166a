"""Reading a part of 1 GB of trace, beside the flat report of all of it; and finding the crash
that it ends in, beside a call graph.

SIGHTLINE_BENCH_SIZE=small takes about 100 MB.
"""

from pathlib import Path

from bench import traces
from bench.measure import row, run_median, run_once, seconds, table, times
from bench.rows import is_small
from tests.support.harness import BUILD, SIGHTLINE

QUESTIONS = [
    ["report", "--time", "1%/50"],
    ["script", "--time", "1%/50"],
    ["script", "--last", "100"],
    ["script", "--top", "100"],
]


def _crash(trace: Path) -> None:
    """Only text has a heading, so a CSV shows what looking for a crash adds to a report."""
    table("The crash at its end", "question", "time", "peer", "peer's time", "of that")
    for question, peer, runs in ("crash", "report -g", 1), ("report", "report --format csv", 3):
        ours, theirs = (run_median(SIGHTLINE, *words.split(), "-i", trace, runs=runs,
                                   keep_output=True) for words in (question, peer))
        if "a bad memory access" not in ours.output:
            raise SystemExit(f"{question} does not find the crash in {trace}")
        row(f"`{question}`", seconds(ours.wall_s), f"`{peer}`", seconds(theirs.wall_s),
            times(ours.wall_s / theirs.wall_s))


def main() -> None:
    workload = traces.CRASHING
    trace = workload.trace(10 * (workload.small if is_small() else workload.large))
    table(f"Part of {traces.size_mb(trace):,.0f} MB of emulated trace, in wall time, on all cores",
          "question", "time", "of `report`")
    whole_s = run_median(SIGHTLINE, "report", "-i", trace, runs=3).wall_s

    def show(question: str, time_s: float) -> None:
        row(question, seconds(time_s), f"{time_s / whole_s:.2%}")

    show("`report`", whole_s)
    for question in QUESTIONS:
        run = run_median(SIGHTLINE, *question, "-i", trace, runs=5)
        show(f"`{' '.join(question)}`", run.wall_s)
    times_s = run_once(BUILD / "bench" / "seek_loop", trace, keep_output=True).output.split()
    for name, time_s in zip(("the library's first seek", "a later one, median", "the longest"),
                            times_s):
        show(name, float(time_s))
    _crash(trace)
