"""No path in a recording, or in its code, makes a command wait, write or leave its archive."""

import os
import shutil
import unittest
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.support import example, repeat, subjects
from tests.support.archives import CODE, FILE, INPUT, SYMFS, archive_of, frame_of
from tests.support.emulate import PROGRAMS
from tests.support.etm import Encoder
from tests.support.harness import Argument, gap_counts, run, run_json, run_tool, scratch
from tests.support.perfdata import PerfData
from tests.support.subjects import subject

STAND_INS = ("fifo", "link to a fifo", "link to a device", "link to itself", "folder")


@contextmanager
def standing_in(path: Path, kind: str) -> Iterator[None]:
    """Puts something that is not a regular file at `path` for a while."""
    aside = scratch()
    if path.exists():
        path.rename(aside / "original")
    os.mkfifo(aside / "fifo")
    if kind == "fifo":
        (aside / "fifo").rename(path)
    elif kind == "folder":
        path.mkdir()
    elif kind != "nothing":
        path.symlink_to({"fifo": aside / "fifo", "device": Path("/dev/zero"),
                         "itself": path}[kind.split()[-1]])
    try:
        yield
    finally:
        if kind == "folder":
            path.rmdir()
        path.unlink(missing_ok=True)
        if (aside / "original").exists():
            (aside / "original").rename(path)


def compiled(*flags: str) -> tuple[Path, list[Argument]]:
    """The folder of a copy of small.c that is built there, and the options of its recording."""
    folder = scratch()
    text = (PROGRAMS / "small.c").read_text()
    (folder / "small.c").write_text("".join(line for line in text.splitlines(keepends=True)
                                            if "sdt.h" not in line and "STAP_" not in line))
    run_tool("aarch64-linux-gnu-gcc", "-O2", "-g", "-nostdlib", "-static", "-estart", *flags,
             "-o", "small", "small.c", cwd=folder)
    run("record", "--emulate", "--", "./small", cwd=folder)
    return folder, ["-i", folder / "perf.data"]


class NotRegularFiles(unittest.TestCase):
    def check(self, path: Path, options: list[Argument], *commands: str) -> None:
        """Each stand-in gives the rows that no file at all gives, or an error that names it."""
        for command in commands:
            arguments = subjects.Subject([], options, []).arguments(command)
            with standing_in(path, "nothing"):
                absent = repeat.run(*arguments)
            for kind in STAND_INS:
                with self.subTest(path.name, kind=kind, command=command), standing_in(path, kind):
                    outcome = repeat.run(*arguments)
                    if not outcome.status:
                        self.assertEqual(outcome.json().get("rows"), absent.json().get("rows"))
                    elif outcome.stderr != absent.stderr:
                        self.assertIn(path.name, outcome.stderr)

    def test_files_that_a_recording_names(self) -> None:
        for name in ("trace", "module", "jitdump", "samples", "snapshot", "sink_dump"):
            options = subject(name).options
            for path in subject(name).files:
                if path != options[1] and path.name != "snapshot.ini":
                    self.check(path, options, "report --sort dso,symbol", "archive")

    def test_files_that_are_looked_for_beside_it(self) -> None:
        folder = scratch()
        shutil.copy(subject("module").files[0], folder / "data")
        (folder / "kcore_dir").mkdir()
        for name in ("kcore_dir/kcore", "kcore_dir/kallsyms", "data.0"):
            self.check(folder / name, ["-i", folder], "report")
        self.check(folder / "data", ["-i", folder], "report")

    def test_source_files(self) -> None:
        folder, options = compiled()
        self.check(folder / "small.c", options, "annotate --source", "export --to html",
                   "export --to lcov", "archive --sources")

    def test_split_dwarf(self) -> None:
        folder, options = compiled("-gsplit-dwarf")
        self.assertIn("balance", [row["member"] for row in run_json("data", *options)["rows"]])
        self.check(folder / "small.dwo", options, "data", "report -g --inline", "annotate")

    def test_shared_dwarf(self) -> None:
        folder, options = compiled("-Wl,--build-id")
        shutil.copy(folder / "small", folder / "twin")
        run_tool("dwz", "-m", folder / "shared", "small", "twin", cwd=folder)
        self.assertIn("balance", [row["member"] for row in run_json("data", *options)["rows"]])
        self.check(folder / "shared", options, "data", "report -g --inline", "annotate")


class Archives(unittest.TestCase):
    def test_members_are_never_extracted(self) -> None:
        root = scratch()
        (root / "inner").mkdir()
        names = sorted(["../escaped", str(root / "absolute"), "perf.data"])
        frame = frame_of(example.record_loop().read_bytes())
        made = archive_of([(INPUT, "perf.data", b""), *((FILE, name, frame) for name in names)])
        result = run("info", "-i", made, cwd=root / "inner", env={"TMPDIR": str(root / "inner")})
        self.assertIn("missing_code", result.stdout)
        self.assertEqual(list(root.rglob("*")), [root / "inner"])

    def test_its_options_do_not_lead_outside(self) -> None:
        recording, fifo = example.record_loop(), scratch() / "fifo"
        os.mkfifo(fifo)
        for path in (recording, fifo, Path("-")):
            self.assertIn(
                "is not in the archive",
                run("report", "-i", archive_of([(INPUT, str(path), b"")]), status=1).stderr,
            )
        for kind, place in ((SYMFS, "/"), (CODE, str(example.program().parent))):
            made = archive_of([(INPUT, "p", b""), (kind, place, b""),
                               (FILE, "p", frame_of(recording.read_bytes()))])
            self.assertIn("missing_code", gap_counts(run_json("report", "-i", made)))

    def test_a_named_folder_cannot_be_climbed_out_of(self) -> None:
        allowed, trace = scratch(), Encoder()
        program = Path(shutil.copy(example.program(), scratch()))
        example.loop(trace, 3)
        path = example.record(trace, path=allowed / ".." / program.parent.name / program.name)
        made = archive_of([(INPUT, "p", b""), (FILE, "p", frame_of(path.read_bytes()))])
        self.assertEqual(gap_counts(run_json("report", "-i", path)), {})
        self.assertIn("missing_code", gap_counts(run_json("report", "-i", made, "--code", allowed)))

    def test_profiles_of_other_binaries_stay_beside_the_output(self) -> None:
        data, trace, folder = PerfData(), Encoder(), scratch()
        other = Path(shutil.copy(example.program(), scratch() / "other"))
        example.map_program(data, example.program())
        example.map_program(data, folder / ".." / other.parent.name / "other", 0x810000)
        example.loop(trace, 3)
        trace.start(0x810000)
        trace.atoms("E")
        data.trace(bytes(trace.data))
        outcome = repeat.run("export", "--to", "llvm", "-o", repeat.output(),
                             "-i", data.write(folder / "perf.data"))
        self.assertEqual(sorted(outcome.files), ["output", "output.other"])
