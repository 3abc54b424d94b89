import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real pictures and clips."""
    folder = os.environ.get("SHIPFIRE_DATA")
    if not folder:
        pytest.skip("SHIPFIRE_DATA does not name a folder of real footage")
    return Path(folder).resolve(strict=True)
