"""Builds perf.data files as Linux perf writes them for a cs_etm event.

    data = PerfData([Unit(cpu=0, configr=0x1)])
    data.comm("loop", is_exec=True)
    data.mmap("/bin/loop", 0x400000, 0x1000)
    data.trace(packets)
    data.write(folder / "perf.data")

Each record is 1000 ns later than the one before, unless it is given a time. Its
pid, tid and cpu are the attributes of those names, which a test changes as it goes.
"""

from __future__ import annotations

import struct
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

AUX_TRUNCATED, AUX_OVERWRITE, AUX_COLLISION, AUX_RAW = 0x1, 0x2, 0x8, 0x100
KERNEL, USER = 1, 2
FEATURE_BUILD_ID, FEATURE_HOSTNAME, FEATURE_ARCH, FEATURE_CPUDESC = 2, 3, 6, 8
FEATURE_AUXTRACE, FEATURE_DIR_FORMAT, FEATURE_COMPRESSED = 18, 24, 27

_PMU_TYPE = 8
_TRACE_EVENT_ID, _DUMMY_EVENT_ID = 100, 101
_AUXTRACE, _AUXTRACE_INFO = 71, 70


@dataclass(frozen=True)
class Unit:
    """One trace unit. The ID registers default to a Cortex-A53's; a TRCDEVARCH makes it an ETE."""

    cpu: int = 0
    trace_id: int = 0x10
    configr: int = 0x1
    idr0: int = 0x28000EA1
    idr1: int = 0x4100F403
    idr2: int = 0x488
    idr8: int = 0
    devarch: int = 0
    ts_source: int = 1

    def block(self, version: int) -> list[int]:
        """Its words in an AUXTRACE_INFO record."""
        params = [self.configr, self.trace_id, self.idr0, self.idr1, self.idr2, self.idr8, 0xCC]
        if version == 0:
            return [0x4040404040404040, self.cpu, *params]
        params += [self.devarch, self.ts_source] if self.devarch else [self.ts_source]
        magic = 0x5050505050505050 if self.devarch else 0x4040404040404040
        return [magic, self.cpu, len(params), *params]


def padded(data: bytes, multiple: int = 8) -> bytes:
    return data + bytes(-len(data) % multiple)


def record(kind: int, body: bytes, misc: int = 0) -> bytes:
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def feature_string(text: str) -> bytes:
    body = padded(text.encode() + b"\0", 64)
    return struct.pack("<I", len(body)) + body


def frames(trace_id: int, packets: bytes) -> bytes:
    """Wraps one source's bytes in formatter frames; the last is filled under the null id."""
    out = bytearray()
    for start in range(0, len(packets), 14):
        data = packets[start : start + 14]
        slots = bytearray([trace_id << 1 | 1]) + data
        flags = 0
        for i in range(2, len(slots), 2):
            flags |= (slots[i] & 1) << i // 2
            slots[i] &= 0xFE
        if len(slots) < 15 and len(slots) % 2:
            # An id byte must be in an even slot: it goes first, and takes effect one byte late.
            last = len(slots) - 1
            slots[last:] = bytes([1, data[-1]])
            flags |= 1 << last // 2
        elif len(slots) < 15:
            slots.append(1)
        out += slots.ljust(15, b"\0") + bytes([flags])
    return bytes(out)


def zstd(data: bytes) -> bytes:
    return subprocess.run(["zstd", "-qc"], input=data, capture_output=True, check=True).stdout


