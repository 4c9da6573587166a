"""The manual's links, and the pages that the source and the man pages name."""

import re
import unittest
from collections import Counter
from pathlib import Path

from tests.support.harness import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page: Path) -> set[str]:
    """As GitHub makes them."""
    seen: Counter[str] = Counter()
    found = set()
    for title in re.findall(r"(?m)^#+ (.*)$", page.read_text()):
        name = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
        found.add(f"{name}-{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return found


class Manual(unittest.TestCase):
    def test_every_link_leads_somewhere(self) -> None:
        links = [(page, *link) for page in PAGES
                 for link in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text())]
        self.assertGreater(len(links), 100)
        for page, path, anchor in links:
            with self.subTest(page=page.name, path=path, anchor=anchor):
                target = page.parent / path if path else page
                self.assertTrue(target.exists())
                if anchor:
                    self.assertIn(anchor, anchors(target))

    def test_the_readme_leads_to_every_page(self) -> None:
        self.assertEqual(set(re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text())),
                         {page.name for page in PAGES[1:]})

    def test_every_page_that_the_source_names_exists(self) -> None:
        named = {name for folder in ("examples", "include", "packaging", "scripts", "src")
                 for path in (ROOT / folder).rglob("*") if path.is_file() and path.suffix != ".pyc"
                 for name in re.findall(r"(?i)docs/([\w-]+\.md)", path.read_text(errors="replace"))}
        self.assertIn("commands.md", named)
        self.assertLessEqual(named, {page.name for page in PAGES[1:]})


if __name__ == "__main__":
    unittest.main()
