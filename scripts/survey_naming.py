"""Measures how much is named in code that others wrote: the figures in docs/data.md.

usage: python3 -m scripts.survey_naming programs | python | kernel VMLINUX | guest VMLINUX

VMLINUX is from the -dbg package of the kernel that the test guest boots.
"""

import os
import re
import sys
from collections import Counter
from pathlib import Path

from tests.support.guest import packages, run_in_guest
from tests.support.harness import SIGHTLINE, run, run_tool, scratch
from tests.support.naming import Access, accesses, compile_program, naming, samples, score

PYTHON_WORK = r"""
import re
d = {str(i): [i, i * 0.5, "x" * (i % 9)] for i in range(3000)}
for _ in range(3):
    d = eval(repr(d))
    print(len(sorted(re.findall(r"\d+", " ".join(d)), key=int)))
"""

# A kprobe tells where the shell's task is, as a child of it is woken.
GUEST_WORK = """
echo 0 >/proc/sys/kernel/kptr_restrict
cd /sys/kernel/tracing
echo 'p:woken wake_up_new_task parent=+{parent}($arg1):x64' >kprobe_events
echo 1 >events/kprobes/woken/enable; /bin/true; echo 0 >events/kprobes/woken/enable
task=$(sed -n 's/.*parent=//p' trace | head -n 1)
cd - >/dev/null
text=0x$(sed -n 's/ T _stext$//p' /proc/kallsyms)
perf record -q -N -a -c 1 -d -o perf.data -e mem:$(printf %#x $((text + {forks})))/8:w \
    -e mem:$(printf %#x $((task + {queued})))/4:w -- sh -c 'sleep 5; touch done' &
until [ -e done ]; do sleep 0.5; done
wait
"""


def show(title: str, counts: Counter[str]) -> None:
    print(f"{title}: {counts.total():,}")
    for name, count in counts.most_common():
        print(f"  {name:24} {count:9,} {count / counts.total():6.1%}")


def outcome(access: Access) -> str:
    if access.storage == "pointer" and not access.member:
        return "only a scalar's type"
    return "named" if access.storage else access.way


def survey_programs() -> None:
    for compiler, source in (("gcc", "structures.c"), ("clang", "structures.c"),
                             ("g++", "classes.cc"), ("clang++", "classes.cc")):
        for kind, verdicts in score(compile_program(f"arm64 {compiler}", source)).items():
            show(f"{compiler}, {kind}", verdicts)


def survey_python() -> None:
    root = packages("python3.11-minimal", depends=True)
    program, recording = root / "usr/bin/python3.11", scratch() / "perf.data"
    run_tool(SIGHTLINE, "record", "--emulate", "--data", "-c", "499", "-o", recording, "--",
             program, "-S", "-c", PYTHON_WORK, env={"QEMU_LD_PREFIX": str(root)},
             timeout_seconds=900)
    found = samples(recording, program, packages("python3.11-dbg") / "usr/lib/debug")
    show("samples", Counter(outcome(access) for access, _ in found))
    show("globals that the instruction also names", Counter(
        "alike" if (a.variable, a.member) == (b.variable, b.member) else "otherwise"
        for a, b in found if a.way == "address" and b.storage == "global"))


def survey_guest(vmlinux: Path) -> None:
    table = run_tool("llvm-nm", vmlinux).stdout
    at = {
        name: int(value, 16) for value, name in re.findall(r"(\w+) . (_stext|total_forks)\n", table)
    }
    offsets = {row[0]: row[2] for row in naming("layout", vmlinux, "task_struct")[1:]}
    folder = scratch()
    run_in_guest(GUEST_WORK.format(parent=offsets["real_parent"], queued=offsets["on_rq"],
                                   forks=at["total_forks"] - at["_stext"]), folder, perf=True)
    print(run("data", "-i", folder / "perf.data", "--vmlinux", vmlinux).stdout)


def main() -> None:
    match sys.argv[1:]:
        case ["programs"]:
            survey_programs()
        case ["python"]:
            survey_python()
        case ["kernel", vmlinux]:
            show("accesses", Counter(map(outcome, accesses("file", vmlinux))))
        case ["guest", vmlinux]:
            survey_guest(Path(os.path.abspath(vmlinux)))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
