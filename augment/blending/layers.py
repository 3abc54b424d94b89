"""Cut-outs and their geometry. Each fire or smoke is a mask that moves with the pixels, never a bare box."""

import math
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[Any]  # 8 bits a channel; OpenCV's annotations do not say so
Matrix = NDArray[np.float64]
VISIBLE = 48  # opacity from which a pixel counts as part of its object


@dataclass(frozen=True)
class Patch:
    """Pixels whose top left corner lies at `x`, `y` of something larger."""

    pixels: Pixels
    x: int
    y: int

    @property
    def area(self) -> tuple[slice, slice]:
        height, width = self.pixels.shape[:2]
        return np.s_[self.y : self.y + height, self.x : self.x + width]


@dataclass(frozen=True)
class Region:
    """One labelled fire or smoke, as the opacity of its own pixels."""

    kind: int
    mask: Patch


@dataclass(frozen=True)
class Layer:
    """Something to paste. Colour is premultiplied by alpha, so resampling leaves no halo."""

    rgba: Pixels
    regions: tuple[Region, ...]
    outline: Matrix  # the convex hull of what is visible, in columns of x, y and 1

    @property
    def size_wh(self) -> tuple[int, int]:
        return self.rgba.shape[1], self.rgba.shape[0]

    def picture(self) -> Image.Image:
        return Image.frombytes("RGBa", self.size_wh, self.rgba.tobytes())

    def recoloured(self, rgba: Pixels, opacity: float) -> "Layer":
        """The same shape in other colours, which are `opacity` times as dense."""
        regions = (
            Region(region.kind, replace(region.mask, pixels=cv2.convertScaleAbs(region.mask.pixels, alpha=opacity)))
            for region in self.regions
        )
        return Layer(rgba, tuple(regions), self.outline)


@dataclass(frozen=True)
class Pose:
    """Scale, flip, rotate anticlockwise, then put the top left of what is visible at `x`, `y`."""

    scale: float
    angle: float = 0.0
    flip: bool = False
    flip_vertical: bool = False
    x: int = 0
    y: int = 0

    def matrix(self, layer: Layer) -> Matrix:
        cos, sin = math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))
        scales = (-self.scale if flipped else self.scale for flipped in (self.flip, self.flip_vertical))
        turned: Matrix = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) @ np.diag([*scales, 1])
        left, top, _ = (turned @ layer.outline).min(axis=1)
        return _shift(self.x - left, self.y - top) @ turned

    def extent_wh(self, layer: Layer) -> tuple[float, float]:
        width, height, _ = np.ptp(self.matrix(layer) @ layer.outline, axis=1)
        return float(width), float(height)


def visible(opacity: Pixels) -> Pixels:
    return (opacity >= VISIBLE).view(np.uint8)


def trimmed(rgba: Pixels, masks: list[tuple[int, Pixels]]) -> Layer | None:
    """A layer of what there is to see, from masks as large as `rgba`; None if there is nothing."""
    if not visible(rgba[..., 3]).any():
        return None
    left, top, width, height = cv2.boundingRect((rgba[..., 3] > 2).view(np.uint8))
    kept = np.s_[top : top + height, left : left + width]
    regions = []
    for kind, mask in masks:
        x, y, width, height = cv2.boundingRect((mask[kept] > 2).view(np.uint8))
        if visible(mask).any():
            regions.append(Region(kind, Patch(mask[kept][y : y + height, x : x + width].copy(), x, y)))
    contours, _ = cv2.findContours(visible(rgba[kept][..., 3]), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    pixel_corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)])
    points = (cv2.convexHull(np.concatenate(contours)).reshape(-1, 1, 2) + pixel_corners).reshape(-1, 2)
    return Layer(rgba[kept].copy(), tuple(regions), np.vstack([points.T, np.ones(len(points))]))


def place(layer: Layer, pose: Pose, frame_wh: tuple[int, int]) -> tuple[Patch | None, list[Region]]:
    """The layer's pixels and regions in a frame, less whatever falls outside it."""
    matrix = pose.matrix(layer)
    width, height = layer.size_wh
    scaled_wh = max(round(width * pose.scale), 1), max(round(height * pose.scale), 1)
    # Pillow's Lanczos widens its kernel when it shrinks; OpenCV's does not, and turns rigging into moiré.
    scaled = layer.picture().resize(scaled_wh, Image.Resampling.LANCZOS)
    unscale = np.diag([width / scaled_wh[0], height / scaled_wh[1], 1])
    regions = [
        Region(region.kind, mask)
        for region in layer.regions
        if (mask := _warp(region.mask.pixels, matrix @ _shift(region.mask.x, region.mask.y), frame_wh))
    ]
    return _warp(np.asarray(scaled), matrix @ unscale, frame_wh), regions


def _shift(x: float, y: float) -> Matrix:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def _warp(pixels: Pixels, matrix: Matrix, frame_wh: tuple[int, int]) -> Patch | None:
    """Only the part of the frame that the pixels land on is computed."""
    height, width = pixels.shape[:2]
    reach = (matrix @ np.array([[0, width, 0, width], [0, 0, height, height], [1, 1, 1, 1]]))[:2]
    left, top = np.maximum(np.floor(reach.min(axis=1)), 0).astype(int).tolist()
    right, bottom = np.minimum(np.ceil(reach.max(axis=1)), frame_wh).astype(int).tolist()
    if right <= left or bottom <= top:
        return None
    # Our coordinates count from pixels' edges, OpenCV's from their centres.
    local = _shift(-left - 0.5, -top - 0.5) @ matrix @ _shift(0.5, 0.5)
    return Patch(cv2.warpAffine(pixels, local[:2], (right - left, bottom - top)), left, top)
