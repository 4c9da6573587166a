"""Profiles: what they keep of a recording, and how they add up."""

import functools
import os
import random
import re
import shutil
import unittest
from collections import Counter
from pathlib import Path

from tests.support import emulate, example
from tests.support.harness import (BUILD, ROOT, SIGHTLINE, Argument, gap_counts, need_tool, run,
                                   run_json, run_tool, scratch, unavailable)

MANUAL = ROOT / "docs/fleets.md"
SYSTEM_PYTHON = "/usr/bin/python3"
CLUSTER = """
import subprocess, sys
from distributed import LocalCluster

if __name__ == "__main__":
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None,
                      local_directory=".") as cluster:
        subprocess.run([sys.executable, "fleet.py", cluster.scheduler_address, *sys.argv[1:]],
                       check=True)
"""


def export(form: str, path: Path, *options: Argument) -> Path:
    output = scratch() / "out"
    run("export", "--to", form, "-i", path, "-o", output, *options)
    return output


def merge(*profiles: Path) -> Path:
    output = scratch() / "sum"
    run("merge", "-o", output, *profiles)
    return output


def counts(path: Path) -> Counter[str]:
    total: Counter[str] = Counter()
    for row in run_json("report", "-i", path)["rows"]:
        total[row["symbol"]] += row["instructions"]
    return total


@functools.cache
def with_cycles() -> Path:
    return emulate.record([emulate.build("profiled.c")], "-e", "cs_etm/cycacc/u").path


