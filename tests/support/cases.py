"""The language of tests/cases, in which code, packets and the expected flow stand together.

docs/testing.md describes it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tests.support import etm, flow
from tests.support.assembly import Code, Label, assemble
from tests.support.perfdata import PerfData


@dataclass
class Case:
    name: str
    # The instruction set, address and lines of each block of code.
    blocks: list[tuple[str, int, list[str]]]
    # Each with its place, as FILE:LINE.
    lines: list[tuple[str, str]] = field(default_factory=list)


def read_cases(path: Path) -> Iterator[Case]:
    """A case has the code blocks that stand together last before it."""
    blocks: list[tuple[str, int, list[str]]] = []
    case: Case | None = None
    for number, line in enumerate(path.read_text().splitlines(), 1):
        line = line.partition("//")[0].rstrip()
        keyword, _, rest = line.partition(" ")
        if keyword in ("code", "case") and case:
            yield case
            blocks, case = ([] if keyword == "code" else blocks), None
        if keyword == "code":
            isa, address = rest.split()
            blocks.append((isa, int(address, 0), []))
        elif keyword == "case":
            case = Case(rest, blocks)
        elif line and case:
            case.lines.append((f"{path.name}:{number}", line.strip()))
        elif line:
            blocks[-1][2].append(line)
    if case:
        yield case


class Words:
    """A statement's operands: plain words in order, and name=number settings."""

    def __init__(self, words: list[str]) -> None:
        self.plain = [word for word in words if "=" not in word]
        pairs = (word.split("=") for word in words if "=" in word)
        self.settings = {name: int(value, 0) for name, value in pairs}

    def take(self, pattern: str) -> str | None:
        """Removes and returns the first plain word that matches."""
        found = next((word for word in self.plain if re.fullmatch(pattern, word)), None)
        if found is not None:
            self.plain.remove(found)
        return found

    def next(self) -> str:
        return self.plain.pop(0)

    def number(self) -> int:
        return int(self.next(), 0)

    def form(self) -> str | None:
        return self.take(r"match[012]|short[12]|long32|long64")

    def context(self, is_64_bit: bool) -> etm.Context | None:
        level = self.take("el[0-3]")
        if not level:
            return None
        return etm.Context(int(level[2]), is_64_bit and not self.take("aarch32"),
                           self.take("|".join(etm.SECURITY_BITS)) or "non-secure",
                           self.settings.pop("context_id", None), self.settings.pop("vmid", None))


