"""Runs a command as root on the test board, in the current folder."""

import argparse
import lzma
import shlex
import subprocess
import sys
import unittest
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from tests.support.guest import SHARING_MODULES, cross_build, initramfs, packages
from tests.support.harness import BUILD, need_tool, run_tool, scratch, unavailable, version_of

PLUGIN = BUILD / "tests/board/libboard.so"
QEMU = "qemu-system-aarch64"

# The addresses and interrupts are the plugin's.
_CLOCK = 'clocks = <&{/apb-pclk}>; clock-names = "apb_pclk";'
_ETM = """
etm@b00{cpu}000 {{
    compatible = "arm,coresight-etm4x", "arm,primecell"; reg = <0 0xb00{cpu}000 0 0x1000>; {clock}
    cpu = <&{{/cpus/cpu@{cpu}}}>;
    out-ports {{ port {{ etm{cpu}: endpoint {{ remote-endpoint = <&funnel{cpu}>; }}; }}; }};
}};"""
_FUNNEL_PORT = """
port@{cpu} {{ reg = <{cpu}>; funnel{cpu}: endpoint {{ remote-endpoint = <&etm{cpu}>; }}; }};"""
_ETR = """
funnel {{
    compatible = "arm,coresight-static-funnel";
    in-ports {{ #address-cells = <1>; #size-cells = <0>; {ports} }};
    out-ports {{ port {{ funnel: endpoint {{ remote-endpoint = <&etr>; }}; }}; }};
}};
etr@b010000 {{
    compatible = "arm,coresight-tmc", "arm,primecell"; reg = <0 0xb010000 0 0x1000>; {clock}
    dma-coherent;
    in-ports {{ port {{ etr: endpoint {{ remote-endpoint = <&funnel>; }}; }}; }};
}};"""
_ETE = """
ete-{cpu} {{ compatible = "arm,embedded-trace-extension"; cpu = <&{{/cpus/cpu@{cpu}}}>; }};"""
_TRBE_AND_SPE = """
trbe { compatible = "arm,trace-buffer-extension"; interrupts = <1 6 0xf04>; };
spe { compatible = "arm,statistical-profiling-extension-v1"; interrupts = <1 5 0xf04>; };"""
_MARK = """#!/bin/sh
echo "$1" >>/marks && exec devmem 0xb020000 32 1
"""


@dataclass(frozen=True)
class Board:
    linux: str = "6.12"
    sink: str = "etr"
    cpus: int = 2
    kernel_arguments: str = ""

    def kernel(self) -> Path:
        return packages(f"linux-image-KERNEL{'' if self.linux == '6.1' else self.linux}-arm64")

    def root(self) -> Path:
        """Debian's perf of the kernel's version, with its libraries."""
        return packages("linux-perf", depends=True, backports=self.linux != "6.1")

    def modules(self) -> dict[str, bytes]:
        """In the order of loading, without those that are built in."""
        drivers = (["coresight-funnel", "coresight-tmc", "coresight-etm4x"] if self.sink == "etr"
                   else ["coresight-etm4x", "coresight-trbe", "arm_spe_pmu"])
        paths = {path.name.partition(".")[0]: path for path in self.kernel().rglob("*.ko*")}
        return {name: read_module(paths[name])
                for name in [*SHARING_MODULES, "configfs", "coresight", *drivers] if name in paths}

    def nodes(self) -> str:
        cpus = range(self.cpus)
        if self.sink == "trbe":
            return "".join(_ETE.format(cpu=cpu) for cpu in cpus) + _TRBE_AND_SPE
        ports = "".join(_FUNNEL_PORT.format(cpu=cpu) for cpu in cpus)
        return ("".join(_ETM.format(cpu=cpu, clock=_CLOCK) for cpu in cpus) +
                _ETR.format(ports=ports, clock=_CLOCK))


def read_module(path: Path) -> bytes:
    """Without the mark of its signature, which is slow to check."""
    module = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
    return module.removesuffix(b"~Module signature appended~\n")


def need_board() -> None:
    """Skips the test where the board cannot run."""
    need_tool("dtc")
    if version_of(QEMU) != (7, 2):
        unavailable("the board needs Debian 12's QEMU, 7.2")


def _option(path: Path) -> str:
    return str(path).replace(",", ",,")


def _write_device_tree(board: Board, machine: list[str], path: Path) -> None:
    run_tool(QEMU, *machine, "-machine", f"dumpdtb={_option(path)}")
    source = run_tool("dtc", "-q", "-I", "dtb", "-O", "dts", path).stdout
    run_tool("dtc", "-q", "-o", path, stdin=f"{source}/ {{{board.nodes()}}};".encode())


