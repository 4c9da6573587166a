"""The recorder's buffers, targets, filters and side band, on the board with a TRBE.

A loop of COUNT rounds in played.c takes 2 * COUNT + 1 instructions, so the expected flow is known
without a decoder.
"""

import re
import unittest
from collections import Counter

from tests.support.board import Step, step
from tests.support.harness import Argument, gap_counts, run_tool

LOOPS = "first", "second", "third"


def recorded(name: str) -> Step:
    return step("trbe-6.1", "live", name)


def left(name: str) -> str:
    return (recorded("plain").folder / name).read_text()


def perf_script(name: str, *options: Argument) -> list[list[str]]:
    text = run_tool("perf", "script", "-i", recorded(name).path, *options).stdout
    return [line.split() for line in text.splitlines()]


def loops(**counts: list[int]) -> Counter[str]:
    return Counter({name: sum(2 * count + 1 for count in counts[name]) for name in counts})


class Live(unittest.TestCase):
    def functions(self, name: str) -> tuple[Counter[str], dict[str, int]]:
        """Instructions by function, and the gaps."""
        self.assertIn("wrote", recorded(name).stderr)
        self.assertNotIn("exited", recorded(name).stderr)
        report = recorded(name).report("--sort", "symbol")
        return (Counter({row["symbol"]: row["instructions"] for row in report["rows"]}),
                gap_counts(report))

    def decode(self, name: str) -> tuple[Counter[str], dict[str, int]]:
        """The instructions of each loop, on which perf must agree, and the gaps."""
        functions, gaps = self.functions(name)
        found = +Counter({loop: functions[loop] for loop in LOOPS})
        rows = perf_script(name, "--itrace=i1i", "-F", "event,ip,sym")
        self.assertEqual(found, Counter(row[2] for row in rows
                                        if "instructions" in row[0] and row[2] in LOOPS))
        return found, gaps

    def test_a_program_on_two_cpus_with_a_library_and_a_child(self) -> None:
        self.assertEqual(self.decode("plain"),
                         (loops(first=[100, 5], second=[7] * 3, third=[20]), {}))
        threads = recorded("plain").report("--sort", "tid", "--symbols", ",".join(LOOPS))["rows"]
        self.assertEqual([row["instructions"] for row in threads], [201 + 45 + 41, 11])

    def test_a_buffer_for_the_thread(self) -> None:
        self.assertEqual(self.decode("thread"), (loops(first=[100], second=[7]), {}))

    def test_tracing_resumes_after_a_truncated_record(self) -> None:
        found, gaps = self.functions("truncated")
        self.assertEqual(found["third"], 41)
        self.assertLess(found["second"], 90000)
        self.assertIn("aux_truncated", gaps)
        self.assertIn("trace was lost", recorded("truncated").stderr)

    def test_snapshots_hold_the_newest_trace(self) -> None:
        found, gaps = self.functions("snapshot")
        self.assertEqual((found["second"], found["third"]), (21, 61))
        self.assertLess(found["first"], loops(first=[400] * 800)["first"])
        self.assertIn("buffer_wrapped", gaps)

    def test_filters(self) -> None:
        self.assertEqual(self.decode("function")[0], loops(second=[20]))
        self.assertEqual(self.decode("library")[0], loops(third=[30]))
        # Trace stops at the first waypoint after the address.
        self.assertEqual(self.decode("start")[0], loops(second=[20], third=[30]) + Counter(first=2))
        self.assertEqual(set(self.functions("in_kernel")[0]), {"__arm64_sys_delete_module"})

    def test_a_start_does_not_follow_a_thread_to_another_cpu(self) -> None:
        self.assertEqual(self.decode("moves")[0], loops(second=[20]))
        self.assertIn("use --per-thread", recorded("moves").stderr)
        self.assertNotIn("use --per-thread", recorded("start").stderr)

    def test_one_cpu_with_samples_beside_the_trace(self) -> None:
        # Whatever else ran on that CPU may have gaps: -N keeps no vDSO.
        self.assertEqual(self.decode("cpu")[0], loops(first=[12]))
        rows = perf_script("cpu", "--no-itrace", "-F", "cpu,event")
        self.assertEqual({tuple(row) for row in rows}, {("[001]", "page-faults:u:")})

    def test_the_kernel_and_a_module_that_comes_and_goes(self) -> None:
        found, gaps = self.functions("kernel")
        self.assertLessEqual({"bm_status_read", "vfs_read"}, set(found))
        # All code is known. On a slow host the ticks alone fill half the buffer, and a TRBE pauses.
        self.assertLessEqual(set(gaps), {"buffer_wrapped", "cut_packet"})
        records = run_tool("perf", "script", "--no-itrace", "-D", "-i", recorded("kernel").path)
        self.assertEqual(re.findall(r"PERF_RECORD_(\w+) .*binfmt_misc\]?$", records.stdout,
                                    re.MULTILINE), ["MMAP2", "KSYMBOL"])

    def test_code_in_anonymous_memory_is_captured(self) -> None:
        self.assertEqual(self.decode("uncaptured"), (loops(first=[1]), {"anonymous_code": 1}))
        captured = recorded("jit").report("--strict", "--dsos", "[jit]")
        self.assertEqual([row["instructions"] for row in captured["rows"]], [2 * 5 + 1])
        self.assertIn("code in anonymous memory was copied", recorded("jit").stderr)
        self.assertIn("JITDUMP_USE_ARCH_TIMESTAMP=1", left("env"))

    def test_two_modules_at_one_address_are_not_taken_for_each_other(self) -> None:
        self.assertNotIn("[crc", left("in_kernel.data/kcore_dir/kallsyms"))

    def test_a_full_disk(self) -> None:
        full = recorded("full")
        self.assertEqual((full.status, full.stderr.splitlines()[-1], left("full.left")), (
            1, "sightline: cannot write /tmp/full/perf.data: No space left on device",
            "/tmp/full/perf.data:earlier\n"))

    def test_deep_idle_is_held_off_until_the_recorder_is_killed(self) -> None:
        self.assertEqual(recorded("killed").stdout.split(), ["249"])
        self.assertEqual(left("latency.after"), left("latency.before"))
        self.assertNotEqual(left("latency.before").split(), ["249"])
        self.assertFalse(recorded("killed").path.exists())
