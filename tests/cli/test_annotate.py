"""annotate, against the emulator's log, objdump and a program that is known by heart."""

import re
import shutil
import unittest
from collections import Counter
from pathlib import Path

from tests.support import emulate, example
from tests.support.etm import Encoder
from tests.support.harness import Argument, Json, need_feature, run, run_json, run_tool, scratch


def rows(path: Path, *arguments: Argument) -> list[Json]:
    found: list[Json] = run_json("annotate", "-i", path, *arguments)["rows"]
    return found


class Annotate(unittest.TestCase):
    def test_counts_branches_and_source(self) -> None:
        need_feature("capstone")
        found = rows(example.record_loop(4), "_start")
        self.assertEqual(
            [(int(row["address"], 16) - example.TEXT, row["instruction"].split()[0],
              row["executions"], row["taken"], row["target"], row["line"]) for row in found[1:]],
            [(4, "bl", 4, None, "work", 2), (8, "subs", 4, None, None, 3),
             (12, "b.ne", 4, 3, None, 4), (16, "svc", 1, None, None, 5),
             (20, "b", 0, None, None, 6)])
        self.assertEqual((found[3]["taken_share"], found[2]["source"]), (0.75, "\tsubs x0, x0, #1"))

    def test_text(self) -> None:
        need_feature("capstone")
        text = run("annotate", "-i", example.record_loop(4)).stdout
        self.assertRegex(text, r"\n +4 +75\.0% +41000c +b\.ne #0x410004\n")
        self.assertNotIn("tail in", text)
        text = run("annotate", "--source", "work", "-i", example.record_loop(4)).stdout
        self.assertRegex(text, r"\n +4 +7  work:   nop; nop\n")

    def test_filters(self) -> None:
        found = rows(example.record_threads(), "work", "--tid", 11)
        self.assertEqual([row["executions"] for row in found], [10, 10])

    def test_a_function_that_did_not_run(self) -> None:
        result = run("annotate", "absent", "-i", example.record_loop(), status=1)
        self.assertIn("no such function ran", result.stderr)

    def test_sources_that_moved_or_are_archived(self) -> None:
        program = example.link(example.SOURCE.replace("again", ".Lagain") +
                               ".type work, %function; .size work, 8\n", "moved")
        trace, folder = Encoder(), scratch()
        example.loop(trace, 1)
        path = example.record(trace, path=program)
        run("archive", "-i", path, "-o", folder / "bare")
        run("archive", "-i", path, "-o", folder / "full", "--sources")
        self.assertIsNone(rows(folder / "bare", "work")[0]["source"])
        source = Path(shutil.move(program.parent / "code.s", folder))
        source.write_bytes(b"\xef\xbb\xbf" + source.read_bytes().replace(b"\n", b"\r\n"))
        self.assertIsNone(rows(path, "work")[0]["source"])
        for found in (rows(path, "work", "--code", folder), rows(folder / "full", "work")):
            self.assertEqual(found[0]["source"], "work:\tnop; nop")

    def test_a_real_program(self) -> None:
        program = emulate.build("sort.c", "-static")
        recording = emulate.record([program], "-e", "cs_etm/cycacc/u")
        found = rows(recording.path, "--top", 20)
        executed: Counter[int] = Counter()
        for instruction in recording.log.instructions:
            executed[instruction.place.address] += instruction.count
        self.assertEqual([row["executions"] for row in found],
                         [executed[int(row["address"], 16)] for row in found])
        hottest = recording.report()["rows"][0]
        own = [row for row in found if row["symbol"] == hottest["symbol"]]
        self.assertEqual(sum(row["cycles"] for row in own), hottest["cycles"])
        listing = run_tool("aarch64-linux-gnu-objdump", "-d",
                           f"--disassemble={hottest['symbol']}", program).stdout
        self.assertEqual([row["address"][2:] for row in own],
                         re.findall(r"^ +(\w+):\t", listing, re.MULTILINE))
