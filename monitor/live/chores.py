"""Slow work kept off the daemon's loop: reloading, retention, the disk's room and the GPU's return."""

import gc
import logging
import threading
import time
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue

from monitor.config import Config
from monitor.engine.keeper import EngineKeeper
from monitor.errors import ShipfireError
from monitor.health.faults import Fault
from monitor.live.setup import Setup
from monitor.store.evidence import evidence_dir
from monitor.store.ordinary import keep_ordinary
from monitor.store.retention import disk_fault, prune

log = logging.getLogger(__name__)

_EVERY_S = 5.0
_PRUNE_EVERY_S = 60.0
_FIXED_UNTIL_RESTART = ("node", "state_dir", "nvdec", "alerts", "metrics", "console")


@dataclass(frozen=True)
class Errands:
    """What the chores need from the daemon."""

    apply: Callable[[Setup], None]
    spared: Callable[[], Container[str]]
    ordinary: Callable[[], Mapping[str, Callable[[], bytes]]]


class Chores:
    def __init__(self, config: Config, engine: EngineKeeper) -> None:
        self._config, self._engine = config, engine
        self._reloads: SimpleQueue[Callable[[], Setup] | None] = SimpleQueue()
        self._disk: Fault | None = None
        self._refused: Fault | None = None
        self._pruned_s = -_PRUNE_EVERY_S

    def faults(self) -> list[Fault]:
        return [fault for fault in (self._disk, self._refused) if fault]

    def reload(self, load: Callable[[], Setup]) -> None:
        """Safe from a signal handler."""
        self._reloads.put(load)

    @contextmanager
    def running(self, errands: Errands) -> Iterator[None]:
        self._check_disk()
        threading.Thread(target=self._serve, args=(errands,), name="chores", daemon=True).start()
        try:
            yield
        finally:
            self._reloads.put(None)

    def _serve(self, errands: Errands) -> None:
        while True:
            try:
                if (load := self._reloads.get(timeout=_EVERY_S)) is None:
                    return
                self._reload(load, errands.apply)
            except Empty:
                pass
            now_s = time.monotonic()
            self._check_disk()
            self._engine.retry_gpu(now_s)
            if now_s - self._pruned_s >= _PRUNE_EVERY_S:
                self._pruned_s = now_s
                gc.collect()  # a closed PyAV container is a cycle whose native memory the collector overlooks
                self._keep_house(errands)

    def _keep_house(self, errands: Errands) -> None:
        state_dir, limits = self._config.state_dir, self._config.evidence
        try:
            prune(evidence_dir(state_dir), limits, time.time(), errands.spared())
        except (OSError, ShipfireError) as error:
            log.warning("old evidence was not removed: %s", error)
        with suppress(OSError, ShipfireError):  # the journal's fault names a sick disk
            jpegs = errands.ordinary() if limits.ordinary_pictures else {}
            keep_ordinary(state_dir, jpegs, time.time(), limits.keep_days)

    def _check_disk(self) -> None:
        try:
            self._disk = disk_fault(self._config.state_dir)
        except OSError:  # the journal's fault says what is wrong with the folder
            self._disk = None

    def _reload(self, load: Callable[[], Setup], apply: Callable[[Setup], None]) -> None:
        try:
            setup = load()
            fixed = [key for key in _FIXED_UNTIL_RESTART if getattr(setup.config, key) != getattr(self._config, key)]
            if fixed:
                raise ShipfireError(f"changing {' and '.join(fixed)} takes a restart")
            self._engine.load(setup.config.engine)
        except Exception as error:  # noqa: BLE001 - no file may stop the watch
            cause = str(error) if isinstance(error, ShipfireError) else f"unexpected {type(error).__name__}"
            self._refused = Fault("bad_config", f"the old config is still running: {cause}", decisive=True)
        else:
            apply(setup)
            self._config, self._refused, self._pruned_s = setup.config, None, -_PRUNE_EVERY_S
            log.info("config reloaded")
