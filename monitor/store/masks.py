"""The masks drawn in the console. They live with the state, since the service cannot write its config."""

import threading
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from monitor.config import Mask
from monitor.errors import ShipfireError
from monitor.health.faults import Fault
from monitor.store.durable import write_whole


class _File(BaseModel):
    version: Literal[1]
    cameras: dict[str, tuple[Mask, ...]]


class DrawnMasks:
    """Hold `editing` from reading a camera's masks until they are saved."""

    def __init__(self, state_dir: Path) -> None:
        self.editing = threading.Lock()
        self.fault: Fault | None = None
        self._path = state_dir / "masks.json"
        self._cameras: dict[str, tuple[Mask, ...]] = {}
        try:
            self._cameras = _File.model_validate_json(self._path.read_bytes()).cameras
        except FileNotFoundError:
            pass
        except (OSError, ValidationError) as error:
            cause = error.strerror if isinstance(error, OSError) else "damaged, or from a newer release"
            self.fault = Fault("masks_ignored", f"{self._path}: {cause}; no drawn mask applies until it is redrawn")

    def of(self, camera: str) -> tuple[Mask, ...]:
        return self._cameras.get(camera, ())

    def save(self, camera: str, masks: tuple[Mask, ...]) -> None:
        cameras = {name: each for name, each in (self._cameras | {camera: masks}).items() if each}
        try:
            if self.fault and self._path.exists():
                self._path.rename(self._path.with_stem(f"masks-unreadable-{datetime.now(UTC):%Y%m%dT%H%M%SZ}"))
            write_whole(self._path, _File(version=1, cameras=cameras).model_dump_json(indent=2).encode())
        except OSError as error:
            raise ShipfireError(f"{self._path}: {error.strerror}; the masks are unchanged") from None
        self._cameras, self.fault = cameras, None
