"""Runs `kubectl cohort ui`, and looks at it through a headless Chromium."""

import http.client
import json
import os
import re
import shutil
from pathlib import Path
from typing import Any, Optional
from urllib.parse import urlsplit

from selenium import webdriver
from selenium.webdriver.chrome.service import Service

from testbed.controller import SANITIZER_REPORT
from testbed.plugin import Plugin
from testbed.process import Process
from testbed.waiting import eventually

DESKTOP, PHONE = (1360, 900), (390, 844)
BROWSER_FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
                 "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--hide-scrollbars",
                 "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


class Dashboard:
    """As a context manager it stops at the end, and a bad exit is an error."""

    def __init__(self, kubeconfig: Path, log_path: Path, *flags: str, timeout: float = 30) -> None:
        plugin = Plugin(kubeconfig)
        self.process = Process([str(plugin.binary), "ui", "--port=0", "--no-open", *flags], log_path, plugin.env)
        self.address = eventually(self._find_address, timeout=timeout, what="the dashboard's address")
        self.port = urlsplit(self.address).port or 0
        self.origin, _, self.token = self.address.partition("/?token=")

    def __enter__(self) -> "Dashboard":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        status = self.process.terminate(15)
        if status != 0 or SANITIZER_REPORT.search(self.process.log()):
            raise RuntimeError(f"kubectl cohort ui ended with status {status}:\n{self.process.log()}")

    def request(self, target: str, method: str = "GET", body: Optional[str] = None,
                **headers: str) -> tuple[int, Any]:
        """With the token, unless Authorization is given. JSON is decoded."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        try:
            connection.request(method, target, body, {"Authorization": f"Bearer {self.token}", **headers})
            response = connection.getresponse()
            text = response.read().decode()
        finally:
            connection.close()
        return response.status, json.loads(text) if "json" in response.getheader("Content-Type", "") else text

    def _find_address(self) -> str:
        self.process.require_running()
        found = re.search(r"http://127\S+(?=\n)", self.process.log())
        return found[0] if found else ""


class Browser:
    """It can reach nothing but loopback."""

    def __init__(self) -> None:
        options: Any = webdriver.ChromeOptions()  # Selenium's annotations have gaps
        options.binary_location = _find("chromium", "chromium-browser", "google-chrome")
        # Chromium will not start as root with its sandbox.
        for flag in BROWSER_FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self.driver: Any = webdriver.Chrome(service=Service(_find("chromedriver")), options=options)
        self.emulate()

    def __enter__(self) -> "Browser":
        return self

    def __exit__(self, *_: object) -> None:
        self.driver.quit()

    def emulate(self, size: tuple[int, int] = DESKTOP, *, dark: bool = False, scale: float = 1) -> None:
        self._size, self._scale = size, scale
        self._resize(size[1])
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {
            "features": [{"name": "prefers-color-scheme", "value": "dark" if dark else "light"}]})

    def open(self, dashboard: Dashboard, page: str = "") -> None:
        self.driver.get("about:blank")
        self.driver.get(f"{dashboard.address}#/{page}")
        self.wait_until_loaded()

    def visit(self, page: str) -> None:
        """As by a link."""
        self.driver.execute_async_script(
            "const [page, done] = arguments; location.hash = `/${page}`; setTimeout(done, 50)", page)
        self.wait_until_loaded()

    def wait_until_loaded(self) -> None:
        is_loaded = "return !document.querySelector('[aria-busy=true]') && !!document.querySelector('h1, h3')"
        eventually(lambda: bool(self.run(is_loaded)), timeout=30, what="the page to load")

    def wait_for_forecasts(self) -> None:
        eventually(lambda: "…" not in self.text(), timeout=30, what="the forecasts")

    def run(self, script: str, *arguments: Any) -> Any:
        return self.driver.execute_script(script, *arguments)

    def texts(self, selector: str) -> list[str]:
        """What each such element shows, with single spaces."""
        found = self.run("return [...document.querySelectorAll(arguments[0])].map(each => each.innerText)", selector)
        return [" ".join(text.split()) for text in found]

    def text(self, selector: str = "main") -> str:
        return " ".join(self.texts(selector))

    def expect(self, text: str, selector: str = "main") -> None:
        __tracebackhide__ = True
        eventually(lambda: self.text(selector), lambda found: text in found, timeout=30,
                   what=f"{selector} to say {text}")

    def find(self, selector: str) -> Any:
        return self.driver.find_element("css selector", selector)

    def press(self, *keys: str) -> None:
        self.driver.switch_to.active_element.send_keys(*keys)

    def take_faults(self) -> list[str]:
        """Exceptions, and what the content security policy has blocked. A refused request is no fault."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE" and entry["source"] != "network"]

    def screenshot(self, path: Path, *, whole: bool = False) -> None:
        if whole:
            self._resize(self.run("return document.documentElement.scrollHeight"))
        self.driver.save_screenshot(str(path))
        self._resize(self._size[1])

    def _resize(self, height: int) -> None:
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": self._size[0], "height": height, "deviceScaleFactor": self._scale, "mobile": False})


def _find(*names: str) -> str:
    for name in names:
        if path := shutil.which(name):
            return path
    raise FileNotFoundError(f"{names[0]} is not on PATH: run hack/deps.sh browser")
