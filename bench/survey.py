"""How much of real software is decoded, named and given a stack: the table in docs/performance.md.

SIGHTLINE_BENCH_ROWS chooses rows. SIGHTLINE_BENCH_SIZE=small times each report only once.
"""

import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import traces
from bench.measure import DATA, figure, row, run_median, run_once, table
from bench.rows import is_small
from bench.traces import SOURCES
from tests.support.guest import packages
from tests.support.harness import SIGHTLINE, Argument, Json

SQL = """
create table t(id integer primary key, name text, score real);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 2000)
insert into t select i, hex(i * 7919 % 1000), i * 0.37 from n;
create index by_name on t(name);
select count(*), sum(a.score) from t a join t b using (name) where a.name like '3%';
"""
PYTHON = r"""
import re
d = eval(repr({str(i): [i, i * 0.5, "x" * (i % 9)] for i in range(500)}))
print(len(sorted(re.findall(r"\d+", " ".join(d)), key=int)))
"""
JAVASCRIPT = """
const rows = Array.from({length: 3000}, (_, i) => ({name: (i * 7919 % 1000).toString(36), i}));
console.log(JSON.parse(JSON.stringify(rows)).sort((a, b) => a.name < b.name ? -1 : 1)[0]);
"""
PIPELINE = "seq 5000 | sed s/1/one/ | grep -v 7 | sort | cut -c1-3 | uniq -c | sort -n | head -3"


def record(path: Path, *arguments: Argument) -> None:
    run_once(SIGHTLINE, "record", "--emulate", "-e", "cs_etm/timestamp/u", "-o", path, *arguments)


def debian(package: str, program: str, *arguments: Argument) -> Callable[[Path], None]:
    def record_it(path: Path) -> None:
        root = packages(package, depends=True)
        record(path, "--sysroot", root, "--", root / program, *arguments)
    return record_it


def redis(path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        address = f"{folder}/socket"
        server = pool.submit(debian("redis-server", "usr/bin/redis-server", "--port", 0, "--save",
                                    "", "--dir", folder, "--unixsocket", address), path)
        with socket.socket(socket.AF_UNIX) as client:
            while client.connect_ex(address):
                if server.done():
                    server.result()
                    raise SystemExit("redis ended before it listened")
                time.sleep(0.1)
            with client.makefile("rb") as replies:
                for i in range(500):
                    for command in (f"set k{i} {i}", f"incr k{i // 2}", f"zadd z {i % 37} m{i}"):
                        client.sendall(f"{command}\r\n".encode())
                        replies.readline()
                client.sendall(b"shutdown\r\n")
                replies.read()
        server.result()


def go(path: Path) -> None:
    subprocess.run(["go", "build", "-o", DATA / "store", SOURCES / "store.go"], check=True,
                   env={**os.environ, "GOARCH": "arm64", "CGO_ENABLED": "0"})
    with tempfile.TemporaryDirectory() as folder:
        record(path, "--", DATA / "store", f"{folder}/socket", 400)


def cpp(path: Path) -> None:
    subprocess.run(["aarch64-linux-gnu-g++", "-O2", "-o", DATA / "parser", SOURCES / "parser.cc"],
                   check=True)
    record(path, "--", DATA / "parser", 500)


def pipeline(path: Path) -> None:
    root = packages("dash", "coreutils", "grep", "sed", depends=True)
    record(path, "--sysroot", root, "--", root / "bin/dash", "-c",
           f"PATH='{root}/bin:{root}/usr/bin'; {PIPELINE}")


PROGRAMS: dict[str, Callable[[Path], None]] = {
    "sqlite3": debian("sqlite3", "usr/bin/sqlite3", ":memory:", SQL),
    "redis": redis,
    "CPython": debian("python3.11-minimal", "usr/bin/python3.11", "-S", "-c", PYTHON),
    "node": debian("nodejs", "usr/bin/node", "-e", JAVASCRIPT),
    "OpenJDK": lambda path: record(path, *traces.openjdk(1)),
    "LuaJIT": lambda path: record(path, *traces.luajit(4)),
    "Go": go,
    "C++": cpp,
    "pipeline": pipeline,
}


def recording(name: str) -> Path:
    path = DATA / f"survey-{name}.data"
    if not path.exists():
        print(f"recording {path.name}", file=sys.stderr, flush=True)
        DATA.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.unlink(missing_ok=True)
        PROGRAMS[name](partial)
        partial.rename(path)
    return path


def percent(share: float) -> str:
    return "0" if not share else "<0.01%" if share < 1e-4 else f"{share:.2%}"


def gap_share(gaps: list[Json]) -> str:
    """Of the trace. A gap whose size the trace does not tell is counted beside it."""
    untold = sum(gap["count"] for gap in gaps if gap["share"] is None)
    told = percent(sum(gap["share"] or 0 for gap in gaps))
    return f"{told}, and {untold:,} of unknown size" if untold else told


def survey(name: str, path: Path) -> None:
    report = json.loads(run_once(SIGHTLINE, "report", "--children", "--format", "json", "-i", path,
                                 keep_output=True).output)
    ledger, rows = report["ledger"], report["rows"]
    gaps = [gap for gap in ledger["gaps"] if not gap["reason"].startswith("stack_")]
    unnamed = sum(each["instructions"] for each in rows
                  if not each["symbol"] or re.fullmatch("0x[0-9a-f]+", each["symbol"]))
    totals = {each["symbol"]: each["total_instructions"] for each in rows
              if each["kind"] == "marker"}
    size_mb = ledger["trace_bytes"] / 1e6
    flat, graph = (run_median(SIGHTLINE, "report", "-j1", "-i", path, *options,
                              runs=1 if is_small() else 5).cpu_s for options in ((), ("-g",)))
    row(name, figure(size_mb),
        gap_share([gap for gap in gaps if gap["reason"] != "ambiguous"]),
        gap_share([gap for gap in gaps if gap["reason"] == "ambiguous"]),
        *(percent(count / ledger["instructions"])
          for count in (unnamed, totals.get("[gap]", 0), totals.get("[switch]", 0))),
        figure(size_mb / flat), figure(size_mb / graph))


def main() -> None:
    wanted = [name.strip() for name in os.environ.get("SIGHTLINE_BENCH_ROWS", "").split(",")]
    paths = {name: recording(name) for name in PROGRAMS if name in wanted or not any(wanted)}
    if not paths:
        print(f"the survey has none of those rows: {', '.join(PROGRAMS)}", file=sys.stderr)
        return
    table("Real software, emulated. Speeds are in MB of trace for a second of CPU time, with `-j1`",
          "program", "MB", "undecoded", "ambiguous", "unnamed", "under `[gap]`",
          "under `[switch]`", "`report`", "`report -g`")
    for name, path in paths.items():
        survey(name, path)
    if "pipeline" in paths:
        for options in (), ("-g",):
            run_once(SIGHTLINE, "report", "--strict", "-i", paths["pipeline"], *options)
        print("\nThe pipeline passes `--strict`, with and without `-g`.")
