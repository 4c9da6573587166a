"""Runs one module of unittest tests and prints TAP, as the C tests do."""

import sys
import unittest
from collections.abc import Iterator


def cases_of(suite: unittest.TestSuite) -> Iterator[unittest.TestCase]:
    for test in suite:
        if isinstance(test, unittest.TestSuite):
            yield from cases_of(test)
        else:
            yield test


def concerns(note: unittest.TestCase, case: unittest.TestCase) -> bool:
    """Whether a failure or skip is that of a case, one of its subtests, or its fixtures."""
    module, kind, _ = case.id().rsplit(".", 2)
    return (note.id().partition(" ")[0] == case.id()
            or note.id().endswith((f"({module})", f"({module}.{kind})")))


def main(module: str) -> int:
    suite = unittest.defaultTestLoader.loadTestsFromName(module)
    cases = list(cases_of(suite))
    result = unittest.TestResult()
    suite.run(result)
    failures = result.errors + result.failures
    for note, trace in failures:
        print(f"# {note.id()}\n" + "".join(f"# {line}\n" for line in trace.splitlines()))
    print(f"1..{len(cases)}")
    for number, case in enumerate(cases, 1):
        failed = any(concerns(note, case) for note, _ in failures)
        skips = [reason for note, reason in result.skipped if concerns(note, case)]
        remark = f" # SKIP {skips[0] or 'no reason given'}" if skips and not failed else ""
        print(f"{'not ok' if failed else 'ok'} {number} - {case.id()}{remark}")
    return 0 if result.wasSuccessful() else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
