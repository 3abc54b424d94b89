"""Cameras told not to alarm for a while. Their detection goes on, so a fire alarms the moment that ends."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from monitor.alarms.messages import stamp
from monitor.alarms.panel import Entry
from monitor.confirm.findings import Observation
from monitor.health.faults import INHIBITED, MAX_LOOK_GAP_S, Fault, Span


@dataclass
class _Inhibit:
    fault: Fault
    ends_s: float
    held: Observation | None = None  # the latest that would have raised an alarm


class Inhibits:
    """Times in seconds are monotonic. Only a restart consults the calendar, which never gives more than was asked."""

    def __init__(self, listed: Iterable[Entry], now_s: float, now: datetime) -> None:
        self._by_camera: dict[str, _Inhibit] = {}
        for entry in listed:
            if entry.kind == INHIBITED and entry.span:
                left_s = (datetime.fromisoformat(entry.span.until) - now).total_seconds()
                if 0 < left_s <= entry.span.duration_s:
                    fault = Fault(INHIBITED, entry.detail or "", True, entry.span)
                    self._by_camera[entry.camera] = _Inhibit(fault, now_s + left_s)

    def begin(self, camera: str, reason: str, duration_s: float, now_s: float, now: datetime) -> Span:
        """Replaces any inhibit that the camera has."""
        span = Span(stamp(now + timedelta(seconds=duration_s)), duration_s)
        held = self._by_camera[camera].held if camera in self._by_camera else None
        self._by_camera[camera] = _Inhibit(Fault(INHIBITED, reason, True, span), now_s + duration_s, held)
        return span

    def end(self, camera: str) -> Observation | None:
        """What must raise an alarm now, if anything."""
        inhibit = self._by_camera.pop(camera, None)
        return inhibit.held if inhibit else None

    def expired(self, now_s: float) -> list[str]:
        return [camera for camera, inhibit in self._by_camera.items() if now_s >= inhibit.ends_s]

    def left_s(self, camera: str, now_s: float) -> float:
        return max(self._by_camera[camera].ends_s - now_s, 0) if camera in self._by_camera else 0.0

    def faults(self, camera: str) -> list[Fault]:
        return [self._by_camera[camera].fault] if camera in self._by_camera else []

    def filtered(self, camera: str, observation: Observation) -> Observation:
        """What the panel may see: enough to keep an earlier alarm from clearing, and nothing that raises one."""
        if not (inhibit := self._by_camera.get(camera)):
            return observation
        if any(finding.confirmed or finding.cut_short for finding in observation.findings):
            inhibit.held = observation
        elif inhibit.held and observation.clear_view and observation.time_s - inhibit.held.time_s > MAX_LOOK_GAP_S:
            inhibit.held = None
        muted = tuple(replace(finding, confirmed=False, cut_short=False) for finding in observation.findings)
        return replace(observation, findings=muted)
