"""`calls`, `--call` and `report --callers`, against the emulator's log of a small server."""

import functools
import unittest
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path

from tests.support.emulate import (PROGRAMS, Function, Recording, build, by_function, function_at,
                                   record, symbols)
from tests.support.harness import Argument, Json, gap_counts, need_feature, run, run_json, scratch
from tests.support.probes import headers
from tests.support.stacks import folded, frames_of
from tests.support.work import work

REQUESTS = 150
TIMED = ("-e", "cs_etm/cycacc,timestamp/u")


def program() -> Path:
    return build("requests.c", "-idirafter", str(headers()), "-pthread")


def line_of(text: str) -> str:
    lines = (PROGRAMS / "requests.c").read_text().splitlines()
    number, = (at + 1 for at, line in enumerate(lines) if text in line)
    return f"{PROGRAMS / 'requests.c'}:{number}"


@functools.cache
def small(*options: str) -> Recording:
    """Three threads, which move between CPUs in the middle of their calls."""
    return record([program(), REQUESTS, 2], "--log-order", "--time-slice", 700, *options)


@functools.cache
def large(requests: int, *options: str) -> tuple[Path, list[int]]:
    """With the requests that took the rare path."""
    path = scratch() / "perf.data"
    result = run("record", "--emulate", "-o", path, *options, "--", program(), requests)
    return path, [int(word) for word in result.stdout.split()]


def calls(path: Path, *arguments: Argument) -> Json:
    return run_json("calls", "-i", path, *arguments)


@dataclass
class Call:
    tid: int
    functions: Counter[Function] = field(default_factory=Counter)

    @property
    def instructions(self) -> int:
        return sum(self.functions.values())


def logged_calls(recording: Recording, start: str, until: str) -> dict[int, list[Call]]:
    """By thread: from each entry to `start` up to the next instruction of `until`."""
    entry, = (symbol.offset for symbol in symbols(str(program())) if symbol.name == start)
    found: defaultdict[int, list[Call]] = defaultdict(list)
    under_way: dict[int, Call] = {}
    name_at = functools.cache(function_at)
    for place, tid, length, *_ in recording.log.runs:
        for offset in range(place.offset, place.offset + 4 * length, 4):
            name = name_at(place.path, offset) if place.path else None
            if name == until:
                under_way.pop(tid, None)
            if name == start and offset == entry:
                under_way[tid] = Call(tid)
                found[tid].append(under_way[tid])
            if tid in under_way:
                under_way[tid].functions[place.path, name] += 1
    return found


def with_logged(recording: Recording, rows: list[Json], start: str = "handle",
                until: str = "serve") -> list[tuple[Json, Call]]:
    logged = logged_calls(recording, start, until)
    pairs = [(row, logged[row["tid"]].pop(0)) for row in sorted(rows, key=itemgetter("call"))]
    if any(logged.values()):
        raise AssertionError("the log has more calls")
    return pairs


