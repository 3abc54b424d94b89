"""Keeping an engine running: rebuilding one that fails, and getting back onto the GPU."""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from monitor.boxes import Detection, Kind, Rgb
from monitor.config import EngineSettings
from monitor.engine.choose import start_best, start_on_cpu, start_on_gpu, wants_gpu
from monitor.engine.engine import Engine
from monitor.engine.model_file import ModelFile, Thresholds, read_model
from monitor.errors import ShipfireError, one_line
from monitor.health.faults import Fault

log = logging.getLogger(__name__)

_REBUILD_GAP_S = 5.0
_GPU_RETRY_S = 60.0


@dataclass(frozen=True)
class _Running:
    settings: EngineSettings
    model: ModelFile
    engine: Engine
    gpu_trouble: str | None


class EngineKeeper:
    """`detect` belongs to the batcher's thread. `load` and `retry_gpu` take seconds, and leave it running meanwhile."""

    def __init__(self, settings: EngineSettings, cache_dir: Path, on_change: Callable[[str, str], None]) -> None:
        self.thresholds: dict[Kind, Thresholds] = {}  # updated in place when the model changes
        self._cache_dir, self._on_change = cache_dir, on_change
        self._failure: str | None = None
        self._rebuilt_s = -math.inf
        self._gpu_tried_s = time.monotonic()
        self._changing = threading.Lock()
        self._in_use = threading.Lock()
        self._use(_start(settings, read_model(settings.model), cache_dir))

    @property
    def name(self) -> str:
        return f"{self._running.model.manifest.name} on {self._running.engine.backend.name}"

    def warm_up(self) -> None:
        """At the start, while the cameras connect; any picture that comes sooner waits."""
        with self._in_use:
            _warmed(self._running)

    def load(self, settings: EngineSettings) -> None:
        """Raises ShipfireError and keeps the present engine if the new one does not start."""
        model = read_model(settings.model)
        with self._changing:
            if (settings, model) != (self._running.settings, self._running.model):
                self._use(_warmed(_start(settings, model, self._cache_dir)))

    def retry_gpu(self, now_s: float) -> None:
        with self._changing:
            running = self._running
            if running.gpu_trouble and now_s - self._gpu_tried_s >= _GPU_RETRY_S:
                self._gpu_tried_s = now_s
                try:
                    engine = start_on_gpu(running.model, running.settings, self._cache_dir)
                except ShipfireError:
                    return
                self._use(_Running(running.settings, running.model, engine, None))

    def faults(self) -> list[Fault]:
        faults = [Fault("engine_failed", self._failure)] if self._failure else []
        trouble = self._running.gpu_trouble
        return faults + ([Fault("engine_on_cpu", trouble)] if trouble else [])

    def detect(self, pictures: Sequence[Rgb]) -> list[list[Detection]]:
        try:
            with self._in_use:
                found = self._running.engine.detect(pictures)
        except Exception as error:
            now_s, self._failure = time.monotonic(), f"{self._running.engine.backend.name} failed: {one_line(error)}"
            if now_s - self._rebuilt_s < _REBUILD_GAP_S:
                raise
            log.error("%s; starting the engine again on the CPU", self._failure)
            self._rebuilt_s = self._gpu_tried_s = now_s
            settings, model = self._running.settings, self._running.model
            engine = start_on_cpu(model, settings, self._cache_dir)
            self._use(_Running(settings, model, engine, self._failure if wants_gpu(settings.backend) else None))
            found = engine.detect(pictures)
        self._failure = None
        return found

    def _use(self, running: _Running) -> None:
        self._running = running
        self.thresholds.update(running.model.manifest.thresholds)
        self._on_change(running.engine.backend.name, running.model.manifest.name)


def _warmed(running: _Running) -> _Running:
    try:
        running.engine.warm_up()
    except Exception as error:  # noqa: BLE001 - the runtimes' errors share no base class
        raise ShipfireError(f"model {running.settings.model} does not run: {one_line(error)}") from None
    return running


def _start(settings: EngineSettings, model: ModelFile, cache_dir: Path) -> _Running:
    return _Running(settings, model, *start_best(model, settings, cache_dir))
