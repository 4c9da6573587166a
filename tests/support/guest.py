"""An arm64 Linux guest for tests: Debian's kernel and busybox, under qemu-system-aarch64.

Packages are fetched once into the user's cache. The guest sees every scratch() folder and
the cache at the host's own paths, so a path in a recording means the same on both sides.
"""

import base64
import fcntl
import functools
import os
import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path

from tests.support.emulate import Recording, read_log
from tests.support.harness import (BUILD, CROSS, ROOT, Argument, Result, need_tool, run, run_tool,
                                   scratch, unavailable)

MODULES = ROOT / "tests" / "modules"
# The harness hides the user's caches from what it runs; this one is worth keeping.
CACHE_ENVIRONMENT = {
    "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache"),
}

SHARING_MODULES = ("virtio_pci_legacy_dev", "virtio_pci_modern_dev", "virtio_pci", "netfs",
                   "fscache", "9pnet", "9pnet_virtio", "9p")

_INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/bin:/usr/bin HOME=/tmp PERF_PAGER=cat
mkdir -p /proc /sys /dev /tmp {scratch} {cache}
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mount -t tracefs tracefs /sys/kernel/tracing
for module in {modules}; do insmod /$module.ko; done
mount -t 9p -o trans=virtio,msize=512000,cache=loose scratch {scratch}
mount -t 9p -o trans=virtio,msize=512000,cache=loose,ro cache {cache}
rm -rf /usr
ln -s {root}/usr {root}/lib /
cd {folder}
PATH={job}:$PATH sh -e {job}/script </dev/null >{job}/stdout 2>{job}/stderr
echo $? >{job}/status
sync
poweroff -f
"""


@functools.cache
def packages(*names: str, depends: bool = False, backports: bool = False,
             host: bool = False) -> Path:
    """The folder where these Debian arm64 packages are unpacked. Treat it as read-only."""
    result = run_tool(ROOT / "scripts" / "arm64-packages", *["--host"] * host,
                      *["--depends"] * depends, *["--backports"] * backports, *names,
                      status=None, env=CACHE_ENVIRONMENT, timeout_seconds=900)
    if result.status:
        unavailable(f"cannot fetch {' '.join(names)}: {result.stderr.strip()}")
    return Path(result.stdout.rstrip("\n"))


def kernel_image() -> Path:
    return next(packages("linux-image-KERNEL-arm64").glob("boot/vmlinuz-*"))


@functools.cache
def _kernel_modules() -> dict[str, Path]:
    return {path.stem: path for path in packages("linux-image-KERNEL-arm64").rglob("*.ko")}


def kernel_module(name: str) -> Path:
    """One of Debian's own modules, by its file name without ".ko"."""
    return _kernel_modules()[name]


@functools.cache
def build_module(source: str, *flags: str, name: str | None = None) -> Path:
    """Compiles a file of tests/modules for the guest's kernel, once, and returns the .ko."""
    sources = packages("linux-headers-KERNEL-arm64", "linux-headers-KERNEL-common") / "usr/src"
    flavour, common = next(sources.glob("*-arm64")), next(sources.glob("*-common"))
    kbuild = (common / "scripts").resolve().parent.name
    tools = packages(kbuild, host=True) / "usr/lib" / kbuild

    # The packages hold an absolute path, and expect arm64 build tools: use the host's.
    folder = scratch()
    for package in flavour, common:
        (folder / package.name).mkdir()
        for entry in package.iterdir():
            target = tools / entry.name if entry.name in ("scripts", "tools") else entry
            if entry.name != "Makefile":
                (folder / package.name / entry.name).symlink_to(target)
    shutil.copy(common / "Makefile", folder / common.name)
    (folder / flavour.name / "Makefile").write_text(f"include {folder / common.name}/Makefile\n")

    name = name or Path(source).stem
    module = scratch()
    shutil.copy(MODULES / source, module / f"{name}.c")
    (module / "Kbuild").write_text(f"obj-m := {name}.o\nccflags-y := -Werror {' '.join(flags)}\n")
    run_tool("make", "-s", "-C", folder / flavour.name, f"M={module}", "ARCH=arm64",
             "CROSS_COMPILE=aarch64-linux-gnu-", "CC=aarch64-linux-gnu-gcc", "modules")
    return module / f"{name}.ko"


def cross_libraries() -> Path:
    """The root that the arm64 sightline is linked against."""
    return packages(*(ROOT / "packaging/arm64-libraries.txt").read_text().split(), depends=True)


@functools.cache
def cross_build() -> Path:
    """The arm64 sightline under test, or else a quick build of it in build-guest."""
    if CROSS:
        return Path(shutil.copy(BUILD.parent / "sightline", scratch()))
    need_tool("aarch64-linux-gnu-gcc")
    cross_libraries()
    copy = scratch() / "sightline"
    run_tool(ROOT / "scripts/build-arm64", "-o", copy, "-Dtests=false", "-Doptimization=0",
             "-Ddebug=false", env={**CACHE_ENVIRONMENT, "SIGHTLINE_BUILD": "build-guest"},
             timeout_seconds=900)
    return copy


def initramfs(files: dict[str, bytes | None]) -> bytes:
    """An initramfs, in cpio's "newc" format. None makes a folder."""
    archive = b""
    for inode, (name, data) in enumerate([*files.items(), ("TRAILER!!!", b"")]):
        mode = 0o040755 if data is None else 0o100755
        fields = [inode, mode, 0, 0, 1, 0, len(data or b""), 0, 0, 0, 0, len(name) + 1, 0]
        header = b"070701" + b"".join(b"%08x" % field for field in fields)
        for part in header + name.encode() + b"\0", data or b"":
            archive += part + bytes(-len(part) % 4)
    return archive


