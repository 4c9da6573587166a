"""Building the Go programs of tests/programs for arm64."""

import functools
from pathlib import Path

from tests.support.emulate import PROGRAMS
from tests.support.guest import kept
from tests.support.harness import run_tool, scratch


@functools.cache
def _cache() -> Path:
    return kept("go-cache")


@functools.cache
def build_go(source: str, *flags: str) -> Path:
    """The first compiles Go's runtime, which takes some seconds."""
    output = scratch() / Path(source).stem
    run_tool("go", "build", *flags, "-o", output, PROGRAMS / source,
             env={"GOARCH": "arm64", "CGO_ENABLED": "0", "GOCACHE": str(_cache())})
    return output
