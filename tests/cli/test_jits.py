"""Code that a JIT writes, overwrites and moves, checked against the emulator's log."""

import unittest
from collections import Counter

from tests.support.emulate import Recording, build, by_function, record
from tests.support.guest import packages
from tests.support.harness import Argument, Json, gap_counts, run, scratch

PER_THREAD = ("--per-thread", "-e", "cs_etm//u")
AS_HARDWARE = ("--no-capture", *PER_THREAD)


def jit(words: str, *options: Argument) -> Recording:
    return record([build("jit.c"), 60, *words.split()], *options)


def named_counts(report: Json) -> Counter[str]:
    counts: Counter[str] = Counter()
    for row in report["rows"]:
        if (row["symbol"] or "").startswith("kind_"):
            counts[row["symbol"]] += row["instructions"]
    return counts


def own_counts(recording: Recording) -> Counter[str]:
    """What the program says that it executed."""
    return Counter({name: int(count)
                    for name, count in map(str.split, recording.result.stdout.splitlines())})


class Jits(unittest.TestCase):
    def assert_equals_log(self, recording: Recording) -> Json:
        report = recording.report()
        self.assertEqual(gap_counts(report), {})
        # To the log, a JIT's code is in no file.
        rows = [{**row, "dso": None} if row["dso"].endswith(".dump") else row
                for row in report["rows"]]
        self.assertEqual(by_function({"rows": rows}), recording.log.by_function())
        self.assertTrue(recording.log.by_function()[None, None])
        return report

    def assert_named(self, words: str, *options: Argument) -> None:
        with self.subTest(words=words, options=options):
            recording = jit(words, *options)
            self.assertEqual(named_counts(self.assert_equals_log(recording)), own_counts(recording))

    def test_captured_bytes_alone(self) -> None:
        for words in ("", "flat", "flat flip"):
            with self.subTest(words=words):
                self.assert_equals_log(jit(words))

    def test_a_jitdump_names_captured_bytes(self) -> None:
        for words in ("dump", "dump flat sloppy", "dump twins", "dump flip spread"):
            self.assert_named(words, *PER_THREAD)

    def test_cache_flushes_order_a_jitdump(self) -> None:
        for words in ("dump", "dump flat", "dump twins", "dump flat flip", "dump spread"):
            self.assert_named(words, *AS_HARDWARE)
        self.assert_named("dump flat", "--no-capture", "-a", "--time-slice", "5000",
                          "-e", "cs_etm/timestamp/u")

    def test_writes_order_a_jitdump_when_the_return_stack_hides_flushes(self) -> None:
        self.assert_named("dump flat", "--no-capture", "--per-thread", "-e", "cs_etm/retstack/u")

    def test_trial_decoding_orders_a_jitdump(self) -> None:
        # A visit that a synchronisation point cuts may fit two versions. The loader reads the
        # environment, so its size moves those points.
        for size in range(0, 100, 10):
            recording = record([build("jit.c"), 60, "dump", "sloppy"], *AS_HARDWARE,
                               env={f"VARIABLE_{number}": "" for number in range(size)})
            report = recording.report()
            if not gap_counts(report):
                break
            self.assertIn(gap_counts(report), ({"ambiguous": 1}, {"ambiguous": 2}))
            self.assertLessEqual(named_counts(report), own_counts(recording))
        self.assertEqual(named_counts(self.assert_equals_log(recording)), own_counts(recording))

    def test_a_tie_is_ambiguous(self) -> None:
        report = jit("dump flat sloppy", *AS_HARDWARE).report()
        self.assertEqual(set(gap_counts(report)), {"ambiguous"})
        self.assertEqual(named_counts(report), {})

    def test_a_cut_or_missing_jitdump(self) -> None:
        recording = jit("dump spread", *AS_HARDWARE)
        (dump,) = recording.path.parent.glob("jit-*.dump")
        dump.write_bytes(dump.read_bytes()[:-3])
        self.assertIn("the jitdump is cut short", run("report", "-i", recording.path).stderr)
        self.assertEqual(own_counts(recording) - named_counts(recording.report()), {"kind_4": 11})
        dump.unlink()
        self.assertIn("the jitdump was not found", run("report", "-i", recording.path).stderr)

    def test_pcre2(self) -> None:
        root = packages("pcre2-utils", depends=True)
        patterns = scratch() / "patterns"
        patterns.write_text("".join(f"/(a|b{{{count}}})+c/jitverify\n    x{'b' * count}ac\n\n"
                                    for count in range(1, 20)))
        recording = record([f"{root}/usr/bin/pcre2test", "-q", patterns], "--sysroot", root)
        self.assertEqual(recording.result.stdout.count("(JIT)"), 19)
        self.assert_equals_log(recording)
