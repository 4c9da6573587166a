"""Both decoders on real captures, against the figures of OpenCSD 1.8.0 and the installed lister.

`infrastructure` is ETMv4 trace labelled ETE. ETE has no exception-return packet, so each one is a
bad packet, and what follows it is lost up to the next A-sync. Both decoders go by the label.
"""

import configparser
import csv
import functools
import hashlib
import re
import unittest
from pathlib import Path

from tests.support import flow
from tests.support.harness import BUILD, corpus, run, run_json, run_tool, scratch

Figures = dict[str, str]

# Only libopencsd decodes ETMv3 and PTM.
LEGACY = ("TC2", "tc2-ptm-rstk-t32")
# Its 1.7 million ranges are read once, for their hash. The other comparisons use totals.
LONGEST = "bugfix-exact-match"
TOTALS = ("instructions", "exceptions", "cycles")
# Debian's 1.3.3 decodes these wrongly, as the tables show for the first buffer of each. The other
# buffers test the same feature. All must decode natively with no contradiction.
MISREAD_BEFORE_1_8 = (
    # It does not know the instrumentation packet.
    "ete-ite-instr",
    # It walks through branches that it does not know: CB<cc>, RETAASPPC and its kin, and TEXIT.
    "feat_cmpbr", "pauth_lr", "texit-poe2",
    # It ignores the commits in cycle-count packets, and so loses the tail.
    "maxspec78_commopt0",
)
# Twice here an exception returns to an address behind the current one, and 1.3.3 walks to the end
# of the image. Once an atom follows a return with no address between, so the Q element after it
# starts at an unknown address, for which 1.3.3 gives the stale one.
CONTRADICTORY = ("q_elem", "ETB_2")
# Here 1.3.3 reports missing code more often than 1.8.0, and the rest is compared.
EXTRA_NO_CODE = ("juno_r1_1", "juno-ret-stck", "juno-uname-001")
NO_CODE = ("gap unmapped", "gap missing_code")


@functools.cache
def tables() -> dict[Path, dict[str, dict[int, Figures]]]:
    """For each snapshot and version of OpenCSD, the figures of each trace id."""
    found: dict[Path, dict[str, dict[int, Figures]]] = {}
    for folder in (corpus("opencsd"), corpus("linux-processes")):
        for row in csv.DictReader(
            (folder / "expected.tsv").read_text().splitlines(), delimiter="\t"
        ):
            versions = found.setdefault(folder / row.pop("case"), {"1.3.3": {}, "1.8.0": {}})
            del row["packets"]
            versions[row.pop("opencsd")][int(row.pop("trace_id"), 0)] = row
    return found


def buffers(snapshot: Path) -> list[str]:
    """In the order of their sections."""
    ini = configparser.ConfigParser(strict=False)
    ini.read(snapshot / "trace.ini")
    return [section["name"] for section in ini.values() if "file" in section]


@functools.cache
def decoded(snapshot: Path, buffer: str, decoder: str) -> dict[int, list[str]]:
    return flow.read_by_id(snapshot, "--buffer", buffer, "--decoder", decoder)


def figures_of(lines: list[str]) -> Figures:
    ranges = [line[6:-4] + "\n" for line in lines if line.startswith("range ")]
    kinds = [flow.kind_of(line) for line in lines]
    counts = {"ranges": len(ranges), "instructions": flow.total("range", lines),
              "exceptions": kinds.count("exception"),
              "exception_returns": kinds.count("exception_return"),
              "no_image": sum(line.startswith(NO_CODE) for line in lines),
              "timestamps": kinds.count("timestamp"), "cycles": flow.total("cycles", lines)}
    digest = hashlib.sha256("".join(ranges).encode()).hexdigest()[:16] if ranges else "-"
    return {name: str(count) for name, count in counts.items()} | {"ranges_sha256": digest}


def lister_lines(kind: str, text: str) -> list[str]:
    """One of the lister's elements as flow.py would write it."""
    numbers = [int(number, 16) for number in re.findall(r"0x([0-9a-f]+)", text)]
    if kind == "INSTR_RANGE":
        fields = re.search(r"num_i\((\d+)\).*ISA=(\w+)\) ([EN])", text)
        assert fields, text
        return [
            flow.range_line(numbers[0], numbers[1], int(fields[1]), fields[3] == "E", fields[2])
        ]
    if kind == "PE_CONTEXT":
        return ["context" + "".join(f" el{level}" for level in re.findall(r"EL(\d)", text))]
    if kind == "EXCEPTION":
        return [" ".join(["exception", str(numbers[-1]), *map(hex, numbers[:-1])])]
    if kind == "ADDR_NACC":
        return [f"no_code {numbers[0]:#x}"]
    if kind == "I_RANGE_NOPATH":
        return [f"gap unknown_path {numbers[0]:#x}"]
    if kind == "TIMESTAMP":
        return [f"timestamp {numbers[0]}"]
    if kind in ("CYCLE_COUNT", "EVENT"):
        name = "event" if kind == "EVENT" else "cycles"
        return [f"{name} {value}" for value in re.findall(r"\d+", text)]
    if kind == "MEMTRANS":
        return ["transaction " + {"Init": "open"}.get(text[:-1], text[:-1].lower())]
    return {"TRACE_ON": ["trace_on"], "EXCEPTION_RET": ["exception_return"]}.get(kind, [])


