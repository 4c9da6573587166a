"""What the snapshots of tests/programs/flight.c must hold, whoever recorded them."""

import re
import unittest
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from tests.support.harness import Argument, run_json


class Entry(NamedTuple):
    number: int
    # Without its address.
    cause: str
    tid: int | None


def entries(path: Path) -> list[Entry]:
    found = []
    for fact in run_json("info", "-i", path)["facts"]:
        if fact["name"].startswith("snapshot-"):
            tid = re.search(r", thread (\d+)", fact["value"])
            found.append(Entry(int(fact["name"].partition("-")[2]),
                               re.split(", | at 0x", fact["value"])[0],
                               int(tid[1]) if tid else None))
    return found


def causes(path: Path) -> list[str]:
    return [entry.cause for entry in entries(path)]


def calls(path: Path, snapshots: int | str, *options: Argument) -> Counter[str]:
    """By function, for those that are two instructions long."""
    rows = run_json("report", "-i", path, "--snapshot", str(snapshots), "--sort", "symbol",
                    *options)["rows"]
    return Counter({row["symbol"]: row["instructions"] // 2 for row in rows})


class FlightTest(unittest.TestCase):
    loses_at_wraps = False

    def check_before(self, path: Path, number: int, expected: int) -> None:
        """A TRBE loses a little each time that it wraps, which may be after the last noise."""
        rows = run_json("script", "-i", path, "--snapshot", number, "--ranges")["rows"]
        last = [row for row in rows if row["type"] in ("range", "gap")]
        marks = [row["type"] == "gap" for row in last
                 if row["type"] == "gap" or row["symbol"] == "noise"]
        has_wrapped = self.loses_at_wraps and marks[-1]
        self.assertIn(calls(path, number)["before"],
                      range(expected + 1) if has_wrapped else [expected], number)

    def check_hits(self, path: Path, noise: int) -> None:
        """A function, one of a late library and a probe; after 11, 12 and 13 calls of before."""
        self.assertEqual(causes(path),
                         ["trigger wanted", "trigger late", "trigger sdt_flight:plain"])
        for number in 1, 2, 3:
            found = calls(path, number)
            self.check_before(path, number, 10 + number)
            self.assertEqual(found["after"], 0, number)
            self.assertIn(found["noise"], range(1, noise), "the buffer is full, and has wrapped")

    def check_count(self, path: Path) -> None:
        """Very many hits with a count of 3, then 9 calls of before and a crash."""
        self.assertEqual(causes(path), ["trigger wanted"] * 3 + ["death by SIGSEGV"])
        self.assertIn(calls(path, "1-3")["wanted"], (2, 3))
        self.assertEqual(calls(path, 4)["before"], 9)

    def check_threads(self, path: Path, count: int, may_lose: bool = False) -> None:
        listed = entries(path)
        self.assertEqual((len(listed), len({entry.tid for entry in listed})), (count, count))
        for entry in listed:
            found = calls(path, f"1-{entry.number}", "--tid", str(entry.tid))["before"]
            self.assertIn(found, range(11) if may_lose else [10], entry)