class Compiled:
    """A case's code and trace as bytes, and its expected flow as flow.read() gives flows."""

    def __init__(self, case: Case) -> None:
        self.code = [assemble(isa, at, "\n".join(lines)) for isa, at, lines in case.blocks]
        self.trace = etm.Encoder()
        self.is_perf_data = False
        self.expected: list[str] = []
        # Why libopencsd gives another flow, and the first version that does not, if there is one.
        self.opencsd_reason: str | None = None
        self.opencsd_mended: flow.Version | None = None
        self.opencsd_varies = False
        for place, line in case.lines:
            try:
                self._line(line)
            except (ValueError, LookupError, StopIteration) as error:
                raise ValueError(f"{place}: cannot read '{line}': {error!r}") from error

    def write(self, folder: Path) -> Path:
        if not self.is_perf_data:
            code = {block.address: block.data for block in self.code}
            return etm.write_snapshot(folder, self.trace.unit, bytes(self.trace.data), code)
        data = PerfData([self.trace.unit])
        data.comm("case", is_exec=True)
        for block in self.code:
            data.mmap(str(block.elf), block.address, len(block.data), block.file_offset())
        data.trace(bytes(self.trace.data))
        return data.write(folder / "perf.data")

    def _line(self, line: str) -> None:
        if note := re.fullmatch(r"opencsd (?:differs|varies|before ([\d.]+)): (.+)", line):
            self.opencsd_mended = tuple(map(int, note[1].split("."))) if note[1] else None
            self.opencsd_reason = note[2]
            self.opencsd_varies = line.startswith("opencsd varies")
            return
        if line == "as perf.data":
            self.is_perf_data = True
            return
        packets, _, results = line.partition("=>")
        for keyword, *operands in filter(None, map(str.split, packets.split(";"))):
            words = Words(operands)
            if not (self._place_packet(keyword, words) or self._count_packet(keyword, words)):
                raise ValueError(f"no packet is called {keyword}")
            if words.plain or words.settings:
                raise ValueError(f"{keyword} does not take {words.plain or words.settings}")
        for result in filter(None, map(str.split, results.split(";"))):
            times = int(result.pop()[1:]) if re.fullmatch(r"x\d+", result[-1]) else 1
            self.expected += [self._result(result)] * times

    def _label(self, text: str) -> Label:
        """A label, a label plus bytes, or a number, which is taken for A64."""
        if text[0].isdigit():
            return Label(int(text, 0), "A64")
        name, _, offset = text.partition("+")
        label = next(block.labels[name] for block in self.code if name in block.labels)
        return Label(label.address + int(offset or "0", 0), label.isa)

    def _block_at(self, address: int) -> Code:
        return next(block for block in self.code if 0 <= address - block.address < len(block.data))

    def _range(self, span: str, atom: str) -> str:
        first_name, _, last_name = span.partition("..")
        first, last = self._label(first_name), self._label(last_name or first_name)
        end, count = first.address, 0
        while end <= last.address:
            end += self._block_at(end).size_at(end, first.isa)
            count += 1
        return flow.range_line(first.address, end, count, atom == "E", first.isa)

    def _result(self, words: list[str]) -> str:
        kind, *rest = words
        if rest in (["E"], ["N"]):
            return self._range(kind, rest[0])
        if kind == "exception":
            rest[0] = str(etm.EXCEPTIONS.get(rest[0], rest[0]))
        if kind in ("timestamp", "cycles", "event", "instrumentation"):
            rest = [str(int(rest[0], 0))]
        address_at = {"exception": 1, "gap": 1, "target": 0}.get(kind, len(rest))
        if address_at < len(rest):
            rest[address_at] = hex(self._label(rest[address_at]).address)
        return " ".join([kind, *rest])

    def _address(self, words: Words) -> None:
        form, label = words.form(), self._label(words.next())
        self.trace.address(label.address, form, thumb=label.isa == "T32",
                           context=words.context(label.isa == "A64"))

    def _place_packet(self, keyword: str, words: Words) -> bool:
        """The packets that say where execution is."""
        trace = self.trace
        if keyword == "start":
            label = self._label(words.next())
            wide = label.isa == "A64"
            trace.start(label.address, words.context(wide) or etm.Context(is_64_bit=wide),
                        thumb=label.isa == "T32", threshold=words.settings.pop("threshold", 0))
        elif keyword == "address":
            self._address(words)
        elif keyword == "context":
            trace.context(None if words.take("same") else words.context(True))
        elif keyword == "exception":
            name = words.next()
            number = etm.EXCEPTIONS[name] if name in etm.EXCEPTIONS else int(name, 0)
            trace.exception(number, at_target=bool(words.take("at_target")))
            if words.plain:
                self._address(words)
        elif keyword == "source":
            form, label = words.form(), self._label(words.next())
            trace.source_address(label.address, form, thumb=label.isa == "T32")
        elif keyword == "q":
            form, count = words.form(), None if words.take("unknown") else words.number()
            target = self._label(words.next()) if words.plain else None
            trace.q(count, target.address if target else None, form,
                    thumb=bool(target and target.isa == "T32"))
        else:
            return False
        return True

    def _count_packet(self, keyword: str, words: Words) -> bool:
        """All other packets."""
        trace, setting = self.trace, words.settings.pop
        if keyword == "unit":
            self.trace = etm.Encoder(etm.unit(*words.plain, speculation=setting("speculation", 0)))
            words.plain.clear()
        elif re.fullmatch("[EN]+", keyword):
            trace.atoms(keyword)
        elif keyword in ("trace_on", "exception_return", "overflow", "discard"):
            getattr(trace, keyword)()
        elif keyword in ("sync", "info"):
            getattr(trace, keyword)(threshold=setting("threshold", 0),
                                    speculative=setting("speculative", 0),
                                    transaction=bool(words.take("transaction")))
        elif keyword in ("commit", "event"):
            getattr(trace, keyword)(words.number())
        elif keyword == "cancel":
            trace.cancel(words.number(), mispredict=bool(words.take("mispredict")))
        elif keyword == "mispredict":
            trace.mispredict(setting("cancel", 0), words.take("[EN]+") or "")
        elif keyword == "cycles":
            trace.cycles(None if words.take("unknown") else words.number(), setting("commit", 0),
                         setting("format", None))
        elif keyword == "timestamp":
            trace.timestamp(words.number(), setting("cycles", None))
        elif keyword == "transaction":
            trace.transaction(words.next())
        elif keyword == "instrumentation":
            trace.instrumentation(1, words.number())
        elif keyword == "bytes":
            trace.raw(*bytes.fromhex("".join(words.plain)) * setting("times", 1))
            words.plain.clear()
        else:
            return False
        return True
