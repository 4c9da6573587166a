"""The HTML report in Chromium and in Firefox, against the commands that give the same figures."""

import functools
import json
import re
import shutil
import unittest
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tests.support import example, wander
from tests.support.browser import Browser, chromium, firefox
from tests.support.emulate import PROGRAMS, build, record
from tests.support.etm import Encoder
from tests.support.example import HOSTILE, calling
from tests.support.harness import Argument, Json, run, run_json, scratch
from tests.support.kernel_cases import masked
from tests.support.subjects import subject
from tests.support.work import work

CYCLES = ("-e", "cs_etm/cycacc,timestamp/u")
ADVANCE = ("a_company::storage_engine::write_ahead_log::detail::"
           "segmented_buffer_writer<...>::advance")
PRIVATE_TEXT = "words that are no source code"
# Threads and rounds, for some 15,000 stacks.
WANDERERS = (1, 1000)
# All that the reader has chosen, as it shows.
VIEW = """return {
    controls: all("header select, header input").map((e) => [e.value, e.checked]),
    frames: all(".flame g.frame").map((g) => g.getAttribute("name") + g.classList.contains("fade")),
    names: texts(".current, #callers h2, #source .name, #functions .selected .name"),
    rows: cells("#functions tbody tr"), line: cells("#source .selected"),
    type: texts("#layout h2") };"""


@functools.cache
def page(path: Path, *options: Argument) -> Path:
    output = scratch() / "report.html"
    run("export", "--to", "html", "-i", path, "-o", output, *options)
    return output


def data_of(path: Path) -> Json:
    found: Json = json.loads(re.findall(r'id="data">(.*?)</script>', path.read_text(), re.S)[0])
    return found


@functools.cache
def pool(*flags: str) -> Path:
    return record([build("pool.cc", "-static", *flags)], *CYCLES).path


@functools.cache
def rows_of(command: str, *options: Argument) -> list[Json]:
    rows: list[Json] = run_json(command, "-i", pool(), *options)["rows"]
    return rows


def tid_of(comm: str) -> int:
    return int(next(row["tid"] for row in rows_of("report", "--sort", "comm,tid")
                    if row["comm"] == comm))


@functools.cache
def long_function() -> Path:
    """Its first loop runs more instructions. Its last, 5,000 lines on, divides."""
    source = scratch() / "long.s"
    source.write_text("_start: mov x1, #300\n1: nop; nop; nop; nop; subs x1, x1, #1; b.ne 1b\n"
                      + "nop\n" * 5000 + "mov x1, #200\n"
                      + "2: " + "udiv x2, x1, x1; " * 5 + "subs x1, x1, #1; b.ne 2b\n"
                      "mov x0, #0; mov x8, #93; svc #0\n"
                      ".global _start; .type _start, %function; .size _start, . - _start\n")
    return record([build(str(source), "-static", "-nostdlib")], *CYCLES).path


@functools.cache
def stripped() -> Path:
    trace = Encoder()
    example.loop(trace, 3)
    return example.record(trace, path=example.link(example.SOURCE.replace("again", ".Lagain")
                                                   .replace("work", ".Lwork")
                                                   .replace("tail", ".Ltail")
                                                   .replace("_start", ".Lstart")))


@functools.cache
def quoting(name: str) -> tuple[Path, Path, Path]:
    """A recording, its program, and a file elsewhere that the program gives as its source."""
    private, source = scratch() / name, scratch() / "quoting.s"
    private.write_text(PRIVATE_TEXT + "\n")
    source.write_text(f".file 1 {json.dumps(str(private))}\n.loc 1 1\n"
                      "_start: mov x0, #0; mov x8, #93; svc #0\n"
                      ".global _start; .type _start, %function; .size _start, . - _start\n")
    program = build(str(source), "-static", "-nostdlib")
    return record([program]).path, program, private


def carried(notes: str) -> list[str]:
    return re.findall(r"(?m)^sightline: it holds source, code or names from (.*)$", notes)


def number(text: str) -> int:
    return int(text.replace(",", ""))


