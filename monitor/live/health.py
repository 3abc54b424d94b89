"""Whether a camera is really being watched. Pure logic over the times handed in."""

from dataclasses import dataclass
from typing import NamedTuple

from monitor.alarms.panel import MAX_LOOK_GAP_S

FAULT_KINDS = ("no_video", "analysis_behind", "analysis_failed")
_NO_PACKETS_S = 4.5  # so that the fault is out within 5 s
_FIRST_PICTURE_S = 15.0


class Fault(NamedTuple):
    kind: str
    detail: str


@dataclass
class Health:
    """Times are monotonic. The receiver and the looks write; the daemon's loop reads."""

    started_s: float
    connected_s: float | None = None
    packet_s: float | None = None
    frame_interval_s: float = 0.0
    looked_s: float | None = None
    undecodable: bool = False
    cause: str = "no video arrives"
    fault: Fault | None = None

    def received(self, time_s: float, first: bool) -> None:
        if first:
            self.connected_s, self.frame_interval_s, self.cause = time_s, 0.0, Health.cause
        elif self.packet_s is not None:
            self.frame_interval_s = time_s - self.packet_s
        self.packet_s = time_s

    def look_age_s(self, now_s: float) -> float:
        return now_s - (self.started_s if self.looked_s is None else self.looked_s)

    def judge(self, now_s: float, failure: str | None = None) -> Fault | None:
        """`failure` is what the analysis last raised, if anything."""
        self.fault = self._diagnose(now_s, failure)
        return self.fault

    def _diagnose(self, now_s: float, failure: str | None) -> Fault | None:
        silent_s = now_s - (self.started_s if self.packet_s is None else self.packet_s)
        if silent_s > max(_NO_PACKETS_S, 1.5 * self.frame_interval_s):
            return Fault("no_video", self.cause)
        if failure:
            return Fault("analysis_failed", failure)
        starting = self.looked_s is None
        if self.look_age_s(now_s) <= max(MAX_LOOK_GAP_S, 1.5 * self.frame_interval_s):
            return self.fault if starting else None
        if self.connected_s is None or (starting and now_s - self.started_s < _FIRST_PICTURE_S):
            return self.fault
        # A fault ends with a picture, not with packets; and a camera that went quiet is not the analysis' fault.
        if self.fault and self.fault.kind == "no_video":
            return self.fault
        if self.undecodable or starting:
            return Fault("no_video", "packets arrive but give no usable picture")
        if silent_s > 1 or self.connected_s > (self.looked_s or 0):
            return Fault("no_video", self.cause)
        return Fault("analysis_behind", f"no look for over {MAX_LOOK_GAP_S:g} s; the computer is overloaded")
