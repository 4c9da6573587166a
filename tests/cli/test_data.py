"""The data command, on real page faults and watchpoints, on emulated SPE and on a trace."""

import functools
import platform
import struct
import unittest
from collections import Counter
from pathlib import Path

from tests.support import samples as s
from tests.support.emulate import PROGRAMS, build
from tests.support.golang import build_go
from tests.support.harness import Argument, Json, corpus, run, run_json, run_tool, scratch
from tests.support.perfdata import USER, PerfData
from tests.support.samples import perf_fields, perf_record, spe, spe_recording

TEXT = 0x400000
COUNT, ROUNDS = 16, 1000


def saved(data: PerfData) -> Path:
    return data.write(scratch() / "perf.data")


def table(path: Path, keys: str, *options: Argument, of: str = "samples") -> dict[object, int]:
    """A count for each row, by its value of the one key or by a tuple of them."""
    names = keys.split(",")
    rows = run_json("data", "-i", path, "--sort", keys, *options)["rows"]
    return {tuple(row[name] for name in names) if names[1:] else row[keys]: row[of] for row in rows}


def members(output: Json, *fields: str) -> dict[str, tuple[int, ...]]:
    return {row["member"]: tuple(row[field] for field in fields)
            for row in output["rows"] if row["samples"]}


def address_of(program: Path, name: str) -> int:
    lines = run_tool("nm", program).stdout.splitlines()
    return next(int(line.split()[0], 16) for line in lines if line.endswith(f" {name}"))


@functools.cache
def native(*flags: str) -> Path:
    program = scratch() / "members"
    run_tool("cc", "-O2", "-pthread", *flags, "-o", program, PROGRAMS / "members.c")
    return program


@functools.cache
def faults(program: Path, *options: str) -> Path:
    return perf_record("-e", "page-faults:u", "-c1", *options, "--", program)


@functools.cache
def emulated(*options: str) -> Path:
    path = scratch() / "perf.data"
    run("record", "--emulate", *options, "-o", path, "--", build("members.c", "-pthread"))
    return path


@functools.cache
def sharing() -> Path:
    path = scratch() / "perf.data"
    run("record", "--emulate", "--data", "-o", path, "--", build("sharing.c"))
    return path


class PageFaults(unittest.TestCase):
    def assert_all_named(self, path: Path) -> None:
        found = table(path, "symbol,storage,variable,type,member")
        self.assertEqual(found["fill_slots", "global", "slots", "struct slot", "stats.hits"], COUNT)
        self.assertEqual(found["set_key", "pointer", "node", "struct node", "key"], COUNT)
        self.assertEqual(found["get_value", "pointer", "node", "struct node", "value"], COUNT)
        self.assertEqual(found["use_frame", "stack", "frame", "struct frame", "deep"], 1)

    def test_globals_locals_and_the_heap_without_registers(self) -> None:
        path = faults(native("-g"), "-d")
        self.assert_all_named(path)
        ways = table(path, "member,way,operation")
        self.assertEqual(ways["stats.hits", "address", "store"], COUNT)
        self.assertEqual(ways["value", "instruction", "load"], COUNT)

    def test_the_same_with_registers(self) -> None:
        path = faults(native("-g"), "-d", "--user-regs")
        self.assert_all_named(path)
        self.assertEqual(table(path, "member,way")["key", "registers"], COUNT)

    def test_the_same_from_our_own_recorder(self) -> None:
        faults(native("-g"), "-d")
        path = scratch() / "perf.data"
        run("record", "-e", "page-faults:u", "-o", path, "--", native("-g"))
        self.assert_all_named(path)

    def test_anonymous_bss_has_its_name_and_indexes(self) -> None:
        path = faults(native("-g"), "-d")
        self.assertEqual(table(path, "expression", "--symbols", "fill_slots"),
                         {f"slots[{i}].stats.hits": 1 for i in range(COUNT)})

    def test_every_sample_is_in_a_row_and_has_a_name_or_a_reason(self) -> None:
        output = run_json("data", "-i", faults(native("-g"), "-d"))
        named = sum(row["samples"] for row in output["rows"] if row["way"])
        reasons = {row["reason"]: row["samples"] for row in output["unresolved"]}
        self.assertEqual(sum(row["samples"] for row in output["rows"]), output["ledger"]["samples"])
        self.assertEqual(named + sum(reasons.values()), output["ledger"]["samples"])
        self.assertIn("instruction_fetch", reasons)

    def test_symbols_alone_give_the_variable_and_say_what_is_missing(self) -> None:
        path = faults(native(), "-d")
        self.assertEqual(table(path, "variable,type")["slots", None], COUNT)
        result = run("data", "-i", path, "--dsos", "members")
        self.assertRegex(result.stderr, "members: has symbols but no DWARF.*build with -g")
        self.assertRegex(result.stdout, "no_dwarf .*members .*-g")
        self.assertIn("needs -g", run("data", "-i", path, "--type", "slot", status=1).stderr)

    def test_a_stripped_program_says_what_to_do(self) -> None:
        output = run_json("data", "-i", faults(native("-s"), "-d"), "--dsos", "members")
        reasons = {row["reason"]: row for row in output["unresolved"]}
        for reason, samples in (("no_dwarf", 2 * COUNT), ("no_symbol", COUNT)):
            self.assertGreaterEqual(reasons[reason]["samples"], samples)
            self.assertEqual(reasons[reason]["dso"], str(native("-s")))
            self.assertIn("--code", reasons[reason]["message"])

    def test_without_addresses_instructions_still_give_names(self) -> None:
        path = faults(native("-g"))
        self.assertEqual(table(path, "type,member")["struct node", "key"], COUNT)
        self.assertIn("perf record -d", run("data", "-i", path).stderr)


