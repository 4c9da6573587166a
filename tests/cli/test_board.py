"""Recordings made through Linux's own drivers, by stock perf and by sightline, against the log."""

import unittest
from collections import Counter
from collections.abc import Iterator

from tests.support import probes
from tests.support.board import BOARDS, KERNEL_PAGE, Step, job_folder, program, step
from tests.support.harness import gap_counts, run_json, run_tool

TOOLS = "perf", "sightline"
MODES = "per-cpu", "per-thread", "all", "attached", "snapshot", "filtered", "kcore"
SPE_BOARDS = "trbe", "trbe-6.1"


def page_of(board: str, function: str) -> int:
    lines = run_tool("nm", program(board, "static-busy")).stdout.splitlines()
    return next(int(line.split()[0], 16) for line in lines if line.endswith(f" {function}"))


def ran_in(recorded: Step, page: int) -> Counter[int]:
    counts: Counter[int] = Counter()
    for row in recorded.rows:
        if row.page == page:
            counts[row.tid] += row.ran
    return counts


def busy_threads(board: str, recorded: Step) -> Counter[int]:
    """All that each thread of `busy` ran. No other program has code at its addresses."""
    ran = recorded.ran()
    return Counter({tid: ran[tid] for tid in ran_in(recorded, page_of(board, "first"))})


def repeated_records(recorded: Step) -> int:
    return sum(int(fact["value"].partition(",")[0])
               for fact in run_json("info", "-i", recorded.path)["facts"]
               if fact["name"] == "repeated AUX records")


class Modes(unittest.TestCase):
    def each(self, mode: str) -> Iterator[tuple[str, Step]]:
        return ((board, step(board, "modes", f"{tool}-{mode}"))
                for board in BOARDS for tool in TOOLS)

    def check(self, recorded: Step, expected: Counter[int], may_lose: bool = False) -> None:
        """No thread has more than `expected`, and none has less unless there is a gap."""
        # perf passes on the signal with which it ends its command, if the target ends first.
        self.assertIn(recorded.status, (0, 143) if "perf-attached" in recorded.path.name else (0,),
                      recorded.stderr)
        decoded, gaps = recorded.decoded(), gap_counts(recorded.report())
        self.assertFalse(decoded - expected)
        self.assertTrue(decoded)
        if not (may_lose and gaps):
            self.assertEqual((decoded, gaps), (expected, {}))

    def test_buffers_for_each_cpu(self) -> None:
        for board, recorded in self.each("per-cpu"):
            with self.subTest(path=recorded.path):
                threads = busy_threads(board, recorded)
                self.assertEqual(len(threads), 2)
                self.assertEqual(recorded.traced(), threads)
                self.check(recorded, threads, may_lose=board == "etr")

    def test_a_buffer_for_the_thread(self) -> None:
        for board, recorded in self.each("per-thread"):
            with self.subTest(path=recorded.path):
                self.check(recorded, busy_threads(board, recorded))

    def test_whole_cpus(self) -> None:
        for board, recorded in self.each("all"):
            with self.subTest(path=recorded.path):
                self.check(recorded, recorded.traced(), may_lose=True)
                self.assertEqual(len(busy_threads(board, recorded)), 2)

    def test_a_running_process(self) -> None:
        for board, recorded in self.each("attached"):
            with self.subTest(path=recorded.path):
                threads = busy_threads(board, recorded)
                self.assertEqual(len(threads), 2)
                self.check(recorded, threads, may_lose=board == "etr")

    def test_a_snapshot(self) -> None:
        for board, recorded in self.each("snapshot"):
            with self.subTest(path=recorded.path):
                self.check(recorded, busy_threads(board, recorded), may_lose=True)

    def test_a_filter(self) -> None:
        for board, recorded in self.each("filtered"):
            with self.subTest(path=recorded.path):
                self.check(recorded, ran_in(recorded, page_of(board, "first")))

    def test_the_kernel(self) -> None:
        for _, recorded in self.each("kcore"):
            with self.subTest(path=recorded.path):
                self.assertFalse(recorded.traced() - ran_in(recorded, KERNEL_PAGE))
                self.check(recorded, recorded.traced(), may_lose=True)

    def test_the_boards_perf_reads_each_of_our_files(self) -> None:
        for board in BOARDS:
            for mode in MODES:
                with self.subTest(board=board, mode=mode):
                    read = step(board, "modes", f"sightline-{mode}-read")
                    self.assertEqual(read.status, 0, read.stderr)
                    samples = len(read.stdout.split())
                    # perf skips a record of which a snapshot holds only a part.
                    if mode == "snapshot":
                        continue
                    recorded = step(board, "modes", f"sightline-{mode}")
                    decoded = recorded.decoded().total()
                    slack = decoded / 10 + 2000
                    self.assertGreaterEqual(1000 * samples, decoded - slack)
                    # It counts a record again each time that the shared ETR repeats it.
                    self.assertLessEqual(1000 * samples,
                                         decoded * (1 + repeated_records(recorded)) + slack)

    def test_a_thread_that_moves_between_cpus_with_its_buffer(self) -> None:
        for board in BOARDS:
            with self.subTest(board):
                recorded, read = (step(board, "modes", f"sightline-moved{end}")
                                  for end in ("", "-read"))
                expected = busy_threads(board, recorded).total()
                self.assertEqual(recorded.decoded("--dsos", "static-busy").total(), expected)
                self.assertEqual(read.status, 0, read.stderr)
                self.assertGreaterEqual(1000 * len(read.stdout.split()), 0.9 * expected - 2000)

    def test_the_kernel_gave_no_warning(self) -> None:
        for board in BOARDS:
            self.assertNotIn("WARNING", (job_folder(board, "modes") / "dmesg").read_text())


