"""Sampled recordings in report and script: SAMPLE records and Arm SPE."""

import random
import re
import struct
import unittest
from collections import Counter
from pathlib import Path

from tests.support import samples as s
from tests.support.emulate import PROGRAMS, build
from tests.support.harness import (Argument, Json, corpus, gap_counts, run, run_json, run_tool,
                                   scratch)
from tests.support.perfdata import AUX_COLLISION, AUX_TRUNCATED, PerfData
from tests.support.samples import perf_fields, perf_record, spe, spe_recording

TEXT = 0x400000


def saved(data: PerfData) -> Path:
    return data.write(scratch() / "perf.data")


def listed(path: Path, *options: Argument) -> list[Json]:
    rows: list[Json] = run_json("script", "-i", path, *options)["rows"]
    return rows


def quipper(name: str) -> Path:
    return corpus(f"perf-formats/quipper/perf.data.{name}")


def words(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


class AgainstPerf(unittest.TestCase):
    def assert_listed_alike(self, path: Path, *options: str) -> None:
        theirs = [(int(tid), int(time.strip(":").replace(".", "")), int(period), int(ip, 16))
                  for tid, time, period, ip in perf_fields(path, "tid,time,period,ip", *options)]
        ours = [(row["tid"], row["time_ns"], row["period"], int(row["ip"], 16))
                for row in listed(path)]
        self.assertTrue(ours)
        self.assertEqual(sorted(ours), sorted(theirs))
        self.assertEqual([row[1] for row in ours], sorted(row[1] for row in ours))

    def test_the_corpus_has_the_same_samples(self) -> None:
        for name in ("armv7-3.4", "i686-3.4", "callgraph-3.8", "raw-3.4", "branch_stack_spec",
                     "hybrid_topology", "lost_samples-4.4", "piped.target-3.4"):
            with self.subTest(name):
                self.assert_listed_alike(quipper(name))

    def test_an_address_that_is_mapped_again_has_each_moments_file(self) -> None:
        path = quipper("remmap-3.2")
        theirs = Counter(dso.strip("()") for _, dso in perf_fields(path, "ip,dso"))
        rows = run_json("report", "-i", path, "--sort", "dso")["rows"]
        self.assertEqual({re.sub(r"\]_\w+$", "]", row["dso"]): row["samples"] for row in rows},
                         theirs)

    def test_pebs_has_the_same_addresses_and_latencies(self) -> None:
        path = quipper("weight_struct")
        rows = listed(path)
        self.assertEqual([[row["address"][2:], str(row["latency"]), row["ip"][2:]] for row in rows],
                         perf_fields(path, "addr,weight,ip"))
        self.assertEqual(Counter(row["level"] for row in rows),
                         {"L1": 4, "fill buffer": 5, "L2": 1, "L3": 4})

    def test_branch_stacks_are_the_same(self) -> None:
        for name in ("branch-4.14", "branch_stack_hw_index"):
            theirs = [["/".join(word.split("/")[:2]) for word in line]
                      for line in perf_fields(quipper(name), "brstack")]
            self.assertEqual([row["branches"].split() for row in listed(quipper(name))], theirs)

    def test_compressed_samples_with_stacks_come_in_order(self) -> None:
        path = corpus("perf-formats/linux-perf-data/fibo.compressed2.pipe.data")
        times = [row["time_ns"] for row in listed(path)]
        self.assertEqual((len(times), times), (547, sorted(times)))

    def test_a_local_recording_has_the_same_functions(self) -> None:
        program = scratch() / "members"
        run_tool("cc", "-O2", "-g", "-pthread", "-o", program, PROGRAMS / "members.c")
        path = perf_record("-e", "page-faults:u", "-c1", "-g", "-d", "--user-regs", "--", program)
        theirs = Counter(line[1] for line in perf_fields(path, "ip,sym", "--dsos", "members"))
        rows = run_json("report", "-i", path, "--dsos", "members")["rows"]
        ours = {row["symbol"]: row["samples"] for row in rows}
        for name in ("fill_slots", "set_key", "get_value"):
            self.assertEqual(ours[name], theirs[name])
            self.assertGreaterEqual(ours[name], 15)
        self.assertTrue(all(row["call_chain"].startswith(row["ip"]) for row in listed(path)))

    def test_emulated_spe_has_the_same_addresses(self) -> None:
        path = scratch() / "perf.data"
        for scope in ((), ("--per-thread",), ("-a",)):
            result = run("record", "--emulate", "--data", "-c", 5, "-o", path, *scope, "--",
                         build("members.c", "-pthread"))
            output = run_json("script", "-i", path)
            ours = Counter((row["address"][2:], row["ip"][2:]) for row in output["rows"])
            theirs = perf_fields(path, "addr,ip", "--itrace=M")
            self.assertEqual(ours, Counter((address, ip) for address, ip in theirs))
            self.assertIn(f"took {ours.total()} emulated SPE samples", result.stderr)
            self.assertEqual(len({row["tid"] for row in output["rows"]}), 3)
            self.assertTrue(output["ledger"]["emulated"])


class Records(unittest.TestCase):
    def test_the_last_fields_are_found_after_all_others(self) -> None:
        data = s.Sampled(((1 << 25) - 1) & ~s.WEIGHT, read_format=0x1F,
                         branch_type=1 << 17 | 1 << 19, registers=0b1011)
        counters = words(2, 0, 0, *range(6))
        raw = struct.pack("<I12x", 12)
        branches = words(1, 99, 0x10, 0x20, 0, 5)
        stack = words(16, 0, 0, 8)
        data.sample(TEXT, 0x1234, words(7) + counters + words(2, 2**64 - 512, TEXT) + raw + branches
                    + words(2, 1, 2, 3) + stack + words(9 << 32 | 77, 0x268100142, 0, 0, 0xABC000,
                                                        1, 4096, 4096, 8, 0))
        row, = listed(saved(data))
        expected = {"period": 7, "address": "0x1234", "call_chain": hex(TEXT),
                    "branches": "0x10/0x20", "latency": 77, "operation": "load", "level": "L1",
                    "physical_address": "0xabc000"}
        self.assertEqual({name: row[name] for name in expected}, expected)

    def test_sums_do_not_wrap(self) -> None:
        data = s.Sampled(s.ADDR | s.PERIOD | s.WEIGHT)
        for latency in 5, 1 << 63, 1 << 63:
            data.sample(TEXT, 0x1234, words(1 << 63, latency))
        self.assertIn("add up to more than 64 bits",
                      run("report", "-i", saved(data), status=1).stderr)
        row, = run_json("data", "-i", saved(data))["rows"]
        self.assertEqual((row["samples"], row["latency_cycles"], row["max_latency_cycles"]),
                         (3, 5, 5))

    def test_a_sample_that_is_too_short_is_a_gap(self) -> None:
        data = s.Sampled(s.CALLCHAIN)
        data.sample(TEXT, rest=words(0))
        data.sample(TEXT, rest=words(1 << 61))
        output = run_json("report", "-i", saved(data), "--strict", status=3)
        self.assertEqual((output["ledger"]["samples"], gap_counts(output)["bad_packet"]), (1, 1))

    def test_time_and_not_the_files_order_tells_what_was_mapped(self) -> None:
        data = s.Sampled(0)
        data.sample(TEXT, time_ns=400)
        data.mmap("/first", TEXT, 0x1000, time_ns=100)
        data.mmap("/second", TEXT, 0x1000, time_ns=300)
        data.sample(TEXT, time_ns=200)
        path = saved(data)
        self.assertEqual([row["dso"] for row in listed(path)], ["/first", "/second"])
        for span in ("0.0000003,", "50%/2"):
            self.assertEqual([row["dso"] for row in listed(path, "--time", span)], ["/second"])

    def test_events_never_share_a_row(self) -> None:
        rows = run_json("report", "-i", quipper("group_desc-4.14"), "--sort", "comm")["rows"]
        shares: dict[str, float] = {}
        for row in rows:
            shares[row["event"]] = shares.get(row["event"], 0) + row["share"]
        self.assertEqual([round(share, 3) for share in shares.values()], [1, 1])
        self.assertEqual(sum(row["samples"] for row in rows), 13)


class Spe(unittest.TestCase):
    def test_a_branch_has_its_target_kind_and_outcome(self) -> None:
        data = spe_recording([s.NEOVERSE_V2])
        target, not_taken, mispredicted = struct.pack("<BQ", 0xB1, TEXT + 0x24 | 1 << 63), 64, 128
        data.trace(b"".join(spe(TEXT, operation=kind, events=events)[:-1] + target + b"\x01"
                            for kind, events in ((0, 0), (1, not_taken), (1, mispredicted), (2, 0)))
                   + spe(TEXT, 0x1000), flags=0)
        self.assertEqual([(row["branch_kind"], row["target"], row["taken"], row["mispredicted"])
                          for row in listed(saved(data))],
                         [("direct", "0x400024", True, False),
                          ("conditional", "0x400024", False, False),
                          ("conditional", "0x400024", True, True),
                          ("indirect", "0x400024", True, False), (None, None, None, None)])
        self.assertRegex(run("script", "-i", saved(data)).stdout,
                         "conditional branch, taken, mispredicted => +400024 ")

    def test_addresses_lose_their_tags_and_the_kernels_get_their_top_byte(self) -> None:
        data = spe_recording([s.NEOVERSE_V2])
        data.trace(spe(TEXT, 0x0A00_0000_0000_1000, operation=1) + bytes(5)
                   + spe(0xFFFF_8000_0801_0000, 0xF3FF_0000_C000_0040, operation=7, level=2)
                   + spe(TEXT), flags=0)
        self.assertEqual([(r["ip"], r["address"], r["operation"]) for r in listed(saved(data))],
                         [(hex(TEXT), "0x1000", "store"),
                          ("0xffff800008010000", "0xffff0000c0000040", "atomic"),
                          (hex(TEXT), None, None)])

    def test_packets_with_unknown_indexes_are_passed_over(self) -> None:
        data = spe_recording([s.NEOVERSE_V2])
        extended = b"\x21\xb2" + words(0xBAD) + b"\x21\x98\x07\x00" + b"\x20\x00\x00\x00"
        data.trace(spe(TEXT, 0x1000, latency=9)[:-1] + extended + b"\x01", flags=0)
        path = saved(data)
        self.assertEqual([(row["address"], row["latency"]) for row in listed(path)],
                         [("0x1000", 9)])
        self.assertIn("address index=10 value=0xbad", run("dump", "--packets", "-i", path).stdout)

    def test_the_thread_is_the_contexts_or_the_last_to_come_to_the_cpu(self) -> None:
        data = spe_recording([s.NEOVERSE_V2])
        for data.tid, time_ns in ((1001, 100), (1002, 200)):
            data.comm(f"thread{data.tid}", time_ns=1)
            data.add(15, bytes(8), time_ns=time_ns)
        data.trace(spe(TEXT, time_ns=50) + spe(TEXT, time_ns=150) + spe(TEXT, time_ns=250)
                   + spe(TEXT, tid=1001, time_ns=260), flags=0)
        self.assertEqual([(row["comm"], row["pid"]) for row in listed(saved(data))],
                         [(None, None), ("thread1001", 1000), ("thread1002", 1000),
                          ("thread1001", 1000)])

    def test_losses_are_told_apart(self) -> None:
        data = spe_recording([s.NEOVERSE_V2])
        data.trace(spe(TEXT) + b"\xff" + spe(TEXT), flags=AUX_COLLISION)
        data.cpu = 1
        data.trace(spe(TEXT) + spe(TEXT)[:-4], flags=AUX_TRUNCATED | 4)
        info = run_json("info", "-i", saved(data))
        self.assertEqual(info["samples"], 2)
        self.assertEqual(gap_counts(info), {"samples_lost": 1, "aux_truncated": 1, "bad_packet": 2})

    def test_damage_never_crashes(self) -> None:
        generator = random.Random(7)
        whole = spe(TEXT, 0x1000, source=8, tid=1000, time_ns=5)
        pieces = [whole[:length] for length in range(1, len(whole))]
        data = spe_recording([s.NEOVERSE_V2])
        data.trace(*pieces, *(generator.randbytes(200) for _ in range(200)), whole, flags=0)
        path = saved(data)
        self.assertIn("0x1000", [row["address"] for row in listed(path)])
        self.assertGreaterEqual(gap_counts(run_json("report", "-i", path))["bad_packet"],
                                len(pieces))
        run("dump", "--packets", "-i", path)
