"""Packs what a release wrote and answered, with its headers and examples, for test_releases.py.

usage: python3 -m tests.releases.freeze COMMIT
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.harness import ROOT

# Recordings name their programs by path, and the test finds them by build-id.
WHERE = ("--code", "programs")
FLAGS = ("-O1", "-g", "-static", "-nostdlib", "-Wl,-e,start,--build-id", "-idirafter",
         "/usr/include/x86_64-linux-gnu")
WRITINGS = [
    "record --emulate -o trace.data -e cs_etm/cycacc,timestamp/u -- programs/small",
    "record --emulate -o ete.data --ete --per-thread -e cs_etm//u -- programs/small",
    "record --emulate -o samples.data --data -c 1 -- programs/small",
    "record -N -o x86-probes.data -e sdt_small:deposit -- programs/x86-small",
    "archive -i trace.data -o trace.archive",
    "export --to profile -i trace.data -o trace.profile",
    "merge -o sum.profile trace.profile trace.profile",
]
QUESTIONS = {
    "report": ["trace.data", "ete.data", "trace.archive", "trace.profile", "sum.profile"],
    "report --sort srcline": ["trace.data", "trace.archive", "trace.profile"],
    "report -g": ["trace.data", "trace.archive"],
    "annotate deposit": ["trace.data", "trace.archive", "sum.profile"],
    "script": ["trace.data", "ete.data", "x86-probes.data"],
    "script --probes": ["trace.data"],
    "data": ["samples.data"],
}


def check(*command: str | Path, cwd: Path) -> bytes:
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE).stdout


def build_release(commit: str, source: Path) -> Path:
    subprocess.run(["tar", "-xC", source], input=check("git", "archive", commit, cwd=ROOT),
                   check=True)
    check("meson", "setup", "build", "-Doptimization=0", "-Ddebug=false", cwd=source)
    check("ninja", "-C", "build", "sightline", cwd=source)
    return source / "build/sightline"


def fill(pack: Path, source: Path, sightline: Path) -> None:
    for name in "include", "examples":
        shutil.copytree(source / name, pack / name)
    (pack / "programs").mkdir()
    shutil.copy(source / "tests/programs/small.c", pack / "programs")
    for compiler, name in ("aarch64-linux-gnu-gcc", "small"), ("cc", "x86-small"):
        check(compiler, *FLAGS, f"-fdebug-prefix-map={pack}=.", "-o", f"programs/{name}",
              "programs/small.c", cwd=pack)
    for writing in WRITINGS:
        check(sightline, *writing.split(), cwd=pack)
    commands = [[*question.split(), "-i", name, *WHERE, "--format", "json"]
                for question, names in QUESTIONS.items() for name in names]
    (pack / "answers.json").write_text(json.dumps(
        [{"command": words, "output": json.loads(check(sightline, *words, cwd=pack))}
         for words in commands]))


def main(commit: str) -> None:
    with tempfile.TemporaryDirectory() as source, tempfile.TemporaryDirectory() as pack:
        fill(Path(pack), Path(source), build_release(commit, Path(source)))
        check("tar", "--sort=name", "--owner=0", "--group=0", "--numeric-owner", "-cJf",
              Path(__file__).with_name(f"{commit}.tar.xz"), ".", cwd=Path(pack))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
