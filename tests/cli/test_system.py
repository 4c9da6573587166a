"""`record --emulate=system`, and reading a real kernel's code. One boot serves nearly all."""

import functools
import gzip
import json
import lzma
import re
import struct
import unittest
from collections import Counter, defaultdict
from pathlib import Path

from tests.support.emulate import Recording, build
from tests.support.guest import CACHE_ENVIRONMENT, MODULES, build_module, record_system
from tests.support.harness import (HOST_SIGHTLINE, Argument, Json, gap_counts, need_feature,
                                   need_tool, run, run_json, run_tool, scratch)
from tests.support.irq_states import judge_by_address
from tests.support.kernel_files import (KERNEL, KSYMBOL, MMAP2, TEXT_POKE, THROTTLE, Kernel,
                                        records, without_text)
from tests.support.lookup import CROSS, put
from tests.support.perfdata import zstd
from tests.support.stacks import folded
from tests.support.work import work

SCRIPT = """
insmod locked.ko; taskset 1 sh -c 'echo 100 >/proc/locked'; cat /proc/modules; rmmod locked
insmod swapped.ko; taskset 2 sh -c 'echo 200 >/proc/locked'; cat /proc/modules
insmod ledger.ko; cat /proc/modules
insmod stalls.ko; taskset 1 sh -c 'echo stalls $$; echo >/proc/stalls'
echo 1 >/proc/sys/kernel/sched_schedstats
insmod timed.ko; taskset 1 sh -c 'while :; do :; done' &
taskset 2 sh -c 'echo >/proc/timed'; kill $!
kernel_work
dd if=/dev/urandom of=/dev/null bs=64k count=3
echo "it's" '$HOME'; exit 127
"""


def locked() -> Path:
    return build_module("locked.c")


def swapped() -> Path:
    return build_module("locked.c", "-DSWAPPED", name="swapped")


def ledger() -> Path:
    return build_module("ledger.c")


def stalls() -> Path:
    return build_module("stalls.c")


@functools.cache
def recording() -> Recording:
    return record_system(SCRIPT, "-e", "cs_etm/cycacc,timestamp,retstack/",
                         copy=[locked(), swapped(), ledger(), stalls(), build_module("timed.c"),
                               build("kernel_work.c", "-pthread")])


@functools.cache
def report_by(keys: str = "cpu,comm,dso,symbol") -> Json:
    return recording().report("--sort", keys)


def totals(report: Json, key: str, dso: str | Path | None = None) -> Counter[str]:
    counts: Counter[str] = Counter()
    for row in report["rows"]:
        if dso is None or row["dso"] == str(dso):
            counts[row[key]] += row["instructions"]
    return counts


@functools.cache
def kernel_functions() -> dict[str, int]:
    """The address of each that ran and has a name of its own, as the guest's kallsyms gave it."""
    data, starts = recording().path.read_bytes(), defaultdict(list)
    for at in (at for kind, at in records(data) if kind == KSYMBOL):
        name = data[at + 24:data.find(0, at + 24)].decode()
        starts[name].append(struct.unpack_from("<Q", data, at + 8)[0])
    return {name: first for name, (first, *others) in starts.items() if not others}


def block_offsets(row: Json) -> range:
    start, end = (int(at, 16) for at in row["block"].partition("+")[2].split(".."))
    return range(start, end, 4)


def module_address(name: str = "locked") -> int:
    return int(re.findall(rf"(?m)^{name} .* 0x(\w+)", recording().result.stdout)[0], 16)


