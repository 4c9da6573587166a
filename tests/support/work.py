"""How much work a question takes: the counters of src/engine/work_counts.h."""

import json
from collections.abc import Sequence
from pathlib import Path

from tests.support.harness import BUILD, Argument, run_tool


def work(recording: Path, *questions: str, threads: int = 1,
         options: Sequence[Argument] = ()) -> dict[str, int]:
    """Opens a recording and asks it each question, as tests/tools/work.c names them."""
    counts: dict[str, int] = json.loads(
        run_tool(BUILD / "tests" / "work", "-j", threads, *options, recording, *questions).stdout)
    return counts
