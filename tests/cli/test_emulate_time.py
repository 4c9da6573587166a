"""An emulated program's clocks: they count each thread's cycles, and its waits."""

import functools
import unittest

from tests.support.emulate import Recording, build, record
from tests.support.harness import Json


@functools.cache
def recording() -> Recording:
    return record([build("waits.c", "-pthread")], "-e", "cs_etm/cycacc,timestamp=8/u")


def durations(unit: str, function: str) -> Json:
    rows: list[Json] = recording().report(f"--durations={unit}", "--symbols", function)["rows"]
    row, = rows
    return row


class Clocks(unittest.TestCase):
    def test_work_takes_its_cycles_whatever_other_threads_do(self) -> None:
        time, cycles = durations("time", "work"), durations("cycles", "work")
        self.assertEqual(time["calls"], 10)
        for field in "min", "max":
            self.assertAlmostEqual(time[field] / cycles[field], 1, delta=0.01)

    def test_sleep_and_timeouts_count(self) -> None:
        for function, least_ns in ("sleep_50_ms", 50_000_000), ("poll_30_ms", 30_000_000):
            self.assertGreaterEqual(durations("time", function)["max"], least_ns)
            self.assertLess(durations("cycles", function)["max"], 10_000)
