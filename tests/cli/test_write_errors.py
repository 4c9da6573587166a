"""Output that cannot be written fails with a message, and leaves no part of a file."""

import os
import resource
import subprocess
import unittest
from collections.abc import Iterator
from pathlib import Path

from tests.support.harness import SIGHTLINE, Argument, environment, run, scratch
from tests.support.subjects import subject

EARLIER = b"an earlier result"


def fail(*arguments: Argument, room_bytes: int = resource.RLIM_INFINITY,
         stdout: str = os.devnull) -> tuple[int, str]:
    with open(stdout, "wb") as stream:
        done = subprocess.run(
            [SIGHTLINE, *map(str, arguments)], stdout=stream, stderr=subprocess.PIPE, text=True,
            env=environment(), check=False,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room_bytes, room_bytes)))
    return done.returncode, done.stderr


def writers() -> Iterator[list[Argument]]:
    """Every command that takes -o, but record, which its own tests cover."""
    trace = subject("trace")
    for command in trace.commands:
        if command.startswith(("export", "archive")):
            yield [*command.split(), *trace.options]
    yield ["merge", *subject("profile").files]


def contents(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir()}


class StandardOutput(unittest.TestCase):
    def check(self, *arguments: Argument) -> None:
        with self.subTest(arguments):
            status, errors = fail(*arguments, stdout="/dev/full")
            self.assertEqual(status, 1, errors)
            self.assertRegex(errors, "cannot write.*No space left on device")

    def test_every_command_that_prints(self) -> None:
        for name, commands in (("trace", "report annotate script data info dump crash"),
                               ("irqs", "irqs"), ("samples", "report script data"),
                               ("hits", "report script")):
            for index, command in enumerate(commands.split()):
                self.check(*subject(name).arguments(command, ("text", "json", "csv")[index % 3]))
        self.check("probes", subject("hits").files[1])
        for word in ("doctor", "--help", "--version"):
            self.check(word)

    def test_an_export_to_it(self) -> None:
        self.check("export", "--to", "folded", "-o", "-", *subject("trace").options)
        self.check("merge", "-o", "-", *subject("profile").files)


class Files(unittest.TestCase):
    def test_a_disk_that_fills_leaves_the_earlier_file(self) -> None:
        for arguments in writers():
            with self.subTest(arguments):
                path = scratch() / "result"
                run(*arguments, "-o", path)
                size = path.stat().st_size
                path.write_bytes(EARLIER)
                for room_bytes in (0, size - 1):
                    status, errors = fail(*arguments, "-o", path, room_bytes=room_bytes)
                    self.assertEqual((status, contents(path.parent)), (1, {"result": EARLIER}))
                    self.assertIn(f"cannot write {path}: File too large", errors)

    def test_a_folder_that_is_absent(self) -> None:
        path = scratch() / "absent" / "result"
        for arguments in list(writers())[-3:] + [["archive", *subject("trace").options]]:
            self.assertIn(f"cannot create {path}: No such file",
                          run(*arguments, "-o", path, status=1).stderr)

    def test_a_link_is_kept_and_its_file_is_replaced_whole(self) -> None:
        link, path = scratch() / "link", scratch() / "result"
        link.symlink_to(path)
        path.write_bytes(EARLIER)
        arguments: list[Argument] = ["export", "--to", "folded", *subject("trace").options, "-o"]
        with path.open("rb") as reader:
            self.assertEqual(fail(*arguments, link, room_bytes=5)[0], 1)
            self.assertEqual(contents(path.parent), {"result": EARLIER})
            run(*arguments, link)
            self.assertEqual(reader.read(), EARLIER)
        self.assertTrue(link.is_symlink())
        self.assertEqual(path.read_bytes(), run(*arguments, "/dev/stdout").stdout_bytes)

    def test_scratch_files(self) -> None:
        status, errors = fail("report", *subject("piped").options, room_bytes=5)
        self.assertEqual(status, 1)
        self.assertRegex(errors, "TMPDIR.*File too large")
