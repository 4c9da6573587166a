"""Checks that each layer includes only those above it, and that no file is too long.

usage: python3 scripts/check_layout.py FILE...    paths from the project's root
"""

import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A layer may include those of earlier groups.
GROUPS = (
    "base",
    "recording isa",
    "input code",
    "tape space debug sdt",
    "flow",
    "etm ocsd spe",
    "run",
    "analysis record",
    "export",
    "api",
    "cli",
)
RANK = {layer: rank for rank, group in enumerate(GROUPS) for layer in group.split()}
WITHIN_A_GROUP = {("record", "analysis")}

# The one layer that may include a library's headers, by how their names start.
OWNERS = {"elfutils/libdw": "debug", "libdw": "debug", "dwarf.h": "debug", "opencsd": "ocsd"}

MAX_LINES = 1000
# For Python; clang-format sees to C.
MAX_COLUMNS = 100

INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^">]+)[">]')


def include_problem(layer: str, header: str) -> str | None:
    """Why a file of `layer` must not include `header`. The public headers are layer "include"."""
    # A generated header is named by its path in the build folder.
    header = posixpath.normpath(header).removeprefix("src/")
    other = header.partition("/")[0]
    for prefix, owner in OWNERS.items():
        if header.startswith(prefix) and layer != owner:
            return f"only {owner} may include {header}"
    if other == "..":
        return f"name {header} by its layer, as in base/error.h"
    if other not in RANK or other == layer:
        return None
    if layer in ("cli", "include"):
        return f"{header} is not a public header"
    if RANK[other] < RANK[layer] or (layer, other) in WITHIN_A_GROUP:
        return None
    return f"{layer} must not include {header}: {other} is not above it"


def problems(path: Path) -> Iterator[str]:
    lines = path.read_text(errors="replace").splitlines()
    if len(lines) > MAX_LINES:
        yield f"{path}: has {len(lines)} lines; split it to stay within {MAX_LINES}"
    for number, line in enumerate(lines, 1):
        if path.suffix == ".py" and len(line) > MAX_COLUMNS:
            yield f"{path}:{number}: is wider than {MAX_COLUMNS} columns"
    if path.parts[0] not in ("src", "include") or path.suffix not in (".c", ".h"):
        return
    layer = path.parts[1] if path.parts[0] == "src" else "include"
    if layer not in RANK and layer != "include":
        yield f"{path}: {layer} is not a layer; add it to GROUPS in scripts/check_layout.py"
        return
    for number, line in enumerate(lines, 1):
        if (match := INCLUDE.match(line)) and (problem := include_problem(layer, match[1])):
            yield f"{path}:{number}: {problem}"


def main() -> int:
    found = [problem for name in sys.argv[1:] for problem in problems(Path(name))]
    for problem in found:
        print(problem)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
