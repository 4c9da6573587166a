"""`diff`, against the emulator's logs of two builds."""

import functools
import unittest
from collections import Counter
from pathlib import Path

from tests.support.emulate import Recording, build, record
from tests.support.example import calling
from tests.support.harness import Argument, Json, run, run_json, scratch
from tests.support.subjects import subject


def make(name: str, *flags: str) -> Recording:
    program = build("regresses.c", "-freorder-blocks-and-partition", *flags, name=name)
    return record([program], "-e", "cs_etm/cycacc/u")


@functools.cache
def pair() -> tuple[Recording, Recording]:
    """Their programs have different names, of one length."""
    return make("old"), make("new", "-DWORSE")


def diff(*options: Argument) -> list[Json]:
    rows: list[Json] = run_json("diff", pair()[0].path, pair()[1].path, *options)["rows"]
    return rows


def logged(recording: Recording) -> Counter[str]:
    counts: Counter[str] = Counter()
    for (_, function), count in recording.log.by_function().items():
        counts[(function or "").removesuffix(".cold")] += count
    return counts


class Builds(unittest.TestCase):
    def test_a_planted_regression_to_the_instruction(self) -> None:
        rows = diff()
        by_symbol = {row["symbol"]: row for row in rows}
        self.assertEqual({row["symbol"] for row in rows[:2]}, {"handle", "check"})
        self.assertNotIn("handle.cold", by_symbol)
        for name, calls in ("handle", (100, 100)), ("check", (100, 200)), ("complain", (0, 10)):
            row = by_symbol[name]
            self.assertEqual((row["instructions_before"], row["instructions_after"]),
                             (logged(pair()[0])[name], logged(pair()[1])[name]))
            self.assertEqual((row["calls_before"], row["calls_after"]), calls)
            self.assertEqual(Path(row["dso"]).name, "new")
        self.assertEqual(by_symbol["check"]["taken_branches_after"], 200)

    def test_every_key_keeps_the_totals(self) -> None:
        for keys in "dso,symbol", "srcline", "stack", "comm,dso":
            rows = diff("--sort", keys)
            for side, recording in zip(("before", "after"), pair()):
                self.assertEqual(sum(row[f"instructions_{side}"] for row in rows),
                                 recording.log.total, keys)
        stacks = {row["stack"].partition("main;handle")[2]: row["calls_after"]
                  for row in diff("--sort", "stack") if "main;handle" in row["stack"]}
        self.assertEqual(stacks, {"": 100, ";check": 200, ";complain": 10})

    def test_profiles_have_all_but_the_calls(self) -> None:
        path = scratch() / "old.profile"
        run("export", "--to", "profile", "-i", pair()[0].path, "-o", path)
        row, = run_json("diff", path, pair()[1].path, "--symbols", "check")["rows"]
        self.assertEqual(row, {key: value for key, value in diff("--symbols", "check")[0].items()
                               if not key.startswith("calls")})

    def test_fail_over(self) -> None:
        old, new = pair()[0].path, pair()[1].path
        path = scratch() / "plain.profile"
        run("export", "--to", "profile", "-o", path, "-i",
            record([build("regresses.c", "-DWORSE")]).path)
        for first, second, percent, status in ((old, path, "99.9", 4), (old, path, "100%", 0),
                                               (new, old, "0", 0), (old, new, "-1", 2),
                                               (old, new, "much", 2)):
            run("diff", first, second, "-S", "check", "--fail-over", percent, status=status)

    def test_a_check_of_nothing_does_not_pass(self) -> None:
        paths = pair()[0].path, pair()[1].path
        self.assertIn("nothing to compare", run("diff", *paths, "--dsos", "mistyped").stdout)
        for name in "mistyped", "old":
            result = run("diff", *paths, "--dsos", name, "--fail-over", 1, status=1)
            self.assertIn("nothing to check", result.stderr)


class Names(unittest.TestCase):
    def test_only_a_compilers_suffix_is_dropped(self) -> None:
        path = calling(("f.cold", "f.cold.1", "f.isra.0", "main.coldStart", "main.part.Run"))
        self.assertEqual({row["symbol"]: row["instructions_after"]
                          for row in run_json("diff", path, path)["rows"]},
                         {"top": 5, "f": 3, "main.coldStart": 1, "main.part.Run": 1})


class Runs(unittest.TestCase):
    def test_two_of_one_program_do_not_differ(self) -> None:
        result = run("diff", pair()[0].path, make("old").path, "--fail-over", 0)
        self.assertIn("Nothing has changed.", result.stdout)

    def test_what_cannot_be_compared(self) -> None:
        path = pair()[0].path
        self.assertIn("name two", run("diff", path, status=2).stderr)
        self.assertIn("record both alike",
                      run("diff", path, subject("samples").files[0], status=1).stderr)
        self.assertIn("only the last -i", run("report", "-i", path, "-i", path).stderr)
