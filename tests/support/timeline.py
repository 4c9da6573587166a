"""Reading Perfetto's timelines, by its schema."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.harness import ROOT, run_tool


@dataclass
class Slice:
    name: str
    depth: int
    start: int
    end: int
    notes: dict[str, str] = field(default_factory=dict)


def packets(path: Path) -> list[tuple[str, dict[str, str]]]:
    """Each as text, and all the fields in it."""
    support = ROOT / "tests" / "support"
    text = run_tool("protoc", f"-I{support}", "--decode=Trace", support / "perfetto.proto",
                    stdin=path.read_bytes()).stdout
    if re.search(r"^ *\d+[: ]", text, re.MULTILINE):
        raise AssertionError("there is a field that the schema lacks")
    return [(packet, dict(re.findall(r'(\w+): "?(.*?)"?\n', packet)))
            for packet in text.split("\npacket {")]


def read_timeline(path: Path) -> dict[str, list[Slice]]:
    """By the name of their track, and its tid if threads share that name.

    It fails on an unknown field, or slices that do not nest.
    """
    names, tracks, tids = {}, {}, {}
    events = []
    for packet, fields in packets(path):
        if "iid" in fields:
            names[fields["iid"]] = fields["name"]
        elif "process {" in packet:
            continue
        elif "uuid" in fields:
            tracks[fields["uuid"]] = fields.get("thread_name") or fields["name"]
            tids[fields["uuid"]] = fields.get("tid")
        else:
            notes = re.findall(r'_value: "?(.*?)"?\n +name: "(.*)"', packet)
            events.append((int(fields["timestamp"]), fields["track_uuid"], fields["type"],
                           names[fields["name_iid"]] if "name_iid" in fields else "", notes))
    slices: defaultdict[str, list[Slice]] = defaultdict(list)
    open_slices: defaultdict[str, list[Slice]] = defaultdict(list)
    for time, uuid, kind, name, notes in sorted(events, key=lambda event: event[0]):
        is_shared = list(tracks.values()).count(tracks[uuid]) > 1
        track = f"{tracks[uuid]} {tids[uuid]}" if is_shared else tracks[uuid]
        if kind != "TYPE_SLICE_END":
            slices[track].append(Slice(name, len(open_slices[track]), time, time))
            open_slices[track].append(slices[track][-1])
        open_slices[track][-1].notes.update((key, value) for value, key in notes)
        if kind != "TYPE_SLICE_BEGIN":
            open_slices[track].pop().end = time
    if any(open_slices.values()):
        raise AssertionError("a slice has no end")
    return slices
