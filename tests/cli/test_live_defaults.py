"""What `record` chooses, and refuses, on machines that are described by their sysfs."""

import os
import re
import shutil
import threading
import unittest

from tests.support.emulate import build, symbols
from tests.support.harness import Argument, run, scratch
from tests.support.sysfs import (DEVICES, ETM_TYPE, PMUS, Tree, big_little, etb_board,
                                 etr_server, sink_id, trbe_machine, virtual_machine)

KALLSYMS = """\
ffff800080010000 T _stext
ffff800080010100 t twice
ffff800080010180 T schedule_tail
ffff800080010200 T schedule
ffff800080010260 t twice
ffff800080010300 T _etext
ffff800080020008 B total_forks
ffff80007a0000c0 d mine_count\t[mine]
ffff80007a000200 t second\t[my_other]
ffff80007a000300 r other_table\t[my_other]
ffff80007a000080 t second\t[mine]
ffff80007a000000 t first\t[mine]"""


def plan(tree: Tree, *arguments: Argument, status: int = 0) -> str:
    return run("record", "--dry-run", "--root", tree.root, *arguments, status=status).stderr


def events(tree: Tree, *arguments: Argument) -> list[tuple[str, int, list[int]]]:
    """Each event's CPUs, PMU type and config words."""
    found = re.findall(r"event .*: CPUs (\S+), type (\d+), config (.*)", plan(tree, *arguments))
    return [(cpus, int(number), [int(word, 16) for word in words.split()])
            for cpus, number, words in found]


