"""`doctor`, on folders that stand for machines."""

import gzip
import os
import shutil
import unittest
from pathlib import Path

from tests.support import sysfs
from tests.support.harness import Json, need_tool, run, scratch
from tests.support.sysfs import CPUS, DEVICES, PMUS, Tree

ALL_CAPABILITIES, PERFMON = 0x1FFFFFFFFFF, 1 << 38
SPE_NODE = "arm,statistical-profiling-extension-v1"


def examine(tree: Tree, path: str | Path = "/nowhere") -> Json:
    return run("doctor", "--root", tree.root, "--format", "json", env={"PATH": str(path)}).json()


def findings(tree: Tree, *topics: str, path: str | Path = "/nowhere") -> dict[str, Json]:
    rows = examine(tree, path)["rows"]
    for row in rows:
        if (row["severity"] == "ok") != (not row["fix"]):
            raise AssertionError(f"all that is not ok has a fix: {row}")
    return {row["name"]: row for row in rows if row["topic"] in topics}


def working(tree: Tree) -> set[str]:
    return {method["name"] for method in examine(tree)["methods"] if method["works"]}


def describe(tree: Tree, compatible: str, bus: str = "platform") -> None:
    tree.write(f"sys/bus/{bus}/devices/node/of_node/compatible", f"other\0{compatible}\0")


def configure(tree: Tree, *lines: str) -> None:
    tree.write("proc/sys/kernel/osrelease", "6.1.0")
    tree.write("boot/config-6.1.0", "\n".join(("CONFIG_ARM64=y", *lines)))


def log_in(tree: Tree, paranoia: int, capabilities: int = 0) -> Tree:
    tree.write("proc/sys/kernel/perf_event_paranoid", str(paranoia))
    tree.write("proc/self/status", f"Name:\tsightline\nCapEff:\t{capabilities:016x}\nSeccomp:\t0")
    return tree


class Machines(unittest.TestCase):
    def test_etb_board(self) -> None:
        tree = sysfs.etb_board()
        found = findings(tree, "coresight", "idle")
        self.assertEqual(set(found), {"can_trace", "small_sink", "deep_idle"})
        self.assertIn("etb0, keeps only the last 8K", found["small_sink"]["message"])
        self.assertIn("cpu-sleep, cluster-sleep", found["deep_idle"]["message"])
        self.assertEqual(examine(tree)["cpus"][3], {
            "cpu": 3, "unit": "etm3", "protocol": "ETMv4", "sink": "etb0", "filter_ranges": 4,
            "features": "cycacc, timestamp, retstack, branch_broadcast, contextid",
            "path": "etm3 > funnel0 > replicator0 > etb0"})

    def test_etr_server(self) -> None:
        tree = sysfs.etr_server()
        self.assertEqual(set(findings(tree, "coresight", "idle", "spe")),
                         {"can_trace", "idle_safe", "can_sample"})
        self.assertEqual([cpu["sink"] for cpu in examine(tree)["cpus"]], ["tmc_etr0"] * 8)
        self.assertEqual(working(tree), {"coresight", "spe"})
        text = run("doctor", "--root", tree.root).stdout
        self.assertTrue(text.startswith("This machine can trace with CoreSight.\n"))
        self.assertIn("etm7 > funnel0 > tmc_etf0 > tmc_etr0", text)

    def test_a_sink_that_is_held_through_sysfs(self) -> None:
        tree = sysfs.etr_server()
        tree.write(f"{DEVICES}/tmc_etr0/enable_sink", "1")
        self.assertIn("coresight", working(tree))
        tree.write(f"{DEVICES}/etm3/enable_source", "1")
        held = findings(tree, "coresight")["held_through_sysfs"]
        self.assertEqual((held["severity"], working(tree)), ("problem", {"spe"}))
        self.assertIn(f"echo 0 >/{DEVICES}/etm3/enable_source", held["fix"])

    def test_trace_ids_of_many_cpus(self) -> None:
        tree = sysfs.etr_server(50)
        configure(tree)
        bad = findings(tree, "coresight")["bad_trace_id"]
        self.assertEqual((bad["severity"], bad["message"][:10]), ("warning", "CPU 48-49:"))
        tree.write("proc/sys/kernel/osrelease", "6.12.0")
        self.assertNotIn("bad_trace_id", findings(tree, "coresight"))

    def test_only_a_machine_that_cannot_trace_needs_an_emulator(self) -> None:
        for tree, severity in (sysfs.etr_server(), "note"), (sysfs.virtual_machine(), "problem"):
            found = findings(tree, "emulator", "system_emulator")
            self.assertEqual([row["severity"] for row in found.values()], [severity] * 2)

    def test_trbe_machine(self) -> None:
        self.assertEqual([(cpu["protocol"], cpu["path"])
                          for cpu in examine(sysfs.trbe_machine())["cpus"]],
                         [("ETE", f"ete{cpu} > trbe{cpu}") for cpu in range(4)])

    def test_big_little(self) -> None:
        tree = sysfs.big_little()
        found = findings(tree, "coresight", "idle")
        self.assertEqual(set(found), {"can_trace", "no_cycle_counts", "idle_safe"})
        self.assertRegex(found["no_cycle_counts"]["message"], "^CPU 4-5:")
        self.assertEqual([cpu["filter_ranges"] for cpu in examine(tree)["cpus"]], [4] * 4 + [2] * 2)
        (tree.root / PMUS / "cs_etm/cpu5").unlink()
        absent = findings(tree, "coresight")["cpu_without_unit"]
        self.assertEqual(absent["severity"], "warning")
        self.assertIn("taskset -c 0-4", absent["fix"])

    def test_virtual_machine(self) -> None:
        tree = log_in(sysfs.virtual_machine(), 2, ALL_CAPABILITIES)
        tree.add_pmu("uprobe", 7, {})
        found = findings(tree, "machine", "coresight", "spe")
        self.assertIn("QEMU KVM", found["virtual_machine"]["message"])
        self.assertIn("virtual machine", found["no_trace_unit"]["message"])
        self.assertIn("bare-metal", found["spe_in_vm"]["fix"])
        self.assertEqual(run("doctor", "--root", tree.root, env={"PATH": "/nowhere"}).stdout
                         .splitlines()[0],
                         "This machine shows no CoreSight trace unit. What works here: uprobes.")
        tree.write("sys/class/dmi/id/sys_vendor", "Amazon EC2")
        tree.write("sys/class/dmi/id/product_name", "c7g.metal")
        self.assertNotIn("virtual_machine", findings(tree, "machine"))

    def test_this_machine(self) -> None:
        need_tool("qemu-aarch64")
        report = run("doctor", "--format", "json").json()
        self.assertIn(os.uname().release, report["rows"][0]["message"])
        self.assertIn(
            "emulator", [method["name"] for method in report["methods"] if method["works"]]
        )

    def test_it_changes_nothing(self) -> None:
        tree = sysfs.etb_board()

        def state() -> dict[Path, int]:
            return {path: path.lstat().st_ctime_ns for path in tree.root.rglob("*")}

        before = state()
        examine(tree)
        self.assertEqual(state(), before)
        self.assertIn("/sys", run("doctor", "--root", scratch(), status=1).stderr)


