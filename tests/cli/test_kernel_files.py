"""Debian's kernels, which patch themselves as they run, decoded from their files alone."""

import gc
import gzip
import json
import struct
import unittest
from collections import Counter
from pathlib import Path

from tests.support.harness import Argument, Json, gap_counts, run, run_json, scratch, version_of
from tests.support.kernel_files import (KERNEL, TEXT_POKE, Kernel, Load, accuracy, code_records,
                                        return_stack_load, short_load)
from tests.support.lookup import put
from tests.support.replay import replay
from tests.support.stacks import folded
from tests.support.work import work

ROUND = 1201

# The logs are millions of objects, none of them garbage.
gc.disable()


def report(load: Load, *options: Argument, path: Path | None = None) -> Json:
    return run_json("report", "-i", path or load.path, *load.options, *options)


def functions(found: Json, dso: str, *names: str) -> dict[str, int]:
    return {row["symbol"]: row["instructions"] for row in found["rows"]
            if row["dso"] == dso and row["symbol"] in names}


class Loads(unittest.TestCase):
    def check(self, version: str) -> None:
        load = short_load(version)
        words: dict[int, set[int]] = {}
        for each in load.recording.log.instructions:
            if each.place.path == KERNEL:
                words.setdefault(each.place.address, set()).add(each.word)
        self.assertGreater(sum(len(versions) > 1 for versions in words.values()), 20)

        found = accuracy(load)
        self.assertLess(found.miscounted, 0.005, found)
        self.assertEqual(found.invented, 0, found)
        self.assertLess(found.beneath_gap, 0.05, found)
        self.assertLess(found.unknown_state, 0.03, found)
        self.assertEqual(found.wrong_state, 0, found)
        self.assertNotIn("code_mismatch", found.gaps)
        self.assertEqual(run_json("crash", "-i", load.path, *load.options)["rows"], [])

        hooked = [stack for stack in found.stacks if stack.endswith(";return_to_handler")]
        self.assertIn(";__arm64_sys_read;ksys_read;return_to_handler", " ".join(hooked))
        self.assertNotIn("[gap];return_to_handler", " ".join(found.stacks))

    def test_linux_6_1(self) -> None:
        self.check("6.1")

    def test_linux_6_12(self) -> None:
        self.check("6.12")

    def test_threads_and_fast_paths_change_nothing(self) -> None:
        load = short_load("6.1")
        slow = run("report", "--format", "json", "-j", 1, "-i", load.path, *load.options,
                   env={"SIGHTLINE_FAST_PATHS": "-paths"})
        self.assertEqual(json.loads(slow.stdout), report(load, "-j", 3))

    def test_legs_through_open_sites_stay_on_the_fast_path(self) -> None:
        load, (_, image, _, kallsyms) = short_load("6.1"), Kernel("6.1").options()
        live = work(load.recording.path, "report")
        files = work(load.path, "report", options=["-v", image, "-K", kallsyms])
        self.assertLess(files["slow_packets"], live["slow_packets"] * 2, (live, files))

    def test_the_entry_of_each_system_call_has_its_name(self) -> None:
        recording = short_load("6.1").recording
        calls = {row["symbol"]: row["calls"] for row in recording.report("--children")["rows"]
                 if (row["symbol"] or "").startswith("__arm64_sys_")}
        entries: Counter[str] = Counter()
        for row in run_json("irqs", "-i", recording.path)["rows"]:
            if row["exception"] == "syscall":
                entries[row["handler"]] += row["count"]
        self.assertGreater(len(calls), 20)
        self.assertLess(entries.pop("el0_svc", 0), entries.total() * 0.01)
        self.assertFalse(entries - Counter(calls))


class ReturnStack(unittest.TestCase):
    def test_what_is_undecided_is_a_gap_and_never_a_count(self) -> None:
        found = accuracy(return_stack_load())
        self.assertEqual((found.invented, found.wrong_state), (0, 0), found)
        self.assertLess(found.miscounted, 0.02, found)
        self.assertNotIn("code_mismatch", found.gaps)

    def test_two_arms_of_the_same_shape_are_ambiguous(self) -> None:
        found = report(return_stack_load())
        self.assertEqual(functions(found, "[keyed]", "work_off", "work_on"), {})
        self.assertEqual([(gap["reason"], gap["count"]) for gap in found["ledger"]["gaps"]
                          if gap["dso"] == "[keyed]"], [("ambiguous", 3 + 5)])

    def test_a_stack_lasts_through_an_open_site_at_the_start_of_a_function(self) -> None:
        stacks = [stack.partition(";calls_site;")[2]
                  for stack in accuracy(return_stack_load()).stacks
                  if stack.endswith("starts_with_site")]
        self.assertEqual(stacks, ["[not traced];starts_with_site"])

    def test_stacks_last_through_records_that_end_at_a_return(self) -> None:
        stacks = folded(return_stack_load().recording.report("-g"))
        lost = sum(count for stack, count in stacks.items() if "[gap]" in stack)
        self.assertLess(lost, sum(stacks.values()) * 0.01)


