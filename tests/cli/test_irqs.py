"""`irqs` and `report --irqs-off`, on written kernel code whose counts can be read off the page."""

import csv
import unittest

from tests.support import example
from tests.support.harness import Json, corpus, run, run_json
from tests.support.kernel_cases import Kernel

# As Linux writes them. Each has five instructions on the way that masks, and the last three.
DAIF_HELPERS = """
_raw_spin_lock_irqsave:
    mrs x0, daif; and w1, w0, #0x80; cbnz w1, 1f; msr daifset, #3
    1: ret
_raw_spin_unlock_irqrestore:
    msr daif, x1; ret
"""
PRIORITY_HELPERS = """
_raw_spin_lock_irqsave:
    mrs x0, icc_pmr_el1; eor w1, w0, #0xe0; cbnz w1, 1f; mov x1, #0x60; msr icc_pmr_el1, x1
    1: ret
_raw_spin_unlock_irqrestore:
    msr icc_pmr_el1, x1; ret
"""
NESTED = """
outer:
    mov x0, #0xe0; {open_priority}; msr daifclr, #3
    bl _raw_spin_lock_irqsave; mov x19, x0; bl inner; mov x1, x19
    bl _raw_spin_unlock_irqrestore; b 1f
    1: done: nop
inner:
    stp x29, x30, [sp, #-32]!; str x19, [sp, #16]
    bl _raw_spin_lock_irqsave; mov x19, x0; bl hot; mov x1, x19
    bl _raw_spin_unlock_irqrestore
    ldr x19, [sp, #16]; ldp x29, x30, [sp], #32; ret
hot:
    subs x2, x2, #1; b.ne hot; ret
"""
VECTORS = """
.balign 2048
vectors:
    .skip 0x280
    kernel_irq: nop; b handler
    .balign 1024
    user_sync: nop; b handler
handler:
    nop; b leave
leave:
    eret
"""

Region = tuple[str | None, str | None, int, int]


def irqs(kernel: Kernel, *options: str) -> Json:
    return run_json("irqs", "-i", kernel.write(), *options)


def regions(output: Json) -> list[Region]:
    return [(row["disabled_at"], row["enabled_at"], row["count"], row["instructions"])
            for row in output["rows"]]


def states(output: Json) -> tuple[int, int, int]:
    """On, off and unknown."""
    counts = output["irq_states"]
    return counts["on_instructions"], counts["off_instructions"], counts["unknown_instructions"]


def functions(rows: list[Json], field: str = "instructions") -> dict[str, int]:
    return {row["symbol"]: row[field] for row in rows}


def nested(helpers: str, open_priority: str, *features: str) -> Kernel:
    kernel = Kernel(NESTED.format(open_priority=open_priority) + helpers, *features)
    kernel.start("outer").run("done", "NE" + "E" * 999 + "N")
    return kernel


class NestedAroundAHotLoop(unittest.TestCase):
    def check(self, kernel: Kernel, by_priority: bool) -> None:
        output = irqs(kernel)
        inside = {"hot": 2001, "inner": 10, "_raw_spin_lock_irqsave": 5, "outer": 4,
                  "_raw_spin_unlock_irqrestore": 3}
        self.assertEqual(regions(output), [("outer", "outer", 1, 2023)])
        row = output["rows"][0]
        self.assertEqual(functions(row["functions"]), inside)
        self.assertEqual(functions(row["functions"], "cycles")["hot"], 20010)
        self.assertEqual((row["cycles"], row["max_cycles"], row["max_instructions"]),
                         (20230, 20230, 2023))
        self.assertEqual((row["cause"], row["partial_count"]), ("instruction", 0))
        self.assertEqual(states(output), (7 + by_priority, 2023, 3))
        self.assertEqual(output["irq_states"]["priority_masking"], by_priority)
        report = run_json("report", "--irqs-off", "-i", kernel.write())
        self.assertEqual(functions(report["rows"]), inside)
        self.assertEqual(report["irq_states"], output["irq_states"])

    def test_daif(self) -> None:
        self.check(nested(DAIF_HELPERS, "nop", "cycles"), False)

    def test_priority_masking(self) -> None:
        self.check(nested(PRIORITY_HELPERS, "msr icc_pmr_el1, x0", "cycles"), True)

    def test_text_and_csv(self) -> None:
        path = nested(DAIF_HELPERS, "nop").write()
        self.assertEqual(run("irqs", "-i", path, "--functions", 1).stdout.splitlines()[2:], [
            "of 2,033 kernel instructions, interrupts were off for 2,023 (99.51%) "
            "and unknown for 3 (0.15%)",
            "",
            "  instructions  cpu   tid  comm  the longest; --worst N gives their stacks",
            "         2,023    0  1000  case  outer -> outer",
            "",
            "  instructions  count  max instructions  disabled at -> enabled at, and what ran",
            "         2,023      1             2,023  outer -> outer",
            "         2,001                              98.9%  hot",
            "",
            "The trace has no cycle counts; to see where time goes, record with -e cs_etm/cycacc/."
        ])
        result = run("irqs", "-i", path, "--format", "csv")
        (row,) = csv.DictReader(result.stdout.splitlines())
        self.assertEqual((row["enabled_at"], row["instructions"]), ("outer", "2023"))
        self.assertNotIn("cycles", row)
        self.assertIn("unknown for 3", result.stderr)


