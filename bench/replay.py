"""`sightline replay` on 100 MB of trace, beside the flat report. gdb's own time is left out.

SIGHTLINE_BENCH_SIZE=small takes about 10 MB.
"""

import re
import time
from pathlib import Path

from bench import traces
from bench.measure import row, run_median, seconds, table, times
from bench.rows import is_small
from tests.support.harness import SIGHTLINE
from tests.support.replay import PC, Stub, stub

STEPS = 2000
# No code is there. A breakpoint in every 64 bytes of the 1 MiB that follows defeats all summaries.
ALIASES = 1 << 50


def timed(target: Stub, packet: str, wanted: str) -> float:
    start = time.perf_counter()
    reply = target.ask(packet)
    if wanted not in reply:
        raise SystemExit(f"{packet} was answered with {reply}")
    return time.perf_counter() - start


def run_back(target: Stub, addresses: list[int], wanted: str) -> float:
    """From the end."""
    timed(target, "c", "replaylog:end")
    for address in addresses:
        target.ask(f"Z0,{address:x},4")
    time_s = timed(target, "bc", wanted)
    for address in reversed(addresses):
        target.ask(f"z0,{address:x},4")
    return time_s


def main() -> None:
    workload = traces.TIMESTAMPS
    trace = workload.trace(workload.small if is_small() else workload.large)
    table(f"Replay of {traces.size_mb(trace):,.0f} MB of emulated trace, in wall time", "",
          "time", "of `report -j1`")
    whole_s = run_median(SIGHTLINE, "report", "-j1", "-i", trace, runs=3).wall_s

    def show(question: str, time_s: float) -> None:
        row(question, seconds(time_s), times(time_s / whole_s))

    show("`report -j1`", whole_s)
    with stub(trace, "-j1") as target:
        show("opening", timed(target, "?", "T05"))
        start = time.perf_counter()
        for _ in range(STEPS):
            target.ask("bs")
            target.register(PC)
        show(f"{STEPS:,} steps back, with their stacks", time.perf_counter() - start)
        timed(target, "bc", "replaylog:begin")
        show("`reverse-continue` to the first instruction",
             run_back(target, [target.register(PC)], "swbreak"))
        show("the same, if no chunk can be passed over",
             run_back(target, [*range(ALIASES, ALIASES + (1 << 20), 64)], "replaylog:begin"))
        memory = re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{target.pid}/status").read_text())
    print(f"\nIt then held {int(memory[0]) * 1024 / 1e6:.0f} MB, besides its mapped files.")
