"""What each question costs beside a flat report, and what threads give it and cost it.

SIGHTLINE_BENCH_SIZE=small takes about 10 MB of each trace. `script` always does, for perf's sake.
"""

import statistics
import subprocess
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bench import traces
from bench.measure import environment, row, run_once, seconds, table, times
from bench.rows import is_small
from tests.support.harness import SIGHTLINE

TRACES = ("library", "dense", "kernel")
# It has the most code for threads to share.
WIDE_TRACE = "compiler"
FLAT, GRAPH, DURATIONS, IRQS, SCRIPT = "report", "report -g", "report --durations", "irqs", "script"
THREADS = (1, 2, 8)
TURNS = 5


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float


def trace_for(name: str, question: str) -> Path:
    (workload,) = (workload for workload in traces.ALL_WORKLOADS if workload.name == name)
    return workload.trace(workload.small if is_small() or question == SCRIPT else workload.large)


def command(name: str, question: str, threads: int) -> list[str]:
    return [str(SIGHTLINE), *question.split(), f"-j{threads}", "-i", str(trace_for(name, question))]


def measure(name: str, questions: Iterable[str]) -> dict[tuple[str, int], Cost]:
    """In turns, so that a drift in the machine's speed meets all alike."""
    cases = [(question, threads) for question in questions for threads in THREADS]
    turns = [[run_once(*command(name, *case)) for case in cases] for _ in range(TURNS)]
    return {case: Cost(statistics.median(run.wall_s for run in runs),
                       statistics.median(run.cpu_s for run in runs))
            for case, runs in zip(cases, zip(*turns))}


def checksum(words: list[str]) -> int:
    value = 0
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                          env=environment()) as process:
        while process.stdout and (data := process.stdout.read(1 << 20)):
            value = zlib.crc32(data, value)
    return value


def perf_ratio(name: str, ours: Cost) -> str:
    """perf does not find the code of the other traces."""
    if all(workload.name != name for workload in traces.WORKLOADS):
        return "-"
    theirs = run_once("perf", "script", "--itrace=b", "-i", trace_for(name, SCRIPT))
    return times(theirs.cpu_s / ours.cpu_s)


def main() -> None:
    costs = {name: measure(name, (FLAT, GRAPH, DURATIONS, IRQS, SCRIPT)) for name in TRACES}
    table("CPU time with -j1 on emulated traces, as a multiple of the flat report's", "trace", "MB",
          "report", "-g", "--durations", "irqs", "`perf script` / `script`")
    for name, cost in costs.items():
        flat_s = cost[FLAT, 1].cpu_s
        row(name, f"{traces.size_mb(trace_for(name, FLAT)):.0f}", seconds(flat_s),
            *(times(cost[question, 1].cpu_s / flat_s)
              for question in (GRAPH, DURATIONS, IRQS)), perf_ratio(name, cost[SCRIPT, 1]))
    costs[WIDE_TRACE] = measure(WIDE_TRACE, (FLAT, GRAPH))
    table("Threads, on the same traces", "trace and question", "-j1, wall time", "speed of -j2",
          "CPU time of -j8", "output")
    for name, cost in costs.items():
        for question in dict.fromkeys(question for question, _ in cost):
            one, two, eight = (cost[question, threads] for threads in THREADS)
            sums = {checksum(command(name, question, threads)) for threads in THREADS}
            row(f"{name}, `{question}`", seconds(one.wall_s), times(one.wall_s / two.wall_s),
                times(eight.cpu_s / one.cpu_s), "identical" if len(sums) == 1 else "DIFFERS")
