"""Makes each fuzz target's seeds, and its stage: the files that stay the same in every run.

usage: python3 -m tests.fuzz.seeds FOLDER    writes FOLDER/TARGET/* and FOLDER/TARGET.stage
"""

import functools
import random
import struct
import sys
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from tests.cli import test_code_jit as jit
from tests.fuzz import recordings
from tests.fuzz.recordings import JIT_ADDRESS, KALLSYMS, PROGRAM, jit_code, program
from tests.support import etm
from tests.support.cases import Compiled, read_cases
from tests.support.harness import ROOT, run, run_tool, scratch
from tests.support.perfdata import frames
from tests.support.samples import spe
from tests.support.snapshots import FRAME_SYNC, through_port

Files = Mapping[str, bytes]


def bundle(files: Files) -> bytes:
    """The form that bundle.c reads."""
    return b"".join(f"\n==> {name} <==\n".encode() + data for name, data in files.items())


@functools.cache
def cases() -> list[Compiled]:
    """Those of tests/cases that are small."""
    found = [Compiled(case) for path in sorted(ROOT.glob("tests/cases/*.case"))
             for case in read_cases(path)]
    return [case for case in found
            if len(case.trace.data) + sum(len(block.data) for block in case.code) < 10000]


def etm_seeds() -> Iterator[bytes]:
    for case in cases():
        unit = case.trace.unit
        seed = struct.pack("<B6IB", not case.is_perf_data, unit.configr, unit.idr0, unit.idr1,
                           unit.idr2, unit.idr8, unit.devarch, len(case.code))
        for block in case.code:
            seed += struct.pack("<QH", block.address, len(block.data)) + block.data
        yield seed + case.trace.data


def differential_seeds() -> Iterator[bytes]:
    """Any bytes are a run of choices."""
    return (random.Random(seed).randbytes(220 + 10 * seed) for seed in range(40))


def framings(trace: bytes) -> list[bytes]:
    framed = frames(0x10, trace) + frames(0x20, bytes(range(40)))
    return [framed, framed + FRAME_SYNC * 4 + framed, through_port(framed * 2, 1), framed[5:]]


def frames_seeds() -> Iterator[bytes]:
    yield from (b"\x10" + data for data in framings(bytes(range(90))))
    yield b"\x40" + frames(0x10, b"id") + bytes(range(0, 256, 2))


def snapshot_files(case: Compiled, framed: bool) -> dict[str, bytes]:
    trace = bytes(case.trace.data)
    folder = etm.write_snapshot(scratch(), case.trace.unit,
                                frames(0x10, trace) if framed else trace,
                                {block.address: block.data for block in case.code}, framed=framed)
    return {path.name: path.read_bytes() for path in sorted(folder.iterdir())}


def snapshot_seeds() -> Iterator[bytes]:
    for index, case in enumerate(cases()[::16]):
        yield bundle(snapshot_files(case, framed=bool(index % 2)))
    case = cases()[0]
    files = snapshot_files(case, framed=True)
    two = {**files, "--buffer": b"sink",
           "snapshot.ini": files["snapshot.ini"].replace(b"[trace]", b"device2=stm.ini\n[trace]"),
           "stm.ini": b"[device]\nname=stm\ntype=STM\n[regs]\nSTMTCSR(0x3A0)=0x200005\n",
           "trace.ini": files["trace.ini"].replace(b"unit=sink\n", b"unit=sink\nstm=sink, other\n"),
           "cpu.ini": files["cpu.ini"] + b"; all\noffset=0\nlength=0x20\nspace=\"EL1N\"\n"}
    yield bundle(two)
    yield bundle({name: b"\xef\xbb\xbf" + data.upper().replace(b"\n", b"\r\n\r\n")
                  if name.endswith(".ini") else data for name, data in files.items()})
    yield bundle({**files, "trace.bin": through_port(files["trace.bin"] * 12, 2),
                  "trace.ini": files["trace.ini"].replace(b"=coresight", b"=dstream_coresight")})
    listed = ",".join(f"{name}={value:#x}"
                      for name, value in etm.registers(case.trace.unit).items()).encode()
    dump = {"--input": b"/r/trace.bin", "--registers": listed, "code.bin": case.code[0].data,
            "--elf": f"/r/code.bin@{case.code[0].address:#x}".encode()}
    for data in (bytes(case.trace.data), *framings(bytes(case.trace.data))):
        yield data + bundle(dump)
    yield files["trace.bin"] + bundle({**dump, "--registers": b"/r/unit.ini",
                                       "unit.ini": files["unit.ini"], "--elf": PROGRAM.encode()})
    yield etm.ASYNC[6:] * 3 + bundle({**dump, "--registers": b"ETMCR=0,ETMCCER=0,ETMIDR=0x310"})