class Recorded(unittest.TestCase):
    def test_every_instruction_of_the_log_is_decoded_in_its_file(self) -> None:
        report, logged = report_by(), Counter[str | None]()
        for instruction in recording().log.instructions:
            logged[instruction.place.path] += instruction.count
        self.assertEqual(gap_counts(report), {})
        self.assertTrue(report["ledger"]["emulated"])
        self.assertEqual(totals(report, "dso"), logged)

    def test_libopencsd_agrees(self) -> None:
        need_feature("opencsd")
        theirs, ours = recording().report("--decoder", "opencsd"), report_by()
        self.assertEqual(theirs["ledger"], ours["ledger"])
        self.assertEqual(totals(theirs, "symbol"), totals(ours, "symbol"))

    def test_cycles_are_those_of_the_model(self) -> None:
        modelled = sum(instruction.cycles for instruction in recording().log.instructions)
        # Each CPU may end with fewer than the threshold uncounted.
        self.assertIn(modelled - report_by()["ledger"]["cycles"], range(2 * 256))

    def test_time_agrees_with_the_cycles_and_the_guest_while_another_cpu_spins(self) -> None:
        def longest(unit: str) -> dict[str, int]:
            report = recording().report(f"--durations={unit}", "--symbols", ",".join(by_guest))
            return {row["symbol"]: row["max"] for row in report["rows"]}

        by_guest = dict(re.findall(r"(timed_\w+) took (\d+) ns", recording().result.stdout))
        time, cycles = longest("time"), longest("cycles")
        for name, known_ns in ("work", 100_000), ("delay", 1_000_000), ("sleep", 2_000_000):
            name = "timed_" + name
            self.assertAlmostEqual(time[name] / int(by_guest[name]), 1, delta=0.05, msg=name)
            self.assertAlmostEqual(time[name] / known_ns, 1, delta=0.05, msg=name)
            self.assertAlmostEqual(cycles[name] / time[name], name != "timed_sleep", delta=0.02)

    def test_no_page_fault_or_kill_is_taken_for_a_crash(self) -> None:
        self.assertEqual(run_json("crash", "-i", recording().path)["rows"], [])

    def test_the_cipher_is_on_top(self) -> None:
        self.assertEqual(totals(report_by(), "symbol").most_common(1)[0][0], "chacha_permute")

    def test_a_module_and_the_one_that_takes_its_place(self) -> None:
        self.assertRegex(recording().result.stdout, rf"(?m)^swapped .* {module_address():#x}")
        report = report_by()
        found = {(row["cpu"], row["dso"], row["symbol"]): row["instructions"]
                 for row in report["rows"] if len(row["symbol"] or "") == 1}
        first, second = str(locked()), str(swapped())
        self.assertEqual(found, {
            (0, first, "A"): 600_000, (0, first, "B"): 200_000, (0, first, "C"): 100_000,
            (1, second, "X"): 400_000, (1, second, "Y"): 1_200_000, (1, second, "Z"): 200_000})
        self.assertIn("init_module", totals(report_by(), "symbol", "[locked.init]"))

    def test_the_log_knows_where_interrupts_were_off(self) -> None:
        masked = sum(each.masked for each in recording().log.instructions
                     if each.place.path == str(locked()) and each.place.offset < 0x30)
        self.assertEqual(masked, 600_000 + 200_000)

    def test_the_inferred_interrupt_state_is_the_guests(self) -> None:
        verdict = judge_by_address(recording())
        self.assertEqual((verdict.wrong, verdict.refuted_regions), (Counter(), 0))
        self.assertGreater(verdict.known_share, 0.95)

    def test_irqs_has_one_row_for_each_region_and_the_modules_counts(self) -> None:
        rows = run_json("irqs", "-i", recording().path)["rows"]
        found = [(row["enabled_at"], row["count"], {each["symbol"]: each["instructions"]
                                                    for each in row["functions"][:2]})
                 for row in rows if row["disabled_at"] == "locked_round"]
        self.assertEqual(found, [("locked_round", 200, {"Y": 1_200_000, "X": 400_000}),
                                 ("locked_round", 100, {"A": 600_000, "B": 200_000})])
        kinds = Counter((row["disabled_at"], row["enabled_at"], row["cause"], row["idle"],
                         row["exception"], row["handler"])
                        for row in rows
                        if {row["disabled_at"], row["enabled_at"]} <= kernel_functions().keys())
        self.assertEqual(set(kinds.values()), {1})

    def test_an_instruction_that_touches_a_device_runs_once(self) -> None:
        """QEMU restarts its block there, and in this function a return follows."""
        rows = [row for row in report_by("dso,block")["rows"]
                if str(row["block"]).startswith("gic_eoi_irq+")]
        runs: Counter[int] = Counter()
        for row in rows:
            runs.update(dict.fromkeys(block_offsets(row), row["executions"]))
        self.assertEqual(max(runs.values()), runs[0])

    def test_stacks_reach_through_a_system_call_into_a_module(self) -> None:
        stacks = folded(recording().report("-g", "-S", "locked_round"))
        for name, instructions in ("A", 100 * 6000), ("C", 100 * 1000), ("Y", 200 * 6000):
            (stack,) = (stack for stack in stacks if stack.endswith(f";{name}"))
            self.assertRegex(stack, rf";\[syscall\];el0t_64_sync;[^[]*;vfs_write;[^[]*;{name}$")
            self.assertEqual(stacks[stack], instructions)

    def test_blocks_are_where_the_log_has_them_though_the_text_is_in_pages(self) -> None:
        found, logged = Counter[int](), Counter[int]()
        for row in report_by("dso,block")["rows"]:
            start = kernel_functions().get(str(row["block"]).partition("+")[0])
            if start and row["dso"] == KERNEL:
                found.update({start + at: row["executions"] for at in block_offsets(row)})
        for each in recording().log.instructions:
            if each.place.address in found:
                logged[each.place.address] += each.count
        self.assertGreater(len(found), 50_000)
        self.assertFalse((found - logged) + (logged - found))

    def test_a_modules_data_is_named_and_counted(self) -> None:
        output = run_json("data", "-i", recording().path, "--dsos", ledger(),
                          "--sort", "expression,storage,type,reason,srcline")
        found: dict[object, tuple[int, int]] = {}
        for row in output["rows"]:
            key = row["reason"] or (row["expression"], row["storage"], row["type"])
            reads, writes = found.get(key, (0, 0))
            found[key] = reads + row["reads"], writes + row["writes"]
            self.assertRegex(row["srcline"], r"\.[ch]:\d+$")
        self.assertEqual(found, {
            ("ledger.entries[]", "global", "struct ledger"): (100, 100),
            ("ledger.owner", "global", "struct ledger"): (100, 0),
            ("ledger_visits", "thread", "long int"): (100, 100),
            ("ledger.owner->pid", "pointer", "struct task_struct"): (100, 0),
            ("current->prio", "pointer", "struct task_struct"): (100, 0),
            "patched": (0, 1),
        })

    def test_a_module_has_source_lines(self) -> None:
        start = re.findall(r"(\w+) t locked_write", run_tool(CROSS + "nm", locked()).stdout)[0]
        line = run_tool(CROSS + "addr2line", "-e", locked(), "-j", ".text", start).stdout.strip()
        self.assertIn(line, totals(report_by("dso,srcline"), "srcline", locked()))

    def test_the_kernel_patched_itself_meanwhile(self) -> None:
        words: dict[int, set[int]] = {}
        for each in recording().log.instructions:
            if each.place.path == KERNEL:
                words.setdefault(each.place.address, set()).add(each.word)
        self.assertTrue(any(len(versions) > 1 for versions in words.values()))

    def test_generated_code_the_vdso_and_threads_have_names(self) -> None:
        report = report_by()
        programs = [count for name, count in totals(report, "symbol").items()
                    if re.fullmatch(r"bpf_prog_\w+_seven", name or "")]
        self.assertEqual([count % 100 for count in programs], [0])
        self.assertIn("[generated]", totals(report, "dso"))
        self.assertIn("__kernel_clock_gettime", totals(report, "symbol", "[vdso]"))
        self.assertIn("clock reader", totals(report, "comm", "[vdso]"))
        self.assertIn("main", totals(report, "symbol", build("kernel_work.c", "-pthread")))
        self.assertLessEqual({"swapper", "dd", "insmod"}, set(totals(report, "comm", KERNEL)))

    def test_a_function_is_not_named_by_the_start_of_its_section(self) -> None:
        names = set(totals(report_by(), "symbol", KERNEL))
        self.assertLessEqual({"__switch_to", "__do_softirq"}, names)
        self.assertEqual([name for name in names if re.search("text_(start|end)", name)], [])

    def test_info_lists_the_kernel_once(self) -> None:
        codes = run_json("info", "-i", recording().path)["rows"]
        self.assertEqual([(code["instructions"], code["problem"])
                          for code in codes if code["dso"] == KERNEL],
                         [(totals(report_by(), "dso")[KERNEL], None)])

    def test_output_and_status_come_back(self) -> None:
        self.assertTrue(recording().result.stdout.endswith("\nit's $HOME\n"))
        self.assertIn("sh exited with status 127", recording().result.stderr)
        self.assertIn("given with --copy", recording().result.stderr)

    def test_a_vmlinux_of_another_build_says_so(self) -> None:
        report = recording().report("--vmlinux", build("kernel_work.c", "-pthread"))
        self.assertEqual(gap_counts(report), {"wrong_code": 1})
        self.assertRegex(report["ledger"]["gaps"][0]["message"], r"build-id \w+ was recorded, but")
        self.assertEqual(totals(report, "symbol"), totals(report_by(), "symbol"))


