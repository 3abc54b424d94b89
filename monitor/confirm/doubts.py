"""Remembering where candidates have been rejected.

Headlights that get a close look every few seconds will pass one by chance. Where that has been going on, it takes more.
"""

from collections import deque

from monitor.boxes import Detection

_OWN_START_S = 15.0  # a fire's own faint start does not count against it
_REMEMBERED_S = 300.0
_MOST_REMEMBERED = 100


class Doubts:
    def __init__(self) -> None:
        self._rejected: deque[tuple[float, Detection]] = deque(maxlen=_MOST_REMEMBERED)

    def add(self, candidate: Detection, time_s: float) -> None:
        self._rejected.append((time_s, candidate))

    def about(self, candidate: Detection, time_s: float) -> list[Detection]:
        """What was rejected in its place, oldest first."""
        return [
            rejected
            for rejected_s, rejected in self._rejected
            if _OWN_START_S < time_s - rejected_s <= _REMEMBERED_S and rejected.likeness(candidate)
        ]
