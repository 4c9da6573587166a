"""What `record --emulate` writes decodes to what the emulator says it executed."""

import re
import struct
import unittest
from collections import Counter
from pathlib import Path

from tests.support.emulate import (Recording, build, by_function, function_at, perf_addresses,
                                   record, symbols)
from tests.support.harness import gap_counts, need_feature, run_tool

MODES: list[list[str]] = [
    [],
    ["-e", "cs_etm/timestamp/u"],
    ["-e", "cs_etm/retstack/u"],
    ["-e", "cs_etm/cycacc,cc_threshold=4,timestamp,retstack/u"],
    ["--ete"],
    ["--ete", "--per-thread", "-e", "cs_etm/cycacc,retstack,contextid=0/u"],
    ["--per-thread", "-e", "cs_etm/timestamp/u"],
    ["-a"],
    ["-a", "--time-slice", "3000", "-e", "cs_etm/timestamp/u"],
]

TEXT_POKE, MMAP2, AUX, AUXTRACE = 20, 10, 11, 71
TRUNCATED, COLLISION = 1, 8
RET = 0xd65f03c0


def static_program() -> Path:
    return build("sort.c", "-static")


def records(path: Path) -> list[tuple[int, bytes]]:
    """The type and body of each record."""
    data = path.read_bytes()
    at, size = struct.unpack_from("<QQ", data, 40)
    end, found = at + size, []
    while at < end:
        kind, _, size = struct.unpack_from("<IHH", data, at)
        found.append((kind, data[at + 8:at + size]))
        at += size + (struct.unpack_from("<Q", data, at + 8)[0] if kind == AUXTRACE else 0)
    return found


def aux_records(recording: Recording) -> list[tuple[int, int]]:
    """The size and flags of each."""
    fields = (struct.unpack_from("<QQ", body, 8)
              for kind, body in records(recording.path) if kind == AUX)
    return [(size, flags) for size, flags in fields]


def in_order(recording: Recording) -> list[int]:
    return [run.place.address + 4 * i for run in recording.log.runs for i in range(run.length)]


def counts_by_name(recording: Recording) -> Counter[str | None]:
    return Counter({name: count for (_, name), count in by_function(recording.report()).items()})


class EmulatedCase(unittest.TestCase):
    def assert_exact(self, recording: Recording, untraced: int = 0) -> None:
        need_feature("opencsd")
        for decoder in "native", "opencsd":
            report = recording.report("--decoder", decoder)
            self.assertEqual(gap_counts(report), {"untraced": untraced} if untraced else {},
                             decoder)
            self.assertEqual(by_function(report), recording.log.by_function(), decoder)