class Cases:
    """In a class of their own, so that they run only in its subclasses."""

    class InBrowser(unittest.TestCase):
        start: Callable[[], Browser]

        def setUp(self) -> None:
            self.browser = self.start()

        def cells(self, section: str) -> Any:
            return self.browser.evaluate(f'return cells("{section} tbody tr");')

        def text(self, selector: str) -> Any:
            return self.browser.evaluate(f'return texts("{selector}").join(" ");')

        def check_functions(self, *options: Argument) -> None:
            """The table is `report`, with the totals and calls of `report --children`."""
            flat = run_json("report", "-i", pool(), *options)
            whole = flat["ledger"]["cycles"]
            totals = {row["symbol"]: row for row in rows_of("report", "--children", *options)}
            self.assertEqual(
                [row[2:] for row in self.cells("#functions")[:10]],
                [[f"{row['cycles'] / whole:.2%}",
                  f"{totals[row['symbol']]['total_cycles'] / whole:.2%}",
                  f"{totals[row['symbol']]['calls']:,}", f"{row['instructions']:,}",
                  f"{row['cycles']:,}"] for row in flat["rows"][:10]])

        def check_source(self, function: str, *options: Argument) -> None:
            rows = rows_of("annotate", function, *options)
            self.assertEqual([(row[3], row[4].split("  ")[0], number(row[1]))
                              for row in self.cells(".listing:last-child")],
                             [(row["address"][2:], row["instruction"], row["executions"])
                              for row in rows])
            self.assertEqual(
                {int(row[2]): (row[3], number(row[1]))
                 for row in self.cells(".listing:first-child") if row[1]},
                {row["line"]: (row["source"], max(other["executions"] for other in rows
                                                  if other["line"] == row["line"]))
                 for row in rows})

        def check_callers(self, function: str, *options: Argument) -> None:
            shown = self.browser.evaluate("""return all("#callers tbody tr").map((row) => [
                row.closest(".table").dataset.key, row.querySelector(".name").title.split("\\n")[0],
                row.cells[1].textContent]);""")
            self.assertEqual(shown, [
                [row["relation"] + "s", row["symbol"], f"{row['calls']:,}"]
                for row in rows_of("report", "--callers", "-S", function, *options)])

        def test_figures_of_all_threads_and_of_one(self) -> None:
            self.browser.open(page(pool()))
            self.assertIn("emulated, with modelled cycles", self.text("header"))
            self.assertEqual([row[0] for row in self.cells("#functions")[:2]], [ADVANCE, "tidy"])
            self.check_functions()
            self.browser.click("#functions .name", "answer")
            self.check_source("answer")
            self.check_callers("answer")
            self.assertEqual(self.browser.evaluate("""return all(".flame .selected").map(
                (g) => g.querySelector("title").textContent);"""), ["answer"])
            self.browser.open(f"{page(pool()).as_uri()}#thread={tid_of('work2')}&fn=answer")
            self.check_functions("--tid", tid_of("work2"))
            self.check_source("answer", "--tid", tid_of("work2"))
            self.check_callers("answer", "--tid", tid_of("work2"))
            self.assertNotIn("tidy", self.text(".flame title"))
            self.browser.click("#callers .name", "serve")
            self.assertIn("answer((long)worker", self.text(".listing:first-child .selected"))

        def test_back_reload_and_a_link_give_the_same_view(self) -> None:
            browser = self.browser
            browser.open(page(pool()))
            views = [browser.evaluate(VIEW)]
            steps: list[Callable[[], None]] = [
                lambda: browser.click('.flame g[name="answer"] rect'),
                lambda: browser.click("#functions th button", "Calls"),
                lambda: browser.click(".listing .hottest"),
                lambda: browser.press("t", "t"),
                lambda: browser.press("n"),
                lambda: browser.click("#types .name", "struct connection"),
                lambda: browser.press("/", *"AN")]
            for step in steps:
                step()
                views.append(browser.evaluate(VIEW))
                self.assertNotEqual(views[-1], views[-2], len(views))
            self.assertEqual(views[-1]["names"], ["answer"] * 4)
            url = browser.evaluate("return location.href;")
            browser.reload()
            self.assertEqual(browser.evaluate(VIEW), views[-1])
            for view in reversed(views[:-1]):
                browser.back()
                self.assertEqual(browser.evaluate(VIEW), view)
            browser.open(url)
            self.assertEqual(browser.evaluate(VIEW), views[-1])

        def test_the_keyboard(self) -> None:
            browser = self.browser
            browser.open(page(pool()))
            for keys, name in ((["j"], "tidy"), (["k"], ADVANCE),
                               (["g", "ArrowUp", "ArrowUp"], "serve"),
                               (["Enter", "ArrowDown", "ArrowDown", "ArrowRight"], "compact"),
                               (["/", *"tid", "Enter"], "tidy")):
                browser.press(*keys)
                self.assertEqual(self.text(".current"), name)
            share = rows_of("report", "-S", "tidy")[0]["cycle_share"]
            self.assertEqual(self.text(".found"), f"{share:.2%} match")
            self.assertNotIn("tidy", self.text(".flame title"))
            browser.press("Escape", "Escape", "a")
            self.assertIn("tidy", self.text(".flame title"))
            self.assertTrue(browser.evaluate("""
                const { top } = $("#source").getBoundingClientRect();
                return top >= $("header").offsetHeight && top < 200;"""))
            browser.press("?")
            self.assertIn("the next thread", self.text("dialog"))

        def test_a_long_name_leaves_its_method_and_figures_in_sight(self) -> None:
            for width, names in (1366, "full"), (768, "full"), (768, "folded"):
                self.browser.open(f"{page(pool()).as_uri()}#names={names}", width)
                self.assertEqual(self.browser.evaluate("""
                    const row = $("#functions tbody tr"), method = row.querySelector(".method");
                    const right = (element) => element.getBoundingClientRect().right;
                    return [innerWidth, document.documentElement.scrollWidth <= innerWidth,
                            row.textContent.length > 500, row.offsetHeight < 40,
                            method.textContent, method.scrollWidth <= method.clientWidth,
                            right(method) <= right(row.cells[0]),
                            right(row) <= right($("#functions")),
                            all(".flame g.selected").map((g) => g.textContent.endsWith("advance"))];
                    """), [width, True, names == "full", True, "advance", True, True, True, [True]])

        def test_layouts(self) -> None:
            self.browser.open(page(pool()))
            for name in "particle_t", "struct Box<char const*>", "struct connection":
                self.browser.click("#types .name", name)
                self.assertEqual(
                    [(number(row[0]), row[3], number(row[6]), number(row[7]))
                     for row in self.cells("#layout") if len(row) > 1 and row[5] != "0.00%"],
                    [(row["offset"], row["member"], row["reads"], row["writes"])
                     for row in rows_of("data", "--type", name) if row["samples"]])
            self.assertEqual([row[3] if len(row) > 1 else row[0] for row in self.cells("#layout")],
                             ["25 members from offset 0 not touched", "sent",
                              "5 members from offset 208 not touched", "received"])
            self.browser.click("#layout a")
            self.assertEqual(len(self.cells("#layout")), 32)


