"""The library as another project gets it: installed, and found with pkg-config."""

import functools
import re
import shlex
import unittest
from pathlib import Path

from tests.support import example
from tests.support.harness import BUILD, ROOT, run_tool, scratch, unavailable
from tests.support.library import STRICT, build, need_library, option


@functools.cache
def stage() -> Path:
    folder = scratch()
    run_tool("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", folder)
    return folder


def installed(name: str) -> Path:
    return next(stage().rglob(name))


def pkg_config(*flags: str) -> list[str]:
    return shlex.split(run_tool("pkg-config", *flags, "sightline", env={
        "PKG_CONFIG_PATH": str(installed("sightline.pc").parent),
        "PKG_CONFIG_SYSROOT_DIR": str(stage())}).stdout)


def defined(*arguments: str | Path) -> set[str]:
    listing = run_tool("nm", "--defined-only", "--extern-only", *arguments).stdout
    return set(re.findall(r"(?m)^\w+ [^A] (\S+)$", listing))


class Installed(unittest.TestCase):
    def check_examples(self, flags: list[str], env: dict[str, str]) -> None:
        calls = build(ROOT / "examples/calls.c", *flags)
        self.assertEqual(run_tool(calls, example.record_loop(3), env=env).stdout,
                         "_start -> work\n" * 3)
        self.assertIn("absent", run_tool(calls, "absent", env=env, status=1).stderr)
        from_memory = build(ROOT / "examples/from_memory.c", *flags)
        self.assertEqual(run_tool(from_memory, env=env).stdout.splitlines(), [
            "2 x firmware 0x4..0xc", "1 x firmware 0x0..0xc", "1 x firmware 0xc..0x10"])

    def test_examples_with_the_shared_library(self) -> None:
        need_library("shared")
        library = installed("libsightline.so.0")
        self.assertIn("soname: [libsightline.so.0]", run_tool("readelf", "-d", library).stdout)
        self.check_examples(pkg_config("--cflags", "--libs"),
                            {"LD_LIBRARY_PATH": str(library.parent)})

    def test_examples_with_the_static_library(self) -> None:
        need_library("static")
        if run_tool("cc", "-static", "-xc", "-", "-o", scratch() / "a", "-lelf", "-lz", "-lzstd",
                    stdin=b"int elf_end(void *); int main(void) { return elf_end(0); }",
                    status=None).status:
            unavailable("this system's libelf.a links with no program, as on Debian 13")
        flags = pkg_config("--static", "--cflags", "--libs")
        if option("b_sanitize") == "none":
            flags.append("-static")
        else:
            flags[flags.index("-lsightline")] = "-l:libsightline.a"
        self.check_examples(flags, {})

    def test_only_the_declared_functions_are_exported(self) -> None:
        text = "".join(path.read_text() for path in stage().rglob("sightline*.h"))
        declared = set(re.findall(r"(?m)^SL_API [^(;]*?(sl_\w+)\(", text))
        self.assertIn("sl_recording_open", declared)
        if option("default_library") != "shared":
            self.assertEqual(defined(installed("libsightline.a")), declared)
        if option("default_library") != "static":
            exported = defined("--dynamic", installed("libsightline.so"))
            self.assertEqual({re.sub("@@SIGHTLINE_.*", "()", name) for name in exported},
                             {name + "()" for name in declared})

    def test_each_header_compiles_alone(self) -> None:
        folder = installed("sightline.h").parent
        headers = sorted(folder.glob("*.h"))
        self.assertEqual([path.name for path in headers],
                         sorted(path.name for path in (ROOT / "include").iterdir()))
        for language, standard in (("c", "c99"), ("c", "c11"), ("c++", "c++11")):
            run_tool("cc", "-x", language, f"-std={standard}", *STRICT, "-fsyntax-only", *headers)
