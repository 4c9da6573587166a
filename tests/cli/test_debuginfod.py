"""Fetching code and debug files by build-id, from a server that the test starts on loopback."""

import functools
import http.server
import socket
import threading
import unittest
from pathlib import Path

from tests.support import example
from tests.support.etm import Encoder
from tests.support.harness import Argument, Json, gap_counts, need_feature, run, run_tool, scratch
from tests.support.lookup import CROSS, build, lookup
from tests.support.perfdata import PerfData

ID = "5e" * 20
RECORDED = "/absent/example"


@functools.cache
def files(identity: str = ID) -> tuple[Path, Path]:
    """The example program, stripped, and its debug file."""
    folder = scratch()
    run_tool(CROSS + "ld", f"-Ttext={example.TEXT:#x}", "-z", "max-page-size=0x10000", "-e0",
             f"--build-id=0x{identity}", "-o", "whole", example.program().parent / "code.o",
             cwd=folder)
    run_tool(CROSS + "objcopy", "--only-keep-debug", "whole", "debug", cwd=folder)
    run_tool(CROSS + "strip", "whole", "-o", "stripped", cwd=folder)
    return folder / "stripped", folder / "debug"


def record(path: str = RECORDED, identity: str = ID) -> Path:
    recording, trace = PerfData(), Encoder()
    recording.mmap(path, example.TEXT, 0x1000, 0x10000, build_id=bytes.fromhex(identity))
    example.loop(trace, 3)
    recording.trace(bytes(trace.data))
    return recording.write(scratch() / "perf.data")


def symbols(output: Json) -> dict[str, int]:
    return {row["symbol"]: row["instructions"] for row in output["rows"]}