class Counts(EmulatedCase):
    def check_modes(self, program: Path) -> None:
        for mode in MODES:
            with self.subTest(mode=mode):
                recording = record([program], *mode)
                self.assertNotIn("exited", recording.result.stderr)
                self.assert_exact(recording)

    def test_static_program(self) -> None:
        self.check_modes(static_program())

    def test_dynamic_program(self) -> None:
        self.check_modes(build("sort.c"))

    def test_threads_fork_exec_and_signals(self) -> None:
        self.check_modes(build("tasks.c"))

    def test_each_process_and_thread_has_its_own_counts(self) -> None:
        recording = record([build("tasks.c")], "--log-order")
        logged: Counter[tuple[int, int]] = Counter()
        for run in recording.log.runs:
            logged[run.place.pid, run.tid] += run.length
        self.assertEqual(len({pid for pid, _ in logged}), 4)
        self.assertEqual(len(logged), 4 + 2 * 6)
        rows = recording.report("--sort", "pid,tid")["rows"]
        self.assertEqual({(row["pid"], row["tid"]): row["instructions"] for row in rows}, logged)
        names = {row["comm"] for row in recording.report("--sort", "comm")["rows"]}
        self.assertEqual(names, {"tasks", "worker"})

    def test_a_signal_comes_after_a_whole_block(self) -> None:
        # step() has no loop or load: a signal that cost it its `ret` would unbalance it.
        program = str(build("tasks.c"))
        log = record([program]).log
        counts = [entry.count for entry in log.instructions if entry.place.path == program
                  and function_at(program, entry.place.offset) == "on_tick"]
        self.assertGreaterEqual(min(counts), 20)
        step = [entry for entry in log.instructions if entry.place.path == program
                and function_at(program, entry.place.offset) == "step"]
        first = min(entry.place.offset for entry in step)
        self.assertEqual(sum(entry.count for entry in step if entry.word == RET),
                         sum(entry.count for entry in step if entry.place.offset == first))

    def test_faults_in_mid_block(self) -> None:
        known = {"retried": 60, "abandoned": 30, "skipped": 40, "astray": 20}
        for mode in MODES[0], MODES[3]:
            recording = record([build("faults.c")], *mode)
            counts = counts_by_name(recording)
            self.assertEqual({name: counts[name] for name in known}, known)
            self.assert_exact(recording)

    def test_a_crash_is_traced_up_to_the_fault(self) -> None:
        recording = record([build("faults.c"), "crash"])
        self.assertIn("signal 11 (Segmentation fault)", recording.result.stderr)
        self.assertEqual(counts_by_name(recording)["abandoned"], 33)
        self.assert_exact(recording)

    def test_a_killed_program_keeps_its_trace(self) -> None:
        recording = record([build("faults.c"), "kill"])
        self.assertIn("signal 9 (Killed)", recording.result.stderr)
        self.assertEqual(counts_by_name(recording)["retried"], 60)
        self.assert_exact(recording)

    def test_crowds_and_odd_endings(self) -> None:
        for case, count, processes in (("threads", 40, 1), ("spinners", 3, 1), ("forks", 30, 31),
                                       ("signals", 20, 1), ("exec", 1, 2)):
            with self.subTest(case=case):
                recording = record([build("crowd.c", "-static"), case, count])
                self.assertRegex(recording.result.stderr, "^sightline: wrote")
                self.assertEqual(len({entry.place.pid for entry in recording.log.instructions}),
                                 processes)
                self.assert_exact(recording)

    def test_what_is_not_traced_is_told(self) -> None:
        for case, count, untraced, message in (
                ("orphan", 1, 1, "outlive it, traced only until now: 1"),
                ("exit 0", 0, 0, "or ran as another user, so not traced: 1"),
                ("threads", 1030, 7, "too many ran at once: 7")):
            with self.subTest(case=case):
                recording = record([build("crowd.c", "-static"), case, count])
                self.assertIn(message, recording.result.stderr)
                self.assertNotIn("exited", recording.result.stderr)
                self.assert_exact(recording, untraced)

    def test_records_end_at_the_watermark(self) -> None:
        recording = record([static_program(), 500])
        sizes = [size for size, _ in aux_records(recording)]
        self.assertGreater(len(sizes), 1)
        self.assertTrue(all(2 << 20 <= size < 3 << 20 for size in sizes[:-1]), sizes)
        self.assertEqual(by_function(recording.report()), recording.log.by_function())

    def test_cycles_add_up_to_the_model(self) -> None:
        recording = record([static_program()], "-e", "cs_etm/cycacc,cc_threshold=16/u")
        modelled = sum(recording.log.by_function(cycles=True).values())
        self.assertIn(modelled - recording.report()["ledger"]["cycles"], range(16))

    def test_the_cycle_model_is_as_stated(self) -> None:
        program = static_program()
        listing = run_tool("aarch64-linux-gnu-objdump", "-d", program).stdout
        names = dict(re.findall(r"^ +\w+:\t(\w{8}) \t(\S+)", listing, re.MULTILINE))
        stated = {"ldr": 4, "ldp": 4, "ldrb": 4, "madd": 3, "udiv": 12, "cmeq": 2,
                  "str": 1, "stp": 1, "strb": 1, "bl": 1, "ret": 1, "cmp": 1}
        seen = {(names[f"{entry.word:08x}"], entry.cycles // entry.count)
                for entry in record([program]).log.instructions}
        self.assertEqual({pair for pair in seen if pair[0] in stated}, set(stated.items()))


class StockPerf(unittest.TestCase):
    def test_perf_decodes_the_same_instructions_in_the_same_order(self) -> None:
        for mode in MODES:
            with self.subTest(mode=mode):
                recording = record([static_program(), 1], "--log-order", *mode)
                decoded, logged = perf_addresses(recording.path), in_order(recording)
                self.assertGreater(len(logged), 50000)
                self.assertEqual(len(decoded), len(logged))
                self.assertTrue(decoded == logged)

    def test_the_trace_uses_every_kind_of_compression(self) -> None:
        recording = record([build("sort.c")], "-e", "cs_etm/cycacc,timestamp,cc_threshold=60/u")
        dump = run_tool("perf", "report", "-D", "--itrace=e", "-i", recording.path).stdout
        kinds = {f"ATOM_F{n}" for n in range(1, 7)} | {f"CCNT_F{n}" for n in range(1, 4)}
        kinds |= {"ASYNC", "TRACE_INFO", "TRACE_ON", "CTXT", "EXCEPT", "TIMESTAMP", "ADDR_MATCH",
                  "ADDR_S_IS0", "ADDR_L_32IS0", "ADDR_CTXT_L_64IS0"}
        self.assertEqual(set(re.findall(r"ID:\w+;\s+I_(\w+)", dump)) - {"ADDR_L_64IS0"}, kinds)
        syncs = [int(index) for index in re.findall(r"Idx:(\d+); ID:\w+;\s+I_ASYNC", dump)]
        self.assertGreater(len(syncs), 5)
        for before, after in zip(syncs, syncs[1:]):
            self.assertAlmostEqual(after - before, 4096 * 16 / 15, delta=100)

    def test_the_file_says_that_it_is_emulated(self) -> None:
        recording = record([static_program(), 0])
        header = run_tool("perf", "report", "--header-only", "-i", recording.path).stdout
        self.assertRegex(header, r"cpudesc : sightline emulator 1; QEMU [\d.]+; modelled cycles")
        self.assertRegex(header, r"config1 } = 0x8000000000000000")
        self.assertTrue(recording.report()["ledger"]["emulated"])


class Loss(EmulatedCase):
    def test_a_small_buffer_loses_trace_and_flags_it(self) -> None:
        for mode, flags in (MODES[0], TRUNCATED), (["--ete"], 0x100 | TRUNCATED | COLLISION):
            with self.subTest(mode=mode):
                recording = record([static_program()], "-m,16K", *mode)
                self.assertIn("lost to a full buffer", recording.result.stderr)
                self.assertEqual(aux_records(recording), [(16384, flags)])
                report = recording.report()
                self.assertTrue(gap_counts(report).keys() & {"buffer_wrapped", "aux_truncated"})
                self.assertEqual(by_function(report) - recording.log.by_function(), Counter())

    def test_an_etr_keeps_the_newest_trace_and_a_trbe_the_oldest(self) -> None:
        for mode in MODES[0], ["--ete"]:
            recording = record([static_program()], "-m,16K", "--log-order", *mode)
            decoded, logged = perf_addresses(recording.path), in_order(recording)
            self.assertGreater(len(decoded), 10000)
            self.assertTrue(decoded == (logged[:len(decoded)] if mode else logged[-len(decoded):]))

    def test_a_buffer_that_is_large_enough_loses_nothing(self) -> None:
        self.assert_exact(record([static_program()], "-m", "8,16"))
        self.assert_exact(record([static_program()], "-m,16K", "--time-slice", 20000))


class Filters(unittest.TestCase):
    def check_only(self, recording: Recording, path: Path, *names: str) -> None:
        """With no names, all of the file."""
        wanted = {(file, name): count for (file, name), count in recording.log.by_function().items()
                  if file == str(path) and (name in names or not names)}
        self.assertGreaterEqual(len(wanted), max(len(names), 1))
        need_feature("opencsd")
        for decoder in "native", "opencsd":
            report = recording.report("--decoder", decoder)
            self.assertEqual(gap_counts(report), {})
            self.assertEqual(by_function(report), wanted)

    def test_functions_in_a_position_independent_program(self) -> None:
        program = build("sort.c")
        for mode in MODES[0], MODES[3], ["--ete", "--time-slice", "500"]:
            recording = record([program], "--filter", f"filter compare @ {program}",
                               "--filter", f"filter fibonacci #1 @{program}", *mode)
            self.check_only(recording, program, "compare", "fibonacci")

    def test_a_range_of_offsets_or_of_functions(self) -> None:
        program = build("sort.c")
        first, last = sorted(symbol for symbol in symbols(str(program))
                             if symbol.name in ("compare", "fibonacci"))
        for span in (f"{first.offset:#x}/{last.offset + last.size - first.offset}",
                     f"{first.name} / {last.name}"):
            recording = record([program], "--filter", f"filter {span}@{program}")
            self.check_only(recording, program, "compare", "fibonacci")

    def test_a_library_that_is_not_yet_loaded(self) -> None:
        library = Path(run_tool("aarch64-linux-gnu-gcc", "-print-file-name=libm.so.6")
                       .stdout.strip()).resolve()
        recording = record([build("rewrite.c"), library], "--filter", f"filter * @ {library}")
        self.check_only(recording, library)

    def test_start_and_stop(self) -> None:
        program = static_program()
        recording = record([program, 2], "--log-order", "--filter",
                           f"start shuffle @ {program}, stop fibonacci @ {program}")
        names = [function_at(str(program), run.place.offset) for run in recording.log.runs]
        traced = recording.log.runs[names.index("shuffle"):names.index("fibonacci") + 1]
        self.assertEqual(recording.report()["ledger"]["instructions"],
                         sum(run.length for run in traced))


class Capture(EmulatedCase):
    def test_generated_code_is_captured_and_a_rewrite_ends_the_record(self) -> None:
        recording = record([build("rewrite.c")])
        found = [(kind, body) for kind, body in records(recording.path) if kind in (TEXT_POKE, AUX)]
        # The bytes that each poke holds, and None where an AUX record ends.
        self.assertEqual([struct.unpack_from("<H", body, 10)[0] if kind == TEXT_POKE else None
                          for kind, body in found],
                         [16, 24, None, 32, 8, None, 8, 4, None, 8, None, 12, None])
        generations = Counter(entry.place.generation for entry in recording.log.instructions
                              if not entry.place.path and entry.word == RET)
        self.assertEqual(generations, {1: 2, 2: 2, 3: 2, 4: 1})
        self.assert_exact(recording)
        self.assertEqual(len(perf_addresses(recording.path)), recording.log.total - 18 - 14)

    def test_without_capture_only_the_mapping_is_recorded(self) -> None:
        recording = record([build("rewrite.c")], "--no-capture")
        self.assertNotIn(TEXT_POKE, dict(records(recording.path)))
        self.assertIn("anonymous_code", gap_counts(recording.report()))

    def test_reloads_share_one_aux_record(self) -> None:
        found = records(record([build("rewrite.c"), "libm.so.6"]).path)
        # A library that was built with BTI has its text mapped once more, with another length.
        lengths = Counter(body[16:24] for kind, body in found
                          if kind == MMAP2 and b"/libm.so" in body)
        self.assertEqual(set(lengths.values()), {3})
        self.assertEqual([kind for kind, _ in found if kind in (TEXT_POKE, AUX)], [AUX])