class Watchpoints(unittest.TestCase):
    def test_the_instruction_before_the_ip_is_blamed(self) -> None:
        program = native("-g", "-no-pie")
        conn = address_of(program, "conn")
        path = perf_record("-e", f"mem:{conn + 8:#x}/8:w:u", "-e", f"mem:{conn + 16:#x}/8:w:u",
                           "-c1", "-d", "--", program)
        self.assertEqual(table(path, "symbol,expression", of="writes"),
                         {("count_sent", "conn.sent"): ROUNDS,
                          ("count_received", "conn.received"): 2 * ROUNDS})
        if platform.machine() == "x86_64":
            self.assertEqual(set(table(path, "ip")),
                             {hex(address_of(program, f"count_{n}")) for n in ("sent", "received")})


class Hardware(unittest.TestCase):
    def test_pebs_has_perfs_addresses_and_latencies(self) -> None:
        path = corpus("perf-formats/quipper/perf.data.weight_struct")
        theirs: Counter[object] = Counter()
        for address, weight in perf_fields(path, "addr,weight"):
            theirs[f"0x{address}"] += int(weight)
        self.assertEqual(table(path, "address", of="latency_cycles"), theirs)
        self.assertEqual(theirs.total(), 1725)

    def test_a_skidded_sample_is_not_blamed_on_its_instruction(self) -> None:
        program = build("members.c", "-pthread", "-no-pie")
        data = s.Sampled(s.ADDR)
        data.mmap(str(program), TEXT, 0x1000)
        ip = address_of(program, "set_key")
        data.sample(ip, 0x7000_0000, misc=USER | s.EXACT_IP)
        data.sample(ip, 0x7000_0000)
        data.sample(ip, address_of(program, "total"))
        self.assertEqual(table(saved(data), "expression,reason"),
                         {("node->key", None): 1, (None, "skid"): 1, ("total", None): 1})

    def test_ibs_levels_come_from_their_numbers(self) -> None:
        data = s.Sampled(s.ADDR | s.WEIGHT | s.DATA_SRC)
        load, hit, remote = 2, 2 << 5, 1 << 37
        for weight, source in ((10, 2 << 33), (200, 13 << 33), (300, 13 << 33 | remote)):
            data.sample(TEXT, 0x1000, struct.pack("<QQ", weight, load | hit | source))
        self.assertEqual(table(saved(data), "level,latency", of="latency_cycles"),
                         {("remote RAM", 256): 300, ("RAM", 128): 200, ("L2", 8): 10})

    def test_samples_without_addresses_say_how_to_record_them(self) -> None:
        data = s.Sampled(0)
        data.sample(TEXT)
        self.assertIn("perf mem record", run("data", "-i", saved(data), status=1).stderr)

    def test_a_record_that_misses_l1_and_the_tlb_counts_once(self) -> None:
        data = spe_recording([s.NEOVERSE_V2])
        events = s.L1_ACCESS | s.L1_REFILL | s.TLB_ACCESS | s.TLB_WALK
        data.trace(spe(TEXT, 0x1000, events=events, latency=90), flags=0)
        output = run_json("data", "-i", saved(data))
        row, = output["rows"]
        fields = ("samples", "reads", "l1_misses", "tlb_misses", "latency_cycles")
        self.assertEqual([row[field] for field in fields], [1, 1, 1, 1, 90])
        self.assertEqual(output["ledger"]["samples"], 1)

    def test_each_core_has_its_own_data_sources(self) -> None:
        packets = spe(TEXT, 0x10, source=0) + spe(TEXT, 0x20, source=8) + spe(TEXT, 0x30, source=7)
        expected = {s.NEOVERSE_V2: ["L1", "L2", "source 0x7"],
                    s.AMPERE_ONE: ["peer core", "L1", "RAM"],
                    s.UNKNOWN_CORE: ["source 0x0", "source 0x8", "source 0x7"]}
        mixed = spe_recording(list(expected))
        for mixed.cpu in range(len(expected)):
            mixed.trace(packets, flags=0)
        for cpu, (midr, levels) in enumerate(expected.items()):
            alone = spe_recording([midr], version=1)
            alone.trace(packets, flags=0)
            for found in (table(saved(alone), "address,level"),
                          table(saved(mixed), "address,level", "--cpu", cpu)):
                self.assertEqual(list(found), list(zip(("0x10", "0x20", "0x30"), levels)))