def line_of(remark: str) -> int:
    lines = (MODULES / "stalls.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {remark} */" in line)


class Stalls(unittest.TestCase):
    """The top of tests/modules/stalls.c has the counts."""

    def test_the_longest_have_their_tasks_and_stacks(self) -> None:
        lock, interrupt, short = run_json("irqs", "-i", recording().path, "--worst", 3,
                                          "--symbols", "for_lock,for_hardirq")["rows"]
        tid = int(re.findall(r"(?m)^stalls (\d+)$", recording().result.stdout)[0])
        self.assertEqual([(row["functions"][0]["symbol"], row["functions"][0]["instructions"],
                           row["cpu"], row["context"]) for row in (lock, interrupt, short)],
                         [("for_lock", 300_000, 0, "task"), ("for_hardirq", 200_000, 1, "hardirq"),
                          ("for_lock", 1000, 0, "task")])
        self.assertEqual((lock["comm"], lock["tid"], lock["partial"]), ("sh", tid, False))
        self.assertEqual([(frame["symbol"], frame["srcline"].rpartition("/")[2])
                          for frame in lock["stack"][:2]],
                         [("drain_queue", f"stalls.c:{line_of('masks')}"),
                          ("rare_path", f"stalls.c:{line_of('stalls')}")])
        self.assertIn("__arm64_sys_write", [frame["symbol"] for frame in lock["stack"]])
        self.assertEqual([frame["symbol"] for frame in short["stack"][:2]],
                         ["drain_queue", "stalls_write"])
        self.assertEqual(interrupt["exception"], "irq")
        self.assertIn("ipi_handler", interrupt["handler"].split("+"))

    def test_paths_give_what_blocks_give(self) -> None:
        for words in (("irqs",), ("report", "--sort", "context,block")):
            by_blocks = run(*words, "-i", recording().path, "--format", "json",
                            env={"SIGHTLINE_FAST_PATHS": "-paths"})
            by_paths = run_json(*words, "-i", recording().path)
            self.assertTrue(json.loads(by_blocks.stdout) == by_paths)
        counts = work(recording().path, "irqs")
        self.assertLess(counts["split_steps"], report_by()["ledger"]["instructions"] / 50)
        self.assertLess(counts["decoded_bytes"], 1.2 * counts["trace_bytes"])

    def test_stacks_with_interrupts_off_add_up_to_the_flat_report(self) -> None:
        stacks = folded(recording().report("-g", "--irqs-off", "--from-entry"))
        self.assertEqual(sum(stacks.values()),
                         recording().report("--irqs-off")["irq_states"]["off_instructions"])
        self.assertCountEqual([(stack.split(";")[0], stack.split(";")[-3], count)
                               for stack, count in stacks.items() if stack.endswith(";for_lock")],
                              [("[syscall]", "rare_path", 300_000),
                               ("[syscall]", "stalls_write", 19_000)])

    def test_entries_are_told_apart(self) -> None:
        found = {(row["exception"], row["handler"])
                 for row in run_json("irqs", "-i", recording().path)["rows"]}
        self.assertLessEqual({("irq", "ipi_handler"), ("irq", "arch_timer_handler_virt"),
                              ("syscall", "__arm64_sys_write"), ("data_fault", "el0_da"),
                              ("data_fault", "el1_abort"), ("instruction_fault", "el0_ia")}, found)

    def test_each_function_is_in_its_context(self) -> None:
        report = report_by("context,dso,symbol")
        contexts: defaultdict[str, Counter[str | None]] = defaultdict(Counter)
        for row in report["rows"]:
            contexts[row["symbol"]][row["context"]] += row["instructions"]
        self.assertEqual([contexts[f"for_{name}"]
                          for name in ("task", "lock", "hardirq", "softirq")],
                         [{"task": 10_000}, {"task": 319_000}, {"hardirq": 200_000},
                          {"softirq": 30_000}])
        for symbol, context in (("main", "user"), ("do_idle", "idle"), ("vfs_write", "task"),
                                ("gic_eoi_irq", "hardirq"), ("run_timer_softirq", "softirq")):
            self.assertEqual(set(contexts[symbol]) - {None}, {context}, symbol)
        self.assertEqual(totals(report, "symbol"), totals(report_by(), "symbol"))
        self.assertEqual(report["ledger"], report_by()["ledger"])
        self.assertEqual(sum(row["cycles"] for row in report["rows"]),
                         sum(row["cycles"] for row in report_by()["rows"]))
        # With the return stack on, a buffer can end before the trace says where a return led.
        self.assertLess(sum(row["instructions"] for row in report["rows"] if not row["context"]),
                        report["ledger"]["instructions"] / 20)


