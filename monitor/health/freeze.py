"""Telling a frozen picture from a still room.

With sensor noise of even half a grey level, no detailed tile of one keyframe repeats in the next. A frozen
picture repeats whenever the encoder's rate control comes to rest. Other frames prove nothing: they may copy.
"""

import math

import cv2
import numpy as np
from cv2.typing import MatLike

from monitor.health.tiles import judged_size_wh, tiles
from monitor.video.decoder import Picture

_DETAILED_STD = 3.0
# Shares of the detailed tiles. The lower one counts only while nothing at all moves.
_ALL_REPEAT, _SOME_REPEAT = 0.95, 0.2
_MOVED_GREY = 15.0
_MEMORY_S = 30.0
_LEAST_LAG_S = 0.9


class FreezeWatch:
    def __init__(self) -> None:
        self._keyframe: MatLike | None = None
        self._keyframe_s = self._repeated_s = -math.inf

    def update(self, picture: Picture) -> bool:
        """True while the picture seems frozen."""
        if picture.time_s - self._keyframe_s >= _LEAST_LAG_S:  # some cameras fill their frame rate with copies
            self._compare(picture)
        return picture.time_s - self._repeated_s <= _MEMORY_S

    def _compare(self, picture: Picture) -> None:
        sampled = cv2.resize(picture.rgb, judged_size_wh(picture.rgb), interpolation=cv2.INTER_NEAREST)
        grey = cv2.cvtColor(sampled, cv2.COLOR_RGB2GRAY)
        if self._keyframe is not None and self._keyframe.shape == grey.shape:
            difference = cv2.subtract(grey, self._keyframe, dtype=cv2.CV_32F)
            moved = np.abs(tiles(cv2.blur(difference, (5, 5)))).max() > _MOVED_GREY
            repeats = (np.abs(tiles(difference)).max(axis=1) <= 1)[tiles(grey).std(axis=1) > _DETAILED_STD]
            share = repeats.mean() if len(repeats) else 0
            if moved and share < _ALL_REPEAT:
                self._repeated_s = -math.inf
            elif picture.keyframe and share >= _SOME_REPEAT:
                self._repeated_s = picture.time_s
        if picture.keyframe:
            self._keyframe, self._keyframe_s = grey, picture.time_s
