"""The object-extraction paper's changes to a whole picture."""

from functools import cache

import cv2
import numpy as np
from numpy.random import Generator

from augment.blending.layers import Pixels
from augment.blending.plan import Effects

LUMA = np.array([0.299, 0.587, 0.114])
_NOISE_SAMPLES = 1 << 22
_NOISE_UNIT = 25  # one standard deviation in the table of noise
_SMOOTH = np.array([[1, 1, 1], [1, 5, 1], [1, 1, 1]], np.float32) / 13
_UNCHANGED = np.pad(np.ones((1, 1), np.float32), 1)


def blur(rgb: Pixels, radius: float) -> Pixels:
    if radius < 0.2:  # moves no pixel by a whole level
        return rgb
    if radius < 4:
        return cv2.GaussianBlur(rgb, (0, 0), radius)
    # A wide blur leaves no detail that a smaller copy would lose, and the copy is far quicker.
    height, width = rgb.shape[:2]
    small_wh = max(round(width * 2 / radius), 1), max(round(height * 2 / radius), 1)
    small = cv2.GaussianBlur(cv2.resize(rgb, small_wh, interpolation=cv2.INTER_AREA), (0, 0), 1.94)
    return cv2.resize(small, (width, height))


@cache
def _noise_table() -> Pixels:
    normal = np.random.default_rng(0).standard_normal(_NOISE_SAMPLES, np.float32)
    return np.rint(normal * _NOISE_UNIT + 128).clip(0, 255).astype(np.uint8)


def add_noise(rgb: Pixels, sigma: float, rng: Generator) -> Pixels:
    """Each row reads the table from its own random place: drawing fresh numbers costs more than all other steps."""
    if not sigma:
        return rgb
    rows = np.lib.stride_tricks.sliding_window_view(_noise_table(), rgb[0].size)
    noise = rows[rng.integers(len(rows), size=len(rgb))].reshape(rgb.shape)
    return cv2.addWeighted(rgb, 1, noise, sigma / _NOISE_UNIT, -128 * sigma / _NOISE_UNIT)


def grade(rgb: Pixels, effects: Effects) -> Pixels:
    """Channel change, grey-world white balance and contrast are all linear, so they are one pass."""
    matrix = np.diag(effects.channel_gains)[list(effects.channel_order)]
    means = matrix @ cv2.mean(rgb)[:3]
    if effects.white_balance:
        balance = means.mean() / np.maximum(means, 1)
        matrix, means = matrix * balance[:, None], means * balance
    offset = np.full((3, 1), (1 - effects.contrast) * (LUMA @ means))
    return cv2.transform(rgb, np.hstack([matrix * effects.contrast, offset]))


def equalise(rgb: Pixels) -> Pixels:
    """Of brightness only: equalising each channel would turn flames any colour."""
    luma, *chroma = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb))
    return cv2.cvtColor(cv2.merge([cv2.equalizeHist(luma), *chroma]), cv2.COLOR_YCrCb2RGB)


def sharpen(rgb: Pixels, factor: float) -> Pixels:
    return rgb if factor == 1 else cv2.filter2D(rgb, -1, factor * _UNCHANGED + (1 - factor) * _SMOOTH)
