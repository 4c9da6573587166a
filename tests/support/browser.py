"""Opening a page in Chromium, with no network."""

import html
import json
import os
import re
from pathlib import Path
from typing import Any

from tests.support.harness import Argument, Result, run_tool, scratch

FLAGS = ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--window-size=1280,900")
PRELUDE = """
const $ = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((element) => element.textContent);
const cells = (selector) => all(selector).map((row) => [...row.cells].map((c) => c.textContent));
const click = (element) => element.dispatchEvent(new MouseEvent("click", { bubbles: true }));
const type = (input, value) => { input.value = value; input.dispatchEvent(new Event("input")); };
"""


def chromium(*arguments: Argument) -> Result:
    """It refuses to start as root with its sandbox on."""
    return run_tool("chromium", *FLAGS, *["--no-sandbox"] * (os.geteuid() == 0),
                    f"--user-data-dir={scratch()}", *arguments)


def evaluate(page: Path, script: str) -> Any:
    """Runs the body of a JavaScript function at the end of the page, and gives what it returns."""
    copy = scratch() / page.name
    copy.write_bytes(page.read_bytes() + f"""<script>{{ {PRELUDE}
        let result;
        try {{ result = {{ value: (() => {{ {script} }})() }}; }}
        catch (error) {{ result = {{ error: error.stack }}; }}
        document.documentElement.replaceChildren(
            Object.assign(document.createElement("output"),
                          {{ textContent: JSON.stringify(result) }}));
    }}</script>""".encode())
    dom = chromium("--dump-dom", copy.as_uri()).stdout
    result = json.loads(html.unescape(re.findall(r"<output>(.*)</output>", dom, re.DOTALL)[0]))
    if "error" in result:
        raise AssertionError(result["error"])
    return result["value"]
