"""No result depends on a fast path, on the number of threads, or on the host's architecture."""

import functools
import hashlib
import random
import shutil
import unittest
from collections.abc import Callable
from pathlib import Path

from tests.support import contests, emulate, guest
from tests.support.etm import Encoder
from tests.support.harness import (
    ROOT, Argument, corpus, gap_counts, need_tool, run, run_json, run_tool, scratch,
)
from tests.support.work import work

REPORT = ["report", "--format", "json", "--sort", "tid,cpu,dso,symbol,srcline"]
FRAME_SYNC = b"\xff\xff\xff\x7f"
# Enough for several threads to share one stream.
MIN_TRACE_BYTES = 600_000
RECORDINGS: dict[str, list[Argument]] = {
    "plain": [],
    "cycles": ["-e", "cs_etm/cycacc,cc_threshold=16,timestamp/u"],
    "return stack": ["--ete", "-e", "cs_etm/retstack/u"],
    "dense": ["--ete", "-e", "cs_etm/cycacc,timestamp=1/u"],
    "speculating": ["--ete", "-e", "cs_etm/maxspec=0x78/u"],
    "shared sink": ["-a", "-e", "cs_etm/@tmc_etr0,timestamp=1/u"],
    "short records": ["-a", "--time-slice", 10_000, "-e", "cs_etm/cycacc/u"],
}


@functools.cache
def emulated(name: str) -> Path:
    need_tool("qemu-aarch64")
    program = emulate.build(str(ROOT / "bench/workloads/library.c"), "-pthread")
    path = scratch() / "perf.data"
    threads = 2 if "-a" in RECORDINGS[name] else 1
    rounds = 1 if name == "dense" else 2
    run("record", "--emulate", "-o", path, *RECORDINGS[name], "--", program, rounds, threads)
    return path


def changed(snapshot: str, change: Callable[[bytes], bytes]) -> Path:
    folder = scratch() / "snapshot"
    shutil.copytree(corpus(f"opencsd/snapshots/{snapshot}"), folder, copy_function=shutil.copyfile)
    trace = folder / "cstrace.bin"
    trace.write_bytes(change(trace.read_bytes()))
    return folder


def damage(data: bytes, seed: int) -> bytes:
    rng = random.Random(seed)
    damaged = bytearray(data)
    for _ in range(300):
        damaged[rng.randrange(len(damaged))] = rng.randrange(256)
    return bytes(damaged)


class FastPaths(unittest.TestCase):
    def check_reports_agree(self, path: Path) -> None:
        plain = run(*REPORT, "-i", path, "-j1", env={"SIGHTLINE_FAST_PATHS": "none"})
        self.assertGreater(plain.json()["ledger"]["trace_bytes"], MIN_TRACE_BYTES)
        self.assertGreater(plain.json()["ledger"]["instructions"], 0)
        for threads, off in ((1, ""), (1, "-avx512"), (2, "-vector"), (2, "-batches"),
                             (3, "-paths"), (64, "")):
            with self.subTest(threads=threads, off=off):
                fast = run(*REPORT, "-i", path, "-j", threads, env={"SIGHTLINE_FAST_PATHS": off})
                self.assertEqual(fast.stdout, plain.stdout)

    def test_emulated_recordings(self) -> None:
        for name in RECORDINGS:
            with self.subTest(name):
                self.check_reports_agree(emulated(name))

    def test_six_sources_in_one_buffer(self) -> None:
        self.check_reports_agree(changed("juno_r1_1", lambda data: data * 16))

    def test_damaged_trace(self) -> None:
        for seed in range(2):
            with self.subTest(seed=seed):
                path = changed("bugfix-exact-match", functools.partial(damage, seed=seed))
                self.assertIn("bad_packet", gap_counts(run_json("report", "-i", path)))
                self.check_reports_agree(path)

    def test_damaged_trace_with_the_return_stack(self) -> None:
        data, path = emulated("return stack").read_bytes(), scratch() / "perf.data"
        start, end = len(data) // 4, len(data) * 3 // 4
        path.write_bytes(data[:start] + damage(data[start:end], 0) + data[end:])
        self.assertIn("code_mismatch", gap_counts(run_json("report", "-i", path)))
        self.check_reports_agree(path)

    def test_a_cut_inside_a_frame_falls_back_to_one_thread(self) -> None:
        path = changed("bugfix-exact-match", lambda data: data[:160] + FRAME_SYNC + data[160:])
        self.assertEqual(run_json("report", "-j4", "-i", path)["ledger"]["instructions"], 7581461)

    def test_ranges_and_marks_come_in_the_same_order(self) -> None:
        for name in "cycles", "return stack", "dense", "speculating":
            digests = set()
            for off in ("", "none"):
                ranges = run("script", "--ranges", "--top", 200_000, "-i", emulated(name),
                             env={"SIGHTLINE_FAST_PATHS": off}).stdout
                self.assertEqual(ranges.count("\n"), 200_000)
                digests.add(hashlib.sha256(ranges.encode()).digest())
            self.assertEqual(len(digests), 1, name)

    def test_the_arm64_build_agrees(self) -> None:
        arm64: list[Argument] = ["-L", guest.cross_libraries(), guest.cross_build()]
        for path in (*map(emulated, ("cycles", "dense", "speculating")),
                     corpus("opencsd/snapshots/juno_r1_1")):
            for off in ("", "-vector"):
                with self.subTest(path=path, off=off):
                    theirs = run_tool("qemu-aarch64", *arm64, *REPORT, "-i", path, "-j2",
                                      env={"SIGHTLINE_FAST_PATHS": off})
                    self.assertEqual(theirs.json(), run(*REPORT, "-i", path).json())


