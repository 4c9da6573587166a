"""Chromium and Firefox, each started once, on local files and with no network.

Chromium's headless shell is driven through a pipe, by its DevTools protocol, and Firefox by
Marionette, on a loopback port that it chooses. Keys and clicks are real input events in both.
"""

import atexit
import base64
import contextlib
import functools
import json
import os
import signal
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from tests.support.harness import PATIENCE, Json, environment, need_tool, scratch

TIMEOUT_SECONDS = 120 * PATIENCE
HEIGHT = 768

PRELUDE = """
const $ = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((element) => element.textContent);
const cells = (selector) => all(selector).map((row) => [...row.cells].map((c) => c.textContent));
"""
# WebDriver's characters for keys, and Windows' codes.
KEYS = {"Enter": ("\ue006", 13), "Escape": ("\ue00c", 27), "ArrowLeft": ("\ue012", 37),
        "ArrowUp": ("\ue013", 38), "ArrowRight": ("\ue014", 39), "ArrowDown": ("\ue015", 40)}


class Refused(AssertionError):
    """A browser answered a command with an error."""


def wait_for(condition: Callable[[], Any], what: str) -> Any:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.05)
    return value


def start(command: list[str], connection: socket.socket | None = None) -> subprocess.Popen[bytes]:
    """It ends with the tests, and all that it started with it."""
    process = subprocess.Popen(command, env=environment(), start_new_session=True,
                               stdin=connection.fileno() if connection else subprocess.DEVNULL,
                               stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def stop() -> None:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        if connection:
            connection.close()

    atexit.register(stop)
    return process


class Browser(ABC):
    width = loads = 0

    @abstractmethod
    def _evaluate(self, expression: str) -> Any: ...

    @abstractmethod
    def _navigate(self, url: str) -> None: ...

    @abstractmethod
    def _reload(self) -> None: ...

    @abstractmethod
    def _resize(self, width: int, height: int) -> None: ...

    @abstractmethod
    def _click(self, x: int, y: int) -> None: ...

    @abstractmethod
    def press(self, *keys: str) -> None: ...

    @abstractmethod
    def screenshot(self) -> bytes:
        """The window, as a PNG."""

    def evaluate(self, body: str) -> Any:
        """What the body of a JavaScript function returns. Any error of the page fails it."""
        result = json.loads(self._evaluate(f"""JSON.stringify((() => {{ {PRELUDE}
            if (window.pageError) return {{ error: window.pageError }};
            try {{ return {{ value: (() => {{ {body} }})() }}; }}
            catch (error) {{ return {{ error: `${{error}} ${{error.stack}}` }}; }}
        }})())"""))
        if "error" in result:
            raise AssertionError(result["error"])
        return result.get("value")

    def open(self, page: Path | str, width: int = 1366, height: int = HEIGHT) -> None:
        """Loads a page, or a URL of one. A new query makes that a fresh load."""
        url = urlsplit(page.as_uri() if isinstance(page, Path) else page)
        self.loads += 1
        if width != self.width or height != HEIGHT:
            self._resize(width, height)
            self.width = width if height == HEIGHT else 0
        self._load(lambda: self._navigate(url._replace(query=str(self.loads)).geturl()))

    def reload(self) -> None:
        self._load(self._reload)

    def _load(self, begin: Callable[[], None]) -> None:
        """On a busy machine Firefox answers before a load has begun, so others may come first."""
        def has_loaded() -> bool:
            try:
                return bool(self._evaluate(
                    f"location.search == '?{self.loads}' && document.readyState == 'complete'"
                    " && !document.documentElement.dataset.old"))
            except Refused:
                # It is between two documents.
                return False

        self._evaluate("document.documentElement.dataset.old = 1")
        begin()
        wait_for(has_loaded, "the page")
        self.evaluate("""addEventListener("error", (event) => (window.pageError = event.message));
                         if (all("section:empty").length || !$("section")) throw "not drawn";""")

    def click(self, selector: str, text: str = "") -> None:
        """Clicks the first element that has this text, or any, once it is scrolled into sight."""
        self._click(*self.evaluate(f"""
            const text = {json.dumps(text)};
            const element = all({json.dumps(selector)}).find((e) => !text || e.textContent == text);
            element.scrollIntoView({{ block: "center" }});
            const box = element.getBoundingClientRect();
            return [box.left + Math.min(box.width / 2, 20), box.top + box.height / 2]
                .map(Math.round);"""))

    def back(self) -> None:
        self.evaluate("""window.wentBack = false;
                         addEventListener("popstate", () => (window.wentBack = true));
                         history.back();""")
        wait_for(lambda: self.evaluate("return window.wentBack;"), "Back")


class Chromium(Browser):
    FLAGS = ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
             "--disable-background-networking", "--disable-component-update",
             "--disable-extensions", "--host-resolver-rules=MAP * ~NOTFOUND",
             "--remote-debugging-pipe", "--process-per-site", "--disable-software-rasterizer",
             "--disable-features=BackForwardCache,SpareRendererForSitePerProcess")

    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(TIMEOUT_SECONDS)
        self._received, self._count = bytearray(), 0
        self._session: Json = {}
        # It talks through descriptors 3 and 4, and refuses to start as root with its sandbox on.
        start(["sh", "-c", 'exec "$@" 3<&0 4>&0 </dev/null', "sh",
               need_tool("chromium-headless-shell"), *self.FLAGS,
               *["--no-sandbox"] * (os.geteuid() == 0),
               f"--user-data-dir={scratch()}", "about:blank"], theirs)
        theirs.close()
        (target,) = wait_for(lambda: [info["targetId"] for info in
                                      self._ask("Target.getTargets")["targetInfos"]
                                      if info["type"] == "page"], "a tab")
        self._session = self._ask("Target.attachToTarget", targetId=target, flatten=True)
        self._ask("Page.enable")

    def _receive(self) -> Json:
        while (end := self._received.find(0)) < 0:
            chunk = self._socket.recv(1 << 20)
            if not chunk:
                raise AssertionError("Chromium has ended")
            self._received += chunk
        message: Json = json.loads(self._received[:end])
        del self._received[:end + 1]
        return message

    def _ask(self, method: str, **parameters: Any) -> Json:
        self._count += 1
        self._socket.sendall(json.dumps({"id": self._count, "method": method, "params": parameters,
                                         **self._session}).encode() + b"\0")
        while (message := self._receive()).get("id") != self._count:
            pass
        if "error" in message:
            raise Refused(f"{method}: {message['error']}")
        result: Json = message["result"]
        return result

    def _evaluate(self, expression: str) -> Any:
        return self._ask("Runtime.evaluate", expression=expression)["result"].get("value")

    def _navigate(self, url: str) -> None:
        self._ask("Page.navigate", url=url)

    def _reload(self) -> None:
        self._ask("Page.reload")

    def _resize(self, width: int, height: int) -> None:
        self._ask("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def _click(self, x: int, y: int) -> None:
        for kind in "mousePressed", "mouseReleased":
            self._ask("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def press(self, *keys: str) -> None:
        for key in keys:
            more: Json = {"windowsVirtualKeyCode": KEYS[key][1]} if key in KEYS else {"text": key}
            self._ask("Input.dispatchKeyEvent", type="keyDown", key=key, **more)
            self._ask("Input.dispatchKeyEvent", type="keyUp", key=key)

    def screenshot(self) -> bytes:
        return base64.b64decode(self._ask("Page.captureScreenshot")["data"])


class Firefox(Browser):
    # Marionette switches off updates, telemetry, safe browsing and the rest by itself. With
    # --offline and no DNS, nothing that it has missed can connect.
    PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True,
                   "network.manage-offline-status": False,
                   "network.captive-portal-service.enabled": False,
                   "network.connectivity-service.enabled": False,
                   "dom.ipc.processPrelaunch.enabled": False, "fission.autostart": False,
                   "browser.newtab.preload": False, "browser.startup.page": 0,
                   # Drawing is most of what a test costs.
                   "layout.frame_rate": 8, "general.smoothScroll": False, "ui.caretBlinkTime": 0,
                   "ui.prefersReducedMotion": 1, "widget.gtk.overlay-scrollbars.enabled": False}

    def __init__(self) -> None:
        profile = scratch()
        (profile / "user.js").write_text("".join(
            f'user_pref("{name}", {json.dumps(value)});\n'
            for name, value in self.PREFERENCES.items()))
        process = start([need_tool("firefox-esr"), "--headless", "--offline", "--marionette",
                         "--no-remote", "--profile", str(profile)])
        port = profile / "MarionetteActivePort"
        wait_for(lambda: process.poll() is not None or port.exists() and port.read_text(), "a port")
        self._socket = socket.create_connection(("127.0.0.1", int(port.read_text())),
                                                TIMEOUT_SECONDS)
        self._stream = self._socket.makefile("rb")
        self._receive()
        self._ask("NewSession", timeouts={"script": int(1000 * TIMEOUT_SECONDS)})
        first_page = profile / "first.html"
        first_page.write_text("<!doctype html>")
        wait_for(lambda: self._has_gone_to(first_page.as_uri()), "a first page")

    def _has_gone_to(self, url: str) -> bool:
        """On a busy machine, the tab's own first load can outlast NewSession and end another."""
        with contextlib.suppress(Refused):
            self._navigate(url)
            return bool(self._evaluate("document.readyState == 'complete' && location.href") == url)
        return False

    def _receive(self) -> Any:
        length = b"".join(iter(lambda: self._stream.read(1).strip(b":"), b""))
        if not length:
            raise AssertionError("Firefox has ended")
        return json.loads(self._stream.read(int(length)))

    def _ask(self, command: str, **parameters: Any) -> Any:
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._socket.sendall(b"%d:%s" % (len(message), message))
        _, _, error, result = self._receive()
        if error:
            raise Refused(f"{command}: {error['message']}")
        return result

    def _evaluate(self, expression: str) -> Any:
        return self._ask("ExecuteScript", script=f"return {expression};", args=[])["value"]

    def _navigate(self, url: str) -> None:
        self._ask("Navigate", url=url)

    def _reload(self) -> None:
        self._ask("Refresh")

    def _resize(self, width: int, height: int) -> None:
        more = self.evaluate("return [outerWidth - innerWidth, outerHeight - innerHeight];")
        self._ask("SetWindowRect", width=width + more[0], height=height + more[1])
        wait_for(lambda: self.evaluate("return innerWidth;") == width, "the window's size")

    def _click(self, x: int, y: int) -> None:
        self._ask("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": [
            {"type": "pointerMove", "x": x, "y": y}, {"type": "pointerDown", "button": 0},
            {"type": "pointerUp", "button": 0}]}])

    def press(self, *keys: str) -> None:
        self._ask("PerformActions", actions=[{"type": "key", "id": "keys", "actions": [
            {"type": kind, "value": KEYS[key][0] if key in KEYS else key}
            for key in keys for kind in ("keyDown", "keyUp")]}])

    def screenshot(self) -> bytes:
        return base64.b64decode(self._ask("TakeScreenshot", full=False)["value"])


@functools.cache
def chromium() -> Browser:
    return Chromium()


@functools.cache
def firefox() -> Browser:
    return Firefox()
