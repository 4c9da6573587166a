"""A small valid recording of each kind, and the commands that read it, for sweeps."""

import contextlib
import functools
import gzip
import shutil
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tests.support import etm, example, probes, repeat, samples
from tests.support.assembly import assemble
from tests.support.harness import BUILD, Argument, need_tool, run, run_tool, scratch
from tests.support.kernel_cases import BASE, Kernel
from tests.support.perfdata import PerfData, Unit, frames

JIT = 0x7000
KERNEL = 0xFFFF800008000000
PERF_MAP = "7000 4 Compiled:first a.js\n7004 1c Compiled:second\n"
KALLSYMS = ("ffff800008000000 T _text\nffff800008000004 T schedule\n"
            "ffff8000080000a0 t idle_loop\nffff800008000c00 D jiffies\n"
            "ffff800008000c08 D after\nffff800009000000 t in_module\t[extra]\n")

_STORED = ["report --sort dso,symbol,srcline", "info", "annotate --source",
           *(f"export --to {name}" for name in ("llvm", "gcc", "autofdo", "bolt", "lcov",
                                               "profile"))]
_BASIC = ["report", "script --ranges", "info", "dump", "archive"]
_TRACE = [*_STORED, "report --sort comm,tid,cpu,block", "report -g --inline", "report --durations",
          "report --symbols deposit --time 0%-50%", "script", "script --ranges",
          "crash", "script --call-ret-trace", "annotate deposit",
          "data", "dump", "archive --sources",
          *(f"export --to {name}" for name in ("html", "perfetto", "folded", "pprof", "perf"))]
_SAMPLED = ["report", "script", "data", "info", "dump", "archive"]


@dataclass(frozen=True)
class Subject:
    # The first is the recording itself, or the part of it that this subject is there for.
    files: list[Path]
    options: list[Argument]
    commands: list[str]

    def arguments(self, command: str, form: str = "json") -> list[Argument]:
        words = command.split()
        output: list[Argument] = ["-o", repeat.output()] * (words[0] in ("export", "archive"))
        return [*words, *output, "-j1", "--format", form, *self.options]


def _of(path: Path, commands: list[str], *others: Path) -> Subject:
    return Subject([path, *others], ["-i", path], commands)


def _copy(path: Path) -> Path:
    return Path(shutil.copy(path, scratch()))


def _small(arch: str) -> Path:
    return probes.build("small", "-O2", "-nostdlib", "-static", "-estart", "-Wl,--build-id",
                        "-Wl,-z,max-page-size=4096", arch=arch)


def _emulated(commands: list[str], *options: str) -> Subject:
    need_tool("qemu-aarch64")
    program = _copy(_small("aarch64"))
    path = program.with_name("perf.data")
    run("record", "--emulate", "-o", path, *options, "--", program)
    return _of(path, commands, program)


def _trace() -> Subject:
    return _emulated(_TRACE, "-e", "cs_etm/cycacc,cc_threshold=4,timestamp/u")


def _spe() -> Subject:
    return _emulated([*_SAMPLED, "export --to html"], "--data")


def _hits() -> Subject:
    program = _copy(_small(probes.HOST))
    path = program.with_name("perf.data")
    run("record", "-o", path, "-e", "sdt_small:deposit/string=2/", "--", program)
    return _of(path, ["report --sort arg1,arg2,symbol", "script", "info", "dump"], program)


def _derived(commands: list[str], *making: str) -> Subject:
    path = scratch() / "derived"
    run(*making, *subject("trace").options, "-o", path)
    return _of(path, commands)


def _loop(unit: Unit = Unit()) -> bytes:
    trace = etm.Encoder(unit)
    example.loop(trace, 3)
    return bytes(trace.data)


def _loop_data() -> PerfData:
    data = PerfData()
    data.comm("example")
    example.map_program(data, example.program())
    data.trace(_loop(), _loop())
    return data


def _plain() -> Subject:
    return _of(_loop_data().write(scratch() / "perf.data"), _BASIC)


def _piped() -> Subject:
    data, path = _loop_data(), scratch() / "perf.data"
    data.compress(payloads=True)
    path.write_bytes(data.to_pipe())
    return _of(path, _BASIC)


def _opencsd() -> Subject:
    has_it = "#define HAVE_OPENCSD 1" in (BUILD / "config.h").read_text()
    return replace(_plain(), commands=[f"{command} --decoder {'opencsd' if has_it else 'native'}"
                                       for command in ("report", "script")])


def _lossy() -> Subject:
    """Code that is missing, contested and found by name, and trace that is lost in three ways."""
    data, trace = PerfData(), etm.Encoder()
    data.mmap("/opt/example", example.TEXT, 0x1000, 0x10000)
    data.mmap("/absent/library.so", 0x9000, 0x1000)
    example.loop(trace, 2)
    trace.overflow()
    trace.start(0x9000)
    trace.atoms("EN")
    data.itrace_start()
    data.mmap("/absent/other.so", 0x9000, 0x1000)
    data.auxtrace(bytes(trace.data), data.aux(len(trace.data), 0x101))
    data.lost(3)
    data.aux(64)
    path = data.write(scratch() / "perf.data")
    return Subject([path], ["-i", path, "--code", example.program().parent], _BASIC)


def _irqs() -> Subject:
    kernel = Kernel("""
outer:
    msr daifclr, #3; mrs x0, daif; msr daifset, #3; bl hot; msr daif, x0; b 1f
    1: done: nop
hot:
    subs x2, x2, #1; b.ne hot; ret
handler:
    nop; b leave
leave:
    eret
""", "cycles", "timestamps")
    for tid in (1000, 1001):
        cpu = kernel.start("outer", tid=tid).stamp(10000 + tid).run("done", "EEN")
        cpu.exception("irq", "handler").run("leave").eret("done").stamp(20000)
    return _of(kernel.write(), ["irqs", "report --irqs-off", "report --children", "script",
                                "export --to html", "export --to perfetto"])


