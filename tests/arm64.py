"""Runs the tests on the arm64 build, under qemu-aarch64. `scripts/test --arm64` starts it.

usage: python3 -m tests.arm64 ARM64_BUILD [WORD]...

The tests are given a build folder in which each program is a script that starts the emulator.
qemu-aarch64 has no perf_event_open, bpf or ptrace, and the host's QEMU cannot load an arm64
plugin. So the host's build makes the recordings that the arm64 build reads, and the arm64
recorder is tested only in a guest, and with --dry-run.
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support import guest
from tests.support.harness import ROOT, SIGHTLINE, need_tool

LEFT_OUT = {
    "test_live.py": "qemu-aarch64 has no perf_event_open",
    "test_probes_record.py": "qemu-aarch64 has no uprobes or ptrace",
    "test_record.py": "the host's QEMU cannot load an arm64 plugin",
    "test_install.py": "it runs the installed command in the host's shells",
    "test_installed_library.py": "it builds programs for the host",
}

RECORD_ON_THE_HOST = """case "$1: $* " in
*" --dry-run "* | "record: record --help " | "record: record -h ") ;;
record:*) exec {host} "$@" ;;
esac
"""


def wrap(build: Path) -> Path:
    """A folder like `build`, whose programs run on this machine."""
    folder = build / "emulated"
    shutil.rmtree(folder, ignore_errors=True)
    emulator = [need_tool("qemu-aarch64"), "-L", str(guest.cross_libraries())]
    for program in [build / "sightline", *build.glob("tests/**/*"), *build.glob("bench/*")]:
        if not program.is_file() or not os.access(program, os.X_OK):
            continue
        script = folder / program.relative_to(build)
        script.parent.mkdir(parents=True, exist_ok=True)
        detour = RECORD_ON_THE_HOST.format(host=shlex.quote(str(SIGHTLINE)))
        script.write_text(f"#!/bin/sh\n{detour if program.name == 'sightline' else ''}"
                          f'exec {shlex.join([*emulator, str(program)])} "$@"\n')
        script.chmod(0o755)
    for name in "config.h", "packaging":
        (folder / name).symlink_to(build / name)
    return folder


def main(build: Path, words: list[str]) -> int:
    found = [*ROOT.glob("tests/cli/test_*.py"), *ROOT.glob("tests/unit/test_*.c")]
    names = [path.name for path in found if not words or any(word in path.name for word in words)]
    for name in sorted(LEFT_OUT.keys() & names):
        print(f"skip tests/cli/{name}: {LEFT_OUT[name]}", flush=True)
    wanted = [name for name in names if name not in LEFT_OUT]
    if not wanted:
        print("no test file that can run on the arm64 build has such a name", file=sys.stderr)
        return 2
    variables = {"SIGHTLINE_BUILD": str(wrap(build)), "SIGHTLINE_HOST_COMMAND": str(SIGHTLINE)}
    return subprocess.call([sys.executable, "-m", "tests.run", *wanted], env=os.environ | variables)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:]))
