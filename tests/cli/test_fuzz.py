"""Replays the seeds of every fuzz target, and all that the fuzzers have found."""

import functools
import shutil
import unittest
from pathlib import Path

from tests.fuzz import recordings, seeds
from tests.support.harness import BUILD, ROOT, Json, run_json, run_tool, scratch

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

    def test_seeds_reach_past_the_parsers(self) -> None:
        root = scratch()
        shutil.copy(recordings.program(), root / recordings.PROGRAM[1:])

        def rows(command: str, seed: bytes) -> list[Json]:
            (root / "perf.data").write_bytes(seed)
            found: list[Json] = run_json(command, "-i", root / "perf.data", "--symfs", root)["rows"]
            return found

        self.assertEqual({row["symbol"] for row in rows("report", recordings.emulated())},
                         {"start", "deposit", "withdraw"})
        self.assertEqual([row["args"] for row in rows("script", recordings.probes())],
                         [[-1, 1.5], [2, 1.5]])

    def test_findings(self) -> None:
        for folder in sorted(FOUND.iterdir()):
            with self.subTest(folder.name):
                self.replay(folder.name, FOUND)
