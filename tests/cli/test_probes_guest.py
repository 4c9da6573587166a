"""Recording SDT probes on arm64, under Debian's kernel, and reading what perf records there."""

import unittest
from pathlib import Path

from tests.support import probes
from tests.support.guest import run_in_guest
from tests.support.harness import run, scratch

ARCH = "aarch64"

SCRIPT = """
for how in uprobes breakpoints; do
    [ $how = uprobes ] && as= || as="{life} unprivileged"
    number=0
    for program in {programs}; do
        $as sightline record -o $how.$number -e 'sdt_values:*' -- $program \\
            >passed.$number 2>$how.log
        number=$((number + 1))
    done
    $as sightline record -o $how.hand -e 'sdt_hand:*' -- {hand}
    $as sightline record -o $how.family -e 'sdt_life:step,sdt_life:library' \\
        -- {life} family {library}
done

mkfifo /tmp/notes
cp {life} /tmp/later
for ending in TERM KILL; do
    PATH=/tmp "$(which sightline)" record -a -o all -e sdt_life:step 2>/tmp/notes &
    exec 3</tmp/notes
    read -r ready <&3
    /tmp/later loop 4
    kill -$ending $!
    wait $! || true
done
/tmp/later serve >semaphore
cat /sys/kernel/tracing/uprobe_events >left

sightline probes --definitions {values} | grep -E '/(n12|narrow|constants|globals) ' \\
    >/sys/kernel/tracing/uprobe_events
perf record -N -B --no-bpf-event -o perf.data -e 'sdt_values:*' {values} >/dev/null
perf script -i perf.data >perf.txt
"""


class InGuest(unittest.TestCase):
    folder: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.folder = scratch()
        script = SCRIPT.format(programs=" ".join(map(str, probes.value_programs(ARCH).values())),
                               values=probes.build("probe_values", "-O2", arch=ARCH),
                               hand=probes.build("probe_operands", arch=ARCH),
                               life=probes.life(ARCH), library=probes.library(2, ARCH))
        run_in_guest(script, cls.folder, sightline=True, perf=True, timeout_seconds=400)

    def test_every_value_is_the_one_that_was_passed(self) -> None:
        for how in "uprobes", "breakpoints":
            self.assertEqual("using breakpoints" in (self.folder / f"{how}.log").read_text(),
                             how == "breakpoints")
            for number, way in enumerate(probes.value_programs(ARCH)):
                with self.subTest(how=how, way=way):
                    expected = probes.passed((self.folder / f"passed.{number}").read_text())
                    self.assertEqual(len(expected), 23)
                    self.assertEqual(probes.hits(self.folder / f"{how}.{number}"), expected)

    def test_hand_written_operands(self) -> None:
        for how in "uprobes", "breakpoints":
            self.assertEqual(probes.hits(self.folder / f"{how}.hand"), probes.HAND_WRITTEN)

    def test_threads_children_and_libraries(self) -> None:
        for how in "uprobes", "breakpoints":
            self.assertEqual(probes.by_first_argument(self.folder / f"{how}.family"), probes.FAMILY)

    def test_a_program_that_starts_later(self) -> None:
        self.assertEqual(probes.hits(self.folder / "all"), [("step", [0, i]) for i in range(4)])

    def test_a_killed_recorder_leaves_nothing(self) -> None:
        self.assertEqual([(self.folder / name).read_text() for name in ("semaphore", "left")],
                         ["0\n", ""])

    def test_perfs_recording_of_our_definitions(self) -> None:
        recording = self.folder / "perf.data"
        expected = [hit for hit in probes.passed((self.folder / "passed.1").read_text())
                    if hit[0] in ("n12", "narrow", "constants", "globals")]
        self.assertEqual(probes.hits(recording), expected)
        # perf prints narrow negative values as if they were unsigned.
        ours, perfs = ([line.split() for line in text.splitlines() if "n12" in line]
                       for text in (run("script", "-i", recording).stdout,
                                    (self.folder / "perf.txt").read_text()))
        self.assertEqual((len(ours), ours), (1, perfs))
