"""The daemon, wired together.

camera ─ packets ─ ring ─ decode ─ batch ─ engine ─ confirm ─ alarms ─┬ ZeroMQ
                    └──────────── close look ─────────┘               └ metrics
"""

import logging
import os
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from queue import SimpleQueue

import zmq

from monitor.alarms.messages import MessageLog, describe
from monitor.alarms.panel import Entry, Event, Panel
from monitor.boxes import KINDS
from monitor.config import Config
from monitor.confirm.findings import Observation
from monitor.confirm.watcher import Watcher
from monitor.engine.batcher import Batcher
from monitor.engine.choose import load_engine
from monitor.live.camera import Camera, CameraSpec, Shared
from monitor.live.health import FAULT_KINDS
from monitor.live.metrics import Metrics
from monitor.live.sockets import AlertSockets
from monitor.live.state_dir import locked

log = logging.getLogger(__name__)

_POLL_S = 0.05
_CHECK_EVERY_S = 0.25
_CHECKS_PER_HEARTBEAT = 4
_JOIN_S = 1.0


class Daemon:
    """The loop that owns the alarm panel and the sockets. Its heartbeat proves that looks are being judged."""

    def __init__(self, messages: MessageLog, sockets: AlertSockets, metrics: Metrics) -> None:
        self.sockets, self.metrics = sockets, metrics
        self.cameras: list[Camera] = []
        self._messages = messages
        self._panel = Panel(self._announce)
        self._observations: SimpleQueue[tuple[str, Observation]] = SimpleQueue()

    def report(self, camera: str, observation: Observation) -> None:
        """Safe from any thread."""
        self._observations.put((camera, observation))

    def run(self, stopping: threading.Event) -> None:
        checks, next_check_s = 0, time.monotonic()
        while not stopping.is_set():
            while not self._observations.empty():
                self._panel.observe(*self._observations.get())
            if (now_s := time.monotonic()) >= next_check_s:
                next_check_s = max(next_check_s + _CHECK_EVERY_S, now_s)
                for camera in self.cameras:
                    self._panel.set_fault(camera.name, *(camera.check(now_s) or (None, None)))
                if checks % _CHECKS_PER_HEARTBEAT == 0:
                    self.sockets.publish("heartbeat/", self._messages.heartbeat())
                checks += 1
            self.sockets.answer_one(_POLL_S, self._panel.acknowledge)

    def count_listed(self, camera: str) -> None:
        listed = Counter(entry.kind for entry in self._panel.entries if entry.camera == camera)
        metrics = self.metrics
        for kinds, raised, active in (
            (KINDS, metrics.alarms, metrics.alarms_active),
            (FAULT_KINDS, metrics.faults, metrics.faults_active),
        ):
            for kind in kinds:
                raised.labels(camera, kind)  # a series must exist at 0 for its first rise to show
                active.labels(camera, kind).set(listed[kind])

    def _announce(self, entry: Entry, event: Event) -> None:
        message = self._messages.record(entry, event)
        if event == "raised":
            (self.metrics.alarms if entry.topic == "alarm" else self.metrics.faults).labels(
                entry.camera, entry.kind
            ).inc()
        self.count_listed(entry.camera)
        self.sockets.publish(f"{entry.topic}/{entry.camera}/", message)
        log.log(logging.WARNING if event == "raised" else logging.INFO, "%s", describe(message))


@contextmanager
def started(config: Config, specs: Sequence[CameraSpec], drill: bool = False) -> Iterator[Daemon]:
    """A daemon whose cameras are connecting; the caller runs its loop."""
    with ExitStack() as stack:
        stack.enter_context(locked(config.state_dir))
        context: zmq.Context[zmq.Socket[bytes]] = zmq.Context()
        stack.callback(context.destroy)
        metrics = Metrics()
        daemon = Daemon(MessageLog(config.node, drill), AlertSockets(context, config.alerts), metrics)
        server = metrics.serve(config.metrics.listen)
        stack.callback(server.server_close)
        stack.callback(server.shutdown)

        engine = load_engine(config.engine.model, config.engine.backend, warm=True)
        metrics.engine.labels(engine.backend.name, engine.manifest.name).set(1)
        batcher = Batcher(engine.detect, metrics.observe_batch)

        # More glancing threads than cores: they mostly wait on the engine, which then finds a batch ready.
        cores = len(os.sched_getaffinity(0))
        pools = ThreadPoolExecutor(2 * cores, "glance"), ThreadPoolExecutor(max(cores // 2, 1), "close")
        for pool in pools:
            stack.callback(pool.shutdown, cancel_futures=True)
        shared = Shared(*pools, metrics, daemon.report, threading.Event())
        stack.callback(_stop, daemon.cameras, shared.stopping)
        for spec in specs:
            camera = Camera(spec, Watcher(batcher.detect, engine.manifest.thresholds), shared)
            daemon.cameras.append(camera)
            daemon.count_listed(camera.name)
            camera.thread.start()

        log.info("alerts on %s, control on %s, metrics on port %d", *daemon.sockets.endpoints, server.server_port)
        log.info("watching %s", ", ".join(f"{spec.name} ({spec.source.label})" for spec in specs))
        yield daemon


def _stop(cameras: Sequence[Camera], stopping: threading.Event) -> None:
    """A receiver still waiting on its socket after a moment is left to end with the process."""
    stopping.set()
    deadline_s = time.monotonic() + _JOIN_S
    for camera in cameras:
        camera.thread.join(max(0, deadline_s - time.monotonic()))