class Listing(unittest.TestCase):
    def test_every_call_to_the_instruction_through_its_tail_call(self) -> None:
        for recording in small(*TIMED), small(*TIMED, "-a"), small("--per-thread"):
            listing = calls(recording.path, "handle")
            rows, unit = listing["rows"], listing["duration_unit"]
            self.assertEqual(sorted(row["call"] for row in rows), list(range(1, REQUESTS + 1)))
            self.assertEqual(rows, sorted(rows, key=lambda row: (-row[unit], row["call"])))
            for row, call in with_logged(recording, rows):
                self.assertEqual(row["instructions"], call.instructions)
            values = sorted(row[unit] for row in rows)
            self.assertEqual([listing[name] for name in ("min", "median", "p90", "p99", "max")],
                             [values[at] for at in (0, 74, 134, 148, 149)])
            for counted in listing["histogram"]:
                self.assertEqual(counted["calls"],
                                 sum(counted["min"] <= value <= counted["max"] for value in values))
            self.assertEqual(sum(counted["calls"] for counted in listing["histogram"]), REQUESTS)

    def test_numbers_and_times_are_those_of_the_call_trace(self) -> None:
        path = small(*TIMED).path
        traced = run_json("script", "--call-ret-trace", "-i", path, "--symbols", "parse")["rows"]
        starts = [row for row in traced if row["symbol"] == "parse" and row["type"] == "call"]
        rows = sorted(calls(path, "parse", "--by", "time")["rows"], key=itemgetter("call"))
        self.assertEqual([row["tid"] for row in rows], [row["tid"] for row in starts])
        self.assertEqual(
            Counter((row["tid"], row["instructions"], row["duration_ns"]) for row in rows),
            Counter((row["tid"], row["instructions"], row["duration_ns"]) for row in traced
                    if row["symbol"] == "parse" and row["type"] == "return"))

    def test_a_filter_or_a_limit_changes_no_number(self) -> None:
        path = small(*TIMED).path
        rows = calls(path, "handle")["rows"]
        self.assertEqual(calls(path, "handle", "--top", 3)["rows"], rows[:3])
        chosen = calls(path, "handle", "--tid", rows[0]["tid"])["rows"]
        self.assertEqual([row["call"] for row in chosen],
                         [row["call"] for row in rows if row["tid"] == rows[0]["tid"]])

    def test_recursive_calls_are_numbered_as_they_begin(self) -> None:
        rows = calls(small(*TIMED).path, "descend", "--by", "instructions")["rows"]
        self.assertEqual([row["call"] for row in rows], [1, 2, 3, 4, 5, 6])
        inner = run_json("report", "--children", "-i", small(*TIMED).path, "--call", "descend#3")
        self.assertEqual({row["symbol"]: row["calls"] for row in inner["rows"]},
                         {"descend": 4, "mix": 3})
        self.assertEqual(inner["ledger"]["instructions"], rows[2]["instructions"])

    def test_a_call_that_a_gap_cuts_is_listed_but_not_measured(self) -> None:
        path, _ = large(3000, "--ete", "-m,16K")
        listing = calls(path, "serve")
        row, = listing["rows"]
        self.assertEqual((row["whole"], listing["whole_calls"]), (False, 0))
        self.assertEqual(calls(large(3000, "-m,16K")[0], "serve")["unseen_calls"], 1)
        self.assertIn("stack_lost", gap_counts(listing))
        result = run("report", "-i", path, "--call", "serve#1")
        self.assertIn(f" {row['instructions']:,} instructions", result.stdout)
        self.assertIn("its end is not in the trace", result.stderr)
        measured, = run_json("report", "--durations", "-i", path, "-S", "handle")["rows"]
        listing = calls(path, "handle")
        self.assertEqual((listing["calls"], listing["whole_calls"], listing["max"]),
                         (measured["calls"], measured["whole_calls"], measured["max"]))

    def test_what_is_wrong_is_named(self) -> None:
        path = small("--per-thread").path
        for arguments, status, words in (
                (["calls"], 2, "name one function"),
                (["calls", "absent"], 1, "no call of 'absent'"),
                (["calls", "sdt_server:start"], 2, "--until"),
                (["calls", "handle", "--by", "time"], 1, "no timestamps"),
                (["report", "--call", "handle"], 2, "FUNCTION#N"),
                (["report", "--call", "handle#0"], 2, "counting from 1"),
                (["report", "--call", "handle#151"], 1, "the trace shows 150"),
                (["report", "--call", "handle#1", "--call", "handle#2"], 2, "only one"),
                (["script", "--depth", "2"], 2, "--call-trace"),
                (["script", "--call-trace", "--min-duration", "5 weeks"], 2, "such as 20us"),
                (["script", "--call-trace", "--min-duration", "5us"], 1, "no timestamps")):
            self.assertIn(words, run(*arguments, "-i", path, status=status).stderr)


class Until(unittest.TestCase):
    def test_from_one_function_to_another(self) -> None:
        recording = small(*TIMED)
        rows = calls(recording.path, "parse", "--until", "reply")["rows"]
        pairs = with_logged(recording, rows, "parse", "reply")
        self.assertEqual([row["instructions"] for row, _ in pairs],
                         [call.instructions for _, call in pairs])
        report = recording.report("--call", "parse..reply#9")
        self.assertEqual(by_function(report), pairs[8][1].functions)

    def test_from_probe_to_probe_within_their_blocks(self) -> None:
        path, rare = large(30_000)
        listing = calls(path, "sdt_server:start", "--until", "sdt_server:done", "--top", 3)
        self.assertEqual([row["call"] for row in listing["rows"]], rare)
        self.assertEqual(listing["causes"][0]["path"], "serve;handle;look_up;grow_table")
        ranges = run_json("script", "--ranges", "-i", path, "--call",
                          f"sdt_server:start..sdt_server:done#{rare[0]}")
        self.assertEqual(ranges["ledger"]["instructions"], listing["rows"][0]["instructions"])
        sites = {row["name"]: int(row["address"], 16)
                 for row in run_json("probes", program())["rows"]}
        own, = run_json("report", "-S", "serve", "-i", path, "--call",
                        "sdt_server:start..sdt_server:done#5")["rows"]
        self.assertEqual(4 * own["instructions"], sites["done"] - sites["start"])


