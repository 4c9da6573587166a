"""The AUX path and system-wide recording, against a real arm64 kernel with a made-up PMU.

tests/modules/fake_etm.c plays a loop of COUNT rounds as 2 * COUNT + 1 instructions, so the
expected flow is known without a decoder. The guest boots once, and the host reads its files.
"""

import functools
import re
import shutil
import unittest
from collections import Counter
from pathlib import Path

from tests.support.emulate import build
from tests.support.guest import build_module, kernel_module, run_in_guest
from tests.support.harness import Argument, gap_counts, run_json, run_tool, scratch

SCRIPT = """
insmod fake_etm.ko
mkdir /tmp/out
cp $(which sightline) /tmp/sightline
record() {
    name=$1
    shift
    /tmp/sightline record -N -o /tmp/out/$name "$@" 2>/tmp/out/$name.log ||
        echo failed >>/tmp/out/$name.log
}

record plain -- ./played cpu=0 first=100 cpu=1 second=7x3 third=20 fork first=5
record thread --per-thread -- ./played cpu=0 first=100 cpu=1 second=7
record wrap -m,16K -- ./played cpu=0 first=700x60
# Not on CPU 0: the kernel takes that number for "no disabling is due".
record truncated -m,16K -- ./played cpu=1 first=10 second=9000 first=20
taskset -p 1 $$ >/dev/null
record snapshot -S -m,16K -- ./played first=400x40 second=10 snapshot first=400x40 third=30
taskset -p 3 $$ >/dev/null

steps="first=10 second=20 third=30 first=40"
record function --filter 'filter second @ played' -- ./played $steps
record library --filter 'filter * @ libplayed.so' -- ./played fork $steps
record start --filter 'start second @ played, stop first @ played' -- ./played $steps
record jit -- ./played anonymous=5 first=1 sleep
record uncaptured --no-capture -- ./played anonymous=5 first=1 sleep
record spe -e arm_spe//u -- ./played first=50

./played await first=11 >/tmp/waiting &
until [ -s /tmp/waiting ]; do sleep 0.05; done
record attached -p $! -- sh -c "kill -USR1 $!; while [ -e /proc/$!/exe ]; do sleep 0.05; done"
record cpu -C 1 -e cs_etm//u,page-faults:u -- ./played cpu=1 first=12

delay=0x$(grep -m1 ' __delay$' /proc/kallsyms | cut -d' ' -f1)
cat >/tmp/job <<'END'
insmod crc7.ko
sleep 1
./played first=3 $1=0 $(cat /sys/module/crc7/sections/.text)=0
rmmod crc7
END
record kernel -a -e cs_etm//uk -- sh -e /tmp/job $delay
insmod crc7.ko
record in_kernel -e cs_etm//k --filter 'filter __delay' -- \\
    sh -c "./played $delay=0 first=3; rmmod crc7; insmod crc-itu-t.ko"

mkdir /tmp/out/full
mount -t tmpfs -o size=64k none /tmp/out/full
echo earlier >/tmp/out/full/perf.data
/tmp/sightline record -e cs_etm/timestamp/u -o /tmp/out/full/perf.data -- \\
    ./played first=9000x1000 2>/tmp/out/full.log || echo "status $?" >>/tmp/out/full.log
grep -r '' /tmp/out/full >>/tmp/out/full.log

mkdir -p /tmp/cpu0/cpuidle/state1
echo cpu-sleep >/tmp/cpu0/cpuidle/state1/name
echo 250 >/tmp/cpu0/cpuidle/state1/latency
mount --bind /tmp/cpu0 /sys/devices/system/cpu/cpu0
limit='od -An -td4 -N4 /dev/cpu_dma_latency'
{ $limit; record killed -- sh -c "$limit; env >/tmp/out/env; kill -9 \\$PPID"
  $limit; } >/tmp/out/latencies

tar -C /tmp -c out | dd of=out.tar bs=1M iflag=fullblock
"""


@functools.cache
def recordings() -> Path:
    folder = scratch()
    for file in (build_module("fake_etm.c"), kernel_module("crc7"), kernel_module("crc-itu-t"),
                 build("played.c"),
                 build("played.c", "-shared", "-DLIBRARY", name="libplayed.so")):
        shutil.copy(file, folder)
    # With a thread for each CPU, a loaded host has been seen to leave events unscheduled on one.
    run_in_guest(
        SCRIPT, folder, sightline=True, cpus=2, qemu_options=["-accel", "tcg,thread=single"]
    )
    run_tool("tar", "--no-same-owner", "-xf", "out.tar", cwd=folder)
    return folder / "out"


def log(name: str) -> str:
    return (recordings() / f"{name}.log").read_text()


def perf_script(name: str, *options: Argument) -> list[list[str]]:
    text = run_tool("perf", "script", "-i", recordings() / name, *options).stdout
    return [line.split() for line in text.splitlines()]


def loops(**counts: list[int]) -> Counter[str]:
    return Counter({name: sum(2 * count + 1 for count in counts[name]) for name in counts})


