"""`irqs --worst`, its threshold, histogram and filters, and contexts, on written kernel code."""

import csv
import functools
import unittest
from pathlib import Path

from tests.support.harness import Json, run, run_json
from tests.support.kernel_cases import Kernel
from tests.support.stacks import folded

# A section in which `spin` takes N turns has N + 6 instructions.
SECTIONS = """
main:
    msr daifclr, #2; again: cbz x0, 1f; bl common; b again
    1: bl rare; b again
rare:
    bl common; ret
common:
    bl _raw_spin_lock_irq; bl spin; bl _raw_spin_unlock_irq; ret
spin:
    cbnz x0, spin; ret
_raw_spin_lock_irq:
    msr daifset, #3; ret
_raw_spin_unlock_irq:
    nop; msr daifclr, #3; ret
"""
# With Linux's names.
ENTRIES = """
user:
    svc #0; back: b user
kthread:
    msr daifclr, #2; b 1f; 1: here: nop; b 2f; 2: done: nop
.balign 2048
vectors:
    .skip 0x280
    kernel_irq: b el1_interrupt
    .balign 1024
    user_sync: b el0t_64_sync
    .balign 128
    user_irq: b el1_interrupt
el0t_64_sync:
    bl el0t_64_sync_handler; b leave
el0t_64_sync_handler:
    cbz x0, 1f; bl el0_svc; ret
    1: bl el0_da; ret
el0_svc:
    msr daifclr, #3; bl __arm64_sys_write; msr daifset, #3; ret
el0_da:
    nop; msr daifclr, #3; msr daifset, #3; ret
__arm64_sys_write:
    nop; b 1f; 1: writing: nop; ret
el1_interrupt:
    bl __handle_irq_event_percpu; cbz x0, 1f; bl __do_softirq
    1: cbz x0, leave; bl preempt_schedule_irq; b leave
__handle_irq_event_percpu:
    bl note; blr x1; cbnz x0, __handle_irq_event_percpu; ret
note:
    ret
disk:
    nop; nop; ret
network:
    nop; nop; nop; nop; ret
__do_softirq:
    msr daifclr, #3; bl receive; msr daifset, #3; ret
receive:
    b 1f; 1: receiving: nop; ret
preempt_schedule_irq:
    bl other; ret
other:
    nop; ret
leave:
    eret
"""


def section(turns: int, rare: bool = False) -> str:
    return "NE"[rare] + "E" * (turns - 1) + "N"


@functools.cache
def sections() -> Path:
    """The one of 56 instructions stalls, and so takes the most time."""
    kernel = Kernel(SECTIONS, "cycles", "timestamps")
    first, second = kernel.start("main", tid=1001), kernel.start("main", tid=1002)
    first.stamp(1000).run("again", section(10) + section(200, rare=True) + section(10)).stamp(2000)
    first.run("again", section(50)).stamp(52_000)
    second.stamp(1000).run("again", section(100) + section(1) * 20).stamp(2000)
    return kernel.write()


def rows(path: Path, *options: str | int, command: str = "irqs") -> list[Json]:
    found: list[Json] = run_json(command, "-i", path, *options)["rows"]
    return found


def lengths(*options: str | int) -> list[int]:
    return [row["instructions"] for row in rows(sections(), "--worst", 4, *options)]


def stack(row: Json) -> list[str]:
    return [frame["symbol"] for frame in row["stack"]]


