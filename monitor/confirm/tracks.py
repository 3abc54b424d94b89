"""Following candidates from look to look, and deciding which deserve a close look or an alarm."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from monitor.boxes import Box, Detection, Kind
from monitor.confirm.change import Patch, changed_share, cut_patch
from monitor.confirm.close_look import Evidence
from monitor.confirm.doubts import Doubts
from monitor.confirm.findings import Finding
from monitor.confirm.rules import LEAST_PRESENCE, RULES, TWO_LOOKS_S
from monitor.confirm.tuning import Tuning
from monitor.engine.model_file import Thresholds
from monitor.health.faults import MAX_LOOK_GAP_S
from monitor.video.decoder import Picture

_FORGET_S = 12.0
_CONFIRMED_FOR_S = 15.0  # then it is examined afresh, or headlights could inherit a dead fire's track
_MAX_CANDIDATES = 12
_MAX_SUSPECTS = 3
_FREE_REJECTIONS = 2
_MOST_DEMOTION = 4
_ALARMED_URGENCY = 0.5  # that of the faintest candidate: a first alarm elsewhere matters more
_LONGEST_REST_S, _CALM_REST_S = 10.0, 30.0
_LEAST_LAG_S = 0.9  # between the pictures compared, however often a camera is looked at: smoke is slow
_NEW_FOR_S = 10.0
_WORTH_DECODING = 0.75  # of the detection threshold
_STRONG, _BEYOND_DOUBT = 2.0, 3.0  # times the detection threshold


@dataclass(eq=False)
class Track:
    detection: Detection
    patch: Patch
    patch_s: float
    seen_s: float
    born_s: float
    lively_s: float = -math.inf  # when it last changed shape between two looks
    change: float = 0.0  # by how much, the last time that two were compared
    examined: tuple[Detection, ...] = ()  # as it was at its last few close looks
    examined_s: float = -math.inf
    rejections: int = 0
    convincing_s: float = 0.0
    weighted_s: float = 0.0
    confirmed: bool = False
    verified: bool = False  # it has been confirmed, and has not been rejected for long since
    dismissed: bool = False  # by its last close look, or by sitting still

    @property
    def is_undecided(self) -> bool:
        return self.examined_s == -math.inf and not self.dismissed

    def deserves_close_look(self, time_s: float, pressing: bool) -> bool:
        """A lamp sits still and a beacon is looked at ever less often, until either grows or looks more like fire."""
        if not self.examined:
            return True
        if time_s - self.examined_s < _LEAST_LAG_S:
            return False
        if self.is_outgrown_by(self.detection):
            return True
        rest_s = min(3 * (self.rejections - _FREE_REJECTIONS), _LONGEST_REST_S)
        calm = self.change < RULES[self.detection.kind].convincing_change
        if calm and self.rejections >= _FREE_REJECTIONS and not self.verified:
            rest_s = _CALM_REST_S  # it will hardly change more within a close look than it did between two looks
        return self.lively_s == time_s and (pressing or time_s - self.examined_s >= rest_s)

    def is_outgrown_by(self, candidate: Detection) -> bool:
        # Against several, or a box that jumps between a lamp and its glare would keep growing.
        stronger = all(candidate.score > 1.5 * then.score for then in self.examined)
        return stronger or all(candidate.box.area > 2 * then.box.area for then in self.examined)


class Tracker:
    """One camera's candidates. Pure logic: time comes in with the pictures."""

    def __init__(self, thresholds: Mapping[Kind, Thresholds], tuning: Tuning) -> None:
        self._thresholds, self.tuning = thresholds, tuning
        self._tracks: list[Track] = []
        self._doubts = Doubts()
        self._looks = 0

    def follow(
        self, picture: Picture, detections: Sequence[Detection], last: bool = False
    ) -> tuple[list[Finding], list[Track]]:
        """What is still moving like fire or smoke, and the tracks to look at closely.

        A camera's `last` picture is the last chance for what has been waiting to show a change.
        """
        now_s = picture.time_s
        self._tracks = [track for track in self._tracks if now_s - track.seen_s <= _FORGET_S]
        unclaimed = list(self._tracks)
        seen = [self._update(detection, picture, unclaimed) for detection in _distinct(detections)]
        self._looks += 1
        findings = [Finding(*track.detection, track.confirmed) for track in seen if self._sustains(track, now_s)]
        suspects = [
            track
            for track in seen
            if not track.confirmed
            and (track.deserves_close_look(now_s, self._is_pressing(track, now_s)) or (last and track.is_undecided))
        ]
        # Promising ones first, then those that have waited longest, so lamps cannot crowd out a fire.
        suspects.sort(key=lambda track: (not track.convincing_s, track.examined_s))
        return findings, suspects[:_MAX_SUSPECTS]

    def weigh(self, track: Track, candidate: Detection, evidence: Evidence) -> Finding | None:
        """Add a close look's evidence; return the finding if that confirms it."""
        rule = RULES[candidate.kind]
        strength = evidence.score / self._threshold(candidate.kind)
        fresh_s = max(0.0, evidence.end_s - max(evidence.start_s, track.examined_s))
        if evidence.start_s - track.examined_s > _FORGET_S:
            track.convincing_s = track.weighted_s = 0.0
        if track.is_outgrown_by(candidate):  # a fire at a lamp must not rest because this look came too early
            track.rejections = 0
        track.examined = (*track.examined[-2:], candidate)
        track.examined_s = max(track.examined_s, evidence.end_s)
        rejected = strength < 1 or evidence.presence < LEAST_PRESENCE or evidence.change < rule.convincing_change
        still = evidence.presence >= LEAST_PRESENCE and evidence.change < rule.least_change
        track.dismissed = still or (rejected and not evidence.newcomer)
        if rejected:
            self._doubts.add(candidate, evidence.end_s)
            track.rejections += 1
            track.verified &= track.rejections <= _FREE_REJECTIONS
            track.convincing_s = track.weighted_s = 0.0
            return None
        track.rejections = 0
        track.lively_s = max(track.lively_s, evidence.end_s)
        track.convincing_s += fresh_s
        track.weighted_s += fresh_s * strength
        # Verifying it in full at each renewal would leave gaps long enough to pass for a re-ignition.
        least_s = rule.least_s if track.verified else self._verify_s(candidate.kind)
        if not track.verified and strength < _BEYOND_DOUBT and self._doubts.about(candidate, evidence.end_s):
            least_s = max(least_s, TWO_LOOKS_S)
        track.confirmed = track.convincing_s >= least_s and track.weighted_s >= rule.weighted_s
        track.verified |= track.confirmed
        return Finding(candidate.kind, evidence.score, candidate.box, confirmed=True) if track.confirmed else None

    def is_promising(self, track: Track, candidate: Detection) -> bool:
        """Worth decoding the seconds before, whatever a crop of the latest picture shows."""
        return bool(track.convincing_s) or candidate.score >= _STRONG * self._threshold(candidate.kind)

    def urgency(self, track: Track) -> float:
        """What has convinced comes first, then the strongest; a lamp that has been rejected gives way to them."""
        kind, score, _ = track.detection
        burning = (other for other in self._tracks if other.verified and track.seen_s - other.lively_s <= _FORGET_S)
        if any(other.detection.kind == kind for other in burning):
            return _ALARMED_URGENCY
        if track.convincing_s:
            return math.inf
        # A fire's first close look mostly comes too early, so one rejection costs nothing.
        return score / self._threshold(kind) / min(max(track.rejections, 1), _MOST_DEMOTION)

    def least_score(self, kind: Kind) -> float:
        """What any other must score in the latest picture, whole or cropped."""
        return _WORTH_DECODING * self._threshold(kind)

    def promising_flames(self, time_s: float) -> list[Box]:
        """Where a flame has convinced, or has just been seen and is undecided, the most convincing first."""
        lately = (track for track in self._tracks if track.convincing_s or time_s - track.seen_s <= MAX_LOOK_GAP_S)
        flames = [track for track in lately if track.detection.kind == "fire" and not track.dismissed]
        return [track.detection.box for track in sorted(flames, key=lambda track: -track.weighted_s)]

    def unsettled(self, time_s: float) -> list[Finding]:
        """The serious candidates in view until `time_s` that no close look has confirmed or dismissed."""
        return [
            Finding(*track.detection, confirmed=False, cut_short=True)
            for track in self._tracks
            if time_s - track.seen_s <= MAX_LOOK_GAP_S / 2
            and not (track.confirmed or track.dismissed)
            and self._is_serious(track, time_s)
        ]

    def _is_pressing(self, track: Track, time_s: float) -> bool:
        """It is strong and in its first seconds there, when a blown-out flame may show little change."""
        return self.is_promising(track, track.detection) and not self._doubts.about(track.detection, time_s)

    def _is_serious(self, track: Track, time_s: float) -> bool:
        """It is new and strong, or lacks only another close look."""
        kind, score, _ = track.detection
        new = time_s - track.born_s <= _NEW_FOR_S + (self.tuning.judgements[kind].verify_s or 0)
        withheld = track.weighted_s >= RULES[kind].weighted_s and not track.verified
        return withheld or (new and score >= _STRONG * self._threshold(kind))

    def _threshold(self, kind: Kind) -> float:
        return self.tuning.threshold(kind, self._thresholds[kind].detection)

    def _verify_s(self, kind: Kind) -> float:
        return self.tuning.judgements[kind].verify_s or RULES[kind].least_s

    def _sustains(self, track: Track, now_s: float) -> bool:
        """Passing headlights must not keep an old alarm alive, which would then swallow a new fire."""
        kind, score, _ = track.detection
        likely = score >= self._threshold(kind) and not track.dismissed
        return track.lively_s == now_s and (track.confirmed or likely)

    def _begin(self, detection: Detection, picture: Picture) -> Track:
        now_s = picture.time_s
        # What the very first picture shows may have been there for years.
        track = Track(
            detection, cut_patch(picture.rgb, detection.box), now_s, now_s, now_s if self._looks else -math.inf
        )
        rejected = self._doubts.about(detection, now_s)
        if len(rejected) >= _FREE_REJECTIONS and not self.is_promising(track, detection):
            track.examined = tuple(rejected[-3:])  # a lamp that comes and goes must change to be looked at again
            track.rejections = len(rejected) - _FREE_REJECTIONS
        self._tracks.append(track)
        return track

    def _update(self, detection: Detection, picture: Picture, unclaimed: list[Track]) -> Track:
        now_s = picture.time_s
        track = max(unclaimed, key=lambda track: detection.likeness(track.detection), default=None)
        if track is None or not detection.likeness(track.detection):
            return self._begin(detection, picture)
        unclaimed.remove(track)
        if now_s - track.lively_s > _FORGET_S or now_s - track.examined_s > _CONFIRMED_FOR_S:
            track.confirmed = False
        if now_s - track.patch_s >= _LEAST_LAG_S:
            track.change = changed_share(track.patch, picture.rgb, detection.kind)
            if track.change >= RULES[detection.kind].least_change:
                track.lively_s = now_s
            elif not track.convincing_s:
                track.dismissed = True
            track.patch, track.patch_s = cut_patch(picture.rgb, detection.box), now_s
        track.detection, track.seen_s = detection, max(track.seen_s, now_s)
        return track


def _distinct(detections: Sequence[Detection]) -> list[Detection]:
    """The best detections, without weaker ones that lie mostly within them."""
    kept: list[Detection] = []
    for detection in detections:
        kind, _, box = detection
        if not any(other.kind == kind and other.box.shared_area(box) > 0.7 * box.area for other in kept):
            kept.append(detection)
    return kept[:_MAX_CANDIDATES]
