"""A recording comes from someone else: it cannot fill the machine, leave a folder or wrap a sum."""

import shutil
import struct
import unittest
from pathlib import Path

from tests.support.harness import SIGHTLINE, gap_counts, run, run_json, run_tool, scratch
from tests.support.perfdata import PerfData, record, zstd
from tests.support.samples import Sampled
from tests.support.snapshots import copy_fib
from tests.support.visits import FIRST, MAP_BYTES, WITH_CONTEXT_IDS, entry, library, visits

FEATURE_CMDLINE = 11
TEXT = 0xFFFF800080010000


def recording(program: Path, name: str) -> PerfData:
    data = PerfData([WITH_CONTEXT_IDS])
    data.mmap(name, FIRST, MAP_BYTES)
    data.trace(visits(data.tid, [FIRST + entry(program)]))
    return data


def saved(data: PerfData) -> Path:
    return data.write(scratch() / "perf.data")


class Unpacking(unittest.TestCase):
    def assert_refused(self, data: PerfData, message: str) -> None:
        """With no room for a scratch file."""
        result = run_tool("sh", "-c", 'ulimit -f 4096; exec "$@"', "sh", SIGHTLINE, "info", "-i",
                          saved(data), status=1)
        self.assertIn(message, result.stderr)

    def test_trace_that_is_only_declared(self) -> None:
        declared = record(71, struct.pack("<3QIiiI", 65 << 30, 0, 0, 0, -1, 0, 0))
        data = PerfData()
        data.records.append(record(81, zstd(declared + bytes(16 << 20))))
        self.assert_refused(data, "unpacks to more than the limit of 512 MiB")

    def test_a_payload_whose_frame_declares_too_much(self) -> None:
        data = PerfData()
        data.comm("a")
        data.compress()
        zeros = struct.pack("<I", 1 << 17 << 3 | 2) * 1000
        data.auxtrace(struct.pack("<IBBQ", 0xFD2FB528, 0xC0, 7 << 3, 65 << 30) + zeros)
        self.assert_refused(data, "unpacks to more than the limit of 512 MiB")

    def test_more_records_than_bytes(self) -> None:
        data = PerfData()
        data.records += [record(81, zstd(record(68, b"") * (1 << 20)))] * 2048
        self.assertRegex(run("info", "-i", saved(data), status=1).stderr,
                         r"more than the limit of \d{7} records")


class Folders(unittest.TestCase):
    def test_a_recorded_path_stays_under_symfs(self) -> None:
        program, folder = library("work"), scratch()
        (folder / "root/lib").mkdir(parents=True)
        shutil.copy(program, folder / "x")
        for name in ("/../x", "/lib/../../x", "/./../root/../x", "../x"):
            path = saved(recording(program, name))
            output = run_json("report", "-i", path, "--symfs", folder / "root")
            self.assertEqual(output["ledger"]["instructions"], 0, name)
        shutil.move(folder / "x", folder / "root/x")
        for name in ("/../x", "/lib/../x"):
            path = saved(recording(program, name))
            output = run_json("report", "-i", path, "--symfs", folder / "root")
            self.assertEqual(output["ledger"]["instructions"], 2, name)

    def test_archive_lists_what_it_takes_from_outside(self) -> None:
        folder, outside = copy_fib(), scratch()
        private, linked = outside / "private.txt", outside / "linked.txt"
        private.write_text("secret")
        linked.write_text("secret")
        (folder / "link").symlink_to(linked)
        climbing = "../" * len(folder.parts) + str(private)[1:]
        core = next(path for path in folder.glob("*.ini") if "[dump" in path.read_text())
        core.write_text(core.read_text() + f"\n[dump8]\nfile={climbing}\naddress=0x10\n"
                        "[dump9]\nfile=link\naddress=0x100\n")
        listed = [line.partition("a copy of ")[2] for line in
                  run("archive", "-i", folder, "-o", outside / "archive").stderr.splitlines()]
        self.assertIn(f"{folder}/{climbing}", listed)
        self.assertIn(f"{folder}/link", listed)
        self.assertNotIn(f"{folder}/cstrace.bin", listed)


class Completeness(unittest.TestCase):
    def test_a_command_line_as_one_string_is_no_damage(self) -> None:
        program = library("work")
        data = recording(program, str(program))
        data.features[FEATURE_CMDLINE] = struct.pack("<I", 14) + b"hiperf record\0"
        self.assertEqual(gap_counts(run_json("report", "-i", saved(data))), {})

    def test_lost_records_never_add_up_to_none(self) -> None:
        program = library("work")
        data = recording(program, str(program))
        data.lost(1 << 63)
        data.lost(1 << 63)
        self.assertEqual(gap_counts(run_json("report", "-i", saved(data))),
                         {"records_lost": (1 << 63) - 1})

    def test_a_profile_whose_sums_would_wrap(self) -> None:
        program, profile = library("work"), scratch() / "profile"
        run("export", "-i", saved(recording(program, str(program))), "--to", "profile", "-o",
            profile)
        for _ in range(7):
            run("merge", "-o", profile, *[profile] * 256)
        self.assertEqual(run_json("report", "-i", profile)["ledger"]["instructions"], 2 << 56)
        run("merge", "-o", profile, *[profile] * 128)
        self.assertIn("2^63", run("report", "-i", profile, status=1).stderr)

    def test_a_kallsyms_that_is_cut_short(self) -> None:
        data = Sampled(0)
        data.mmap("[kernel.kallsyms]_stext", TEXT, 1 << 20, TEXT, kernel=True)
        data.sample(TEXT + 16 * 9500, misc=1)
        names = ["_stext", *(f"f{i}" for i in range(1, 10000)), "_etext"]
        lines = [f"{TEXT + 16 * i:x} T {name}\n" for i, name in enumerate(names)]
        path, kallsyms = saved(data), scratch() / "kallsyms"
        kallsyms.write_text("".join(lines).rstrip())
        output = run_json("report", "-i", path, "--kallsyms", kallsyms)
        self.assertEqual(output["rows"][0]["symbol"], "f9500")
        (path.parent / "kcore_dir").mkdir()
        for text in ("".join(lines[:9000]), "".join(lines[:50])[:-2]):
            kallsyms.write_text(text)
            self.assertIn("is cut short",
                          run("report", "-i", path, "--kallsyms", kallsyms, status=1).stderr)
            shutil.copy(kallsyms, path.parent / "kcore_dir")
            self.assertIsNone(run_json("report", "-i", path)["rows"][0]["symbol"])