class Causes(unittest.TestCase):
    def test_one_request_in_ten_thousand_and_its_path(self) -> None:
        for path, rare in large(30_000), large(10_000, "-e", "cs_etm/cycacc,timestamp=1/u"):
            listing = calls(path, "handle", "--top", len(rare), "-j1")
            self.assertEqual(sorted(row["call"] for row in listing["rows"]), rare)
            self.assertEqual({row["cause"] for row in listing["rows"]}, {"grow_table"})
            cause, inner = listing["causes"][:2]
            self.assertEqual((cause["path"], inner["symbol"], inner["within"]),
                             ("handle;look_up;grow_table", "rehash", "grow_table"))
            self.assertEqual((cause["branch_srcline"], cause["branch_to"]),
                             (line_of("The rare branch"), line_of("\tgrow_table();")))
            self.assertEqual((cause["slow_branches"], cause["typical_branches"]), (len(rare), 0))
            self.assertEqual(calls(path, "handle", "--top", len(rare), "-j4"), listing)
        text = run("calls", "handle", "-i", path).stdout
        self.assertIn("handle > look_up > grow_table", text)
        self.assertIn(f"--call 'handle#{rare[0]}'", text)

    def test_a_loop_that_ran_longer(self) -> None:
        listing = calls(small("--per-thread").path, "checksum")
        cause, = listing["causes"]
        self.assertEqual((listing["rows"][0]["call"], cause["symbol"]), (40, "checksum"))
        self.assertEqual((cause["branch_srcline"], cause["slow_branches"]),
                         (line_of("The long loop"), 499))

    def test_calls_that_are_all_alike_have_none(self) -> None:
        self.assertIn("No call stands out", run("calls", "mix", "-i", large(30_000)[0]).stdout)

    def test_only_the_trace_near_the_compared_calls_is_read_again(self) -> None:
        counts = work(large(200_000)[0], "calls")
        self.assertLess(counts["decoded_bytes"], 1.2 * counts["trace_bytes"])


class OneCall(unittest.TestCase):
    def test_reports_have_its_instructions_and_its_cycles(self) -> None:
        for recording in small(*TIMED), small(*TIMED, "-a"), small("--per-thread"):
            for row, call in with_logged(recording, calls(recording.path, "handle")["rows"])[::13]:
                report = recording.report("--call", f"handle#{row['call']}")
                self.assertEqual(by_function(report), call.functions)
                self.assertAlmostEqual(sum(each["share"] for each in report["rows"]), 1, places=3)
                self.assertEqual(sum(each.get("cycles", 0) for each in report["rows"]),
                                 row.get("cycles", 0))
                self.assertEqual(gap_counts(report), {})

    def test_deep_in_a_fragment_with_any_kind_of_trace(self) -> None:
        for path, _ in (large(30_000), large(10_000, "-e", "cs_etm/cycacc,timestamp=1/u"),
                        large(10_000, "--ete", "-e", "cs_etm/retstack,maxspec=0x78/u")):
            for row in calls(path, "handle", "--top", 3)["rows"]:
                whole, = run_json("report", "--durations=instructions", "-S", "handle", "-i", path,
                                  "--call", f"handle#{row['call']}")["rows"]
                self.assertEqual((whole["whole_calls"], whole["max"]), (1, row["instructions"]))

    def test_with_libopencsd(self) -> None:
        need_feature("opencsd")
        recording = small("--per-thread")
        self.assertEqual(recording.report("--call", "handle#77", "--decoder", "opencsd")["rows"],
                         recording.report("--call", "handle#77")["rows"])

    def test_every_command_takes_it(self) -> None:
        path = small(*TIMED).path
        row = calls(path, "handle")["rows"][1]
        chosen = ("-i", path, "--call", f"handle#{row['call']}")
        for command in (["report", "-g"], ["report", "--callers"], ["annotate", "parse"], ["info"],
                        ["script"], ["script", "--last", "3"], ["script", "--call-trace"], ["irqs"],
                        ["export", "--to", "perfetto", "-o", str(scratch() / "one.pftrace")],
                        ["export", "--to", "profile", "-o", str(scratch() / "one.profile")]):
            ledger = run_json(command[0], *command[1:], *chosen)["ledger"]
            self.assertEqual(ledger["instructions"], row["instructions"], command)
        traced = run_json("script", "--call-ret-trace", *chosen)["rows"]
        times = [each["time_ns"] for each in traced]
        self.assertAlmostEqual(times[0], row["time_ns"], delta=1)
        self.assertAlmostEqual(times[-1], row["time_ns"] + row["duration_ns"], delta=40)
        self.assertEqual([each["call"] for each in run_json("calls", "parse", *chosen)["rows"]],
                         [row["call"]])

    def test_diff_compares_two_calls(self) -> None:
        path, rare = large(30_000)
        rows = run_json("diff", path, path, "--call", f"handle#{rare[0] - 80}",
                        "--call", f"handle#{rare[0]}")["rows"]
        self.assertEqual({row["symbol"]: row["calls_after"] - row["calls_before"] for row in rows
                          if row["calls_after"] != row["calls_before"]},
                         {"grow_table": 1, "rehash": 1, "mix": 512})


