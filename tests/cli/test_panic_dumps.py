"""A sink's bytes after a kernel panic, against the recording that they were taken from."""

import functools
import re
import shutil
import unittest
from collections import Counter
from pathlib import Path

from tests.support.etm import write_snapshot
from tests.support.harness import Argument, Json, gap_counts, run, run_json, scratch
from tests.support.kernel_files import KERNEL, Kernel
from tests.support.lookup import put
from tests.support.panics import ROUNDS, crash_device, module_panic, ring_memory
from tests.support.perfdata import Unit
from tests.support.replay import replay

SINK_BYTES = 256 << 10


@functools.cache
def wrapped() -> Path:
    return crash_device(module_panic().trace, SINK_BYTES)


def read(command: str, *options: Argument, dump: Path | None = None) -> Json:
    return run_json(command, "-i", dump or wrapped(), *module_panic().options(), *options)


def refusal(*options: Argument, status: int = 1) -> str:
    return run("report", "-i", wrapped(), "--registers", module_panic().registers, *options,
               status=status).stderr


def facts(output: Json, name: str) -> list[str]:
    return [fact["value"] for fact in output["facts"] if fact["name"] == name]


def logged(pattern: str) -> str:
    found = re.search(pattern, module_panic().console.read_text())
    assert found, pattern
    return found[1]


def stext() -> int:
    """The Image has a header of 64 KiB before it."""
    return int(logged(r"Offset: (\w+)"), 16) + int(logged(r"Offset: \w+ from (\w+)"), 16) + 0x10000


def placed_module(how: str) -> list[str]:
    return [f"{module_panic().module}@{logged(r'Live (0x[0-9a-f]+)')}, {how}"]


def log_of(text: str) -> Path:
    return put(scratch() / "console.log", text.encode())


def oops_only() -> str:
    """What a serial console shows: no line of /proc/modules."""
    return module_panic().console.read_text().partition("\n")[2]


def kernel_counts(output: Json) -> Counter[tuple[str, str, int, int]]:
    return Counter({(Path(row["dso"]).name, row["symbol"], row["tid"], row["cpu"]):
                    row["instructions"] for row in output["rows"]
                    if row["dso"] == KERNEL or row["dso"].endswith(".ko")})


