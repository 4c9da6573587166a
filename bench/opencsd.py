"""`report -j1` beside a bare libopencsd loop that only sums instructions."""

import json
import statistics
from pathlib import Path

from bench import traces
from bench.measure import row, run_median, run_once, seconds, table, times
from tests.support.harness import BUILD, SIGHTLINE


def compare(name: str, trace: Path) -> float:
    report = [SIGHTLINE, "report", "-j1", "-i", trace]
    ledger = json.loads(run_once(*map(str, report), "--format", "json", keep_output=True).output)
    peer = run_once(BUILD / "bench/opencsd_loop", trace, keep_output=True)
    if int(peer.output) != ledger["ledger"]["instructions"]:
        raise SystemExit(f"{trace}: libopencsd counts {peer.output.strip()} instructions")
    ours = run_median(*map(str, report))
    floor = run_median(BUILD / "bench/touch_bytes", traces.trace_file(trace))
    size_mb = traces.size_mb(trace)
    row(
        name,
        f"{size_mb:,.0f}",
        f"{int(peer.output) / 1e6:,.0f} M",
        seconds(floor.cpu_s),
        seconds(peer.cpu_s),
        seconds(ours.cpu_s),
        f"{size_mb / ours.cpu_s:,.0f}",
        times(peer.cpu_s / ours.cpu_s),
    )
    return peer.cpu_s / ours.cpu_s


def main() -> None:
    cases = [(f"{w.name} (emulated)", w.trace(w.large)) for w in traces.WORKLOADS]
    has_capture = traces.REAL_CAPTURE.exists()
    if has_capture:
        cases.append(("real capture, repeated 100 times", traces.repeated_capture(100)))
    table(
        "`report -j1` and a bare libopencsd loop, in CPU time",
        *("trace", "MB", "instructions", "floor", "libopencsd", "sightline", "MB/s", "ratio"),
    )
    ratios = [compare(name, trace) for name, trace in cases]
    row("geometric mean", *[""] * 6, times(statistics.geometric_mean(ratios)))
    if has_capture:
        compare("real capture, once", traces.REAL_CAPTURE)
