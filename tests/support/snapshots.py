"""Copies of the corpus's snapshots that a test may change, and trace as a port would send it."""

import random
import shutil
from pathlib import Path

from tests.support.harness import Argument, Json, corpus, run_json, scratch

FRAME_SYNC = b"\xff\xff\xff\x7f"
HALF_SYNC = b"\xff\x7f"

# Of each run of the program fib, from OpenCSD's lister.
FIB_INSTRUCTIONS = 77438


def copy_fib() -> Path:
    """A writable snapshot of a whole Linux process: framed ETMv4 under trace id 0x10."""
    original = corpus("linux-processes/fib/trace1")
    folder = scratch()
    for path in original.iterdir():
        shutil.copyfile(path, folder / path.name)
    edit(folder / "cpu_0.ini", "file=../", f"file={original}/../")
    return folder


def edit(path: Path, old: str, new: str) -> None:
    text = path.read_text()
    assert old in text, f"{path} does not hold {old}"
    path.write_text(text.replace(old, new))


def through_port(frames: bytes, seed: int) -> bytes:
    """The frames with full syncs between some of them, and half syncs within some."""
    rng = random.Random(seed)
    sent = bytearray()
    for at in range(0, len(frames), 2):
        if at % 16 == 0 and rng.random() < 0.2:
            sent += FRAME_SYNC * rng.randint(1, 5)
        if rng.random() < 0.05:
            sent += HALF_SYNC
        sent += frames[at:at + 2]
    return bytes(sent)


def info(path: Path, *arguments: Argument) -> Json:
    return run_json("info", "-i", path, *arguments)


def instructions(output: Json) -> int:
    count: int = output["ledger"]["instructions"]
    return count
