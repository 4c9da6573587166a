"""What `info` says of lost trace, and whether its advice works."""

import re
import shlex
import unittest
from collections import Counter
from pathlib import Path

from tests.support import emulate, example
from tests.support.etm import Context, Encoder, unit
from tests.support.harness import Json, corpus, gap_counts, run, run_json, run_tool, scratch
from tests.support.perfdata import AUX_RAW, AUX_TRUNCATED, PerfData, feature_string, frames

FEATURE_CMDLINE, FEATURE_EVENT_DESC = 11, 12


def remedies(info: Json) -> dict[str, Json]:
    return {remedy["name"]: remedy for remedy in info["remedies"]}


def follow(remedy: Json) -> Path:
    """Runs a remedy's command as a shell would split it, and returns the new recording."""
    folder = scratch()
    run(*shlex.split(remedy["command"])[1:], cwd=folder)
    return folder / "perf.data"


def call_work(trace: Encoder) -> None:
    trace.start(example.START)
    trace.atoms("E")


class Emulated(unittest.TestCase):
    def check_advice(self, info: Json) -> Json:
        again = run_json("info", "-i", follow(remedies(info)["larger_buffer"]), "--strict")
        self.assertEqual((again["loss_count"], again["remedies"]), (0, []))
        return again

    def test_each_loss_is_reported_and_the_advice_cures_it(self) -> None:
        command = [str(emulate.build("sort.c")), "3", "it's $one word"]
        sinks: dict[str, list[str]] = {"buffer_wrapped": [], "aux_truncated": ["--ete"]}
        for reason, options in sinks.items():
            with self.subTest(reason):
                recording = emulate.record(command, "-m,4K", "--time-slice", 100000, *options)
                info = run_json("info", "-i", recording.path)
                dump = run_tool("perf", "report", "-D", "-i", recording.path, status=None).stdout
                flagged = re.findall(r"^(\d+) (\d+) .*PERF_RECORD_AUX .*\[T", dump, re.MULTILINE)
                losses = [loss for loss in info["losses"] if loss["reason"] == reason]
                self.assertGreater(len(flagged), 2)
                self.assertEqual([loss["cpu"] for loss in losses], [int(cpu) for cpu, _ in flagged])
                for loss, (_, closed_ns) in zip(losses, flagged):
                    self.assertLess(loss["earliest_ns"], int(closed_ns))
                self.assertEqual(
                    Counter(loss["reason"] for loss in info["losses"]), gap_counts(info)
                )
                self.assertEqual(shlex.split(remedies(info)["larger_buffer"]["command"])[-3:],
                                 command)
                self.assertLess(info["ledger"]["instructions"], recording.log.total)
                whole = self.check_advice(info)["ledger"]
                self.assertEqual(whole["instructions"], recording.log.total)
                # The recorder counts some lost bytes before they would have been framed.
                (lost_bytes,) = re.findall(
                    r"lost to a full buffer.*: (\d+)", recording.result.stderr
                )
                self.assertAlmostEqual(info["ledger"]["trace_bytes"] + int(lost_bytes),
                                       whole["trace_bytes"], delta=whole["trace_bytes"] / 10)

    def test_the_size_will_do(self) -> None:
        for options in (["-e", "cs_etm/cycacc,cc_threshold=4,timestamp/u"], ["--per-thread"]):
            with self.subTest(options):
                recording = emulate.record([emulate.build("sort.c")], "-m,8K", *options)
                info = run_json("info", "-i", recording.path)
                self.assertIn(options[-1], remedies(info)["larger_buffer"]["command"])
                self.assertEqual(self.check_advice(info)["ledger"]["instructions"],
                                 recording.log.total)
        filtered = run_json("info", "-i", follow(remedies(info)["filter"]), "--strict")
        self.assertGreater(filtered["ledger"]["instructions"], 0)

    def test_a_filter_is_explained_and_is_no_loss(self) -> None:
        program = emulate.build("sort.c")
        recordings = (emulate.record([program, 5]),
                      emulate.record([program, 5], "--filter", f"filter shuffle @ {program}"))
        whole, part = (run_json("info", "-i", item.path, "--strict") for item in recordings)
        self.assertEqual([pause["reason"] for pause in whole["pauses"]], ["kernel_excluded"])
        self.assertEqual([(pause["reason"], pause["count"]) for pause in part["pauses"]],
                         [("filtered", 4)])
        self.assertRegex(part["pauses"][0]["before_symbol"], "^shuffle")
        self.assertEqual(part["losses"] + part["remedies"], [])


