"""Whether a camera's video arrives and is looked at."""

import math
from dataclasses import dataclass

from monitor.health.faults import MAX_LOOK_GAP_S, Fault

_NO_PACKETS_S = 4.5  # so that the fault is out within 5 s
_FIRST_PICTURE_S = 15.0
_MAX_WAIT_S = 10.0  # for a close look: as long as a rejected candidate rests between two
_BACKLOG_HELD_S = 30.0  # each wait ends, though the overload lasts
_SETTLING_S = 30.0  # at the start, every lamp on every camera is new
_SILENCE = Fault("no_video", "no video arrives")
_BACKLOG = Fault("analysis_behind", f"a candidate has waited over {_MAX_WAIT_S:g} s; the computer is overloaded")


@dataclass
class StreamHealth:
    """Times are monotonic. The receiver and the looks write; the daemon's loop reads."""

    started_s: float
    connected_s: float | None = None
    packet_s: float | None = None
    frame_interval_s: float = 0.0
    looked_s: float | None = None
    undecodable: bool = False
    lost_s: float = 0.0
    overdue_s: float = -math.inf  # when a close look had last waited too long
    packets_since_fault: int = 0
    cause: Fault = _SILENCE
    fault: Fault | None = None

    @property
    def lost(self) -> bool:
        return self.fault is not None and self.fault.kind == "no_video"

    def received(self, time_s: float, first: bool) -> None:
        if first:
            self.connected_s, self.frame_interval_s, self.cause = time_s, 0.0, _SILENCE
        elif self.packet_s is not None:
            self.frame_interval_s = time_s - self.packet_s
        self.packet_s = time_s
        self.packets_since_fault += 1

    def silent_s(self, now_s: float) -> float:
        return now_s - (self.started_s if self.packet_s is None else self.packet_s)

    def look_age_s(self, now_s: float) -> float:
        return now_s - (self.started_s if self.looked_s is None else self.looked_s)

    def judge(self, now_s: float, failure: str | None = None, waited_s: float = 0.0) -> Fault | None:
        """`failure` is what the analysis last raised, if anything; `waited_s` is how long a close look has waited."""
        if waited_s > _MAX_WAIT_S and now_s - self.started_s > _SETTLING_S:
            self.overdue_s = now_s
        fault = self._diagnose(now_s, failure) or (_BACKLOG if now_s - self.overdue_s < _BACKLOG_HELD_S else None)
        if fault and fault.kind == "no_video":
            if not self.lost or self._is_silent(now_s):
                self.lost_s, self.packets_since_fault = now_s, 0
        elif self.lost and not failure and not self._is_back():
            return self.fault
        self.fault = fault
        return self.fault

    def _is_silent(self, now_s: float) -> bool:
        return self.silent_s(now_s) > max(_NO_PACKETS_S, 1.5 * self.frame_interval_s)

    def _is_back(self) -> bool:
        # FFmpeg hands over one last, stale packet when it gives up on a stalled connection.
        return self.packets_since_fault > 1 and (self.looked_s or 0) >= self.lost_s

    def _diagnose(self, now_s: float, failure: str | None) -> Fault | None:
        if self._is_silent(now_s):
            return self.cause
        if failure:
            return Fault("analysis_failed", failure)
        starting = self.looked_s is None
        if self.look_age_s(now_s) <= max(MAX_LOOK_GAP_S, 1.5 * self.frame_interval_s):
            return self.fault if starting else None
        if self.connected_s is None or (starting and now_s - self.started_s < _FIRST_PICTURE_S):
            return self.fault
        # A fault ends with a picture, not with packets; and a camera that went quiet is not the analysis' fault.
        if self.lost:
            return self.fault
        if self.undecodable or starting:
            return Fault("no_video", "packets arrive but give no usable picture")
        if self.silent_s(now_s) > 1 or self.connected_s > (self.looked_s or 0):
            return self.cause
        return Fault("analysis_behind", f"no look for over {MAX_LOOK_GAP_S:g} s; the computer is overloaded")
