"""`record --emulate=system` with filters, with no timestamps, and with samples of data."""

import functools
import unittest
from collections import Counter

from tests.support.emulate import Recording, build
from tests.support.guest import (build_module, kernel_image, kernel_module, list_symbols,
                                 record_system)
from tests.support.harness import Json, gap_counts, run_json
from tests.support.stacks import folded


class Filters(unittest.TestCase):
    def test_a_module_a_kernel_function_and_a_programs_function(self) -> None:
        module, program = build_module("locked.c"), build("waits.c", "-pthread")
        recording = record_system(
            "insmod locked.ko; echo 3 >/proc/locked; rmmod locked; waits\n"
            "insmod locked.ko; echo 4 >/proc/locked", "--cpus", 3, "--filter",
            f"filter * @ locked.ko, filter __arm64_sys_delete_module, filter work @ {program}, "
            "filter never @ absent.ko", copy=[module, program])
        report = recording.report()
        counts = {row["symbol"]: row["instructions"] for row in report["rows"]}
        self.assertEqual(gap_counts(report), {})
        self.assertEqual([counts[name] for name in "ABC"], [7 * 6000, 7 * 2000, 7 * 1000])
        self.assertEqual(counts["work"], recording.log.by_function()[str(program), "work"])
        self.assertEqual({row["symbol"] for row in report["rows"] if row["dso"] != str(module)},
                         {"__arm64_sys_delete_module", "work"})
        self.assertIn("no address for 'never'", recording.result.stderr)


class NoTimestamps(unittest.TestCase):
    def test_a_task_that_changes_cpu_keeps_its_stack(self) -> None:
        recording = record_system("exec hops", copy=[build("hops.c", "-static")])
        stacks = folded(recording.report("-g", "--comms", "hops"))
        moves = [stack for stack in stacks if "__arm64_sys_sched_setaffinity" in stack]
        self.assertGreater(len(moves), 20)
        self.assertEqual([stack for stack in moves if ";main;there_and_back;hop;" not in stack], [])
        self.assertEqual([stack for stack in stacks if "[gap]" in stack], [])


@functools.cache
def samples() -> Recording:
    return record_system("insmod ledger.ko; insmod loop.ko max_loop=1; losetup /dev/loop0 loop.ko",
                         "--data", "--cpus", 1,
                         copy=[build_module("ledger.c"), kernel_module("loop")])


def data(keys: str, *options: object) -> Json:
    return run_json("data", "-i", samples().path, "--sort", keys, *map(str, options))


class Samples(unittest.TestCase):
    def test_every_access_of_a_module_has_its_address_and_its_name(self) -> None:
        rows = data("expression,address,comm", "--symbols", "ledger_note")["rows"]
        entries = sorted((int(row["address"], 16), row["reads"], row["writes"]) for row in rows
                         if (row["expression"] or "").startswith("ledger.entries"))
        self.assertEqual(entries, [(entries[0][0] + 8 * slot, 25, 25) for slot in range(4)])
        self.assertEqual({row["comm"] for row in rows}, {"insmod"})

    def test_btf_names_the_kernels_and_a_modules_members(self) -> None:
        """Slabs align these objects, so an address tells whether its member's offset is right."""
        files = "-k", kernel_image(), "--kallsyms", list_symbols(kernel_image())
        for name, dso, alignment in (("task_struct", "[kernel.kallsyms]", 64),
                                     ("loop_device", "[loop]", 64)):
            rows = data("type,member,address", "--dsos", dso, *files)["rows"]
            offsets = {member["member"]: member["offset"] for member in run_json(
                "data", "-i", samples().path, "--type", name, *files)["rows"]}
            found = [(int(row["address"], 16), offsets[row["member"]]) for row in rows
                     if row["type"] == "struct " + name and row["member"] in offsets]
            self.assertGreater(len(set(found)), 5, name)
            self.assertEqual({(address - offset) % alignment for address, offset in found}, {0})

    def test_programs_are_sampled_too(self) -> None:
        report = samples().report("--sort", "dso")
        counts = Counter({row["dso"].rpartition("/")[2]: row["samples"] for row in report["rows"]})
        self.assertEqual(gap_counts(report), {})
        for name, dso in (("[kernel.kallsyms]", "[kernel.kallsyms]_stext"),
                          ("[ledger]", "ledger.ko")):
            row, = samples().report("--sort", "dso", "--dsos", name)["rows"]
            self.assertEqual(row["samples"], counts[dso])
        self.assertGreater(min(counts["busybox"], counts["[kernel.kallsyms]_stext"]), 1000)
