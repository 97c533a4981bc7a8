"""Headless Chromium, driven through chromedriver's WebDriver protocol on loopback."""

import json
import shutil
import subprocess
from contextlib import contextmanager, suppress

import pytest
import urllib3

from tests.support import free_port, until

needs_chromium = pytest.mark.skipif(
    not (shutil.which("chromium") and shutil.which("chromedriver")),
    reason="chromium and chromedriver are not installed",
)
_FLAGS = [
    "--headless",
    "--no-sandbox",  # which root cannot do without
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


class Browser:
    def __init__(self, address):
        self.address = address

    def send(self, path, **body):
        answer = urllib3.request("POST", self.address + path, json=body, timeout=120, retries=False)
        assert answer.status == 200, answer.data
        return answer.json()["value"]

    def devtools(self, command, **parameters):
        return self.send("/goog/cdp/execute", cmd=command, params=parameters)

    def open(self, path, width=1200):
        """Give the addresses that the page asked for, other than its own and those of inline data."""
        self.devtools(
            "Emulation.setDeviceMetricsOverride", width=width, height=800, deviceScaleFactor=1, mobile=False
        )
        self.send("/url", url="about:blank")
        self.send("/se/log", type="performance")  # reading the log empties it
        self.send("/url", url=path.as_uri())
        log = [json.loads(each["message"])["message"] for each in self.send("/se/log", type="performance")]
        asked = [each["params"]["request"]["url"] for each in log if each["method"].endswith("WillBeSent")]
        assert path.as_uri() in asked
        return [each for each in asked if each != path.as_uri() and not each.startswith("data:")]

    def value_of(self, expression):
        return self.send("/execute/sync", script=f"return {expression}", args=[])


@contextmanager
def chromium():
    port = free_port()
    driver = Browser(f"http://127.0.0.1:{port}")

    def is_ready():
        with suppress(urllib3.exceptions.HTTPError):
            return urllib3.request("GET", f"{driver.address}/status", retries=False).status == 200

    with subprocess.Popen(["chromedriver", f"--port={port}"], stdout=subprocess.DEVNULL) as process:
        try:
            until(is_ready)
            wanted = {
                "goog:chromeOptions": {"binary": shutil.which("chromium"), "args": _FLAGS},
                "goog:loggingPrefs": {"performance": "ALL"},
            }
            session = driver.send("/session", capabilities={"alwaysMatch": wanted})["sessionId"]
            browser = Browser(f"{driver.address}/session/{session}")
            try:
                yield browser
            finally:
                urllib3.request("DELETE", browser.address, timeout=60)
        finally:
            process.terminate()
