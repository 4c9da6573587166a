"""The exports for viewers, each read by its own consumer. Perfetto's is its schema, with protoc."""

import functools
import re
import unittest
from pathlib import Path
from xml.etree import ElementTree

from tests.support import example, wander
from tests.support.emulate import build, record
from tests.support.example import HOSTILE, calling
from tests.support.harness import Argument, run, run_json, run_tool, scratch, unavailable
from tests.support.kernel_cases import masked
from tests.support.timeline import Slice, read_timeline
from tests.support.work import work

FLAMEGRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
SHARED_CPUS = ("-a", "--time-slice", "3000")


def export(path: Path, to: str, *options: Argument) -> Path:
    output = scratch() / f"out.{to}"
    run("export", "-i", path, "--to", to, "-o", output, *options)
    return output


@functools.cache
def program() -> Path:
    return record([build("stacks.c", "-static"), "spread", "library"], "-e",
                  "cs_etm/cycacc,timestamp/u").path


class Output(unittest.TestCase):
    def test_a_failure_leaves_the_earlier_file(self) -> None:
        output = scratch() / "out"
        output.write_text("earlier")
        run("export", "-i", example.record_loop(), "--to", "html", "-o", output, "--time", "1,2",
            status=1)
        self.assertEqual([(p.name, p.read_text()) for p in output.parent.iterdir()],
                         [("out", "earlier")])

    def test_mistakes(self) -> None:
        path = example.record_loop()
        mistakes: list[tuple[list[Argument], int, str]] = [
            ([], 2, "--to folded"),
            (["--to", "foldd"], 2, "did you mean 'folded'"),
            (["--to", "folded", "-o", path], 2, "is an input of this command"),
            (["--to", "folded", "-o", path.parent], 2, "name a file"),
            (["--to", "folded", "-o", path.parent / "no/x"], 1, "no/x"),
            (["--to", "pprof", "--srcline", "a.c"], 2, "source line")]
        for options, status, text in mistakes:
            self.assertIn(text, run("export", "-i", path, *options, status=status).stderr)


class Folded(unittest.TestCase):
    def test_lines(self) -> None:
        result = run("export", "-i", example.record_loop(), "--to", "folded", "-o", "-")
        self.assertEqual(result.stdout,
                         "example;_start 11\nexample;_start;tail 6\nexample;_start;work 6\n")
        self.assertIn("example;top;a:b 7 1\n", export(calling(HOSTILE), "folded").read_text())

    def test_flamegraph_pl(self) -> None:
        if not FLAMEGRAPH.exists():
            unavailable("libdevel-nytprof-perl is not installed")
        result = run_tool("perl", FLAMEGRAPH, export(program(), "folded"))
        titles = [title.text or "" for title in
                  ElementTree.fromstring(result.stdout_bytes).iterfind(".//{*}title")]
        (row,) = run_json("report", "-i", program(), "--children", "-S", "spread")["rows"]
        (title,) = (title for title in titles if title.startswith("spread "))
        self.assertEqual(result.stderr, "")
        self.assertAlmostEqual(int(title.split()[1].strip("(").replace(",", "")),
                               row["total_cycles"], delta=2)


class Pprof(unittest.TestCase):
    def test_pprof_shows_our_counts(self) -> None:
        profile = export(program(), "pprof")
        rows = run_json("report", "-i", program(), "--children")["rows"]
        for measure in "instructions", "cycles":
            text = run_tool("go", "tool", "pprof", "-top", "-nodefraction=0", "-symbolize=none",
                            f"-sample_index={measure}", profile).stdout
            found = {name: (int(flat), int(total)) for flat, total, name in
                     re.findall(r"^ *(\d+) +\S+ +\S+ +(\d+) +\S+ +(.*)$", text, re.MULTILINE)}
            self.assertIn("emulated", text)
            for row in rows:
                if row["symbol"] and row[f"total_{measure}"]:
                    self.assertEqual(found[row["symbol"]], (row[measure], row[f"total_{measure}"]))


class Perfetto(unittest.TestCase):
    def test_slices_are_the_calls(self) -> None:
        timeline = read_timeline(export(program(), "perfetto", "-S", "main"))
        ends = [row for row in run_json("script", "-i", program(), "--call-trace")["rows"]
                if "duration_ns" in row and row["symbol"] == "leaf"]
        self.assertEqual([(s.start, s.end) for s in timeline["stacks"] if s.name == "leaf"],
                         [(row["time_ns"] - row["duration_ns"], row["time_ns"]) for row in ends])
        self.assertEqual((len(ends), timeline["stacks"][0].name), (101, "main"))
        slices = read_timeline(export(program(), "perfetto"))["stacks"]
        (hit,), (call,) = ([s for s in slices if s.name == name]
                           for name in ("sdt_stacks:spread", "spread"))
        self.assertTrue(call.start <= hit.start < call.end)
        self.assertIn("emulated, not from hardware: times are modelled", timeline)

    def test_a_gap_in_a_trace_without_timestamps(self) -> None:
        timeline = read_timeline(export(calling(("f", "g")), "perfetto"))
        self.assertEqual(timeline["example 1000 (stack 0)"], [
            Slice("top", 0, 0, 4, {"end": "not seen"}), Slice("f", 1, 1, 2),
            Slice("g", 1, 3, 4, {"end": "not seen"}),
            Slice("gap", 2, 4, 4, {"reason": "overflow"})])
        self.assertTrue(any("one instruction" in track for track in timeline))

    def test_paths_give_what_blocks_give(self) -> None:
        """`--time` goes block by block. It ends a cut slice where its last block began."""
        path = wander.recording(3, 40, *SHARED_CPUS, *wander.TIMED)
        paths, blocks = (
            {track: [(s.name, s.depth, s.start, s.notes or s.end) for s in slices]
             for track, slices in read_timeline(export(path, "perfetto", *options)).items()
             if "modelled" not in track} for options in ((), ("--time", ",")))
        self.assertGreater(sum(map(len, paths.values())), 1000)
        self.assertTrue(paths == blocks)

    def test_it_is_the_same_on_any_number_of_threads(self) -> None:
        path = wander.recording(1, 4000, *wander.TIMED)
        self.assertGreaterEqual(work(path, "perfetto", threads=4)["seams"], 3)
        self.assertTrue(Path(f"{path}.pftrace").read_bytes()
                        == export(path, "perfetto", "-j1").read_bytes())

    def test_interrupts_off(self) -> None:
        path = masked()
        (row,) = (row for row in run_json("irqs", "-i", path)["rows"]
                  if row["disabled_at"] == "lock")
        (region,) = (s for s in read_timeline(export(path, "perfetto"))["interrupts off, CPU 0"]
                     if s.name == "lock")
        self.assertEqual((region.start, region.notes), (row["longest_time_ns"], {
            "enabled_at": "f", "instructions": str(row["instructions"])}))
        self.assertTrue(1000 < region.start < 2000 < region.end <= 3000, region)


if __name__ == "__main__":
    unittest.main()
