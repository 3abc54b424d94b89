"""Whether a camera's pictures could show a fire."""

from collections import Counter, deque

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from monitor.boxes import Rgb
from monitor.health.faults import MAX_LOOK_GAP_S, Fault
from monitor.health.freeze import FreezeWatch
from monitor.health.tiles import judged_size_wh, tiles
from monitor.scaling import resize
from monitor.video.decoder import Picture

BLANK = ("covered", "too_dark", "glare")
DETAILS = {
    "frozen": "the same picture keeps arriving; restart the camera or its encoder",
    "covered": "the picture shows no detail; the lens is covered, or fog or smoke hides everything",
    "too_dark": "nothing in view is lit, so smoke would not be seen",
    "glare": "most of the picture is blown out to white",
    "blurred": "nothing in view is sharp; clean or focus the lens",
}
_SAMPLE_GAP_S = 0.9
_RAISE_AFTER_S = 36.0
_CLEAR_AFTER_S = 4.0
_BAD_SHARE = 0.8

_BEST_TILES = 12  # so that a horizon, or one lit corner, is enough
# Each limit lies between the worst of 64 real clips and 50 open seas, and those views covered or defocused.
_DARK_GREY = 30
_WHITE_GREY, _WHITE_SHARE = 240, 0.6
_LEAST_COARSE_EDGE = 1.5  # grey levels a pixel
_LEAST_FINE_EDGE = 7.0
_LEAST_SHARPNESS = 1.62  # how much steeper edges are than after a blur of 2.5 px


class PictureHealth:
    def __init__(self, fault: Fault | None = None) -> None:
        self.fault = fault  # a problem that has lasted
        self.problem: str | None = None  # what is wrong with the latest picture
        self._recent: deque[tuple[float, str | None]] = deque()
        self._freeze = FreezeWatch()

    def update(self, picture: Picture) -> None:
        now_s, frozen = picture.time_s, self._freeze.update(picture)
        if self._recent and now_s - self._recent[-1][0] < _SAMPLE_GAP_S:
            return
        self.problem = problem_in(picture.overview) or ("frozen" if frozen else None)
        self._recent.append((now_s, self.problem))
        while now_s - self._recent[0][0] > _RAISE_AFTER_S:
            self._recent.popleft()
        self._judge(now_s)

    def _judge(self, now_s: float) -> None:
        last_bad_s = max((time_s for time_s, problem in self._recent if problem), default=self._recent[0][0])
        if now_s - last_bad_s >= _CLEAR_AFTER_S:
            self.fault = None
        problems = Counter(problem for _, problem in self._recent if problem)
        lasted = now_s - self._recent[0][0] >= _RAISE_AFTER_S - MAX_LOOK_GAP_S
        changed = self.fault is None or self.fault.kind not in problems
        if self.problem and lasted and changed and problems.total() >= _BAD_SHARE * len(self._recent):
            kind = problems.most_common(1)[0][0]
            self.fault = Fault(kind, DETAILS[kind])


def problem_in(rgb: Rgb) -> str | None:
    """What is wrong with one picture, if anything."""
    grey = cv2.cvtColor(resize(rgb, judged_size_wh(rgb)), cv2.COLOR_RGB2GRAY).astype(np.float32)
    if (tiles(grey) > _DARK_GREY).mean() < 0.01:
        return "too_dark"
    if (grey > _WHITE_GREY).mean() > _WHITE_SHARE:
        return "glare"
    fine, coarse = _steepest_edges(grey, 0.7), _steepest_edges(grey, 2.5)
    best = np.argsort(fine)[-_BEST_TILES:]
    if np.median(coarse[best]) < _LEAST_COARSE_EDGE:
        return "covered"
    sharpness = np.median(fine[best] / np.maximum(coarse[best], 0.01))
    return "blurred" if sharpness < _LEAST_SHARPNESS or np.median(fine[best]) < _LEAST_FINE_EDGE else None


def _steepest_edges(grey: MatLike, sigma_px: float) -> NDArray[np.float32]:
    smooth = cv2.GaussianBlur(grey, (0, 0), sigma_px)
    slope = cv2.magnitude(cv2.Sobel(smooth, -1, 1, 0, scale=1 / 8), cv2.Sobel(smooth, -1, 0, 1, scale=1 / 8))
    return np.asarray(tiles(slope).max(axis=1), np.float32)
