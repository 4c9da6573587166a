"""Reading part of a recording, and going backwards: each against the whole listing."""

import functools
import re
import shutil
import unittest
from pathlib import Path

from tests.support import emulate, probes, samples
from tests.support.contests import LARGE_BYTES, begin, reload_inside
from tests.support.harness import (BUILD, Argument, Json, corpus, gap_counts, need_feature,
                                   need_tool, run, run_json, run_tool, scratch)
from tests.support.work import work

# For each shape of recording: how it is recorded, and how many threads run.
SHAPES: dict[str, tuple[list[Argument], int]] = {
    "no timestamps": (["--per-thread"], 2),
    "single stream": (["--per-thread", "-e", "cs_etm/cycacc,timestamp,retstack/u"], 1),
    "per-CPU buffers": (["-a", "--time-slice", 300_000, "-e", "cs_etm/cycacc,timestamp/u"], 3),
    "shared sink": (["-a", "-e", "cs_etm/@tmc_etr0,cycacc,timestamp/u"], 3),
    "dense": (["--ete", "-e", "cs_etm/timestamp=1/u"], 2),
}
# Rounds of long_run.c that make about 300 KB of trace, and 4 MB.
SMALL, LARGE = 120, 1600


@functools.cache
def recorded(shape: str, rounds: int) -> Path:
    need_tool("qemu-aarch64")
    options, threads = SHAPES[shape]
    path = scratch() / "perf.data"
    each = rounds // sum(range(threads + 1)) // (3 if shape == "dense" else 1)
    run("record", "--emulate", "-o", path, *options, "--",
        emulate.build("long_run.c", "-pthread"), threads, each)
    return path


def seek(path: Path, *options: Argument) -> Json:
    """Fails unless every way through the recording gives the rows of the whole listing."""
    return run_tool(BUILD / "tests" / "seek", *options, path).json()


def ask(question: str, path: Path) -> list[Json]:
    answers: list[Json] = run_tool(BUILD / "tests" / "ask", question, path).json()["answers"]
    return answers[:-1]


def lines(path: Path, *options: Argument) -> list[bytes]:
    return run("script", "-i", path, *options).stdout_bytes.splitlines()


class Cursors(unittest.TestCase):
    def assert_skips(self, path: Path, *options: Argument, rows: int = 1000) -> None:
        found = seek(path, *options)
        self.assertTrue(found["skips"])
        self.assertGreater(found["rows"], rows)

    def test_every_shape_gives_the_whole_listing(self) -> None:
        for shape in SHAPES:
            with self.subTest(shape):
                path = recorded(shape, SMALL)
                self.assert_skips(path)
                self.assert_skips(path, "-r", *([] if shape == "no timestamps" else
                                                ["-T", "0%-3%,40%-45%,97%-100%"]))

    def test_one_thread(self) -> None:
        for shape in ("no timestamps", "per-CPU buffers"):
            path = recorded(shape, SMALL)
            rows = run_json("report", "--sort", "tid", "-i", path)["rows"]
            self.assert_skips(path, "-t", rows[-2]["tid"])

    def test_a_thread_that_sleeps_while_others_run(self) -> None:
        for shape in ("per-CPU buffers", "dense"):
            path = recorded(shape, SMALL)
            rows = run_json("report", "--sort", "tid", "-i", path)["rows"]
            self.assert_skips(path, "-t", min(row["tid"] for row in rows))

    def test_contested_code_far_into_a_fragment(self) -> None:
        data = begin()
        reload_inside(data, timed=True, lead_bytes=LARGE_BYTES)
        self.assert_skips(data.write(scratch() / "perf.data"), "-r")

    def test_real_captures(self) -> None:
        for name in ("juno_r1_1", "juno-ret-stck", "juno-uname-001"):
            with self.subTest(name):
                self.assert_skips(corpus("opencsd/snapshots/" + name), "-r")

    def test_protocols_that_libopencsd_decodes(self) -> None:
        need_feature("opencsd")
        self.assertGreater(seek(corpus("opencsd/snapshots/TC2"))["rows"], 1000)

    def test_the_index_gives_up_where_time_runs_backwards(self) -> None:
        folder = scratch() / "twice"
        shutil.copytree(corpus("opencsd/snapshots-ete/ts_marker"), folder,
                        copy_function=shutil.copyfile)
        for file in folder.glob("session*.bin"):
            file.write_bytes(file.read_bytes() * 3)
        self.assertFalse(seek(folder, "-r")["skips"])


class DecodedBytes(unittest.TestCase):
    def test_a_part_costs_a_part(self) -> None:
        for shape in SHAPES:
            path = recorded(shape, LARGE)
            questions: list[tuple[str, list[str]]] = [("first", []), ("last", [])]
            if shape != "no timestamps":
                questions += [(name, ["-T", "1%/40"]) for name in ("report", "events")]
            for question, options in questions:
                with self.subTest(shape=shape, question=question):
                    counts = work(path, question, options=["-k", *options])
                    self.assertLess(counts["decoded_bytes"], counts["trace_bytes"] / 5)
                    # Here the fragments at the edges, which are stripped of frames, are all of it.
                    self.assertLess(counts["demuxed_bytes"], 3 * counts["trace_bytes"])