class Sharing(unittest.TestCase):
    def shared(self, writes: list[tuple[int, int, int]], *options: Argument) -> set[str]:
        """The lines that are flagged, given the CPU, thread and address of each write."""
        data = s.Sampled(s.ADDR | s.DATA_SRC)
        for data.cpu, data.tid, address in writes:
            data.sample(TEXT, address, struct.pack("<Q", 4))
        output = run_json("data", "-i", saved(data), *options)
        return {row["cacheline"] for row in output["shared_lines"]}

    def test_only_different_writers_at_different_offsets_count(self) -> None:
        self.assertEqual(self.shared([(0, 1, 0x100), (1, 2, 0x108)]), {"0x100"})
        self.assertEqual(self.shared([(0, 1, 0x100), (1, 2, 0x100)]), set())
        self.assertEqual(self.shared([(0, 1, 0x100), (0, 2, 0x108)]), set())
        self.assertEqual(self.shared([(0, 1, 0x100), (1, 1, 0x108)]), set())
        self.assertEqual(self.shared([(0, 1, 0x138), (1, 2, 0x140)]), set())
        self.assertEqual(self.shared([(0, 1, 0x138), (1, 2, 0x140)], "--line-size", 128), {"0x100"})
        kernel = 0xFFFF_0000_0000_0100
        self.assertEqual(self.shared([(0, 0, kernel), (1, 0, kernel + 8)]), {hex(kernel)})

    def test_handing_an_object_over_is_not_sharing(self) -> None:
        busy = [(1, 2, 0x108), (2, 3, 0x200)] * 2000
        self.assertEqual(self.shared([(0, 1, 0x100), *busy]), set())
        self.assertEqual(self.shared([(0, 1, 0x100)] * 4 + busy), set())
        self.assertEqual(self.shared([(0, 1, 0x100), (1, 2, 0x108)] * 4 + busy), {"0x100"})

    def test_long_turns_are_not_sharing(self) -> None:
        self.assertEqual(self.shared(([(0, 1, 0x100)] * 300 + [(1, 2, 0x108)] * 300) * 20), set())
        self.assertEqual(self.shared(([(0, 1, 0x100)] * 30 + [(1, 2, 0x108)] * 30) * 20), {"0x100"})

    def test_accesses_must_be_close_in_time_if_there_are_times(self) -> None:
        for apart_ns, lines in (1000, 2), (10**7, 0), (None, 2):
            data = spe_recording([s.NEOVERSE_V2] * 2)
            for data.cpu in 0, 1:
                times = [None if apart_ns is None else (2 * turn + data.cpu) * apart_ns + 1
                         for turn in range(50)]
                data.trace(b"".join(spe(TEXT, address, operation=1, tid=data.cpu + 1, time_ns=time)
                                    for time in times
                                    for address in (0x100 + 8 * data.cpu,
                                                    *[0x200 + 64 * data.cpu] * 100)), flags=0)
            result = run("data", "-i", saved(data), "--format", "json")
            self.assertEqual(len(result.json()["shared_lines"]), lines)
            self.assertEqual("have no times" in result.stderr, apart_ns is None)

    def test_a_reader_beside_a_writer_and_true_sharing(self) -> None:
        output = run_json("data", "-i", sharing(), "--dsos", "sharing")
        self.assertEqual([(row["expression"], row["reads"], row["writes"])
                          for row in output["shared_lines"]],
                         [("beside.counter", 3000, 3000), ("beside.config", 3000, 0)])
        self.assertEqual([(row["expression"], row["writes"])
                          for row in output["truly_shared_lines"]],
                         [("common.count", 3000)] * 2 + [("common.sum", 3000)] * 2)
        self.assertEqual({row["variable"] for row in output["rows"] if row["shared_writes"]},
                         {"beside"})

    def test_kept_verdicts_change_nothing(self) -> None:
        for options in (("--sort", "expression,tid,symbol,reason"), ("--type", "conn")):
            command = ("data", "-i", emulated("--data"), "--format", "json", *options)
            self.assertEqual(run(*command).stdout,
                             run(*command, env={"SIGHTLINE_FAST_PATHS": "none"}).stdout)

    def test_two_threads_that_write_two_members_of_one_line(self) -> None:
        path = emulated("--data")
        writers = run_json("data", "-i", path)["shared_lines"]
        self.assertEqual([(row["expression"], row["offset"], row["writes"]) for row in writers],
                         [("conn.sent", 8, ROUNDS), ("conn.received", 16, 2 * ROUNDS)])
        self.assertEqual(writers[0]["cacheline"], writers[1]["cacheline"])
        text = run("data", "-i", path, "--type", "conn").stdout
        self.assertRegex(text, r"sent +long.*shared line\n.* received +long.*shared line\n")


