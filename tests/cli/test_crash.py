"""`sightline crash`, on programs that know where they crash, and on those that do not crash."""

import functools
import re
import unittest
from dataclasses import replace
from pathlib import Path

from tests.support import etm
from tests.support.emulate import PROGRAMS, build
from tests.support.golang import build_go
from tests.support.harness import Argument, Json, corpus, need_tool, run, run_json, scratch
from tests.support.kernel_cases import BASE, Cpu, Kernel
from tests.support.perfdata import AUX_RAW, PerfData
from tests.support.work import work

AUX_TRUNCATED = 1
FLAGS = ("-fstack-protector-explicit",)


@functools.cache
def recorded(program: Path, how: str, *options: Argument) -> Path:
    need_tool("qemu-aarch64")
    path = scratch() / "perf.data"
    run("record", "--emulate", "-o", path, *options, "--", program, how, cwd=path.parent)
    return path


def crashed(how: str, *options: Argument) -> Path:
    return recorded(build("crashes.c", *FLAGS), how, *options)


def crashes(path: Path, *options: Argument) -> list[Json]:
    rows: list[Json] = run_json("crash", "-i", path, *options)["rows"]
    return rows


def line(remark: str) -> str:
    lines = (PROGRAMS / "crashes.c").read_text().splitlines()
    (number,) = (n for n, text in enumerate(lines, 1) if text.endswith(f"/* {remark} */"))
    return f"{PROGRAMS / 'crashes.c'}:{number}"


def places(stack: list[Json]) -> list[tuple[str, str]]:
    return [(frame["symbol"], frame["srcline"]) for frame in stack]


def own(stack: list[Json]) -> list[str]:
    return [frame["symbol"] for frame in stack if "crashes.c" in (frame["srcline"] or "")]


def notice(command: str, path: Path, *options: Argument) -> str | None:
    found = re.search("^crash: (.*);", run(command, "-i", path, *options).stdout, re.MULTILINE)
    return found[1] if found else None


