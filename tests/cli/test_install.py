"""What `meson install` gives: the command, and man pages and completion in man, bash and zsh."""

import contextlib
import functools
import os
import pty
import re
import shlex
import shutil
import subprocess
import unittest
from pathlib import Path

from tests.support import emulate
from tests.support.harness import (BUILD, PATIENCE, ROOT, environment, need_tool, run, run_tool,
                                   scratch)

# What is typed before a tab, and the line after it.
COMPLETIONS = {
    "repo": "report",
    "repl": "replay",
    "help ann": "help annotate",
    "report --vml": "report --vmlinux",
    "report --format j": "report --format json",
    "report --format=c": "report --format=csv",
    "report --color=n": "report --color=never",
    "report --color --stri": "report --color --strict",
    "report --sort dso,sr": "report --sort dso,srcline",
    "data -s cach": "data -s cacheline",
    "report -i a": r"report -i a\ run.data",
    "report --input=a": r"report --input=a\ run.data",
    "report --symfs ro": "report --symfs rootfs",
    "report --top ro": "report --top ro",
    "export --to pp": "export --to pprof",
    "probes a": r"probes a\ run.data",
    "record -e sdt_a:b --emulate=s": "record -e sdt_a:b --emulate=system",
    "record --emulate -- ./pro": "record --emulate -- ./program",
    "record -o x -- sightl": "record -o x -- sightline",
    "record -- ./program a": r"record -- ./program a\ run.data",
    "record -- ./program --emul": "record -- ./program --emul",
    "record ./program --emul": "record ./program --emul",
    "nonsense --for": "nonsense --for",
}


@functools.cache
def prefix() -> Path:
    """An installation, moved away from where it was made."""
    staged, moved = scratch(), scratch() / "moved here"
    run_tool("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", staged,
             "--tags", "runtime,man,doc")
    shutil.move(next(staged.rglob("bin/sightline")).parents[1], moved)
    return moved


def commands() -> list[str]:
    return re.findall(r"^  (\w+)  ", run("--help").stdout, re.MULTILINE)


def flags(command: str) -> list[str]:
    return re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", run("help", command).stdout, re.MULTILINE)


def complete(shell: list[str], setup: str, lines: list[str]) -> list[str]:
    """Types each line and a tab at an interactive shell, and returns what the lines became."""
    folder, results = scratch(), scratch() / "results"
    (folder / "rootfs").mkdir()
    (folder / "root.txt").touch()
    (folder / "a run.data").touch()
    (folder / "program").touch(0o755)
    (folder / "setup").write_text(f"{setup}\nshow() {{ printf '%q ' \"$@\"; echo; }} >>{results}\n")
    ours, theirs = pty.openpty()
    variables = environment({"PATH": f"{prefix()}/bin:/usr/bin:/bin", "TERM": "xterm"})
    limit = ["timeout", "-sKILL", str(120 * PATIENCE), "setsid", "-wc", need_tool(shell[0])]
    with subprocess.Popen([*limit, *shell[1:]], stdin=theirs, stdout=theirs, stderr=theirs,
                          cwd=folder, env=variables):
        os.close(theirs)
        # Control-A goes to the start of the line.
        typed = "".join(f"sightline {line}\t\1show \n" for line in lines)
        os.write(ours, f". ./setup\n{typed}exit\n".encode())
        # Reading fails once the other end has been closed.
        with contextlib.suppress(OSError):
            while os.read(ours, 65536):
                pass
        os.close(ours)
    return [line.removeprefix("sightline ").replace("\\,", ",").replace("\\=", "=").rstrip(" /=,")
            for line in results.read_text().splitlines()]


class Command(unittest.TestCase):
    def test_it_records_and_reports_from_wherever_it_is_moved(self) -> None:
        need_tool("qemu-aarch64")
        folder, command = scratch(), prefix() / "bin/sightline"
        run_tool(command, "record", "--emulate", emulate.build("sort.c"), cwd=folder)
        report = run_tool(command, "report", "--strict", "--format=json", cwd=folder).json()
        self.assertIn("main", [row["symbol"] for row in report["rows"]])


class ManPages(unittest.TestCase):
    def page(self, name: str) -> str:
        result = run_tool("man", "--warnings=w", "-M", prefix() / "share/man", name,
                          env={"MANWIDTH": "200"})
        self.assertEqual(result.stderr, "")
        for path in re.findall(r"/share/doc/sightline/\S+\.md", result.stdout):
            self.assertTrue(Path(f"{prefix()}{path}").is_file(), path)
        return " ".join(result.stdout.split())

    def test_each_command_has_a_page_with_all_of_its_help(self) -> None:
        overview = self.page("sightline")
        self.assertGreater(len(commands()), 10)
        for command in commands():
            with self.subTest(command):
                self.assertIn(f"sightline-{command}(1)", overview)
                page = self.page(f"sightline-{command}")
                for line in run("help", command).stdout.replace("`", "").splitlines():
                    if line.startswith(" "):
                        self.assertIn(" ".join(line.split()), page)

    def test_every_variable_of_ours_is_described(self) -> None:
        sources = "".join(path.read_text() for path in (ROOT / "src").rglob("*.c"))
        page = self.page("sightline")
        for name in set(re.findall(r'(?:getenv|variable)\("(SIGHTLINE_\w+)"', sources)):
            self.assertIn(name, page)


class Completion(unittest.TestCase):
    def check(self, shell: list[str], setup: str) -> None:
        wanted = dict(COMPLETIONS)
        for command in commands():
            # Its first flag, less the last letter, unless that begins another flag too.
            names = flags(command)
            name = next(n for n in names if sum(m.startswith(n[:-1]) for m in names) == 1)
            wanted[f"{command} {name[:-1]}"] = f"{command} {name}"
        self.assertEqual(dict(zip(wanted, complete(shell, setup, list(wanted)))), wanted)

    def test_bash(self) -> None:
        script = prefix() / "share/bash-completion/completions/sightline"
        self.check(["bash", "--norc", "-i"], f". {shlex.quote(str(script))}")

    def test_zsh(self) -> None:
        folder = shlex.quote(str(prefix() / "share/zsh/site-functions"))
        self.check(["zsh", "-f", "-i"],
                   f"bindkey -e; fpath=({folder} $fpath); autoload compinit; compinit -u -D")
