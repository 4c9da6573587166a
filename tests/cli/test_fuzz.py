"""Replays the seeds of every fuzz target, and all that the fuzzers have found."""

import functools
import unittest
from pathlib import Path

from tests.fuzz import seeds
from tests.support.harness import BUILD, ROOT, run_tool, scratch

FOUND = ROOT / "tests/fuzz/found"


@functools.cache
def seeded() -> Path:
    return seeds.write(scratch())


class Replay(unittest.TestCase):
    def replay(self, target: str, folder: Path) -> None:
        inputs = sorted((folder / target).iterdir())
        result = run_tool(BUILD / "tests/fuzz/replay", f"--target={target}",
                          f"--stages={seeded()}", *inputs)
        self.assertEqual(result.stderr.splitlines(), [f"running {path}" for path in inputs])

    def test_seeds(self) -> None:
        for target in seeds.SEEDS:
            with self.subTest(target):
                self.replay(target, seeded())

    def test_findings(self) -> None:
        for folder in sorted(FOUND.iterdir()):
            with self.subTest(folder.name):
                self.replay(folder.name, FOUND)