class Programs(unittest.TestCase):
    def crash(self, how: str, kind: str, *options: Argument, target: str | None = None) -> Json:
        (crash,) = crashes(crashed(how, *options))
        self.assertEqual((crash["kind"], crash["target"], crash["doubt"], crash["comm"]),
                         (kind, target, None, "crashes"))
        self.assertEqual(crash["ran_handler"], how.startswith("handler"))
        return crash

    def test_a_null_access(self) -> None:
        crash = self.crash("null", "data_fault")
        self.assertEqual(places(crash["stack"][:4]),
                         [("poke", line("poke")), ("store", line("store")),
                          ("crash", line("crash")), ("main", line("main"))])
        self.assertEqual([frame["kind"] for frame in crash["stack"][:2]], ["inlined", "function"])
        self.assertEqual(crash["stack"][-1]["symbol"], "_start")
        calls = [(call["callee"], call["returned"]) for call in crash["calls"]
                 for _ in range(call["count"])]
        self.assertEqual(calls[-6:], [("store", False), *[("step", True)] * 5])
        self.assertEqual((crash["lines"][-1]["srcline"], crash["lines"][-1]["source"]),
                         (line("poke"), "*where = 1; /* poke */"))

    def test_the_last_calls_have_the_tail_calls_that_the_stack_lacks(self) -> None:
        crash = self.crash("tail", "data_fault")
        self.assertEqual(own(crash["stack"]), ["poke", "store", "crash", "main"])
        self.assertEqual([(call["symbol"], call["callee"], call["returned"])
                          for call in crash["calls"] if call["symbol"] != "store"][-4:],
                         [("crash", "hand_over", False), ("hand_over", "relay", True),
                          ("relay", "step", True), ("hand_over", "store", False)])

    def test_the_c_library_is_filtered_out_or_missing(self) -> None:
        program = build("crashes.c", *FLAGS)
        for how, kind, callee in (("null", "data_fault", "step"), ("abort", "abort", "abort"),
                                  ("canary", "stack_smash", "__stack_chk_fail")):
            for found in (crashes(crashed(how, "--filter", f"filter * @ {program}")),
                          crashes(crashed(how), "--symfs", scratch(), "--code", program)):
                self.assertEqual([(row["kind"], own(row["stack"])[-1], row["calls"][-1]["callee"])
                                  for row in found], [(kind, "main", callee)])

    def test_calls_that_leave_a_filter_have_their_callees_and_returns(self) -> None:
        crash = self.crash("null", "data_fault", "--filter",
                           f"filter store @ {build('crashes.c', *FLAGS)}")
        self.assertEqual([(call["callee"], call["returned"]) for call in crash["calls"]
                          for _ in range(call["count"])], [("step", True)] * 5)

    def test_an_exit_that_the_trace_does_not_show_is_not_called_a_kill(self) -> None:
        filtered = crashed("well", "--filter", f"filter * @ {build('crashes.c', *FLAGS)}")
        for result in (run_json("crash", "-i", filtered),
                       run_json("crash", "-i", crashed("well"), "--symfs", scratch())):
            self.assertEqual((result["rows"], [row["state"] for row in result["threads"]]),
                             ([], ["ended"]))

    def test_every_shape_of_trace_gives_the_same(self) -> None:
        for options in (("--per-thread",), ("--ete", "-e", "cs_etm/retstack,maxspec=20/u"),
                        ("-a", "--time-slice", "3000", "-e", "cs_etm/@tmc_etr0,timestamp=1/u")):
            for how, kind in ("handler", "data_fault"), ("smash", "stack_smash"):
                with self.subTest(options=options, how=how):
                    (crash,), (plain,) = crashes(crashed(how, *options)), crashes(crashed(how))
                    self.assertEqual(crash["kind"], kind)
                    for part in "stack", "calls", "lines":
                        self.assertEqual(places(crash[part]), places(plain[part]))

    def test_a_smashed_stack_is_shown_as_it_was(self) -> None:
        # A branch ignores the top byte of its target.
        crash = self.crash("smash", "stack_smash", target="0x40404040404040")
        self.assertEqual(places(crash["stack"][:3]), [("victim", line("victim")),
                                                      ("crash", line("smash")),
                                                      ("main", line("main"))])
        self.assertEqual([call["callee"] for call in crash["calls"][-3:]],
                         ["victim", "overrun", "fill"])
        self.assertIn((line("fill"), 64),
                      [(row["srcline"], row["count"]) for row in crash["lines"]])

    def test_the_stack_protector(self) -> None:
        crash = self.crash("canary", "stack_smash")
        self.assertEqual(own(crash["stack"]), ["guarded", "crash", "main"])
        self.assertEqual([call["callee"] for call in crash["calls"][-2:]],
                         ["fill", "__stack_chk_fail"])

    def test_wild_calls(self) -> None:
        for how, target in (("wild", "0x4141414140"), ("misaligned", "0x4141414140"),
                            ("null_call", "0x0")):
            crash = self.crash(how, "wild_call", target=target)
            self.assertEqual(places(crash["stack"])[0], ("dispatch", line("dispatch")))
            self.assertEqual(own(crash["stack"]), ["dispatch", "crash", "main"])

    def test_abort_and_assert(self) -> None:
        for how, callee in ("abort", "abort"), ("assert", "__assert_fail"):
            crash = self.crash(how, "abort")
            self.assertIn("abort", [frame["symbol"] for frame in crash["stack"]])
            self.assertIn(("give_up", line(how)), places(crash["stack"]))
            self.assertEqual((crash["calls"][-1]["callee"], crash["lines"][-1]["srcline"]),
                             (callee, line(how)))

    def test_abort_with_no_symbols(self) -> None:
        program = build("crashes.c", *FLAGS, "-static", "-s")
        self.assertEqual([row["kind"] for row in crashes(recorded(program, "abort"))], ["abort"])

    def test_a_stack_overflow(self) -> None:
        crash = self.crash("overflow", "stack_overflow")
        names = [frame["symbol"] for frame in crash["stack"]]
        calls = sum(call["count"] for call in crash["calls"] if call["callee"] == "recurse")
        self.assertEqual(names.count("recurse") + crash["omitted_frames"], calls)
        self.assertGreater(calls, 1000)
        self.assertEqual((names[0], names.count("[deeper]"), own(crash["stack"])[-1]),
                         ("recurse", 1, "overflow"))

    def test_traps_and_signals(self) -> None:
        self.assertEqual(own(self.crash("trap", "trap")["stack"]), ["crash", "main"])
        self.assertEqual(own(self.crash("raise", "signal")["stack"]), ["crash", "main"])

    def test_a_thread_whose_handler_runs_on(self) -> None:
        for how in "handler", "handler_raises", "handler_exits", "handler_aborts":
            with self.subTest(how):
                crash = self.crash(how, "data_fault")
                self.assertNotEqual(crash["tid"], crash["pid"])
                self.assertEqual(own(crash["stack"]), ["poke", "store", "work"])
                self.assertEqual(crash["lines"][-1]["srcline"], line("poke"))
                (other,) = crash["others"]
                self.assertEqual((other["tid"], own(other["stack"])),
                                 (crash["pid"], ["in_thread", "crash", "main"]))

    def test_threads_that_die_with_it_are_no_crashes(self) -> None:
        others = self.crash("crowd", "data_fault")["others"]
        self.assertEqual([(row["state"], own(row["stack"])) for row in others],
                         [("killed", ["spin"])] * 2)

    def test_what_others_ran_while_it_slept_is_read_once(self) -> None:
        for event in "cs_etm/timestamp/u", "cs_etm//u":
            path = crashed("after_sleep", "-e", event)
            (crash,) = crashes(path, "--history", 40)
            self.assertIn("pthread_create", [call["callee"] for call in crash["calls"]])
            counts = work(path, "crashes")
            self.assertLess(counts["decoded_bytes"], 1.8 * counts["trace_bytes"])

    def test_a_child(self) -> None:
        self.assertEqual(own(self.crash("child", "data_fault")["stack"])[:2], ["poke", "store"])

    def test_with_no_crash_it_says_how_each_thread_ended(self) -> None:
        for how, endings in (("well", {("exited", "exit_group")}),
                             ("handler_jumps", {("exited", "exit"), ("exited", "exit_group")}),
                             ("crowd_killed", {("signalled", "tgkill"), ("killed", None)})):
            result = run_json("crash", "-i", crashed(how))
            self.assertEqual(result["rows"], [])
            self.assertEqual({(row["state"], row["syscall"] if row["state"] != "killed" else None)
                              for row in result["threads"]}, endings)
            self.assertIsNone(notice("report", crashed(how)))
        self.assertRegex(run("crash", "-i", crashed("well")).stdout,
                         r"No crash was found.\n\nHow each thread ended\n.*\n.* exited +exit_group")

    def test_faults_that_a_program_gets_over(self) -> None:
        self.assertEqual(crashes(recorded(build("faults.c"), "well")), [])
        self.assertEqual(crashes(recorded(build("faults.c"), "kill")), [])
        (crash,) = crashes(recorded(build("faults.c"), "crash"))
        self.assertEqual([frame["symbol"] for frame in crash["stack"][:2]], ["abandoned", "main"])

    def test_headings_mention_it(self) -> None:
        for how in "null", "handler_exits", "child":
            for command in ("report",), ("info",), ("report", "-g"):
                self.assertEqual(notice(command[0], crashed(how), *command[1:]),
                                 "a bad memory access, in crashes")

    def test_text_and_csv(self) -> None:
        text = run("crash", "-i", crashed("wild")).stdout
        self.assertRegex(text, r"\nwild_call: .*\n  thread +crashes, tid \d+.*\n"
                               r"  instruction .* in dispatch at crashes.c:\d+\n"
                               r"  target +0x4141414140\n")
        self.assertRegex(text, r" no +dispatch -> 0x4141414140\n")
        self.assertIn(',"dispatch;crash;main;',
                      run("crash", "-i", crashed("wild"), "--format", "csv").stdout)
        self.assertEqual([len(row["calls"]) for row in crashes(crashed("wild"), "--history", 2)],
                         [2])

    def test_threads_and_fast_paths_change_nothing(self) -> None:
        path = crashed("handler")
        slow = run("crash", "-i", path, "-j1", env={"SIGHTLINE_FAST_PATHS": "none"})
        self.assertEqual(slow.stdout, run("crash", "-i", path, "-j4").stdout)

    def test_go_gets_over_a_nil_pointer_or_dies_of_it(self) -> None:
        self.assertEqual(crashes(recorded(build_go("nil.go"), "")), [])
        (crash,) = crashes(recorded(build_go("nil.go", "-ldflags=-X main.dies=yes"), ""))
        self.assertEqual(crash["kind"], "abort")