class SavedFlags(unittest.TestCase):
    def state_after(self, moves: str, restored: str = "x1") -> str:
        """Saves flags that say "on" in x0, masks, runs `moves`, and restores."""
        kernel = Kernel(f"f: msr daifclr, #2; mrs x0, daif; msr daifset, #2; {moves}\n"
                        f" msr daif, {restored}; .rept 100; nop; .endr; b 1f; 1: done: nop")
        kernel.start("f").run("done")
        return next(name for name, count in zip(("on", "off", "unknown"), states(irqs(kernel)))
                    if count > 100)

    def test_flags_are_followed(self) -> None:
        for moves in ("mov w1, w0",
                      "and x1, x0, #0x3c0",
                      "stp x5, x0, [sp, #-16]!; mov x0, x7; ldp x5, x1, [sp], #16",
                      "sub sp, sp, #64; add x3, sp, #8; str x0, [x3, #8]; ldr x1, [sp, #16]",
                      "mov x29, sp; stur x0, [x29, #-8]; mov sp, x9; ldur x1, [x29, #-8]",
                      "mov x1, sp; stp x3, x0, [x1]; ldp x1, x2, [x1]; mov x1, x2",
                      "mov x1, x0; ccmp x2, x3, #1, eq; cmp x1, #0; ldr q1, [x4]; prfm #1, [x4]",
                      "mov x1, xzr"):
            with self.subTest(moves):
                self.assertEqual(self.state_after(moves), "on")

    def test_flags_that_mask(self) -> None:
        for moves in ("mrs x1, daif", "orr x1, x0, #0xc0", "eor w1, w0, #0x80", "mov x1, #0x3c0",
                      "mov x1, #-2", "mov w1, #0x80808080"):
            with self.subTest(moves):
                self.assertEqual(self.state_after(moves), "off")

    def test_flags_that_were_overwritten_are_unknown(self) -> None:
        in_register = ("add x1, x1, x2", "ldr x1, [x2]", "ldp x2, x1, [x3]", "ldr x1, [x2, x3]",
                       "ldxr x1, [x2]", "stxr w1, x2, [x3]", "casp x0, x1, x2, x3, [x4]",
                       "swp x2, x1, [x3]", "fmov x1, d0", "umov w1, v0.b[0]", "mrs x1, tpidr_el1",
                       "csel x1, x1, x2, eq", "ldr x2, [x1], #8", "ld1 {v0.16b}, [x1], #16",
                       "adr x1, f", "ldapur x1, [x2]", "hvc #0")
        on_stack = ("str x2, [sp, #16]", "stp q0, q1, [sp]", "stur w2, [sp, #14]", "mov sp, x2",
                    "sub sp, sp, x2")
        for moves in (*(f"mov x1, x0; {move}" for move in in_register),
                      *(f"str x0, [sp, #16]; {move}; ldr x1, [sp, #16]" for move in on_stack)):
            with self.subTest(moves):
                self.assertEqual(self.state_after(moves), "unknown")

    def test_a_branch_on_saved_flags_gives_away_an_unknown_state(self) -> None:
        text = ("f: bl _raw_spin_lock_irqsave; mov x1, x0; bl _raw_spin_unlock_irqrestore; b 1f\n"
                " 1: done: nop" + DAIF_HELPERS)
        for outcome, expected, region in (("N", (3, 4, 4), ("f", "f", 1, 4)),
                                          ("E", (0, 6, 4), (None, None, 1, 6))):
            kernel = Kernel(text)
            kernel.start("f").run("done", outcome)
            output = irqs(kernel)
            self.assertEqual((states(output), regions(output)), (expected, [region]))

    def test_other_masks_than_that_of_irqs_change_nothing(self) -> None:
        kernel = Kernel("f: msr daifclr, #2; msr daifset, #13; mov x0, #0xf0; msr icc_pmr_el1, x0\n"
                        " msr daifset, #2; msr daifclr, #13; b 1f; 1: done: nop")
        kernel.start("f").run("done")
        output = irqs(kernel)
        self.assertEqual(states(output), (4, 2, 1))
        self.assertFalse(output["irq_states"]["priority_masking"])