class Work(unittest.TestCase):
    """How often the fast paths are left, for each MB. Some 500,000 packets make one."""

    def check(self, path: Path, most: dict[str, int], *options: Argument) -> None:
        counts = work(path, "report", options=options)
        for name, limit in most.items():
            with self.subTest(path=path, counter=name):
                self.assertLess(counts[name] * 1e6 / counts["trace_bytes"], limit)

    def test_every_kind_of_unit_stays_on_them(self) -> None:
        for name in RECORDINGS:
            with self.subTest(name):
                # These two go back to the general path at each record, and around each sync.
                slow = 25_000 if name in ("short records", "speculating") else 5_000
                self.check(emulated(name), {"slow_packets": slow, "path_misses": 15_000})

    def test_missing_code_stays_on_them(self) -> None:
        path, empty = emulated("plain"), scratch()
        self.assertIn("missing_code", gap_counts(run_json("report", "-i", path, "--symfs", empty)))
        self.check(path, {"slow_packets": 5_000, "path_misses": 15_000}, "-s", empty)

    def test_a_dense_recording_of_the_demo_takes_them(self) -> None:
        need_tool("qemu-aarch64")
        path = scratch() / "perf.data"
        run("record", "--emulate", "-e", "cs_etm/timestamp=1/u", "-o", path, "--",
            emulate.build(str(ROOT / "examples/words.c")))
        self.check(path, {"slow_packets": 5_000, "path_misses": 1_000})

    def test_paths_are_not_made_for_what_does_not_recur(self) -> None:
        """Thirty random branches, then a return, again and again."""
        skip_next, nop, ret = "400000b4", "1f2003d5", "c0035fd6"
        data, trace, rng = contests.begin(), Encoder(), random.Random(1)
        data.text_poke(contests.SHARED, bytes.fromhex((skip_next + nop) * 30 + ret))
        trace.start(contests.SHARED)
        for _ in range(5_000):
            trace.atoms("".join(rng.choices("EN", k=30)) + "E")
            trace.address(contests.SHARED)
        data.trace(bytes(trace.data))
        counts = work(data.write(scratch() / "perf.data"), "report")
        self.assertGreater(counts["path_misses"], 4_000)
        self.assertLess(counts["paths_made"], 100)
        self.assertLess(counts["slow_packets"], 100)

    def test_a_jit_is_searched_for_once_and_paths_cross_its_pieces(self) -> None:
        """A chain of 12 pieces runs in 200 fragments, between which other code is written."""
        to_next, ret = bytes.fromhex("10000014"), bytes.fromhex("c0035fd6")
        data, trace = contests.begin(), Encoder()
        for piece in range(12):
            data.text_poke(contests.SHARED + 64 * piece, to_next if piece < 11 else ret)
        trace.start(contests.SHARED)
        for _ in range(100):
            trace.atoms("E" * 12)
            trace.address(contests.SHARED)
        for fragment in range(200):
            data.text_poke(contests.SHARED + 0x1000 + 4 * fragment, ret)
            data.trace(bytes(trace.data))
        path = data.write(scratch() / "perf.data")
        self.assertEqual(run_json("report", "-i", path)["ledger"]["instructions"], 200 * 100 * 12)
        counts = work(path, "report")
        self.assertEqual(counts["space_searches"], 12)
        self.assertLess(counts["path_misses"], 20)