@functools.cache
def without_module_text(module: str = "locked") -> tuple[Path, Path]:
    """The recording as perf would have what stood at a module's address, and a kallsyms for it."""
    start = module_address(module)
    data = bytearray(recording().path.read_bytes())
    symbols = {}
    for kind, at in list(records(bytes(data))):
        address = struct.unpack_from("<Q", data, at + (16 if kind == MMAP2 else 8))[0]
        name_at = at + (72 if kind == MMAP2 else 24)
        name = data[name_at:data.find(0, name_at)].decode(errors="replace")
        in_module = 0 <= address - start < 4096
        if kind == MMAP2 and name == KERNEL:
            symbols["_stext"] = address
        elif kind == MMAP2 and in_module:
            struct.pack_into(f"{len(name)}s", data, name_at, f"[{Path(name).stem}]".encode())
        elif kind in (KSYMBOL, TEXT_POKE) and in_module:
            struct.pack_into("<I", data, at, THROTTLE)
        elif kind == KSYMBOL:
            symbols[name] = address
    # What never ran has no record. Any distinct address in the kernel will do for it.
    for i, name in enumerate(run_tool(CROSS + "nm", "-uj", locked()).stdout.split()):
        symbols.setdefault(name, symbols["_stext"] + 4 * i)
    kallsyms = "".join(f"{address:x} T {name}\n" for name, address in symbols.items())
    folder = scratch()
    return put(folder / "perf.data", bytes(data)), put(folder / "kallsyms", kallsyms.encode())


