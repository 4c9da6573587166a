"""The benchmark's traces. Each is made once, under the build folder."""

import json
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.measure import DATA, run_once
from tests.support.guest import packages
from tests.support.harness import CORPUS, ROOT, SIGHTLINE, Argument, Json

SOURCES = ROOT / "bench" / "workloads"
REAL_CAPTURE = CORPUS / "opencsd/snapshots/bugfix-exact-match"
CROSS_LIBRARIES = Path("/usr/aarch64-linux-gnu/lib")
# What stands here is removed once it has been recorded.
ABSENT = DATA / "absent"
ATTEMPTS = 5


@dataclass(frozen=True)
class Workload:
    name: str
    # What follows `record --emulate`, for some amount of work.
    arguments: Callable[[int], list[Argument]]
    # The amounts that give about 10 MB of trace, and over 50 MB.
    small: int
    large: int
    mode: str = "--emulate"

    def trace(self, amount: int) -> Path:
        path = DATA / f"{self.name}-{amount}.data"
        if not path.exists():
            print(f"recording {path.name}", file=sys.stderr, flush=True)
            self._record(amount, path)
        return path

    def _record(self, amount: int, path: Path) -> None:
        """A JVM's threads race, and some runs leave code that the report cannot tell apart."""
        partial = path.with_suffix(".partial")
        for _ in range(ATTEMPTS):
            partial.unlink(missing_ok=True)
            run_once(SIGHTLINE, "record", self.mode, "-o", partial, *self.arguments(amount))
            shutil.rmtree(ABSENT, ignore_errors=True)
            if all(gap["reason"] != "ambiguous" for gap in ledger(partial)["gaps"]):
                partial.rename(path)
                return
            print(f"{path.name} has ambiguous code", file=sys.stderr, flush=True)
        raise SystemExit(f"{path.name}: gave up after {ATTEMPTS} recordings")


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


def _library_with(terms: str, *options: str) -> Callable[[int], list[Argument]]:
    return lambda rounds: [*options, "-e", f"cs_etm/{terms}/u", *_library(rounds)]


def _cpu_wide(rounds: int) -> list[Argument]:
    return ["-a", "--time-slice", 10_000, *_library(rounds), 4]


def _wide(rounds: int) -> list[Argument]:
    return ["--", _program("wide"), rounds]


def _server_with(terms: str, *options: str) -> Callable[[int], list[Argument]]:
    return lambda rounds: [*options, "-e", f"cs_etm/{terms}/", "--copy", _program("server"),
                           "--", "sh", "-ec", f"ifconfig lo up; ./server {rounds}"]


def openjdk(rounds: int) -> list[Argument]:
    root = packages("openjdk-17-jdk-headless", depends=True)
    tools = root / "usr/lib/jvm/java-17-openjdk-arm64/bin"
    if not (DATA / "Words.class").exists():
        run_once("qemu-aarch64", "-L", root, tools / "javac", "-d", DATA, SOURCES / "Words.java")
    flags: list[Argument] = ["-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp", DATA]
    return ["--sysroot", root, "--", tools / "java", *flags, "Words", rounds]


def luajit(rounds: int) -> list[Argument]:
    root = packages("luajit", depends=True)
    return ["--sysroot", root, "--", root / "usr/bin/luajit", SOURCES / "jit.lua", rounds]


def _missing_code(rounds: int) -> list[Argument]:
    """Of the program, its C library and its loader, only the loader will be left."""
    shutil.rmtree(ABSENT, ignore_errors=True)
    (ABSENT / "lib").mkdir(parents=True)
    shutil.copy(CROSS_LIBRARIES / "libc.so.6", ABSENT / "lib")
    (ABSENT / "lib/ld-linux-aarch64.so.1").symlink_to(CROSS_LIBRARIES / "ld-linux-aarch64.so.1")
    return ["--sysroot", ABSENT, "--", shutil.copy(_program("library"), ABSENT), rounds]


LIBRARY = Workload("library", _library, 17, 170)
TIMESTAMPS = Workload("timestamps", _library_with("timestamp"), 17, 170)
CRASHING = Workload("crashing", lambda rounds: ["-e", "cs_etm/timestamp/u", "--",
                                                _program("crashing"), rounds], 17, 170)
# These are complete, and perf finds their code, so every benchmark can use them.
WORKLOADS = [
    LIBRARY,
    Workload("interpreter", _interpreter, 40, 410),
    Workload("compiler", _compiler, 0, 7),
    Workload("loops", _loops, 4_000, 41_000),
    Workload("cycles", _library_with("cycacc,timestamp"), 15, 150),
    Workload("return stack", _library_with("retstack"), 30, 295),
    Workload("cpu-wide", _cpu_wide, 16, 160),
    Workload("dense", _library_with("timestamp=1"), 4, 22),
]
ALL_WORKLOADS = [
    *WORKLOADS,
    Workload("dense cycles", _library_with("cycacc,timestamp=1"), 3, 15),
    Workload("wide", _wide, 560, 3_300),
    Workload("kernel", _server_with("cycacc,timestamp"), 4, 24, "--emulate=system"),
    Workload("dense kernel", _server_with("@tmc_etr0,timestamp=1", "--cpus=4"), 1, 9,
             "--emulate=system"),
    Workload("openjdk", openjdk, 0, 13),
    Workload("luajit", luajit, 16, 100),
    Workload("missing code", _missing_code, 17, 100),
    Workload("speculating", _library_with("maxspec=0x78", "--ete"), 9, 54),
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


def ledger(path: Path) -> Json:
    report = run_once(SIGHTLINE, "report", "--format", "json", "-i", path, keep_output=True)
    found: Json = json.loads(report.output)["ledger"]
    return found


def size_mb(path: Path) -> float:
    """Of the trace alone, without the records and the code that its file also holds."""
    return int(ledger(path)["trace_bytes"]) / 1e6