class Decoding(unittest.TestCase):
    def test_a_whole_sink_counts_as_the_recording_does(self) -> None:
        panic, keys = module_panic(), ("--sort", "dso,symbol,tid,cpu")
        wanted = kernel_counts(panic.recording.report(*keys))
        found = kernel_counts(read("report", *keys, "--code", panic.module.parent,
                                   dump=crash_device(panic.trace, len(panic.trace))))
        self.assertGreater(len({key[2] for key in wanted}), 3)
        self.assertLess(((wanted - found) + (found - wanted)).total(), wanted.total() * 0.005)
        in_module = {key: count for key, count in found.items() if key[0] == "oops.ko"}
        self.assertGreaterEqual({key[1] for key in in_module},
                                {"oops_round", "oops_store", "oops_write"})
        self.assertEqual(in_module, {key: wanted[key] for key in in_module})

    def test_a_wrapped_sink_with_its_log(self) -> None:
        panic = module_panic()
        output = read("report", "--sort", "comm,tid,cpu,symbol", "--dsos", "oops.ko",
                      "--console-log", panic.console, "--elf", panic.module)
        row, = (row for row in output["rows"] if row["symbol"] == "oops_round")
        self.assertEqual((row["comm"], row["tid"], row["cpu"]),
                         (logged(r"Comm: (\w+)"), int(logged(r"PID: (\d+)")),
                          int(logged(r"CPU: (\d+)"))))
        self.assertEqual(row["instructions"] % ROUNDS, 0)
        self.assertEqual(gap_counts(output).keys(), {"no_sync", "unmapped", "ambiguous"})

    def test_a_ring_is_unrolled_by_its_write_pointer(self) -> None:
        panic = module_panic()
        memory, pointer = ring_memory(panic.trace, SINK_BYTES)
        registers = f"{panic.registers},RWP={0x80000000 + pointer:#x},DBA=0x80000000"
        oldest_first = put(scratch() / "sink.bin", panic.trace[-SINK_BYTES:])
        self.assertEqual(read("report", "--registers", registers, dump=memory)["rows"],
                         read("report", dump=oldest_first)["rows"])
        self.assertIn("add the sink's RWP", " ".join(
            gap["message"] for gap in read("report", dump=memory)["ledger"]["gaps"]))
        self.assertIn("RWP less DBA is", refusal("--registers", registers.partition(",DBA")[0]))

    def test_what_follows_the_pointer_is_stale_if_the_sink_did_not_fill(self) -> None:
        registers = module_panic().registers + ",RWP=65536,STS=4"
        output = run_json("info", "-i", wrapped(), "--registers", registers)
        self.assertEqual(output["ledger"]["trace_bytes"], 65536)

    def test_a_snapshot_takes_the_same_files(self) -> None:
        panic = module_panic()
        cpu = int(logged(r"CPU: (\d+)"))
        unit = Unit(trace_id=0x10 + 2 * cpu, configr=0x841, idr1=0x4100f400, idr2=0x10000488)
        snapshot = write_snapshot(scratch(), unit, wrapped().read_bytes(), {}, framed=True)
        options: list[Argument] = ["--sort", "comm,tid,symbol", "--console-log", panic.console,
                                   "--elf", panic.module, "--dsos", "oops.ko"]
        found, wanted = ([{**row, "share": None} for row in output["rows"]] for output in (
            run_json("report", "-i", snapshot, *Kernel("6.1").options(), *options),
            read("report", *options)))
        self.assertGreater(len(found), 2)
        self.assertEqual(found, wanted)

    def test_an_archive_keeps_the_log_and_the_module(self) -> None:
        panic, folder = module_panic(), scratch()
        copies = [shutil.copy(path, folder) for path in (panic.console, panic.module)]
        options: list[Argument] = ["--console-log", copies[0], "--code", folder]
        wanted = read("report", "--sort", "comm,dso,symbol", *options)["rows"]
        archive = scratch() / "panic.archive"
        run("archive", "-i", wrapped(), *panic.options(), *options, "-o", archive)
        shutil.rmtree(folder)
        self.assertEqual(run_json("report", "--sort", "comm,dso,symbol", "-i", archive)["rows"],
                         wanted)


