"""Assembles a few lines of Arm code with binutils, and finds their labels."""

import functools
import struct
from dataclasses import dataclass
from pathlib import Path

from tests.support.harness import run_tool, scratch

_TOOLS = {
    "a64": ("aarch64-linux-gnu-", ".arch armv8.8-a+tme"),
    "a32": ("arm-linux-gnueabihf-", ".arch armv8-a; .syntax unified; .arm"),
    "t32": ("arm-linux-gnueabihf-", ".arch armv8-a; .syntax unified; .thumb"),
}


@dataclass(frozen=True)
class Label:
    address: int
    isa: str


@dataclass(frozen=True)
class Code:
    address: int
    data: bytes
    labels: dict[str, Label]
    elf: Path

    def file_offset(self) -> int:
        """Where the code lies in its ELF file."""
        text = next(line for line in run_tool("readelf", "-SW", self.elf).stdout.splitlines()
                    if " .text " in line)
        return int(text.partition("PROGBITS")[2].split()[1], 16)

    def size_at(self, address: int, isa: str) -> int:
        """The size of the instruction at an address."""
        if isa != "T32":
            return 4
        (first,) = struct.unpack_from("<H", self.data, address - self.address)
        return 4 if first >= 0xE800 else 2


@functools.cache
def assemble(isa: str, address: int, text: str) -> Code:
    """`isa` is a64, a32 or t32. The last two may switch with .arm and .thumb."""
    prefix, preamble = _TOOLS[isa]
    folder = scratch()
    run_tool(prefix + "as", "-o", "code.o", stdin=f"{preamble}; {text}\n".encode(), cwd=folder)
    run_tool(prefix + "ld", f"-Ttext={address:#x}", "-e0", "-o", "code", "code.o", cwd=folder)
    run_tool(prefix + "objcopy", "-Obinary", "-j.text", "code", "code.bin", cwd=folder)
    listing = run_tool(prefix + "nm", "--special-syms", "code", cwd=folder).stdout
    symbols = sorted((int(value, 16) & ~1, name)
                     for value, kind, name in map(str.split, listing.splitlines()) if kind == "t")
    labels, current = {}, isa.upper()
    # A mapping symbol, which sorts first, gives the instruction set of what follows it.
    for value, name in symbols:
        current = {"$a": "A32", "$t": "T32"}.get(name, current)
        if not name.startswith("$"):
            labels[name] = Label(value, current)
    return Code(address, (folder / "code.bin").read_bytes(), labels, folder / "code")
