"""A live camera: a thread that receives and reconnects, and the looks it hands to the shared pools."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from monitor.confirm.findings import Observation
from monitor.confirm.watcher import Suspicion, Watcher
from monitor.errors import ShipfireError
from monitor.live.health import Fault, Health
from monitor.live.metrics import Metrics, Rate
from monitor.live.turns import Turn
from monitor.video.looks import Viewer
from monitor.video.packets import Packet, RefusedLoginError, read_packets
from monitor.video.source import Source

log = logging.getLogger(__name__)

_RETRY_S = (0.25, 4.0)  # the first and the longest wait
_REFUSED_LOGIN_RETRY_S = 60.0
_UNDECODABLE_RECONNECT_S = 30.0  # a new connection brings new codec parameters


@dataclass(frozen=True)
class CameraSpec:
    name: str
    source: Source
    look_interval_s: float


@dataclass(frozen=True)
class Shared:
    """What all cameras use. Close looks have their own, smaller pool, so they cannot starve glances."""

    glances: Executor
    close_looks: Executor
    metrics: Metrics
    report: Callable[[str, Observation], None]
    stopping: threading.Event


class Camera:
    def __init__(self, spec: CameraSpec, watcher: Watcher, shared: Shared) -> None:
        self.name = spec.name
        self.thread = threading.Thread(target=self._keep_connected, name=f"camera {spec.name}", daemon=True)
        self._spec, self._watcher, self._shared = spec, watcher, shared
        self._metrics = metrics = shared.metrics
        self._health = Health(time.monotonic())
        self._glance_turn, self._close_turn = Turn(shared.glances), Turn(shared.close_looks)
        self._received = self._analysed = 0
        self._rates = Rate(), Rate()
        for counter in (metrics.received, metrics.analysed, metrics.skipped, metrics.dropped, metrics.reconnects):
            counter.labels(self.name)
        metrics.close_looks.labels(self.name)

    def check(self, now_s: float) -> Fault | None:
        """Judge the camera's health and bring its gauges up to date."""
        health, metrics = self._health, self._metrics
        fault = health.judge(now_s, self._glance_turn.failure or self._close_turn.failure)
        metrics.up.labels(self.name).set(health.looked_s is not None and not (fault and fault.kind == "no_video"))
        metrics.age.labels(self.name).set(health.look_age_s(now_s))
        metrics.camera_fps.labels(self.name).set(self._rates[0].update(now_s, self._received))
        metrics.analysed_fps.labels(self.name).set(self._rates[1].update(now_s, self._analysed))
        return fault

    def _keep_connected(self) -> None:
        wait_s, logged = _RETRY_S[0], None
        while True:
            analysed, refused = self._analysed, False
            try:
                self._receive()
                cause = f"{self._spec.source.label}: the stream ended"
            except ShipfireError as error:
                cause, refused = str(error), isinstance(error, RefusedLoginError)
            except Exception as error:  # noqa: BLE001 - whatever a camera sends, keep trying it
                cause = f"{self._spec.source.label}: unexpected {type(error).__name__}"
            if self._shared.stopping.is_set():
                return
            if self._analysed > analysed:
                wait_s = _RETRY_S[0]
            self._health.cause = cause
            if cause != logged:
                log.warning("%s: %s; trying again", self.name, logged := cause)
            if self._shared.stopping.wait(_REFUSED_LOGIN_RETRY_S if refused else wait_s):
                return
            wait_s = min(2 * wait_s, _RETRY_S[1])
            self._metrics.reconnects.labels(self.name).inc()

    def _receive(self) -> None:
        health, viewer = self._health, Viewer(self._spec.look_interval_s)
        received, skipped = (counter.labels(self.name) for counter in (self._metrics.received, self._metrics.skipped))
        with closing(read_packets(self._spec.source, live=True)) as packets:
            for packet in packets:
                if self._shared.stopping.is_set():
                    return
                health.received(packet.time_s, first=packet.number == 0)
                self._received += 1
                received.inc()
                if not viewer.receive(packet):
                    skipped.inc()
                    continue
                if self._glance_turn.offer(partial(self._glance, viewer, packet)):
                    skipped.inc()
                    self._metrics.dropped.labels(self.name).inc()
                stuck_s = packet.time_s - max(health.looked_s or 0, health.connected_s or 0)
                if health.undecodable and stuck_s > _UNDECODABLE_RECONNECT_S:
                    raise ShipfireError(f"{self._spec.source.label}: its packets give no usable picture")

    def _glance(self, viewer: Viewer, packet: Packet) -> None:
        health, metrics = self._health, self._metrics
        with metrics.stage.labels("decode").time():
            look = viewer.look(packet)
        health.undecodable = look is None
        if look is None:
            return
        with metrics.stage.labels("glance").time():
            observation, suspicion = self._watcher.glance(look)
        now_s = time.monotonic()
        if health.looked_s is not None:
            metrics.look_gap.labels(self.name).observe(now_s - health.looked_s)
        health.looked_s = now_s
        self._analysed += 1
        metrics.analysed.labels(self.name).inc()
        metrics.frame_age.observe(now_s - packet.time_s)
        self._shared.report(self.name, observation)
        if suspicion:
            self._close_turn.offer(partial(self._look_closer, suspicion))

    def _look_closer(self, suspicion: Suspicion) -> None:
        self._metrics.close_looks.labels(self.name).inc()
        with self._metrics.stage.labels("close_look").time():
            self._shared.report(self.name, self._watcher.look_closer(suspicion))
