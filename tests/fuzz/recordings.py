"""Small perf.data files that between them have every kind of record, to seed fuzzers with."""

import functools
import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from tests.support import emulate, etm, perfdata, samples
from tests.support.assembly import assemble
from tests.support.harness import run, scratch
from tests.support.perfdata import PerfData, feature_string, padded, record
from tests.support.samples import Sampled, spe

# Where the stages have tests/programs/bare.c.
PROGRAM = "/bare"
TEXT, DATA = 0x400200, 0x402000
JIT_ADDRESS = 0x7000_0000
KERNEL = 0xFFFF_8000_0800_0000
KALLSYMS = b"""\
ffff800008000000 T _text
ffff800008000008 t masked
ffff800008000008 W alias
ffff800008001000 D jiffies
ffff800008001008 b counter
ffff800008002000 R _etext
ffff800009000000 t probe\t[driver]
ffff800009000100 d state\t[driver]
"""


@functools.cache
def program() -> Path:
    """Its build-id and addresses are fixed, so that a kept finding goes on meeting it."""
    return emulate.build("bare.c", "-nostdlib", "-static", "-Wl,-estart,--build-id=0x" + "5a" * 20,
                         f"-Wl,-zmax-page-size=4096,-Ttext={TEXT:#x},-Tbss={DATA:#x}")


@functools.cache
def emulated(*options: str) -> bytes:
    path = scratch() / "perf.data"
    run("record", "--emulate", "-o", path, *options, "--", program())
    name = bytes(program())
    return path.read_bytes().replace(name, PROGRAM.encode().ljust(len(name), b"\0"))


def start(data: PerfData) -> None:
    data.comm("bare", is_exec=True)
    data.mmap(PROGRAM, TEXT & ~0xFFF, 0x1000)
    data.mmap("//anon", DATA, 0x1000, executable=False)


def jit_code() -> bytes:
    return assemble("a64", 0, "1: subs x0, x0, #1; b.ne 1b; cbz x1, 1b; ret").data


def jit_trace(unit: perfdata.Unit, time_ns: int) -> bytes:
    trace = etm.Encoder(unit)
    for address in (JIT_ADDRESS, JIT_ADDRESS + 0x100):
        trace.start(address, etm.Context(context_id=1000))
        trace.timestamp(time_ns)
        trace.atoms("EENNE")
        trace.address(TEXT)
        trace.atoms("E")
    return bytes(trace.data)


def jit(announced: bool) -> PerfData:
    """Runs code that a jitdump gives, or else that the recording holds."""
    unit = etm.unit("timestamps", "context_id")
    data = PerfData([unit])
    data.time_conv(0, 1, 0)
    start(data)
    data.mmap("//anon", JIT_ADDRESS, 0x1000)
    if announced:
        data.mmap("/r/jit-1000.dump", 0x8000_0000, 0x1000)
    else:
        data.text_poke(JIT_ADDRESS, jit_code())
    for _ in range(3):
        data.trace(jit_trace(unit, data.time_ns + 1500))
    return data


def kernel() -> PerfData:
    """Masks interrupts, and goes on into a module and a BPF program."""
    code = assemble("a64", 0, "nop; nop; msr daifset, #3; bl 1f; msr daifclr, #3; 1: ret").data
    trace = etm.Encoder(etm.unit("cycles"))
    data = PerfData([trace.unit])
    data.mmap("[kernel.kallsyms]_text", KERNEL, 0x2000, KERNEL, kernel=True)
    data.mmap("/lib/modules/driver.ko", KERNEL + 0x100_0000, 0x1000, kernel=True)
    data.build_id("[kernel.kallsyms]", bytes(range(20)), kernel=True)
    data.ksymbol("bpf_prog_1", KERNEL + 0x200_0000, 0x100)
    data.text_poke(KERNEL, code, kernel=True)
    trace.start(KERNEL, etm.Context(1), threshold=4)
    for target in (KERNEL + 16, KERNEL + 0x100_0000, KERNEL + 0x200_0000):
        trace.atoms("EE" if target == KERNEL + 16 else "E")
        trace.cycles(20)
        trace.address(target)
    trace.atoms("E")
    data.trace(bytes(trace.data))
    data.ksymbol("bpf_prog_1", KERNEL + 0x200_0000, 0x100, unregister=True)
    return data


def busy(version: int = 2, *, snapshot: bool = False, per_thread: bool = False) -> PerfData:
    """Two CPUs, a fork, a library that is replaced, and losses."""
    units = [replace(etm.unit("timestamps", "context_id", *["ete"] * cpu * bool(version)), cpu=cpu,
                     trace_id=0x10 + cpu) for cpu in range(2)]
    data = PerfData(units, version=version, snapshot=snapshot, per_thread=per_thread)
    start(data)
    data.fork(1001, 1001)
    for data.cpu, unit in enumerate(units):
        data.hw_id(unit.trace_id, sink=data.cpu)
        data.mmap(PROGRAM, JIT_ADDRESS, 0x1000, inode=7 + data.cpu)
        trace = jit_trace(unit, data.time_ns)
        if data.cpu:
            data.trace(trace, trace[:30], flags=perfdata.AUX_RAW | perfdata.AUX_TRUNCATED)
        else:
            data.trace(perfdata.frames(unit.trace_id, trace), flags=0)
        data.finished_round()
    data.lost(3)
    data.mmap("[vdso]", 0x9000_0000, 0x1000, build_id=bytes(range(1, 21)))
    data.exit()
    return data


