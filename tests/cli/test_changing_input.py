"""A recording that changes while it is read."""

import os
import subprocess
import unittest

from tests.support import example
from tests.support.harness import SIGHTLINE, environment


class ChangingInput(unittest.TestCase):
    def test_a_file_that_shrinks_is_an_error(self) -> None:
        path = example.record_loop(20_000)
        with subprocess.Popen([SIGHTLINE, "script", "-i", path], env=environment(),
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            assert process.stdout
            # It now waits for room in the pipe.
            process.stdout.read(1)
            os.truncate(path, 0)
            errors = process.communicate()[1]
        self.assertEqual(process.returncode, 1)
        self.assertIn(b"was cut short", errors)
