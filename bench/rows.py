"""The shapes of trace that `opencsd` and `fast_paths` time.

SIGHTLINE_BENCH_ROWS=kernel,dense limits them to those rows, and SIGHTLINE_BENCH_SIZE=small takes
about 10 MB of each.
"""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench import aarch32, traces
from tests.support.harness import CORPUS

SMALL_CAPTURES = {
    "real compiler": traces.REAL_CAPTURE,
    "real process": CORPUS / "linux-processes/fib/trace1",
    "real kernel": CORPUS / "opencsd/snapshots/juno_r1_1",
}


@dataclass(frozen=True)
class Row:
    name: str
    # Where its trace is from, if not from hardware as it stands.
    origin: str
    trace: Callable[[], Path]
    in_mean: bool = True

    @property
    def label(self) -> str:
        return f"{self.name} ({self.origin})" if self.origin else self.name


def _all_rows(small: bool) -> list[Row]:
    rows = [Row(w.name, "emulated", functools.partial(w.trace, w.small if small else w.large))
            for w in traces.ALL_WORKLOADS]
    if traces.REAL_CAPTURE.exists():
        copies = 10 if small else 100
        rows.append(Row("real capture", f"repeated {copies} times",
                        functools.partial(traces.repeated_capture, copies)))
        rows += [Row(name, "", functools.partial(Path, path), in_mean=False)
                 for name, path in SMALL_CAPTURES.items()]
    return [*rows, Row("aarch32", "synthetic", lambda: aarch32.snapshot(30), in_mean=False)]


def is_small() -> bool:
    size = os.environ.get("SIGHTLINE_BENCH_SIZE") or "large"
    if size not in ("small", "large"):
        raise SystemExit(f"SIGHTLINE_BENCH_SIZE is '{size}'; use small or large")
    return size == "small"


def chosen_rows() -> list[Row]:
    rows = {row.name: row for row in _all_rows(is_small())}
    names = [name.strip() for name in os.environ.get("SIGHTLINE_BENCH_ROWS", "").split(",")]
    for name in names:
        if name and name not in rows:
            raise SystemExit(f"there is no row '{name}': {', '.join(rows)}")
    return [row for row in rows.values() if row.name in names or not any(names)]