class Guest(unittest.TestCase):
    def decode(self, name: str) -> tuple[Counter[str], dict[str, int]]:
        """Instructions by function, on which perf must agree, and the gaps."""
        self.assertIn("wrote", log(name))
        self.assertNotIn("exited", log(name))
        report = run_json("report", "--sort", "symbol", "-i", recordings() / name)
        found = Counter({row["symbol"]: row["instructions"] for row in report["rows"]})
        rows = perf_script(name, "--itrace=i1i", "-F", "event,ip,sym")
        by_perf = Counter(row[2] for row in rows if "instructions" in row[0])
        # perf 6.1 takes a module that lies below the kernel's image for user space.
        by_perf.setdefault("crc7_be", found["crc7_be"])
        self.assertEqual(found, by_perf)
        return found, gap_counts(report)

    def test_a_program_on_two_cpus_with_a_library_and_a_child(self) -> None:
        self.assertEqual(self.decode("plain"),
                         (loops(first=[100, 5], second=[7] * 3, third=[20]), {}))
        threads = run_json("report", "--sort", "tid", "-i", recordings() / "plain")["rows"]
        self.assertEqual([row["instructions"] for row in threads], [201 + 45 + 41, 11])

    def test_a_buffer_for_the_thread(self) -> None:
        self.assertEqual(self.decode("thread"), (loops(first=[100], second=[7]), {}))

    def test_a_ring_that_wraps_many_times_loses_nothing(self) -> None:
        self.assertEqual(self.decode("wrap"), (loops(first=[700] * 60), {}))
        self.assertGreater((recordings() / "wrap").stat().st_size, 6 * 16384)

    def test_tracing_resumes_after_a_truncated_record(self) -> None:
        found, gaps = self.decode("truncated")
        self.assertEqual(found, loops(first=[10, 20]))
        self.assertEqual(gaps["buffer_wrapped"], 1)
        self.assertRegex(log("truncated"), "trace was lost.*: 1\n")

    def test_snapshots_hold_the_newest_trace(self) -> None:
        found, gaps = self.decode("snapshot")
        # A play of 400 rounds takes 1,040 bytes, so 15 whole ones fit in each snapshot.
        self.assertEqual(found, loops(first=[400] * 30, second=[10], third=[30]))
        self.assertIn("buffer_wrapped", gaps)
        self.assertIn("32768 bytes of trace", log("snapshot"))

    def test_filters(self) -> None:
        self.assertEqual(self.decode("function")[0], loops(second=[20]))
        self.assertEqual(self.decode("library")[0], loops(third=[30]))
        self.assertEqual(self.decode("start")[0], loops(second=[20], third=[30]))
        self.assertEqual(set(self.decode("in_kernel")[0]), {"__delay"})

    def test_a_running_process(self) -> None:
        self.assertEqual(self.decode("attached"), (loops(first=[11]), {}))

    def test_one_cpu_with_samples_beside_the_trace(self) -> None:
        self.assertEqual(self.decode("cpu"), (loops(first=[12]), {}))
        rows = perf_script("cpu", "--no-itrace", "-F", "cpu,event")
        self.assertEqual({tuple(row) for row in rows}, {("[001]", "page-faults:u:")})

    def test_the_kernel_and_a_module_that_comes_and_goes(self) -> None:
        found, gaps = self.decode("kernel")
        self.assertEqual(
            (set(found), found["first"], gaps), ({"first", "__delay", "crc7_be"}, 7, {})
        )
        records = run_tool("perf", "script", "-D", "-i", recordings() / "kernel").stdout
        self.assertEqual(re.findall(r"PERF_RECORD_(\w+) .*crc7\]?$", records, re.MULTILINE),
                         ["MMAP2", "KSYMBOL"])

    def test_code_in_anonymous_memory_is_captured(self) -> None:
        self.assertEqual(self.decode("uncaptured"), (loops(first=[1]), {"anonymous_code": 1}))
        captured = run_json("report", "--strict", "-i", recordings() / "jit", "--dsos", "[jit]")
        self.assertEqual([row["instructions"] for row in captured["rows"]], [2 * 5 + 1])
        self.assertIn("code in anonymous memory was copied", log("jit"))
        self.assertIn("JITDUMP_USE_ARCH_TIMESTAMP=1", (recordings() / "env").read_text())

    def test_two_modules_at_one_address_are_not_taken_for_each_other(self) -> None:
        self.assertNotIn("[crc", (recordings() / "in_kernel/kcore_dir/kallsyms").read_text())

    def test_spe(self) -> None:
        # Which thread perf gives these made-up records to varies with the guest's scheduling.
        rows = perf_script("spe", "--itrace=M", "-F", "addr,ip")
        ip = int(rows[0][-1], 16)
        self.assertEqual([(int(row[0], 16), int(row[-1], 16)) for row in rows],
                         [(ip + 8 * i, ip) for i in range(50)])

    def test_a_full_disk(self) -> None:
        self.assertEqual(log("full").splitlines(), [
            "sightline: cannot write /tmp/out/full/perf.data: No space left on device",
            "status 1", "/tmp/out/full/perf.data:earlier"])

    def test_deep_idle_is_held_off_until_the_recorder_is_killed(self) -> None:
        before, during, after = (recordings() / "latencies").read_text().split()
        self.assertEqual((during, after), ("249", before))
        self.assertNotEqual(before, during)
        self.assertFalse((recordings() / "killed").exists())
