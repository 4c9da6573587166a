"""Decoding a kernel that patches itself from its files alone, against decoding its live text."""

import os

from bench.measure import row, run_median, seconds, table, times
from tests.support.harness import SIGHTLINE, Argument
from tests.support.kernel_files import long_load, short_load


def main() -> None:
    is_small = os.environ.get("SIGHTLINE_BENCH_SIZE") == "small"
    table("`report -j1` on an emulated system with modules, static keys and ftrace, in CPU time",
          "kernel", "size", "live text", "Image, kallsyms and modules", "ratio")
    for version in "6.1", "6.12":
        load = short_load(version) if is_small else long_load(version)
        inputs: list[list[Argument]] = [[load.recording.path], [load.path, *load.options]]
        live, files = (run_median(SIGHTLINE, "report", "-j1", "-i", *arguments, runs=3).cpu_s
                       for arguments in inputs)
        row(version, f"{load.path.stat().st_size / 1e6:.0f} MB", seconds(live), seconds(files),
            times(files / live))
