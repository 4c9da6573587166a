"""Listing SDT probes, and finding their hits in a trace."""

import random
import re
import struct
import subprocess
import unittest
from pathlib import Path

from tests.support.guest import packages
from tests.support.harness import Json, corpus, gap_counts, run, run_json, run_tool, scratch
from tests.support.probes import build, library, life, passed

NOTE = re.compile(r"Provider: (.*)\n\s*Name: (.*)\n"
                  r"\s*Location: (\w+), Base: \w+, Semaphore: (\w+)\n\s*Arguments: ?(.*)")


def specs(row: Json) -> list[str]:
    return [argument["spec"] for argument in row["args"]]


def changed(program: Path, old: bytes, new: bytes) -> Path:
    data = program.read_bytes()
    assert old in data and len(old) == len(new)
    path = scratch() / program.name
    path.write_bytes(data.replace(old, new, 1))
    return path


class Listing(unittest.TestCase):
    def check_against_readelf(self, path: Path, unavailable: int = 0) -> int:
        """Returns the number of arguments."""
        output = run_json("probes", path)
        notes = NOTE.findall(run_tool("readelf", "-n", path).stdout)
        self.assertEqual(
            sorted((row["provider"], row["name"], int(row["address"], 16),
                    int(row["semaphore"] or "0", 16), " ".join(specs(row)))
                   for row in output["rows"]),
            sorted((provider, name, int(address, 16), int(semaphore, 16), text)
                   for provider, name, address, semaphore, text in notes))
        arguments = [argument for row in output["rows"] for argument in row["args"]]
        self.assertEqual(sum(bool(argument["unavailable"]) for argument in arguments), unavailable)
        self.assertEqual(gap_counts(output), {})
        return len(arguments)

    def test_every_operand_of_debians_arm64_packages(self) -> None:
        root = packages("postgresql-15", "libstdc++6", "python3.11-minimal")
        for pattern in "postgresql/15/bin/postgres", "libstdc++.so.6", "bin/python3.11":
            with self.subTest(pattern):
                self.assertGreater(self.check_against_readelf(next(root.rglob(pattern))), 5)

    def test_every_operand_of_this_machines_packages(self) -> None:
        runtime = run_tool("gcc", "-print-file-name=libstdc++.so.6").stdout.strip()
        for path in Path(runtime), Path("/usr/bin/python3"):
            with self.subTest(path):
                self.assertGreater(self.check_against_readelf(path), 5)

    def test_every_operand_of_the_corpus(self) -> None:
        # This libc is stripped, and its code does not give away the label of one operand.
        for name, sites, unavailable in ("ld-2.31.so", 12, 0), ("libc-2.31.so", 41, 1):
            path = next(corpus("linux-processes").rglob(name))
            self.assertGreater(self.check_against_readelf(path, unavailable), sites)
            self.assertEqual(len(run_json("probes", path)["rows"]), sites)

    def test_sites_have_their_source_lines(self) -> None:
        for arch in "aarch64", "x86_64":
            program = build("probe_values", "-O2", arch=arch)
            self.check_against_readelf(program)
            for row in run_json("probes", program)["rows"]:
                source, line = row["srcline"].rsplit(":", 1)
                text = Path(source).read_text().splitlines()[int(line) - 1]
                self.assertIn(f"(values, {row['name']}", text)

    def test_a_process_with_its_libraries(self) -> None:
        with subprocess.Popen([life(), "serve"], stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE) as server:
            assert server.stdout
            server.stdout.readline()
            rows = run_json("probes", "-p", server.pid)["rows"]
        self.assertEqual({(row["name"], row["dso"]) for row in rows if row["provider"] == "life"},
                         {("library", str(library(1))), ("step", str(life())),
                          ("text", str(life()))})

    def test_garbage_ends_the_arguments_with_one_error(self) -> None:
        program = changed(build("probe_operands", arch="aarch64"),
                          b"-8@[sp, 112] -1@[x3] 8@x0 )]garbage 8@x29",
                          b"8@[sp, 112] -4@[sp] 8@[x0] )]garbage 8@x2")
        output = run_json("probes", program)
        row = next(row for row in output["rows"] if row["name"] == "garbage")
        self.assertEqual(specs(row), ["8@[sp, 112]", "-4@[sp]", "8@[x0]"])
        self.assertEqual(gap_counts(output), {"bad_argument": 1})

    def test_definitions_leave_out_what_the_kernel_cannot_fetch(self) -> None:
        text = run("probes", "--definitions", build("probe_operands", arch="aarch64")).stdout
        self.assertRegex(text,
                         r"p:sdt_hand/vector /\S+:0x\w+ arg1=%x29:u64 arg3=%x30:u64 # .* arg2\n")
        self.assertIn(" arg4=+112(%sp):s64 ", text)

    def test_a_stripped_symbol_is_unavailable(self) -> None:
        program = build("probe_values", "-O2", "-s", arch="x86_64")
        self.assertRegex(run("probes", program).stdout,
                         r"values:lone arg1 .* is unavailable: .*stripped")

    def test_files_with_nothing_to_list(self) -> None:
        self.assertIn("has no SDT probes", run("probes", "/bin/true").stderr)
        self.assertIn("is not an ELF file", run("probes", __file__, status=1).stderr)
        self.assertIn("is not linked",
                      run("probes", build("probe_operands", "-c"), status=1).stderr)
        self.assertIn("there is no process", run("probes", "-p", 2**30, status=1).stderr)
        run("probes", status=2)
        cut = scratch() / "cut"
        cut.write_bytes(life().read_bytes()[:5000])
        self.assertIn("is truncated", run("probes", cut, status=1).stderr)

    def test_damaged_notes(self) -> None:
        data = build("probe_operands").read_bytes()
        owners = [match.start() for match in re.finditer(rb"(?<=\x03\0\0\0)stapsdt\0", data)]
        path = scratch() / "damaged"
        for at, word, rows, message in ((owners[1] - 8, 10**6, 1, "runs past its section"),
                                        (owners[1] + 8, 10**9, 3, "outside the code"),
                                        (owners[1] + 24, 10**9, 3, "its semaphore"),
                                        (owners[1] - 4, 9, 3, "unknown owner or type")):
            path.write_bytes(data[:at] + struct.pack("<I", word) + data[at + 4:])
            result = run("probes", "--format", "json", path)
            self.assertEqual(len(result.json()["rows"]), rows)
            self.assertIn(message, result.stderr)
        generator = random.Random(1)
        for _ in range(60):
            damaged = bytearray(data)
            for _ in range(6):
                damaged[generator.randrange(owners[0] - 12, owners[-1] + 90)] = generator.choice(
                    b"\0\xff@[](),%$- 19x")
            path.write_bytes(damaged)
            self.assertIn("rows", run_json("probes", path, status=None))


class InTrace(unittest.TestCase):
    def test_executed_sites_are_hits(self) -> None:
        recording = scratch() / "perf.data"
        program = build("probe_values", "-O2", arch="aarch64")
        expected = passed(run("record", "--emulate", "-o", recording, "--", program).stdout)
        rows = run_json("script", "--probes", "-i", recording)["rows"]
        self.assertEqual([(row["event"], row["args"]) for row in rows],
                         [(f"sdt_values:{name}", [None] * len(values))
                          for name, values in expected])
        self.assertEqual({row["comm"] for row in rows}, {"probe_values"})
        self.assertNotIn("arg1", run("script", "--probes", "-i", recording).stdout)
        top = run_json("report", "--probes", "-i", recording)["rows"][0]
        self.assertEqual((top["event"], top["hits"]), ("sdt_values:sites", 2))

    def test_the_loaders_probes_in_a_real_trace(self) -> None:
        rows = run_json("script", "--probes", "-i", corpus("linux-processes/fib/trace1"))["rows"]
        self.assertEqual([row["event"] for row in rows if row["event"].startswith("sdt_rtld:init")],
                         ["sdt_rtld:init_start", "sdt_rtld:init_complete"])