def report_from_files(*options: Argument) -> Json:
    return run_json("report", "-i", without_module_text()[0], *options)


class FromFiles(unittest.TestCase):
    def check_blocks(self, *files: tuple[str, bytes]) -> None:
        """Blocks include those of the PLT, so it must be laid out as the kernel did it."""
        def blocks(report: Json, dso: str | Path) -> list[tuple[str, int]]:
            return sorted((str(row["block"]), row["executions"])
                          for row in report["rows"] if row["dso"] == str(dso))

        folder = scratch()
        for name, contents in files:
            put(folder / name, contents)
        report = report_from_files("--sort", "dso,block", "--code", folder,
                                   "--kallsyms", without_module_text()[1])
        self.assertEqual(gap_counts(report), {})
        for module in locked(), swapped():
            live = blocks(report_by("dso,block"), module)
            self.assertGreater(len(live), 15)
            self.assertEqual(blocks(report, f"[{module.stem}]"), live)

    def test_plain_and_gzip(self) -> None:
        self.check_blocks(("renamed", locked().read_bytes()),
                          ("swapped.ko.gz", gzip.compress(swapped().read_bytes())))

    def test_xz_and_zstd(self) -> None:
        need_feature("minidebuginfo")
        self.check_blocks(("locked.ko.xz", lzma.compress(locked().read_bytes())),
                          ("swapped.ko.zst", zstd(swapped().read_bytes())))

    def test_lines_from_a_separate_debug_file(self) -> None:
        folder = scratch()
        run_tool(CROSS + "objcopy", "--strip-debug", locked(), folder / "locked.ko")
        run_tool(CROSS + "objcopy", "--only-keep-debug", "--compress-debug-sections", locked(),
                 folder / "locked.debug")
        report = report_from_files("--sort", "dso,srcline", "--code", folder,
                                   "--kallsyms", without_module_text()[1])
        self.assertEqual(totals(report, "srcline", "[locked]"),
                         totals(report_by("dso,srcline"), "srcline", locked()))

    def test_a_branch_that_the_loader_put_in_is_followed(self) -> None:
        path, kallsyms = without_module_text("ledger")
        report = run_json("report", "-i", path, "--code", ledger(), "--kallsyms", kallsyms)
        self.assertEqual(gap_counts(report), {})
        self.assertEqual(totals(report, "symbol", "[ledger]"),
                         totals(report_by(), "symbol", ledger()))

    def test_what_takes_a_modules_place_unrecorded_is_a_gap(self) -> None:
        path = without_text(recording().path, lambda module: module == "swapped")
        report = run_json("report", "-i", path, "--code", locked(), *Kernel("6.1").options())
        found = totals(report, "symbol", "[locked]")
        self.assertEqual([found[name] for name in "ABC"], [600_000, 200_000, 100_000])
        gap, = (gap for gap in report["ledger"]["gaps"]
                if gap["dso"] == "[locked]" and gap["reason"] == "unmapped")
        self.assertIn("unloaded", gap["message"])

    def test_without_the_kernels_addresses_calls_are_gaps(self) -> None:
        report = report_from_files("--code", locked(), "--code", swapped())
        gaps = {gap["reason"]: gap for gap in report["ledger"]["gaps"] if gap["dso"] == "[locked]"}
        self.assertIn("pass --kallsyms", gaps["missing_code"]["message"])
        # A version that leads into such a call cannot be ruled out.
        self.assertEqual(gaps.keys(), {"missing_code", "ambiguous"})

    def test_a_wrong_or_damaged_module_says_so(self) -> None:
        folder = scratch()
        put(folder / "locked.ko", build("kernel_work.c", "-pthread"))
        put(folder / "swapped.ko.gz", gzip.compress(swapped().read_bytes())[:-100])
        report = report_from_files("--code", folder)
        for dso, reason, words in (
                ("[locked]", "wrong_code", r"build-id \w+ was recorded, but .*locked.ko"),
                ("[swapped]", "missing_code", "swapped.ko.gz is damaged")):
            gap, = (gap for gap in report["ledger"]["gaps"] if gap["dso"] == dso)
            self.assertEqual(gap["reason"], reason)
            self.assertRegex(gap["message"], words)
            self.assertEqual(totals(report, "symbol", dso), {})


