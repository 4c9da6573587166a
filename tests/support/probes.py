"""Building the programs that have SDT probes, and what their hits must be."""

import functools
import json
import platform
import shutil
import unittest
from collections import Counter
from pathlib import Path
from typing import Any

from tests.support.harness import ROOT, run_json, run_tool, scratch, unavailable

HOST = platform.machine()
Hits = list[tuple[str, list[Any]]]

# From probe_operands.c, on either architecture.
HAND_WRITTEN: Hits = [
    ("indexed", [20, 40, -40, -10, None]),
    ("registers", [11, 29, 30, -44, 2**32 - 1, 0, 1.5]),
    ("vector", [29, None, 30]),
    ("garbage", [-44, 5, 11]),
]
# From `probe_life family`, by probe and first argument.
FAMILY = {("library", 1): 2, ("library", 2): 1, ("step", 0): 3, ("step", 1): 200, ("step", 2): 5,
          ("step", 3): 2, ("step", 4): 7}


@functools.cache
def headers() -> Path:
    """<sys/sdt.h> is the same for every architecture, but Debian installs it for the host's."""
    found = sorted(Path("/usr/include").glob("*/sys/sdt*.h"))
    if not found:
        unavailable("systemtap-sdt-dev is not installed")
    folder = scratch() / "sys"
    folder.mkdir()
    for header in found:
        shutil.copy(header, folder)
    return folder.parent


@functools.cache
def build(name: str, *flags: str, arch: str = HOST, compiler: str = "gcc") -> Path:
    output = scratch() / name
    command = (["clang", f"--target={arch}-linux-gnu"] if compiler == "clang"
               else [f"{arch}-linux-gnu-gcc"])
    run_tool(command[0], *command[1:], "-g", "-idirafter", headers(),
             ROOT / "tests" / "programs" / f"{name}.c", *flags, "-o", output)
    return output


def library(number: int, arch: str = HOST) -> Path:
    return build("probe_life", "-O2", "-shared", "-fPIC", f"-DLIBRARY={number}", arch=arch)


def life(arch: str = HOST) -> Path:
    """It is linked with library(1)."""
    return build("probe_life", "-O2", "-Wl,--no-as-needed", str(library(1, arch)), arch=arch)


def value_programs(arch: str = HOST) -> dict[str, Path]:
    ways = [("gcc", "-O0"), ("gcc", "-O2"), ("clang", "-O0"), ("clang", "-O2"),
            ("gcc", "-O2", "-fno-pie", "-no-pie", "-DSTAP_SDT_ARG_CONSTRAINT=g")]
    return {" ".join(way): build("probe_values", *way[1:], arch=arch, compiler=way[0])
            for way in ways}


def passed(output: str) -> Hits:
    """What probe_values says that it passed."""
    return [(name, values) for name, values in map(json.loads, output.splitlines())]


def hits(recording: Path) -> Hits:
    return [(row["event"].partition(":")[2], row["args"])
            for row in run_json("script", "-i", recording)["rows"]]


def by_first_argument(recording: Path) -> dict[tuple[str, int], int]:
    return Counter((name, values[0]) for name, values in hits(recording))


def need_uprobes() -> None:
    """No package can give this privilege, so its absence is a skip even in CI."""
    status = Path("/proc/self/status").read_text()
    has_admin = int(status.partition("CapEff:")[2].split()[0], 16) >> 21 & 1
    if not has_admin or not Path("/sys/bus/event_source/devices/uprobe").exists():
        raise unittest.SkipTest("uprobes need root")
