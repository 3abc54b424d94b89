"""The Prometheus metrics."""

from collections import deque
from collections.abc import Iterable
from wsgiref.simple_server import WSGIServer

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
    start_http_server,
)

from monitor.boxes import KINDS
from monitor.client import Message
from monitor.config import host_and_port
from monitor.errors import ShipfireError
from monitor.health.faults import INHIBITED, NODE, NODE_FAULTS, PICTURE_FAULTS, STREAM_FAULTS

_LATENCY_S = (0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5)
_RATE_WINDOW_S = 10.0


class Metrics:
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, "shipfire", registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(name, meaning, labels, "shipfire", registry=registry)

        def histogram(name: str, meaning: str, buckets: tuple[float, ...], *labels: str) -> Histogram:
            return Histogram(name, meaning, labels, "shipfire", registry=registry, buckets=buckets)

        self.received = counter("frames_received", "Compressed frames received.", "camera")
        self.analysed = counter("frames_analysed", "Frames the network looked at whole.", "camera")
        self.skipped = counter("frames_skipped", "Frames passed over between looks.", "camera")
        self.dropped = counter("looks_dropped", "Looks given up because a newer one was due.", "camera")
        self.close_looks = counter("close_looks", "Close looks at a candidate.", "camera")
        self.reconnects = counter("reconnects", "Connection attempts after the first.", "camera")
        self.alarms = counter("alarms", "Alarms raised.", "camera", "kind")
        self.drills = counter("drills", "Alarms raised by drills.", "camera", "kind")
        self.faults = counter("faults", "Faults raised.", "camera", "kind")
        self.camera_fps = gauge("camera_fps", "Frames received per second, over 10 s.", "camera")
        self.analysed_fps = gauge("analysed_fps", "Frames analysed per second, over 10 s.", "camera")
        self.up = gauge("camera_up", "1 while the camera gives usable pictures.", "camera")
        self.age = gauge("last_analysis_age_seconds", "Time since the last look ended.", "camera")
        self.alarms_active = gauge("alarms_active", "Alarms on the list.", "camera", "kind")
        self.drills_active = gauge("drills_active", "Drills' alarms on the list.", "camera", "kind")
        self.inhibit_left = gauge("inhibit_remaining_seconds", "Time until the camera can alarm again.", "camera")
        self.masked = gauge("masked_ratio", "The share of the picture under masks.", "camera")
        self.faults_active = gauge("faults_active", "Faults on the list.", "camera", "kind")
        self.engine = gauge("engine_info", "The back end and model that really run.", "backend", "model")
        self.look_gap = histogram("look_gap_seconds", "Time between looks.", (0.5, 1, 2, 2.25, 2.5, 3, 5), "camera")
        self.frame_age = histogram("frame_age_seconds", "From a frame's arrival to its verdict.", _LATENCY_S)
        self.stage = histogram("stage_seconds", "Time taken by each stage.", _LATENCY_S, "stage")
        self.batch_size = histogram("batch_size", "Pictures in each engine call.", (1, 2, 4, 8, 16))

    def show_engine(self, backend: str, model: str) -> None:
        self.engine.clear()
        self.engine.labels(backend, model).set(1)

    def count_raised(self, message: Message) -> None:
        raised, _ = self._series(message["kind"], message["drill"])
        raised.labels(message["camera"], message["kind"]).inc()

    def show_listed(self, camera: str, active: Iterable[Message]) -> None:
        listed = [(message["kind"], message["drill"]) for message in active if message["camera"] == camera]
        kinds = NODE_FAULTS if camera == NODE else (*KINDS, *STREAM_FAULTS, *PICTURE_FAULTS, INHIBITED)
        for kind, drill in [(kind, False) for kind in kinds] + [(kind, True) for kind in kinds if kind in KINDS]:
            raised, gauge = self._series(kind, drill)
            raised.labels(camera, kind)  # a series must exist at 0 for its first rise to show
            gauge.labels(camera, kind).set(listed.count((kind, drill)))

    def _series(self, kind: str, drill: bool) -> tuple[Counter, Gauge]:
        if kind not in KINDS:
            return self.faults, self.faults_active
        return (self.drills, self.drills_active) if drill else (self.alarms, self.alarms_active)

    def forget_camera(self, camera: str) -> None:
        for gauge in (self.camera_fps, self.analysed_fps, self.up, self.age, self.inhibit_left, self.masked):
            gauge.remove(camera)

    def observe_batch(self, size: int, took_s: float) -> None:
        self.batch_size.observe(size)
        self.stage.labels("engine").observe(took_s)

    def serve(self, listen: str) -> WSGIServer:
        host, port = host_and_port(listen)
        try:
            return start_http_server(port, host, self.registry)[0]
        except OSError as error:
            raise ShipfireError(f"metrics cannot listen on {listen}: {error.strerror}") from None


class Rate:
    """Events per second from a running total."""

    def __init__(self) -> None:
        self._totals: deque[tuple[float, int]] = deque()

    def update(self, time_s: float, total: int) -> float:
        self._totals.append((time_s, total))
        while time_s - self._totals[0][0] > _RATE_WINDOW_S:
            self._totals.popleft()
        then_s, then = self._totals[0]
        return (total - then) / (time_s - then_s) if time_s > then_s else 0.0
