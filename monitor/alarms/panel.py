"""The list of alarms and faults, latching as on a fire panel. Pure logic over the times handed in."""

import math
import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import permutations
from typing import Literal

from monitor.boxes import Box
from monitor.confirm.findings import Finding, Observation
from monitor.health.faults import MAX_LOOK_GAP_S, Fault, Span

Event = Literal["raised", "acknowledged", "cleared"]
_View = tuple[str, bool]  # a camera's real pictures or its drill's, whose alarms never merge

CLEAR_AFTER_S = 30.0
_PLACE_MARGIN = 0.1  # of the picture: flames this near each other are one fire
_PLACE_MEMORY_S = 10.0
_GROWTH = 4.0  # in area, so twice as tall and wide
_GROWTH_LOOKS = 2


@dataclass(eq=False)
class Entry:
    """An alarm or a fault."""

    topic: Literal["alarm", "fault"]
    camera: str
    kind: str
    score: float | None = None
    box: Box | None = None
    detail: str | None = None
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    acknowledged: bool = False
    cleared: bool = False
    unconfirmed: bool = False
    extent: float | None = None  # an alarm's largest area when it was acknowledged
    drill: bool = False
    false_alarm: bool = False
    location: str | None = None
    span: Span | None = None

    @property
    def listed(self) -> bool:
        """An alarm stays until it is both cleared and acknowledged; a fault goes when it clears."""
        return not (self.cleared and (self.acknowledged or self.topic == "fault"))


@dataclass
class _Fire:
    """Where an uncleared alarm's fire or smoke has lately been."""

    entry: Entry
    sightings: list[tuple[float, Box]]
    quiet_since_s: float
    known_area: float  # the largest it was before the crew acknowledged it
    looks_grown: int = 0
    confirmed_s: float = -math.inf  # when it last was, or could not have been
    rearmed: bool = False  # its next confirmation is news

    def covers(self, place: Box) -> bool:
        return any(box.padded(_PLACE_MARGIN).touches(place) for _, box in self.sightings)

    def sighted(self, time_s: float, findings: list[Finding]) -> None:
        recent = [sighting for sighting in self.sightings if time_s - sighting[0] <= _PLACE_MEMORY_S]
        self.sightings = recent + [(time_s, finding.box) for finding in findings]
        self.quiet_since_s = max(self.quiet_since_s, time_s)
        area = max((finding.box.area for finding in findings if finding.confirmed), default=0.0)
        if not self.entry.acknowledged:
            self.known_area = max(self.known_area, area)
        if area:
            self.looks_grown = self.looks_grown + 1 if area > _GROWTH * self.known_area else 0


