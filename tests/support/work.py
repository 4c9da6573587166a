"""How much work a question takes: the counters of src/run/work_counts.h."""

import json
from pathlib import Path

from tests.support.harness import BUILD, run_tool


def work(recording: Path, *questions: str, threads: int = 1) -> dict[str, int]:
    """Opens a recording and asks it each question: "report" or "events"."""
    counts: dict[str, int] = json.loads(
        run_tool(BUILD / "tests" / "work", "-j", threads, recording, *questions).stdout)
    return counts