class Callers(unittest.TestCase):
    def test_who_called_from_which_line(self) -> None:
        rows = run_json("report", "--callers", "-S", "mix", "-i", large(30_000)[0])["rows"]
        self.assertEqual(
            {(row["relation"], row["symbol"]): [(site["srcline"], site["calls"])
                                                for site in row["sites"]] for row in rows},
            {("caller", "parse"): [(line_of("key = mix(key)"), 120_000)],
             ("caller", "reply"): [(line_of("sink = mix(value)"), 30_000)],
             ("caller", "rehash"): [(line_of("= mix(table"), 3 * 512)],
             ("caller", "descend"): [(line_of("mix(descend"), 5)]})

    def test_edges_add_up_to_the_call_graph(self) -> None:
        recording = small(*TIMED)
        wanted: Counter[tuple[int, str, str, str]] = Counter()
        for stack in frames_of(recording.report("-g", "--sort", "tid")):
            if len(stack) > 1 and stack[-2]["symbol"] in ("serve", "reply"):
                for name in "calls", "total_instructions":
                    wanted[stack[-1]["tid"], stack[-2]["symbol"], stack[-1]["symbol"],
                           name] += stack[-1][name]
        rows = recording.report("--callers", "-S", "serve,reply", "--sort", "tid")["rows"]
        found: Counter[tuple[int, str, str, str]] = Counter()
        for row in rows:
            for name in ("calls", "total_instructions") if row["relation"] == "callee" else ():
                found[row["tid"], row["function"], row["symbol"], name] += row[name]
        self.assertEqual(found, wanted)

    def test_recursion_counts_once(self) -> None:
        recording = small("--per-thread")
        total, = recording.report("--children", "-S", "descend")["rows"]
        rows = {(row["relation"], row["symbol"]): row
                for row in recording.report("--callers", "-S", "descend")["rows"]}
        self.assertEqual({key: row["calls"] for key, row in rows.items()},
                         {("caller", "main"): 1, ("caller", "descend"): 5,
                          ("callee", "descend"): 5, ("callee", "mix"): 5})
        self.assertEqual(rows["caller", "main"]["total_instructions"], total["total_instructions"])
        self.assertLess(rows["callee", "descend"]["total_instructions"],
                        total["total_instructions"])

    def test_the_inverted_tree_has_every_stack_backwards(self) -> None:
        recording = small("--per-thread")
        wanted: Counter[str] = Counter()
        for stack, count in folded(recording.report("-g")).items():
            names = stack.split(";")[::-1]
            for depth in range(len(names)):
                wanted[";".join(names[:depth + 1])] += count
        for spelling in ["-g", "callee"], ["--call-graph=graph,callee"]:
            self.assertEqual(folded(recording.report(*spelling), "total_instructions"), wanted)
        self.assertEqual(recording.report("-g", "caller"), recording.report("-g"))
        root = recording.report("-g", "callee", "-S", "descend")["stacks"][0]
        total, = recording.report("--children", "-S", "descend")["rows"]
        self.assertEqual(root, {"depth": 0, **total})


class CallTraces(unittest.TestCase):
    def rows(self, *options: Argument) -> list[Json]:
        rows: list[Json] = run_json("script", "--call-ret-trace", "-i", small(*TIMED).path,
                                    "--symbols", "serve", *options)["rows"]
        return rows

    def test_a_depth_counts_from_the_outermost_call_shown(self) -> None:
        rows = self.rows()
        least = {row["tid"]: row["depth"] for row in rows if row["symbol"] == "serve"}
        self.assertEqual(self.rows("--depth", 2),
                         [row for row in rows if row["depth"] < least[row["tid"]] + 2])

    def test_a_least_duration_keeps_the_long_calls_whole(self) -> None:
        ends = [row for row in self.rows() if "instructions" in row]
        for text, name, least in ("60", "cycles", 60), ("0.5us", "duration_ns", 500):
            rows = self.rows("--min-duration", text)
            wanted = [row for row in ends if row[name] >= least]
            self.assertEqual([row for row in rows if "instructions" in row], wanted)
            self.assertEqual(len(rows), 2 * len(wanted))
            self.assertTrue(0 < len(wanted) < len(ends))
