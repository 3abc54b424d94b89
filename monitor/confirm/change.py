"""How much of a place changed shape between two pictures, once camera motion and exposure are removed.

A lamp on a rolling, vibrating ship moves and brightens as a rigid whole. Flames and smoke do not.
"""

import math
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np
from cv2.typing import MatLike

from monitor.boxes import Box, Kind, Rgb
from monitor.scaling import resize

_BOX_PX = 56  # a box is shrunk to at most this many pixels on an average side
_CONTEXT_PX = 8
_SEARCH_PX = 28
_CLIPPED = (6, 248)
_NOISE_MULTIPLE = 4.0
# Grey levels that count as a change: flames are bright, smoke is faint.
_LEAST_STEP: dict[Kind, float] = {"fire": 12.0, "smoke": 4.0}
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Patch:
    """A place and its surroundings in grey, small enough to keep from one look to the next."""

    grey: MatLike
    place: Box
    inside: tuple[slice, slice]


def cut_patch(rgb: Rgb, place: Box) -> Patch:
    height, width = rgb.shape[:2]
    shrink = max(1.0, math.sqrt(place.area * width * height) / _BOX_PX)
    margin_x, margin_y = ((_CONTEXT_PX + _SEARCH_PX) * shrink / side for side in (width, height))
    area = Box(
        max(place.x0 - margin_x, 0),
        max(place.y0 - margin_y, 0),
        min(place.x1 + margin_x, 1),
        min(place.y1 + margin_y, 1),
    )
    columns, rows = max(2, round(area.width * width / shrink)), max(2, round(area.height * height / shrink))
    grey = cv2.cvtColor(resize(area.cut_from(rgb), (columns, rows)), cv2.COLOR_RGB2GRAY)

    def span(start: float, extent: float, count: int) -> slice:
        first = min(int(start * count), count - 1)
        return slice(first, min(count, max(first + 1, math.ceil((start + extent) * count))))

    inside = (
        span((place.y0 - area.y0) / area.height, place.height / area.height, rows),
        span((place.x0 - area.x0) / area.width, place.width / area.width, columns),
    )
    return Patch(cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.8), place, inside)


def changed_share(patch: Patch, other_rgb: Rgb, kind: Kind) -> float:
    """The share of the patch's place that no rigid motion or change of exposure turns into `other_rgb`."""
    other = cut_patch(other_rgb, patch.place).grey
    if other.shape != patch.grey.shape:  # the camera changed its resolution
        other = cv2.resize(other, patch.grey.shape[::-1])
    rows, columns = patch.inside
    top, left = max(rows.start - _CONTEXT_PX, 0), max(columns.start - _CONTEXT_PX, 0)
    template = patch.grey[top : rows.stop + _CONTEXT_PX, left : columns.stop + _CONTEXT_PX]
    inside = np.zeros(template.shape, bool)
    inside[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left] = True
    return min(
        _unexplained(template, _warp(other, motion, template.shape), inside, _LEAST_STEP[kind])
        for motion in _motions(template, other, left, top)
    )


def _motions(template: MatLike, other: MatLike, left: int, top: int) -> list[MatLike]:
    """Ways the template may have moved: not at all, or as the best fit from rest or from the best shift."""
    reach = _SEARCH_PX  # a place at the picture's edge may have moved partly out of it
    searched = cv2.copyMakeBorder(other, reach, reach, reach, reach, cv2.BORDER_REPLICATE)
    x, y = cv2.minMaxLoc(cv2.matchTemplate(searched, template, cv2.TM_CCOEFF_NORMED))[3]
    starts = [np.array([[1, 0, dx], [0, 1, dy]], np.float32) for dx, dy in {(left, top), (x - reach, y - reach)}]
    motions: list[MatLike] = list(starts)
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-4)
    for start in starts:
        with suppress(cv2.error):  # it does not converge on pictures that differ
            motions.append(cv2.findTransformECC(template, other, start.copy(), cv2.MOTION_EUCLIDEAN, stop)[1])
    return motions


def _warp(other: MatLike, motion: MatLike, shape: tuple[int, ...]) -> MatLike:
    """`other` seen through `motion`; what was out of view is NaN."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(other, motion, shape[::-1], flags=flags, borderValue=(math.nan,))


def _unexplained(first: MatLike, second: MatLike, inside: MatLike, least_step: float) -> float:
    seen = np.isfinite(second)
    if (seen & inside).sum() < inside.sum() / 2:
        return 1.0
    second = np.where(seen, second, first)
    # The brighter picture is predicted from the darker, since clipped highlights cannot be undone.
    darker, brighter = sorted((first, second), key=np.mean)
    usable = seen & (brighter > _CLIPPED[0]) & (brighter < _CLIPPED[1])
    predicted = darker
    if usable.sum() > _BOX_PX and darker[usable].std() > 0:
        gain = np.clip(brighter[usable].std() / darker[usable].std(), 0.5, 2)
        predicted = np.clip((darker - darker[usable].mean()) * gain + brighter[usable].mean(), 0, 255)
    # Anything within a pixel's reach is forgiven, which covers blur and what the alignment missed.
    excess = np.maximum(_beyond(brighter, predicted), _beyond(predicted, brighter))
    residual = brighter - predicted
    noise = np.median(np.abs(residual - cv2.blur(residual, (3, 3)))[seen])
    return float((excess > max(least_step, _NOISE_MULTIPLE * noise))[inside & seen].mean())


def _beyond(values: MatLike, reference: MatLike) -> MatLike:
    return cv2.max(values - cv2.dilate(reference, _NEIGHBOURS), cv2.erode(reference, _NEIGHBOURS) - values)
