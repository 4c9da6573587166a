"""What the namer says (through tests/tools/naming.c), and what a program knows to be true."""

import bisect
import functools
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from tests.support.harness import BUILD, ROOT, Argument, need_tool, run, run_tool, scratch

COMPILERS = {
    "arm64 gcc": ["aarch64-linux-gnu-gcc"],
    "arm64 clang": ["clang", "--target=aarch64-linux-gnu", "-fuse-ld=lld"],
    "arm64 g++": ["aarch64-linux-gnu-g++"],
    "arm64 clang++": ["clang++", "--target=aarch64-linux-gnu", "-fuse-ld=lld"],
    "host gcc": ["gcc"],
    "host clang": ["clang"],
}


class Access(NamedTuple):
    offset: int
    address: int
    direction: str
    size: int
    way: str  # or the reason why there is no name
    storage: str
    variable: str
    type: str
    member: str
    text: str


@functools.cache
def compile_program(compiler: str, source: str, *flags: str) -> Path:
    """Builds a file of tests/programs at -O2 with DWARF, unless the flags say otherwise."""
    program, *options = COMPILERS[compiler]
    output = scratch() / Path(source).stem
    run_tool(need_tool(program), *options, "-O2", "-g", "-Wall", "-Wextra", "-Werror",
             "-Wl,--build-id", "-o", output, ROOT / "tests" / "programs" / source, *flags)
    return output


def naming(*arguments: Argument) -> list[list[str]]:
    output = run_tool(BUILD / "tests" / "naming", *arguments, timeout_seconds=600).stdout
    return [line.split("\t") for line in output.splitlines()]


def accesses(*arguments: Argument) -> list[Access]:
    return [Access(int(f[0], 16), int(f[1], 16), f[2], int(f[3]), *f[4:10])
            for f in naming(*arguments)]


def samples(recording: Path, program: Path, *code: Path) -> list[tuple[Access, Access]]:
    """Each sample in the program's own code, named with its address and without."""
    both = accesses("samples", recording, program, *code)
    return list(zip(both[::2], both[1::2]))


def emulate(program: Path) -> tuple[Path, str]:
    """Records every access of an arm64 program. Returns the recording and what it printed."""
    need_tool("qemu-aarch64")
    recording = scratch() / "perf.data"
    return recording, run("record", "--emulate", "--data", "-c", "1", "-o", recording, "--",
                          program).stdout


class Part(NamedTuple):
    """An object or a member, which is an array if it is larger than its type."""

    start: int
    size: int
    name: str
    type: str
    type_size: int


def _bare(type_name: str) -> str:
    return re.sub(r"^(struct|class) ", "", type_name)


class Truth:
    """What a program that includes known.h printed."""

    def __init__(self, output: str) -> None:
        self.objects: list[Part] = []
        self.members: dict[str, list[Part]] = defaultdict(list)
        for kind, *fields in (line.split("\t") for line in output.splitlines()):
            start, size, type_size = map(int, fields[-3:])
            part = Part(start, size or 1 << 32, fields[-5], _bare(fields[-4]), type_size)
            (self.objects if kind == "object" else self.members[_bare(fields[0])]).append(part)
        self.objects.sort()

    def parts_at(self, address: int) -> list[tuple[Part, int]]:
        """The object and the members around an address, each with its index or -1."""
        parts: list[tuple[Part, int]] = []
        candidates = self.objects[:bisect.bisect(self.objects, (address + 1,))][-1:]
        while part := next((p for p in candidates[::-1] if 0 <= address - p.start < p.size), None):
            index, address = divmod(address - part.start, part.type_size)
            parts.append((part, index if part.size > part.type_size else -1))
            candidates = self.members.get(part.type, [])
        return parts


def _path(parts: list[tuple[Part, int]]) -> str:
    return ".".join(part.name + "[]" * (index >= 0) for part, index in parts if part.name)


def judge(access: Access, parts: list[tuple[Part, int]]) -> str:
    """"right", "wrong" or "unnamed". The type of a member, without the member, is no name."""
    whole = parts[0][0]
    if access.storage in ("global", "thread"):
        is_right = (access.variable, access.member) == (whole.name, _path(parts[1:]))
        indexes = [str(index) for _, index in parts if index >= 0]
        # The program does not tell the dimensions of a matrix.
        if access.way == "address" and "][" not in access.text:
            is_right &= re.findall(r"\[(\d+)\]", access.text) == indexes
        return "right" if is_right else "wrong"
    if not access.storage or (not access.member and access.storage == "pointer"):
        return "unnamed"
    paths = [(part.type, _path(parts[depth + 1:])) for depth, (part, _) in enumerate(parts)]
    member = re.sub(r"^_vptr.*", "_vptr", access.member)
    is_right = access.storage == "pointer" and (_bare(access.type), member) in paths
    return "right" if is_right else "wrong"


def score(program: Path) -> dict[str, Counter[str]]:
    """Verdicts on the accesses to globals, with and without addresses, and to heap members."""
    recording, output = emulate(program)
    truth = Truth(output)
    verdicts: dict[str, Counter[str]] = defaultdict(Counter)
    for (access, blind), count in Counter(samples(recording, program)).items():
        parts = truth.parts_at(access.address)
        if parts and parts[0][0].name:
            verdicts["global"][judge(access, parts)] += count
            verdicts["global, by instruction"][judge(blind, parts)] += count
        elif len(parts) > 1:
            verdicts["heap"][judge(access, parts)] += count
    return verdicts
