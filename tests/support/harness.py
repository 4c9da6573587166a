"""Running the command and other tools from a test, and finding what a test needs."""

import atexit
import functools
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import unittest
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("SIGHTLINE_BUILD", "build")
SIGHTLINE = BUILD / "sightline"
# The same, unless the tests run on the arm64 build: then SIGHTLINE starts an emulator.
HOST_SIGHTLINE = Path(os.environ.get("SIGHTLINE_HOST_COMMAND", SIGHTLINE))
CROSS = HOST_SIGHTLINE != SIGHTLINE
# Multiplies every time limit, for a slow or busy machine.
PATIENCE = float(os.environ.get("SIGHTLINE_PATIENCE", 10 if CROSS else 1))
CORPUS = ROOT / os.environ.get("SIGHTLINE_CORPUS", "../shared/corpus")

# Distinct from the command's own statuses, so that a report never passes for an expected failure.
SANITIZER_STATUS = 99

# After `&` or nohup these are ignored, which a recorder would inherit and respect. A handler
# that does nothing protects the tests as well, and is not inherited.
for _number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP:
    if signal.getsignal(_number) == signal.SIG_IGN:
        signal.signal(_number, lambda *_: None)

Argument = str | int | Path
Json = dict[str, Any]


@dataclass(frozen=True)
class Result:
    """What a finished command left behind."""

    status: int
    stdout_bytes: bytes
    stderr: str

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode(errors="backslashreplace")

    def json(self) -> Json:
        """Standard output as one JSON object, which must be valid UTF-8."""
        value: Json = json.loads(self.stdout_bytes.decode())
        return value


def in_ci() -> bool:
    return os.environ.get("CI") == "true"


def unavailable(reason: str) -> NoReturn:
    """Skips the test. CI is meant to have everything, so there it fails instead."""
    if in_ci():
        raise AssertionError(f"{reason}, and CI must not skip")
    raise unittest.SkipTest(reason)


def corpus(name: str = "") -> Path:
    """The path of a file or folder in the corpus of real recordings."""
    if not CORPUS.is_dir():
        unavailable("the corpus is absent (set SIGHTLINE_CORPUS)")
    return (CORPUS / name).resolve(strict=True)


def need_tool(name: str) -> str:
    """The path of a program that the test cannot do without."""
    return shutil.which(name) or unavailable(f"{name} is not installed")


def version_of(tool: str) -> tuple[int, ...]:
    """The first two numbers of the last version in the first line of `--version`."""
    line = run_tool(tool, "--version").stdout.splitlines()[0]
    return tuple(map(int, re.findall(r" (\d+)\.(\d+)", line)[-1]))


def need_native(reason: str) -> None:
    """Skips the test if the command runs under qemu-aarch64."""
    if CROSS:
        raise unittest.SkipTest(f"under qemu-aarch64, {reason}")


def need_feature(name: str) -> None:
    """Skips the test unless the build has an optional feature, such as "opencsd"."""
    if f"#define HAVE_{name.upper()} 1" not in (BUILD / "config.h").read_text():
        unavailable(f"this build has no {name}")


@functools.cache
def _scratch_root() -> Path:
    root = Path(tempfile.mkdtemp(prefix="sightline-test-")).resolve()
    atexit.register(shutil.rmtree, root, ignore_errors=True)
    (root / "home").mkdir()
    return root


def scratch() -> Path:
    """A new empty folder, removed when the tests end."""
    return Path(tempfile.mkdtemp(dir=_scratch_root()))


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """An environment in which nothing reads or fills the user's caches, such as ~/.debug."""
    personal = ("XDG_", "DEBUGINFOD_", "PERF_", "PAGER", "NO_COLOR")
    values = {name: value for name, value in os.environ.items() if not name.startswith(personal)}
    values["HOME"] = str(_scratch_root() / "home")
    values["LC_ALL"] = "C.UTF-8"
    values["ASAN_OPTIONS"] = f"exitcode={SANITIZER_STATUS}"
    values["LSAN_OPTIONS"] = f'print_suppressions=0:suppressions="{ROOT}/tests/support/leaks.supp"'
    values["UBSAN_OPTIONS"] = f"exitcode={SANITIZER_STATUS}:halt_on_error=1:print_stacktrace=1"
    return {**values, **(extra or {})}


def run_tool(
    program: str | Path,
    *arguments: Argument,
    status: int | None = 0,
    stdin: bytes = b"",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    timeout_seconds: float = 120,
) -> Result:
    """Runs a program, given by path or by name, and fails unless it exits with `status`.

    A `status` of None accepts any exit but a crash or a sanitizer's report.
    """
    command = [need_tool(program) if isinstance(program, str) else str(program)]
    command += map(str, arguments)
    done = subprocess.run(command, input=stdin, capture_output=True, cwd=cwd,
                          env=environment(env), timeout=timeout_seconds * PATIENCE, check=False)
    result = Result(done.returncode, done.stdout, done.stderr.decode(errors="backslashreplace"))
    crashed = result.status < 0 or result.status == SANITIZER_STATUS
    if crashed if status is None else result.status != status:
        raise AssertionError(f"{shlex.join(command)} exited with {result.status}\n{result.stderr}")
    return result


def run(
    *arguments: Argument,
    status: int | None = 0,
    stdin: bytes = b"",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    timeout_seconds: float = 120,
) -> Result:
    """Runs sightline, as run_tool() runs any program."""
    return run_tool(SIGHTLINE, *arguments, status=status, stdin=stdin, cwd=cwd, env=env,
                    timeout_seconds=timeout_seconds)


def run_json(command: str, *arguments: Argument, status: int | None = 0) -> Json:
    """Runs a sightline command with --format json, and parses what it prints."""
    return run(command, "--format", "json", *arguments, status=status).json()


def gap_counts(output: Json) -> dict[str, int]:
    """The gaps in the ledger of a command's JSON, as a count for each reason."""
    counts: dict[str, int] = {}
    for gap in output["ledger"]["gaps"]:
        counts[gap["reason"]] = counts.get(gap["reason"], 0) + gap["count"]
    return counts
