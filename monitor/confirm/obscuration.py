"""Noticing a view that fills with smoke, which leaves the network no plume to find.

Smoke veils a scene: over some seconds the same scene grows fainter while the picture stays lit. A
cover, a light switch or a turning camera changes it at once or into something else, and fog takes minutes.
"""

from collections import deque
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from cv2.typing import MatLike

from monitor.boxes import WHOLE_PICTURE
from monitor.confirm.findings import Finding
from monitor.scaling import resize
from monitor.video.decoder import Picture

_SIZE_WH = (96, 64)
_MEMORY_S = 40.0
_NEW_NORMAL_S = 900.0  # soot may dull a view for good; if it shows nothing, a picture fault holds the alarm
_SAMPLE_GAP_S = 0.9
_BLANK_CONTRAST = 0.004
_LIT = (25, 225)  # mean grey levels between which lost contrast is not merely darkness or glare
# Contrast as a share of the clear view's. Set from smoke-print-hall.mp4, the one real example at hand.
_FADING = 0.85
_OBSCURED = 0.3
_RECOVERED = 0.5
_LEAST_FADING_SAMPLES = 2
_SAME_SCENE = 0.5  # correlation of detail with the sample before


@dataclass(frozen=True)
class _Sample:
    time_s: float
    brightness: float
    contrast: float  # relative to brightness, so dimming the lights leaves it alone
    detail: MatLike


class ObscurationWatch:
    def __init__(self) -> None:
        self._samples: deque[_Sample] = deque()
        self._clear_contrast: float | None = None  # set while the view is obscured
        self._clear_s = 0.0

    def update(self, picture: Picture) -> Finding | None:
        sample = _measure(picture)
        if not self._samples or sample.time_s - self._samples[-1].time_s >= _SAMPLE_GAP_S:
            self._samples.append(sample)
        while sample.time_s - self._samples[0].time_s > _MEMORY_S:
            self._samples.popleft()
        if self._clear_contrast is None:
            self._clear_s = sample.time_s
        lasting = self._clear_contrast if sample.time_s - self._clear_s < _NEW_NORMAL_S else None
        clear = lasting or self._contrast_before_veiling()
        self._clear_contrast = clear if clear and sample.contrast < _RECOVERED * clear else None
        if self._clear_contrast is None:
            return None
        return Finding("smoke", 1 - sample.contrast / self._clear_contrast, WHOLE_PICTURE, confirmed=True)

    def _contrast_before_veiling(self) -> float | None:
        samples = list(self._samples)
        # The upper quartile: what the view usually shows, even if the fade fills most of the memory.
        clear = float(np.quantile([sample.contrast for sample in samples], 0.75))
        if clear < 2 * _BLANK_CONTRAST or samples[-1].contrast > _OBSCURED * clear:
            return None
        start = max(index for index, sample in enumerate(samples) if sample.contrast >= _FADING * clear)
        veiled = sum(
            _LIT[0] < after.brightness < _LIT[1]
            and after.brightness > samples[start].brightness / 2
            and after.contrast < 0.95 * before.contrast
            and after.contrast > 0.1 * clear
            and _correlation(before.detail, after.detail) > _SAME_SCENE
            for before, after in pairwise(samples[start:])
        )
        return clear if veiled >= _LEAST_FADING_SAMPLES else None


def _measure(picture: Picture) -> _Sample:
    grey = cv2.cvtColor(resize(picture.overview, _SIZE_WH), cv2.COLOR_RGB2GRAY).astype(np.float32)
    # Mid-sized detail: sensor noise is finer, a glow is coarser, and slight defocus spares it.
    detail = cv2.GaussianBlur(grey, (0, 0), 1) - cv2.GaussianBlur(grey, (0, 0), 2.5)
    brightness = float(grey.mean())
    return _Sample(picture.time_s, brightness, float(np.abs(detail).mean()) / max(brightness, _LIT[0]), detail)


def _correlation(first: MatLike, second: MatLike) -> float:
    return float(cv2.matchTemplate(first, second, cv2.TM_CCOEFF_NORMED)[0, 0])
