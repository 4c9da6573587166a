"""Runs the named benchmarks, or all of them. Each is a module here with a main()."""

import importlib
import sys
from pathlib import Path


def benchmarks() -> list[str]:
    modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    return [module.stem for module in modules if "\ndef main(" in module.read_text()]


def main() -> int:
    names = sys.argv[1:] or benchmarks()
    for name in names:
        if name not in benchmarks():
            print(f"there is no benchmark '{name}': {', '.join(benchmarks())}", file=sys.stderr)
            return 2
    for name in names:
        importlib.import_module(f"bench.{name}").main()
    return 0


sys.exit(main())
