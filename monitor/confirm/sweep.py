"""Finding flames too small for the network to see in the whole picture.

A flame is red-hot and never the same twice. Where a picture has such a spot, the network gets a tile
around it at three times the scale. A scene without one costs nothing, and a busy one a tile every other look.
"""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from cv2.typing import MatLike

from monitor.boxes import Box, Detection
from monitor.confirm.close_look import is_enlarged
from monitor.engine.engine import Detect
from monitor.scaling import fit
from monitor.video.decoder import Picture

_LEAST_PICTURE_PX = 800  # a smaller one has little that the network has not seen
_MAP_PX = 480
_TILE = 1 / 3
_LEAST_RED, _WHITE_HOT = 110, 235
_LEAST_FLICKER = 25.0  # levels of red, over a spot about 1% of the picture wide
_SPOT_PX = (4, 4)
_GAP_S = 3.5
_REST_S = 15.0  # of a tile that showed nothing, so that headlights cannot take every turn


class Sweep:
    def __init__(self, detect: Detect) -> None:
        self._detect = detect
        self._red: MatLike | None = None
        self._searched: list[tuple[float, Box]] = []

    def search(self, picture: Picture, known: Sequence[Box], followed: Sequence[Box]) -> list[Detection]:
        """Flames, other than the `known` ones, in a new tile and in one around a `followed` place."""
        if max(picture.rgb.shape[:2]) < _LEAST_PICTURE_PX:
            return []
        unseen = [place for place in followed if not any(map(place.touches, known))]
        spots = [*unseen[:1], *self._new_spot(picture, [*known, *unseen[:1]])]
        tiles = [spot.framed(_TILE) for spot in spots]
        found = self._detect([tile.cut_from(picture.rgb) for tile in tiles]) if tiles else []
        flames = (
            Detection(kind, score, box.out_of(tile))
            for tile, detections in zip(tiles, found, strict=True)
            for kind, score, box in detections
            if kind == "fire"
        )
        # A close look at a larger one would be at the whole picture, in which it was not seen.
        small = (flame for flame in flames if is_enlarged(flame.box, picture.rgb))
        return [flame for flame in small if not any(map(flame.box.touches, known))]

    def _new_spot(self, picture: Picture, covered: Sequence[Box]) -> list[Box]:
        red, _, blue = cv2.split(fit(picture.overview, _MAP_PX))
        before, self._red = self._red, red
        self._searched = [each for each in self._searched if picture.time_s - each[0] < _REST_S]
        searched_s = self._searched[-1][0] if self._searched else -math.inf
        if before is None or before.shape != red.shape or picture.time_s - searched_s < _GAP_S:
            return []
        hot = np.where(red > _WHITE_HOT, np.uint8(128), cv2.convertScaleAbs(cv2.subtract(red, blue), alpha=3))
        flicker = cv2.multiply(cv2.absdiff(red, before), hot * (red > _LEAST_RED), scale=1 / 255)
        spots = np.asarray(cv2.blur(flicker, _SPOT_PX), np.uint8)
        for place in (*covered, *(tile for _, tile in self._searched)):
            place.cut_from(spots)[:] = 0
        _, strongest, _, (x, y) = cv2.minMaxLoc(spots)
        if strongest < _LEAST_FLICKER:
            return []
        spot = Box(*(x / spots.shape[1], y / spots.shape[0]) * 2)
        self._searched.append((picture.time_s, spot.framed(_TILE)))
        return [spot]