def listed(snapshot: Path, buffer: str) -> dict[int, list[str]]:
    wrapping = ["-dstream_format"] if snapshot.name == "a55-test-tpiu" else []
    output = run_tool("trc_pkt_lister", "-ss_dir", snapshot, "-src_name", buffer, "-decode_only",
                      "-logstdout", *wrapping, cwd=scratch(), status=None).stdout
    flows: dict[int, list[str]] = {}
    for trace_id, kind, text in re.findall(r"ID:(\w+); OCSD_GEN_TRC_ELEM_(\w+)\((.*)", output):
        flows.setdefault(int(trace_id, 16), []).extend(lister_lines(kind, text))
    return {trace_id: lines for trace_id, lines in flows.items() if lines}


@functools.cache
def lister_version() -> flow.Version:
    banner = run_tool("trc_pkt_lister", "-h", cwd=scratch(), status=None).stdout
    version = re.search(r"Library Version : ([\d.]+)", banner)
    assert version, banner
    return tuple(map(int, version[1].split(".")))


def as_lister_shows(lines: list[str]) -> list[str]:
    """Leaves out what libopencsd has no element for: targets, and reasons for losses."""
    shown = []
    for line in flow.without(["target"], lines):
        if line.startswith(NO_CODE):
            shown.append("no_code " + line.split()[-1])
        elif line.startswith("context"):
            shown.append(" ".join(line.split()[:2]))
        elif not line.startswith("gap") or line.startswith("gap unknown_path"):
            shown.append(line)
    return shown


class Corpus(unittest.TestCase):
    def check_figures(self, snapshot: Path, version: str, decoder: str) -> None:
        flows = decoded(snapshot, buffers(snapshot)[0], decoder)
        for trace_id, expected in tables()[snapshot][version].items():
            with self.subTest(snapshot.name, trace_id=hex(trace_id)):
                actual = figures_of(flows.get(trace_id, []))
                self.assertEqual({name: f"{actual[name]}, not {value}"
                                  for name, value in expected.items() if actual[name] != value}, {})

    def test_native_gives_the_figures_of_opencsd_1_8(self) -> None:
        for snapshot in tables():
            if snapshot.name not in LEGACY:
                self.check_figures(snapshot, "1.8.0", "native")

    def test_etmv3_and_ptm_give_their_figures(self) -> None:
        flow.opencsd_version()
        for name in LEGACY:
            snapshot = corpus("opencsd/snapshots") / name
            self.check_figures(snapshot, "1.8.0", "opencsd")
            ledger = run_json("report", "-i", snapshot)["ledger"]
            for column in TOTALS:
                rows = tables()[snapshot]["1.8.0"].values()
                self.assertEqual(ledger.get(column, 0), sum(int(row[column]) for row in rows))

    def test_all_three_agree_element_for_element(self) -> None:
        flow.opencsd_version()
        for snapshot in tables():
            if snapshot.name not in (*LEGACY, LONGEST):
                for buffer in buffers(snapshot):
                    self.check_elements(snapshot, buffer)

    def check_elements(self, snapshot: Path, buffer: str) -> None:
        for trace_id, expected in listed(snapshot, buffer).items():
            with self.subTest(snapshot.name, buffer=buffer, trace_id=hex(trace_id)):
                native, opencsd = (decoded(snapshot, buffer, decoder).get(trace_id, [])
                                   for decoder in ("native", "opencsd"))
                if lister_version() == flow.opencsd_version():
                    flow.assert_same(expected, as_lister_shows(opencsd))
                if snapshot.name in MISREAD_BEFORE_1_8:
                    self.assertEqual([line for line in native if line.startswith("gap")], [])
                elif (snapshot.name, buffer) != CONTRADICTORY:
                    unsure = ["no_code"] if snapshot.name in EXTRA_NO_CODE else []
                    flow.assert_same(flow.without(unsure, expected),
                                     flow.without(unsure, as_lister_shows(native)))

    def test_totals_agree_with_the_ranges(self) -> None:
        for snapshot, versions in tables().items():
            if snapshot.name in LEGACY:
                continue
            expected = [sum(int(row[column]) for row in versions["1.8.0"].values())
                        for column in TOTALS]
            for env in (None, flow.NO_FAST_PATHS):
                with self.subTest(snapshot.name, env=env):
                    ledger = run("report", "--format", "json", "-i", snapshot, "--buffer",
                                 buffers(snapshot)[0], env=env).json()["ledger"]
                    self.assertEqual([ledger.get(column, 0) for column in TOTALS], expected)

    def test_the_longest_through_libopencsd_on_several_threads(self) -> None:
        flow.opencsd_version()
        snapshot = corpus("opencsd/snapshots") / LONGEST
        self.assertEqual(run_json("report", "-i", snapshot, "--decoder", "opencsd", "-j4")["rows"],
                         run_json("report", "-i", snapshot)["rows"])

    def test_the_benchmarks_peer_gives_the_same_totals(self) -> None:
        flow.opencsd_version()
        symfs = corpus("simpleperf-etm/symfs")
        for name, instructions in (("opencsd/snapshots/juno_r1_1", 40246),
                                   ("opencsd/snapshots-ete/src_addr", 12625),
                                   ("linux-processes/fib/trace1", 77438),
                                   ("simpleperf-etm/perf_etm.data", 944),
                                   ("simpleperf-etm/auxinfo-v0/perf.data", 944)):
            with self.subTest(name):
                total = run_tool(BUILD / "bench/opencsd_loop", corpus(name), "--symfs", symfs)
                self.assertEqual(int(total.stdout), instructions)
