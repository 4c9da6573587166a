"""No command replaces a file that it read, a program or a recording."""

import functools
import os
import shutil
import stat
import subprocess
import unittest
from pathlib import Path

from tests.support.emulate import build, record
from tests.support.harness import (SIGHTLINE, environment, gap_counts, need_tool, run, run_tool,
                                   scratch, unavailable)
from tests.support.lookup import CROSS


@functools.cache
def folder() -> Path:
    """A program with its source, a recording of it, and that as a folder, profile and archive."""
    made = scratch()
    (made / "p.c").write_text("int f(void) { return 0; }\nint main(void) { return f(); }\n")
    run_tool(CROSS + "gcc", "-g", "-o", "p", "p.c", cwd=made)
    shutil.copy(record([made / "p"]).path, made / "r.data")
    (made / "dir").mkdir()
    shutil.copy(made / "r.data", made / "dir/data")
    shutil.copy(made / "p", made / "kept.old")
    (made / "kept").touch()
    (made / "link").symlink_to("r.data")
    run("export", "--to", "profile", "-i", "r.data", "-o", "a.profile", cwd=made)
    run("archive", "-i", "r.data", "-o", "r.archive", cwd=made)
    return made


def contents() -> dict[Path, int]:
    return {path: hash(path.read_bytes()) for path in folder().rglob("*") if path.is_file()}


def shell(command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["bash", "-o", "pipefail", "-c", f'"$0" {command}', SIGHTLINE],
                          cwd=folder(), env=environment(), stdin=subprocess.DEVNULL,
                          capture_output=True, text=True, check=False)


class Guard(unittest.TestCase):
    def test_refusals_leave_every_file_as_it_was(self) -> None:
        before = contents()
        for command, words in {
            "export --to perf -i dir -o dir/data": "an input",
            "export --to perf -i r.data -o link": "an input",
            "export --to perf -i - -o r.data <r.data": "an input",
            "export --to folded -i r.data -o - >>r.data": "standard output is an input",
            "export --to folded -i r.data -o /dev/fd/5 5>>r.data": "an input",
            "export --to llvm -i r.data -o p": "is a program",
            "export --to html -i r.data --symbols f -o p.c": "an input",
            "export --to folded -i a.profile -o a.profile": "an input",
            "export --to folded -i a.profile -o r.archive": "is the archive",
            "archive -i r.archive -o r.archive": "an input",
            "archive -i dir -o r.data": "is a recording",
            "merge -o r.data a.profile a.profile": "is a recording",
            "record --emulate -o p -- ./p": "an input",
            "record --emulate -o kept -- ./p": "kept.old is a program",
            "record --emulate -o new --log p -- ./p": "an input",
            "record --emulate -o new --log r.data -- ./p": "is a recording",
            "record --emulate=system --copy p.c -o new --log p.c -- true": "an input",
            "record -e faults:u -o p -- true": "is a program",
        }.items():
            with self.subTest(command):
                result = shell(command)
                self.assertEqual(result.returncode, 2, result.stderr)
                self.assertIn(words, result.stderr)
                self.assertEqual(contents(), before)

    def test_a_result_replaces_an_earlier_one(self) -> None:
        for command in "export --to perf", "export --to llvm", "archive":
            path = scratch() / "result"
            for _ in range(2):
                run(*command.split(), "-i", folder() / "r.data", "-o", path)
            self.assertGreater(path.stat().st_size, 0)


class Streams(unittest.TestCase):
    def test_a_reader_that_leaves_early_is_no_failure(self) -> None:
        result = shell("export --to html -i r.data -o - | head -c 1")
        self.assertEqual((result.returncode, result.stdout), (0, "<"), result.stderr)

    def test_controls_in_names_do_not_reach_a_terminal(self) -> None:
        program = scratch() / "p"
        name = os.fsdecode(b"f\xc2\x9b1\x7f2\xe2\x80\xae3\x9b4\xc3\x9b")
        run_tool(CROSS + "objcopy", "--strip-debug", "--redefine-sym", f"f={name}", folder() / "p",
                 program)
        folded = run("export", "--to", "folded", "-o", "-", "-i", record([program]).path).stdout
        self.assertIn(";f?1?2?3?4\xdb ", folded)


class OtherUsers(unittest.TestCase):
    def test_a_program_that_can_no_longer_open_the_plugin_still_execs(self) -> None:
        """Root changes its user. Anyone else cannot, and goes on being traced."""
        is_root = os.geteuid() == 0
        if is_root and not all(folder.stat().st_mode & stat.S_IXOTH
                               for folder in Path(need_tool("qemu-aarch64")).parents):
            unavailable("QEMU is in a folder that other users cannot enter")
        recording = record([build("drops_root.c")])
        self.assertEqual(recording.result.stdout, "ran\n")
        self.assertEqual("as another user" in recording.result.stderr, is_root)
        self.assertEqual(gap_counts(recording.report()), {"untraced": 1} if is_root else {})
