"""Runs the C and Python test files side by side, each in its own process, and counts the results.

usage: python3 -m tests.run [WORD]... [-WORD]...

Only the files whose names hold one of the words, and none of those with a minus.
"""

import contextlib
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from tests.support.guest import CACHE_ENVIRONMENT, packages
from tests.support.harness import (BUILD, HOST_SIGHTLINE, PATIENCE, ROOT, environment, in_ci,
                                   run_tool)

TIMEOUT_SECONDS = 900 * PATIENCE

PLAN = re.compile(r"^1\.\.(\d+)$", re.MULTILINE)
RESULT = re.compile(r"^(ok|not ok) \d+ - .*?(?: # SKIP (.*))?$", re.MULTILINE)


@dataclass(frozen=True)
class Outcome:
    passed: int
    failed: int
    skip_reasons: list[str]
    output: str


def judge(output: str, status: int, may_skip: bool) -> Outcome:
    """Counts a file's TAP. A file that dies, ends early or holds no test is a failure."""
    results = RESULT.findall(output)
    plan = PLAN.search(output)
    skips = [reason for _, reason in results if reason]
    failed = sum(verdict == "not ok" for verdict, _ in results)
    passed = len(results) - failed - len(skips)
    if skips and not may_skip:
        failed, skips = failed + len(skips), []
        output += "CI must not skip these tests\n"
    if not failed and (status or not results or not plan or int(plan[1]) != len(results)):
        failed = 1
        output += f"ended with status {status} after {len(results)} tests\n"
    return Outcome(passed, failed, skips, output)


def run_file(source: Path) -> tuple[Outcome, float]:
    """The outcome of a test file, and how many seconds it took."""
    is_python = source.suffix == ".py"
    module = ".".join(source.with_suffix("").parts)
    program = BUILD / "tests" / source.stem
    command = [sys.executable, "-m", "tests.support.tap", module] if is_python else [str(program)]
    if not is_python and not program.exists():
        return Outcome(0, 1, [], f"{program} is not built; run scripts/test\n"), 0
    start = time.monotonic()
    with subprocess.Popen(command, cwd=ROOT, env=environment(CACHE_ENVIRONMENT),
                          stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          errors="backslashreplace", start_new_session=True) as process:
        try:
            output = process.communicate(timeout=TIMEOUT_SECONDS)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            output = f"{process.communicate()[0]}stopped after {TIMEOUT_SECONDS} s\n"
    # The Python harness itself refuses, in CI, to skip for a missing tool or corpus.
    return judge(output, process.returncode, is_python or not in_ci()), time.monotonic() - start


def is_chosen(name: str, words: list[str]) -> bool:
    wanted = [word for word in words if not word.startswith("-")]
    return (any(word in name for word in wanted or [""])
            and not any(word[1:] in name for word in words if word not in wanted))


def provide_emulator() -> None:
    """Where the system's QEMU is of no use, each test file would fetch one for itself."""
    methods = run_tool(HOST_SIGHTLINE, "doctor", "--format", "json").json()["methods"]
    if shutil.which("qemu-aarch64") and not any(
            method["works"] for method in methods if method["name"] == "emulator"):
        with contextlib.suppress(unittest.SkipTest):
            os.environ["PATH"] = f"{packages('qemu-user', host=True)}/usr/bin:{os.environ['PATH']}"


def main(words: list[str]) -> int:
    found = [*ROOT.glob("tests/cli/test_*.py"), *ROOT.glob("tests/unit/test_*.c")]
    sources = [path.relative_to(ROOT) for path in sorted(found) if is_chosen(path.name, words)]
    # One file boots the boards while other tests run. The rest would only wait for it.
    sources.sort(key=lambda path: (path.stem != "test_board", "board" in path.stem.split("_")))
    if not sources:
        print(f"no test file is named like {' or '.join(words)}", file=sys.stderr)
        return 2
    provide_emulator()
    passed = failed = 0
    skips: Counter[str] = Counter()
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    jobs = {pool.submit(run_file, source): source for source in sources}
    try:
        for job in as_completed(jobs):
            outcome, seconds = job.result()
            count = outcome.passed + outcome.failed + len(outcome.skip_reasons)
            print(f"{'FAIL' if outcome.failed else 'ok':4} {jobs[job]} "
                  f"({count} tests, {seconds:.1f} s)", flush=True)
            if outcome.failed:
                print(re.sub(r"^ok (?!.*# SKIP).*\n", "", outcome.output, flags=re.MULTILINE))
            passed += outcome.passed
            failed += outcome.failed
            skips.update(outcome.skip_reasons)
    finally:
        pool.shutdown(cancel_futures=True)
    for reason, count in skips.items():
        print(f"skipped ({count}): {reason}")
    print(f"{passed} passed, {failed} failed, {skips.total()} skipped")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
