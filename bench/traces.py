"""The benchmark's traces. Each is made once, under the build folder."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.measure import DATA, run_once
from tests.support.guest import packages
from tests.support.harness import CORPUS, ROOT, SIGHTLINE, Argument

SOURCES = ROOT / "bench" / "workloads"
REAL_CAPTURE = CORPUS / "opencsd/snapshots/bugfix-exact-match"


@dataclass(frozen=True)
class Workload:
    name: str
    # What follows `record --emulate`, for some amount of work.
    arguments: Callable[[int], list[Argument]]
    # The amounts that give about 10 MB, and a little over 100 MB.
    small: int
    large: int

    def trace(self, amount: int) -> Path:
        path = DATA / f"{self.name}-{amount}.data"
        if not path.exists():
            print(f"recording {path.name}", file=sys.stderr, flush=True)
            run_once(SIGHTLINE, "record", "--emulate", "-o", path, *self.arguments(amount))
        return path


def _program(name: str) -> Path:
    path = DATA / name
    if not path.exists():
        DATA.mkdir(parents=True, exist_ok=True)
        flags = ["-O2", "-D_GNU_SOURCE", "-pthread"]
        source = SOURCES / f"{name}.c"
        subprocess.run(["aarch64-linux-gnu-gcc", *flags, "-o", path, source], check=True)
    return path


def _library(rounds: int) -> list[Argument]:
    return ["--", _program("library"), rounds]


def _interpreter(rounds: int) -> list[Argument]:
    root = packages("lua5.4", depends=True)
    return ["--sysroot", root, "--", root / "usr/bin/lua5.4", SOURCES / "interpreter.lua", rounds]


def _compiler(functions: int) -> list[Argument]:
    """With no functions to optimise, it compiles one plainly, which is the least it can do."""
    root = packages("cpp-12", depends=True)
    template = (SOURCES / "function.c.in").read_text()
    source = DATA / f"functions-{functions}.c"
    DATA.mkdir(parents=True, exist_ok=True)
    source.write_text("".join(template.replace("@", str(n + 1)) for n in range(functions or 1)))
    compiler = root / "usr/lib/gcc/aarch64-linux-gnu/12/cc1"
    flags = ["-quiet", "-nostdinc", "-O2" if functions else "-O0", "-o", "/dev/null"]
    return ["--sysroot", root, "--", compiler, *flags, source]


def _loops(rounds: int) -> list[Argument]:
    return ["--", _program("loops"), rounds]


def _cycles(rounds: int) -> list[Argument]:
    return ["-e", "cs_etm/cycacc,timestamp/u", *_library(rounds)]


def _return_stack(rounds: int) -> list[Argument]:
    return ["-e", "cs_etm/retstack/u", *_library(rounds)]


def _cpu_wide(rounds: int) -> list[Argument]:
    return ["-a", "--time-slice", 10_000, *_library(rounds), 4]


LIBRARY = Workload("library", _library, 17, 170)
WORKLOADS = [
    LIBRARY,
    Workload("interpreter", _interpreter, 40, 410),
    Workload("compiler", _compiler, 0, 7),
    Workload("loops", _loops, 4_000, 41_000),
    Workload("cycles", _cycles, 15, 150),
    Workload("return stack", _return_stack, 30, 295),
    Workload("cpu-wide", _cpu_wide, 16, 160),
]


def repeated_capture(copies: int) -> Path:
    """The longest real capture, 1 MiB from a Juno board, joined to itself."""
    folder = DATA / f"capture-{copies}"
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        for file in REAL_CAPTURE.iterdir():
            repeats = copies if file.name == "cstrace.bin" else 1
            (partial / file.name).write_bytes(file.read_bytes() * repeats)
        partial.rename(folder)
    return folder


def trace_file(path: Path) -> Path:
    return path / "cstrace.bin" if path.is_dir() else path


def size_mb(path: Path) -> float:
    return trace_file(path).stat().st_size / 1e6