class Command(unittest.TestCase):
    def test_last_top_and_reverse_are_slices(self) -> None:
        path = recorded("shared sink", 6)
        listings: list[list[Argument]] = [[], ["--ranges"], ["--symbols", "compare"]]
        for options in listings:
            whole = lines(path, *options)
            self.assertGreater(len(whole), 600)
            for count in (0, 1, 256, 600, 10**9):
                self.assertEqual(lines(path, "--last", count, *options),
                                 whole[max(len(whole) - count, 0):])
            self.assertEqual(lines(path, "--top", 300, *options), whole[:300])
            self.assertEqual(lines(path, "--reverse", *options), whole[::-1])
            self.assertEqual(lines(path, "--reverse", "--last", 9, *options), whole[::-1][:9])
            self.assertEqual(lines(path, "--last", 9, "--top", 2, *options), whole[-9:-7])
        self.assertEqual(run_json("script", "-i", path, "--last", 1)["ledger"],
                         run_json("script", "-i", path)["ledger"])

    def test_skipping_changes_no_row_and_shows_in_the_ledger(self) -> None:
        path = recorded("shared sink", LARGE)
        span = ["--time", "99.5%-100%"]
        whole = lines(path, "--strict", *span)
        self.assertEqual(lines(path, *span), whole)
        self.assertEqual(lines(path, "--last", 100), whole[-100:])
        self.assertEqual(lines(path, "--reverse", *span), whole[::-1])
        self.assertEqual(gap_counts(run_json("script", "-i", path, "--last", 1)), {"not_read": 1})

        all_read = run_json("report", "-i", path, "--time", "10%/4", "--strict")
        part = run_json("report", "-i", path, "--time", "10%/4")
        self.assertEqual((gap_counts(all_read), gap_counts(part)), ({}, {"not_read": 1}))
        for field in ("instructions", "cycles"):
            self.assertEqual(emulate.by_function(part, field), emulate.by_function(all_read, field))
        self.assertEqual(part["ledger"]["instructions"], emulate.by_function(part).total())
        self.assertAlmostEqual(sum(row["share"] for row in part["rows"]), 1, delta=0.02)
        self.assertEqual(run_json("script", "-i", path, "--last", 1, "--strict")["ledger"],
                         all_read["ledger"])

    def test_fragments_within_a_span_are_counted_alike(self) -> None:
        path = recorded("per-CPU buffers", LARGE)
        options: list[Argument] = ["-i", path, "--time", "5%-30%,32%-40%", "-s", "tid,cpu,sym"]
        part, all_read = run_json("report", *options), run_json("report", *options, "--strict")
        no_shares = {"share": 0, "cycle_share": 0}
        self.assertEqual([row | no_shares for row in part["rows"]],
                         [row | no_shares for row in all_read["rows"]])
        self.assertEqual(part["ledger"]["instructions"],
                         sum(row["instructions"] for row in part["rows"]))
        self.assertGreater(work(path, "report", options=["-k", "-T", "5%-30%"])["parts"], 3)

    def test_a_fragment_within_a_span_can_be_cut_among_threads(self) -> None:
        options: list[Argument] = ["-i", recorded("single stream", 4 * LARGE), "--time", "1%-99%"]
        self.assertEqual(run_json("report", *options, "-j4"), run_json("report", *options, "-j1"))

    def test_threads_change_no_byte(self) -> None:
        path = recorded("shared sink", SMALL // 2)
        listings: list[list[Argument]] = [[], ["--ranges"], ["--format", "json"],
                                          ["--reverse", "--top", 70_000]]
        for options in listings:
            one = run("script", "-i", path, "-j1", *options).stdout_bytes
            self.assertGreater(one.count(b"\n"), 65_000)
            for threads in (2, 5):
                self.assertTrue(run("script", "-i", path, "-j", threads, *options).stdout_bytes
                                == one, options)

    def test_listings_that_cannot_go_back_say_so(self) -> None:
        result = run("script", "-i", recorded("shared sink", 6), "--call-trace", "--last", 1,
                     status=2)
        self.assertIn("--last and --reverse are for", result.stderr)


class Library(unittest.TestCase):
    def test_bytes_and_lines_are_those_of_binutils(self) -> None:
        program = emulate.build("long_run.c", "-pthread")
        found = {answer["link_address"]: answer for answer in ask("describe", recorded("dense", 9))
                 if answer["path"] == str(program) and answer["symbol"] in ("run", "compare")}
        self.assertTrue(found)
        listing = run_tool("aarch64-linux-gnu-objdump", "-d", program).stdout
        for address, answer in found.items():
            self.assertRegex(listing, rf"\n +{address:x}:\t{answer['word']:08x} ")
            line = run_tool("aarch64-linux-gnu-addr2line", "-e", program, hex(address)).stdout
            self.assertEqual(f"{answer['file']}:{answer['line']}", re.split(r"\s", line)[0])

    def test_a_stopped_visit_is_not_complete(self) -> None:
        traced = scratch() / "perf.data"
        run("record", "--emulate", "-o", traced, "--",
            probes.build("probe_values", "-O2", arch="aarch64"))
        self.assertEqual(gap_counts(run_json("script", "--probes", "-i", traced)), {})
        self.assertEqual(ask("stop-hits", traced), ["not_read"])
        data = samples.Sampled(0)
        data.sample(0x1000)
        data.sample(0x1000)
        self.assertIn("not_read", ask("stop-samples", data.write(scratch() / "perf.data")))
