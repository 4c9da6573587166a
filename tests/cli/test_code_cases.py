"""What the command says when code is absent, wrong, anonymous or in the vDSO."""

import unittest
from pathlib import Path

from tests.support.harness import corpus, run, run_json, scratch
from tests.support.lookup import build_id, put
from tests.support.perfdata import PerfData
from tests.support.visits import (FIRST, MAP_BYTES, SECOND, THIRD, WITH_CONTEXT_IDS, counts, entry,
                                  library, visits)


class Cases(unittest.TestCase):
    program: Path
    other: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.program, cls.other = library("work"), library("other")

    def recording(self, name: str, *, offset: int = 0, recorded_id: str = "") -> Path:
        """The program calls 50 times into a map that holds the other library's function."""
        data = PerfData([WITH_CONTEXT_IDS])
        data.comm("app", is_exec=True)
        data.mmap(str(self.program), FIRST, MAP_BYTES,
                  build_id=bytes.fromhex(build_id(self.program)))
        data.mmap(name, SECOND + offset, MAP_BYTES, offset, build_id=bytes.fromhex(recorded_id))
        data.trace(visits(data.tid, [FIRST + entry(self.program), SECOND + entry(self.other)] * 50))
        return data.write(scratch() / "perf.data")

    def test_an_absent_and_a_wrong_binary_get_one_line_each(self) -> None:
        data, at = PerfData([WITH_CONTEXT_IDS]), entry(self.program)
        right_id = bytes.fromhex(build_id(self.program))
        for pid in range(100, 120):
            data.pid = data.tid = pid
            data.comm("app", is_exec=True)
            data.mmap(str(self.program), FIRST, MAP_BYTES, build_id=right_id)
            data.mmap("/opt/absent/libgone.so", SECOND, MAP_BYTES, build_id=b"\x12" * 20)
            data.mmap(str(self.other), THIRD, MAP_BYTES, build_id=b"\x34" * 20)
            data.trace(visits(pid, [FIRST + at, SECOND + at, SECOND + at, THIRD + at] * 10))
        path = data.write(scratch() / "perf.data")

        absent, wrong = run("report", "-i", path).stderr.splitlines()
        self.assertRegex(absent, r"50\.0% .*libgone\.so: not found; pass --symfs")
        self.assertRegex(wrong, rf"25\.0% .*build-id {'34' * 20} was recorded, "
                                rf"but {self.other} is {build_id(self.other)}")
        self.assertEqual(counts(run_json("report", "-i", path)), {"work": 400})
        run("report", "--strict", "-i", path, status=3)

    def test_anonymous_memory_is_listed_and_decoding_resumes(self) -> None:
        output = run_json("report", "-i", self.recording("//anon"))
        self.assertEqual(counts(output), {"work": 100})
        self.assertEqual([(gap["reason"], gap["count"], gap["addresses"])
                          for gap in output["ledger"]["gaps"]],
                         [("anonymous_code", 50, [hex(SECOND + entry(self.other))])])

    def test_the_vdso_is_named_as_missing_or_supplied(self) -> None:
        path = self.recording("[vdso]")
        output = run_json("report", "-i", path)
        self.assertEqual(counts(output), {"work": 100})
        self.assertEqual([(gap["reason"], gap["dso"]) for gap in output["ledger"]["gaps"]],
                         [("missing_code", "[vdso]")])
        given = put(scratch() / "vdso.so", self.other)
        self.assertEqual(counts(run_json("report", "--strict", "-i", path, "--code", given)),
                         {"work": 100, "other": 100})

    def test_the_vdso_is_found_in_perfs_cache(self) -> None:
        cache, text = scratch(), build_id(self.other)
        put(cache / f".build-id/{text[:2]}/{text[2:]}/vdso", self.other)
        result = run("report", "--strict", "--format", "json", "-i",
                     self.recording("[vdso]", recorded_id=text),
                     env={"PERF_BUILDID_DIR": str(cache)})
        self.assertEqual(counts(result.json()), {"work": 100, "other": 100})

    def test_a_map_that_starts_inside_a_page_as_perf_inject_writes_them(self) -> None:
        path = self.recording(str(self.other), offset=entry(self.other))
        self.assertEqual(counts(run_json("report", "--strict", "-i", path)),
                         {"work": 100, "other": 100})

    def test_a_real_trace_agrees_with_the_place_of_its_module(self) -> None:
        output = run_json("report", "-i", corpus("simpleperf-etm/perf_kernel.data"),
                          "--symfs", corpus("simpleperf-etm/symfs"))
        self.assertLessEqual({"__cfi_check", "wakeup_user"}, set(counts(output)))
        self.assertNotIn("code_mismatch", [gap["reason"] for gap in output["ledger"]["gaps"]])