class Debuginfod(unittest.TestCase):
    NAMED = {"_start": 11, "work": 6, "tail": 6}

    def setUp(self) -> None:
        need_feature("debuginfod")
        served: dict[str, Path] = {}
        asked: list[str] = []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                asked.append(self.path.removeprefix("/buildid/"))
                found = served.get(asked[-1])
                body = found.read_bytes() if found else b""
                self.send_response(200 if found else 404)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, format: str, *args: object) -> None:
                pass

        server = http.server.HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.served, self.asked = served, asked
        self.env = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "no_proxy": "*",
                    "DEBUGINFOD_CACHE_PATH": str(scratch() / "cache")}

    def serve(self, identity: str = ID, content: str = ID) -> None:
        self.served[f"{identity}/executable"], self.served[f"{identity}/debuginfo"] = files(content)

    def report(self, path: Path, *flags: Argument) -> Json:
        return run("report", "--format", "json", "-i", path, *flags, env=self.env).json()

    def test_code_and_names_are_fetched_once(self) -> None:
        self.serve()
        for output in (self.report(record()), self.report(record(), "--symfs", scratch())):
            self.assertEqual((symbols(output), gap_counts(output)), (self.NAMED, {}))
        self.assertIn("code.s:", self.report(record(), "--sort", "srcline")["rows"][0]["srcline"])
        self.assertEqual(self.asked, [f"{ID}/executable", f"{ID}/debuginfo"])

    def test_only_what_this_machine_lacks_is_asked_for(self) -> None:
        self.serve()
        stripped, debug = files()
        self.env["LD_DEBUG"] = "files"
        result = run("report", "-i", record(), "--code", stripped, "--code", debug, env=self.env)
        self.assertIn("libdw", result.stderr)
        self.assertNotIn("libdebuginfod", result.stderr)
        self.assertEqual(symbols(self.report(record(str(stripped)))), self.NAMED)
        self.assertEqual(self.asked, [f"{ID}/debuginfo"])

    def test_without_the_variable_the_client_is_never_loaded(self) -> None:
        self.serve()
        self.assertEqual(symbols(self.report(record())), self.NAMED)
        self.asked.clear()
        del self.env["DEBUGINFOD_URLS"]
        for env in (self.env, self.env | {"DEBUGINFOD_URLS": ""}):
            for path in (RECORDED, str(files()[0])):
                result = run("report", "-i", record(path), "--sort", "symbol,srcline",
                             env=env | {"LD_DEBUG": "files"})
                self.assertIn("libdw", result.stderr)
                self.assertNotRegex(result.stderr, "debuginfod|curl")
                self.assertNotIn("_start", result.stdout)
        self.assertEqual(self.asked, [])

    def test_a_file_of_another_build_is_refused(self) -> None:
        other = "7f" * 20
        self.serve(content=other)
        gaps = self.report(record())["ledger"]["gaps"]
        self.assertEqual([gap["reason"] for gap in gaps], ["wrong_code"])
        self.assertRegex(gaps[0]["message"], f"{ID} was recorded, but .* is {other}")
        output = self.report(record(str(files()[0])))
        self.assertEqual((output["ledger"]["instructions"], len(output["rows"])), (23, 1))
        self.assertIn(f"{ID}/debuginfo", self.asked)

    def test_the_kernel_and_its_modules(self) -> None:
        start = 0xffff800008000000
        for name, kind, flag in (("[kernel.kallsyms]_text", "kernel", "-static"),
                                 ("[extra]", "module", "-r")):
            identity = kind.encode().hex().ljust(40, "f")
            self.served[f"{identity}/executable"] = build(
                ".globl _text; _text: nop; ret", flag, "-nostdlib", "-e_text",
                f"-Wl,--build-id=0x{identity}", suffix=".s")
            answer = lookup(name, self.env, kind=kind, start=start, offset=start, build_id=identity)
            self.assertEqual(answer.of("span"), [(0, 8, "1f2003d5c0035fd6")])

    def test_a_short_build_id_that_was_padded(self) -> None:
        self.serve(ID[:32], ID[:32])
        self.assertEqual(symbols(self.report(record(identity=ID[:32] + "0" * 8))), self.NAMED)

    def test_the_gap_says_what_came_of_asking(self) -> None:
        self.assertIn("not found, and no debuginfod server has it",
                      self.report(record())["ledger"]["gaps"][0]["message"])
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            self.env |= {"DEBUGINFOD_URLS": f"http://127.0.0.1:{closed.getsockname()[1]}",
                         "DEBUGINFOD_CACHE_PATH": str(scratch() / "cache")}
            self.assertIn("debuginfod failed (Connection refused)",
                          self.report(record())["ledger"]["gaps"][0]["message"])

    def test_a_server_that_never_answers_is_asked_once(self) -> None:
        recording, trace = PerfData(), Encoder()
        for index in range(1, 4):
            recording.mmap(f"/absent/{index}", index << 20, 0x1000, build_id=bytes([index]) * 20)
            trace.start(index << 20)
            trace.atoms("E")
        recording.trace(bytes(trace.data))
        with socket.create_server(("127.0.0.1", 0)) as silent:
            self.env |= {"DEBUGINFOD_URLS": f"http://127.0.0.1:{silent.getsockname()[1]}",
                         "DEBUGINFOD_TIMEOUT": "1", "DEBUGINFOD_RETRY_LIMIT": "0"}
            gaps = self.report(recording.write(scratch() / "perf.data"))["ledger"]["gaps"]
            self.assertEqual(["timed out" in gap["message"] for gap in gaps], [True] * 3)
            silent.setblocking(False)
            silent.accept()[0].close()
            self.assertRaises(BlockingIOError, silent.accept)

    def test_an_archive_holds_what_was_fetched_and_asks_for_nothing(self) -> None:
        self.serve()
        whole, lacking = scratch() / "whole", scratch() / "lacking"
        run("archive", "-i", record(), "-o", whole, env=self.env)
        run("archive", "-i", record(), "-o", lacking)
        self.asked.clear()
        cache = Path(self.env["DEBUGINFOD_CACHE_PATH"])
        cache.rename(cache.with_name("moved"))
        self.assertEqual(symbols(self.report(whole)), self.NAMED)
        self.assertIn("missing_code", gap_counts(self.report(lacking)))
        self.assertEqual(self.asked, [])
