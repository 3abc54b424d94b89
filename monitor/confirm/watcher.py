"""One camera's judgement, the same live and in `scan`: a cheap look, then a close one on suspicion."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass

from monitor.boxes import Detection, Kind
from monitor.confirm.close_look import examine
from monitor.confirm.findings import Observation
from monitor.confirm.obscuration import ObscurationWatch
from monitor.confirm.tracks import Track, Tracker
from monitor.engine.engine import Detect
from monitor.engine.model_file import Thresholds
from monitor.video.looks import Look


@dataclass(frozen=True)
class Suspicion:
    look: Look
    suspects: Mapping[Track, Detection]


class Watcher:
    """A `glance` may run while an earlier suspicion is still being looked into on another thread."""

    def __init__(self, detect: Detect, thresholds: Mapping[Kind, Thresholds]) -> None:
        self._detect = detect
        self._tracker = Tracker(thresholds)
        self._obscuration = ObscurationWatch()
        self._lock = threading.Lock()

    def glance(self, look: Look) -> tuple[Observation, Suspicion | None]:
        [detections] = self._detect([look.picture.rgb])
        with self._lock:
            findings, suspects = self._tracker.follow(look.picture, detections)
        if veil := self._obscuration.update(look.picture):
            findings.append(veil)
        observation = Observation(look.picture.time_s, tuple(findings), not (veil or self._obscuration.blank))
        return observation, Suspicion(look, {track: track.detection for track in suspects}) if suspects else None

    def look_closer(self, suspicion: Suspicion) -> Observation:
        picture, findings = suspicion.look.picture, []
        if history := suspicion.look.history():
            evidence = examine(list(suspicion.suspects.values()), [*history, picture], self._detect)
            with self._lock:
                for (track, candidate), each in zip(suspicion.suspects.items(), evidence, strict=True):
                    if finding := self._tracker.weigh(track, candidate, each):
                        findings.append(finding)
        return Observation(picture.time_s, tuple(findings))
