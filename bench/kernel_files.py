"""Decoding a kernel that patches itself from its files alone, against decoding its live text.

SIGHTLINE_BENCH_SIZE=small takes only Linux 6.1. With `large` the load is ten times as long, and
recording it takes several minutes. SIGHTLINE_BENCH_VMLINUX names a folder that has the files
vmlinux-VERSION of Debian's -dbg packages, which are too large to fetch for this.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from bench.measure import row, run_once, seconds, table, times
from tests.support.harness import SIGHTLINE, Argument
from tests.support.kernel_files import Kernel, Load, long_load, short_load

ROUNDS = 7


def files_of(load: Load, kernel: Kernel) -> Iterator[tuple[str, list[Argument]]]:
    if folder := os.environ.get("SIGHTLINE_BENCH_VMLINUX"):
        vmlinux = Path(folder) / kernel.image.name.replace("vmlinuz", "vmlinux")
        yield "vmlinux", [load.path, "--code", load.recording.path.parent, "-k", vmlinux]
    yield "Image and kallsyms", [load.path, *load.options]


def least_cpu_s(*inputs: list[Argument]) -> list[float]:
    """They take turns, so that a busy moment slows all alike."""
    rounds = [[run_once(SIGHTLINE, "report", "-j1", "-i", *arguments).cpu_s for arguments in inputs]
              for _ in range(ROUNDS)]
    return [min(column) for column in zip(*rounds)]


def main() -> None:
    size = os.environ.get("SIGHTLINE_BENCH_SIZE")
    table("`report -j1` on an emulated system with modules, static keys and ftrace, in CPU time",
          "kernel", "size", "files", "live text", "from the files", "ratio")
    for version in ("6.1",) if size == "small" else ("6.1", "6.12"):
        load = long_load(version) if size == "large" else short_load(version)
        forms = dict(files_of(load, Kernel(version)))
        live, *others = least_cpu_s([load.recording.path], *forms.values())
        for name, files in zip(forms, others):
            row(version, f"{load.path.stat().st_size / 1e6:.0f} MB", name, seconds(live),
                seconds(files), times(files / live))
