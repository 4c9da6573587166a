"""What a hit of an SDT probe costs the program, and whether any of a million is lost.

perf's probes need tracefs and outlast it, so the comparison with perf runs in the arm64
guest. Its clock there counts instructions, and its one CPU runs the recorder too.
"""

import unittest
from pathlib import Path

from bench.measure import row, run_once, table
from tests.support.guest import run_in_guest
from tests.support.harness import SIGHTLINE, Argument, gap_counts, run_json, scratch
from tests.support.probes import life, need_uprobes

HITS = 1_000_000
BREAKPOINT_HITS = 20_000
GUEST_HITS = 100_000
EVENT = "sdt_life:step"

GUEST_SCRIPT = """
sightline record -o /tmp/ours -e {event} -- {program} loop {hits}
sightline probes --definitions {program} | grep /step >/sys/kernel/tracing/uprobe_events
perf record -q -N -B --no-bpf-event -m 32M -o /tmp/perfs -e {event} {program} loop {hits}
cp /tmp/ours /tmp/perfs .
"""


def show(way: str, recording: Path, cost: str) -> None:
    output = run_json("report", "-i", recording, "--sort", "probe")
    gaps = gap_counts(output)
    lost = gaps.get("samples_lost", 0) + gaps.get("records_lost", 0)
    row(way, f"{output['ledger']['samples']:,}", f"{lost:,}", cost)


def on_this_machine(way: str, hits: int, *wrapper: Argument) -> None:
    recording = scratch() / "perf.data"
    command = (SIGHTLINE, "record", "-o", recording, "-e", EVENT, "--", life(), "loop", hits)
    loop_ns = int(run_once(*wrapper, *command, keep_output=True).output)
    show(way, recording, f"{loop_ns / hits / 1000:.2f} µs")


def in_the_guest() -> None:
    folder = scratch()
    script = GUEST_SCRIPT.format(event=EVENT, program=life("aarch64"), hits=GUEST_HITS)
    result = run_in_guest(script, folder, sightline=True, perf=True,
                          qemu_options=("-icount", "shift=0,sleep=off"), timeout_seconds=900)
    ours, perfs = (int(word) / GUEST_HITS for word in result.stdout.split())
    show("emulated arm64, perf", folder / "perfs", f"{perfs:,.0f} instructions")
    show("emulated arm64, uprobes", folder / "ours",
         f"{ours:,.0f} instructions, {ours / perfs:.2f} of perf's")


def main() -> None:
    table("A probe with two arguments in a tight loop", "recorder", "hits", "lost", "cost of a hit")
    try:
        need_uprobes()
        on_this_machine("this machine, uprobes", HITS)
    except unittest.SkipTest as reason:
        row("this machine, uprobes", "", "", str(reason))
    on_this_machine("this machine, breakpoints", BREAKPOINT_HITS, life(), "unprivileged")
    in_the_guest()


if __name__ == "__main__":
    main()