class Modules(unittest.TestCase):
    def test_two_arms_of_the_same_shape_are_told_apart_by_their_returns(self) -> None:
        found = report(short_load("6.1"))
        self.assertEqual(functions(found, "[keyed]", "work_off", "work_on"),
                         {"work_off": 3 * ROUND, "work_on": 5 * ROUND})
        self.assertNotIn("[keyed]", [gap["dso"] for gap in found["ledger"]["gaps"]])

    def test_replay_has_the_frames_of_a_module_and_of_the_kernel(self) -> None:
        load = short_load("6.1")
        # GCC 12 leaves ftrace's two instructions out of a function, so a breakpoint is after them.
        into = "stepi 3" if version_of("aarch64-linux-gnu-gcc") < (13,) else "stepi"
        stops = replay(load.recording.path, [
            "break keyed_round", "reverse-continue", "delete", "reverse-finish", into,
            "tbreak work_off", "reverse-continue", "tbreak gic_handle_irq", "reverse-continue"],
            "--code", load.recording.path.parent)
        self.assertEqual(stops[1].functions[:2], ["keyed_round", "keyed_write"])
        self.assertEqual(stops[3].frames[0][:2], stops[1].frames[1][:2])
        self.assertEqual(stops[4].frames, stops[1].frames)
        self.assertRegex(" ".join(stops[6].functions), "^work_off keyed_round keyed_write .*"
                         r"vfs_write ksys_write .* el0t_64_sync \[syscall]")
        self.assertTrue(all(frame.line for frame in stops[6].frames[1:3]), stops[6])
        self.assertRegex(" ".join(stops[8].functions), r"^gic_handle_irq .*_irq \[interrupt]")

    def test_a_key_flips_after_kcore_has_copied_the_text(self) -> None:
        load, folder = short_load("6.1"), scratch()
        data = load.recording.path.read_bytes()
        records = code_records(data)
        start = next(address for _, _, address, name in records if name.endswith("/keyed.ko"))
        at = next(at for kind, at, address, _ in records if kind == TEXT_POKE and address == start)
        old, new = struct.unpack_from("<HH", data, at + 16)
        put(folder / "data", load.path)
        put(folder / "kcore_dir/kcore",
            struct.pack("<16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1", 4, 183, 1, 0, 64, 0, 0, 64, 56, 1, 0,
                        0, 0) +
            struct.pack("<IIQQQQQQ", 1, 7, 120, start, 0, new, new, 8) +
            data[at + 20 + old:at + 20 + old + new])
        codes = run_json("info", "-i", folder, *load.options)["rows"]
        self.assertEqual([Path(code["path"]).name for code in codes if code["dso"] == "[keyed]"],
                         ["kcore"])
        self.assertEqual(functions(report(load, path=folder), "[keyed]", "work_off", "work_on"),
                         {"work_off": 3 * ROUND, "work_on": 5 * ROUND})


class Images(unittest.TestCase):
    def kernel_gap(self, *options: Argument) -> tuple[str, str]:
        found = run_json("report", "-i", short_load("6.1").path, *options)
        gap, = (gap for gap in found["ledger"]["gaps"] if gap["dso"] == KERNEL)
        return gap["reason"], gap["message"]

    def test_a_compressed_image(self) -> None:
        load = short_load("6.1")
        image = put(scratch() / "Image.gz", gzip.compress(Kernel("6.1").image.read_bytes(), 0))
        self.assertEqual(gap_counts(report(load, "-k", image)), gap_counts(report(load)))

    def test_an_image_needs_kallsyms(self) -> None:
        reason, message = self.kernel_gap("-k", Kernel("6.1").image)
        self.assertEqual(reason, "missing_code")
        self.assertIn("pass --kallsyms", message)

    def test_an_image_of_another_build_says_so(self) -> None:
        reason, message = self.kernel_gap(*Kernel("6.12").options())
        self.assertEqual(reason, "wrong_code")
        self.assertRegex(message, r"build-id \w+ was recorded, but")