def spe_seeds() -> Iterator[bytes]:
    for core in range(3):
        yield bytes([core]) + recordings.spe_packets()
    yield b"\0" + spe(0x400100, 1 << 55, level=1) + bytes(9) + b"\x20\xb3" + bytes(8) + b"\x01"


def jitdump_seeds() -> Iterator[bytes]:
    code = jit_code()
    first = jit.load(JIT_ADDRESS, 1, "first", code, before=2)
    lines = jit.debug_info(JIT_ADDRESS, (0, 7, b"a.js"), (4, 9, b"\xff"), (8, 1, b"b.js"))
    yield jit.header() + first
    yield jit.header() + lines + first + jit.load(JIT_ADDRESS, 2, "second", code[::-1]) + bytes(32)
    yield (jit.header()[:-8] + struct.pack("<Q", 1) + first + jit.record(4, bytes(24))
           + jit.move(JIT_ADDRESS, JIT_ADDRESS + 0x100, len(code), 1))
    yield jit.header() + b"".join(
        load[:8] + struct.pack("<Q", time_ns) + load[16:] for time_ns, load in (
            (2500, first), (5500, jit.load(JIT_ADDRESS, 2, "other", code[4:])), (7000, first)))


def perf_map_seeds() -> Iterator[bytes]:
    yield f"{JIT_ADDRESS:x} 8 JS:*f a.js\n{JIT_ADDRESS + 8:x} 100 _ZN1a1bEv\n".encode()
    yield b"\xef\xbb\xbf0x10A0\t0X10  f \r\n\r\nnot a line\r\n10a8 10 g\r\n10a8 4 h\r\n10a8 4 h"


def console_log_seeds() -> Iterator[bytes]:
    yield (b"my 16384 0 - Live 0xffff800001000000 (O)\n[ 1.5] Modules linked in: my(O) loop\n"
           b"CPU: 1 UID: 0 PID: 96 Comm: a b Not tainted 6.12\npc : f+0x20/0x2c [my]\n"
           b"[<ffff800001000008>] f+0x8/0x2c [my]\n"
           b"Kernel Offset: 0x200000 from 0xffff800080000000\n"
           b"Booting Linux on physical CPU 0x0\nKernel Offset: disabled\n")


def kallsyms_seeds() -> Iterator[bytes]:
    yield KALLSYMS
    yield KALLSYMS.replace(b"ffff80000", b"ffffa0000").replace(b"\n", b"\r\n")
    yield b"0000000000000000 T _text\n0000000000000000 t $x\n"


def sdt_seeds() -> Iterator[bytes]:
    arm64 = ("-4@x0 8@[sp, 16] 4f@1.5e+0 -2@[x1, w2, sxtw 1] 8f@d0",
             "8@[x0, #:lo12:counter+8] 1@[x3, x4, lsl 3] 4@wzr -8@-5 16@x1", "x0 [x1] 7")
    x86_64 = ("-4@%eax 8@-16(%rbp,%rcx,8) 1@%ah 8@$-0x10 8f@%xmm0 2@%r9w",
              "8@counter+4(%rip) 4@%fs:local@tpoff 8@local@dtpoff(%rax) 8@$counter")
    for arch, texts in enumerate((arm64[:1], arm64, x86_64)):
        for text in texts:
            body = struct.pack("<3Q", 0x1004, 0x1000, 0x1010) + f"app\0hit\0{text}\0".encode()
            note = struct.pack("<3I8s", 8, len(body), 3, b"stapsdt") + body + bytes(-len(body) % 4)
            yield from (bytes([arch]) + data for data in (note * 2, text.encode()))


