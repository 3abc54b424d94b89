"""Which pixels of a labelled box are the flame or the smoke."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from augment.blending.layers import Pixels
from augment.labels import FIRE

Field = NDArray[Any]  # float32, 0 to 1
Box = tuple[int, int, int, int]

_GRABCUT_PX = 128
_LEAST_SPAN = (0.3, 0.6)  # share of its box's area that a matte must span to be believed, for fire and smoke


def ramp(values: Field, start: float, end: float) -> Field:
    return np.asarray(np.clip((values - start) / (end - start), 0, 1), np.float32)


def soften(field: Field, sigma: float) -> Field:
    return cv2.GaussianBlur(field, (0, 0), sigma)


def find_matte(rgb: Pixels, kind: int, xyxy: Box) -> Field | None:
    """The object's opacity over the whole picture, zero outside its box; None if it cannot be told apart."""
    x0, y0, x1, y1 = xyxy
    inside = _flame(rgb[y0:y1, x0:x1]) if kind == FIRE else _smoke(rgb, xyxy)
    _, _, width, height = cv2.boundingRect((inside > 0.5).view(np.uint8))
    if width * height < _LEAST_SPAN[kind] * inside.size:
        return None
    matte = np.zeros(rgb.shape[:2], np.float32)
    matte[y0:y1, x0:x1] = inside
    return matte


def oval(shape_hw: tuple[int, ...], xyxy: Box) -> Field:
    """The best guess at an object of which only the box is known."""
    x0, y0, x1, y1 = xyxy
    across = (np.arange(shape_hw[1]) + 0.5 - (x0 + x1) / 2) / ((x1 - x0) / 2)
    down = (np.arange(shape_hw[0]) + 0.5 - (y0 + y1) / 2) / ((y1 - y0) / 2)
    return ramp(np.hypot(across, down[:, None]), 1.05, 0.75)


def _flame(rgb: Pixels) -> Field:
    """Bright, warm pixels, and the white-hot ones among them."""
    red, green, blue = cv2.split(rgb.astype(np.float32))
    warm = ramp(red - blue, 30, 90) * ramp(red, 110, 190) * ramp(red - green, -25, -5)
    among_warm = ramp(soften(warm, max(min(warm.shape) / 8, 1)), 0.15, 0.35)
    return cv2.max(warm, ramp(np.minimum(red, green), 200, 235) * among_warm)


def _smoke(rgb: Pixels, xyxy: Box) -> Field:
    """GrabCut between the box and its surroundings, on a small copy since smoke is soft."""
    x0, y0, x1, y1 = xyxy
    margin = max(x1 - x0, y1 - y0) // 5 + 2
    left, top = max(x0 - margin, 0), max(y0 - margin, 0)
    around = rgb[top : y1 + margin, left : x1 + margin]
    box = np.s_[y0 - top : y1 - top, x0 - left : x1 - left]
    guess = np.full(around.shape[:2], cv2.GC_BGD, np.uint8)
    guess[box] = cv2.GC_PR_FGD
    height, width = around.shape[:2]
    shrink = min(_GRABCUT_PX / max(width, height), 1)
    size_wh = max(round(width * shrink), 1), max(round(height * shrink), 1)
    small = cv2.resize(guess, size_wh, interpolation=cv2.INTER_NEAREST_EXACT)
    if not 5 <= np.count_nonzero(small == cv2.GC_PR_FGD) <= small.size - 5:  # it fits five colours to each side
        return np.zeros((y1 - y0, x1 - x0), np.float32)
    cv2.setRNGSeed(1)  # its clustering draws on the thread's generator
    models = np.zeros((2, 1, 65))
    colours = cv2.resize(around, size_wh, interpolation=cv2.INTER_AREA)
    cv2.grabCut(colours, small, (0, 0, 0, 0), models[0], models[1], 3, cv2.GC_INIT_WITH_MASK)
    found = soften((small == cv2.GC_PR_FGD).astype(np.float32), 1.2)
    return cv2.resize(ramp(found, 0.3, 1), (width, height))[box]
