"""A recording that does not identify its vDSO gets this machine's, if it is of this kernel."""

import os
import re
import unittest
from pathlib import Path

from tests.support.harness import run, run_json, run_tool, scratch, unavailable
from tests.support.perfdata import FEATURE_ARCH, FEATURE_HOSTNAME, feature_string
from tests.support.samples import Sampled

FEATURE_OSRELEASE = 4
HIGH, LOW = 0x7F0000000000, 0xF7000000


def offset_of_clock_gettime() -> int:
    found = re.search(r"(\w+)-(\w+) .*\[vdso\]", Path("/proc/self/maps").read_text())
    if not found:
        unavailable("this kernel has no vDSO")
    start, end = int(found[1], 16), int(found[2], 16)
    copy = scratch() / "copy"
    with open("/proc/self/mem", "rb", buffering=0) as memory:
        copy.write_bytes(os.pread(memory.fileno(), end - start, start))
    symbols = run_tool("nm", "-D", copy).stdout.splitlines()
    return next(int(line.split()[0], 16) for line in symbols if "clock_gettime" in line)


def recording(*, start: int = HIGH, release: str = os.uname().release,
              kernel_id: bytes = b"") -> Path:
    data = Sampled(0)
    data.features[FEATURE_ARCH] = feature_string(os.uname().machine)
    data.features[FEATURE_HOSTNAME] = feature_string(os.uname().nodename)
    data.features[FEATURE_OSRELEASE] = feature_string(release)
    data.mmap("[kernel.kallsyms]_text", 0xFFFF800000000000, 1, kernel=True, build_id=kernel_id)
    data.mmap("[vdso]", start, 0x4000)
    data.sample(start + offset_of_clock_gettime())
    return data.write(scratch() / "perf.data")


def symbol(path: Path) -> str:
    return str(run_json("report", "-i", path)["rows"][0]["symbol"] or "")


class OwnVdso(unittest.TestCase):
    def test_it_is_used_and_archived(self) -> None:
        path = recording()
        self.assertIn("clock_gettime", symbol(path))
        archive = scratch() / "archive"
        run("archive", "-i", path, "-o", archive)
        self.assertIn(b"/proc/self/[vdso]", archive.read_bytes())
        self.assertIn("clock_gettime", symbol(archive))

    def test_it_is_not_that_of_another_kernel_or_word_size(self) -> None:
        for path in (recording(release="5.10.0-other"), recording(start=LOW),
                     recording(kernel_id=bytes(range(1, 21)))):
            self.assertEqual(symbol(path), "")
            archive = scratch() / "archive"
            run("archive", "-i", path, "-o", archive)
            self.assertEqual(symbol(archive), "")