class PerfData:
    """A recording under construction. Without units it has no AUXTRACE_INFO."""

    def __init__(
        self,
        units: Sequence[Unit] = (Unit(),),
        *,
        version: int = 1,
        per_thread: bool = False,
        snapshot: bool = False,
        timed_trace: bool = True,
        timed_side_band: bool = True,
        sample_cpu: bool = True,
        config1: int = 0,
        attr_bytes: int = 128,
    ) -> None:
        self.pid = self.tid = 1000
        self.cpu = units[0].cpu if units else 0
        self.time_ns = 0
        self.records: list[bytes] = []
        self.features = {FEATURE_ARCH: feature_string("aarch64")}
        self._per_thread = per_thread
        self._snapshot = snapshot
        self._timed = {_TRACE_EVENT_ID: timed_trace, _DUMMY_EVENT_ID: timed_side_band}
        self._sample_cpu = sample_cpu
        self._indexed = False
        self._config1 = config1
        self._attr_bytes = attr_bytes
        self._heads: dict[int, int] = {}
        if units:
            words = [version, _PMU_TYPE << 32 | len(units), int(snapshot)]
            self.auxtrace_info(3, words + [word for unit in units for word in unit.block(version)])

    def _has_cpu(self, event_id: int) -> bool:
        return self._sample_cpu and not (self._indexed and event_id == _DUMMY_EVENT_ID)

    def index_side_band(self) -> None:
        """As in perf 6.12, only its id tells a side-band record's CPU. Call it first."""
        self._indexed = True
        self.records.append(record(69, struct.pack("<4Qq", 1, _DUMMY_EVENT_ID, 0, self.cpu, -1)))

    def add(
        self,
        kind: int,
        body: bytes,
        misc: int = 0,
        *,
        time_ns: int | None = None,
        event_id: int = _DUMMY_EVENT_ID,
    ) -> None:
        """Appends a kernel record, with its sample_id trailer."""
        if time_ns is None:
            time_ns = self.time_ns = self.time_ns + 1000
        trailer = struct.pack("<ii", self.pid, self.tid)
        if self._timed[event_id]:
            trailer += struct.pack("<Q", time_ns)
        if self._has_cpu(event_id):
            trailer += struct.pack("<iI", self.cpu, 0)
        trailer += struct.pack("<Q", event_id)
        self.records.append(record(kind, padded(body) + trailer, misc))

    def comm(self, name: str, *, is_exec: bool = False, time_ns: int | None = None) -> None:
        body = struct.pack("<ii", self.pid, self.tid) + name.encode() + b"\0"
        self.add(3, body, is_exec << 13, time_ns=time_ns)

    def mmap(
        self,
        name: str,
        start: int,
        size: int,
        offset: int = 0,
        *,
        build_id: bytes = b"",
        inode: int = 0,
        executable: bool = True,
        kernel: bool = False,
        time_ns: int | None = None,
    ) -> None:
        pid, tid = (-1, 0) if kernel else (self.pid, self.tid)
        body = struct.pack("<iiQQQ", pid, tid, start, size, offset)
        identity = struct.pack("<B3x20s", len(build_id), build_id)
        body += struct.pack("<8xQ8x", inode) if inode else identity
        body += struct.pack("<II", 5 if executable else 3, 2)
        misc = (KERNEL if kernel else USER) | (not executable) << 13 | bool(build_id) << 14
        self.add(10, body + name.encode() + b"\0", misc, time_ns=time_ns)

    def fork(self, pid: int, tid: int) -> None:
        """The current thread starts another."""
        self.add(7, struct.pack("<iiiiQ", pid, self.pid, tid, self.tid, self.time_ns))

    def exit(self) -> None:
        self.add(4, struct.pack("<iiiiQ", self.pid, 1, self.tid, 1, self.time_ns))

    def lost(self, count: int) -> None:
        self.add(2, struct.pack("<QQ", _DUMMY_EVENT_ID, count))

    def ksymbol(self, name: str, start: int, size: int, *, unregister: bool = False) -> None:
        self.add(17, struct.pack("<QIHH", start, size, 1, unregister) + name.encode() + b"\0")

    def text_poke(self, address: int, code: bytes, *, kernel: bool = False) -> None:
        body = struct.pack("<QHH", address, 0, len(code)) + code
        self.add(20, body, KERNEL if kernel else USER)

    def time_conv(self, shift: int, mult: int, zero: int) -> None:
        self.records.append(record(79, struct.pack("<5QBB6x", shift, mult, zero, 0, 0, 1, 0)))

    def finished_round(self) -> None:
        self.records.append(record(68, b""))

    def build_id(self, name: str, build_id: bytes, *, kernel: bool = False) -> None:
        """Adds an entry to the build-id feature."""
        body = struct.pack("<i20sB3x", -1, build_id, len(build_id))
        body += padded(name.encode() + b"\0", 64)
        entry = record(0, body, (KERNEL if kernel else USER) | 1 << 15)
        self.features[FEATURE_BUILD_ID] = self.features.get(FEATURE_BUILD_ID, b"") + entry

    def auxtrace_info(self, kind: int, words: Sequence[int]) -> None:
        self.records.append(record(_AUXTRACE_INFO, struct.pack(f"<Q{len(words)}Q", kind, *words)))

    def hw_id(self, trace_id: int, sink: int | None = None) -> None:
        value = trace_id if sink is None else trace_id | sink << 8 | 1 << 56
        self.add(21, struct.pack("<Q", value), event_id=_TRACE_EVENT_ID)

    def itrace_start(self) -> None:
        self.add(12, struct.pack("<ii", self.pid, self.tid), event_id=_TRACE_EVENT_ID)

    def switch(self, pid: int, tid: int, time_ns: int) -> None:
        """The current thread leaves its CPU to another."""
        self.add(14, b"", 1 << 13, time_ns=time_ns - 1)
        self.pid, self.tid = pid, tid
        self.add(14, b"", time_ns=time_ns)
        self.time_ns = time_ns

    def aux(self, size: int, flags: int = AUX_RAW) -> int:
        """Announces the next bytes of the current buffer, and returns their offset."""
        buffer = self.tid if self._per_thread else self.cpu
        start = self._heads.get(buffer, 0)
        self._heads[buffer] = start + size
        if self._snapshot:
            body = struct.pack("<3Q", start + size, size, flags | AUX_OVERWRITE)
        else:
            body = struct.pack("<3Q", start, size, flags)
        self.add(11, body, event_id=_TRACE_EVENT_ID)
        return start

    def auxtrace(self, payload: bytes, offset: int = 0) -> None:
        """Stores bytes of the current buffer."""
        index, tid, cpu = (0, self.tid, -1) if self._per_thread else (self.cpu, -1, self.cpu)
        payload = padded(payload)
        body = struct.pack("<3QIiiI", len(payload), offset, 0, index, tid, cpu, 0)
        self.records.append(record(_AUXTRACE, body) + payload)

    def trace(self, *pieces: bytes, flags: int = AUX_RAW) -> None:
        """ITRACE_START, an AUX record for each piece, one AUXTRACE. Frames need flags=0."""
        self.itrace_start()
        offsets = [self.aux(len(piece), flags) for piece in pieces]
        self.auxtrace(b"".join(pieces), offsets[0])

    def compress(self, chunk_bytes: int = 60000, *, kind: int = 81, payloads: bool = False) -> None:
        """Packs the kernel's records so far, and with `payloads` the AUXTRACE records too."""
        kept: list[bytes] = []
        packed: list[bytes] = []
        for item in self.records:
            packs = item[0] < 64 or (payloads and item[0] == _AUXTRACE)
            (packed if packs else kept).append(item)
        stream = zstd(b"".join(packed))
        for start in range(0, len(stream), chunk_bytes):
            chunk = stream[start : start + chunk_bytes]
            body = chunk if kind == 81 else struct.pack("<Q", len(chunk)) + padded(chunk)
            kept.append(record(kind, body))
        self.records = kept
        self.features[FEATURE_COMPRESSED] = struct.pack("<5I", 0, 1, 1, 1, 1 << 24)

    def _attr(self, event_id: int) -> bytes:
        is_trace = event_id == _TRACE_EVENT_ID
        kind, config = (_PMU_TYPE, 0) if is_trace else (1, 9)
        ip_tid_identifier = 0x10003
        sample_type = ip_tid_identifier | self._timed[event_id] << 2 | self._has_cpu(event_id) << 7
        sample_id_all = 1 << 18
        attr = struct.pack("<IIQQQQ", kind, self._attr_bytes, config, 1, sample_type, 0)
        attr += struct.pack("<QQQ", sample_id_all, 0, self._config1 if is_trace else 0)
        return attr.ljust(self._attr_bytes, b"\0")

    def to_bytes(self, *, finished: bool = True) -> bytes:
        """The file form; unfinished, as a killed recorder leaves it."""
        ids = list(self._timed)
        attrs = b"".join(
            self._attr(event_id) + struct.pack("<QQ", 104 + 8 * i, 8)
            for i, event_id in enumerate(ids)
        )
        attrs_at = 104 + 8 * len(ids)
        at = data_at = attrs_at + len(attrs)
        index = []
        for item in self.records:
            if item[0] == _AUXTRACE:
                index.append(struct.pack("<QQ", at, 48))
            at += len(item)
        features = dict(self.features)
        if index:
            features[FEATURE_AUXTRACE] = struct.pack("<Q", len(index)) + b"".join(index)
        sizes = (len(attrs) // len(ids), attrs_at, len(attrs), data_at, (at - data_at) * finished)
        parts = [struct.pack("<8s6Q16x", b"PERFILE2", 104, *sizes)]
        parts.append(sum(1 << bit for bit in features).to_bytes(32, "little"))
        parts += [struct.pack(f"<{len(ids)}Q", *ids), attrs, *self.records]
        if finished:
            at += 16 * len(features)
            for bit in sorted(features):
                parts.append(struct.pack("<QQ", at, len(features[bit])))
                at += len(features[bit])
            parts += [features[bit] for bit in sorted(features)]
        return b"".join(parts)

    def to_pipe(self) -> bytes:
        """The form that `perf record -o -` writes."""
        parts = [struct.pack("<8sQ", b"PERFILE2", 16)]
        parts += [record(64, self._attr(i) + struct.pack("<Q", i)) for i in self._timed]
        for bit, body in sorted(self.features.items()):
            parts.append(record(80, struct.pack("<Q", bit) + padded(body)))
        return b"".join(parts + self.records)

    def write(self, path: Path) -> Path:
        path.write_bytes(self.to_bytes())
        return path