class Defaults(unittest.TestCase):
    def test_an_etb_board(self) -> None:
        tree = etb_board()
        self.assertEqual(events(tree),
                         [("0-3", ETM_TYPE, [1 << 14 | 1 << 28, 0, sink_id("etb0"), 0])])
        for expected in ("etm3 > funnel0 > replicator0 > etb0", "only the last 8K",
                         " 512K for trace", "over 249 us"):
            self.assertIn(expected, plan(tree))
        self.assertIn("trace port", plan(tree, "-e", "cs_etm/@tpiu0/u", status=1))

    def test_an_etr_server(self) -> None:
        tree = etr_server()
        self.assertEqual(events(tree, "-e", "cs_etm/cycacc,cc_threshold=64,retstack/u"), [
            ("0-7", ETM_TYPE, [1 << 12 | 1 << 15 | 1 << 28 | 1 << 29, 0, sink_id("tmc_etr0"), 64])])
        self.assertIn(" 16384K for trace", plan(tree))
        self.assertNotIn("idle", plan(tree))
        self.assertIn(" 2048K for trace", plan(tree, "-e", "cs_etm/@tmc_etf0/u"))
        self.assertIn(" 64K for records, 128K for trace", plan(tree, "-m", "64K,100K"))

    def test_a_trbe_machine(self) -> None:
        tree = trbe_machine()
        self.assertEqual(events(tree), [("0-3", ETM_TYPE, [10 << 4 | 1 << 15, 0, 0, 0])])
        self.assertEqual(events(tree, "-e", "cs_etm/timestamp=15/u")[0][2][0], 0xF0 | 1 << 15)
        self.assertEqual(events(tree, "--per-thread")[0][2][0], 1 << 15)
        self.assertIn("ete2 > trbe2", plan(tree))
        tree.add_idle_states(range(4), {"cpu-sleep": 100})
        tree.write("sys/module/coresight_etm4x/parameters/pm_save_enable", "2")
        self.assertIn("over 99 us", plan(tree))

    def test_big_and_little_cores(self) -> None:
        tree = big_little()
        self.assertEqual(events(tree),
                         [("0-5", ETM_TYPE, [1 << 14 | 1 << 28, 0, sink_id("tmc_etr0"), 0])])
        self.assertNotIn("idle", plan(tree))
        self.assertIn("etm4, the trace unit of CPU 4, cannot do cycacc",
                      plan(tree, "-e", "cs_etm/cycacc/u", status=1))
        self.assertEqual(events(tree, "-e", "cs_etm/cycacc/u", "-C", "0,2-3")[0][0], "0,2-3")
        self.assertRegex(plan(tree, "-e", "cs_etm/@tmc_etf0/u"), "CPU 4-5 .*`taskset -c 0-3`")
        self.assertIn("cannot trace CPU 4", plan(tree, "-e", "cs_etm/@tmc_etf0/u", "-C", "3-4",
                                                 status=1))

    def test_machines_that_cannot_trace(self) -> None:
        self.assertIn("no cs_etm PMU", plan(Tree(2), status=1))
        self.assertIn("no trace unit", plan(virtual_machine(), status=1))
        self.assertIn("no arm_spe PMU", plan(virtual_machine(), "-e", "arm_spe//", status=1))
        tree = etb_board()
        for cpu in range(4):
            tree.write(f"{DEVICES}/etm{cpu}/mgmt/trcauthstatus", "0x88")
        self.assertIn("firmware has disabled trace", plan(tree, status=1))
        shutil.rmtree(tree.root / PMUS / "cs_etm/sinks")
        self.assertIn("no trace sink", plan(tree, status=1))

    def test_defaults_that_a_driver_would_fail_on_are_left_out(self) -> None:
        tree = etb_board()
        tree.write(f"{DEVICES}/etm1/trcidr/trcidr5", "0x8c7081e")
        self.assertEqual(events(tree)[0][2][0], 1 << 14)
        tree = Tree(1)
        tree.add_pmu("cs_etm", ETM_TYPE, {"contextid": "config:14", "timestamp": "config:28"})
        tree.add_unit("etm0", 0, {"mgmt/etmidr": 0x411CF312, "mgmt/etmccer": 0x34C01AC2})
        tree.add_sink("etb0")
        tree.connect("etm0", "etb0")
        self.assertEqual(events(tree)[0][2][0], 1 << 28)

    def test_buffers_shrink_only_where_memory_is_short(self) -> None:
        tree = etr_server(80)
        for gigabytes, size in (256, 16384), (16, 4096):
            tree.write("proc/meminfo", f"MemTotal:       {gigabytes << 20} kB\nMemFree: 1 kB")
            self.assertIn(f" {size}K for trace", plan(tree))
        self.assertIn(" 16384K for trace", plan(tree, "-C", "0-7"))

    def test_an_etr_is_emptied_unless_snapshots_are_taken(self) -> None:
        self.assertEqual(plan(etr_server()).count("tmc_etr0 is emptied as it fills"), 1)
        self.assertNotIn("emptied", plan(etr_server(), "-S"))
        self.assertNotIn("emptied", plan(trbe_machine()))

    def test_timestamps_are_paced_or_their_cost_is_told(self) -> None:
        paced, dense = trbe_machine(), etr_server()
        for terms, level in ("timestamp", 10), ("timestamp=1", 1), ("timestamp=0", 0):
            self.assertEqual(events(paced, "-e", f"cs_etm/{terms}/u")[0][2][0] >> 4 & 15, level)
        self.assertIn("3 to 5 times larger", plan(dense))
        for text in (plan(paced), plan(dense, "--per-thread"),
                     plan(dense, "-e", "cs_etm/timestamp=0/u")):
            self.assertNotIn("times larger", text)

    def test_threads_with_buffers_of_their_own_cannot_share_a_sink(self) -> None:
        ended = threading.Event()
        threading.Thread(target=ended.wait).start()
        self.addCleanup(ended.set)
        ours = str(os.getpid())
        self.assertRegex(plan(etr_server(), "--per-thread", "-p", ours, status=2),
                         "cannot record [0-9]+ threads through tmc_etr0")
        self.assertIn("event cs_etm", plan(etr_server(), "--per-thread", "-t", ours))
        self.assertIn("event cs_etm", plan(trbe_machine(), "--per-thread", "-p", ours))
        self.assertNotIn("--per-thread", plan(etr_server(), "-e", "cs_etm/contextid=0/u"))

    def test_a_sink_that_is_held_through_sysfs(self) -> None:
        tree = etr_server()
        tree.connect("stm0", "funnel0")
        tree.write(f"{DEVICES}/tmc_etr0/enable_sink", "1")
        self.assertIn("event cs_etm", plan(tree))
        tree.write(f"{DEVICES}/stm0/enable_source", "1")
        self.assertRegex(plan(tree, status=1), "tmc_etr0 is in use .*/stm0/enable_source")
        tree.write(f"{DEVICES}/etm2/enable_source", "1")
        self.assertIn("etm2 is in use", plan(tree, "-e", "cs_etm/@tmc_etf0/u", status=1))

    def test_cpus_without_a_valid_trace_id_are_left_out(self) -> None:
        tree = etr_server(80)
        for release in "5.10.0-8-arm64", "6.2.16":
            tree.write("proc/sys/kernel/osrelease", release)
            self.assertRegex(plan(tree), "CPU 48-79 will be missing: .*trace id.*taskset -c 0-47")
        self.assertIn("cannot trace CPU 50", plan(tree, "-C", "50", status=1))
        for release in "6.3.0-rc1", "6.12.4":
            tree.write("proc/sys/kernel/osrelease", release)
            self.assertEqual(events(tree)[0][0], "0-79")

    def test_aliases_and_presets(self) -> None:
        tree = etr_server()
        tree.add_pmu("cs_etm", ETM_TYPE, {"preset": "config:0-3", "configid": "config2:32-63"})
        tree.write(f"{PMUS}/cs_etm/events/autofdo", "configid=0xa7c3dddd")
        self.assertEqual(events(tree, "-e", "cs_etm/autofdo,preset=3,timestamp=0/u")[0][2],
                         [3 | 1 << 15, 0, 0xA7C3DDDD << 32 | sink_id("tmc_etr0"), 0])
        self.assertIn("name one", plan(tree, "-e", "cs_etm/preset=3/u", status=2))
        self.assertIn("it has autofdo, ", plan(tree, "-e", "cs_etm/autofd/u", status=2))
        tree.add_pmu("armv8", 8, {"event": "config:0-15", "long": "config1:0"})
        tree.write(f"{PMUS}/armv8/events/l1d_cache", "event=0x0004,long")
        self.assertEqual(events(tree, "-e", "armv8/l1d_cache/u"), [("0-7", 8, [4, 1, 0, 0])])

    def test_tracepoints_that_resume_and_pause_the_trace(self) -> None:
        tree = trbe_machine()
        for number, name in enumerate(("sys_enter_read", "sys_exit_read"), 700):
            tree.write(f"sys/kernel/tracing/events/syscalls/{name}/id", str(number))
            tree.write(f"sys/kernel/tracing/events/syscalls/{name}/format", f"name: {name}")
        paused = "cs_etm/aux-action=start-paused/k"
        resume = "syscalls:sys_enter_read/aux-action=resume,period=2/"
        chosen = "-e", f"{resume},syscalls:sys_exit_read/aux-action=pause/", "-e", paused
        self.assertEqual([(number, words[0]) for _, number, words in events(tree, *chosen)[1:]],
                         [(2, 700), (2, 701)])
        self.assertEqual(re.findall("aux-action: (.*)", plan(tree, *chosen)),
                         ["start-paused", "resume", "pause"])
        for message, event in (
            ("would never trace", paused), ("cs_etm, which is not recorded", resume),
            ("start-paused is for cs_etm", "cs_etm/aux-action=pause/"),
            ("can be start-paused, pause or resume", "cs_etm/aux-action=1/"),
            ("no tracepoint syscalls:none", "syscalls:none"),
        ):
            self.assertIn(message, plan(tree, "-e", event, status=2))

    def test_spe_samples_loads_and_stores_on_each_type_of_core(self) -> None:
        tree = big_little()
        tree.add_spe(0, "0-3")
        tree.add_spe(1, "4-5")
        config = [1 | 1 << 16 | 3 << 33, 0, 0, 0]
        self.assertEqual(
            events(tree, "-e", "arm_spe//u"), [("0-3", 20, config), ("4-5", 21, config)]
        )
        self.assertEqual(events(tree, "-e", "arm_spe_1/load_filter,min_latency=30,jitter=0/u"),
                         [("4-5", 21, [1 | 1 << 33, 0, 30, 0])])

    def test_wrong_usage(self) -> None:
        tree = etr_server()
        for message, *arguments in (
            ("no term 'cyc' in this kernel; it has branch_broadcast, cc_", "-e", "cs_etm/cyc/"),
            ("above the limit of 4095", "-e", "cs_etm/cycacc,cc_threshold=4096/"),
            ("add cycacc", "-e", "cs_etm/cc_threshold=4/"),
            ("there are: @tmc_etf0 @tmc_etr0", "-e", "cs_etm/@etr/"),
            ("one of them at a time", "-e", "cs_etm//u,arm_spe//u"),
            ("CPU 8 is not online", "-C", "7-8"),
            ("no list of CPUs", "-C", "3-1"),
        ):
            self.assertIn(message, plan(tree, *arguments, status=2))


