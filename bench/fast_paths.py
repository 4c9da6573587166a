"""`report -j1` with each fast path off, to show that none makes any shape of trace slower."""

import re
import statistics
from pathlib import Path

from bench import traces
from bench.measure import figure, peak_own_memory_mb, row, run_once, seconds, table, times
from bench.rows import chosen_rows
from tests.support.harness import SIGHTLINE, Argument, run

TURNS = 5


def switches(trace: Path) -> list[str]:
    """The command lists them when it refuses a word, so there is no second list to keep."""
    refusal = run("info", "-i", trace, env={"SIGHTLINE_FAST_PATHS": "?"}, status=2).stderr
    found = re.findall(r"(?<= )-[a-z][-\w]*", refusal.partition("SIGHTLINE_FAST_PATHS")[2])
    if not found:
        raise SystemExit(f"no fast path is named in: {refusal}")
    return [*found, "none"]


def report(trace: Path, setting: str) -> list[Argument]:
    return ["env", f"SIGHTLINE_FAST_PATHS={setting}", SIGHTLINE, "report", "-j1", "-i", trace]


def median_times_s(trace: Path, settings: list[str]) -> list[float]:
    """In turns, so that a drift in the machine's speed meets all alike."""
    turns = [[run_once(*report(trace, setting), keep_output=True) for setting in settings]
             for _ in range(TURNS)]
    for setting, result in zip(settings, turns[0]):
        if result.output != turns[0][0].output:
            raise SystemExit(f"{trace}: the report differs with SIGHTLINE_FAST_PATHS={setting}")
    return [statistics.median(result.cpu_s for result in column) for column in zip(*turns)]


def main() -> None:
    cases = [(case.label, case.trace()) for case in chosen_rows()]
    settings = switches(cases[0][1])
    table("`report -j1` with all fast paths on, and how much longer it takes with some off, in CPU"
          " time", "trace", "MB", "peak memory", "all on", *(f"`{word}`" for word in settings))
    gains = []
    for label, trace in cases:
        on_s, *off_s = median_times_s(trace, ["all", *settings])
        memory_mb = peak_own_memory_mb(*report(trace, "all"))
        row(label, figure(traces.size_mb(trace)), f"{memory_mb:.0f} MB", seconds(on_s),
            *(times(time_s / on_s) for time_s in off_s))
        gains.append([time_s / on_s for time_s in off_s])
    row("least", "", "", "", *(times(min(column)) for column in zip(*gains)))
