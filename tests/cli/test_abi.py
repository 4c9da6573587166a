"""scripts/check_abi.py on a small library with the real headers, changed in one way at a time."""

import functools
import sys
import unittest
from pathlib import Path

from tests.support.harness import ROOT, Result, need_tool, run_tool, scratch

SOURCE = """\
#include "sightline.h"
struct sl_cursor { int hidden; };
struct sl_error *sl_cursor_create(struct sl_recording *recording,
    const struct sl_cursor_options *options, struct sl_cursor **ret) { return 0; }
struct sl_error *sl_cursor_next(struct sl_cursor *cursor, const struct sl_batch **ret) { return 0; }
struct sl_error *sl_report_create(struct sl_recording *recording,
    const struct sl_report_options *options, struct sl_report **ret) { return 0; }
const char *sl_version(void) { return 0; }
"""
Change = tuple[str, str]

GROWTH = [("*regroup;\n", "*regroup;\n\tuint64_t more;\n"),
          ("\tuint64_t cycles;\n};", "\tuint64_t cycles;\n\tconst char *more;\n};"),
          ("\tbool priority_masking;\n", "\tbool priority_masking, more;\n"),
          ("\tSL_EVENT_TRACE_END,\n", "\tSL_EVENT_TRACE_END,\n\tSL_EVENT_MORE,\n"),
          ("1 << 6,\n", "1 << 6,\n\tSL_FLAG_MORE = 1 << 7,\n"),
          ("int hidden;", "long first, hidden;"),
          ("const char *sl_version(void) {", "int sl_more(void) { return 0; }\n"
           "const char *sl_version(void) {")]
# Each with what the report must name.
BREAKS = {
    "sl_version": ("const char *sl_version(void) {", "static const char *gone(void) {"),
    "parameter 3": ("struct sl_batch **ret)", "struct sl_batch **ret, int flags)"),
    "inserted": ("\tuint64_t end, value;", "\tuint64_t inserted, end, value;"),
    "flags": ("\tuint32_t flags;", "\tuint16_t flags;"),
    "renamed": ("bool has_context_id,", "bool renamed,"),
    "in_padding": ("\tbool irqs_off;", "\tbool irqs_off, in_padding;"),
    "in_point": ("*location;\n", "*location;\n\tint in_point;\n"),
    "SL_EVENT_CONTEXT": ("\tSL_EVENT_CONTEXT,", "\tSL_EVENT_EARLY,\n\tSL_EVENT_CONTEXT,"),
    "SL_FLAG_CALL": ("1 << 4", "1 << 9"),
    "SL_UNKNOWN": ("SL_UNKNOWN (-1)", "SL_UNKNOWN (-2)"),
    "SONAME": ("libsightline.so.0", "libsightline.so.1"),
}


def check(baseline: Path, changes: list[Change], *flags: str, status: int = 0) -> Result:
    need_tool("abidiff")
    folder = scratch()
    texts = [(ROOT / "include/sightline.h").read_text(), SOURCE, "libsightline.so.0"]
    for old, new in changes:
        assert any(old in text for text in texts), old
        texts = [text.replace(old, new) for text in texts]
    (folder / "include").mkdir()
    (folder / "include/sightline.h").write_text(texts[0])
    (folder / "stub.c").write_text(texts[1])
    run_tool("cc", "-g", "-shared", "-fPIC", "-Iinclude", f"-Wl,-soname,{texts[2]}", "stub.c",
             "-o", "stub.so", cwd=folder)
    return run_tool(Path(sys.executable), ROOT / "scripts/check_abi.py", folder / "stub.so",
                    folder / "include", baseline, *flags, status=status)


@functools.cache
def unchanged() -> Path:
    folder = scratch()
    check(folder, [], "--update")
    return folder


class Abi(unittest.TestCase):
    def test_growth_is_allowed(self) -> None:
        self.assertIn("compatible", check(unchanged(), GROWTH).stdout)

    def test_a_break_fails_even_amid_growth(self) -> None:
        for name, change in BREAKS.items():
            with self.subTest(name):
                self.assertIn(name, check(unchanged(), [*GROWTH, change], status=1).stdout)

    def test_baselines_hold_no_paths_or_private_types(self) -> None:
        for path in (*unchanged().iterdir(), *(ROOT / "abi").iterdir()):
            self.assertNotRegex(path.read_text(), r'="[^"]*/|"hidden"|"arena"')
