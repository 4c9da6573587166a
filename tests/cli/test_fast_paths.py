"""No result depends on a fast path, on the number of threads, or on the host's architecture."""

import functools
import hashlib
import random
import shutil
import unittest
from collections.abc import Callable
from pathlib import Path

from tests.support import emulate, guest
from tests.support.harness import (
    ROOT, Argument, corpus, gap_counts, need_tool, run, run_json, run_tool, scratch,
)

REPORT = ["report", "--format", "json", "--sort", "tid,cpu,dso,symbol,srcline"]
FRAME_SYNC = b"\xff\xff\xff\x7f"
# Enough for several threads to share one stream.
MIN_TRACE_BYTES = 600_000
RECORDINGS: dict[str, list[Argument]] = {
    "plain": [],
    "cycles": ["-e", "cs_etm/cycacc,cc_threshold=16,timestamp/u"],
    "return stack": ["--ete", "-e", "cs_etm/retstack/u"],
    "short records": ["-a", "--time-slice", 10_000, "-e", "cs_etm/cycacc/u"],
}


@functools.cache
def emulated(name: str) -> Path:
    need_tool("qemu-aarch64")
    program = emulate.build(str(ROOT / "bench/workloads/library.c"), "-pthread")
    path = scratch() / "perf.data"
    threads = 2 if name == "short records" else 1
    run("record", "--emulate", "-o", path, *RECORDINGS[name], "--", program, 2, threads)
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
        for threads, off in ((1, ""), (2, "-vector"), (3, "-paths"), (64, "")):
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
        for name in "cycles", "return stack":
            digests = set()
            for off in ("", "none"):
                ranges = run("script", "--ranges", "--top", 200_000, "-i", emulated(name),
                             env={"SIGHTLINE_FAST_PATHS": off}).stdout
                self.assertEqual(ranges.count("\n"), 200_000)
                digests.add(hashlib.sha256(ranges.encode()).digest())
            self.assertEqual(len(digests), 1, name)

    def test_the_arm64_build_agrees(self) -> None:
        arm64: list[Argument] = ["-L", guest.cross_libraries(), guest.cross_build()]
        for path in (emulated("cycles"), corpus("opencsd/snapshots/juno_r1_1")):
            for off in ("", "-vector"):
                with self.subTest(path=path, off=off):
                    theirs = run_tool("qemu-aarch64", *arm64, *REPORT, "-i", path, "-j2",
                                      env={"SIGHTLINE_FAST_PATHS": off})
                    self.assertEqual(theirs.json(), run(*REPORT, "-i", path).json())