class Causes(unittest.TestCase):
    def test_no_pmu(self) -> None:
        tree = Tree(2)

        def advice() -> str:
            finding = findings(tree, "coresight")["no_pmu"]
            return f"{finding['message']} | {finding['fix']}"

        self.assertIn("neither the device tree nor ACPI", advice())
        describe(tree, "arm,coresight-etm4x", "amba")
        configure(tree, "# CONFIG_CORESIGHT is not set")
        self.assertRegex(advice(),
                         r"\| use a kernel with CONFIG_CORESIGHT, CONFIG_CORESIGHT_SOURCE_ETM4X$")
        modular = b"CONFIG_CORESIGHT=m\r\nCONFIG_CORESIGHT_SOURCE_ETM4X=m\r\n"
        (tree.root / "proc/config.gz").write_bytes(gzip.compress(modular))
        self.assertRegex(advice(), r"\| `sudo modprobe -a coresight coresight_etm4x`$")
        (tree.root / "proc/config.gz").write_bytes(gzip.compress(modular)[:-12])
        self.assertIn("| use a kernel with", advice())
        tree.write("proc/sys/kernel/arch", "x86_64")
        self.assertRegex(advice(), "this is x86_64.*--emulate")
        # Bare metal would not help there.
        guest = sysfs.virtual_machine()
        guest.write("proc/sys/kernel/arch", "x86_64")
        self.assertNotIn("virtual_machine", findings(guest, "machine"))

    def test_no_sink(self) -> None:
        tree = sysfs.etb_board()
        (tree.root / PMUS / "cs_etm/sinks/etb0").unlink()
        configure(tree, "CONFIG_CORESIGHT_LINKS_AND_SINKS=y", "CONFIG_CORESIGHT_SINK_ETBV10=m",
                  "CONFIG_CORESIGHT_LINK_AND_SINK_TMC=m")
        tree.write("sys/module/coresight_tmc/refcnt", "0")
        found = findings(tree, "coresight")
        self.assertEqual([(name, row["severity"], row["fix"]) for name, row in found.items()],
                         [("no_sink", "problem", "`sudo modprobe -a coresight_etb10`")])
        self.assertEqual(working(tree), set())

    def test_disabled_by_firmware(self) -> None:
        tree = sysfs.etr_server()
        for cpu in range(8):
            tree.write(f"{DEVICES}/etm{cpu}/mgmt/trcauthstatus", "0x88")
        self.assertEqual(set(findings(tree, "coresight")), {"disabled_by_firmware"})
        self.assertEqual(working(tree), {"spe"})

    def test_kpti_hides_spe(self) -> None:
        tree = Tree(2)
        self.assertEqual(set(findings(tree, "spe")), {"no_spe"})
        describe(tree, SPE_NODE)
        self.assertIn("modprobe -a arm_spe_pmu", findings(tree, "spe")["no_spe_driver"]["fix"])
        tree.write("sys/module/arm_spe_pmu/refcnt", "0")
        tree.write(f"{CPUS}/vulnerabilities/meltdown", "Not affected")
        self.assertEqual(set(findings(tree, "spe")), {"maybe_kpti", "spe_refused"})
        for words, name in (("quiet kpti=off", "spe_refused"), ("kpti=0 kpti=1 ro", "kpti")):
            tree.write("proc/cmdline", words)
            self.assertEqual(set(findings(tree, "spe")), {name})
        tree.write("proc/cmdline", "quiet")
        tree.write(f"{CPUS}/vulnerabilities/meltdown", "Mitigation: PTI")
        self.assertIn("kpti=off", findings(tree, "spe")["kpti"]["fix"])

    def test_kpti_hides_trbe(self) -> None:
        tree = sysfs.trbe_machine()
        shutil.rmtree(tree.root / PMUS / "cs_etm/sinks")
        tree.write("sys/bus/platform/devices/arm,trbe/modalias", "platform:arm,trbe")
        tree.write("proc/cmdline", "kpti=on")
        self.assertEqual(set(findings(tree, "coresight")), {"no_sink", "kpti"})

    def test_kernel_options(self) -> None:
        tree = sysfs.etr_server()
        configure(tree, "CONFIG_PROC_KCORE=y", "# CONFIG_PID_IN_CONTEXTIDR is not set")
        self.assertEqual(set(findings(tree, "coresight")), {"can_trace", "no_thread_ids"})

    def test_permissions(self) -> None:
        tree = sysfs.etr_server()
        tree.add_pmu("uprobe", 7, {})
        tree.write("proc/sys/kernel/perf_event_mlock_kb", "516")
        tree.write("proc/self/limits", "Max locked memory         8388608   8388608   bytes")
        traces = {"coresight", "spe"}
        for paranoia, capabilities, names, methods in (
            (3, 0, {"perf_denied", "small_buffers", "kernel_hidden"}, set()),
            (2, 0, {"perf_limited", "small_buffers", "kernel_hidden"}, traces),
            (2, PERFMON, {"allowed", "small_buffers", "kernel_hidden"}, traces),
            (-1, 0, {"allowed"}, traces),
            (3, ALL_CAPABILITIES, {"allowed"}, traces | {"uprobes"}),
        ):
            with self.subTest(paranoia=paranoia, capabilities=capabilities):
                log_in(tree, paranoia, capabilities)
                self.assertEqual(
                    (set(findings(tree, "permissions")), working(tree)), (names, methods)
                )
        tree.write("proc/self/uid_map", "0 1000 1")
        found = findings(tree, "permissions")
        self.assertIn("perf_denied", found)
        self.assertIn(f"{516 + 8192 // 8}K", found["small_buffers"]["message"])

    def test_emulators(self) -> None:
        tree, folder, topics = Tree(1), scratch(), ("emulator", "system_emulator")
        self.assertEqual(set(findings(tree, *topics)), {"no_emulator", "no_system_emulator"})
        for name, answer in (("qemu-aarch64", "qemu-aarch64 version 5.2.0"),
                             ("qemu-system-aarch64", "QEMU emulator version 7.2.1")):
            (folder / name).write_text(f"#!/bin/sh\necho {answer}\n")
            (folder / name).chmod(0o755)
        found = findings(tree, *topics, path=folder)
        self.assertEqual(set(found), {"no_emulator", "can_emulate_system"})
        self.assertIn("QEMU 5.2.0", found["no_emulator"]["message"])
        self.assertRegex(found["no_emulator"]["fix"], "^install")

    def test_names_stay_text(self) -> None:
        tree = sysfs.virtual_machine()
        tree.write("sys/class/dmi/id/product_name", '\x1b[2J"')
        self.assertNotIn("\x1b", run("doctor", "--root", tree.root).stdout)
        self.assertIn('\x1b[2J"', findings(tree, "machine")["virtual_machine"]["message"])
