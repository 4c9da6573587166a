"""Times `report` on reloads and JIT loads, and on a tenth as many.

usage: python3 -m bench.changing_code
"""

import time
from collections.abc import Sequence

from tests.support.emulate import build
from tests.support.harness import Argument, Json, gap_counts, run, run_json, scratch
from tests.support.plugins import libraries

REPEATS = 3


def seconds(command: Sequence[Argument], options: Sequence[Argument]) -> tuple[float, Json]:
    """The best time to report on an emulated recording of the command, and the report."""
    folder = scratch()
    run("record", "--emulate", "--per-thread", *options, "--", *command, cwd=folder,
        timeout_seconds=600)
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        report = run_json("report", "-j", 1, "-i", folder / "perf.data")
        times.append(time.perf_counter() - start)
    return min(times), report


def compare(label: str, count: int, before: Sequence[Argument], after: Sequence[Argument],
            *options: Argument) -> None:
    few, _ = seconds([*before, count // 10, *after], options)
    many, report = seconds([*before, count, *after], options)
    trace_bytes = report["ledger"]["trace_bytes"]
    print(f"{count:>7,} {label:<38} {trace_bytes / 1e6:5.1f} MB {many:7.3f} s;"
          f" a tenth {few:6.3f} s; {many / few:4.1f} times; gaps: {gap_counts(report) or None}",
          flush=True)


def main() -> None:
    reload: list[Argument] = [build("reload.c"), "dlopen"]
    jit = [build("jit.c")]
    compare("reloads, by system calls", 10_000, reload, libraries(True))
    compare("reloads, by timestamps", 10_000, reload, libraries(True), "-e", "cs_etm/timestamp/u")
    compare("JIT loads, by cache flushes", 100_000, jit, ["dump", "flat"], "--no-capture")
    compare("JIT loads, by trial decoding", 100_000, jit, ["dump", "sloppy"], "--no-capture")
    compare("JIT loads at distinct addresses", 100_000, jit, ["dump", "spread"], "--no-capture")
    compare("JIT loads, captured and named", 100_000, jit, ["dump"])


if __name__ == "__main__":
    main()
