"""`sightline replay` in stock gdb, held against gdb on the live program and the emulator's log."""

import functools
import os
import random
import re
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

from tests.support import emulate
from tests.support.emulate import Recording, build, record
from tests.support.harness import (BUILD, SIGHTLINE, Argument, Json, environment, gap_counts,
                                   run, run_tool, scratch, version_of)
from tests.support.plugins import libraries
from tests.support.replay import PC, Stop, debug_live, exchange, framed, replay, stub
from tests.support.subjects import KERNEL, subject

WALK_COMMANDS = 500
MILESTONES = 18
# It saves most of the packets.
READ_CODE_FROM_FILES = "set trust-readonly-sections on"
TO_MAIN = ["tbreak main", "reverse-continue"]


@functools.cache
def stepped(*flags: str) -> Path:
    library = build("stepped_library.c", *flags, "-shared", "-fPIC", "-Wl,-soname,libstepped.so",
                    name="libstepped.so")
    program = build("stepped.c", *flags, str(library), "-Wl,-rpath,$ORIGIN", "-Wl,-z,lazy")
    shutil.copy(library, program.parent)
    return program


@functools.cache
def recorded(*flags: str) -> Recording:
    return record([stepped(*flags), 40])


def line_of(text: str, source: str = "stepped.c") -> int:
    lines = (emulate.PROGRAMS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


def entry_of(recording: Recording, function: str) -> emulate.Instruction:
    """As the log has it."""
    return min((each for each in recording.log.instructions if each.place.path and
                emulate.function_at(each.place.path, each.place.offset) == function),
               key=lambda each: each.place.address)


def shown(stop: Stop) -> list[tuple[str, int, int]]:
    """Files may lie elsewhere in another run, but at the same place in a page."""
    return [(frame.function, frame.line, frame.pc % 4096) for frame in stop.frames]


def instant(stop: Stop) -> tuple[int, ...]:
    """What does not depend on how many inlined frames gdb has chosen to enter."""
    return stop.sp, *dict.fromkeys(frame.pc for frame in stop.frames)


class Walks(unittest.TestCase):
    def check(self, seed: int, *flags: str) -> None:
        walk = random.Random(seed).choices(["step", "next", "stepi"], [5, 2, 3], k=WALK_COMMANDS)
        live = debug_live([stepped(*flags), 40],
                          [READ_CODE_FROM_FILES, "tbreak main", "continue", *walk])[2:]
        undo = [f"retrace {number + 2} {walk[number]}" for number in reversed(range(len(walk)))]
        stops = replay(recorded(*flags).path, [READ_CODE_FROM_FILES, *TO_MAIN, *walk, *undo])[2:]
        forwards, backwards = stops[:len(live)], stops[len(live):]
        for number, (ours, theirs) in enumerate(zip(forwards, live)):
            self.assertEqual(shown(ours), shown(theirs), f"at {number}: {ours}")
        self.assertLessEqual({"descend", "leaf", "twice", "with_alloca", "visit"},
                             {stop.functions[0] for stop in forwards})
        for again, first in zip(backwards, reversed(forwards[:-1]), strict=True):
            self.assertEqual(instant(again), instant(first), again)

    def test_unoptimised(self) -> None:
        self.check(1, "-O0")

    def test_optimised(self) -> None:
        self.check(2, "-O2")


class Commands(unittest.TestCase):
    def test_lines_and_calls_backwards(self) -> None:
        visiting, allocating = line_of("visit(number"), line_of("with_alloca(1")
        wanted = [
            (f"tbreak stepped.c:{visiting}", None),
            ("reverse-continue", [("one_round", visiting)]),
            # An older gdb stops at each of a line's entries in the line table.
            *[("reverse-next", [("one_round", allocating)])] *
            (2 if version_of("gdb-multiarch") < (15,) else 1),
            ("step", [("with_alloca", line_of("= alloca(")), ("one_round", allocating)]),
            ("finish", [("one_round", allocating)]),
            ("reverse-step", [("with_alloca", line_of("return room") + 1),
                              ("one_round", allocating)]),
            ("reverse-finish", [("one_round", allocating)]),
            ("tbreak twice", None),
            ("continue", [("twice", line_of("total += value")), ("leaf", line_of("= twice(")),
                          ("forward", line_of("leaf(value + 1")),
                          ("with_alloca", line_of("= forward(")), ("one_round", allocating)]),
            ("tbreak leave", None),
            ("continue", [("leave", line_of("longjmp(escape"))]),
            ("tbreak leaf", None),
            ("continue", [("leaf", line_of("= twice("))]),
        ]
        stops = replay(recorded("-O0").path, [command for command, _ in wanted])
        for stop, (_, frames) in zip(stops, wanted):
            if frames:
                self.assertEqual([frame[:2] for frame in stop.frames[:-1]], frames, stop)
                self.assertEqual(stop.functions[-1], "main")

    def test_both_ends(self) -> None:
        end, beginning, again = replay(recorded("-O0").path,
                                       ["stepi", "reverse-continue", "continue"])
        self.assertEqual(end.functions[0], "_exit")
        self.assertEqual(again.frames, end.frames)
        self.assertEqual(beginning.functions[1:], ["[unknown callers]"])
        for stop in end, beginning, again:
            self.assertRegex(stop.output, "(No more reverse-execution|end of recorded) history")

    def test_no_value_is_invented(self) -> None:
        stops = replay(recorded("-O0").path, [
            "tbreak leaf", "reverse-continue", "print greeting", "print $x0", "print $v0",
            "print total", "print value", "up", "print total = 1", "print $x0 = 1", "down",
            "finish"])
        said = {stop.command: stop.output for stop in stops}
        self.assertIn('"constant"', said["print greeting"])
        self.assertIn("<unavailable>", said["print $x0"])
        self.assertIn("<unavailable>", said["print $v0"])
        for command in "print total", "print value", "print total = 1":
            self.assertIn("Cannot access memory", said[command])
        self.assertIn("Could not write register", said["print $x0 = 1"])
        self.assertNotRegex(said["finish"], r"Value returned is \$\d+ = \d")

    def test_signed_returns_and_code_without_frame_information(self) -> None:
        bare = ("-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
        for flags in ("-mbranch-protection=standard",), bare:
            with self.subTest(flags):
                stops = replay(record([stepped("-O0", *flags), 1]).path, [
                    "tbreak visit", "reverse-continue", "tbreak leaf", "continue", "finish"])
                self.assertEqual(stops[-2].functions, ["leaf", "visit", "one_round", "main"])
                self.assertEqual(stops[-1].functions, ["visit", "one_round", "main"])

    def test_a_signal_handler_stands_on_the_leaf_that_faulted(self) -> None:
        stops = replay(record([build("faults.c")]).path, [
            *TO_MAIN, "tbreak on_fault", "continue", "finish", "tbreak retried", "continue",
            "stepi 3", "reverse-stepi 3"])
        self.assertEqual(stops[3].functions[:4], ["on_fault", "<signal>", "retried", "survive"])
        self.assertEqual(stops[4].frames, stops[3].frames[2:])
        self.assertEqual(stops[-2].frames[0].pc, stops[-3].frames[0].pc + 12)
        self.assertEqual(stops[-1].frames, stops[-3].frames)


class Files(unittest.TestCase):
    def test_libraries_that_take_turns_at_one_address(self) -> None:
        recording = record([build("reload.c", "-pthread"), "dlopen", 4, *libraries(False)])
        self.assertEqual(*(entry_of(recording, name).place.address // 4096
                           for name in ("first", "other")))
        stops = replay(recording.path, ["set breakpoint pending on", "break first", "break other",
                                        *["reverse-continue"] * 5, *["continue"] * 5])[3:]
        self.assertEqual([stop.functions[0] for stop in stops],
                         ["other", "first", "other", "first", "??",
                          "first", "other", "first", "other", "_exit"])
        self.assertEqual({stop.functions[-1] for stop in stops[:4]}, {"main"})

    def test_an_archive_and_a_debug_file(self) -> None:
        folder = Path(shutil.copytree(stepped("-O0").parent, scratch() / "bin"))
        debug = scratch() / "stepped.debug"
        run_tool("aarch64-linux-gnu-objcopy", "--only-keep-debug", "--compress-debug-sections",
                 folder / "stepped", debug)
        run_tool("aarch64-linux-gnu-strip", folder / "stepped")
        path, archive = record([folder / "stepped", 1]).path, scratch() / "archive"
        run("archive", "-i", path, "--code", debug.parent, "-o", archive)
        commands = ["tbreak visit", "reverse-continue"]
        wanted = [("visit", line_of("sum = 0", "stepped_library.c")),
                  ("one_round", line_of("visit(number")), ("main", line_of("(number + 1)"))]
        stop = replay(path, commands, "--code", debug.parent)[-1]
        self.assertEqual([frame[:2] for frame in stop.frames], wanted)
        shutil.rmtree(folder)
        debug.unlink()
        self.assertEqual([frame[:2] for frame in replay(archive, commands)[-1].frames], wanted)

    def test_names_stay_text(self) -> None:
        for name in "<a b=\"&'$#}*>", "\nshell touch x\x1b\udcff":
            with self.subTest(name):
                folder = Path(shutil.copytree(stepped("-O0").parent, scratch() / name))
                program = (folder / "stepped").rename(folder / name)
                temporary = scratch() / "a: b;'\n$(c)"
                temporary.mkdir()
                stops = replay(record([program, 1]).path,
                               ["tbreak visit", "reverse-continue", "info threads"],
                               temporary=temporary)
                self.assertEqual(stops[-1].functions, ["visit", "one_round", "main"])
                self.assertIn(name[:12].replace("\n", "\\x0a"), stops[-1].output)
                self.assertNotIn("\x1b", stops[-1].output)
                self.assertEqual(list(temporary.iterdir()), [])


class Kernels(unittest.TestCase):
    """test_kernel_files.py and test_panic_dumps.py have those that need Linux."""

    def test_a_vmlinux_and_a_compressed_module_lie_where_they_ran(self) -> None:
        _, path, *options = subject("module").options
        stop = replay(Path(str(path)), ["echo"], *options)[0]
        self.assertEqual(stop.frames[:2], (("schedule", 3, KERNEL + 4),
                                           ("in_module", 2, KERNEL + 0x1000004)))


class Gaps(unittest.TestCase):
    def test_missing_code_stops_a_run_either_way(self) -> None:
        folder = Path(shutil.copytree(stepped("-O0").parent, scratch() / "bin"))
        path = record([folder / "stepped", 1]).path
        (folder / "libstepped.so").unlink()
        visiting = line_of("visit(number")
        stops = replay(path, ["monitor gaps pass", "tbreak leave", "reverse-continue",
                              "monitor gaps stop", "reverse-continue", "reverse-stepi",
                              "monitor gaps pass", *TO_MAIN, "monitor gaps stop", "continue"])[4:]
        for stop in stops[0], stops[-1]:
            self.assertRegex(stop.output, r"a gap ends here \(missing_code\): .*libstepped.so")
        self.assertEqual(stops[0].frames[0][:2], ("one_round", visiting))
        self.assertIn("a gap follows (missing_code)", stops[1].output)
        self.assertEqual(stops[1].functions, ["leaf", "[not traced]", "one_round", "main"])
        self.assertEqual(stops[4].functions, ["main"])
        self.assertEqual(stops[-1].functions, ["forward", "[not traced]", "one_round", "main"])

    def test_lost_trace_stops_a_run_and_returns_give_the_callers_back(self) -> None:
        recording = record([stepped("-O0"), 400], "-m,16K")
        self.assertTrue(gap_counts(recording.report()))
        stops = replay(recording.path, ["tbreak one_round", "reverse-continue", "reverse-continue"])
        reason = re.search(r"a gap ends here \((\w+)\): \w", stops[-1].output)
        self.assertIn(reason and reason[1], gap_counts(recording.report()), stops[-1])
        self.assertEqual(stops[-1].functions[-1], "main")


class Crashes(unittest.TestCase):
    def test_it_opens_at_the_faulting_instruction(self) -> None:
        for way, mnemonic, functions in [
            ("null", "str", ["poke", "store", "crash", "main"]),
            ("handler_exits", "str", ["poke", "store", "work"]),
            ("smash", "ret", ["victim", "crash", "main"]),
            ("wild", "blr", ["dispatch", "crash", "main"]),
            ("abort", "svc", ["give_up", "crash", "main"]),
        ]:
            with self.subTest(way):
                path = record([build("crashes.c", "-pthread"), way]).path
                opened, _, again = replay(path, ["x/i $pc", "reverse-stepi", "continue"])
                self.assertEqual([frame.function for frame in opened.frames if frame.line],
                                 functions)
                self.assertIn(f":\t{mnemonic}", opened.output)
                self.assertEqual(instant(again), instant(opened))
                self.assertIn("sightline: the crash: ", again.output)


class Threads(unittest.TestCase):
    def test_each_has_its_stack_and_steps_alone(self) -> None:
        """With no timestamps, since modelled time does not order threads as they really ran."""
        recording = record([build("long_run.c", "-pthread"), 3, 4], "--per-thread")
        stops = replay(recording.path, [
            "break run", *["reverse-continue"] * 3, "delete", "next", "stepi", "reverse-stepi",
            "thread apply all bt", "thread 1"])
        self.assertEqual(len({stop.tid for stop in [*stops[1:4], stops[9]]}), 4)
        self.assertEqual({stop.functions[0] for stop in stops[1:8]}, {"run"})
        self.assertEqual({stop.tid for stop in stops[3:8]}, {stops[3].tid})
        self.assertNotEqual(stops[6].frames, stops[5].frames)
        self.assertEqual(stops[7].frames, stops[5].frames)
        self.assertEqual(len(re.findall(r"^Thread \d .*\n#0 ", stops[8].output, re.MULTILINE)), 4)
        self.assertEqual(stops[9].tid, entry_of(recording, "main").place.pid)

    @staticmethod
    def hits(path: Path, address: int, fast_paths: str = "") -> tuple[list[str], list[str]]:
        """The thread and the registers at each, going backwards and then forwards."""
        backwards, forwards = [], []
        with stub(path, fast_paths=fast_paths) as target:
            target.ask(f"Z0,{address:x},4")
            while "swbreak" in (reply := target.ask("bc")):
                backwards.append(reply + target.ask("g"))
            while "swbreak" in (reply := target.ask("vCont;c")):
                forwards.append(reply + target.ask("g"))
                target.ask("vCont;s")
        return backwards, forwards

    def test_every_hit_is_found_from_checkpoints_in_both_directions(self) -> None:
        shapes: list[list[Argument]] = [
            ["--per-thread"], ["-a", "--time-slice", 300_000, "-e", "cs_etm/@tmc_etr0,timestamp/u"]]
        for options in shapes:
            with self.subTest(options):
                recording = record([build("long_run.c", "-pthread"), 3, 30], *options)
                entry = entry_of(recording, "getppid")
                backwards, forwards = self.hits(recording.path, entry.place.address)
                self.assertEqual(self.hits(recording.path, entry.place.address, "-paths"),
                                 (backwards, forwards))
                self.assertEqual(len(backwards), entry.count)
                self.assertEqual(forwards, backwards[::-1])
                self.assertEqual(len(set(forwards)), 3)


@functools.cache
def milestones() -> Path:
    """So long that its chunks have been joined."""
    path = scratch() / "perf.data"
    run("record", "--emulate", "-o", path, "--", build("milestones.c", "-static"), MILESTONES)
    return path


def address_of(function: str) -> int:
    listing = run_tool("aarch64-linux-gnu-nm", build("milestones.c", "-static")).stdout
    return next(int(line.split()[0], 16) for line in listing.splitlines()
                if line.endswith(f" {function}"))


class LongTrace(unittest.TestCase):
    def test_stacks_are_right_far_from_the_start(self) -> None:
        stops = replay(milestones(), ["break milestone", *["reverse-continue"] * MILESTONES])[1:]
        self.assertEqual([stop.functions for stop in stops],
                         [["milestone", *["descend"] * depth, "main"]
                          for depth in range(MILESTONES, 0, -1)])

    def test_a_search_decodes_only_where_a_breakpoint_may_be(self) -> None:
        def work(*packets: str) -> Json:
            return run_tool(BUILD / "tests" / "work", milestones(), "replay",
                            stdin=b"".join(map(framed, packets))).json()

        opening, searching = work(), work(f"Z0,{address_of('main'):x},4", "bc")
        self.assertIn(searching["decoded_bytes"] - opening["decoded_bytes"],
                      range(1, opening["trace_bytes"] // 4))

    def test_ctrl_c_ends_a_search_where_it_began(self) -> None:
        # The summaries take these for the addresses of the loop.
        aliases = [framed(f"Z0,{address_of('descend') + (1 << 40) + 4 * index:x},4")
                   for index in range(16)]
        answers = exchange(milestones(), b"".join(
            [*aliases, framed("g"), framed("bc"), b"\x03", framed("g")])).split(b"+")
        self.assertTrue(answers[-2].startswith(b"$T02"), answers[-2])
        self.assertEqual(answers[-1], answers[-3])


class Protocol(unittest.TestCase):
    def test_damaged_packets(self) -> None:
        ok, refused = b"+" + framed("OK"), b"+" + framed("E01")
        for sent, wanted in [
            (b"$Hg0#00" + framed("Hg0"), b"-" + ok),
            (b"$Hg0#zz\x00\xff\x03junk$cut" + framed("Hg0"), b"-" + ok),
            (framed("Hg0") + b"-", ok + framed("OK")),
            (framed("m" * 100_000) + framed("Hg0"), refused + ok),
            (framed("QStartNoAckMode") + b"$Hg0#00-", ok + framed("E01")),
            (framed("") + framed("qNothing") + framed("qXfer:" + "x" * 99), b"+$#00" * 3),
            (framed("Hg0") + b"$Hg0#", ok),
            (framed("D") + framed("Hg0"), ok),
        ]:
            with self.subTest(sent[:40]):
                self.assertEqual(exchange(recorded("-O0").path, sent), wanted)

    def test_wrong_arguments_are_refused_and_change_nothing(self) -> None:
        with stub(recorded("-O0").path) as target:
            pc = target.register(PC)
            for packet in ["m", "m0,4", "m,4", f"m{pc:x}", f"m1{pc:016x},4", f"m{pc:x},4,",
                           "mffffffffffffffff,ffffffffffffffff", "Z0", "Z0,", "Z2,1000,8",
                           "Hg", "Hg7fffffff", "Hc-2", "T0", "vCont;", "vCont;r5", "vCont;c;",
                           "vCont;s:7ffffff", "bs5", "c1000", "C", "g0", "G00", "P20=00",
                           f"M{pc:x},1:00", "qXfer:threads:read::", "qXfer:threads:read::0"]:
                self.assertEqual(target.ask(packet), "E01", packet)
            self.assertEqual(target.ask("qXfer:threads:read::ffffffffffffffff,ffff"), "l")
            self.assertTrue(target.ask(f"m{pc:x},ffffffffffffffff").startswith("010000d4"))
            self.assertEqual(target.register(PC), pc)

    def test_random_packets_each_get_a_reply(self) -> None:
        chance = random.Random(3)
        words = ["m", "g", "Z0,", "z0,", "vCont;", "r", "s", "c", "bs", "bc", "Hg", "Hc", "T", ",",
                 ":", ";", "-1", "0", "4", "55000008", "f" * 16, "57ab00000000", "57effffefff", "?",
                 "qXfer:", "threads", "auxv", ":read:", "qRcmd,", "67", "\0", "\xff"]
        packets = ["".join(chance.choices(words, k=chance.randint(1, 6))) for _ in range(3000)]
        answers = exchange(recorded("-O0").path, b"".join(map(framed, packets)))
        self.assertEqual(answers.count(b"+$"), len(packets))

    def test_the_bare_stub_serves_a_gdb_that_has_the_program(self) -> None:
        output = run_tool(
            "gdb-multiarch", "-nx", "-batch", stepped("-O2"), "-ex", "set remotetimeout 1000",
            "-ex", f"target remote | '{SIGHTLINE}' replay --stdio -i '{recorded('-O2').path}'",
            "-ex", "break visit", "-ex", "reverse-continue", "-ex", "bt").stdout
        self.assertRegex(output, r"#0 .*visit .*\n#1 .* one_round .*\n#2 .* main ")


class Usage(unittest.TestCase):
    def test_errors_name_their_cause(self) -> None:
        path = recorded("-O0").path
        cases: list[tuple[list[Argument], int, str]] = [
            (["--gdb", scratch() / "absent"], 1, "install gdb-multiarch"),
            (["--gdb", "false"], 1, "at the end of the trace"),
            (["--stdio", "--pid", 4194305], 1, "process 4194305 ran no"),
            (["--stdio", "--", "-batch"], 2, "--stdio starts no gdb"),
            (["--format", "json"], 2, "no --format"),
        ]
        for options, status, words in cases:
            self.assertIn(words, run("replay", "-i", path, *options, status=status).stderr)

    def test_a_signal_leaves_no_folder(self) -> None:
        temporary = scratch()
        with subprocess.Popen([SIGHTLINE, "replay", "--stdio", "-i", recorded("-O0").path],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              stderr=subprocess.DEVNULL,
                              env=environment({"TMPDIR": str(temporary)})) as process:
            assert process.stdin and process.stdout
            os.write(process.stdin.fileno(), framed("Hg0"))
            self.assertEqual(process.stdout.read(4), b"+$OK")
            self.assertEqual(len(list(temporary.iterdir())), 1)
            process.terminate()
            self.assertEqual(process.wait(), -signal.SIGTERM)
        self.assertEqual(list(temporary.iterdir()), [])
