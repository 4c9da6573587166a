"""`sightline data` against `perf mem report`, on three recordings of a million samples."""

import json
import re
from pathlib import Path

from bench.measure import DATA, row, run_median, run_once, seconds, table, times
from tests.support.harness import ROOT, SIGHTLINE

SAMPLES = 1_000_000
ACCESSES_PER_TRANSFER = 10
HOT_ACCOUNTS = 4096


def compile_with(compiler: str) -> Path:
    program = DATA / f"accounts-{compiler}"
    run_once(compiler, "-O2", "-g", "-o", program, ROOT / "bench" / "workloads" / "accounts.c")
    return program


def record_faults(accounts: int) -> Path:
    path = DATA / "faults.data"
    run_once("perf", "record", "-o", path, "-N", "--no-bpf-event", "-m", "16M", "-e",
             "page-faults:u", "-c1", "-d", "--", compile_with("cc"), accounts, SAMPLES // 2,
             "fault")
    return path


def record_spe() -> Path:
    path = DATA / "spe.data"
    run_once(SIGHTLINE, "record", "--emulate", "--data", "-o", path, "--",
             compile_with("aarch64-linux-gnu-gcc"), HOT_ACCOUNTS, SAMPLES // ACCESSES_PER_TRANSFER)
    return path


def compare(name: str, path: Path) -> None:
    ours = run_median(SIGHTLINE, "data", "-i", path, "--format", "json", runs=3, keep_output=True)
    theirs = run_median("perf", "mem", "report", "-i", path, "--stdio", runs=3, keep_output=True)
    output = json.loads(ours.output)
    samples = output["ledger"]["samples"]
    # Samples that have no weight count as 1.
    if str(samples) not in re.findall(r"Total weight : (\d+)", theirs.output):
        raise SystemExit(f"{path}: perf did not read {samples} samples")
    named = sum(each["samples"] for each in output["rows"] if each["way"])
    row(name, f"{samples:,}", f"{named / samples:.1%}", seconds(ours.cpu_s), seconds(theirs.cpu_s),
        times(theirs.cpu_s / ours.cpu_s))


def main() -> None:
    table("Memory samples, CPU time", "recording", "samples", "named", "sightline data",
          "perf mem report", "ratio")
    compare("emulated SPE, 4,096 objects", record_spe())
    compare("page faults, 4,096 objects", record_faults(HOT_ACCOUNTS))
    compare("page faults, no address twice", record_faults(SAMPLES))
