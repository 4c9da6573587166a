"""Encodes ETMv4 and ETE packets, and wraps them in a snapshot directory.

    trace = Encoder(unit("ete", "cycles"))
    trace.start(0x1000)
    trace.atoms("EEN")
    write_snapshot(folder, trace.unit, bytes(trace.data), {0x1000: code})
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from tests.support.perfdata import Unit

ASYNC = bytes(11) + b"\x80"
EXCEPTIONS = {"reset": 0, "halt": 1, "call": 2, "trap": 3, "serror": 4, "alignment": 10,
              "instruction_fault": 11, "data_fault": 12, "irq": 14, "fiq": 15}
SECURITY_BITS = {"secure": 0x00, "non-secure": 0x20, "root": 0x08, "realm": 0x28}
# Each form of address, and how many low bits it carries for A32 and A64, then for T32.
ADDRESS_BITS = {"short1": (9, 8), "short2": (17, 16), "long32": (32, 32), "long64": (64, 64)}

_CONFIGR_BITS = {"broadcast": 3, "cycles": 4, "context_id": 6, "vmid": 7, "timestamps": 11,
                 "return_stack": 12}
_COMMOPT = 1 << 29


def _atom_headers() -> dict[str, int]:
    headers = {"NEEE": 0xDC, "NNNN": 0xDD, "NENE": 0xDE, "ENEN": 0xDF,
               "NNNNN": 0xD5, "NENEN": 0xD6, "ENENE": 0xD7, "NEEEE": 0xF5}
    for count, base in ((1, 0xF6), (2, 0xD8), (3, 0xF8)):
        for bits in range(1 << count):
            headers["".join("NE"[bits >> i & 1] for i in range(count))] = base | bits
    for extra in range(21):
        headers["E" * (extra + 4)] = 0xC0 | extra
        headers["E" * (extra + 3) + "N"] = 0xE0 | extra
    return headers


# Every run of atoms that fits one packet, oldest first.
ATOM_HEADERS = _atom_headers()


def unit(*features: str, speculation: int = 0) -> Unit:
    """An ETMv4.0 unit with 32-bit context ids and 8-bit VMIDs, changed by each feature."""
    made = Unit(idr8=speculation)
    for feature in features:
        if feature == "ete":
            made = replace(made, idr1=0x4100FFF0, idr2=0x1088, devarch=0x47705A13)
        elif feature == "ete1.3":
            made = replace(made, idr1=0x4100FFF0, idr2=0x1088, devarch=0x47735A13)
        elif feature == "wfx":
            made = replace(made, idr1=made.idr1 | 0x30, idr2=made.idr2 | 1 << 31)
        elif feature == "q":
            made = replace(made, idr0=made.idr0 | 3 << 15, configr=made.configr | 3 << 13)
        elif feature == "cycles_commit":
            made = replace(made, idr0=made.idr0 & ~_COMMOPT, configr=made.configr | 1 << 4)
        else:
            made = replace(made, configr=made.configr | 1 << _CONFIGR_BITS[feature])
    return made


def varint(value: int) -> bytes:
    """Seven bits a byte, lowest first, with bit 7 set on all but the last."""
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


@dataclass(frozen=True)
class Context:
    level: int = 0
    is_64_bit: bool = True
    security: str = "non-secure"
    context_id: int | None = None
    vmid: int | None = None


class Encoder:
    """Appends packets to `data`. It keeps what a trace unit keeps to compress them."""

    def __init__(self, source: Unit = Unit()) -> None:
        self.unit = source
        self.data = bytearray()
        self._history = [(0, False)] * 3
        self._timestamp = 0
        self._threshold = 0

    def raw(self, *values: int) -> None:
        self.data += bytes(values)

    def sync(self, *, threshold: int = 0, speculative: int = 0, transaction: bool = False) -> None:
        """An A-sync and a Trace Info."""
        self.data += ASYNC
        self.info(threshold=threshold, speculative=speculative, transaction=transaction)

    def info(self, *, threshold: int = 0, speculative: int = 0, transaction: bool = False) -> None:
        self.raw(0x01, 1 | bool(speculative) << 2 | bool(threshold) << 3)
        self.raw(self.unit.configr >> 4 & 1 | transaction << 6)
        for section in filter(None, (speculative, threshold)):
            self.data += varint(section)
        self._history = [(0, False)] * 3
        self._timestamp = 0
        self._threshold = threshold

    def start(self, address: int, context: Context = Context(), *, thumb: bool = False,
              threshold: int = 0) -> None:
        """All that comes before the first atom."""
        self.sync(threshold=threshold)
        self.trace_on()
        self.address(address, "long64" if context.is_64_bit else "long32", thumb=thumb,
                     context=context)

    def trace_on(self) -> None:
        self.raw(0x04)

    def atoms(self, atoms: str) -> None:
        """As few packets as a greedy choice gives; a run in ATOM_HEADERS is exactly one."""
        at = 0
        while at < len(atoms):
            run = next(run for n in range(24, 0, -1) if (run := atoms[at : at + n]) in ATOM_HEADERS)
            self.raw(ATOM_HEADERS[run])
            at += len(run)

    def forms(self, address: int, thumb: bool = False) -> list[str]:
        """The forms that can carry this address now, shortest first."""
        forms = [f"match{i}" for i, old in enumerate(self._history) if old == (address, thumb)]
        changed = address ^ self._history[0][0]
        return forms + [form for form, bits in ADDRESS_BITS.items() if not changed >> bits[thumb]]

    def _address_packet(self, headers: Mapping[str, int], address: int, form: str | None,
                        thumb: bool) -> None:
        forms = [known for known in self.forms(address, thumb) if known[:5] in headers
                 or known in headers]
        form = form or forms[0]
        if form not in forms:
            raise ValueError(f"{address:#x} cannot be sent as {form} here, only as {forms}")
        self._history = [(address, thumb), *self._history[:2]]
        if form.startswith("match"):
            self.raw(headers["match"] + int(form[-1]))
            return
        self.raw(headers.get(form, headers.get("short", 0)) + thumb)
        low = address >> (1 if thumb else 2)
        if form == "short1":
            self.raw(low & 0x7F)
        elif form == "short2":
            self.raw(low & 0x7F | 0x80, low >> 7 & 0xFF)
        else:
            self.raw(low & 0x7F, low >> 7 & (0xFF if thumb else 0x7F))
            self.data += address.to_bytes(8, "little")[2 : ADDRESS_BITS[form][0] // 8]

    def address(self, address: int, form: str | None = None, *, thumb: bool = False,
                context: Context | None = None) -> None:
        """A target address, by default in its shortest form."""
        if context:
            self._address_packet({"long32": 0x82, "long64": 0x85}, address, form, thumb)
            self._context_fields(context)
        else:
            headers = {"match": 0x90, "short": 0x95, "long32": 0x9A, "long64": 0x9D}
            self._address_packet(headers, address, form, thumb)

    def source_address(self, address: int, form: str | None = None, *, thumb: bool = False) -> None:
        headers = {"match": 0xB0, "short": 0xB4, "long32": 0xB6, "long64": 0xB8}
        self._address_packet(headers, address, form, thumb)

    def q(self, count: int | None, address: int | None = None, form: str | None = None, *,
          thumb: bool = False) -> None:
        """A Q element. Without an address here, an address packet must follow."""
        if address is None:
            self.raw(0xAF if count is None else 0xAC)
        else:
            self._address_packet({"match": 0xA0, "short": 0xA5, "long32": 0xAA}, address, form,
                                 thumb)
        if count is not None:
            self.data += varint(count)

    def _context_fields(self, context: Context) -> None:
        self.raw(context.level | SECURITY_BITS[context.security] | context.is_64_bit << 4
                 | (context.vmid is not None) << 6 | (context.context_id is not None) << 7)
        if context.vmid is not None:
            self.data += context.vmid.to_bytes(self.unit.idr2 >> 10 & 0x1F, "little")
        if context.context_id is not None:
            self.data += context.context_id.to_bytes(self.unit.idr2 >> 5 & 0x1F, "little")

    def context(self, context: Context | None) -> None:
        """None says that the context is the same as before."""
        self.raw(0x81 if context else 0x80)
        if context:
            self._context_fields(context)

    def exception(self, number: int, *, at_target: bool = False) -> None:
        """An address packet must follow: the return address, and `at_target` also a branch's."""
        first = (number & 0x1F) << 1 | (0x40 if at_target else 0x01)
        self.raw(0x06, *((first | 0x80, number >> 5) if number >> 5 else (first,)))

    def exception_return(self) -> None:
        self.raw(0x07)

    def commit(self, count: int) -> None:
        self.data += b"\x2d" + varint(count)

    def cancel(self, count: int, *, mispredict: bool = False) -> None:
        self.data += bytes([0x2E | mispredict]) + varint(count)

    def mispredict(self, cancel: int = 0, atoms: str = "") -> None:
        """The one-byte forms: adds atoms, cancels up to five elements, then turns an atom."""
        if cancel < 2:
            self.raw(0x30 | cancel << 2 | ("", "E", "EE", "N").index(atoms))
        else:
            self.raw(0x38 | range(2, 6).index(cancel) << 1 | ("", "E").index(atoms))

    def cycle_formats(self, count: int | None, commit: int = 0) -> list[int]:
        """The formats that can carry these, shortest first."""
        extra = -1 if count is None else count - self._threshold
        no_commits = bool(self.unit.idr0 & _COMMOPT)
        fits = {3: 0 <= extra < 4 and (no_commits or 1 <= commit <= 4),
                2: 0 <= extra < 16 and (no_commits or 1 <= commit <= 16
                                        or 0 <= self.unit.idr8 - commit < 16),
                1: True}
        return [number for number, can in fits.items() if can]

    def cycles(self, count: int | None, commit: int = 0, form: int | None = None) -> None:
        """A cycle count, or None if it is unknown. Only a "cycles_commit" unit can commit."""
        formats = self.cycle_formats(count, commit)
        form = form or formats[0]
        if form not in formats:
            raise ValueError(f"format {form} cannot carry {count} cycles and {commit} commits")
        extra = 0 if count is None else count - self._threshold
        if form == 3:
            self.raw(0x10 | max(commit - 1, 0) << 2 | extra)
        elif form == 2 and self.unit.idr0 & _COMMOPT:
            self.raw(0x0C, extra)
        elif form == 2 and 1 <= commit <= 16:
            self.raw(0x0C, (commit - 1) << 4 | extra)
        elif form == 2:
            self.raw(0x0D, (commit + 15 - self.unit.idr8) << 4 | extra)
        else:
            self.raw(0x0E | (count is None))
            self.data += b"" if self.unit.idr0 & _COMMOPT else varint(commit)
            self.data += b"" if count is None else varint(extra)

    def timestamp(self, value: int, cycles: int | None = None) -> None:
        """Sends only the low bytes that changed."""
        groups = max(1, -(-(value ^ self._timestamp).bit_length() // 7))
        self._timestamp = value
        self.raw(0x02 | (cycles is not None))
        for i in range(min(groups, 8)):
            self.raw(value >> 7 * i & 0x7F | (i + 1 < groups) << 7)
        if groups > 8:
            self.raw(value >> 56)
        if cycles is not None:
            self.data += varint(cycles)

    def event(self, mask: int) -> None:
        self.raw(0x70 | mask)

    def overflow(self) -> None:
        self.raw(0x00, 0x05)

    def discard(self) -> None:
        self.raw(0x00, 0x03)

    def transaction(self, what: str) -> None:
        """One of start, commit and fail. A failure is exception 0x18 at an unknown address."""
        self.raw(*{"start": [0x0A], "commit": [0x0B], "fail": [0x06, 0x31, 0x70]}[what])
        if what == "fail":
            self._history = [(0, False), *self._history[:2]]

    def instrumentation(self, level: int, value: int) -> None:
        self.data += bytes([0x09, level]) + value.to_bytes(8, "little")


def registers(source: Unit) -> dict[str, int]:
    values = {"TRCCONFIGR": source.configr, "TRCTRACEIDR": source.trace_id, "TRCIDR0": source.idr0,
              "TRCIDR1": source.idr1, "TRCIDR2": source.idr2, "TRCIDR8": source.idr8}
    return values | ({"TRCDEVARCH": source.devarch} if source.devarch else {})


def write_snapshot(folder: Path, source: Unit, trace: bytes, code: Mapping[int, bytes], *,
                   framed: bool = False) -> Path:
    """Writes a snapshot of one core. `code` maps addresses to the bytes that stand there."""
    core = "[device]\nname=cpu\nclass=core\ntype=ARM-AA64\n[regs]\nPC(size:64)=0\n"
    for index, (address, data) in enumerate(code.items()):
        (folder / f"code{index}.bin").write_bytes(data)
        core += f"[dump{index}]\nfile=code{index}.bin\naddress={address:#x}\n"
    kind = "ETE" if source.devarch else "ETM4"
    texts = {
        "snapshot": "[snapshot]\nversion=1.0\n[device_list]\ndevice0=cpu.ini\ndevice1=unit.ini\n"
                    "[trace]\nmetadata=trace.ini\n",
        "cpu": core,
        "unit": f"[device]\nname=unit\nclass=trace_source\ntype={kind}\n[regs]\n"
                + "".join(f"{name}={value:#x}\n" for name, value in registers(source).items()),
        "trace": "[trace_buffers]\nbuffers=buffer\n[buffer]\nname=sink\nfile=trace.bin\n"
                 f"format={'coresight' if framed else 'source_data'}\n"
                 "[source_buffers]\nunit=sink\n[core_trace_sources]\ncpu=unit\n",
    }
    for name, text in texts.items():
        (folder / f"{name}.ini").write_text(text)
    (folder / "trace.bin").write_bytes(trace)
    return folder