class InFirefox(Cases.InBrowser):
    start = staticmethod(firefox)


class InChromium(Cases.InBrowser):
    """What does not depend on the browser is tested here alone."""

    start = staticmethod(chromium)

    def test_the_slowest_calls(self) -> None:
        self.browser.open(f"{page(pool()).as_uri()}#fn=answer")
        (row,) = (row for row in rows_of("report", "--durations") if row["symbol"] == "answer")
        self.assertEqual(self.cells("#calls")[0], ["answer", Path(row["dso"]).name, *(
            f"{row[field]:,}" for field in ("whole_calls", "median", "p90", "p99", "max"))])
        listed = run_json("calls", "-i", pool(), "answer")
        self.assertEqual(self.cells("#slowest"), [
            [f"#{call['call']}", str(call["tid"]), f"{call['cycles']:,}", call["cause"] or ""]
            for call in listed["rows"][:20]])
        self.assertEqual(self.cells("#slowest")[0][1::2], [str(tid_of("work2")), "compact"])
        self.browser.click("#slowest .cause .note a")
        self.assertIn("request == SLOW_REQUEST", self.text(".listing:first-child .selected"))
        self.browser.click("#calls .name", ADVANCE)
        self.assertIn(f"in thread {tid_of('work3')}, under:", self.text("#slowest"))
        self.assertEqual(self.text("#slowest .stack .name").split()[:2], ["answer", "serve"])

    def test_a_link_to_what_the_page_lacks_says_so(self) -> None:
        self.browser.open(f"{page(pool()).as_uri()}#fn=gone&thread=1")
        self.assertRegex(self.text(".missing"), "no thread 1,.* no function gone,")
        self.browser.click('.flame g[name="__libc_start_call_main"] rect')
        self.assertNotIn("gone", self.text(".missing"))
        self.assertIn("blr", self.text("#source"))

    def test_inlined_functions(self) -> None:
        path = record([build("stacks.c", "-static"), "spread"]).path
        self.browser.open(f"{page(path, '--inline').as_uri()}#rows.functions=999")
        shown = {row[0].removesuffix(" inlined"): number(row[-1])
                 for row in self.cells("#functions") if row[0].endswith(" inlined")}
        rows = run_json("report", "-i", path, "--children", "--inline")["rows"]
        self.assertEqual(shown, {row["symbol"]: row["instructions"] for row in rows
                                 if row["kind"] == "inlined"})
        self.assertTrue(shown)

    def test_two_calls_compared(self) -> None:
        slow, *_, quick = (f"answer#{row['call']}" for row in rows_of("calls", "answer"))
        self.browser.open(page(pool(), "--baseline", pool(), "--call", quick, "--call", slow))
        self.assertIn(f", call {slow}", self.text("h1"))
        self.assertEqual(self.cells("#changes")[0][::3][:2], ["compact", "0"])

    def test_changes(self) -> None:
        self.browser.open(page(pool("-DWORSE"), "--baseline", pool()))
        (row, *_) = run_json("diff", pool(), pool("-DWORSE"))["rows"]
        self.assertEqual(self.cells("#changes")[0][:6], [
            "tidy", Path(row["dso"]).name, f"{row['cycles_after'] - row['cycles_before']:+,}",
            f"{row['cycles_before']:,}", f"{row['cycles_after']:,}", "+100,000"])
        self.browser.click("#changes .name", "tidy")
        self.browser.click("#lines tbody tr")
        self.assertIn('"nop; nop"', self.text(".listing:first-child .selected"))

    def test_a_long_function_shows_the_line_with_most_cycles(self) -> None:
        self.browser.open(page(long_function()))
        annotation = run_json("annotate", "-i", long_function(), "_start")
        whole, cycles = annotation["ledger"]["cycles"], Counter[int]()
        for row in annotation["rows"]:
            cycles[row["line"]] += row["cycles"]
        ((line, most),) = cycles.most_common(1)
        self.assertEqual(self.browser.evaluate("""
            const row = $(".listing .hottest"), box = $(".listing").getBoundingClientRect();
            const { top, bottom } = row.getBoundingClientRect();
            return [row.cells[0].textContent, row.cells[2].textContent,
                    top > box.top && bottom < box.bottom];"""),
            [f"{most / whole:.2%}", "5004", True])
        (listing,) = data_of(page(long_function()))["listings"][0]
        self.assertEqual((line, sum(row["cycles"] if "leftOut" in row else row[6]
                                    for row in listing["lines"])), (5004, cycles.total()))
        self.assertIn("cooler rows left out", self.text("#source"))

    def test_advice_filters_and_samples(self) -> None:
        self.browser.open(page(stripped(), "--comms", "example,other"))
        unnamed, no_cycles = re.findall(r".* has no .*", run("report", "-i", stripped()).stdout)
        self.assertIn(unnamed + no_cycles, self.text("#ledger"))
        self.assertIn("Filtered by --comms example,other.", self.text("#ledger"))
        path = subject("samples").files[0]
        self.browser.open(page(path))
        self.assertEqual([row[2:] for row in self.cells("#functions")[:20]],
                         [[row["event"], f"{row['share']:.2%}", f"{row['samples']:,}"]
                          for row in run_json("report", "-i", path, "--top", 20)["rows"]])

    def test_it_shows_the_files_that_it_carries(self) -> None:
        path, program, private = quoting("private.txt")
        self.browser.open(page(path))
        self.assertIn(PRIVATE_TEXT, self.text("#source"))
        self.assertEqual(self.text("#files li").split(), sorted([str(program), str(private)]))

    def test_names_stay_text(self) -> None:
        self.browser.open(page(calling(HOSTILE)))
        self.browser.press("/", "<", "Enter", "j")
        self.assertEqual(sorted(row[0] for row in self.cells("#functions")),
                         sorted(name for name in HOSTILE if "<" in name))
        name = self.text(".current")
        self.browser.reload()
        self.assertEqual((self.text(".current"), name in HOSTILE), (name, True))
        self.assertEqual(self.browser.evaluate('return all("img").length;'), 0)

    def test_50000_functions(self) -> None:
        self.browser.open(page(calling((*(f"f{index}" for index in range(50_000)), "last"))))
        self.assertEqual(self.text(".flame title"), "all top last")
        self.assertEqual([row[0] for row in self.cells("#gaps")], ["overflow", "stack_lost"])
        self.browser.press("/", *"f49999", "Enter", "Escape")
        self.assertEqual(self.cells("#functions")[0][0], "last")
        self.assertEqual(self.text("#functions .selected .name"), "f49999")
        self.assertIn("sightline annotate f49999", self.text("#source"))
        self.assertLess(self.browser.evaluate('return all("*").length;'), 50_000)

    def test_a_fleets_profile_has_functions_and_source(self) -> None:
        profile = scratch() / "loop.profile"
        run("export", "--to", "profile", "-i", example.record_loop(), "-o", profile)
        self.browser.open(page(profile))
        self.browser.click("#functions .name", "work")
        self.assertEqual([self.cells("#functions")[0], self.cells("#source")[0]],
                         [["_start", "example", "47.83%", "11"],
                          ["26.09%", "3", "7", "work:\tnop; nop"]])

    def test_commands(self) -> None:
        self.browser.open(page(example.record_threads()))
        self.browser.click('.flame g[name="helper"] rect')
        self.assertEqual(self.text(".flame title"), "all helper _start tail work")
        self.browser.press("t")
        self.assertEqual([number(row[-1]) for row in self.cells("#functions") if row[-1] != "0"],
                         [row["instructions"] for row in run_json(
                             "report", "-i", example.record_threads(), "--comms", "other")["rows"]])

    def test_interrupts_off(self) -> None:
        self.browser.open(page(masked()))
        self.assertIn(["lock", "f", "1", "0", "6", "6"], [row[:6] for row in self.cells("#irqs")])

    def test_folded_stacks_are_counted(self) -> None:
        path = wander.recording(*WANDERERS)
        written = folded_page(path)
        self.browser.open(written)
        self.assertIn(f"({stacks_of(path).total() - kept_stacks(written).total():,} instructions) "
                      "ran in stacks that are too rare", self.text("#flame"))
        self.assertIn("only the stacks that were kept", self.text("#callers"))
        shown = self.cells("#functions")
        self.browser.open(page(path))
        self.assertEqual(shown, self.cells("#functions"))