class Terms(unittest.TestCase):
    def test_they_change_no_count(self) -> None:
        for name in "timestamp", "branch_broadcast":
            recorded = step("etr", "terms", name)
            for decoder in "native", "opencsd":
                self.assertEqual(recorded.decoded("--strict", "--decoder", decoder),
                                 busy_threads("etr", recorded))
        self.assertIn("cycles", step("etr", "terms", "timestamp").report()["ledger"])

    def test_strobing_traces_a_window_now_and_then(self) -> None:
        recorded = step("etr", "terms", "autofdo")
        self.assertEqual(recorded.decoded(), recorded.traced())
        self.assertLess(0, recorded.traced().total())
        self.assertLess(recorded.traced().total(), busy_threads("etr", recorded).total() * 0.75)


class Samples(unittest.TestCase):
    def test_spe_names_the_members_that_two_threads_write(self) -> None:
        for board in SPE_BOARDS:
            for tool in TOOLS:
                with self.subTest(board=board, tool=tool):
                    output = run_json("data", "-i", step(board, "samples", f"{tool}-spe").path,
                                      "--sort", "expression,tid")
                    rows = [row for row in output["rows"]
                            if (row["expression"] or "").startswith("conn.")]
                    self.assertEqual([row["expression"] for row in rows],
                                     ["conn.received", "conn.sent"])
                    self.assertNotEqual(rows[0]["tid"], rows[1]["tid"])
                    # A load and a store in each round, of which one in 256 + 127.5 is sampled.
                    for row, rounds in zip(rows, (100_000, 50_000)):
                        self.assertAlmostEqual(row["samples"] * 383.5 / (2 * rounds), 1, delta=0.3)
                    # They also share the barrier that keeps them in step.
                    self.assertEqual({row["expression"] for row in output["shared_lines"]
                                      if row["variable"] != "turn"},
                                     {"conn.received", "conn.sent"})

    def test_the_boards_perf_finds_as_many_samples_in_our_file(self) -> None:
        for board in SPE_BOARDS:
            ledger = run_json("data", "-i", step(board, "samples", "sightline-spe").path)["ledger"]
            lines = step(board, "samples", "sightline-spe-read").stdout.splitlines()
            self.assertEqual((ledger["samples"], ledger["gaps"]), (len(lines), []))

    def test_probes_have_the_values_that_were_passed(self) -> None:
        for board in SPE_BOARDS:
            ours, perfs = (step(board, "samples", f"{tool}-probes") for tool in TOOLS[::-1])
            self.assertEqual(len(probes.passed(ours.stdout)), 23)
            self.assertEqual(probes.hits(ours.path), probes.passed(ours.stdout))
            self.assertEqual(probes.hits(perfs.path), [hit for hit in probes.passed(perfs.stdout)
                                                       if hit[0] in ("n12", "narrow", "globals")])

    def test_probes_are_found_in_a_trace(self) -> None:
        for board in SPE_BOARDS:
            recorded = step(board, "samples", "traced-probes")
            rows = run_json("script", "-i", recorded.path, "--probes")["rows"]
            self.assertEqual([row["event"].partition(":")[2] for row in rows],
                             [name for name, _ in probes.passed(recorded.stdout)])