class Refused(unittest.TestCase):
    def test_bad_requests_leave_no_file(self) -> None:
        need_tool("qemu-system-aarch64")
        folder = scratch()
        text, twin = put(folder / "a/data", b"text"), put(folder / "b/data", b"more")
        program = build("kernel_work.c", "-pthread")
        cases: list[tuple[list[Argument], int, str]] = [
            (["--copy", folder / "absent"], 1, "cannot copy"),
            (["--copy", folder], 1, str(folder)),
            (["--copy", text, "--copy", twin], 2, "would both be /root/data"),
            (["--copy", program, "--sysroot", folder], 1, "needs ld-linux-aarch64.so.1"),
            (["--kernel", program], 1, "is not an arm64 kernel image"),
            (["--per-thread"], 2, "do not work with --emulate=system"),
            (["--cpus", 0], 2, "--cpus can be 1 to 4"),
            (["--cpus", 5], 2, "--cpus can be 1 to 4"),
            (["--emulate", "--copy", text], 2, "need --emulate=system"),
        ]
        if b"\xb7\0" != HOST_SIGHTLINE.read_bytes()[18:20]:
            cases.append((["--copy", HOST_SIGHTLINE], 1, "is not for arm64"))
        for options, status, words in cases:
            with self.subTest(words):
                result = run("record", "--emulate=system", *options, "--", "true", status=status,
                             cwd=folder, env=CACHE_ENVIRONMENT)
                self.assertIn(words, result.stderr)
                self.assertFalse((folder / "perf.data").exists())