class Fleets(unittest.TestCase):
    def test_a_profile_answers_as_its_recording(self) -> None:
        profile = export("profile", with_cycles())
        for command in (["report"], ["report", "--sort", "srcline"], ["annotate", "main"]):
            self.assertEqual(run_json(*command, "-i", profile),
                             run_json(*command, "-i", with_cycles()))
        for form in ("llvm", "autofdo", "lcov", "profile"):
            self.assertEqual(export(form, profile).read_bytes(),
                             export(form, with_cycles()).read_bytes())
        self.assertEqual(run_json("info", "-i", profile)["ledger"],
                         run_json("info", "-i", with_cycles())["ledger"])

    def test_any_order_and_grouping_give_the_same_bytes(self) -> None:
        recordings = [example.record_loop(2), example.record_threads(), with_cycles(),
                      example.record_missing_files(3), example.record_missing_files(2)]
        profiles = [export("profile", path) for path in recordings]
        whole, chance = merge(*profiles), random.Random(9)
        for _ in range(4):
            pile = list(profiles)
            while len(pile) > 1:
                chance.shuffle(pile)
                size = chance.randint(2, 3)
                pile[:size] = [merge(*pile[:size])]
            self.assertEqual(pile[0].read_bytes(), whole.read_bytes())
        self.assertEqual(counts(whole), sum(map(counts, recordings), Counter()))
        self.assertEqual(gap_counts(run_json("report", "-i", whole)), {"missing_code": 5})
        self.assertIn("the sum has none", run("merge", "-o", whole, *profiles).stderr)

    def test_one_build_at_two_paths_is_one_binary(self) -> None:
        program = emulate.build("profiled.c", "-static")
        copies = sorted(Path(shutil.copy(program, scratch())) for _ in range(2))
        total = merge(*(export("profile", emulate.record([copy]).path) for copy in copies))
        for copy in copies:
            copy.unlink()
        rows = run_json("report", "-i", total)["rows"]
        self.assertEqual({row["dso"] for row in rows}, {str(copies[0])})
        self.assertIn("common", [row["symbol"] for row in rows])
        self.assertIn("ELF file",
                      run("export", "--to", "llvm", "-i", total, "-o", "-", status=1).stderr)
        self.assertRegex(export("llvm", total, "--code", program.parent).read_text(),
                         r"(?m)^common:\d+:1992$")

    def test_the_batch_in_the_manual(self) -> None:
        need_tool("parallel")
        folder = scratch()
        for rounds in range(1, 5):
            shutil.copy(example.record_loop(rounds), folder / f"host {rounds}.data")
        script = re.findall(r"(?m)^    (.*)$", MANUAL.read_text().partition("```")[0])
        result = run_tool("sh", "-ec", "\n".join(script), cwd=folder,
                          env={"PATH": f"{BUILD}:{os.environ['PATH']}"})
        self.assertIn("78 instructions", result.stdout)

    def test_the_cluster_job_in_the_manual_outlives_a_worker(self) -> None:
        if run_tool(SYSTEM_PYTHON, "-c", "import distributed", status=None).status:
            unavailable("python3-distributed is not installed")
        folder = scratch()
        recordings = [example.record_loop(rounds) for rounds in range(1, 7)]
        (folder / "fleet.py").write_text(MANUAL.read_text().split("```python")[1].split("```")[0])
        (folder / "cluster.py").write_text(CLUSTER)
        # The first worker to merge dies, with the profiles that it holds.
        (folder / "sightline").write_text(
            '#!/bin/sh\n'
            f'if [ "$1" = merge ] && mkdir {folder}/killed; then kill -9 $PPID; exit 1; fi\n'
            f'exec {SIGHTLINE} "$@"\n')
        (folder / "sightline").chmod(0o755)
        run_tool(SYSTEM_PYTHON, "cluster.py", "fleet.sum", *recordings, cwd=folder,
                 env={"PATH": f"{folder}:{os.environ['PATH']}"}, timeout_seconds=200)
        self.assertTrue((folder / "killed").exists())
        self.assertEqual((folder / "fleet.sum").read_bytes(),
                         merge(*(export("profile", path) for path in recordings)).read_bytes())

    def test_what_a_profile_cannot_tell_is_refused(self) -> None:
        profile = export("profile", example.record_loop())
        for command in (["script"], ["report", "--sort", "tid"], ["report", "--time", "0%-50%"],
                        ["dump"], ["report", "--probes"], ["report", "-g"],
                        *(["export", "--to", form, "-o", "-"]
                          for form in ("perf", "perfetto"))):
            self.assertRegex(run(*command, "-i", profile, status=1).stderr,
                             f"^sightline: {re.escape(str(profile))}: is a profile")

    def test_viewers_of_stacks_get_each_function_alone(self) -> None:
        profile = export("profile", example.record_loop())
        fleet = merge(profile, profile)
        self.assertEqual(export("folded", fleet).read_text(),
                         "example;_start 22\nexample;tail 12\nexample;work 12\n")
        text = run_tool("go", "tool", "pprof", "-top", "-symbolize=none",
                        export("pprof", fleet)).stdout
        self.assertEqual(re.findall(r"^ *(\d+) .* (\w+)$", text, re.MULTILINE),
                         [("22", "_start"), ("12", "tail"), ("12", "work")])

    def test_bad_input_is_named_and_nothing_is_written(self) -> None:
        good = export("profile", example.record_loop())
        whole, bad = good.read_bytes(), scratch() / "bad"
        for data, cause in ((whole[:-1], "cut short"), (whole[:10], "cut short"),
                            (whole[:30] + bytes([whole[30] ^ 1]) + whole[31:], "damaged"),
                            (whole[:8] + b"\3" + whole[9:], "version 3"), (b"", "not a profile"),
                            (example.record_loop().read_bytes(), "not a profile")):
            bad.write_bytes(data)
            self.assertIn(cause,
                          run("merge", "-o", bad.with_name("sum"), good, bad, status=1).stderr)
            self.assertEqual(list(bad.parent.iterdir()), [bad])
        run("merge", good, status=2)

    def test_version_1_opens(self) -> None:
        path = ROOT / "tests/data/version-1.profile"
        self.assertEqual(counts(merge(path, path)), {"_start": 22, "work": 12, "tail": 12})
