"""Headless Chromium with Keplr's mock provider, driven through driver.js."""

import fcntl
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ROOT


class Remote:
    """An object of the driver: `session`, `wallet`, `page`, `keyboard`, or a selector's locator."""

    def __init__(self, driver, target):
        self._driver, self._target = driver, target

    def __getattr__(self, method):
        def call(*arguments, **options):
            arguments = [*arguments, options] if options else arguments
            request = {"target": self._target, "method": method, "args": arguments}
            print(json.dumps(request), file=self._driver.stdin, flush=True)
            answer = json.loads(self._driver.stdout.readline())
            assert "error" not in answer, answer["error"]
            return answer.get("result")

        return call


@pytest.fixture(scope="session")
def driver():
    lock_file, installed = ROOT / "package-lock.json", ROOT / "node_modules/.package-lock.json"
    with lock_file.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not installed.exists() or installed.stat().st_mtime < lock_file.stat().st_mtime:
            subprocess.run(["npm", "ci", "--loglevel=error"], cwd=ROOT, check=True)
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "these tests need chromium on the PATH"
    command = ["node", Path(__file__).parent / "driver.js", chromium]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, encoding="utf-8", **pipes) as process:
        yield process


@pytest.fixture
def browser(driver):
    """`browser(target)` is a Remote in a new profile. An error in a page fails the test."""
    session = Remote(driver, "session")
    session.open(viewport={"width": 800, "height": 720}, reducedMotion="reduce")
    yield lambda target: Remote(driver, target)
    assert session.seen()["errors"] == []


@pytest.fixture
def keplr(browser):
    browser("wallet").install()
    return browser("wallet")