def folded_page(path: Path, *options: Argument, threads: int = 1) -> Path:
    """With room for 2,048 stacks."""
    work(path, "html", threads=threads, options=("-c", 2048 * 256, *options))
    return Path(shutil.move(f"{path}.html", scratch()))


def stacks_of(path: Path, *options: Argument) -> Counter[str]:
    """The instructions of every stack, from an export that keeps all."""
    stacks = Counter[str]()
    text = run("export", "--to", "folded", "-i", path, "-o", "-", *options).stdout
    for line in text.splitlines():
        stack, _, own = line.partition(";")[2].rpartition(" ")
        stacks[stack] += int(own)
    return stacks


def kept_stacks(written: Path, with_folded: bool = False) -> Counter[str]:
    data, kept, names = data_of(written), Counter[str](), list[str]()
    for function, depth, _, own, _ in zip(*[iter(data["stacks"][0]["frames"])] * 5):
        names[depth:] = [data["texts"][data["functions"][5 * function + 2]] or "[wander]"]
        kept[";".join(names)] += own * (with_folded or names[-1] != "[folded]")
    return kept


class Folding(unittest.TestCase):
    def test_no_cost_is_lost_or_put_on_a_wrong_stack(self) -> None:
        """With damage, stacks start again and learn their callers after they were folded."""
        whole = wander.recording(*WANDERERS)
        damaged = wander.damaged(whole, 5, 30)
        for path, options in (whole, ()), (damaged, ()), (whole, ("-S", "toss")):
            written, truth = folded_page(path, *options), stacks_of(path, *options)
            kept = kept_stacks(written)
            self.assertEqual((kept - truth, kept_stacks(written, True).total()),
                             (Counter(), truth.total()))
            if path == whole:
                self.assertEqual([(stack, kept[stack]) for stack, _ in truth.most_common(10)],
                                 truth.most_common(10))

    def test_it_is_bounded_and_the_same_on_any_number_of_threads(self) -> None:
        """The pass for the tables keeps 65,536 stacks, and those of one more piece."""
        path = wander.recording(1, 8000)
        self.assertGreater(work(path, "stacks")["stack_nodes"], 100_000)
        counts = work(path, "html", threads=4, options=("-c", 2048 * 256))
        self.assertLess(counts["stack_nodes"], 90_000)
        self.assertTrue(Path(f"{path}.html").read_bytes() == folded_page(path).read_bytes())