class Worst(unittest.TestCase):
    def test_each_has_its_task_stack_and_functions(self) -> None:
        found = rows(sections(), "--worst", 3)
        self.assertEqual([(row["instructions"], row["cycles"], row["cpu"], row["tid"], row["comm"],
                           stack(row), row["functions"][0]["instructions"]) for row in found],
                         [(206, 2060, 0, 1001, "case", ["common", "rare", "main"], 201),
                          (106, 1060, 1, 1002, "case", ["common", "main"], 101),
                          (56, 560, 0, 1001, "case", ["common", "main"], 51)])
        self.assertEqual({(row["disabled_at"], row["enabled_at"]) for row in found},
                         {("common", "common")})

    def test_any_number_gives_the_start_of_one_list(self) -> None:
        everything = rows(sections(), "--worst", 1000)
        self.assertEqual([row["instructions"] for row in everything],
                         [206, 106, 56, 16, 16] + [7] * 20)
        for count in (1, 2, 7):
            self.assertEqual(rows(sections(), "--worst", count), everything[:count])

    def test_a_groups_longest_time_and_duration_are_of_one_occurrence(self) -> None:
        (group,), (longest,) = rows(sections()), rows(sections(), "--worst", 1, "--measure", "time")
        self.assertEqual((longest["instructions"], group["max_instructions"]), (56, 206))
        self.assertEqual((group["longest_time_ns"], group["max_duration_ns"], group["longest_cpu"]),
                         (longest["time_ns"], longest["duration_ns"], 0))
        # Of the 63 instructions in those 50 us, 3 come before the block that masks, and 5 follow.
        self.assertAlmostEqual(longest["time_ns"], 2000 + 50_000 * 3 / 63, delta=2)
        self.assertAlmostEqual(longest["duration_ns"], 50_000 * 55 / 63, delta=2)

    def test_threshold(self) -> None:
        self.assertEqual(lengths("--threshold", 560), [206, 106, 56])
        self.assertEqual(lengths("--threshold", "561cycles"), [206, 106])
        self.assertEqual(lengths("--threshold", "107 Instructions"), [206])
        self.assertEqual(lengths("--threshold", "0.01ms"), [56])
        self.assertEqual([(row["count"], row["instructions"])
                          for row in rows(sections(), "--threshold", 1000)], [(2, 312)])
        self.assertIn("No region passes", run("irqs", "-i", sections(), "--threshold", "1s").stdout)

    def test_filters(self) -> None:
        self.assertEqual(lengths("--cpu", 1), [106, 7, 7, 7])
        self.assertEqual(lengths("--tid", 1001), [206, 56, 16, 16])
        self.assertEqual(lengths("--comms", "case", "--symbols", "spin"), [206, 106, 56, 16])
        self.assertEqual(lengths("--comms", "other") + lengths("--symbols", "rare"), [])
        self.assertIn("use --symbols",
                      run("irqs", "-i", sections(), "--srcline", "a.c", status=2).stderr)

    def test_histogram(self) -> None:
        self.assertEqual([(row["min_instructions"], row["max_instructions"], row["count"])
                          for row in rows(sections(), "--histogram", "--measure", "instructions")],
                         [(4, 7, 20), (8, 15, 0), (16, 31, 2), (32, 63, 1), (64, 127, 1),
                          (128, 255, 1)])

    def test_text_and_csv(self) -> None:
        text = run("irqs", "-i", sections(), "--worst", 1, "--functions", 1).stdout
        self.assertEqual(text.splitlines()[4:], [
            "1. common -> common",
            "  for   2,060 cycles, 206 instructions, 0.78 us",
            "  by    case, tid 1001, on CPU 0",
            "  time  0.000001106,0.000001889",
            "  ran    97.6%  spin",
            "  stack common", "        rare", "        main"])
        (row,) = csv.DictReader(
            run("irqs", "-i", sections(), "--worst", 1, "--format", "csv").stdout.splitlines())
        self.assertEqual((row["cycles"], row["stack"]), ("2060", "common;rare;main"))

    def test_a_measure_that_was_not_traced_is_refused(self) -> None:
        kernel = Kernel(SECTIONS)
        kernel.start("main").run("again", section(1))
        for threshold, term in ("1us", "timestamp"), ("1cycles", "cycacc"):
            self.assertIn(f"record with -e cs_etm/{term}/",
                          run("irqs", "-i", kernel.write(), "--threshold", threshold,
                              status=1).stderr)


