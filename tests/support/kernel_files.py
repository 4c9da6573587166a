"""Debian's kernels under a load that patches them, as a board's plain `perf record` has them.

`python3 -m tests.support.kernel_files VERSION [OPTION]...` records a longer load than the tests do,
and prints how well it decodes from the files. VERSION is 6.1 or 6.12. The options are `report`'s,
as in `-k vmlinux`; without any it takes the Image and kallsyms.
"""

import bisect
import functools
import lzma
import shlex
import shutil
import struct
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.emulate import Recording, build
from tests.support.guest import build_module, kept, list_symbols, packages, record_system
from tests.support.harness import Argument, gap_counts, run_json, run_tool, scratch
from tests.support.irq_states import inferred_sums, judge_sums
from tests.support.lookup import put
from tests.support.stacks import folded

KERNEL = "[kernel.kallsyms]_stext"
MMAP2, KSYMBOL, TEXT_POKE, AUXTRACE = 10, 17, 20, 71
# A record that says nothing about code.
THROTTLE = 5

TRACING = "/sys/kernel/tracing"
# Keys flip for schedstats and for a tracepoint, and ftrace patches some functions.
PATCHING = f"""
work; echo 1 >/proc/sys/kernel/sched_schedstats; echo 1 >{TRACING}/events/sched/sched_switch/enable
work; echo $FUNCTIONS >{TRACING}/set_ftrace_filter; echo function_graph >{TRACING}/current_tracer
work; echo 0 >/proc/sys/kernel/sched_schedstats
work
"""
SHORT_LOAD = """
insmod loop.ko; ip link set lo up; dd if=/dev/zero of=disk bs=4k count=16; losetup /dev/loop0 disk
work() { ping -qc 1 127.0.0.1; dd if=/dev/loop0 bs=4k iflag=direct | wc; }
""" + PATCHING
# The key is off for three rounds and on for five.
KEYED = "insmod keyed.ko; echo 3 >/proc/keyed; echo 5 >/proc/keyed"
LONG_MODULES = ("loop", "crc16", "mbcache", "jbd2", "crc32c_generic", "ext4")
LONG_LOAD = f"""
for module in {" ".join(LONG_MODULES)}; do insmod $module.ko; done
ip link set lo up; mkdir m; mount -t ext4 -o loop disk m
work() {{ for i in 1 2 3 4; do cp /bin/busybox m/a | ping -qc 1 127.0.0.1; sync; rm m/a; done; }}
echo 'p do_filp_open' >{TRACING}/kprobe_events; echo 1 >{TRACING}/events/kprobes/enable
{PATCHING}
echo nop >{TRACING}/current_tracer; echo 'ext4_*' >{TRACING}/set_ftrace_filter
echo function >{TRACING}/current_tracer; work
"""


@dataclass(frozen=True)
class Kernel:
    version: str

    @property
    def root(self) -> Path:
        return packages("linux-image-KERNEL-arm64" if self.version == "6.1" else
                        f"linux-image-KERNEL{self.version}-arm64")

    @property
    def image(self) -> Path:
        return next(self.root.glob("boot/vmlinuz-*"))

    def module(self, name: str) -> Path:
        """Unpacked, as the guest's insmod needs it."""
        path = next(self.root.rglob(f"{name}.ko*"))
        if path.suffix != ".xz":
            return path
        return put(scratch() / path.stem, lzma.decompress(path.read_bytes()))

    def traceable(self) -> str:
        """By number, as a name has the kernel look at the names of all its functions."""
        lines = list_symbols(self.image).with_name("traceable").read_text().splitlines()
        return " ".join(line.partition(":")[0] for line in lines
                        if line.endswith(("_read", "_write", "_open")))

    def options(self) -> list[Argument]:
        return ["-k", self.image, "--kallsyms", list_symbols(self.image)]


def records(data: bytes) -> Iterator[tuple[int, int]]:
    """The type and the file offset of each record."""
    at, size = struct.unpack_from("<QQ", data, 40)
    end = at + size
    while at < end:
        kind, _, size, trace_bytes = struct.unpack_from("<IHHQ", data, at)
        yield kind, at
        at += size + (trace_bytes if kind == AUXTRACE else 0)


def code_records(data: bytes) -> Iterator[tuple[int, int, int, str]]:
    """The type, file offset, address and name of each record about the kernel's code."""
    for kind, at in records(data):
        if kind in (MMAP2, KSYMBOL, TEXT_POKE):
            address = struct.unpack_from("<Q", data, at + (16 if kind == MMAP2 else 8))[0]
            name_at = at + (72 if kind == MMAP2 else 24)
            name = b"" if kind == TEXT_POKE else data[name_at:data.find(0, name_at)]
            if address >> 63:
                yield kind, at, address, name.decode()