class Stated(unittest.TestCase):
    def test_a_filter_gap_an_overflow_and_a_wrap(self) -> None:
        recording, first, second = PerfData(), Encoder(), Encoder()
        example.map_program(recording, example.program())
        call_work(first)
        first.trace_on()
        first.address(example.TAIL)
        first.atoms("E")
        overflow_position = len(first.data)
        first.overflow()
        call_work(first)
        example.loop(second, 1)
        pieces = [frames(0x10, bytes(trace.data)) for trace in (first, second)]
        recording.trace(pieces[0], flags=0)
        recording.trace(pieces[1], flags=AUX_TRUNCATED)
        path = recording.write(scratch() / "perf.data")
        info = run_json("info", "-i", path)
        offsets = [path.read_bytes().index(piece) for piece in pieces]

        def place(row: Json) -> tuple[object, ...]:
            return row["reason"], row["offset"], row["before_symbol"], row["after_symbol"]

        self.assertEqual(gap_counts(info), {"overflow": 1, "buffer_wrapped": 1})
        self.assertEqual([place(row) for row in info["pauses"] + info["losses"]],
                         [("filtered", offsets[0], "_start", "tail"),
                          ("overflow", offsets[0], "tail", "_start"),
                          ("buffer_wrapped", offsets[1], None, "_start")])
        self.assertEqual((info["losses"][0]["position"], info["losses"][0]["before_address"]),
                         (overflow_position, hex(example.RET)))
        self.assertEqual([(loss["earliest_ns"], loss["latest_ns"]) for loss in info["losses"]],
                         [(2000, 3000), (4000, 5000)])
        self.assertEqual({name: remedy["options"] for name, remedy in remedies(info).items()},
                         {"other_sink": "-e cs_etm/@tmc_etr0/u -m,16M", "larger_buffer": "-m,16M",
                          "leaner_trace": "-e cs_etm/retstack,timestamp=0/u -m,16M"})
        self.assertRegex(run("info", "-i", path).stdout,
                         r"(?s)overflow: cpu 0.*last seen at tail\+0x4.*buffer_wrapped: cpu 0"
                         r".*filtered \(1 time\).*widen --filter.*What to try.*-m,16M")

    def test_trace_on_at_a_sync_is_no_filter(self) -> None:
        for name in ("trace1", "trace2", "trace3"):
            info = run_json("info", "-i", corpus(f"linux-processes/fib/{name}"))
            self.assertEqual([pause["reason"] for pause in info["pauses"]], ["kernel_excluded"])

    def test_a_kernel_with_no_code_stays_the_subject(self) -> None:
        info = run_json("info", "-i", corpus("simpleperf-etm/perf_kernel.data"))
        self.assertEqual([pause["reason"] for pause in info["pauses"]], ["user_excluded"])
        self.assertIn("cs_etm/@tmc_etr0/k", remedies(info)["other_sink"]["options"])

    def test_timestamps_bound_a_loss(self) -> None:
        trace = Encoder(unit("timestamps"))
        recording = PerfData([trace.unit])
        recording.time_conv(0, 1, 0)
        example.map_program(recording, example.program())
        call_work(trace)
        trace.timestamp(3100)
        trace.overflow()
        call_work(trace)
        trace.timestamp(3200)
        recording.time_ns = 2000
        recording.trace(bytes(trace.data))
        (loss,) = run_json("info", "-i", recording.write(scratch() / "perf.data"))["losses"]
        self.assertEqual((loss["earliest_ns"], loss["latest_ns"]), (3100, 3200))

    def test_accounts(self) -> None:
        info = run_json("info", "-i", example.record_threads())
        for table, key in (("cpus", "cpu"), ("threads", "tid")):
            expected: Counter[int] = Counter()
            for item in example.RUNS:
                expected[getattr(item, key)] += 2 + 7 * item.rounds
            self.assertEqual({row[key]: row["instructions"] for row in info[table]}, expected)
        info = run_json("info", "-i", example.record_missing_files(2))
        self.assertEqual([(row["losses"], row["skipped_branches"], row["reasons"])
                          for row in info["cpus"] + info["threads"]], [(2, 3, "missing_code")] * 2)
        self.assertEqual([loss["dso"] for loss in info["losses"]],
                         ["/absent/lib0.so", "/absent/lib1.so"])
        self.assertEqual(list(remedies(info)), ["supply_code"])

    def test_advice_for_a_recording_of_perf(self) -> None:
        recording, trace = PerfData(), Encoder()
        words = ["/usr/bin/perf", "record", "-m,8", "--", "./a b", "; date"]
        recording.features[FEATURE_CMDLINE] = (len(words).to_bytes(4, "little")
                                               + b"".join(map(feature_string, words)))
        recording.features[FEATURE_EVENT_DESC] = (b"\1\0\0\0" + bytes(8)
                                                  + feature_string("cs_etm/cycacc/"))
        example.map_program(recording, example.program())
        example.loop(trace, 3)
        trace.start(example.START, Context(level=1))
        trace.atoms("E")
        recording.trace(bytes(trace.data), flags=AUX_RAW | AUX_TRUNCATED)
        found = remedies(run_json("info", "-i", recording.write(scratch() / "perf.data")))
        self.assertEqual(list(found), ["larger_buffer", "one_level", "filter"])
        self.assertEqual(found["one_level"]["command"],
                         "sightline record -e cs_etm/cycacc/u -m,16M -- './a b' '; date'")

    def test_a_million_losses_do_not_flood(self) -> None:
        trace = Encoder()
        trace.sync()
        trace.overflow()
        trace.data *= 1_000_000
        path = example.record(trace)
        text = run("info", "-i", path).stdout
        self.assertLess(len(text.splitlines()), 70)
        self.assertIn("and 999,995 more", text)
        info = run_json("info", "-i", path)
        self.assertEqual((info["loss_count"], len(info["losses"])), (1_000_000, 1000))
