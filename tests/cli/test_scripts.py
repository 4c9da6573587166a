"""The checks that guard the project must themselves fail when they should."""

import sys
import unittest
from pathlib import Path

from tests.run import judge
from tests.support.harness import ROOT, run_tool, scratch

PYTHON = Path(sys.executable)


class Layout(unittest.TestCase):
    def accepts(self, name: str, text: str) -> bool:
        folder = scratch()
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text(text)
        result = run_tool(PYTHON, ROOT / "scripts/check_layout.py", name, cwd=folder, status=None)
        self.assertEqual(result.stdout.startswith(name), bool(result.status), result.stderr)
        return not result.status

    def test_includes(self) -> None:
        allowed = [("decode/etm", '"decode/walker.h"'), ("analysis/data", '"base/vec.h"'),
                   ("formats", '"formats/perf/x.h"'), ("cli/commands", '"output/table.h"'),
                   ("engine", '"versions/resolution.h"'), ("symbols", "<elfutils/libdw.h>"),
                   ("decode/ocsd", "<opencsd/c_api/x.h>")]
        refused = [("decode", '"decode/etm/x.h"'), ("formats", '"code/code.h"'),
                   ("analysis", '"record/x.h"'), ("analysis/data", '"analysis/stacks/x.h"'),
                   ("api", '"export/x.h"'), ("engine", '"versions/spans.h"'),
                   ("cli/output", '"base/vec.h"'), ("base", '"../engine/run.h"'),
                   ("unheard_of", "<stdio.h>"), ("code", "<elfutils/libdwfl.h>"),
                   ("decode/etm", "<opencsd/c_api/x.h>")]
        for layer, header in allowed + refused:
            with self.subTest(layer=layer, header=header):
                self.assertEqual(self.accepts(f"src/{layer}/a.c", f"#include {header}\n"),
                                 (layer, header) in allowed)

    def test_length(self) -> None:
        self.assertTrue(self.accepts("tests/a.py", "\n" * 1000))
        self.assertFalse(self.accepts("tests/a.py", "\n" * 1001))


class Counting(unittest.TestCase):
    def counts(self, output: str, status: int, may_skip: bool = True) -> tuple[int, int, int]:
        outcome = judge(output, status, may_skip)
        return outcome.passed, outcome.failed, len(outcome.skip_reasons)

    def test_a_file_that_goes_wrong_outside_its_tests_fails(self) -> None:
        self.assertEqual(self.counts("1..1\nok 1 - a\n", 0), (1, 0, 0))
        self.assertEqual(self.counts("1..1\nok 1 - a\n", 99), (1, 1, 0))
        self.assertEqual(self.counts("1..2\nok 1 - a\n", 0), (1, 1, 0))
        self.assertEqual(self.counts("1..0\n", 0), (0, 1, 0))

    def test_a_missing_tool_skips_except_in_ci(self) -> None:
        folder = scratch()
        (folder / "sample.py").write_text(
            "import unittest\nfrom tests.support.harness import need_tool\n"
            "class A(unittest.TestCase):\n"
            "    def test_passes(self): pass\n"
            "    def test_part_fails(self):\n"
            "        with self.subTest('a part'): self.fail()\n"
            "class B(unittest.TestCase):\n"
            "    @classmethod\n"
            "    def setUpClass(cls): need_tool('no-such-tool')\n"
            "    def test_one(self): pass\n"
            "    def test_two(self): pass\n")
        for ci, wanted in (("", (1, 1, 2)), ("true", (1, 3, 0))):
            result = run_tool(PYTHON, "-m", "tests.support.tap", "sample", cwd=ROOT, status=1,
                              env={"PYTHONPATH": str(folder), "CI": ci})
            self.assertEqual(self.counts(result.stdout, result.status), wanted)
        self.assertEqual(self.counts("1..1\nok 1 - a # SKIP absent\n", 0, False), (0, 1, 0))
