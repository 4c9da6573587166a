"""Random programs run at random and are traced with random choices of packet.

Both decoders must give back the flow that ran.
"""

import random
import struct
import unittest
from dataclasses import dataclass
from pathlib import Path

from tests.support import etm, flow
from tests.support.harness import run, scratch
from tests.support.perfdata import frames

SEEDS = range(40)
BLOCKS_RUN = 1500
# The second is near enough for two-byte addresses, and the others need four and eight.
IMAGES = (0x400000, 0x410000, 0x7FF00000, 0xFFFF800010000000)
NOP = 0xD503201F
# The opcode, and for a direct branch the width and place of its displacement.
WAYPOINTS = {"b": (0x14000000, 26, 0), "bl": (0x94000000, 26, 0), "b.ne": (0x54000001, 19, 5),
             "cbz": (0xB4000000, 19, 5), "tbnz": (0x37000000, 14, 5), "isb": (0xD5033FDF, 0, 0),
             "br": (0xD61F0000, 0, 0), "blr": (0xD63F0000, 0, 0), "ret": (0xD65F03C0, 0, 0)}
CONDITIONAL = ("b.ne", "cbz", "tbnz")
INDIRECT = ("br", "blr", "ret")
RETURN_STACK_DEPTH = 15


@dataclass(frozen=True)
class Waypoint:
    address: int
    kind: str
    target: int


class Program:
    def __init__(self, rng: random.Random) -> None:
        self.code: dict[int, bytes] = {}
        # For each instruction, the waypoint that ends its block.
        self.waypoint_after: dict[int, Waypoint] = {}
        for base in IMAGES:
            self._add_image(rng, base, rng.randint(2, 200))
        self.entries = rng.sample(sorted(self.waypoint_after), 8)

    def _add_image(self, rng: random.Random, base: int, length: int) -> None:
        words = [NOP] * length
        kinds = [*WAYPOINTS, *CONDITIONAL * rng.randint(1, 10)]
        waypoint = Waypoint(base + 4 * (length - 1), "ret", 0)
        for index in reversed(range(length)):
            address = base + 4 * index
            if index < length - 1 and rng.random() < 0.3:
                waypoint = Waypoint(address, rng.choice(kinds), base + 4 * rng.randrange(length))
            if waypoint.address == address:
                opcode, bits, shift = WAYPOINTS[waypoint.kind]
                words[index] = opcode | (waypoint.target - address >> 2) % (1 << bits) << shift
            self.waypoint_after[address] = waypoint
        self.code[base] = struct.pack(f"<{length}I", *words)


