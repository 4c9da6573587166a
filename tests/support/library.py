"""Building programs against the library."""

import json
from pathlib import Path

from tests.support.harness import BUILD, run_tool, scratch, unavailable

STRICT = ("-Wall", "-Wextra", "-pedantic", "-Werror")


def option(name: str) -> str:
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    return next(str(entry["value"]) for entry in options if entry["name"] == name)


def need_library(kind: str) -> None:
    if option("default_library") not in (kind, "both"):
        unavailable(f"this build has no {kind} library")


def build(source: Path, *flags: str) -> Path:
    program = scratch() / source.stem
    sanitizers = [] if option("b_sanitize") == "none" else ["-fsanitize=" + option("b_sanitize")]
    run_tool("cc", "-std=c99", *STRICT, *sanitizers, source, "-o", program, *flags)
    return program