def _name_parts(job: Path) -> str:
    """The plugin ends each part of its log with "mark", and the guest keeps their names."""
    parts = (job / "log").read_text().split("mark\n")
    names = (job / "marks").read_text().splitlines()
    return "".join(f"part {name}\n{part}" for name, part in zip(names, parts))


def boot(board: Board, command: Sequence[str], folder: Path, *, log: Path | None = None,
         console: IO[bytes] | None = None, timeout_seconds: float | None = None) -> int | None:
    """The command's exit status, or None if the board stopped before it did."""
    need_board()
    job, root, modules = scratch(), board.root(), board.modules()
    settings = {"modules": " ".join(modules), "cache": root.parent, "root": root, "job": job,
                "folder": folder}
    (job / "initramfs").write_bytes(initramfs({
        "init": Path(__file__).with_name("init").read_bytes(),
        "settings": "".join([*(f"{name}={shlex.quote(str(value))}\n"
                               for name, value in settings.items()),
                             f"set -- {shlex.join(command)}\n"]).encode(errors="surrogateescape"),
        "bin": None,
        "bin/busybox": (packages("busybox-static") / "bin/busybox").read_bytes(),
        "bin/board-mark": _MARK.encode(),
        "bin/sightline": cross_build().read_bytes(),
        "modules": None,
        **{f"modules/{name}.ko": module for name, module in modules.items()},
    }))
    machine = ["-machine", "virt", "-cpu", "cortex-a57", "-smp", str(board.cpus), "-m", "2048",
               "-accel", "tcg,thread=multi", "-nodefaults", "-no-user-config", "-display", "none"]
    _write_device_tree(board, machine, job / "dtb")
    shares = {"cache": f"{_option(root.parent)},readonly=on", "job": _option(job),
              "folder": f"{_option(folder)},multidevs=remap"}
    # The drivers of a TRBE and of SPE refuse to work with page-table isolation.
    arguments = ("console=ttyAMA0 loglevel=0 panic=-1 cryptomgr.notests "
                 "initcall_blacklist=jent_mod_init "
                 f"kpti={int(board.sink == 'etr')} {board.kernel_arguments}")
    subprocess.run(
        [QEMU, *machine, "-serial", "stdio", "-no-reboot", "-dtb", job / "dtb",
         "-kernel", next(board.kernel().glob("boot/vmlinuz-*")), "-initrd", job / "initramfs",
         "-append", arguments,
         "-plugin", f"{_option(PLUGIN)},sink={board.sink},log={_option(job / 'log')}",
         *(word for tag, path in shares.items()
           for word in ("-virtfs", f"local,mount_tag={tag},security_model=none,path={path}"))],
        stdin=subprocess.DEVNULL, stdout=console, stderr=console, timeout=timeout_seconds,
        check=False)
    if not (job / "marks").exists():
        return None
    if log:
        log.write_text(_name_parts(job))
    return int((job / "status").read_text())


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/board", description=__doc__)
    parser.add_argument("--linux", choices=["6.1", "6.12"], default=Board.linux)
    parser.add_argument("--sink", choices=["etr", "trbe"], default=Board.sink,
                        help="one ETR for all CPUs (the default), or a TRBE and SPE for each")
    parser.add_argument("--cpus", type=int, choices=range(1, 5), default=Board.cpus)
    parser.add_argument("--append", default="", metavar="TEXT", help="more kernel arguments")
    parser.add_argument("--log", type=Path, metavar="FILE", help="write the log of what ran")
    parser.add_argument("command", nargs="+", metavar="COMMAND")
    options = parser.parse_args()
    if (options.linux, options.sink) == ("6.1", "etr"):
        parser.error("Debian's Linux 6.1 has no driver for an ETR; add --sink trbe")
    if Path.cwd() in map(Path, ["/", "/bin", "/dev", "/proc", "/sys", "/usr"]):
        parser.error(f"the board has its own {Path.cwd()}; start it from another folder")
    try:
        status = boot(Board(options.linux, options.sink, options.cpus, options.append),
                      options.command, Path.cwd(), log=options.log)
    except (unittest.SkipTest, AssertionError) as error:
        sys.exit(f"board: {error}")
    if status is None:
        sys.exit("board: it stopped before the command ended")
    return status


if __name__ == "__main__":
    sys.exit(main())