class Exceptions(unittest.TestCase):
    def test_a_handler_is_a_region_and_its_return_brings_the_flags_back(self) -> None:
        kernel = Kernel("f: msr daifclr, #2; mrs x1, daif; here: msr daifset, #2; msr daif, x1\n"
                        " b 1f; 1: done: nop" + VECTORS)
        cpu = kernel.start("f").run("here").exception("irq", "kernel_irq")
        cpu.run("leave").eret("here").run("done")
        output = irqs(kernel)
        self.assertEqual(regions(output), [("vectors", "leave", 1, 5), ("f", "f", 1, 1)])
        self.assertEqual(output["rows"][0]["cause"], "interrupt")
        self.assertEqual(states(output), (3, 6, 1))

    def masked_until(self, exception: str, level: int = 1) -> Json:
        kernel = Kernel("f: msr daifclr, #2; msr daifset, #2; nop; nop; here: msr daifclr, #2\n"
                        " b 1f; 1: done: nop" + VECTORS)
        cpu = kernel.start("f").run("here").exception(exception, "kernel_irq", level)
        cpu.run("leave").eret("here").run("done")
        return irqs(kernel)

    def test_an_interrupt_refutes_a_region(self) -> None:
        output = self.masked_until("irq")
        self.assertEqual(regions(output), [("vectors", "leave", 1, 5)])
        self.assertEqual((states(output), output["irq_states"]["refuted_regions"]), ((3, 5, 3), 1))

    def test_a_fault_or_a_hypervisors_interrupt_does_not(self) -> None:
        for output in (self.masked_until("data_fault"), self.masked_until("irq", level=2)):
            self.assertEqual(regions(output), [("f", "f", 1, 8)])

    def test_a_pseudo_nmi_does_not(self) -> None:
        kernel = Kernel("f: mov x0, #0xe0; msr icc_pmr_el1, x0; msr daifclr, #2; mov x1, #0xc0\n"
                        " msr icc_pmr_el1, x1; here: msr icc_pmr_el1, x0; b 1f; 1: done: nop"
                        + VECTORS)
        cpu = kernel.start("f").run("here").exception("irq", "kernel_irq")
        cpu.run("leave").eret("here").run("done")
        output = irqs(kernel)
        self.assertEqual((regions(output), states(output)), ([("f", "f", 1, 6)], (3, 6, 3)))

    def test_a_return_to_a_fixup_takes_the_saved_state(self) -> None:
        kernel = Kernel("f: msr daifclr, #2; fault: ldr x0, [x0]; fixup: b 1f; 1: done: nop\n"
                        "entry: mrs x2, spsr_el1; str x2, [sp]; msr spsr_el1, x9\n"
                        " ldr x3, [sp]; msr spsr_el1, x3; leave: eret")
        cpu = kernel.start("f").run("fault").exception("data_fault", "entry")
        cpu.run("leave").eret("fixup").run("done")
        self.assertEqual(states(irqs(kernel)), (1, 6, 1))

    def test_system_calls_with_and_without_the_user_code(self) -> None:
        text = "user: svc #0; back: b user" + VECTORS
        whole, kernel_only = Kernel(text), Kernel(text)
        cpu, other = whole.start("user", level=0), kernel_only.start("leave").eret(None)
        for turn in range(3):
            cpu.run("back").exception("call", "user_sync").run("leave").eret("back", 0).run("user")
            # A trace unit may or may not say where the return went.
            other.resume("user_sync").run("leave").eret("back" if turn else None, 0)
        for kernel in (whole, kernel_only):
            output = irqs(kernel)
            self.assertEqual(regions(output), [("vectors", "leave", 3, 15)])
            self.assertEqual((output["rows"][0]["cause"], output["rows"][0]["partial_count"]),
                             ("exception", 0))

    def test_a_preempted_thread_comes_back_on_another_cpu(self) -> None:
        kernel = Kernel("f: msr daifclr, #2; mrs x19, daif; b here\n"
                        " here: msr daifset, #2; msr daif, x19; b 1f; 1: done: nop\n"
                        "schedule: msr daifset, #2; b 1f; 1: swap: ldp x19, x9, [x8]\n"
                        " mov sp, x9; b leave\n"
                        + VECTORS, "timestamps")
        # The later half is first in the file.
        second, first = kernel.start("schedule", tid=1002), kernel.start("f", tid=1001)
        first.stamp(10).run("here").exception("irq", "schedule").run("swap").stamp(20)
        second.stamp(30).run("swap").switch(1001).run("leave").eret("here").run("done").stamp(40)
        output = irqs(kernel)
        self.assertEqual(states(output), (4, 8, 2))
        self.assertCountEqual(regions(output), [("schedule", "leave", 1, 5),
                                                ("schedule", None, 1, 2), ("f", "f", 1, 1)])


