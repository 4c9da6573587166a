"""`script` beside perf's, for the same branches."""

from bench.perf_report import compare


def main() -> None:
    compare("`script` and `perf script --itrace=b`", ["script", "--itrace=b"], ["script"])
