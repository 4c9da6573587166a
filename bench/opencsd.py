"""`report -j1` beside a bare libopencsd loop that only sums instructions."""

import statistics
from pathlib import Path

from bench import traces
from bench.measure import figure, row, run_median, run_once, seconds, table, times
from bench.rows import chosen_rows
from tests.support.harness import BUILD, SIGHTLINE


def trace_file(trace: Path) -> Path:
    if not trace.is_dir():
        return trace
    return next(path for path in (trace / "cstrace.bin", trace / "trace.bin") if path.exists())


def compare(name: str, trace: Path) -> float:
    ledger = traces.ledger(trace)
    peer = run_once(BUILD / "bench/opencsd_loop", trace, keep_output=True)
    if int(peer.output) != ledger["instructions"]:
        raise SystemExit(f"{trace}: libopencsd counts {int(peer.output):,} instructions,"
                         f" and the report {ledger['instructions']:,}")
    ours = run_median(SIGHTLINE, "report", "-j1", "-i", trace)
    floor = run_median(BUILD / "bench/touch_bytes", trace_file(trace))
    size_mb, millions = ledger["trace_bytes"] / 1e6, ledger["instructions"] / 1e6
    row(
        name,
        figure(size_mb),
        f"{figure(millions)} M",
        seconds(floor.cpu_s),
        seconds(peer.cpu_s),
        seconds(ours.cpu_s),
        f"{size_mb / ours.cpu_s:,.0f}",
        times(peer.cpu_s / ours.cpu_s),
    )
    return peer.cpu_s / ours.cpu_s


def start_table(title: str) -> None:
    table(title, "trace", "MB", "instructions", "floor", "libopencsd", "sightline", "MB/s", "ratio")


def main() -> None:
    rows = chosen_rows()
    outside = [(case.label, case.trace()) for case in rows if not case.in_mean]
    inside = [(case, case.trace()) for case in rows if case.in_mean]
    if inside:
        start_table("`report -j1` and a bare libopencsd loop, in CPU time")
        ratios = {case.name: compare(case.label, trace) for case, trace in inside}
        slowest = min(ratios, key=ratios.__getitem__)
        row("geometric mean", *[""] * 6, times(statistics.geometric_mean(ratios.values())))
        row(f"slowest: {slowest}", *[""] * 6, times(ratios[slowest]))
    if outside:
        start_table("Small captures and 32-bit code, which are outside the mean")
        for label, trace in outside:
            compare(label, trace)