def _module() -> Subject:
    """A compressed kernel module that calls the image, and a program with a separate debug file."""
    folder, data, trace = scratch(), PerfData(), etm.Encoder()
    run_tool("aarch64-linux-gnu-as", "-g", "-o", "extra.ko", cwd=folder,
             stdin=b".type in_module, %function\nin_module: bl schedule; ret\n")
    module = folder / "extra.ko.gz"
    module.write_bytes(gzip.compress((folder / "extra.ko").read_bytes()))
    (folder / "extra.ko").unlink()
    image = example.link(".globl _text, schedule\n_text: nop\nschedule: ret\n", "vmlinux")
    shutil.copy(example.program(), folder)
    for step in (["--only-keep-debug", "example", "example.debug"],
                 ["--strip-all", "--add-gnu-debuglink=example.debug", "example"]):
        run_tool("aarch64-linux-gnu-objcopy", *step, cwd=folder)
    data.mmap("[kernel.kallsyms]_text", KERNEL, 0x1000, KERNEL, kernel=True)
    data.mmap(str(module), KERNEL + 0x1000000, 0x1000, kernel=True)
    example.map_program(data, folder / "example")
    example.loop(trace, 1)
    trace.start(KERNEL + 0x1000000, etm.Context(1))
    trace.atoms("EE")
    data.trace(bytes(trace.data))
    path = data.write(folder / "perf.data")
    return Subject([path, module, folder / "example.debug"], ["-i", path, "--vmlinux", image],
                   ["report --sort dso,symbol,srcline", "archive"])


def _jitdump() -> Subject:
    def record(kind: int, body: bytes) -> bytes:
        return struct.pack("<IIQ", kind, 16 + len(body), 0) + body

    dump, data, trace = scratch() / "jit-1000.dump", PerfData(), etm.Encoder()
    content = struct.pack("<6I2Q", 0x4A695444, 1, 40, 183, 0, 1000, 0, 0)
    content += record(2, struct.pack("<3Qii", JIT, 1, JIT, 7, 0) + b"a.js\0")
    for index, text in enumerate(("nop; ret", "cbz x0, .; ret")):
        code = assemble("a64", BASE, text).data
        content += record(0, struct.pack("<II4Q", 1000, 1000, JIT, JIT, len(code), index) +
                          b"made_%d\0" % index + code)
    dump.write_bytes(content + record(1, struct.pack("<II5Q", 1000, 1000, JIT + 64, JIT, JIT + 64,
                                                     8, 1)))
    data.mmap(str(dump), 0x9000, 0x1000)
    data.mmap("//anon", JIT, 0x1000)
    for address, atoms in ((JIT, "NE"), (JIT + 64, "ENE")):
        trace.start(address)
        trace.atoms(atoms)
    data.trace(bytes(trace.data))
    path = data.write(dump.with_name("perf.data"))
    return Subject([dump, path], ["-i", path], ["report --sort symbol,srcline", *_BASIC[1:]])


def _samples() -> Subject:
    """Named by a program, a perf map and kallsyms."""
    data, folder = samples.Sampled(samples.ADDR | samples.WEIGHT | samples.DATA_SRC), scratch()
    data.comm("example")
    example.map_program(data, example.program())
    data.mmap("//anon", JIT, 0x1000)
    data.mmap("[kernel.kallsyms]_text", KERNEL, 0x1000, KERNEL, kernel=True)
    for ip in (example.WORK, JIT, JIT + 8, JIT + 12, KERNEL + 4, KERNEL + 0xA4):
        data.sample(ip, KERNEL + 0xC00, struct.pack("<QQ", 9, 0x142), misc=1 if ip > KERNEL else 2)
    files = [data.write(folder / "perf.data"), folder / "perf-1000.map", folder / "kallsyms"]
    files[1].write_text(PERF_MAP)
    files[2].write_text(KALLSYMS)
    return Subject(files, ["-i", files[0], "--kallsyms", files[2]], _SAMPLED)


def _snapshot() -> Subject:
    code = assemble("a64", example.TEXT, example.SOURCE)
    folder = etm.write_snapshot(scratch(), Unit(), frames(0x10, _loop()),
                                {example.TEXT: code.data}, framed=True)
    return Subject(sorted(folder.iterdir()), ["-i", folder], _BASIC)


def _sink_dump() -> Subject:
    folder = etm.write_snapshot(scratch(), Unit(), frames(0x10, _loop() * 8), {})
    files = [folder / "trace.bin", folder / "unit.ini"]
    return Subject(files, ["-i", files[0], "--registers", files[1], "--elf", example.program()],
                   _BASIC)


_MAKERS: dict[str, Callable[[], Subject]] = {
    "trace": _trace, "plain": _plain, "piped": _piped, "opencsd": _opencsd, "lossy": _lossy,
    "irqs": _irqs, "jitdump": _jitdump, "samples": _samples, "spe": _spe, "hits": _hits,
    "module": _module, "snapshot": _snapshot, "sink_dump": _sink_dump,
    "archive": lambda: _derived(["report --sort srcline", "annotate --source", "archive"],
                                "archive", "--sources"),
    "profile": lambda: _derived(_STORED, "export", "--to", "profile"),
}
NAMES = list(_MAKERS)


@functools.cache
def subject(name: str) -> Subject:
    return _MAKERS[name]()


@contextlib.contextmanager
def changed(path: Path, content: bytes) -> Iterator[None]:
    """Subjects are shared, so a file that is changed must be put back."""
    original = path.read_bytes()
    path.write_bytes(content)
    try:
        yield
    finally:
        path.write_bytes(original)