class LostStart(unittest.TestCase):
    """The trace begins in `spin`, as a wrapped buffer's does."""

    TEXT = ("stuck: spin: {body}; cbnz x0, spin; {end}; b 1f; 1: here: nop; b 2f; 2: done: nop\n"
            "vector: b leave\nleave: eret")

    def found(self, turns: int, body: str = "nop", end: str = "nop",
              interrupt: bool = False) -> list[tuple[str, int, str | None, list[str]]]:
        kernel = Kernel(self.TEXT.format(body=body, end=end))
        cpu = kernel.start("spin").run("here", "E" * (turns - 1) + "N")
        if interrupt:
            cpu.exception("irq", "vector").run("leave").eret("here").run("done")
        return [(row["state"], row["instructions"], row["enabled_at"], stack(row))
                for row in rows(kernel.write(), "--worst", 1) if row["instructions"] > 100]

    def test_a_hard_lockup_has_a_row(self) -> None:
        self.assertEqual(self.found(6000), [("unknown", 12_002, None, ["stuck"])])

    def test_even_if_it_saves_and_restores_the_flags(self) -> None:
        self.assertEqual(self.found(6000, "mrs x1, daif; msr daifset, #3; msr daif, x1"),
                         [("unknown", 24_002, None, ["stuck"])])

    def test_it_ends_where_the_mask_is_written_before_an_interrupt(self) -> None:
        for end in "msr daifclr, #2", "msr daif, x19":
            self.assertEqual(self.found(6000, end=end, interrupt=True),
                             [("unknown", 12_001, "stuck", ["stuck"])])

    def test_a_short_run_or_one_that_is_interrupted_has_none(self) -> None:
        self.assertEqual(self.found(1000) + self.found(6000, interrupt=True), [])

    def test_flags_that_are_merely_unknown_are_no_lost_start(self) -> None:
        for loses, expected in (False, []), (True, ["unknown"]):
            kernel = Kernel("f: msr daifclr, #2; msr daif, x19; b spin\n"
                            " spin: nop; cbnz x0, spin; b 1f; 1: done: nop")
            cpu = kernel.start("f").run("spin")
            if loses:
                cpu.trace.overflow()
                cpu.trace.sync()
                cpu.resume("spin")
            cpu.run("done", "E" * 6000 + "N")
            self.assertEqual([row["state"] for row in rows(kernel.write())], expected)

    def test_there_is_no_row_for_one_whose_code_takes_interrupts_to_be_on(self) -> None:
        self.assertEqual(self.found(6000, end="msr daifset, #2; msr daifclr, #2"), [])


@functools.cache
def entries() -> Path:
    kernel = Kernel(ENTRIES)
    cpu = kernel.start("user", level=0)
    # A system call is interrupted by the network, and the softirq of that by the disk.
    cpu.run("back").exception("call", "user_sync").run("writing", "N")
    cpu.exception("irq", "kernel_irq").run("receiving", "NN", through="network")
    cpu.exception("irq", "kernel_irq").run("leave", "NEE", through="disk").eret("receiving")
    cpu.run("leave", "E").eret("writing")
    # Two handlers share an interrupt, after which the task is preempted.
    cpu.exception("irq", "kernel_irq").run("leave", "ENEN", through="disk network").eret("writing")
    cpu.run("leave").eret("back", 0).run("user")
    cpu.exception("data_fault", "user_sync").run("leave", "E").eret("user", 0).run("back")
    cpu.exception("call", "user_sync").run("leave", "N").eret("back", 0).run("user")
    return kernel.write()


def by_context(*options: str) -> dict[tuple[str, str], int]:
    return {(row["symbol"], row["context"]): row["instructions"]
            for row in rows(entries(), "--sort", "symbol,context", *options, command="report")}