def without_text(path: Path, is_unseen: Callable[[str], bool] = lambda module: False) -> Path:
    """A copy with none of the kernel's code or names, and no map of a module's start-up code."""
    original = path.read_bytes()
    data = bytearray(original)
    for kind, at, _, name in code_records(original):
        is_name = kind == KSYMBOL and not struct.unpack_from("<H", data, at + 20)[0]
        if kind == TEXT_POKE or is_name or name.endswith(".init]") or is_unseen(Path(name).stem):
            struct.pack_into("<I", data, at, THROTTLE)
        elif name.endswith(".ko"):
            struct.pack_into(f"{len(name)}s", data, at + 72, f"[{Path(name).stem}]".encode())
    return put(scratch() / "perf.data", bytes(data))


@dataclass(frozen=True, eq=False)
class Load:
    """A recording, and the same with `options` in place of its live text."""

    recording: Recording
    options: tuple[Argument, ...]

    @functools.cached_property
    def path(self) -> Path:
        return without_text(self.recording.path)


def record_load(name: str, kernel: Kernel, script: str, files: Callable[[], list[Path]],
                *options: Argument, event: str = "cs_etm//") -> Load:
    """The files are kept with the recording, as no two builds are the same."""
    folder = kept(name)
    copies = []
    if not (folder / "stderr").exists():
        # A signal would lose the stack of the shell, which has no symbols.
        copies = [Path(shutil.copy(path, folder))
                  for path in [*files(), build("unsignalled.c", "-static")]]
    recording = record_system(
        f"export FUNCTIONS='{kernel.traceable()}'; exec unsignalled sh -ec {shlex.quote(script)}",
        "--kernel", kernel.image, "-e", event, copy=copies, folder=folder)
    if "exited with" in recording.result.stderr:
        raise AssertionError(f"the load failed:\n{recording.result.stdout}")
    return Load(recording, ("--code", folder, *(options or kernel.options())))


@functools.cache
def short_load(version: str) -> Load:
    """Only 6.1 has the tools to build the tests' own modules."""
    kernel = Kernel(version)
    if version != "6.1":
        return record_load(f"short-{version}", kernel, SHORT_LOAD, lambda: [kernel.module("loop")])
    return record_load("short-6.1", kernel, SHORT_LOAD + KEYED,
                       lambda: [kernel.module("loop"), build_module("keyed.c")])


@functools.cache
def return_stack_load() -> Load:
    """Keys flip, and no return has an address."""
    script = f"{KEYED}; insmod undecided.ko; echo 1 >/proc/sys/kernel/sched_schedstats; echo | wc"
    return record_load("return-stack", Kernel("6.1"), script,
                       lambda: [build_module("keyed.c"), build_module("undecided.c")],
                       event="cs_etm/retstack/")


@dataclass(frozen=True)
class Accuracy:
    """Shares of the kernel's instructions in the log, but `beneath_gap` is of all decoded."""

    instructions: int
    # Summed over functions, too many and too few alike.
    miscounted: float
    # Of those, too many. The others are in gaps.
    invented: int
    beneath_gap: float
    unknown_state: float
    wrong_state: int
    lost_stacks: int
    gaps: dict[str, int]
    stacks: dict[str, int] = field(repr=False)


@functools.cache
def accuracy(load: Load) -> Accuracy:
    starts = sorted({address for kind, _, address, _ in
                     code_records(load.recording.path.read_bytes()) if kind == KSYMBOL})
    sums = inferred_sums(load.path, *load.options)
    logged: Counter[int] = Counter()
    decoded: Counter[int] = Counter()
    for each in load.recording.log.instructions:
        if each.place.address >> 63:
            logged[bisect.bisect(starts, each.place.address)] += each.count
    for counts in sums.by_state.values():
        for address, count in counts.items():
            decoded[bisect.bisect(starts, address)] += count
    verdict = judge_sums(sums, load.recording.log)
    report = run_json("report", "-g", "-i", load.path, *load.options)
    stacks = folded(report)
    total = logged.total()
    return Accuracy(total, ((logged - decoded) + (decoded - logged)).total() / total,
                    (decoded - logged).total(),
                    sum(count for stack, count in stacks.items() if "[gap]" in stack) /
                    sum(stacks.values()),
                    verdict.unknown.total() / total,
                    verdict.wrong.total() + verdict.refuted_regions, report["lost_stacks"],
                    dict(gap_counts(report)), stacks)


def long_load(version: str, *options: Argument) -> Load:
    kernel, disk = Kernel(version), scratch() / "disk"
    run_tool("/sbin/mkfs.ext4", "-q", disk, "8M")
    return record_load(f"long-{version}", kernel, LONG_LOAD,
                       lambda: [disk, *map(kernel.module, LONG_MODULES)], *options)


if __name__ == "__main__":
    print(accuracy(long_load(*sys.argv[1:])) if sys.argv[1:] else __doc__)
