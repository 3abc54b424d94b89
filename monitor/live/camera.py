"""A live camera: its packets, the looks it hands to the shared pools, and its health."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from monitor.boxes import Kind
from monitor.confirm.findings import Observation
from monitor.confirm.tuning import Tuning
from monitor.confirm.watcher import Suspicion, Watcher
from monitor.engine.engine import Detect
from monitor.engine.model_file import Thresholds
from monitor.errors import ShipfireError
from monitor.health.faults import PICTURE_FAULTS, STREAM_FAULTS, Fault
from monitor.health.stream import StreamHealth
from monitor.live.drill import Drill, for_two
from monitor.live.glimpse import Glimpse, glimpse_of
from monitor.live.metrics import Metrics, Rate
from monitor.live.receiver import Receiver
from monitor.live.setup import CameraSpec
from monitor.live.turns import Pool, Turn
from monitor.video.decoder import Picture
from monitor.video.looks import Look, Viewer
from monitor.video.nvdec import Nvdec
from monitor.video.packets import Packet
from monitor.video.ring import PacketRing

_UNDECODABLE_RECONNECT_S = 30.0  # a new connection brings new codec parameters
_SHOWN_S = 10.0
_DRILL_URGENCY = 1.0  # that of a new candidate at the detection threshold


@dataclass(frozen=True)
class Shared:
    """What all cameras use. Close looks have their own, smaller pool, so they cannot starve glances."""

    detect: Detect
    thresholds: Mapping[Kind, Thresholds]
    glances: Pool
    close_looks: Pool
    metrics: Metrics
    report: Callable[[str, Observation], None]
    nvdec: Nvdec | None = None


class Camera:
    def __init__(self, spec: CameraSpec, shared: Shared, listed: Sequence[Fault]) -> None:
        """`listed` are its faults from before a restart or reload, which stand until pictures disprove them."""
        self.name, self.spec, self.ring = spec.name, spec, PacketRing()
        self._shared, self._metrics = shared, shared.metrics
        stream_fault, picture_fault = (
            next((fault for fault in listed if fault.kind in kinds), None) for kinds in (STREAM_FAULTS, PICTURE_FAULTS)
        )
        self.health = StreamHealth(time.monotonic(), fault=stream_fault)
        self._watcher = Watcher(shared.detect, shared.thresholds, spec.tuning, picture_fault)
        self.tuning, self.fps = spec.tuning, 0.0
        self.glimpse: Glimpse | None = None
        self.drill: Drill | None = None
        self._drill_turn = Turn(shared.close_looks)
        # A blinded camera's last seconds have their own turn, so that no later suspicion takes their place.
        self._blinded_turn = Turn(shared.close_looks)
        self._glance_turn, self._close_turn = Turn(shared.glances), Turn(shared.close_looks)
        self._close_turns = (self._close_turn, self._blinded_turn)
        self._newest: tuple[Viewer, Packet] | None = None
        self._received = self.analysed = 0
        self._rates = Rate(), Rate()
        metrics = shared.metrics
        for counter in (metrics.received, metrics.analysed, metrics.skipped, metrics.dropped, metrics.close_looks):
            counter.labels(self.name)
        ended = partial(setattr, self.health, "cause")
        self.receiver = Receiver(spec, self._consume, ended, metrics.reconnects.labels(self.name).inc)

    @property
    def picture_problem(self) -> str | None:
        """Of the latest picture; it becomes a fault only if it lasts."""
        return self._watcher.health.problem

    def retune(self, tuning: Tuning) -> None:
        self.tuning = tuning
        self._watcher.retune(tuning)
        self._metrics.masked.labels(self.name).set(tuning.most_masked_share)

    def start_drill(self, kind: Kind, now_s: float) -> Drill:
        self.drill = Drill(kind, self._shared.detect, self._shared.thresholds, self.tuning, now_s)
        return self.drill

    def check(self, now_s: float) -> list[Fault]:
        """Judge the camera's health, act on it, and bring its gauges up to date."""
        health, metrics = self.health, self._metrics
        # A quiet camera may never have the close look that would show them working again.
        recent = (turn.failure for turn in self._close_turns if now_s - turn.failed_s < _SHOWN_S)
        was_lost = health.lost
        waited_s = now_s - (self._close_turn.waiting_since_s or now_s)
        fault = health.judge(now_s, self._glance_turn.failure or next(filter(None, recent), None), waited_s)
        if health.lost and (newest := self._newest) and health.silent_s(now_s) > 1:
            self._newest = None
            self._glance_turn.offer(partial(self._look_back, *newest))
        elif health.lost and not was_lost:  # packets flow, but show nothing more
            self._blinded_turn.offer(partial(self._decide_on, []), math.inf)
        self.receiver = self.receiver.unstuck(now_s)
        metrics.up.labels(self.name).set(health.looked_s is not None and not health.lost)
        metrics.age.labels(self.name).set(health.look_age_s(now_s))
        self.fps = self._rates[0].update(now_s, self._received)
        metrics.camera_fps.labels(self.name).set(self.fps)
        metrics.analysed_fps.labels(self.name).set(self._rates[1].update(now_s, self.analysed))
        return [each for each in (fault, self._watcher.health.fault) if each]

    def longest_job_s(self, now_s: float) -> float:
        turns = (self._glance_turn, *self._close_turns, self._drill_turn)
        return max(now_s - (turn.running_since_s or now_s) for turn in turns)

    def failing_s(self, now_s: float) -> float | None:
        """For how long every glance has raised an error; None without video to glance at."""
        if self.health.lost:
            return None
        return now_s - self._glance_turn.failing_since_s if self._glance_turn.failure else 0.0

    def _consume(self, packets: Iterator[Packet]) -> None:
        health, nvdec = self.health, self._shared.nvdec
        viewer = Viewer(self.ring, self.spec.look_interval_s, nvdec.hwaccel if nvdec else None)
        received, skipped = (counter.labels(self.name) for counter in (self._metrics.received, self._metrics.skipped))
        for packet in packets:
            health.received(packet.time_s, first=packet.number == 0)
            self._received += 1
            received.inc()
            due, self._newest = viewer.receive(packet), (viewer, packet)
            if not due:
                skipped.inc()
                continue
            if self._glance_turn.offer(partial(self._glance, viewer, packet)):
                skipped.inc()
                self._metrics.dropped.labels(self.name).inc()
            stuck_s = packet.time_s - max(health.looked_s or 0, health.connected_s or 0)
            if health.undecodable and stuck_s > _UNDECODABLE_RECONNECT_S:
                raise ShipfireError(f"{self.spec.source.label}: its packets give no usable picture")

    def _glance(self, viewer: Viewer, packet: Packet) -> None:
        health, metrics = self.health, self._metrics
        look = None
        try:
            with metrics.stage.labels("decode").time():
                look = viewer.look(packet)
        finally:
            health.undecodable = look is None
        if look is None:
            return
        if drill := self.drill:
            look = for_two(look)
        with metrics.stage.labels("glance").time():
            observation, suspicion = self._watcher.glance(look)
        self.glimpse = glimpse_of(look.picture, observation)
        now_s = time.monotonic()
        if health.looked_s is not None:
            metrics.look_gap.labels(self.name).observe(now_s - health.looked_s)
        health.looked_s = now_s
        self.analysed += 1
        metrics.analysed.labels(self.name).inc()
        metrics.frame_age.observe(now_s - packet.time_s)
        self._shared.report(self.name, observation)
        if suspicion:
            turn = self._blinded_turn if suspicion.blinded else self._close_turn
            turn.offer(partial(self._look_closer, suspicion), suspicion.urgency)
        if drill:
            self._drill_turn.offer(partial(self._rehearse, drill, look), _DRILL_URGENCY)

    def _rehearse(self, drill: Drill, look: Look) -> None:
        for observation in drill.judge(look):
            if self.drill is drill:
                self._shared.report(self.name, observation)

    def _look_closer(self, suspicion: Suspicion) -> None:
        self._metrics.close_looks.labels(self.name).inc()
        with self._metrics.stage.labels("close_look").time():
            for observation in self._watcher.look_closer(suspicion):
                self._shared.report(self.name, observation)

    def _look_back(self, viewer: Viewer, packet: Packet) -> None:
        look = viewer.look(packet)
        self._decide_on([*look.history(), look.picture] if look else [])

    def _decide_on(self, last_pictures: list[Picture]) -> None:
        for observation in self._watcher.look_back(last_pictures):
            self._shared.report(self.name, observation)