class Entries(unittest.TestCase):
    def test_rows_are_apart_by_exception_and_handler(self) -> None:
        self.assertCountEqual([(row["cause"], row["exception"], row["handler"], row["count"])
                               for row in rows(entries()) if row["cause"] != "instruction"],
                              [("exception", "syscall", "el0_svc", 2),
                               ("exception", "data_fault", "el0_da", 1),
                               ("interrupt", "irq", "network", 1), ("interrupt", "irq", "disk", 1),
                               ("interrupt", "irq", "disk+network", 1)])
        self.assertIn("[irq disk] -> leave", run("irqs", "-i", entries()).stdout)

    def test_script_names_exceptions_and_system_calls(self) -> None:
        self.assertEqual([row["name"] for row in rows(entries(), command="script")
                          if row["type"] == "exception"],
                         ["syscall", "irq", "irq", "irq", "data_fault", "syscall"])
        for code, name in (("mov x8, #64; mov x0, #8", "sys_write"), ("mov w8, #220", "sys_clone"),
                           ("mov x8, #64; mov x8, x0", "syscall"), ("mov x8, #9999", "syscall"),
                           ("mov x8, #64; ldp x0, x8, [sp]", "syscall")):
            kernel = Kernel(f"user: {code}; svc #0; back: nop\nvector: b 1f; 1: done: nop")
            kernel.start("user", level=0).run("back").exception("call", "vector").run("done")
            self.assertIn(f" 2 ({name}), returns to",
                          run("script", "--ranges", "-i", kernel.write()).stdout)

    def test_contexts_nest(self) -> None:
        found = by_context()
        self.assertEqual({key: count for key, count in found.items() if key[0] in (
            "user", "__arm64_sys_write", "el0_da", "disk", "network", "receive", "__do_softirq",
            "other")}, {
                ("user", "user"): 4, ("__arm64_sys_write", "task"): 8, ("el0_da", "task"): 4,
                ("disk", "hardirq"): 6, ("network", "hardirq"): 10, ("receive", "softirq"): 3,
                ("__do_softirq", "softirq"): 4, ("other", "task"): 2})

    def test_the_filter(self) -> None:
        self.assertEqual(set(by_context("--context", "SoftIRQ, user")),
                         {("user", "user"), ("receive", "softirq"), ("__do_softirq", "softirq")})
        self.assertEqual(by_context("--context", "softirq", "--irqs-off"),
                         {("__do_softirq", "softirq"): 2})
        self.assertEqual({row["cause"] for row in rows(entries(), "--context", "hardirq")},
                         {"interrupt"})
        self.assertIn("the contexts are user, task",
                      run("report", "-i", entries(), "--context", "nmi", status=2).stderr)

    def test_the_context_is_unknown_until_something_shows_it(self) -> None:
        kernel = Kernel(ENTRIES)
        cpu = kernel.start("kthread").run("here").exception("irq", "kernel_irq")
        cpu.run("leave", "NEE", through="disk").eret("here").run("done")
        found = rows(kernel.write(), "--sort", "symbol,context", "-S", "kthread,disk",
                     command="report")
        self.assertEqual({row["symbol"]: row["context"] for row in found},
                         {"kthread": None, "disk": "hardirq"})


def graph(path: Path, *options: str) -> dict[str, int]:
    return dict(folded(run_json("report", "-g", "-i", path, *options)))


class Stacks(unittest.TestCase):
    def test_with_interrupts_off(self) -> None:
        self.assertEqual(graph(sections(), "--irqs-off", "--cpu", "0"), {
            "main;common": 6, "main;common;_raw_spin_lock_irq": 3, "main;common;spin": 73,
            "main;common;_raw_spin_unlock_irq": 6,
            "main;rare;common": 2, "main;rare;common;_raw_spin_lock_irq": 1,
            "main;rare;common;spin": 201, "main;rare;common;_raw_spin_unlock_irq": 2})

    def test_a_refuted_region_is_left_out(self) -> None:
        kernel = Kernel("f: msr daifclr, #2; msr daifset, #2; b 1f; 1: here: nop; b 2f\n"
                        " 2: done: nop\nvector: b 1f; 1: leave: eret")
        kernel.start("f").run("here").exception("irq", "vector").run("leave").eret("here")
        self.assertEqual(graph(kernel.write(), "--irqs-off"), {"f;[interrupt];vector": 2})

    def test_rooted_at_the_entry_and_in_one_context(self) -> None:
        handlers = "[interrupt];el1_interrupt;__handle_irq_event_percpu;"
        self.assertEqual(graph(entries(), "--from-entry", "--symbols", "disk,network"),
                         {handlers + "disk": 6, handlers + "network": 10})
        softirq = "[interrupt];el1_interrupt;__do_softirq"
        self.assertEqual(graph(entries(), "--from-entry", "--context", "softirq"),
                         {softirq: 4, softirq + ";receive": 3})
        self.assertEqual(sum(graph(entries(), "--from-entry").values()),
                         sum(by_context().values()))
