"""The states of Bridge Alert Management. Pure logic over the times handed in."""

import math
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from monitor.bridge.conditions import Condition

SILENCE_S = 30.0
_REPEAT_WARNING_S = 270.0  # an unacknowledged warning must sound again within five minutes
_MAX_INSTANCE, _MAX_REVISION, _MAX_ESCALATION = 999_999, 99, 9


@dataclass(eq=False)
class Alert:
    condition: Condition
    instance: int
    changed: datetime
    sounded_s: float
    state: str = ""  # Active and unacknowledged (V), Silenced, Acknowledged, rectified and Unacknowledged, Normal
    description: str = ""
    revision: int = 0
    escalation: int = 0
    silenced_s: float = -math.inf
    noted: bool = False  # acknowledged here, since no node could be told

    def due_state(self, now_s: float) -> str:
        if not self.condition.unacknowledged or self.noted:
            return "A"
        if self.condition.rectified:
            return "U"
        return "S" if now_s - self.silenced_s < SILENCE_S else "V"


class Alerts:
    def __init__(self) -> None:
        self._alerts: dict[tuple[int, str], Alert] = {}

    @property
    def listed(self) -> list[Alert]:
        return list(self._alerts.values())

    def update(self, conditions: Iterable[Condition], now_s: float, now: datetime) -> list[Alert]:
        """The alerts that changed, the most urgent first."""
        present = {(condition.identifier, condition.subject): condition for condition in conditions}
        gone = [self._alerts.pop(key) for key in list(self._alerts) if key not in present]
        changed = [_revise(alert, "N", now) for alert in gone]
        for key, condition in present.items():
            if key not in self._alerts:
                self._alerts[key] = Alert(condition, self._free_instance(condition), now, now_s)
            alert = self._alerts[key]
            if condition.unacknowledged - alert.condition.unacknowledged:  # another camera has failed
                alert.silenced_s = -math.inf
            alert.condition = condition
            state = alert.due_state(now_s)
            ignored = condition.priority == "W" and state == alert.state == "V"
            if overdue := ignored and now_s - alert.sounded_s >= _REPEAT_WARNING_S:
                alert.escalation = alert.escalation % _MAX_ESCALATION + 1
            if overdue or state != alert.state:
                alert.sounded_s = now_s
            if overdue or (state, condition.description) != (alert.state, alert.description):
                changed.append(_revise(alert, state, now))
        return sorted(changed, key=lambda alert: alert.condition.identifier)

    def matching(self, identifier: int, instance: int) -> list[Alert]:
        """Zero stands for all."""
        return [
            alert
            for alert in self._alerts.values()
            if identifier in (0, alert.condition.identifier) and instance in (0, alert.instance)
        ]

    def _free_instance(self, condition: Condition) -> int:
        """Derived from the subject, so that an alert keeps its number when the bridge service restarts."""
        instance = zlib.crc32(condition.subject.encode()) % _MAX_INSTANCE + 1
        while self.matching(condition.identifier, instance):
            instance = instance % _MAX_INSTANCE + 1
        return instance


def _revise(alert: Alert, state: str, now: datetime) -> Alert:
    alert.state, alert.description, alert.changed = state, alert.condition.description, now
    alert.revision = alert.revision % _MAX_REVISION + 1
    return alert