class Run:
    """A core and its trace unit. `expected` is what ran, as the decoders should tell it."""

    def __init__(self, seed: int) -> None:
        rng = self.rng = random.Random(seed)
        self.program = Program(rng)
        optional = ("ete", "return_stack", "cycles", "timestamps")
        self.features = [feature for feature in optional if rng.random() < 0.5]
        self.depth = rng.choice((0, 0, 6, 40))
        self.trace = etm.Encoder(etm.unit(*self.features, speculation=self.depth))
        self.expected: list[str] = []
        self.atoms = ""
        self.speculative = 0
        self.returns: list[int] = []
        self.clock = 0
        self.pc = self.program.entries[0]
        self.trace.start(self.pc, threshold=4)
        taken_share = rng.choice((0.5, 0.9))
        for _ in range(BLOCKS_RUN):
            if rng.random() < 0.05:
                rng.choice((self._interrupt, self._mark, self._restart, self._wrong_path))()
            self._run_block(taken_share)
        self._settle()

    def _add_elements(self, count: int) -> None:
        self.speculative = min(self.speculative + count, self.depth)

    def _send_atoms(self) -> None:
        while self.atoms:
            runs = [self.atoms[:n] for n in range(1, 25) if self.atoms[:n] in etm.ATOM_HEADERS]
            chosen = self.rng.choice((runs[-1], self.rng.choice(runs)))
            self.trace.atoms(chosen)
            self.atoms = self.atoms[len(chosen) :]
            self._add_elements(len(chosen))
            if self.speculative and self.rng.random() < 0.3:
                self._commit(self.rng.randint(1, self.speculative))

    def _commit(self, count: int) -> None:
        self.trace.commit(count)
        self.speculative -= count

    def _settle(self) -> None:
        self._send_atoms()
        if self.speculative:
            self._commit(self.speculative)

    def _send_address(self, address: int) -> None:
        self._send_atoms()
        self.trace.address(address, self.rng.choice(self.trace.forms(address)))

    def _ran(self, end: int, taken: bool) -> None:
        self.expected.append(flow.range_line(self.pc, end, (end - self.pc) // 4, taken, "A64"))

    def _run_block(self, taken_share: float) -> None:
        waypoint = self.program.waypoint_after[self.pc]
        taken = waypoint.kind not in CONDITIONAL or self.rng.random() < taken_share
        after = waypoint.address + 4
        self._ran(after, taken)
        self.atoms += "E" if taken else "N"
        self.pc = waypoint.target if taken and waypoint.kind != "isb" else after
        if waypoint.kind in INDIRECT:
            self._branch_indirectly(waypoint.kind)
        if waypoint.kind in ("bl", "blr") and "return_stack" in self.features:
            self.returns = [*self.returns, after][-RETURN_STACK_DEPTH:]

    def _branch_indirectly(self, kind: str) -> None:
        if kind == "ret" and self.returns and self.rng.random() < 0.8:
            self.pc = self.returns.pop()
        else:
            self.pc = self.rng.choice(self.program.entries)
            self._send_address(self.pc)

    def _interrupt(self) -> None:
        address = self.rng.randrange(self.pc, self.program.waypoint_after[self.pc].address + 4, 4)
        self._send_atoms()
        self.trace.exception(14)
        self._send_address(address)
        self._add_elements(1)
        if address != self.pc:
            self._ran(address, True)
        self.expected.append(f"exception 14 {address:#x}")
        self.pc = self.rng.choice(self.program.entries)
        self._send_address(self.pc)

    def _mark(self) -> None:
        self._send_atoms()
        if "cycles" in self.features:
            count = 4 + self.rng.getrandbits(self.rng.choice((2, 4, 12)))
            self.trace.cycles(count, form=self.rng.choice(self.trace.cycle_formats(count)))
            self.expected.append(f"cycles {count}")
        if "timestamps" in self.features:
            self.clock += self.rng.getrandbits(self.rng.randint(1, 56))
            self.trace.timestamp(self.clock)
            self.expected.append(f"timestamp {self.clock}")

    def _restart(self) -> None:
        """A periodic synchronisation, which may also end a stretch that was filtered out."""
        self._settle()
        self.trace.sync(threshold=4)
        self.returns = []
        if self.rng.random() < 0.5:
            self.trace.trace_on()
            self.pc = self.rng.choice(self.program.entries)
        self.trace.address(self.pc, context=etm.Context())

    def _wrong_path(self) -> None:
        """Atoms that never ran, and are cancelled."""
        if self.depth:
            self._settle()
            count = self.rng.randint(1, self.depth)
            self.trace.atoms("".join(self.rng.choices("EN", k=count)))
            self.trace.cancel(count)

    def write(self) -> Path:
        framed = self.rng.random() < 0.5
        data = bytes(self.trace.data)
        data = frames(self.trace.unit.trace_id, data) if framed else data
        return etm.write_snapshot(scratch(), self.trace.unit, data, self.program.code,
                                  framed=framed)


class RandomFlows(unittest.TestCase):
    runs: list[tuple[Run, Path]]

    @classmethod
    def setUpClass(cls) -> None:
        cls.runs = [(one, one.write()) for one in map(Run, SEEDS)]

    def check(self, decoder: str, env: dict[str, str] | None = None) -> None:
        for seed, (one, snapshot) in zip(SEEDS, self.runs):
            with self.subTest(seed=seed, features=one.features, speculation=one.depth):
                lines = flow.read(snapshot, "--decoder", decoder, env=env)
                flow.assert_same(one.expected,
                                 flow.without(("context", "trace_on", "target"), lines))
                ledger = run("report", "--format", "json", "--strict", "--decoder", decoder,
                             "-i", snapshot, env=env).json()["ledger"]
                self.assertEqual((ledger["instructions"], ledger.get("cycles", 0)),
                                 (flow.total("range", lines), flow.total("cycles", lines)))

    def test_native(self) -> None:
        self.check("native")

    def test_native_without_fast_paths(self) -> None:
        self.check("native", flow.NO_FAST_PATHS)

    def test_opencsd(self) -> None:
        flow.opencsd_version()
        self.check("opencsd")
