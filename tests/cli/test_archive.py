"""An archive gives the answers of its recording, with nothing else at hand."""

import shutil
import stat
import unittest
from pathlib import Path

from tests.support import example
from tests.support.etm import Encoder
from tests.support.harness import (
    ROOT,
    Argument,
    Json,
    corpus,
    gap_counts,
    run,
    run_json,
    run_tool,
    scratch,
)
from tests.support.perfdata import PerfData


def answers(path: Path, *options: Argument) -> list[Json]:
    return [run_json("report", "-i", path, "--sort", "dso,symbol,srcline", *options),
            run_json("info", "-i", path, *options)]


def archive(path: Path, *options: Argument) -> Path:
    output = scratch() / "run.archive"
    run("archive", "-i", path, "-o", output, *options)
    return output


def loop_of(program: Path) -> Path:
    trace = Encoder()
    example.loop(trace, 3)
    return example.record(trace, path=program)


def copy_of_example() -> Path:
    return Path(shutil.copy(example.program(), scratch()))


class Archives(unittest.TestCase):
    def check(self, path: Path, gone: list[Path], *options: Argument) -> Path:
        """The archive answers as the recording did, once the folders `gone` are removed."""
        expected = answers(path, *options)
        self.assertGreater(expected[0]["ledger"]["instructions"], 0)
        made = archive(path, *options)
        for folder in gone:
            shutil.rmtree(folder)
        self.assertEqual(answers(made), expected)
        return made

    def test_program_with_a_separate_debug_file(self) -> None:
        program = copy_of_example()
        for step in (["--only-keep-debug", "example", "example.debug"],
                     ["--strip-all", "--add-gnu-debuglink=example.debug", "example"]):
            run_tool("aarch64-linux-gnu-objcopy", *step, cwd=program.parent)
        path = loop_of(program)
        made = self.check(path, [path.parent, program.parent])
        self.assertIn("work", [row["symbol"] for row in answers(made)[0]["rows"]])
        self.assertEqual(stat.S_IMODE(made.stat().st_mode), 0o600)
        self.assertEqual(archive(made).read_bytes(), made.read_bytes())

    def test_code_found_by_options(self) -> None:
        for option, folder in (("--code", "deep/down"), ("--symfs", "opt")):
            with self.subTest(option):
                root, recording = scratch(), PerfData()
                (root / folder).mkdir(parents=True)
                shutil.copy(example.program(), root / folder)
                shutil.copy(example.program(), root / "unrelated")
                recording.mmap("/opt/example", example.TEXT, 0x1000, 0x10000)
                trace = Encoder()
                example.loop(trace, 3)
                recording.trace(bytes(trace.data))
                made = self.check(recording.write(scratch() / "p"), [root], option, root)
                self.assertNotIn(b"unrelated", made.read_bytes())

    def test_snapshot_and_directory(self) -> None:
        folder = scratch() / "snapshot"
        shutil.copytree(corpus("opencsd/snapshots/juno_r1_1"), folder)
        self.check(folder, [folder])
        folder.mkdir()
        shutil.copy(example.record_loop(), folder / "data")
        self.check(folder, [folder])

    def test_piped_recording(self) -> None:
        path, made = example.record_loop(), scratch() / "piped"
        run("archive", "-i", "-", "-o", made, stdin=path.read_bytes())
        self.assertEqual(answers(made)[0], answers(path)[0])

    def test_an_archive_in_a_pipe_is_named(self) -> None:
        result = run(
            "report", "-i", "-", stdin=archive(example.record_loop()).read_bytes(), status=1
        )
        self.assertIn("is an archive, which cannot be read from a pipe", result.stderr)

    def test_nothing_outside_is_read_unless_it_is_named(self) -> None:
        program = copy_of_example()
        path = loop_of(program)
        program.unlink()
        made = archive(path)
        shutil.copy(example.program(), program)
        self.assertEqual(gap_counts(answers(path)[0]), {})
        self.assertIn("missing_code", gap_counts(answers(made)[0]))
        self.assertEqual(answers(made, "--code", program.parent)[0], answers(path)[0])

    def test_a_file_that_is_not_code_is_left_out(self) -> None:
        notes = scratch() / "notes"
        notes.write_text("not for others")
        path = loop_of(notes)
        made = archive(path)
        self.assertNotIn(b"not for others", made.read_bytes())
        self.assertEqual(answers(made), answers(path))

    def test_damage_is_named(self) -> None:
        whole, path = archive(example.record_loop()).read_bytes(), scratch() / "bad"
        for size in (9, 13, 40, len(whole) // 2, len(whole) - 1):
            path.write_bytes(whole[:size])
            self.assertIn("cut short or damaged", run("report", "-i", path, status=1).stderr)
        for at in range(12, len(whole), len(whole) // 12):
            path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1:])
            result = run("report", "-i", path, "--strict", status=None)
            self.assertNotEqual(result.status, 0)
            self.assertIn("damaged", result.stderr + result.stdout)
        path.write_bytes(whole[:8] + b"\3" + whole[9:])
        self.assertIn("version 3", run("report", "-i", path, status=1).stderr)

    def test_inputs_are_not_overwritten(self) -> None:
        program = copy_of_example()
        path = loop_of(program)
        for victim, words in (path, "is an input"), (program, "is a program"):
            before = victim.read_bytes()
            result = run("archive", "-i", path, "-o", victim, status=2)
            self.assertIn(words, result.stderr)
            self.assertEqual(
                (victim.read_bytes(), list(victim.parent.iterdir())), (before, [victim])
            )

    def test_version_1_opens(self) -> None:
        rows = run_json("report", "-i", ROOT / "tests/data/version-1.archive")["rows"]
        self.assertEqual({row["symbol"]: row["instructions"] for row in rows},
                         {"_start": 11, "work": 6, "tail": 6})
