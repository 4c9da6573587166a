"""Finding the one request in 10,000 that takes a rare path, against `report --durations`.

SIGHTLINE_BENCH_SIZE=small takes a fifth of the requests.
"""

import subprocess
from pathlib import Path

from bench.measure import DATA, row, run_median, run_once, seconds, table, times
from bench.rows import is_small
from bench.traces import size_mb
from tests.support.emulate import PROGRAMS
from tests.support.harness import SIGHTLINE
from tests.support.probes import headers

# By event: how many requests give about 50 MB of trace.
REQUESTS = {"cs_etm//u": 900_000, "cs_etm/cycacc,timestamp/u": 700_000,
            "cs_etm/timestamp=1/u": 150_000}
THREADS: list[list[str]] = [["-j1"], []]


def trace(event: str, requests: int) -> Path:
    program, path = DATA / "requests", DATA / f"requests-{requests}.data"
    DATA.mkdir(parents=True, exist_ok=True)
    if not program.exists():
        subprocess.run(["aarch64-linux-gnu-gcc", "-O2", "-g", "-pthread", "-idirafter", headers(),
                        "-o", program, PROGRAMS / "requests.c"], check=True)
    if not path.exists():
        run_once(SIGHTLINE, "record", "--emulate", "-e", event, "-o", path, "--", program, requests)
    return path


def main() -> None:
    table("`calls handle` in an emulated server, as a multiple of `report --durations`", "event",
          "MB", "calls", "--durations -j1", "CPU time, -j1", "wall time, all cores")
    for event, requests in REQUESTS.items():
        requests //= 5 if is_small() else 1
        path = trace(event, requests)
        one, every = ([run_median(SIGHTLINE, *question, "-i", path, *threads, runs=5,
                                  keep_output=True)
                       for question in (("report", "--durations"), ("calls", "handle"))]
                      for threads in THREADS)
        if "look_up > grow_table" not in one[1].output:
            raise SystemExit(f"{path}: `calls` did not name the rare path")
        row(f"`{event}`", f"{size_mb(path):.0f}", f"{requests:,}", seconds(one[0].cpu_s),
            times(one[1].cpu_s / one[0].cpu_s), times(every[1].wall_s / every[0].wall_s))
