"""The instruction classes, against what the assemblers encode and what objdump reads."""

import random
import re
import struct
import unittest
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tests.support.harness import BUILD, run_tool, scratch

WFX, TSTART, M_PROFILE = 1, 2, 4

CONDITION = "(?:eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)"
LISTING = re.compile(r"^ *([0-9a-f]+):\t([0-9a-f ]+)\t(\S+)\s*(.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Listed:
    offset: int
    size_bytes: int
    mnemonic: str
    operands: str


def raw_file(code: bytes) -> Path:
    path = scratch() / "code.bin"
    path.write_bytes(code)
    return path


def classify(isa: str, rules: int, path: Path) -> dict[int, tuple[int, str]]:
    """The size and the description of the instruction at each offset."""
    lines = run_tool(BUILD / "tests/classify", isa, rules, path).stdout.splitlines()
    fields = (line.split(" ", 2) for line in lines)
    return {int(offset): (int(size), text) for offset, size, text in fields}


def binutils(isa: str, tool: str) -> str:
    return f"aarch64-linux-gnu-{tool}" if isa == "a64" else f"arm-linux-gnueabihf-{tool}"


def disassemble(isa: str, path: Path) -> Iterator[Listed]:
    machine = {"a64": ["aarch64"], "a32": ["armv8-a"], "t32": ["armv8-a", "-Mforce-thumb"]}[isa]
    text = run_tool(binutils(isa, "objdump"), "-Dz", "-b", "binary", "-m", *machine, path).stdout
    for offset, digits, mnemonic, operands in LISTING.findall(text):
        yield Listed(int(offset, 16), len(digits.replace(" ", "")) // 2, mnemonic, operands)


def target(listed: Listed) -> str:
    return f"to={int(re.findall('0x[0-9a-f]+', listed.operands)[-1], 16) % 2**32:x}"


def a64_class(listed: Listed) -> str | None:
    """What objdump's text says the instruction is; None where it does not know."""
    classes = {
        r"b|bc?\.(al|nv)": "direct", "bl": "direct call",
        r"bc?\...|[ct]bn?z": "direct conditional",
        "br(a[ab]z?)?": "indirect", "blr(a[ab]z?)?": "indirect call",
        "ret(a[ab])?": "indirect return", "eret(a[ab])?": "indirect eret",
        "isb|wf[ei]t?|tstart": "barrier", "udf": "undefined",
    }
    for pattern, text in classes.items():
        if re.fullmatch(pattern, listed.mnemonic):
            return f"{text} {target(listed)}" if text.startswith("direct") else text
    return None if listed.mnemonic == ".inst" else "plain"


def arm_kind(listed: Listed) -> str | None:
    """As a64_class(), for A32 and T32, but only the kind and the target."""
    def named(pattern: str) -> bool:
        return bool(re.fullmatch(rf"({pattern}){CONDITION}?(\.[nw])?", listed.mnemonic))

    if re.search("UNDEF|UNPREDICT|illegal|undefined|unpredict", listed.mnemonic + listed.operands):
        return None
    if named("b|bl|cbn?z") or named("blx") and listed.operands.startswith("0x"):
        return f"direct {target(listed)}"
    writes_pc = "(and|eor|sub|rsb|add|adc|sbc|rsc|orr|mov|bic|mvn|lsl|lsr|asr|ror|rrx)s?|ldr"
    if (named("bxj?|blx|bl?xns|tb[bh]|eret|rfe(..)?")
            or named("pop|ldm(..)?") and "pc}" in listed.operands):
        return "indirect"
    if re.match(r"pc\b", listed.operands):
        # Any other write to PC is unpredictable, and so are these in a 32-bit T32 encoding.
        return "indirect" if named(writes_pc) else None
    return "barrier" if named("isb|wf[ei]") else "undefined" if named("udf") else "plain"


class AgainstObjdump(unittest.TestCase):
    def compare_kinds(self, isa: str, code: bytes, at_least: int) -> None:
        path = raw_file(code)
        ours = classify(isa, WFX, path)
        compared = 0
        for listed in disassemble(isa, path):
            size_bytes, text = ours[listed.offset]
            self.assertEqual(size_bytes, listed.size_bytes, listed)
            wanted = arm_kind(listed)
            wide_write = isa == "t32" and size_bytes == 4 and listed.operands.startswith("pc")
            if wanted is None or wide_write and not listed.mnemonic.startswith("ldr"):
                continue
            compared += 1
            self.assertEqual(re.sub(r" (?!to=)\S+", "", text), wanted, listed)
            if wanted.startswith("direct"):
                own_condition = re.fullmatch(rf"(bl?{CONDITION}|cbn?z)(\.[nw])?", listed.mnemonic)
                self.assertEqual("conditional" in text, bool(own_condition), listed)
        self.assertGreater(compared, at_least)

    def test_a64(self) -> None:
        rng = random.Random(1)
        words = [rng.getrandbits(32) for _ in range(20000)]
        words += [rng.getrandbits(32) & ~0x1c000000 | 0x14000000 for _ in range(20000)]
        # Every neighbour, by one or two bits, of the encodings that chance would never hit.
        rare = [0, 0xd65f03c0, 0xd65f0bff, 0xd69f03e0, 0xd69f0bff, 0xd71f0822, 0xd63f083f,
                0xd5033fdf, 0xd503205f, 0xd5031000, 0xd5233060]
        words += [word ^ 1 << a ^ (1 << b) >> 1 for word in rare for a in range(32)
                  for b in range(33)]
        path = raw_file(struct.pack(f"<{len(words)}I", *words))
        ours = classify("a64", WFX | TSTART, path)
        known = [(listed, wanted) for listed in disassemble("a64", path)
                 if (wanted := a64_class(listed))]
        self.assertGreater(len(known), 20000)
        for listed, wanted in known:
            self.assertEqual(ours[listed.offset], (4, wanted), listed)

    def test_a32(self) -> None:
        rng = random.Random(2)
        words = [rng.getrandbits(32) | rng.choice((0, 0xf000)) for _ in range(40000)]
        # objdump reads instructions into the space of MRS and MSR that the architecture does not.
        words = [word for word in words if word & 0x0d900000 != 0x01000000]
        self.compare_kinds("a32", struct.pack(f"<{len(words)}I", *words), 25000)

    def test_every_16_bit_t32(self) -> None:
        halfwords = [half for half in range(0xe800) if half >> 8 != 0xbf or not half & 0xf]
        self.compare_kinds("t32", struct.pack(f"<{len(halfwords)}H", *halfwords), 55000)

    def test_32_bit_t32(self) -> None:
        rng = random.Random(3)
        nop = struct.pack("<H", 0xbf00)
        code = b"".join(struct.pack("<HH", rng.randrange(0xe800, 0x10000), rng.getrandbits(16))
                        + rng.choice((b"", nop)) for _ in range(40000))
        self.compare_kinds("t32", code, 20000)


class AgainstAssembler(unittest.TestCase):
    def check(self, isa: str, triple: str, features: str, rules: int,
              cases: dict[str, str]) -> None:
        """Each case is one instruction. `start` labels the first, and `end` is offset 0x100."""
        folder = scratch()
        source = "\n".join(["start:", *cases, ".org 0x100", "end:", ""])
        run_tool("llvm-mc", f"-triple={triple}", f"-mattr={features}", "-filetype=obj",
                 "-o", folder / "code.o", stdin=source.encode())
        run_tool(binutils(isa, "objcopy"), "-O", "binary", folder / "code.o", folder / "code.bin")
        ours = (text for _, text in classify(isa, rules, folder / "code.bin").values())
        self.assertEqual(dict(zip(cases, ours)), cases)

    def test_a64_rules(self) -> None:
        waits = ["wfi", "wfe", "wfit x1", "wfet x2"]
        for rules in (0, WFX, TSTART):
            self.check("a64", "aarch64", "+v8.8a,+tme", rules, {
                **dict.fromkeys(waits, "barrier" if rules == WFX else "plain"),
                "tstart x3": "barrier" if rules == TSTART else "plain",
                **dict.fromkeys(["tcommit", "dsb sy", "dmb ish", "sb", "svc 0", "brk 1"], "plain"),
                "isb": "barrier",
                "bc.ne end": "direct conditional to=100",
                "b.al start": "direct to=0",
            })

    def test_a64_newer_than_the_assemblers(self) -> None:
        """The snapshots pauth_lr, feat_cmpbr and texit-poe2 run these on Arm's own model."""
        self.check("a64", "aarch64", "", 0, {
            ".inst 0x5500003f // retaasppc": "indirect return",
            ".inst 0xd65f0fe2 // retabsppcr x2": "indirect return",
            ".inst 0xd6ff03e0 // texit": "indirect eret",
            ".inst 0xf4c13fa0 // cbeq x0, x1, start": "direct conditional to=0",
            ".inst 0x74e18780 // cbbne w0, w1, end": "direct conditional to=100",
            ".inst 0x75020760 // cbgt w0, 4, end": "direct conditional to=100",
        })

    def test_returns_of_a32_and_t32(self) -> None:
        cases = {
            **dict.fromkeys(["bx lr", "mov pc, lr", "pop {r4, pc}", "pop {r8, pc}",
                             "ldr pc, [sp], #4"], "indirect return"),
            **dict.fromkeys(["bx r3", "mov pc, r2", "ldr pc, [r0, #8]", "ldr pc, [r0, r1]",
                             "ldm r0, {r1, pc}", "bxj r1"], "indirect"),
            **dict.fromkeys(["subs pc, lr, #4", "eret", "rfeia sp!", "rfedb r0"], "indirect eret"),
            **dict.fromkeys(["isb", "mcr p15, 0, r0, c7, c5, 4", "wfi", "wfe"], "barrier"),
            **dict.fromkeys(["dsb", "svc 0", "pld [r0]", "cmp r0, #1", "msr cpsr_c, r0", "yield",
                             "mrs r0, cpsr", "pop {r4, lr}", "clz r0, r1"], "plain"),
            "blx r3": "indirect call",
            "udf #1": "undefined",
        }
        self.check("a32", "armv7a", "+virtualization", WFX, {
            **cases,
            "bxeq lr": "indirect conditional return",
            "ldm sp!, {r0, pc}^": "indirect eret",
            "movs pc, lr": "indirect eret",
        })
        self.check("t32", "thumbv7a", "+virtualization", WFX, {
            **cases,
            "tbb [r0, r1]": "indirect",
            "wfi.w": "barrier",
            "udf.w #1": "undefined",
        })

    def test_it_blocks(self) -> None:
        blocks = {"it": 1, "ite": 2, "ittt": 3, "itete": 4}
        for block, count in blocks.items():
            body = {f"mov{'eq' if letter == 't' else 'ne'} r{index}, r7": "plain"
                    for index, letter in enumerate(block[1:])}
            self.check("t32", "thumbv7a", "", 0, {f"{block} eq": f"plain it={count}", **body})

    def test_low_overhead_loops(self) -> None:
        loops = {
            **dict.fromkeys(["wls lr, r1, end", "wlstp.8 lr, r1, end", "wlstp.64 lr, r1, end"],
                            "direct conditional to=100"),
            **dict.fromkeys(["le lr, start", "letp lr, start"], "direct conditional to=0"),
            "le start": "direct to=0",
            "bxaut r12, lr, sp": "indirect return",
            **dict.fromkeys(["dls lr, r1", "dlstp.8 lr, r1", "lctp", "clrm {r0, apsr}"], "plain"),
        }
        self.check("t32", "thumbv8.1m.main", "+mve,+pacbti", M_PROFILE, loops)
        self.check("t32", "thumbv8.1m.main", "+mve,+pacbti", 0, dict.fromkeys(loops, "plain"))

    def test_an_instruction_cut_short_is_not_classified(self) -> None:
        self.assertEqual(classify("a64", 0, raw_file(b"\xc0\x03\x5f")), {})
        self.assertEqual(classify("t32", 0, raw_file(b"\x00\xbf\x00\xf0\x00")), {0: (2, "plain")})