class Regions(unittest.TestCase):
    LOOP = ("f: msr daifclr, #2; again: b 1f; 1: msr daifset, #2; b spin\n"
            " spin: cbnz x0, spin; msr daifclr, #2; b again")

    def test_count_total_and_longest(self) -> None:
        kernel = Kernel(self.LOOP, "cycles", "timestamps")
        cpu = kernel.start("f").stamp(1000).run("again", "EN").stamp(1070)
        cpu.run("again", "E" * 9 + "N").stamp(1220).run("again", "N").stamp(1280)
        (row,) = irqs(kernel)["rows"]
        self.assertEqual([row[name] for name in ("count", "instructions", "max_instructions",
                                                 "cycles", "max_cycles", "longest_cpu")],
                         [3, 19, 12, 190, 120, 0])
        self.assertAlmostEqual(row["max_duration_ns"], 120, delta=20)
        self.assertAlmostEqual(row["longest_time_ns"], 1090, delta=20)
        self.assertEqual(regions(irqs(kernel, "--time", "0.000001221,")), [("f", "f", 1, 3)])

    def test_a_loss_ends_a_region_and_the_state_is_unknown(self) -> None:
        kernel = Kernel(self.LOOP)
        cpu = kernel.start("f").run("spin", "EE")
        cpu.trace.overflow()
        cpu.trace.sync()
        cpu.resume("spin").run("again", "EN")
        output = irqs(kernel)
        self.assertEqual((regions(output), states(output)), ([("f", None, 1, 3)], (3, 3, 4)))
        self.assertEqual(output["rows"][0]["partial_count"], 1)

    def test_a_region_goes_on_only_if_tracing_resumes_where_it_stopped(self) -> None:
        for label, expected in (("spin", ("f", "f", 1, 6)), ("again", ("f", None, 1, 3))):
            kernel = Kernel(self.LOOP)
            kernel.start("f").run("spin", "EE").resume(label).run("again", "EN")
            self.assertEqual(regions(irqs(kernel))[-1], expected)

    def test_a_tail_call_names_its_caller_and_idling_comes_last(self) -> None:
        kernel = Kernel("f: msr daifclr, #2; bl take; bl drop; bl idle; done: nop\n"
                        "take: b _raw_spin_lock_irq\ndrop: b _raw_spin_unlock_irq\n"
                        "idle: msr daifset, #2; wfi; .rept 9; nop; .endr; msr daifclr, #2; ret\n"
                        "_raw_spin_lock_irq: msr daifset, #3; ret\n"
                        "_raw_spin_unlock_irq: msr daifclr, #3; ret")
        kernel.start("f").run("done")
        output = irqs(kernel)
        self.assertEqual(regions(output), [("take", "drop", 1, 4), ("idle", "idle", 1, 11)])
        self.assertEqual([row["idle"] for row in output["rows"]], [False, True])

    def test_traces_that_cannot_tell_say_why(self) -> None:
        self.assertIn("no kernel instruction was decoded; record with -e cs_etm//k",
                      run("irqs", "-i", example.record_loop(3)).stdout)
        kernel = Kernel("f: b 1f; 1: done: nop")
        kernel.start("f").run("done")
        self.assertIn("the state shows only in AArch64 code that masks",
                      run("report", "--irqs-off", "-i", kernel.write()).stdout)

    def test_a_real_kernel_is_never_refuted(self) -> None:
        output = run_json("irqs", "-i", corpus("opencsd/snapshots/juno_r1_1"))
        self.assertEqual(sum(states(output)), 40246)
        self.assertEqual(sum(row["instructions"] for row in output["rows"]), states(output)[1])
        self.assertEqual(output["irq_states"]["refuted_regions"], 0)
