"""Checks that each layer includes only those that it is built on, and that no file is too long.

usage: python3 scripts/check_layout.py FILE...    paths from the project's root
"""

import functools
import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# What each layer is built on. It may include those, and all that they may include.
# A folder that is not listed is part of the layer that it is in.
BUILT_ON = {
    "base": "",
    "os": "base",
    "isa": "base",
    "recording": "base",
    "formats": "os recording",
    "code": "os isa recording",
    "space": "code",
    "sdt": "code",
    "symbols": "code",
    "datatypes": "symbols",
    "decode": "space",
    "decode/etm": "decode",
    "decode/ocsd": "decode",
    "decode/spe": "decode",
    "engine": "formats decode/etm decode/ocsd decode/spe",
    "versions": "engine",
    "placement": "engine",
    "api": "versions placement symbols",
    "analysis": "api",
    "analysis/data": "analysis datatypes",
    "analysis/events": "analysis/irqs",
    "analysis/listing": "analysis/events",
    "analysis/info": "analysis",
    "analysis/irqs": "analysis",
    "analysis/loss": "analysis",
    "analysis/probes": "analysis sdt",
    "analysis/stacks": "analysis/irqs",
    "analysis/latency": "analysis/stacks",
    "analysis/calls": "analysis/stacks analysis/probes",
    "analysis/flat": "analysis/irqs",
    "analysis/diff": "analysis/flat analysis/stacks",
    "analysis/crash": "analysis/stacks analysis/flat analysis/events",
    "export": "analysis/data analysis/diff analysis/events analysis/info analysis/loss "
              "analysis/calls analysis/latency",
    "record/common": "api sdt",
    "replay": "analysis/crash analysis/events",
    "emulate/plugin": "os",
    "emulate": "record/common emulate/plugin",
    "emulate/user": "emulate",
    "emulate/system": "emulate/user",
    "record/hardware": "record/common",
    "record/probes": "record/hardware",
    "record/doctor": "record/hardware emulate/user",
    "record": "record/probes emulate/system",
    "cli": "",
}
# The one way back: the engine asks for a version map when it meets contested code.
UPWARD = {("engine", "versions/resolution.h")}

# The layers that may include a library's headers, by how their names start.
DWARF_READERS = ("symbols", "datatypes")
OWNERS = {"elfutils/libdw": DWARF_READERS, "libdw": DWARF_READERS, "dwarf.h": DWARF_READERS,
          "opencsd": ("decode/ocsd",)}

MAX_LINES = 1000
# For Python; clang-format sees to C.
MAX_COLUMNS = 100

INCLUDE = re.compile(r'\s*#\s*include\s*[<"]([^">]+)[">]')


def layer_of(path: str) -> str | None:
    """The layer of a file, by its path in src."""
    folder = posixpath.dirname(path)
    while folder.strip("/") and folder not in BUILT_ON:
        folder = posixpath.dirname(folder)
    return folder if folder in BUILT_ON else None


@functools.cache
def visible_from(layer: str) -> frozenset[str]:
    return frozenset({layer}).union(*map(visible_from, BUILT_ON[layer].split()))


def include_problem(layer: str, header: str) -> str | None:
    """Why a file of `layer` must not include `header`. The public headers are layer "include"."""
    # A generated header is named by its path in the build folder.
    header = posixpath.normpath(header).removeprefix("src/")
    for prefix, owners in OWNERS.items():
        if header.startswith(prefix) and layer not in owners:
            return f"only {' and '.join(owners)} may include {header}"
    if header.startswith("../"):
        return f"name {header} by its layer, as in base/error.h"
    other = layer_of(header)
    if other is None or other == layer:
        return None
    if layer in ("cli", "include"):
        return f"{header} is not a public header"
    if other in visible_from(layer) or (layer, header) in UPWARD:
        return None
    return f"{layer} must not include {header}: it is not built on {other}"


def problems(path: Path) -> Iterator[str]:
    lines = path.read_text(errors="replace").splitlines()
    if len(lines) > MAX_LINES:
        yield f"{path}: has {len(lines)} lines; split it to stay within {MAX_LINES}"
    for number, line in enumerate(lines, 1):
        if path.suffix == ".py" and len(line) > MAX_COLUMNS:
            yield f"{path}:{number}: is wider than {MAX_COLUMNS} columns"
    if path.parts[0] not in ("src", "include") or path.suffix not in (".c", ".h"):
        return
    layer = layer_of("/".join(path.parts[1:])) if path.parts[0] == "src" else "include"
    if layer is None:
        yield f"{path}: is in no layer; add its folder to BUILT_ON in scripts/check_layout.py"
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
