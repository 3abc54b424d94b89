"""A drill: a simulated flame or smoke laid over a camera's live pictures, and judged beside the real ones."""

import threading
from collections.abc import Mapping
from dataclasses import replace
from functools import cache

from monitor.boxes import Box, Kind
from monitor.confirm.findings import Observation
from monitor.confirm.tuning import Tuning
from monitor.confirm.watcher import Watcher
from monitor.engine.engine import Detect
from monitor.engine.model_file import Thresholds
from monitor.simulate.plumes import Flame, Smoke
from monitor.video.decoder import Picture
from monitor.video.looks import Look

_LASTS_S = 30.0  # on top of the camera's verification time
_SIZE: dict[Kind, tuple[float, float]] = {"fire": (0.24, 0.42), "smoke": (0.4, 0.75)}
_DARK_GREY = 90


class Drill:
    """It has its own watcher, so the real one sees the untouched pictures and its tracks are left alone."""

    def __init__(
        self, kind: Kind, detect: Detect, thresholds: Mapping[Kind, Thresholds], tuning: Tuning, now_s: float
    ) -> None:
        self.kind, self.alarmed = kind, False
        self.lasts_s = _LASTS_S + (tuning.judgements[kind].verify_s or 0)
        self.ends_s = now_s + self.lasts_s
        width, height = _SIZE[kind]
        places = [
            Box(x - width / 2, y - height, x + width / 2, y)
            for y in (0.85, 1.0, height)
            for x in (0.5, width / 2, 1 - width / 2)
        ]
        self._place = min(places, key=lambda place: tuning.masked_share(kind, place))
        self._watcher = Watcher(detect, thresholds, replace(tuning, only_at=self._place))
        self._plume: Flame | Smoke | None = None

    def judge(self, look: Look) -> list[Observation]:
        alight = Look(self._alight(look.picture), lambda: map(self._alight, look.history()))
        glance, suspicion = self._watcher.glance(alight)
        return [self._marked(each) for each in (glance, *(self._watcher.look_closer(suspicion) if suspicion else ()))]

    def _marked(self, observation: Observation) -> Observation:
        own = tuple(each for each in observation.findings if each.kind == self.kind and each.box.area < 1)
        return replace(observation, findings=own, drill=True)

    def _alight(self, picture: Picture) -> Picture:
        rgb = picture.rgb.copy()
        if self._plume is None:
            dark = self._place.cut_from(rgb).mean() < _DARK_GREY
            self._plume = Flame() if self.kind == "fire" else Smoke(grey=190 if dark else 45)
        x0, y0, x1, y1 = (round(share * side) for share, side in zip(self._place, rgb.shape[1::-1] * 2, strict=True))
        self._plume.draw(rgb, (x0, y0, x1, y1), picture.time_s)
        return replace(picture, rgb=rgb)


def for_two(look: Look) -> Look:
    """A look whose history, which can be decoded only once, serves both the real watcher and a drill's."""
    lock, once = threading.Lock(), cache(lambda: list(look.history()))

    def history() -> list[Picture]:
        with lock:
            return once()

    return Look(look.picture, history)