class Panel:
    def __init__(self, announce: Callable[[Entry, Event], None], restored: Iterable[Entry] = ()) -> None:
        self._announce = announce
        self._entries = {entry.id: entry for entry in restored}
        self._fires: dict[_View, list[_Fire]] = {}
        self._observed_s: dict[_View, float] = {}
        for entry in self.entries:
            if entry.box and not entry.cleared:
                fires = self._fires.setdefault((entry.camera, entry.drill), [])
                fires.append(_Fire(entry, [(-math.inf, entry.box)], -math.inf, entry.extent or entry.box.area))
        for fires in self._fires.values():
            for fire, other in permutations(fires, 2):
                if (box := other.entry.box) and other.entry.kind == fire.entry.kind and fire.covers(box):
                    # Its growth has an alarm already, which watches for more.
                    fire.known_area = math.inf if box.area > _GROWTH * fire.known_area else fire.known_area

    @property
    def entries(self) -> list[Entry]:
        return list(self._entries.values())

    def observe(self, camera: str, observation: Observation) -> None:
        now_s, view = observation.time_s, (camera, observation.drill)
        previous_s = self._observed_s.get(view, -math.inf)
        self._observed_s[view] = max(previous_s, now_s)  # a close look may end after the next glance
        fires = self._fires.setdefault(view, [])
        for fire in list(fires):
            if not observation.clear_view or now_s - previous_s > MAX_LOOK_GAP_S:
                fire.quiet_since_s, fire.confirmed_s = max(fire.quiet_since_s, now_s), max(fire.confirmed_s, now_s)
            self._sustain(view, fire, observation)
            if now_s - fire.quiet_since_s >= CLEAR_AFTER_S:
                fires.remove(fire)
                self._clear(fire.entry)
        for finding in sorted(observation.findings, key=lambda finding: (finding.kind != "fire", -finding.box.area)):
            if (finding.confirmed or finding.cut_short) and not any(_explains(fire, finding) for fire in fires):
                self._raise_alarm(view, finding, now_s)

    def faults(self, camera: str) -> list[Entry]:
        return [entry for entry in self._entries.values() if entry.topic == "fault" and entry.camera == camera]

    def set_faults(self, camera: str, faults: Iterable[Fault]) -> None:
        """State all that is wrong with a camera now."""
        past = self.faults(camera)
        for kind, detail, decisive, span in faults:
            same = [
                entry
                for entry in past
                if entry.kind == kind and ((entry.detail, entry.span) == (detail, span) or not decisive)
            ]
            if same:
                past.remove(same[-1])
            else:
                self._raise(Entry("fault", camera, kind, detail=detail, span=span))
        for entry in past:  # last, so that a blind camera is never without a fault
            self._clear(entry)

    def close(self, entry: Entry) -> None:
        """Take an alarm off the list on an operator's word."""
        view = (entry.camera, entry.drill)
        self._fires[view] = [fire for fire in self._fires.get(view, []) if fire.entry is not entry]
        self.acknowledge(entry.id)
        if not entry.cleared:
            entry.detail = "closed by an operator"
            self._clear(entry)

    def rearm(self, camera: str) -> None:
        """Whatever still burns where an alarm has been acknowledged is to alarm again."""
        for fire in self._fires.get((camera, False), []):
            fire.rearmed = fire.entry.acknowledged and fire.confirmed_s < math.inf

    def end_drill(self, camera: str) -> None:
        for fire in self._fires.pop((camera, True), []):
            self._clear(fire.entry)

    def acknowledge(self, entry_id: str, false_alarm: bool = False) -> bool:
        """False if nothing on the list has that id."""
        entry = self._entries.get(entry_id)
        if entry and (not entry.acknowledged or false_alarm > entry.false_alarm):
            fires = self._fires.get((entry.camera, entry.drill), [])
            areas = [fire.known_area for fire in fires if fire.entry is entry]
            entry.false_alarm |= false_alarm
            entry.acknowledged, entry.extent = True, min(*areas, 1.0) if areas else None
            self._changed(entry, "acknowledged")
        return entry is not None

    def _sustain(self, view: _View, fire: _Fire, observation: Observation) -> None:
        own = [
            finding for finding in observation.findings if finding.kind == fire.entry.kind and fire.covers(finding.box)
        ]
        if own:
            fire.sighted(observation.time_s, own)
        if not (confirmed := [finding for finding in own if finding.confirmed]):
            return
        # Mere candidates, or an inhibit's muted findings, kept it from clearing.
        reignited = fire.rearmed or observation.time_s - fire.confirmed_s > CLEAR_AFTER_S
        fire.confirmed_s = max(fire.confirmed_s, observation.time_s)
        if reignited or fire.looks_grown >= _GROWTH_LOOKS:
            fire.known_area = fire.confirmed_s = math.inf  # the new alarm watches for more of either
            fire.looks_grown, fire.rearmed = 0, False
            self._raise_alarm(view, max(confirmed, key=lambda finding: finding.box.area), observation.time_s)

    def _raise_alarm(self, view: _View, finding: Finding, time_s: float) -> None:
        camera, drill = view
        entry = self._raise(
            Entry("alarm", camera, finding.kind, finding.score, finding.box, unconfirmed=finding.cut_short, drill=drill)
        )
        self._fires[view].append(_Fire(entry, [(time_s, finding.box)], time_s, finding.box.area, confirmed_s=time_s))

    def _raise(self, entry: Entry) -> Entry:
        self._entries[entry.id] = entry
        self._changed(entry, "raised")
        return entry

    def _clear(self, entry: Entry) -> None:
        entry.cleared = True
        self._changed(entry, "cleared")

    def _changed(self, entry: Entry, event: Event) -> None:
        if not entry.listed:
            del self._entries[entry.id]
        self._announce(entry, event)


def _explains(fire: _Fire, finding: Finding) -> bool:
    """One fire is one alarm, with the smoke that rises from it, short of smoke that fills the view."""
    if fire.entry.unconfirmed and finding.confirmed:  # the crew may have dismissed the mere suspicion
        return False
    own_smoke = fire.entry.kind == "fire" and finding.box.area < 1
    return (fire.entry.kind == finding.kind or own_smoke) and fire.covers(finding.box)