class RealCaptures(unittest.TestCase):
    def test_none_has_a_crash(self) -> None:
        """One of simpleperf's has a page fault in code that its filter leaves out."""
        folder = corpus("simpleperf-etm")
        paths = [ini.parent for ini in corpus().rglob("snapshot.ini")]
        paths += [folder / f"perf_{name}.data" for name in ("etm", "for_small_binary", "kernel")]
        self.assertGreater(len(paths), 30)
        for path in paths:
            with self.subTest(path.name):
                self.assertEqual(crashes(path, "--symfs", folder / "symfs"), [])
                self.assertIsNone(notice("report", path, "--symfs", folder / "symfs"))


CODE = """
main:       nop
            bl work
            mov x8, #94
            svc #0
  gone:     b main
work:       nop
  load:     ldr x0, [x1]
  loaded:   ret
handler:    nop
            ret
trampoline: mov x8, #139
            svc #0
  returned: ret
thrower:    mov x8, #94
            svc #0
  thrown:   ret
callback:   nop
  store:    str x0, [x1]
            ret
"""


class AsABoardTracesIt(unittest.TestCase):
    """Only user code is traced, and every page fault shows, as with `perf record -e cs_etm//u`."""

    def setUp(self) -> None:
        self.code = Kernel(CODE)

    @staticmethod
    def leave(cpu: Cpu, exception: str) -> Cpu:
        cpu.trace.exception(etm.EXCEPTIONS[exception])
        cpu.trace.address(cpu.at)
        return cpu

    def fault(self, tid: int = 1000) -> Cpu:
        return self.leave(self.code.start("main", 0, tid).run("load"), "data_fault")

    def result(self, *, exits: bool = True, flags: int = 0, delay_ns: int = 0) -> Json:
        data = PerfData([replace(cpu.trace.unit, cpu=number, trace_id=0x10 + number)
                         for number, cpu in enumerate(self.code.cpus)])
        data.comm("case", is_exec=True)
        data.mmap(str(self.code.code.elf), BASE, len(self.code.code.data),
                  self.code.code.file_offset())
        data.fork(1000, 1001)
        for data.cpu, cpu in enumerate(self.code.cpus):
            data.tid = cpu.context.context_id or 0
            data.trace(bytes(cpu.trace.data), flags=AUX_RAW | flags)
        data.time_ns += delay_ns
        for data.tid in (1001, 1000) * exits:
            data.exit()
        return run_json("crash", "-i", data.write(scratch() / "perf.data"))

    def test_a_fault_before_the_record_of_an_exit(self) -> None:
        self.leave(self.fault().resume("load", 0), "data_fault")
        (crash,) = self.result()["rows"]
        self.assertEqual(([frame["symbol"] for frame in crash["stack"]], crash["doubt"]),
                         (["work", "main"], None))
        self.assertEqual(int(crash["stack"][0]["address"], 16), self.code.address("load"))
        self.assertIn("a second later", self.result(delay_ns=2 * 10**9)["rows"][0]["doubt"])

    def test_a_page_fault_that_was_served(self) -> None:
        self.leave(self.fault().resume("load", 0).run("loaded"), "irq")
        self.assertEqual(self.result()["rows"], [])

    def test_an_interrupt_just_after_it_was_served(self) -> None:
        self.leave(self.fault().resume("load", 0), "irq")
        self.assertEqual(self.result()["rows"], [])

    def test_the_recording_ends_in_a_page_fault(self) -> None:
        self.fault()
        result = self.result(exits=False)
        self.assertEqual((result["rows"], result["threads"][0]["state"]), ([], "running"))

    def test_the_buffer_fills_at_a_page_fault(self) -> None:
        self.fault()
        self.assertEqual(self.result(flags=AUX_TRUNCATED)["rows"], [])

    def test_another_thread_exits_during_a_page_fault(self) -> None:
        self.fault(1001)
        self.leave(self.code.start("main", 0).run("gone"), "call")
        self.assertEqual(self.result()["rows"], [])

    def test_of_two_faults_either_may_be_the_fatal_one(self) -> None:
        self.fault(1000)
        self.fault(1001)
        self.assertEqual(["several threads" in row["doubt"] for row in self.result()["rows"]],
                         [True, True])

    def page_in_filtered_code(self) -> Cpu:
        return self.leave(self.code.start("main", 0).run("work"), "instruction_fault")

    def test_a_call_out_of_a_filter_faults_and_the_program_exits_there(self) -> None:
        self.page_in_filtered_code()
        result = self.result()
        self.assertEqual((result["rows"], result["threads"][0]["state"]), ([], "ended"))

    def test_code_that_is_called_back_after_such_a_fault_has_its_own_crash(self) -> None:
        self.leave(self.page_in_filtered_code().resume("callback", 0).run("store"), "data_fault")
        (crash,) = self.result()["rows"]
        self.assertEqual((crash["kind"], crash["stack"][0]["symbol"], crash["ran_handler"]),
                         ("data_fault", "callback", False))

    def handle(self) -> Cpu:
        cpu = self.fault().resume("handler", 0)
        cpu.returns.append(self.code.address("trampoline"))
        return self.leave(cpu.run("returned"), "call")

    def test_a_handler_sends_the_thread_elsewhere_as_a_jvm_does(self) -> None:
        self.leave(self.handle().resume("thrower", 0).run("thrown"), "call")
        self.assertEqual(self.result()["rows"], [])

    def test_the_fault_comes_again_after_its_handler(self) -> None:
        self.leave(self.handle().resume("load", 0), "data_fault")
        (crash,) = self.result()["rows"]
        self.assertEqual(([call["callee"] for call in crash["calls"]], crash["ran_handler"]),
                         (["work"], True))
