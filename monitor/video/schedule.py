"""When a stream is due for a look."""

import math

# At a look every 2 s, keyframes up to 2.4 s apart are enough, and no gap is let grow past that.
_LONGEST = 1.2
_PLANNED = 1.1


class LookSchedule:
    """Looks fall on keyframes, which decode alone, wherever the interval allows."""

    def __init__(self, interval_s: float) -> None:
        self._interval_s = interval_s
        self._looked_s: float | None = None
        self._keyframe_s: float | None = None
        self._keyframe_gap_s = math.inf

    def advance(self, time_s: float, keyframe: bool) -> bool:
        """Take in the next packet; true if it is to be looked at."""
        if self._looked_s is None:  # a stream may begin between keyframes, or have none
            self._looked_s = time_s
        waited = (time_s - self._looked_s) / self._interval_s
        if keyframe:
            if self._keyframe_s is not None:
                self._keyframe_gap_s = time_s - self._keyframe_s
            self._keyframe_s = time_s
            due = waited + self._keyframe_gap_s / self._interval_s > _PLANNED  # else the next keyframe will do
        else:
            keyframes_rare = _LONGEST * self._interval_s < self._keyframe_gap_s < math.inf
            due = waited >= (1 if keyframes_rare else _LONGEST)
        if due:
            self._looked_s = time_s
        return due
