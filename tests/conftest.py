import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="session")
def data():
    """The folder of real pictures and clips."""
    folder = os.environ.get("SHIPFIRE_DATA")
    if not folder:
        pytest.skip("SHIPFIRE_DATA does not name a folder of real footage")
    return Path(folder).resolve(strict=True)


@pytest.fixture(scope="session")
def run():
    """Runs one of the packages as its command, and returns the finished process."""

    def run(package, *words, **options):
        command = [sys.executable, "-m", package, *map(str, words)]
        return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)

    return run
