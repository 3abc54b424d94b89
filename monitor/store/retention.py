"""Keeping evidence within its age and size, and noticing a full disk."""

import re
import shutil
from collections.abc import Container
from pathlib import Path

from monitor.config import Evidence
from monitor.health.faults import Fault

_LOW_BYTES = 200_000_000
_RESERVED_BYTES = 50_000_000


def has_room(folder: Path) -> bool:
    return shutil.disk_usage(folder).free > _RESERVED_BYTES


def disk_fault(folder: Path) -> Fault | None:
    if shutil.disk_usage(folder).free >= _LOW_BYTES:
        return None
    return Fault("disk_full", f"the disk of {folder} has under {_LOW_BYTES // 10**6} MB free")


def prune(folder: Path, limits: Evidence, now_unix_s: float, spared: Container[str]) -> None:
    """Remove whole alarms' evidence, oldest first; never that of the `spared` ids, nor anything we did not make."""
    alarms = sorted(
        (each.stat().st_mtime, each, sum(file.stat().st_size for file in each.iterdir()))
        for each in folder.glob("*/")
        if re.fullmatch("[0-9a-f]{12}", each.name)
    )
    total_bytes = sum(size for _, _, size in alarms)
    for made_s, each, size in alarms:
        surplus = total_bytes > limits.max_gb * 1e9 or now_unix_s - made_s > limits.keep_days * 86400
        if surplus and each.name not in spared:
            shutil.rmtree(each)
            total_bytes -= size