def profile_seeds() -> Iterator[bytes]:
    """Without the checksum."""
    yield (ROOT / "tests/data/version-1.profile").read_bytes()[:-4]
    for options in (("-e", "cs_etm/cycacc,cc_threshold=4/u"), ("--per-thread",)):
        path = scratch() / "perf.data"
        path.write_bytes(recordings.emulated(*options))
        yield run("export", "--to", "profile", "-i", path, "--code", program(),
                  "-o", "-").stdout_bytes[:-4]


def archive(options: Mapping[int, bytes], files: Files, pack: Callable[[bytes], bytes]) -> bytes:
    entries = [(bytes([kind]) + text + b"\0", b"") for kind, text in options.items()]
    entries += [(f"\1{name}\0".encode(), pack(files[name])) for name in sorted(files)]
    crc = zlib.crc32(b"".join(entry for entry, _ in entries))
    return b"SIGHTARC\1\0\0\0" + b"".join(map(b"".join, entries)) + struct.pack("<BI", 0, crc)


def archive_seeds() -> Iterator[bytes]:
    def stored(data: bytes) -> bytes:
        return (b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", len(data))
                + (len(data) << 3 | 1).to_bytes(3, "little") + data)

    def packed(data: bytes) -> bytes:
        return run_tool("zstd", "-qc", f"--stream-size={len(data)}", stdin=data).stdout_bytes

    snapshot = {f"s/{name}": data for name, data in snapshot_files(cases()[0], True).items()}
    kernel = {"d/data": recordings.kernel().to_bytes(), "k": KALLSYMS,
              "root/tmp/perf-1000.map": b"1 2 f\n"}
    for pack in (stored, packed):
        yield archive({2: b"s", 3: b"sink"}, snapshot, pack)
        yield archive({2: b"d", 5: b"root", 6: b"k", 7: b"k", 8: b"c", 10: b"root"}, kernel, pack)
    yield archive({2: b"s/trace.bin", 4: b"s/unit.ini", 9: b"s/code0.bin@0x1000"}, snapshot, stored)


def stages() -> dict[str, Files]:
    perf = {"--input": b"/r/perf.data", PROGRAM: program().read_bytes()}
    beside = {"jit-1000.dump": next(jitdump_seeds()), "perf-1000.map": next(perf_map_seeds()),
              "kcore_dir/kallsyms": KALLSYMS}
    return {
        "jitdump": {**perf, "perf.data": recordings.jit(announced=True).to_bytes()},
        "kallsyms": {**perf, "perf.data": recordings.kernel().to_bytes(),
                     "--kallsyms": b"/r/kallsyms"},
        "perf": {**perf, **beside},
        "perf_map": {**perf, "perf.data": recordings.jit(announced=False).to_bytes()},
        "profile": perf,
        "snapshot": {**perf, "--input": b"/r"},
        "spe": {**perf, "perf.data": recordings.spe_cores().to_bytes()},
    }


def perf_seeds() -> Iterator[bytes]:
    yield from recordings.all_kinds()
    yield bundle({"--input": b"/r/folder",
                  **{f"folder/{name}": data for name, data in recordings.directory().items()}})


SEEDS: dict[str, Callable[[], Iterator[bytes]]] = {
    "archive": archive_seeds, "console_log": console_log_seeds,
    "differential": differential_seeds, "etm": etm_seeds,
    "frames": frames_seeds, "jitdump": jitdump_seeds, "kallsyms": kallsyms_seeds,
    "perf": perf_seeds, "perf_map": perf_map_seeds, "profile": profile_seeds, "sdt": sdt_seeds,
    "snapshot": snapshot_seeds, "spe": spe_seeds,
}


def write(folder: Path) -> Path:
    staged = stages()
    for target, make in SEEDS.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        (folder / f"{target}.stage").write_bytes(bundle(staged.get(target, {})))
        for index, seed in enumerate(make()):
            (folder / target / f"{index:03}").write_bytes(seed)
    return folder


if __name__ == "__main__":
    write(Path(sys.argv[1]))
