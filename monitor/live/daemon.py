"""The loop that owns the alarm panel. Its heartbeat and watchdog prove that looks are being judged."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from monitor.alarms.inhibits import Inhibits
from monitor.alarms.messages import describe, entry_of
from monitor.alarms.panel import Entry, Event, Panel
from monitor.boxes import Kind
from monitor.confirm.findings import Observation
from monitor.engine.keeper import EngineKeeper
from monitor.errors import ShipfireError
from monitor.health.faults import NODE, NOTICES, Fault
from monitor.live.chores import Chores
from monitor.live.fleet import Fleet
from monitor.live.metrics import Metrics
from monitor.live.setup import CameraSpec
from monitor.live.sockets import Publisher
from monitor.service.watchdog import notify, vouch_for_progress
from monitor.store.evidence import Recorder, evidence_dir
from monitor.store.ledger import Ledger
from monitor.store.masks import DrawnMasks

log = logging.getLogger(__name__)

_T = TypeVar("_T")
_CHECK_EVERY_S = 0.25
_CHECKS_PER_HEARTBEAT = 4
_ASK_WAIT_S = 2.0


class Daemon:
    """Other threads reach it only through `post`, `ask` and `report`."""

    fleet: Fleet  # its cameras report here, so it is made second
    console_url: str | None = None

    def __init__(
        self,
        node: str,
        state_dir: Path,
        ledger: Ledger,
        publisher: Publisher,
        metrics: Metrics,
        engine: EngineKeeper,
        chores: Chores,
    ) -> None:
        self.node, self.ledger, self.publisher, self.metrics, self.chores = node, ledger, publisher, metrics, chores
        self.recorder = Recorder(evidence_dir(state_dir), partial(self._notice, "evidence_failed"))
        self.engine = engine
        self._panel = Panel(self._announce, map(entry_of, ledger.log.active))
        self.inhibits = Inhibits(self._panel.entries, time.monotonic(), datetime.now(UTC))
        self.masks = DrawnMasks(state_dir)
        self.lasting_faults: list[Fault] = []  # only a restart can end them
        self._notices = {fault.kind: fault for fault in self._listed_faults(NODE) if fault.kind in NOTICES}
        self._jobs: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._observing: Observation | None = None

    def post(self, job: Callable[[], object]) -> None:
        self._jobs.put(job)

    def ask(self, question: Callable[[], _T]) -> _T:
        answer: Future[_T] = Future()

        def job() -> None:
            try:
                if answer.set_running_or_notify_cancel():
                    answer.set_result(question())
            except Exception as error:  # noqa: BLE001 - the asker raises it, and the watch goes on
                answer.set_exception(error)

        self.post(job)
        if not wait([answer], _ASK_WAIT_S).done and answer.cancel():  # or it would happen after all, unreported
            raise ShipfireError("the daemon is too busy to answer; try again")
        return answer.result()

    def report(self, camera: str, observation: Observation) -> None:
        self.post(partial(self._observe, camera, observation))

    def run(self, stopping: threading.Event) -> None:
        notify("READY=1")
        checks, next_check_s = 0, time.monotonic()
        while not stopping.is_set():
            if (now_s := time.monotonic()) >= next_check_s:
                next_check_s = max(next_check_s + _CHECK_EVERY_S, now_s)
                self.check(now_s)
                if checks % _CHECKS_PER_HEARTBEAT == 0:
                    self.publisher.publish("heartbeat/", self.heartbeat())
                    vouch_for_progress(self.fleet.stalled_s(now_s), self._status())
                checks += 1
            with suppress(Empty):
                self._jobs.get(timeout=max(0, next_check_s - time.monotonic()))()
        notify("STOPPING=1")

    def watch(self, specs: Sequence[CameraSpec]) -> None:
        """From now on, just these cameras. A removed camera's faults clear; its alarms stay."""
        self.fleet.watch(specs, self._listed_faults)
        for name in {NODE, *self.fleet.cameras, *(entry.camera for entry in self._panel.entries)}:
            if name != NODE and name not in self.fleet.cameras:
                self.end_inhibit(name)
                self._panel.set_faults(name, [])
            self.metrics.show_listed(name, self.ledger.log.active)

    def heartbeat(self) -> dict[str, Any]:
        return {**self.ledger.log.heartbeat(), **self.publisher.control}

    def ids_in_use(self) -> set[str]:
        return {entry.id for entry in self._panel.entries} | self.recorder.recording

    def ordinary_pictures(self) -> dict[str, Callable[[], bytes]]:
        """The JPEG of each camera that has nothing on the list and nothing of note in view."""
        listed = {entry.camera for entry in self._panel.entries}
        return {
            name: partial(getattr, camera.glimpse, "jpeg")
            for name, camera in self.fleet.cameras.items()
            if camera.glimpse and camera.glimpse.ordinary and name not in listed
        }

    def start_drill(self, name: str, kind: Kind) -> float:
        """Returns how long it lasts. It replaces any drill that the camera has."""
        camera = self.fleet.named(name)
        if self.inhibits.faults(name):
            raise ShipfireError(f"{name} is inhibited, so no alarm could follow; end the inhibit first")
        if camera.health.lost:
            raise ShipfireError(f"{name} has no video to lay a drill over")
        self._panel.end_drill(name)
        log.info("%s: %s drill started", name, kind)
        return camera.start_drill(kind, time.monotonic()).lasts_s

    def end_inhibit(self, name: str) -> None:
        self._panel.rearm(name)
        if held := self.inhibits.end(name):
            self._observe(name, held)

    def acknowledge(self, entry_id: str, false_alarm: bool = False) -> None:
        entry = self._listed(entry_id)
        if false_alarm and entry.topic == "fault":
            raise ShipfireError("only an alarm can be a false alarm")
        self._panel.acknowledge(entry.id, false_alarm)
        self._notices.pop(entry.kind, None)

    def close(self, entry_id: str) -> None:
        entry = self._listed(entry_id)
        if entry.topic == "fault":
            raise ShipfireError("a fault leaves the list by itself when its cause is gone")
        blind = any(fault.span is None for fault in self._panel.faults(entry.camera))
        if entry.camera in self.fleet.cameras and not blind:
            raise ShipfireError(f"{entry.camera} can see, so its alarm clears by itself 30 s after the fire is out")
        self._panel.close(entry)

    def _listed(self, entry_id: str) -> Entry:
        if entry := next((entry for entry in self._panel.entries if entry.id == entry_id.strip().lower()), None):
            return entry
        raise ShipfireError(f"no alarm or fault on the list has the id {entry_id!r}")

    def _listed_faults(self, camera: str) -> list[Fault]:
        return [Fault(entry.kind, entry.detail or "") for entry in self._panel.faults(camera)]

    def _notice(self, kind: str, detail: str) -> None:
        self.post(lambda: self._notices.update({kind: Fault(kind, detail)}))

    def _observe(self, camera: str, observation: Observation) -> None:
        self._observing = observation
        self._panel.observe(camera, observation if observation.drill else self.inhibits.filtered(camera, observation))
        self._observing = None

    def check(self, now_s: float) -> None:
        """Bring the list of faults up to date, and end the inhibits and drills that are due."""
        for name in self.inhibits.expired(now_s):
            self.end_inhibit(name)
        for name, camera in self.fleet.cameras.items():
            self._panel.set_faults(name, [*camera.check(now_s), *self.inhibits.faults(name)])
            self.metrics.inhibit_left.labels(name).set(self.inhibits.left_s(name, now_s))
            if camera.drill and now_s >= camera.drill.ends_s:
                if not camera.drill.alarmed:
                    self._notices["drill_failed"] = Fault(
                        "drill_failed", f"no alarm followed the drill on {name}", True
                    )
                camera.drill = None
        drilling = {name for name, camera in self.fleet.cameras.items() if camera.drill}
        for name in {entry.camera for entry in self._panel.entries if entry.drill} - drilling:
            self._panel.end_drill(name)
        if damage := self.ledger.writer.damage:
            self.ledger.writer.damage = None
            self._notices["journal_damaged"] = Fault("journal_damaged", damage)
        faults = (self.ledger.fault(now_s), *self.engine.faults(), *self.chores.faults(), *self._notices.values())
        self._panel.set_faults(
            NODE, filter(None, (*faults, self.masks.fault or self.fleet.masks_fault, *self.lasting_faults))
        )

    def _status(self) -> str:
        topics = [entry.topic for entry in self._panel.entries]
        return f"{len(self.fleet.cameras)} cameras, {topics.count('alarm')} alarms, {topics.count('fault')} faults"

    def _announce(self, entry: Entry, event: Event) -> None:
        seen, camera = self._observing, self.fleet.cameras.get(entry.camera)
        if event == "raised" and camera:
            entry.location = camera.spec.location
            if entry.drill and camera.drill:
                camera.drill.alarmed = True
        message = self.ledger.record(entry, event)
        if event == "raised":
            self.metrics.count_raised(message)
        self.metrics.show_listed(entry.camera, self.ledger.log.active)
        self.publisher.publish(f"{entry.topic}/{entry.camera}/", message)
        if event == "raised" and camera and seen and seen.rgb is not None:
            self.recorder.record(message, seen.rgb, seen.time_s, camera.ring)
        level = logging.INFO if event != "raised" else logging.ERROR if entry.topic == "alarm" else logging.WARNING
        log.log(level, "%s", describe(message))
