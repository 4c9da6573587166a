"""Sampled recordings: made-up SAMPLE records and Arm SPE packets, and real ones from perf."""

import functools
import struct
from collections.abc import Sequence
from pathlib import Path

from tests.support.harness import Argument, run_tool, scratch, unavailable
from tests.support.perfdata import USER, PerfData, feature_string, record

IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK = (
    1 << bit for bit in range(12))
REGS_USER, STACK_USER, WEIGHT, DATA_SRC, IDENTIFIER, TRANSACTION, REGS_INTR, PHYS_ADDR = (
    1 << bit for bit in range(12, 20))
AUX, CGROUP, DATA_PAGE_SIZE, CODE_PAGE_SIZE, WEIGHT_STRUCT = (1 << bit for bit in range(20, 25))
EXACT_IP = 1 << 14

NEOVERSE_V2, AMPERE_ONE, UNKNOWN_CORE = 0x410FD4F1, 0xC00FAC40, 0x410FFFF0
L1_ACCESS, L1_REFILL, TLB_ACCESS, TLB_WALK = 1 << 2, 1 << 3, 1 << 4, 1 << 5

_FEATURE_CPUID = 9
_EVENT_ID = 100


class Sampled(PerfData):
    """A recording whose first event is a raw hardware one, with these `fields` and the usual."""

    def __init__(self, fields: int, *, read_format: int = 0, branch_type: int = 0,
                 registers: int = 0) -> None:
        super().__init__([])
        self._fields = fields | IDENTIFIER | IP | TID | TIME | CPU
        self._formats = read_format, branch_type, registers

    def _attr(self, event_id: int) -> bytes:
        attr = bytearray(super()._attr(event_id))
        if event_id == _EVENT_ID:
            read_format, branch_type, registers = self._formats
            struct.pack_into("<I", attr, 0, 4)
            struct.pack_into("<QQ", attr, 24, self._fields, read_format)
            struct.pack_into("<QQ8xQ", attr, 72, branch_type, registers, registers)
        return bytes(attr)

    def sample(self, ip: int, address: int = 0, rest: bytes = b"", *, misc: int = USER,
               time_ns: int | None = None) -> None:
        """`rest` is all that follows the CPU."""
        if time_ns is None:
            time_ns = self.time_ns = self.time_ns + 1000
        body = struct.pack("<QQiiQ", _EVENT_ID, ip, self.pid, self.tid, time_ns)
        for field, value in ((ADDR, address), (ID, _EVENT_ID), (STREAM_ID, _EVENT_ID)):
            body += struct.pack("<Q", value) if self._fields & field else b""
        self.records.append(record(9, body + struct.pack("<Q", self.cpu) + rest, misc))


def spe_recording(midrs: Sequence[int], *, version: int = 2) -> PerfData:
    """With a core for each CPU, whose timestamps are nanoseconds. Add packets with trace()."""
    data = PerfData([])
    data.time_conv(0, 1, 0)
    data.features[_FEATURE_CPUID] = feature_string(f"0x{midrs[0]:016x}")
    cpus = [word for cpu, midr in enumerate(midrs)
            for word in (0x1010101010101010, cpu, 3, midr, 8, 1024)]
    data.auxtrace_info(4, [8, 1] if version == 1 else [2, 4, 8, len(midrs), *cpus])
    return data


def spe(pc: int, address: int | None = None, *, operation: int = 0, events: int = 0,
        latency: int = 0, source: int | None = None, tid: int | None = None,
        time_ns: int | None = None, level: int = 0) -> bytes:
    """One record: a load, with `operation=1` a store, and with no address a branch."""
    packets = struct.pack("<BQ", 0xB0, pc % (1 << 56) | level << 61 | 1 << 63)
    if tid is not None:
        packets += struct.pack("<BI", 0x64, tid)
    packets += bytes([0x4A if address is None else 0x49, operation])
    packets += struct.pack("<BHBHBH", 0x52, events | 2, 0x99, 1, 0x98, latency)
    if address is not None:
        packets += struct.pack("<BQ", 0xB2, address)
    if source is not None:
        packets += bytes([0x43, source])
    return packets + (b"\x01" if time_ns is None else struct.pack("<BQ", 0x71, time_ns))


@functools.cache
def _need_perf_events() -> None:
    result = run_tool("perf", "record", "-o", scratch() / "probe", "--no-bpf-event", "-B", "-N",
                      "-e", "page-faults:u", "true", status=None)
    if result.status:
        unavailable("perf cannot record here")


def perf_record(*arguments: Argument) -> Path:
    """Records a program of the test's own with the real perf."""
    _need_perf_events()
    path = scratch() / "perf.data"
    run_tool("perf", "record", "-o", path, "--no-bpf-event", "--buildid-mmap", "-N", *arguments)
    return path


def perf_fields(path: Path, fields: str, *options: str) -> list[list[str]]:
    """The words of each line of `perf script`, which come in perf's own order."""
    result = run_tool("perf", "script", "-f", "--ns", "-G", "-i", path, "-F", fields, *options)
    return [line.split() for line in result.stdout.splitlines()]
