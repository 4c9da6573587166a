"""Asking the code and debug layers about one map, and asking binutils the same."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.harness import BUILD, Argument, run_tool, scratch

CROSS = "aarch64-linux-gnu-"
# The process that tests/tools/lookup.c maps its code in.
PID = 4242

Row = tuple[int, int, str]


@dataclass
class Answer:
    """Rows are (start, end, text), in offsets."""

    gap: str | None = None
    problem: str = ""
    found: Path | None = None
    rows: dict[str, list[Row]] = field(default_factory=dict)

    def of(self, kind: str) -> list[Row]:
        return self.rows.get(kind, [])

    def names(self) -> list[str]:
        return [name for _, _, name in self.of("symbol")]

    def at(self, kind: str, offset: int) -> str | None:
        return next((text for start, end, text in self.of(kind) if start <= offset < end), None)


def lookup(name: Argument, env: Mapping[str, str] | None = None, **keys: Argument) -> Answer:
    """Runs tests/tools/lookup.c, which lists the keys."""
    keys = {"name": name, "size": 1 << 18, **keys}
    output = run_tool(BUILD / "tests/lookup", *(f"{key}={value}" for key, value in keys.items()),
                      env=env, timeout_seconds=30)
    answer = Answer()
    for line in output.stdout.split("\n")[:-1]:
        kind, *fields = line.split("\t", 3)
        if kind == "problem":
            answer.gap, answer.problem = fields
        elif kind == "found":
            answer.found = Path(fields[0])
        else:
            answer.rows.setdefault(kind, []).append((int(fields[0]), int(fields[1]), fields[2]))
    return answer


def build(source: str, *flags: Argument, compiler: str = CROSS + "gcc", suffix: str = ".c") -> Path:
    """Compiles and links a file named "program" in a new folder."""
    folder = scratch()
    (folder / f"source{suffix}").write_text(source)
    run_tool(compiler, f"source{suffix}", "-o", "program", *flags, cwd=folder)
    return folder / "program"


def put(path: Path, content: Path | bytes) -> Path:
    """Writes a file, and makes its folders."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.read_bytes() if isinstance(content, Path) else content)
    return path


def build_id(path: Path) -> str:
    notes = run_tool(CROSS + "readelf", "-n", path).stdout
    return str(re.findall(r"Build ID: (\w+)", notes)[0])


@dataclass(frozen=True)
class Section:
    name: str
    address: int
    offset: int
    size: int


def text_sections(path: Path) -> list[Section]:
    table = run_tool(CROSS + "readelf", "-SW", path).stdout
    return [Section(name, int(address, 16), int(offset, 16), int(size, 16))
            for name, address, offset, size
            in re.findall(r"\] (\S+) +PROGBITS +(\w+) (\w+) (\w+) \w+ +AX", table)]


def offset_of(sections: list[Section], address: int) -> int:
    return next(address - section.address + section.offset for section in sections
                if 0 <= address - section.address < section.size)