class Files(unittest.TestCase):
    def test_it_lists_the_outside_files_that_it_carries(self) -> None:
        self.assertNotRegex(page(pool()).read_text(), r"<[^>]* (src|href)=")
        program, source = build("pool.cc", "-static"), PROGRAMS / "pool.cc"
        self.assertEqual(set(data_of(page(pool()))["outsideFiles"]), {str(program), str(source)})
        result = run("export", "--to", "html", "-i", pool(), "-o", "-", "--code", program)
        self.assertEqual(carried(result.stderr), [str(source)])

    def test_any_file_that_debug_information_names_is_listed(self) -> None:
        path, program, private = quoting("private\n.txt")
        cases: list[tuple[list[Argument], list[str]]] = [
            ([], []), (["--baseline", example.record_loop()], [str(example.program())])]
        for options, others in cases:
            output = scratch() / "report.html"
            result = run("export", "--to", "html", "-i", path, "-o", output, *options)
            wanted = sorted([str(program), str(private), *others])
            self.assertIn(PRIVATE_TEXT, output.read_text())
            self.assertEqual(data_of(output)["outsideFiles"], wanted)
            self.assertEqual(carried(result.stderr),
                             [name.replace("\n", r"\x0a") for name in wanted])

    def test_a_page_of_an_archive_carries_nothing_else(self) -> None:
        archive = scratch() / "sealed.archive"
        run("archive", "-i", quoting("private.txt")[0], "-o", archive)
        result = run("export", "--to", "html", "-i", archive, "-o", "-")
        self.assertNotIn(PRIVATE_TEXT, result.stdout)
        self.assertEqual(carried(result.stderr), [])

    def test_mistakes_with_a_baseline(self) -> None:
        baseline = Path(shutil.copy(example.record_loop(), scratch()))
        program = Path(shutil.copy(example.program(), scratch()))
        mistakes: list[tuple[list[Argument], int, str]] = [
            (["--to", "folded", "--baseline", baseline], 2, "only the format html"),
            (["--baseline", baseline, "--time", "10%"], 2, "span of time"),
            (["--baseline", baseline, "-o", baseline], 2, "is an input of this command"),
            (["--baseline", program], 1, str(program)),
            (["--baseline", subject("samples").files[0]], 1, "record both alike"),
            (["--baseline", calling(("f",)), "--strict"], 3, "before:")]
        for options, status, text in mistakes:
            self.assertIn(text, run("export", "--to", "html", "-i", example.record_loop(),
                                    "-o", "-", *options, status=status).stderr)


if __name__ == "__main__":
    unittest.main()
