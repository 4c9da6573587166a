"""What is left after a kernel panic: the bytes of a sink, and the console's log.

The trace is emulated. The layouts are those of Linux's TMC driver, in tmc_prepare_crashdata().
"""

import functools
import shutil
import struct
from dataclasses import dataclass
from pathlib import Path

from tests.support.emulate import Recording
from tests.support.guest import build_module, kept, record_system
from tests.support.harness import Argument, run_json, scratch
from tests.support.kernel_files import AUXTRACE, Kernel, records
from tests.support.lookup import put

BARRIER = b"\xff\xff\xff\x7f" * 4
# For `record --emulate=system`: all CPUs write frames to one sink.
SHARED_SINK = ("-e", "cs_etm/@tmc_etr0,timestamp/")
ROUNDS = 7


def sink_bytes(path: Path) -> bytes:
    """All that a recording's shared sink was sent."""
    data = path.read_bytes()
    return b"".join(data[at + 48:at + 48 + struct.unpack_from("<Q", data, at + 8)[0]]
                    for kind, at in records(data) if kind == AUXTRACE)


def crash_device(trace: bytes, size_bytes: int) -> Path:
    """What /dev/crash_tmc_etr0 gives for a sink of that size."""
    if len(trace) > size_bytes:
        trace = BARRIER + trace[len(BARRIER) - size_bytes:]
    return put(scratch() / "cstrace.bin", trace)


def ring_memory(trace: bytes, size_bytes: int) -> tuple[Path, int]:
    """What a debugger reads of a sink that has wrapped, and the offset of its write pointer."""
    pointer = len(trace) % size_bytes
    last = trace[-size_bytes:]
    return put(scratch() / "etr.bin", last[size_bytes - pointer:] + last[:size_bytes - pointer]), \
        pointer


@dataclass(frozen=True, eq=False)
class Panic:
    recording: Recording

    @functools.cached_property
    def trace(self) -> bytes:
        return sink_bytes(self.recording.path)

    @functools.cached_property
    def registers(self) -> str:
        """For --registers, without a trace id, so that it serves for all CPUs."""
        return str(run_json("info", "-i", self.recording.path)["units"][0]["registers"])

    @property
    def console(self) -> Path:
        return self.recording.path.with_name("stdout")

    @property
    def module(self) -> Path:
        return self.recording.path.with_name("oops.ko")

    def options(self) -> list[Argument]:
        """The registers, the Image, and the kallsyms of another boot."""
        return ["--registers", self.registers, *Kernel("6.1").options()]


@functools.cache
def module_panic() -> Panic:
    """Linux 6.1 panics when `sh` writes through NULL in tests/modules/oops.c."""
    folder = kept("panic")
    copies = [] if (folder / "stderr").exists() else \
        [Path(shutil.copy(build_module("oops.c"), folder))]
    return Panic(record_system(
        "echo 1 >/proc/sys/kernel/panic_on_oops; insmod oops.ko; cat /proc/modules; "
        f"echo {ROUNDS} >/proc/oops", *SHARED_SINK, copy=copies, folder=folder))