def sampled() -> PerfData:
    data = Sampled(samples.ADDR | samples.PERIOD | samples.READ | samples.CALLCHAIN | samples.RAW
                   | samples.BRANCH_STACK | samples.REGS_USER | samples.STACK_USER | samples.WEIGHT
                   | samples.DATA_SRC | samples.PHYS_ADDR, registers=3)
    start(data)
    for offset in (0, 8, 16):
        rest = struct.pack("<2Q", 100, 5) + struct.pack("<4Q", 3, 2**64 - 512, TEXT, TEXT + 40)
        rest += struct.pack("<II", 4, 0) + struct.pack("<4Q", 1, TEXT, TEXT + 8, 0)
        rest += struct.pack("<3Q", 2, DATA, 1) + struct.pack("<3Q", 8, 0, 8)
        data.sample(TEXT + offset, DATA + offset, rest + struct.pack("<3Q", 30, 0x142, 0x1000))
    return data


def probes() -> bytes:
    fields = (("unsigned long __probe_ip", 8, 0), ("s32 arg1", 4, 1), ("float arg2", 4, 0),
              ("__data_loc char[] arg1_string", 4, 0), ("u32 __sightline_v1_unavailable", 4, 0))
    text, offset = "name: hit\nID: 0\nformat:\n", 0
    for field, size, signed in fields:
        text += f"\tfield:{field};\toffset:{offset};\tsize:{size};\tsigned:{signed};\n"
        offset += size
    data = Sampled(samples.RAW)
    data.features[1] = (b"\x17\x08Dtracing0.6\0" + struct.pack("<BBI", 0, 8, 4096)
                        + b"header_page\0" + bytes(8) + b"header_event\0" + bytes(8)
                        + struct.pack("<II8sIQ", 0, 1, b"sdt_app", 1, len(text)) + text.encode())
    start(data)
    data.records.append(record(78, struct.pack("<QQ16s", 2, 100, b"sdt_app:hit")))
    for value in (-1, 2):
        raw = struct.pack("<QifII4s", TEXT, value, 1.5, 4 << 16 | 24, 0, b"abc")
        data.sample(TEXT, rest=struct.pack("<I", len(raw)) + raw)
    raw_event, tracepoint = (struct.pack("<II", kind, 128) for kind in (4, 2))
    return data.to_bytes().replace(raw_event, tracepoint, 1)


def spe_packets() -> bytes:
    return (spe(TEXT, DATA, latency=9, source=8, events=samples.L1_ACCESS, tid=1000, time_ns=4000)
            + spe(TEXT + 8, DATA + 8, operation=1, events=samples.TLB_WALK) + spe(TEXT + 20))


def spe_cores() -> PerfData:
    cores = (samples.NEOVERSE_V2, samples.AMPERE_ONE, samples.UNKNOWN_CORE)
    data = samples.spe_recording(cores)
    start(data)
    for data.cpu in range(len(cores)):
        data.add(15, struct.pack("<ii", 0, 0))
        data.trace(spe_packets(), flags=0)
    return data


def described() -> bytes:
    """With the feature sections that perf and simpleperf write."""
    data = sampled()
    event = bytes(128) + struct.pack("<I", 1) + feature_string("cycles:u") + struct.pack("<Q", 100)
    data.features |= {
        perfdata.FEATURE_HOSTNAME: feature_string("board"), 7: struct.pack("<II", 4, 4),
        11: struct.pack("<I", 2) + feature_string("perf") + feature_string("record"),
        12: struct.pack("<II", 1, 128) + event, 129: padded(b"simpleperf_version\0001\0")}
    data.build_id(PROGRAM, b"\x5a" * 20)
    return data.to_bytes()


def disordered() -> bytes:
    """As simpleperf writes it: first maps in a feature, late event ids, records out of order."""
    unit = etm.unit("timestamps", "context_id")
    data = PerfData([unit])
    start(data)
    data.features[134] = b"".join(data.records[1:])
    del data.records[1:]
    data.records.append(record(32774, struct.pack("<3Q", 1, 0, 102)))
    for data.time_ns in (9000, 4000):
        data.add(1, struct.pack("<ii3Q", 1000, 1000, JIT_ADDRESS, 0x1000, 0) + b"//anon\0", 2)
        data.text_poke(JIT_ADDRESS, jit_code()[data.time_ns % 16 :])
        data.trace(jit_trace(unit, data.time_ns))
    data.add(13, struct.pack("<Q", 5))
    return data.to_bytes()


def directory() -> dict[str, bytes]:
    data = sampled()
    part = b"".join(data.records[-2:])
    del data.records[-2:]
    data.features[perfdata.FEATURE_DIR_FORMAT] = struct.pack("<Q", 1)
    return {"data": data.to_bytes(), "data.0": part, "data.1": record(68, b"")}


def all_kinds() -> Iterator[bytes]:
    yield emulated("-e", "cs_etm/cycacc,cc_threshold=4/u")
    yield emulated("--per-thread")
    yield emulated("--ete", "-a", "-e", "cs_etm/timestamp,retstack/u")
    yield emulated("--data", "-c", "4")
    yield from (probes(), described(), disordered(), kernel().to_bytes(), busy(0).to_bytes(),
                busy(1, snapshot=True).to_bytes(), busy(per_thread=True).to_bytes(finished=False))
    # A stream has no offsets, so it stays whole when a mutation adds or removes a record.
    for data in (jit(announced=True), jit(announced=False), kernel(), spe_cores(), busy(),
                 sampled()):
        yield data.to_pipe()
    for kind in (81, 83):
        data = busy()
        data.compress(200, kind=kind, payloads=kind == 83)
        yield data.to_bytes()
