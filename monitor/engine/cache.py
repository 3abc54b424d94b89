"""Compiled graphs kept between runs, so that a restart is blind for less long."""

import hashlib
from contextlib import suppress
from pathlib import Path

_DIGEST_BYTES = 32


def recall(path: Path, made_from: bytes) -> bytes | None:
    """None unless the file is whole and was made from just that: a torn one could crash the runtime."""
    with suppress(OSError):
        content = path.read_bytes()
        if content[:_DIGEST_BYTES] == _digest(made_from, content[_DIGEST_BYTES:]):
            return content[_DIGEST_BYTES:]
    return None


def keep(path: Path, made_from: bytes, content: bytes) -> None:
    with suppress(OSError):  # a full disk only makes the next start slower
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(_digest(made_from, content) + content)


def _digest(made_from: bytes, content: bytes) -> bytes:
    return hashlib.sha256(made_from + content).digest()
