"""Resizing that loses no small flame between samples."""

from typing import cast

import cv2
import numpy as np
from numpy.typing import NDArray


def resize(picture: NDArray[np.uint8], size_wh: tuple[int, int]) -> NDArray[np.uint8]:
    """Halves while it can, then interpolates: every pixel counts, at a fraction of INTER_AREA's cost."""
    scaled: cv2.typing.MatLike = picture
    while scaled.shape[1] >= 2 * size_wh[0] and scaled.shape[0] >= 2 * size_wh[1]:
        scaled = cv2.resize(scaled, (scaled.shape[1] // 2, scaled.shape[0] // 2))
    return cast("NDArray[np.uint8]", cv2.resize(scaled, size_wh))


def halved(picture: NDArray[np.uint8], side_px: int) -> NDArray[np.uint8]:
    """Halved for as long as its longer side stays `side_px` or more: the first steps of any `resize` below that."""
    height, width = picture.shape[:2]
    if max(width, height) < 2 * side_px or min(width, height) < 2:
        return picture
    return halved(resize(picture, (width // 2, height // 2)), side_px)


def fit(picture: NDArray[np.uint8], side_px: int) -> NDArray[np.uint8]:
    """Resized so that its longer side is `side_px`."""
    scale = side_px / max(picture.shape[:2])
    return resize(picture, (max(round(picture.shape[1] * scale), 1), max(round(picture.shape[0] * scale), 1)))
