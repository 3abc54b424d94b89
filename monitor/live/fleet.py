"""The cameras being watched, which a reload may change."""

import difflib
import logging
import time
from collections.abc import Callable, Sequence

from monitor.errors import ShipfireError
from monitor.health.faults import Fault
from monitor.live.camera import Camera, Shared
from monitor.live.setup import CameraSpec, with_masks
from monitor.store.masks import DrawnMasks

log = logging.getLogger(__name__)

_JOIN_S = 0.5


class Fleet:
    def __init__(self, shared: Shared, masks: DrawnMasks) -> None:
        self.cameras: dict[str, Camera] = {}
        self.masks_fault: Fault | None = None
        self._shared, self._masks = shared, masks

    def watch(self, specs: Sequence[CameraSpec], listed: Callable[[str], list[Fault]]) -> None:
        """Cameras whose spec is unchanged keep streaming."""
        names = {spec.name for spec in specs}
        for name, camera in list(self.cameras.items()):
            if camera.spec not in specs:
                self.cameras.pop(name).receiver.stop()
            if name not in names:
                self._shared.metrics.forget_camera(name)
                log.warning("no longer watching %s", name)
        for spec in specs:
            if spec.name not in self.cameras:
                self.cameras[spec.name] = Camera(spec, self._shared, listed(spec.name))
                log.info("watching %s (%s)", spec.name, spec.source.label)
            self.cameras[spec.name].spec = spec
        self.cameras = {spec.name: self.cameras[spec.name] for spec in specs}  # the config's order is the wall's
        self.retune()

    def retune(self) -> None:
        self.masks_fault = None
        for name, camera in self.cameras.items():
            try:
                camera.retune(with_masks(camera.spec.tuning, self._masks.of(name)))
            except ShipfireError as error:  # the config has gained masks since these were drawn
                camera.retune(camera.spec.tuning)
                self.masks_fault = Fault("masks_ignored", f"no drawn mask of {name} applies, since {error}", True)

    def named(self, name: str) -> Camera:
        if name not in self.cameras:
            [nearest] = difflib.get_close_matches(name, self.cameras, n=1, cutoff=0)
            raise ShipfireError(f"no camera is named {name!r}; the nearest name is {nearest!r}")
        return self.cameras[name]

    def stalled_s(self, now_s: float) -> float:
        """For how long one job has been running, or all cameras that have video have been failing."""
        cameras = self.cameras.values()
        failing = (seconds for camera in cameras if (seconds := camera.failing_s(now_s)) is not None)
        return max([min(failing, default=0.0), *(camera.longest_job_s(now_s) for camera in cameras)])

    def close(self) -> None:
        """A receiver still waiting on its socket after a moment is left to end with the process."""
        for camera in self.cameras.values():
            camera.receiver.stop()
        deadline_s = time.monotonic() + _JOIN_S
        for camera in self.cameras.values():
            camera.receiver.thread.join(max(0, deadline_s - time.monotonic()))
