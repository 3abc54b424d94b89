import os
import subprocess
import sys
from pathlib import Path

import pytest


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
