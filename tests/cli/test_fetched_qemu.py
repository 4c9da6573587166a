"""Where the system's QEMU is of no use, as on Debian 13, Debian 12's is fetched."""

import os
import unittest

from tests.support.emulate import build, record
from tests.support.guest import CACHE_ENVIRONMENT, packages
from tests.support.harness import gap_counts, run, scratch


class Fetched(unittest.TestCase):
    def test_a_static_qemu_on_path_is_passed_over(self) -> None:
        # Without the network this skips the test, where the command would fail it.
        packages("busybox-static")
        static = scratch() / "qemu-aarch64"
        static.write_text("#!/bin/sh\necho qemu-aarch64 version 10.0.3\n")
        static.chmod(0o755)
        env = {**CACHE_ENVIRONMENT, "PATH": f"{static.parent}:{os.environ['PATH']}"}
        recording = record([build("sort.c"), 1], env=env)
        report = recording.report()
        self.assertEqual((report["ledger"]["instructions"], gap_counts(report)),
                         (recording.log.total, {}))
        rows = run("doctor", "--format", "json", env=env).json()["rows"]
        found = {row["name"]: row["message"] for row in rows}
        self.assertRegex(found["can_emulate"], r"QEMU 7\.2")