def run_in_guest(
    script: str,
    folder: Path,
    *,
    sightline: bool = False,
    perf: bool = False,
    cpus: int = 1,
    qemu_options: Iterable[Argument] = (),
    status: int | None = 0,
    timeout_seconds: float = 240,
) -> Result:
    """Boots a guest and runs a script with `sh -e`, as root, in a scratch() folder.

    `sightline` and `perf` put their arm64 builds on PATH. The C library is always there.
    Fails unless the script exits with `status`; None accepts any.
    """
    job = scratch()
    (job / "script").write_text(script)
    if sightline:
        (job / "sightline").symlink_to(cross_build())
    root = packages("linux-perf", depends=True) if perf else cross_libraries()
    paths = {
        "scratch": job.parent,
        "cache": root.parent,
        "root": root,
        "folder": folder,
        "job": job,
    }
    init = _INIT.format(modules=" ".join(SHARING_MODULES),
                        **{name: shlex.quote(str(path)) for name, path in paths.items()})
    (job / "initramfs").write_bytes(initramfs({
        "init": init.encode(),
        "bin": None,
        "bin/busybox": (packages("busybox-static") / "bin/busybox").read_bytes(),
        **{f"{name}.ko": kernel_module(name).read_bytes() for name in SHARING_MODULES},
    }))
    console = run_tool(
        "qemu-system-aarch64", "-M", "virt", "-cpu", "cortex-a57", "-smp", cpus, "-m", 1024,
        "-nic", "none", "-display", "none", "-monitor", "none", "-serial", "stdio", "-no-reboot",
        "-kernel", kernel_image(), "-initrd", job / "initramfs",
        "-append", "console=ttyAMA0 quiet panic=-1",
        "-virtfs", f"local,path={job.parent},mount_tag=scratch,security_model=none",
        "-virtfs", f"local,path={root.parent},mount_tag=cache,security_model=none,readonly=on",
        *qemu_options, timeout_seconds=timeout_seconds).stdout
    if not (job / "status").exists():
        raise AssertionError(f"the guest stopped before its script ended:\n{console}")
    result = Result(int((job / "status").read_text()), (job / "stdout").read_bytes(),
                    (job / "stderr").read_text(errors="backslashreplace"))
    if status is not None and result.status != status:
        raise AssertionError(f"the script exited with {result.status}\n{result.stderr}\n{console}")
    return result


_LISTING_INIT = b"""#!/bin/busybox sh
/bin/busybox --install -s /bin
mkdir /proc /t /out; mount -t proc proc /proc; mount -t tracefs tracefs /t
cat /proc/kallsyms >/out/kallsyms; grep -n ^vfs_ /t/available_filter_functions >/out/traceable
echo @begin; tar -cC /out kallsyms traceable | gzip -1 | base64; echo @end
stty opost; poweroff -f
"""


def kept(name: str | None) -> Path:
    """A folder that each stage of one CI run shares, or else a new one."""
    root = os.environ.get("SIGHTLINE_TEST_RECORDINGS")
    folder = Path(root) / name if root and name else scratch()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@functools.cache
def list_symbols(image: Path) -> Path:
    """The /proc/kallsyms of some boot of a kernel.

    Beside it, `traceable` has a line NUMBER:NAME for each of ftrace's functions vfs_*.
    """
    folder = kept(image.name)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "traceable").exists():
            _list_symbols(image, folder)
    return folder / "kallsyms"


def _list_symbols(image: Path, folder: Path) -> None:
    need_tool("qemu-system-aarch64")
    root = scratch() / "initramfs"
    root.write_bytes(initramfs({
        "init": _LISTING_INIT,
        "bin": None,
        "bin/busybox": (packages("busybox-static") / "bin/busybox").read_bytes(),
    }))
    console = run_tool(
        "qemu-system-aarch64", "-M", "virt", "-cpu", "cortex-a57", "-m", 512, "-nic", "none",
        "-display", "none", "-monitor", "none", "-serial", "stdio", "-no-reboot", "-kernel", image,
        "-initrd", root, "-append", "console=ttyAMA0 loglevel=0 panic=-1 cryptomgr.notests",
        timeout_seconds=240).stdout
    files = base64.b64decode(console.partition("@begin")[2].partition("@end")[0])
    run_tool("tar", "-xzC", folder, stdin=files)


def record_system(script: str, *options: Argument, copy: Iterable[Path] = (),
                  folder: Path | None = None) -> Recording:
    """Records a shell script with `record --emulate=system`, with a log, unless `folder` has it."""
    need_tool("qemu-system-aarch64")
    # Without the network these skip the test, where the command would fail it.
    kernel_image()
    packages("busybox-static")
    folder = folder or scratch()
    if not (folder / "stderr").exists():
        result = run("record", "--emulate=system", "-o", folder / "perf.data",
                     "--log", folder / "log", *(f"--copy={path}" for path in copy), *options,
                     "--", "sh", "-ec", script, env=CACHE_ENVIRONMENT, timeout_seconds=300)
        (folder / "stdout").write_bytes(result.stdout_bytes)
        (folder / "stderr").write_text(result.stderr)
    return Recording(folder / "perf.data", read_log(folder / "log"),
                     Result(0, (folder / "stdout").read_bytes(), (folder / "stderr").read_text()))
