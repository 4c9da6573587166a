"""The benchmark's libopencsd loop finds the code that ran, so its time is that of a true decode."""

import unittest

from tests.support.emulate import Recording, build, record
from tests.support.harness import BUILD, need_feature, run_tool


class Peer(unittest.TestCase):
    def setUp(self) -> None:
        need_feature("opencsd")

    def assert_sums_the_log(self, recording: Recording) -> None:
        total = run_tool(BUILD / "bench/opencsd_loop", recording.path).stdout
        self.assertEqual(int(total), recording.log.total)

    def test_captured_code_that_is_rewritten(self) -> None:
        self.assert_sums_the_log(record([build("rewrite.c")]))

    def test_processes_that_share_a_sink(self) -> None:
        self.assert_sums_the_log(record([build("tasks.c")], "-a", "-e", "cs_etm/@tmc_etr0/u"))
