"""Real captures decoded from memory, against their snapshot directories and OpenCSD's figures."""

import configparser
import csv
import hashlib
import re
import unittest
from pathlib import Path

from tests.support import example
from tests.support.etm import Encoder
from tests.support.harness import BUILD, corpus, need_feature, run_tool, scratch
from tests.support.lookup import put
from tests.support.snapshots import FIB_INSTRUCTIONS, through_port

RAW, FRAMES, PORT = range(3)
OPENCSD = "decoder=2"
FIB = "linux-processes/fib/trace1"
JUNO = "opencsd/snapshots/juno_r1_1"
UNIT = "unit=TRCCONFIGR=0,TRCIDR0=0x28000ea1,TRCIDR1=0x4100f403,TRCIDR2=0x488,TRCIDR8=0"


def read_ini(path: Path) -> configparser.ConfigParser:
    ini = configparser.ConfigParser(strict=False, delimiters="=")
    ini.read(path)
    return ini


def in_memory(snapshot: Path) -> tuple[str, list[str]]:
    """The name of the first buffer, and that buffer as arguments of tests/tools/decode.c."""
    trace = read_ini(snapshot / "trace.ini")
    buffer = next(section for section in trace.values() if "file" in section)
    arguments = [f"trace={snapshot / buffer['file']}",
                 f"framing={RAW if buffer['format'] == 'source_data' else FRAMES}"]
    for name in read_ini(snapshot / "snapshot.ini")["device_list"].values():
        device = read_ini(snapshot / name)
        feeds = trace["source_buffers"].get(device["device"]["name"]) == buffer["name"]
        if feeds and re.match("ET|P", device["device"]["type"]):
            registers = {"trcidr8": "0"} if "ETM4" in device["device"]["type"] else {}
            registers |= {key.partition("(")[0]: value for key, value in device["regs"].items()}
            arguments.append("unit=" + ",".join(map("=".join, registers.items())))
        for dump in (section for section in device.values() if "file" in section):
            path, offset = snapshot / dump["file"], int(dump.get("offset", "0"), 0)
            size = min(int(dump.get("length", "0"), 0) or 1 << 32, path.stat().st_size - offset)
            arguments.append(f"region={dump['address']},{size},{offset},{path}")
    return buffer["name"], list(dict.fromkeys(arguments))


def decode(*arguments: str) -> list[str]:
    """Without the messages of gaps, which name the code."""
    output = run_tool(BUILD / "tests/decode", *arguments).stdout
    return re.sub(r"(?m)^(gap \w+ \d+|symbol) .*\n", lambda match: match[1] + "\n"
                  if match[1] != "symbol" else "", output).splitlines()


def opencsd_hashes(case: str) -> dict[int, str]:
    folder, _, name = case.partition("/")
    rows = csv.DictReader(corpus(f"{folder}/expected.tsv").read_text().splitlines(), delimiter="\t")
    return {int(row["trace_id"], 0): row["ranges_sha256"] for row in rows
            if (row["case"], row["opencsd"]) == (name, "1.8.0") and int(row["ranges"])}


def range_hashes(lines: list[str]) -> dict[int, str]:
    ranges: dict[int, list[str]] = {}
    for trace_id, text in re.findall(r"(?m)^(\d+) range (.*) \|", "\n".join(lines)):
        ranges.setdefault(int(trace_id), []).append(text + "\n")
    return {trace_id: hashlib.sha256("".join(texts).encode()).hexdigest()[:16]
            for trace_id, texts in ranges.items()}


class Captures(unittest.TestCase):
    def assert_same(self, got: list[str], wanted: list[str]) -> None:
        self.assertIsNone(next((pair for pair in zip(got, wanted) if pair[0] != pair[1]), None))
        self.assertEqual(len(got), len(wanted))

    def check(self, case: str, *options: str) -> None:
        buffer, arguments = in_memory(corpus(case))
        lines = decode(*arguments, *options)
        self.assert_same(lines, decode(f"path={corpus(case)}", f"buffer={buffer}", *options))
        self.assertTrue(opencsd_hashes(case))
        self.assertEqual(range_hashes(lines), opencsd_hashes(case))

    def test_frames_of_six_cores(self) -> None:
        self.check(JUNO)
        self.check(JUNO, "lend=1", "threads=1")

    def test_a_process_with_libraries(self) -> None:
        self.check(FIB)

    def test_raw_ete(self) -> None:
        self.check("opencsd/snapshots-ete/001-ack_test", "lend=1")

    def test_m_profile(self) -> None:
        self.check("opencsd/snapshots/armv8_1m_branches")

    def test_through_libopencsd(self) -> None:
        need_feature("opencsd")
        self.check(FIB, OPENCSD)
        self.check("opencsd/snapshots/TC2")

    def test_from_a_trace_port(self) -> None:
        _, arguments = in_memory(corpus(FIB))
        sent = b"\xff\xff\xff\x7f" + through_port(corpus(FIB + "/cstrace.bin").read_bytes(), seed=1)
        lines = decode(*arguments[2:], f"trace={put(scratch() / 'port', sent)}", f"framing={PORT}")
        self.assertEqual(range_hashes(lines), opencsd_hashes(FIB))
        self.assertEqual(lines[0].split()[:2], ["total", str(FIB_INSTRUCTIONS)])

    def test_a_unit_that_is_left_out_is_a_gap(self) -> None:
        _, arguments = in_memory(corpus(JUNO))
        lines = decode(*(word for word in arguments if "trctraceidr=0x00000010" not in word))
        self.assertEqual(range_hashes(lines).keys(), opencsd_hashes(JUNO).keys() - {0x10})
        self.assertIn("gap unknown_source", "\n".join(lines))

    def test_elf_files_give_code_and_names(self) -> None:
        trace = Encoder()
        example.loop(trace, 3)
        output = run_tool(BUILD / "tests/decode", UNIT, f"elf={example.program()}",
                          f"trace={put(scratch() / 'trace', bytes(trace.data))}").stdout
        self.assertEqual(dict(re.findall(r"(?m)^symbol (\w+) (\d+)", output)),
                         {"_start": "11", "work": "6", "tail": "6"})
