"""Folders that look like the /sys of machines with and without CoreSight.

The layout follows the kernel's drivers; the register values are typical of the cores named.
"""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from zlib import crc32

from tests.support.harness import scratch

PMUS = "sys/bus/event_source/devices"
DEVICES = "sys/bus/coresight/devices"
CPUS = "sys/devices/system/cpu"
ETM_TYPE = 9

CORTEX_A53 = {"trcidr/trcidr0": 0x28000EA1, "trcidr/trcidr1": 0x4100F403, "trcidr/trcidr2": 0x488,
              "trcidr/trcidr4": 0x11170004, "trcidr/trcidr5": 0x28C7081E, "trcidr/trcidr8": 0,
              "mgmt/trcauthstatus": 0xCC}
NEOVERSE_N1 = CORTEX_A53 | {"trcidr/trcidr1": 0x4100F421, "trcidr/trcidr2": 0x20001088}
NEOVERSE_N2 = NEOVERSE_N1 | {"trcidr/trcidr1": 0x4100FFF0, "trcidr/trcidr2": 0xC0001088,
                             "mgmt/trcdevarch": 0x47705A13}

OLD_FORMATS = {"branch_broadcast": "config:8", "cycacc": "config:12", "contextid": "config:14",
               "contextid1": "config:14", "contextid2": "config:15", "timestamp": "config:28",
               "retstack": "config:29", "sinkid": "config2:0-31"}
EL2_FORMATS = OLD_FORMATS | {"contextid": "config:15", "cc_threshold": "config3:0-11"}
NEW_FORMATS = EL2_FORMATS | {"timestamp": "config:4-7"}
SPE_FORMATS = {"ts_enable": "config:0", "pa_enable": "config:1", "jitter": "config:16",
               "branch_filter": "config:32", "load_filter": "config:33",
               "store_filter": "config:34", "min_latency": "config2:0-11"}


def sink_id(name: str) -> int:
    return crc32(name.encode())