class Places(unittest.TestCase):
    def test_the_trace_alone_gives_the_kernel_and_the_module(self) -> None:
        output = read("info", "--code", module_panic().module)
        self.assertEqual(facts(output, "kernel"), [f"_stext at {stext():#x}, found from the trace"])
        self.assertEqual(facts(output, "module"), placed_module("found from the trace"))
        self.assertEqual([code["found"] for code in output["rows"]], [True, True])

    def test_the_oops_picks_a_module_that_hardly_ran_from_all_of_the_kernel_s(self) -> None:
        output = read("info", "--code", Kernel("6.1").root, "--code", module_panic().module,
                      "--console-log", log_of(oops_only()))
        self.assertEqual(facts(output, "module"), placed_module("found from the trace"))
        self.assertIn("under --code were not tried", facts(output, "modules")[0])

    def test_no_other_module_is_taken_for_it(self) -> None:
        output = read("info", "--code", Kernel("6.1").module("loop").parent)
        self.assertEqual(facts(output, "module"), [])

    def test_a_log_as_people_save_it(self) -> None:
        tid = logged(r"PID: (\d+)")
        earlier = (f"CPU: 1 UID: 0 PID: {tid} Comm: other boot Not tainted 6.1\n"
                   "Kernel Offset: 0x200000 from 0xffff800008000000\n")
        lines = (earlier + module_panic().console.read_text() + earlier).splitlines()
        text = "\ufeff" + "".join(f"Jan 1 board kernel: \0\x1b[1m {line}\x1b[0m\r\n\r\n"
                                  for line in lines)
        output = read("info", "--console-log", log_of(text), "--elf", module_panic().module)
        self.assertEqual(facts(output, "kernel"),
                         [f"_stext at {stext():#x}, as the console log says"])
        self.assertEqual(facts(output, "module"), placed_module("as the console log says"))
        rows = read("report", "--sort", "comm", "--console-log", log_of(text))["rows"]
        self.assertEqual({row["comm"] for row in rows}, {"sh", "swapper", None})

    def test_a_module_by_a_frame_of_an_old_kernel_or_by_its_own_kallsyms(self) -> None:
        panic = module_panic()
        symbols = run_json("annotate", "oops_store", "-i", panic.recording.path)
        address = int(str(symbols["rows"][0]["address"]), 0) % 4096 + int(logged(r"Live (\w+)"), 16)
        frame = log_of(f"[<{address + 8:x}>] oops_store+0x8/0x2c [oops]")
        output = read("info", "--console-log", frame, "--elf", panic.module)
        self.assertEqual(facts(output, "module"), placed_module("as the console log says"))
        listing = log_of(f"{stext():x} T _stext\n{address:x} t oops_store\t[oops]\n")
        output = read("info", "--kallsyms", listing, "--elf", panic.module)
        self.assertEqual(facts(output, "module"), placed_module("as kallsyms says"))

    def test_an_address_of_another_load_gives_way_to_the_trace(self) -> None:
        log = log_of("oops 16384 0 - Live 0xffff800001000000\n" + oops_only())
        output = read("info", "--console-log", log, "--elf", module_panic().module)
        self.assertEqual(facts(output, "module"), placed_module("found from the trace"))

    def test_a_module_that_did_not_run_is_said_to_be_unused(self) -> None:
        given = placed_module("as given")
        output = read("info", "--elf", Kernel("6.1").module("loop"),
                      "--elf", given[0].removesuffix(", as given"))
        unused, placed = facts(output, "module")
        self.assertIn("loop.ko is not used", unused)
        self.assertEqual([placed], given)


class Refusals(unittest.TestCase):
    def test_another_kernel(self) -> None:
        self.assertIn("fits the trace at no address", refusal(*Kernel("6.12").options()))

    def test_the_log_of_another_boot_or_of_none(self) -> None:
        for text, words in (("Kernel Offset: 0x200000 from 0xffff800008000000", "of another boot"),
                            ("login:", 'has no "Kernel Offset"')):
            self.assertIn(words, refusal(*Kernel("6.1").options(), "--console-log", log_of(text)))

    def test_nothing_is_ignored(self) -> None:
        panic, kernel = module_panic(), Kernel("6.1")
        for flag, path in (("--kallsyms", kernel.options()[-1]), ("--console-log", panic.console),
                           ("--elf", panic.module)):
            self.assertIn("pass its vmlinux or Image with -k", refusal(flag, path, status=2))
        self.assertIn("pass --kallsyms", refusal("-k", kernel.image, status=2))
        self.assertIn("neither a vmlinux nor", refusal("-k", panic.console))
        self.assertIn("--console-log is for a sink dump",
                      run("report", "-i", panic.recording.path, "--console-log", panic.console,
                          status=2).stderr)


class Replay(unittest.TestCase):
    def test_it_goes_from_the_fault_on_to_the_panic_and_back(self) -> None:
        panic = module_panic()
        inputs: list[tuple[Path, list[Argument]]] = [
            (panic.recording.path, ["--code", panic.module]),
            (wrapped(), [*panic.options(), "--console-log", panic.console, "--elf", panic.module])]
        for path, options in inputs:
            with self.subTest(path.name):
                stops = replay(path, ["monitor gaps pass", "tbreak panic", "continue",
                                      "break oops_round", "reverse-continue",
                                      "reverse-continue"], *options)
                self.assertEqual(stops[0].functions[:2], ["oops_store", "oops_write"])
                self.assertRegex(" ".join(stops[2].functions), "^panic die die_kernel_fault .* "
                                 r"\[exception] <signal> oops_store oops_write proc_reg_write")
                self.assertEqual(stops[4].frames, stops[0].frames)
                self.assertEqual(stops[5].functions[:2], ["oops_round", "oops_write"])
