"""The readers that go through a kernel's trace in order, against `report`."""

import os

from bench.measure import DATA, row, run_median, seconds, table, times
from tests.support.guest import CACHE_ENVIRONMENT
from tests.support.harness import SIGHTLINE, run

EVENTS = {"plain": "cs_etm//", "timed": "cs_etm/cycacc,timestamp/"}
COMMAND = ("dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=10000")


def main() -> None:
    DATA.mkdir(parents=True, exist_ok=True)
    table("20,000 system calls in an emulated system, in CPU time", "event", "size", "report -j1",
          "irqs", "its speed", "report --time")
    for name, event in EVENTS.items():
        trace = DATA / f"system-calls-{name}.data"
        if not trace.exists():
            run("record", "--emulate=system", "-e", event, "-o", trace, "--", *COMMAND,
                env=CACHE_ENVIRONMENT, timeout_seconds=600)
        report = run_median(SIGHTLINE, "report", "-j1", "-i", trace, runs=3).cpu_s
        irqs = run_median(SIGHTLINE, "irqs", "-i", trace, runs=3).cpu_s
        span = "-"
        if "timestamp" in event:
            span = seconds(
                run_median(SIGHTLINE, "report", "--time", "0,", "-i", trace, runs=3).cpu_s
            )
        row(f"`{event}`", f"{os.path.getsize(trace) / 1e6:.0f} MB", seconds(report), seconds(irqs),
            times(report / irqs), span)
