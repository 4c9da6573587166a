"""The two promises: a release's files give its answers, and its programs run."""

import json
import re
import unittest
from collections.abc import Iterator
from pathlib import Path

from tests.support.harness import BUILD, ROOT, Json, need_native, run, run_tool, scratch
from tests.support.library import build, need_library


def releases() -> Iterator[Path]:
    for pack in sorted(ROOT.glob("tests/releases/*.tar.xz")):
        folder = scratch()
        run_tool("tar", "-xf", pack, "-C", folder)
        yield folder


def as_far_as(new: Json, old: Json) -> Json:
    """Leaves out the fields that have been added."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: as_far_as(new[key], old[key]) for key in old if key in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return [as_far_as(*pair) for pair in zip(new, old)]
    return new


class Releases(unittest.TestCase):
    def test_their_files_give_their_answers(self) -> None:
        answers = [(folder, answer) for folder in releases()
                   for answer in json.loads((folder / "answers.json").read_text())]
        self.assertTrue(answers)
        self.maxDiff = None
        for folder, answer in answers:
            with self.subTest(command=answer["command"]):
                output = run(*answer["command"], cwd=folder).json()
                self.assertTrue(output["rows"])
                self.assertEqual(as_far_as(output, answer["output"]), answer["output"])

    def test_their_examples_run_with_their_own_headers(self) -> None:
        need_native("the host's compiler cannot link with the library")
        need_library("shared")
        for folder in releases():
            calls, from_memory = (
                build(folder / "examples" / name, f"-I{folder}/include", f"-L{BUILD}",
                      "-lsightline", f"-Wl,-rpath,{BUILD}")
                for name in ("calls.c", "from_memory.c"))
            self.assertEqual(run_tool(calls, folder / "trace.archive").stdout,
                             "start -> deposit\n" * 5 + "this recording is emulated\n")
            self.assertEqual(re.findall(r"(?m)^(\d) x firmware", run_tool(from_memory).stdout),
                             ["2", "1", "1"])
