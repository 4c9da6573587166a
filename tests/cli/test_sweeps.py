"""Each allocation failing in turn, every truncation, and seeded damage."""

import os
import struct
import unittest

from tests.support import example, mutations, repeat, subjects
from tests.support.etm import Encoder
from tests.support.harness import Argument, gap_counts, run, scratch
from tests.support.subjects import Subject, changed, subject


class Allocations(unittest.TestCase):
    def sweep(self, *arguments: Argument, first: int = 1) -> None:
        whole = repeat.run(*arguments)
        self.assertEqual(whole.status, 0, whole.stderr)
        failures = 0
        for failing in range(first, whole.allocations + 1):
            outcome = repeat.run(*arguments, failing=failing)
            if outcome.answer() == whole.answer():
                continue
            failures += 1
            self.assertEqual(outcome.status, 1, f"allocation {failing} changes the answer")
            self.assertIn("out of memory", outcome.stderr, f"allocation {failing}")
            self.assertIn(outcome.files, ({}, whole.files), f"allocation {failing}")
        self.assertGreater(failures, 0)

    def test_every_command_on_every_kind_of_recording(self) -> None:
        for name in subjects.NAMES:
            # All commands open the recording alike, so only the first is swept from the start.
            opening = repeat.run("archive", "-o", "", *subject(name).options)
            self.assertIn("cannot write to ''", opening.stderr)
            for index, command in enumerate(subject(name).commands):
                with self.subTest(name, command=command):
                    self.sweep(*subject(name).arguments(command, "text" if index % 2 else "json"),
                               first=opening.allocations - 12 if index else 1)

    def test_merge(self) -> None:
        self.sweep("merge", "-o", repeat.output(), *subject("profile").files * 2)

    def test_replay(self) -> None:
        self.sweep("replay", "--gdb", "true", *subject("module").options)

    def test_probes(self) -> None:
        self.sweep("probes", subject("hits").files[1])

    def test_threads(self) -> None:
        trace = Encoder()
        example.loop(trace, 3)
        trace.data[:0] = bytes(1 << 19)
        self.sweep("report", "-j2", "-i", example.record(trace))


class Truncations(unittest.TestCase):
    def sweep(self, case: Subject, command: str = "report") -> None:
        """A cut is refused or leaves a gap, and what is counted was there in the whole."""
        arguments, path = case.arguments(command), case.files[0]
        content, whole = path.read_bytes(), repeat.run(*arguments).json()
        self.assertEqual(gap_counts(whole), {})
        field = "samples" if "samples" in whole["ledger"] else "instructions"
        most = {row["symbol"]: row[field] for row in whole["rows"]}
        self.addCleanup(path.write_bytes, content)
        for size in reversed(range(len(content))):
            os.truncate(path, size)
            outcome = repeat.run(*arguments)
            where = f"cut at {size} of {len(content)}: {outcome.stderr}"
            if outcome.status:
                self.assertEqual((outcome.status, outcome.stdout), (1, ""), where)
                self.assertRegex(outcome.stderr, "truncated|cut short" if size >= 8 else str(path),
                                 where)
                continue
            output = outcome.json()
            self.assertTrue(gap_counts(output), where)
            for row in output["rows"]:
                self.assertLessEqual(row[field], most.get(row["symbol"], 0), where)

    def test_trace(self) -> None:
        self.sweep(subject("plain"))

    def test_what_is_cut_off_is_measured(self) -> None:
        path = subject("plain").files[0]
        content = path.read_bytes()
        records_end = sum(struct.unpack_from("<QQ", content, 40))
        with changed(path, content[:records_end - 56]):
            ledger = repeat.run(*subject("plain").arguments("report")).json()["ledger"]
        for reason, share in (("file_truncated", 0), ("trace_missing", 0.7)):
            gaps = [gap for gap in ledger["gaps"] if gap["reason"] == reason]
            self.assertEqual(sum(gap["bytes"] for gap in gaps), 56)
            self.assertAlmostEqual(sum(gap["share"] or 0 for gap in gaps), share)
        self.assertEqual(ledger["trace_bytes"], 24)

    def test_samples(self) -> None:
        self.sweep(subject("samples"))

    def test_probe_hits(self) -> None:
        self.sweep(subject("hits"), "report --sort symbol")

    def test_archive(self) -> None:
        path = scratch() / "run.archive"
        run("archive", "-o", path, *subject("sink_dump").options)
        self.sweep(Subject([path], ["-i", path], []))

    def test_profile(self) -> None:
        self.sweep(subject("profile"))

    def test_jitdump(self) -> None:
        self.sweep(subject("jitdump"))


class Mutations(unittest.TestCase):
    def test_damage_is_read_or_refused(self) -> None:
        statuses = {mutations.run_seed(seed) for seed in range(400)}
        self.assertLessEqual({0, 1}, statuses)
