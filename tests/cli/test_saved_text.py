"""Text files as editors and other systems save them read as clean ones, or are refused by name."""

import re
import unittest
from collections.abc import Callable
from pathlib import Path

from tests.support import repeat
from tests.support.subjects import Subject, changed, subject

SAVED: dict[str, Callable[[str], str]] = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "CRLF twice": lambda text: text.replace("\n", "\r\r\n"),
    "a BOM": lambda text: "\ufeff" + text,
    "a BOM on every line, as from cat": lambda text: re.sub("(?m)^", "\ufeff", text),
    "blank lines": lambda text: "\n \n" + text.replace("\n", "\n\t\n\n"),
    "spaces around lines": lambda text: "  " + text.replace("\n", " \t\n  "),
    "no last newline": str.rstrip,
    "an end-of-file mark": lambda text: text + "\x1a",
    "capital hex": lambda text: re.sub(
        r"(?m)^[0-9a-f]+( [0-9a-f]+)?(?= )|0x[0-9a-f]+", lambda match: match[0].upper(), text
    ),
    "capital keys": lambda text: re.sub(
        r"(?m)^(\[.*\]|\w+=)", lambda match: match[0].upper(), text
    ),
    "small keys": lambda text: re.sub(r"(?m)^\w+=", lambda match: match[0].lower(), text),
}
ENCODINGS = ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be")


class SavedText(unittest.TestCase):
    def check(self, case: Subject, path: Path, *commands: str) -> None:
        text = path.read_text()
        for command in commands:
            clean = repeat.run(*case.arguments(command))
            self.assertTrue(clean.json()["rows"])
            for name, save in SAVED.items():
                with self.subTest(name, file=path.name), changed(path, save(text).encode()):
                    self.assertEqual(repeat.run(*case.arguments(command)).answer(), clean.answer())
            for name in ENCODINGS:
                with self.subTest(name, file=path.name), changed(path, text.encode(name)):
                    outcome = repeat.run(*case.arguments(command))
                    self.assertEqual(outcome.status, 1)
                    self.assertRegex(outcome.stderr, f"{path.name}: is UTF-16.*save it as UTF-8")

    def test_snapshot(self) -> None:
        for path in subject("snapshot").files:
            if path.suffix == ".ini":
                self.check(subject("snapshot"), path, "script --ranges")

    def test_registers_of_a_sink_dump(self) -> None:
        self.check(subject("sink_dump"), subject("sink_dump").files[1], "report")

    def test_perf_map(self) -> None:
        case = subject("samples")
        rows = repeat.run(*case.arguments("report")).json()["rows"]
        self.assertEqual({row["symbol"]: row["samples"] for row in rows},
                         {"work": 1, "Compiled:first a.js": 1, "Compiled:second": 2, "schedule": 1,
                          "idle_loop": 1})
        self.check(case, case.files[1], "report")

    def test_kallsyms(self) -> None:
        case = subject("samples")
        self.assertEqual(repeat.run(*case.arguments("data")).json()["rows"][0]["variable"],
                         "jiffies")
        self.check(case, case.files[2], "report", "data")