class Tree:
    """A machine under construction. Paths are relative to `root`."""

    def __init__(self, cpu_count: int, midr: int = 0x410FD034) -> None:
        self.root = scratch()
        self.write(f"{CPUS}/online", f"0-{cpu_count - 1}")
        self.write(f"{PMUS}/software/type", "1")
        for cpu in range(cpu_count):
            self.set_midr(cpu, midr)

    def write(self, path: str, text: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text + "\n")

    def link(self, path: str, target: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).symlink_to(Path(*[".."] * path.count("/"), target))

    def set_midr(self, cpu: int, midr: int) -> None:
        self.write(f"{CPUS}/cpu{cpu}/regs/identification/midr_el1", f"{midr:#018x}")

    def add_pmu(self, name: str, number: int, formats: Mapping[str, str]) -> None:
        self.write(f"{PMUS}/{name}/type", str(number))
        for term, bits in formats.items():
            self.write(f"{PMUS}/{name}/format/{term}", bits)

    def add_spe(self, index: int, cpus: str) -> None:
        self.add_pmu(f"arm_spe_{index}", 20 + index, SPE_FORMATS)
        self.write(f"{PMUS}/arm_spe_{index}/cpumask", cpus)
        self.write(f"{PMUS}/arm_spe_{index}/caps/min_interval", "1024")

    def add_unit(self, name: str, cpu: int, registers: Mapping[str, int]) -> None:
        self.write(f"{DEVICES}/{name}/cpu", str(cpu))
        for register, value in registers.items():
            self.write(f"{DEVICES}/{name}/{register}", hex(value))
        self.link(f"{PMUS}/cs_etm/cpu{cpu}", f"{DEVICES}/{name}")

    def add_sink(self, name: str, sram_bytes: int = 0) -> None:
        self.write(f"{PMUS}/cs_etm/sinks/{name}", hex(sink_id(name)))
        self.write(f"{DEVICES}/{name}/connections/nr_links", "0")
        if name.startswith("tmc"):
            self.write(f"{DEVICES}/{name}/mgmt/sts", "0xc")
        if sram_bytes:
            register = "rsz" if name.startswith("tmc") else "rdp"
            self.write(f"{DEVICES}/{name}/mgmt/{register}", hex(sram_bytes // 4))

    def connect(self, *names: str) -> None:
        """Leads each device's next free output to the following one."""
        for source, target in zip(names, names[1:]):
            for near, far, way in ((source, target, "out"), (target, source, "in")):
                folder = f"{DEVICES}/{near}/connections"
                port = len(list((self.root / folder).glob(f"{way}:*")))
                self.link(f"{folder}/{way}:{port}", f"{DEVICES}/{far}")

    def add_idle_states(self, cpus: Iterable[int], latencies_us: Mapping[str, int]) -> None:
        for cpu in cpus:
            for index, (name, latency) in enumerate({"WFI": 1, **latencies_us}.items()):
                for file, text in (("name", name), ("latency", str(latency)), ("disable", "0")):
                    self.write(f"{CPUS}/cpu{cpu}/cpuidle/state{index}/{file}", text)


def etb_board() -> Tree:
    """Four Cortex-A53s that power down when idle, with an 8K ETB and a trace port."""
    tree = Tree(4)
    tree.add_pmu("cs_etm", ETM_TYPE, OLD_FORMATS)
    tree.add_sink("etb0", 8192)
    tree.add_sink("tpiu0")
    for cpu in range(4):
        tree.add_unit(f"etm{cpu}", cpu, CORTEX_A53)
        tree.connect(f"etm{cpu}", "funnel0")
    tree.connect("funnel0", "replicator0", "tpiu0")
    tree.connect("replicator0", "etb0")
    tree.add_idle_states(range(4), {"cpu-sleep": 250, "cluster-sleep": 1500})
    return tree


def etr_server(cpu_count: int = 8) -> Tree:
    """Neoverse N1s with SPE and the kernel at EL2, and an ETF ahead of an ETR."""
    tree = Tree(cpu_count, 0x413FD0C1)
    tree.add_pmu("cs_etm", ETM_TYPE, EL2_FORMATS)
    tree.add_spe(0, f"0-{cpu_count - 1}")
    tree.add_sink("tmc_etf0", 32768)
    tree.add_sink("tmc_etr0")
    for cpu in range(cpu_count):
        tree.add_unit(f"etm{cpu}", cpu, NEOVERSE_N1)
        tree.connect(f"etm{cpu}", "funnel0")
    tree.connect("funnel0", "tmc_etf0", "tmc_etr0")
    return tree


def trbe_machine() -> Tree:
    """Four Neoverse N2s with ETE, each with a TRBE, under a recent kernel."""
    tree = Tree(4, 0x410FD490)
    tree.add_pmu("cs_etm", ETM_TYPE, NEW_FORMATS)
    tree.add_spe(0, "0-3")
    for cpu in range(4):
        tree.add_unit(f"ete{cpu}", cpu, NEOVERSE_N2)
        tree.write(f"{DEVICES}/ete{cpu}/ts_source", "1")
        tree.add_sink(f"trbe{cpu}")
    return tree


def big_little() -> Tree:
    """CPUs 0-3 reach an ETF and an ETR. 4 and 5 reach the ETR, and have two comparator pairs
    and no cycle counts. The driver saves the units' state in idle."""
    tree = Tree(6)
    big = CORTEX_A53 | {"trcidr/trcidr0": 0x28000E21, "trcidr/trcidr4": 0x11170002}
    tree.add_pmu("cs_etm", ETM_TYPE, OLD_FORMATS)
    tree.add_sink("tmc_etf0", 65536)
    tree.add_sink("tmc_etr0")
    for cpu in range(6):
        tree.add_unit(f"etm{cpu}", cpu, CORTEX_A53 if cpu < 4 else big)
        tree.connect(f"etm{cpu}", f"funnel{cpu // 4}")
    tree.set_midr(4, 0x410FD080)
    tree.set_midr(5, 0x410FD080)
    tree.connect("funnel0", "tmc_etf0", "funnel2", "tmc_etr0")
    tree.connect("funnel1", "funnel2")
    tree.add_idle_states(range(6), {"cpu-sleep": 400})
    tree.write("sys/module/coresight_etm4x/parameters/pm_save_enable", "2")
    return tree


def virtual_machine() -> Tree:
    """A KVM guest: the core driver is loaded and has found nothing."""
    tree = Tree(2, 0x413FD0C1)
    tree.add_pmu("cs_etm", ETM_TYPE, OLD_FORMATS)
    tree.write("sys/class/dmi/id/sys_vendor", "QEMU")
    tree.write("sys/class/dmi/id/product_name", "KVM Virtual Machine")
    return tree


_BUILDERS: list[Callable[[], Tree]] = [etb_board, etr_server, trbe_machine, big_little,
                                       virtual_machine]
MACHINES = {machine.__name__: machine for machine in _BUILDERS}
