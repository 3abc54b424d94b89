"""One ordinary picture of each camera for each hour of the day, from which a model can learn the ship."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path

from monitor.store.durable import write_whole
from monitor.store.retention import has_room

_SAME_HOUR_S = 3600


def ordinary_dir(state_dir: Path) -> Path:
    return state_dir / "ordinary" / "v1"


def keep_ordinary(state_dir: Path, jpegs: Mapping[str, Callable[[], bytes]], now_unix_s: float, days: float) -> None:
    """Each camera's picture replaces the one from this hour of an earlier day; any older than `days` is removed."""
    folder = ordinary_dir(state_dir)
    for path in folder.glob("*/[0-2][0-9].jpg"):
        if now_unix_s - path.stat().st_mtime > days * 86400:
            path.unlink()
    for camera, jpeg in jpegs.items():
        path = folder / camera / f"{datetime.fromtimestamp(now_unix_s, UTC):%H}.jpg"
        if not (path.exists() and abs(now_unix_s - path.stat().st_mtime) < _SAME_HOUR_S) and has_room(state_dir):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, jpeg())
