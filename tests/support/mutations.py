"""Seeded damage to valid recordings, each of which is then read by one command.

usage: python3 -m tests.support.mutations COUNT [FIRST_SEED]

A damaged file that shows a fault is kept in the build folder.
"""

import json
import random
import sys
from collections import Counter

from tests.support import repeat, subjects
from tests.support.harness import BUILD

_NUMBERS = [0, 1, 7, 8, 0x7F, 0x80, 0xFF, 0x7FFF, 0xFFFF, 1 << 24, 1 << 30, (1 << 31) - 1, 1 << 31,
            1 << 32, 1 << 40, (1 << 63) - 1, 1 << 63, -1, -2, -8]


def _damage(content: bytearray, rng: random.Random) -> None:
    """Most changes keep the length, so that what follows them is still read."""
    at, length = rng.randrange(len(content)), rng.choice((1, 2, 4, 8, 16, 64))
    kind = rng.choices(("bit", "noise", "number", "nudge", "copy", "insert", "remove", "cut"),
                       (5, 3, 6, 3, 2, 1, 1, 0.3))[0]
    if kind == "bit":
        content[at] ^= 1 << rng.randrange(8)
    elif kind == "noise":
        content[at:at + length] = rng.randbytes(length)
    elif kind in ("number", "nudge"):
        width = rng.choice((1, 2, 4, 8))
        at -= at % width
        value = (rng.choice(_NUMBERS) if kind == "number" else
                 int.from_bytes(content[at:at + width], "little") + rng.randint(-16, 16))
        content[at:at + width] = (value % (1 << 8 * width)).to_bytes(width, "little")
    elif kind in ("copy", "insert"):
        piece = content[rng.randrange(len(content)):][:length]
        content[at:at + len(piece) * (kind == "copy")] = piece
    else:
        del content[at + 1:at + 1 + length if kind == "remove" else None]


def _check(outcome: repeat.Outcome, form: str) -> None:
    if outcome.status and not outcome.stderr.startswith("sightline: "):
        raise AssertionError(f"status {outcome.status} has no message")
    if outcome.status and outcome.files:
        raise AssertionError(f"a file is left after: {outcome.stderr}")
    if "out of memory" in outcome.stderr:
        raise AssertionError(outcome.stderr)
    if not outcome.status and form == "json":
        json.loads(outcome.stdout_bytes.decode())


def run_seed(seed: int) -> int:
    """Returns the command's exit status, and fails on any fault."""
    rng = random.Random(seed)
    name = rng.choices(subjects.NAMES, [5 if name == "trace" else 1 for name in subjects.NAMES])[0]
    subject = subjects.subject(name)
    path = subject.files[0] if rng.random() < 0.6 else rng.choice(subject.files)
    form = rng.choice(("text", "json", "csv"))
    arguments = subject.arguments(rng.choice(subject.commands), form)
    content = bytearray(path.read_bytes())
    for _ in range(rng.choice((1, 1, 2, 3, 8))):
        _damage(content, rng)
    with subjects.changed(path, bytes(content)):
        try:
            outcome = repeat.run(*arguments)
            _check(outcome, form)
        except (AssertionError, ValueError) as fault:
            kept = BUILD / f"mutation-{seed}-{path.name}"
            kept.write_bytes(content)
            raise AssertionError(f"seed {seed}, {name}, kept as {kept}: {fault}") from fault
    return outcome.status


def main(count: int, first: int = 0) -> int:
    statuses: Counter[int | None] = Counter()
    for seed in range(first, first + count):
        try:
            statuses[run_seed(seed)] += 1
        except AssertionError as fault:
            statuses[None] += 1
            print(fault, flush=True)
    faults = statuses.pop(None, 0)
    print(f"{count} mutations: {statuses[0]} read, {statuses.total() - statuses[0]} refused, "
          f"{faults} faults")
    return 1 if faults else 0


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3) or not all(map(str.isdecimal, sys.argv[1:])):
        sys.exit(__doc__)
    sys.exit(main(*map(int, sys.argv[1:])))
