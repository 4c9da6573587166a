"""Traces of a few lines of kernel code, made by walking it with stated branch outcomes.

The walk knows nothing of flags or registers: a test says which way each branch goes.
"""

import re
import struct
from dataclasses import replace
from pathlib import Path

from tests.support import etm
from tests.support.assembly import assemble
from tests.support.harness import scratch
from tests.support.perfdata import PerfData

BASE = 0x10000
RET = 0xD65F03C0
BLR = 0xD63F0000


def _signed(word: int, low: int, bits: int) -> int:
    return ((word >> low & (1 << bits) - 1) ^ 1 << bits - 1) - (1 << bits - 1)


class Kernel:
    """Code in which a label at the start of a line begins a function, and others do not."""

    def __init__(self, text: str, *features: str) -> None:
        names = re.findall(r"^(\w+):", text, re.MULTILINE)
        text = re.sub(r"^(\w+):", r".type \1, %function; \1:", text, flags=re.MULTILINE)
        for name, following in zip(names, [*names[1:], "."]):
            text += f"\n.size {name}, {following} - {name}"
        self.code = assemble("a64", BASE, text)
        self.features = ("context_id", *features)
        self.cpus: list[Cpu] = []

    def address(self, label: str) -> int:
        return self.code.labels[label].address

    def start(self, label: str, level: int = 1, tid: int = 1000) -> "Cpu":
        """One more CPU."""
        self.cpus.append(Cpu(self, label, etm.Context(level, context_id=tid)))
        return self.cpus[-1]

    def write(self) -> Path:
        """A perf.data whose timestamps are nanoseconds."""
        data = PerfData([replace(cpu.trace.unit, cpu=number, trace_id=0x10 + number)
                         for number, cpu in enumerate(self.cpus)])
        data.time_conv(0, 1, 0)
        data.comm("case", is_exec=True)
        data.mmap(str(self.code.elf), BASE, len(self.code.data), self.code.file_offset())
        for tid in (1001, 1002):
            data.fork(1000, tid)
        data.pid = data.tid = 1000
        for data.cpu, cpu in enumerate(self.cpus):
            data.trace(bytes(cpu.trace.data))
        return data.write(scratch() / "perf.data")


class Cpu:
    """Where cycles are counted, each instruction takes ten."""

    def __init__(self, kernel: Kernel, label: str, context: etm.Context) -> None:
        self.kernel = kernel
        self.trace = etm.Encoder(etm.unit(*kernel.features))
        self.context = context
        self.at = self._block = kernel.address(label)
        self.returns: list[int] = []
        self._counts_cycles = "cycles" in kernel.features
        self.trace.start(self.at, context, threshold=4 * self._counts_cycles)
        if self._counts_cycles:
            self.trace.cycles(None)

    def _close_block(self, end: int, target: int) -> None:
        if self._counts_cycles and end > self._block:
            self.trace.cycles((end - self._block) // 4 * 10)
        self.at = self._block = target

    def run(self, stop: str, outcomes: str = "", through: str = "") -> "Cpu":
        """Goes on to a label, with all outcomes (E or N) and all targets of BLR used."""
        left, callees = list(outcomes), through.split()
        while left or callees or self.at != self.kernel.address(stop):
            (word,) = struct.unpack_from("<I", self.kernel.code.data, self.at - BASE)
            after, taken = self.at + 4, True
            if word == RET:
                target = self.returns.pop()
            elif word & 0xFFFFFC1F == BLR:
                target = self.kernel.address(callees.pop(0))
                self.returns.append(after)
            elif word & 0x7C000000 == 0x14000000:
                target = self.at + 4 * _signed(word, 0, 26)
                self.returns += [after] * (word >> 31)
            elif word & 0x7C000000 == 0x34000000 or word >> 24 == 0x54:
                taken = left.pop(0) == "E"
                bits = 14 if word & 0x7E000000 == 0x36000000 else 19
                target = self.at + 4 * _signed(word, 5, bits) if taken else after
            else:
                self.at = after
                continue
            self.trace.atoms("NE"[taken])
            if word == RET or word & 0xFFFFFC1F == BLR:
                self.trace.address(target)
            self._close_block(after, target)
        return self

    def _arrive(self, label: str, level: int, tid: int | None = None) -> "Cpu":
        self.context = etm.Context(level, context_id=tid or self.context.context_id)
        self.at = self._block = self.kernel.address(label)
        self.trace.address(self.at, "long64", context=self.context)
        return self

    def exception(self, name: str, vector: str, level: int = 1) -> "Cpu":
        self.trace.exception(etm.EXCEPTIONS[name])
        self.trace.address(self.at)
        self._close_block(self.at, self.at)
        return self._arrive(vector, level)

    def eret(self, label: str | None, level: int = 1) -> "Cpu":
        """Executes the ERET that it stands at. With no label, what follows is not traced."""
        self.trace.atoms("E")
        self.trace.exception_return()
        self._close_block(self.at + 4, self.at)
        return self._arrive(label, level) if label else self

    def resume(self, label: str, level: int = 1) -> "Cpu":
        """Tracing starts again somewhere."""
        self.trace.trace_on()
        return self._arrive(label, level)

    def switch(self, tid: int) -> "Cpu":
        self.context = etm.Context(self.context.level, context_id=tid)
        self.trace.context(self.context)
        return self

    def stamp(self, time_ns: int) -> "Cpu":
        self.trace.timestamp(time_ns)
        return self


def masked() -> Path:
    """One region with interrupts off, from `lock` to `f`, and then an interrupt."""
    kernel = Kernel("f: msr daifclr, #2; b 1f; 1: bl lock; bl hot; msr daifclr, #2; b 2f\n"
                    " 2: done: nop\nlock: msr daifset, #2; ret\nhot: nop; nop; ret\n"
                    "vector: b 1f; 1: hot_end: nop", "timestamps")
    cpu = kernel.start("f").stamp(1000).run("hot").stamp(2000).run("done").stamp(3000)
    cpu.exception("irq", "vector").run("hot_end")
    return kernel.write()