class Layouts(unittest.TestCase):
    def test_members_holes_and_lines(self) -> None:
        output = run_json("data", "-i", emulated("--data"), "--type", "conn")
        self.assertEqual((output["type"], output["size"]), ("struct conn", 128))
        self.assertEqual(
            [(row["member"], row["offset"], row["size"], row["line"]) for row in output["rows"]],
            [("state", 0, 1, 0), (None, 1, 7, 0), ("sent", 8, 8, 0), ("received", 16, 8, 0),
             ("ready", 24, 1, 0), ("closing", 24, 1, 0), (None, 25, 3, 0), ("limits", 28, 8, 0),
             ("limits.low", 28, 2, 0), (None, 30, 2, 0), ("limits.high", 32, 4, 0),
             ("name", 36, 40, 0), (None, 76, 4, 1), ("apart", 80, 8, 1), (None, 88, 40, 1)])
        text = run("data", "-i", emulated("--data"), "--type", "struct conn").stdout
        self.assertRegex(text, r"name .*spans two lines\n.*cache line 1 .*\n.*\(hole\)")

    def test_hot_bytes_by_line_and_an_order_that_the_compiler_confirms(self) -> None:
        output = run_json("data", "-i", sharing(), "--type", "client")
        self.assertEqual([(row["line"], row["hot_bytes"], row["samples"])
                          for row in output["lines"]],
                         [(0, 1, 200), (1, 4, 400), (2, 2, 401), (5, 8, 200)])
        self.assertEqual((output["hot_bytes"], output["hot_lines"], output["suggested_hot_lines"]),
                         (15, 4, 1))
        order = output["suggested_order"]
        self.assertEqual({row["member"] for row in order if row["hot"]},
                         {"state", "fd", "replies", "next"})
        declared = {"state": "char state", "cold": "long cold[9]", "fd": "int fd",
                    "ready": "unsigned ready : 1", "closing": "unsigned closing : 3",
                    "name": "char name[70]", "replies": "struct { short a, b; } replies",
                    "rare": "long rare", "buffer": "char buffer[200]", "next": "void *next",
                    "flag": "char flag", "tail": "char tail[]"}
        self.assertCountEqual([row["member"] for row in order], declared)
        source = "".join(["struct s {", *(declared[row["member"]] + ";" for row in order), "};",
                          f"_Static_assert(sizeof(struct s) == {output['suggested_size']});",
                          *(f"_Static_assert(__builtin_offsetof(struct s, {row['member']}) "
                            f"== {row['offset']});" for row in order
                            if ":" not in declared[row["member"]])])
        run_tool("aarch64-linux-gnu-gcc", "-fsyntax-only", "-xc", "-", stdin=source.encode())
        self.assertIn("15 hot bytes are on 4 lines, where 1 would do",
                      run("data", "-i", sharing(), "--type", "client").stdout)

    def test_members_that_cpus_fight_over_are_not_packed(self) -> None:
        output = run_json("data", "-i", emulated("--data"), "--type", "conn", "--line-size", 32)
        self.assertEqual((output["hot_bytes"], output["suggested_order"]), (16, []))

    def test_the_globals_of_a_go_program(self) -> None:
        path = scratch() / "perf.data"
        run("record", "--emulate", "--data", "-o", path, "--", build_go("nil.go"))
        self.assertEqual(table(path, "variable,type,member", "--symbols", "main.count"),
                         {("main.total", "struct main.account", "misses"): 2})
        self.assertNotIn("with -g", run("data", "-i", path).stderr)

    def test_a_union_counts_for_itself_and_bit_fields_for_no_member(self) -> None:
        text = run("data", "-i", emulated(), "--type", "cell").stdout
        self.assertIn("3 accesses, 2 of them to no one member", text)
        self.assertRegex(text, r"% +1 +0 +1 +value .*\n.*% +1 +0 +1 +union {...} +union {...}\n"
                               r" +8 +8 +\.whole ")

    def test_a_trace_and_every_true_address_give_the_programs_own_counts(self) -> None:
        expected = {"conn": {"sent": (ROUNDS, ROUNDS), "received": (2 * ROUNDS, 2 * ROUNDS)},
                    "node": {"key": (0, COUNT), "value": (COUNT, 0)},
                    "slot": {"stats": (0, COUNT), "stats.hits": (0, COUNT)}}
        for path in (emulated(), emulated("--data")):
            for name, counts in expected.items():
                output = run_json("data", "-i", path, "--type", name)
                self.assertEqual(members(output, "reads", "writes"), counts)

    def test_what_a_trace_cannot_tell_is_refused(self) -> None:
        result = run("data", "-i", emulated(), "--sort", "cacheline", status=1)
        self.assertIn("has no data addresses", result.stderr)

    def test_wrong_usage(self) -> None:
        for options, cause in ((("--sort", "membr"), "did you mean 'member'"),
                               (("--type", "conn", "--sort", "cpu"), "leave out --sort"),
                               (("--line-size", "48"), "power of two")):
            self.assertIn(cause, run("data", "-i", emulated(), *options, status=2).stderr)
        for options, cause in ((("--data", "--ete"), "leave out"), (("-c", "2"), "needs --data")):
            result = run("record", "--emulate", *options, "--", "x", status=2, cwd=scratch())
            self.assertIn(cause, result.stderr)
