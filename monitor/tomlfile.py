"""Reading the TOML files that users write."""

import difflib
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from monitor.errors import ShipfireError

_MAX_BYTES = 1 << 20


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            raw = file.read(_MAX_BYTES + 1)
        if len(raw) > _MAX_BYTES:
            raise ShipfireError(f"{path}: larger than 1 MiB, so it is not a settings file")
        return tomllib.loads(raw.decode("utf-8-sig"))
    except OSError as error:
        raise ShipfireError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ShipfireError(f"{path}: line {line} is not UTF-8 text; save the file as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise ShipfireError(f"{path}: not valid TOML: {error}") from None
    except RecursionError:
        raise ShipfireError(f"{path}: nested too deeply to be a settings file") from None


def unknown_key(key: str, known: Iterable[str]) -> str:
    """The complaint about a key that is not one of `known`."""
    nearest = difflib.get_close_matches(key.lower(), list(known), n=1, cutoff=0)
    return f"unknown key {key!r}; the nearest known key is {nearest[0]!r}"