class Filters(unittest.TestCase):
    def test_a_function_of_a_pie_becomes_a_file_offset(self) -> None:
        program = build("played.c")
        offset = next(symbol.offset for symbol in symbols(str(program)) if symbol.name == "second")
        self.assertIn(f"filter: filter {offset:#x}/0xc@{program}\n",
                      plan(etr_server(), "--filter", f"filter second @ {program}"))

    def test_kernel_functions(self) -> None:
        tree = etr_server()
        tree.write("proc/kallsyms", KALLSYMS)
        for text, expected in {
            "filter schedule": "filter 0xffff800080010200/0x60",
            "filter twice #2, filter first": "filter 0xffff800080010260/0xa0,"
                                             "filter 0xffff80007a000000/0x80",
            "filter schedule_tail / schedule": "filter 0xffff800080010180/0xe0",
            "start schedule stop second #1": "start 0xffff800080010200,stop 0xffff80007a000080",
            "filter * @ [mine]": "filter 0xffff80007a000000/0xc0",
            "filter * @ /not/here/my-other.ko.xz": "filter 0xffff80007a000200/0x100",
            "filter second @ mine.ko": "filter 0xffff80007a000080/0x40",
        }.items():
            self.assertIn(f"filter: {expected}\n",
                          plan(tree, "-a", "-e", "cs_etm//k", "--filter", text))
        for name, message in ("twice", "2 functions called"), ("mine", "no address for 'mine'"), (
                "* @ absent.ko", "no function of the module 'absent'"):
            self.assertIn(message, plan(tree, "-e", "cs_etm//k", "--filter", f"filter {name}",
                                        status=2))

    def test_a_watchpoint_takes_a_kernel_symbol(self) -> None:
        tree = etr_server()
        tree.write("proc/kallsyms", KALLSYMS)
        for text, address, length in (("total_forks/8:w", 0xffff800080020008, 8),
                                      ("mine_count+4", 0xffff80007a0000c4, 4)):
            self.assertEqual(events(tree, "-a", "-e", "mem:" + text)[0][2][1:3], [address, length])
        for name, count in ("twice", 2), ("absent", 0):
            self.assertIn(f"gives {count} addresses for '{name}'",
                          plan(tree, "-a", "-e", "mem:" + name, status=2))

    def test_refusals(self) -> None:
        tree, program = big_little(), build("played.c")
        one = f"filter first @ {program}"
        link = scratch() / "link"
        link.symlink_to(shutil.copy(program, scratch() / "a b"))
        for message, *arguments in (
            ("cannot be CPU-wide", "-a", "--filter", one),
            ("need 6 address comparators, and the trace unit has 4", *["--filter", one] * 3),
            ("cannot mix", "--filter", f"{one}, stop second @ {program}"),
            ("end the event with /u", "-e", "cs_etm//k", "--filter", one),
            ("end the event with /k", "--filter", "filter 0xffff800080010000 / 16"),
            ("a path with a space", "--filter", f"filter first @ {link}"),
        ):
            self.assertIn(message, plan(tree, *arguments, status=2))
