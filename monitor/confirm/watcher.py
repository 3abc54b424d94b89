"""One camera's judgement, the same live and in `scan`: a cheap look, then a close one on suspicion."""

import math
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from monitor.boxes import Detection, Kind
from monitor.confirm.close_look import Evidence, examine, second_opinion
from monitor.confirm.findings import Finding, Observation
from monitor.confirm.obscuration import ObscurationWatch
from monitor.confirm.sweep import Sweep
from monitor.confirm.tracks import Track, Tracker
from monitor.confirm.tuning import Tuning
from monitor.engine.engine import Detect
from monitor.engine.model_file import Thresholds
from monitor.health.faults import Fault
from monitor.health.picture import BLANK, PictureHealth, problem_in
from monitor.video.decoder import Picture
from monitor.video.looks import Look


@dataclass(frozen=True)
class Suspicion:
    look: Look
    suspects: Mapping[Track, Detection]
    blinded: bool = False  # the view has just gone blank, perhaps through what the seconds before it show
    urgency: float = 0.0  # its place among all cameras' suspicions, the highest first


class Watcher:
    """A `glance` may run while an earlier suspicion is still being looked into on another thread."""

    def __init__(
        self, detect: Detect, thresholds: Mapping[Kind, Thresholds], tuning: Tuning, fault: Fault | None = None
    ) -> None:
        self.health = PictureHealth(fault)
        self._detect = detect
        self._tracker = Tracker(thresholds, tuning)
        self._obscuration = ObscurationWatch()
        self._sweep = Sweep(detect)
        self._lock = threading.Lock()
        self._blank = True
        self._latest: Picture | None = None  # kept only while something in it is unsettled

    def retune(self, tuning: Tuning) -> None:
        self._tracker.tuning = tuning

    def glance(self, look: Look) -> tuple[Observation, Suspicion | None]:
        picture = look.picture
        candidates, ignored = self._see(picture)
        findings, suspects = self._follow(picture, candidates)
        if veil := self._obscuration.update(picture):
            findings.append(veil)
        self.health.update(picture)
        was_blank, self._blank = self._blank, self.health.problem in BLANK
        blinded = self._blank and not was_blank
        clear_view = not (veil or self.health.problem or self.health.fault)
        observation = Observation(picture.time_s, tuple(findings), clear_view, picture.rgb, candidates, ignored)
        urgency = math.inf if blinded else max(map(self._tracker.urgency, suspects), default=0.0)
        return observation, Suspicion(look, suspects, blinded, urgency) if suspects or blinded else None

    def look_closer(self, suspicion: Suspicion) -> list[Observation]:
        picture = suspicion.look.picture
        suspects = {
            track: each for track, each in suspicion.suspects.items() if self._is_worth_it(track, each, picture)
        }
        history = suspicion.look.history() if suspects or suspicion.blinded else ()
        if suspicion.blinded:
            history = list(history)
        findings = self._examine(suspects, history, picture)
        observations = [Observation(picture.time_s, tuple(findings), rgb=picture.rgb)] if findings else []
        # A flame that is still seen, in the dark or filling the view, has not blinded its camera.
        return observations + (self.look_back(history) if suspicion.blinded and not findings else [])

    def look_back(self, pictures: Iterable[Picture]) -> list[Observation]:
        """Decide on what the camera saw in its last seconds, since it will show no more."""
        seen = list(pictures)
        while seen and problem_in(seen[-1].overview) in BLANK:
            seen.pop()
        suspects = self._follow(seen[-1], self._see(seen[-1])[0], last=True)[1] if seen else {}
        findings = self._examine(suspects, seen[:-1], seen[-1]) if suspects else []
        if (last := seen[-1] if seen else self._latest) is None:
            return []
        with self._lock:
            findings += self._tracker.unsettled(last.time_s)
        return [Observation(last.time_s, tuple(findings), clear_view=False, rgb=last.rgb)] if findings else []

    def _see(self, picture: Picture) -> tuple[tuple[Detection, ...], tuple[Detection, ...]]:
        """What counts, and what is masked."""
        [detections] = self._detect([picture.rgb])
        with self._lock:
            followed = self._tracker.promising_flames(picture.time_s)
        small = self._sweep.search(picture, [box for kind, _, box in detections if kind == "fire"], followed)
        detections = sorted([*detections, *small], key=lambda detection: -detection.score)
        ignored = tuple(filter(self._tracker.tuning.ignores, detections))
        return tuple(each for each in detections if each not in ignored), ignored

    def _follow(
        self, picture: Picture, detections: Sequence[Detection], last: bool = False
    ) -> tuple[list[Finding], dict[Track, Detection]]:
        with self._lock:
            findings, suspects = self._tracker.follow(picture, detections, last)
            if not self._tracker.unsettled(picture.time_s):
                self._latest = None
            elif detections:
                self._latest = picture
            return findings, {track: track.detection for track in suspects}

    def _is_worth_it(self, track: Track, candidate: Detection, picture: Picture) -> bool:
        if self._tracker.is_promising(track, candidate):
            return True
        score = second_opinion(candidate, picture, self._detect)
        if score and max(score, candidate.score) >= self._tracker.least_score(candidate.kind):
            return True
        with self._lock:
            self._tracker.weigh(track, candidate, Evidence(picture.time_s, picture.time_s, score, 0, 0, False))
        return False

    def _examine(
        self, suspects: Mapping[Track, Detection], history: Iterable[Picture], latest: Picture
    ) -> list[Finding]:
        if not suspects or not (evidence := examine(list(suspects.values()), history, latest, self._detect)):
            return []
        with self._lock:
            weighed = [self._tracker.weigh(*pair, each) for pair, each in zip(suspects.items(), evidence, strict=True)]
        return [finding for finding in weighed if finding]
