"""`sightline crash` on a whole system: oopses, panics, and programs under a traced kernel."""

import functools
import re
import shutil
import unittest
from pathlib import Path

from tests.cli.test_crash import FLAGS, crashes, notice, own
from tests.support.emulate import build
from tests.support.guest import kept, record_system
from tests.support.harness import Json
from tests.support.panics import ROUNDS, crash_device, module_panic

SCRIPT = """
crashes handler_jumps; crashes well
for how in wild handler_exits abort; do crashes $how || true; done
insmod oops.ko; sh -c 'echo 3 >/proc/oops' || true
echo c >/proc/sysrq-trigger
"""


@functools.cache
def system() -> Path:
    folder = kept("crashes")
    copies = [] if (folder / "stderr").exists() else \
        [Path(shutil.copy(path, folder))
         for path in (build("crashes.c", *FLAGS), module_panic().module)]
    return record_system(SCRIPT, copy=copies, folder=folder).path


def names(crash: Json) -> list[str]:
    return [frame["symbol"] for frame in crash["stack"]]


class Guest(unittest.TestCase):
    rows: list[Json]

    @classmethod
    def setUpClass(cls) -> None:
        cls.rows = crashes(system())

    def test_each_is_found_once_among_the_page_faults(self) -> None:
        self.assertEqual([(row["kind"], row["comm"], row["doubt"]) for row in self.rows],
                         [("wild_call", "crashes", None), ("data_fault", "crashes", None),
                          ("abort", "crashes", None), ("oops", "sh", None), ("panic", "sh", None)])

    def test_programs_have_only_their_own_frames_and_calls(self) -> None:
        wild, handled, abort = self.rows[:3]
        self.assertEqual((wild["target"], names(wild)[:3]),
                         ("0x4141414140", ["dispatch", "crash", "main"]))
        self.assertEqual((handled["ran_handler"], names(handled)[:3]),
                         (True, ["poke", "store", "work"]))
        self.assertEqual(own(abort["stack"]), ["give_up", "crash", "main"])
        self.assertEqual([row["calls"][-1]["callee"] for row in (handled, abort)],
                         ["step", "abort"])

    def test_an_oops_is_where_the_kernel_says(self) -> None:
        oops, console = self.rows[3], system().with_name("stdout").read_text()
        self.assertEqual((oops["cause"], names(oops)[:3]),
                         ("data_fault", ["oops_store", "oops_write", "proc_reg_write"]))
        self.assertRegex(oops["stack"][0]["srcline"], r"oops\.c:\d+$")
        self.assertRegex(console, rf"CPU: {oops['cpu']} PID: {oops['tid']} Comm: sh ")
        self.assertEqual([(call["callee"], call["count"]) for call in oops["calls"][-3:]],
                         [("kstrtouint_from_user", 1), ("oops_round", 3), ("oops_store", 1)])

    def test_a_panic(self) -> None:
        panic = self.rows[4]
        self.assertEqual((panic["cause"], names(panic)[:3], panic["calls"][-1]["callee"]),
                         (None, ["panic", "sysrq_handle_crash", "__handle_sysrq"], "panic"))
        self.assertEqual([(row["cpu"], row["state"]) for row in panic["others"]],
                         [(1 - panic["cpu"], "running")])
        for command in "report", "info":
            self.assertIn("a kernel panic", notice(command, system()) or "")


class SinkDump(unittest.TestCase):
    def crash(self, size_bytes: int) -> Json:
        panic = module_panic()
        self.assertGreater(len(panic.trace), size_bytes)
        (crash,) = crashes(crash_device(panic.trace, size_bytes), *panic.options(),
                           "--elf", panic.module, "--console-log", panic.console)
        return crash

    def test_a_wrapped_sink_has_the_fault_that_led_to_the_panic(self) -> None:
        crash, (whole,) = self.crash(256 << 10), crashes(module_panic().recording.path)
        printed = re.findall(r"\]  (\S+)\+0x",
                             module_panic().console.read_text().partition("Call trace:")[2])
        self.assertEqual((crash["kind"], crash["cause"], crash["comm"], crash["tid"]),
                         ("panic", "data_fault", "sh", whole["tid"]))
        self.assertEqual(crash["stack"][0], {**whole["stack"][0], "dso": crash["stack"][0]["dso"]})
        self.assertEqual([(row["cpu"], row["state"]) for row in whole["others"]],
                         [(1 - whole["cpu"], "at_crash")])
        # The kernel's own walk of the frame records misses the caller of a leaf.
        self.assertEqual(names(crash)[:len(printed) + 1], [printed[0], "oops_write", *printed[1:]])
        self.assertEqual((crash["calls"][-2]["callee"], crash["calls"][-2]["count"]),
                         ("oops_round", ROUNDS))

    def test_a_sink_that_holds_only_the_end_says_so(self) -> None:
        crash = self.crash(32 << 10)
        self.assertEqual((crash["cause"], crash["message"]),
                         (None, "a kernel panic, whose start is not in the trace"))
