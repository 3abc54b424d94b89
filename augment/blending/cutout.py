"""Cutting a ship out together with its flames and smoke, which background removal alone tends to lose."""

from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image

from augment.blending.layers import Layer, Pixels, trimmed
from augment.blending.mattes import Box, Field, find_matte, oval, ramp, soften
from augment.labels import FIRE, Rows, corners

_LEAST_SHIP = 0.01  # share of the picture; less is the model's noise, or too few pixels to enlarge
_LEAST_PLUME_PX = 16


def has_own_alpha(picture: Image.Image) -> bool:
    """Screenshots often carry an alpha channel with nothing cut out."""
    return picture.has_transparency_data and bool(np.mean(np.asarray(picture.convert("RGBA"))[..., 3] < 128) > 0.002)


def cut_ship(picture: Image.Image, rows: Rows, remover: Callable[[Image.Image], Pixels]) -> Layer | None:
    """None if there is no ship to be found."""
    if has_own_alpha(picture):
        return _as_given(np.asarray(picture.convert("RGBA").convert("RGBa")), rows)
    rgb = np.asarray(picture.convert("RGB"))
    mask, boxes = remover(picture.convert("RGB")), _boxes(rows, rgb)
    blank = rgb.std(axis=(0, 1)).max() < 2  # rembg stretches its answer, so it finds a subject even there
    if not boxes and (blank or np.mean(mask > 127) < _LEAST_SHIP):
        return None
    hull = _firm(mask, in_pieces=bool(boxes))
    shapes = [(kind, _shape(rgb, kind, box)) for kind, box in boxes]
    smoke = np.max([np.zeros_like(hull), *(shape for kind, shape in shapes if kind != FIRE)], axis=0)
    flames = np.max([np.zeros_like(hull), *(shape for kind, shape in shapes if kind == FIRE)], axis=0)
    unit = max(picture.size) / 100
    # Flames keep a little of what surrounds them, or they look stuck on.
    flames = np.maximum(flames, ramp(soften(flames, 1.5 * unit), 0.08, 0.45))
    if boxes:
        hull = np.maximum(hull, _footing(hull, flames, unit))
        hull = np.maximum(hull, _between(np.maximum.reduce([hull, flames, smoke]), np.maximum(flames, smoke), unit))
    known = np.maximum(hull, flames) > 0.5
    for _, (x0, y0, x1, y1) in boxes:
        known[y0:y1, x0:x1] = True
    alpha = np.maximum.reduce([hull, flames, smoke * _fade(known, 7 * unit)])
    # Whatever ran out of the photograph thins away rather than ending at a ruled line.
    alpha *= _fade(np.ones_like(known), (3 + 9 * soften(np.maximum(smoke, flames), 4 * unit)) * unit)
    return _layer(rgb, alpha, shapes)


def cut_plumes(picture: Image.Image, rows: Rows) -> list[Layer]:
    """Each labelled flame or smoke that can be told from its surroundings, as a layer of its own."""
    rgba = np.asarray(picture.convert("RGBA"))
    rgb = np.ascontiguousarray(rgba[..., :3])
    boxes = _boxes(rows, rgb)
    layers = []
    for kind, (x0, y0, x1, y1) in boxes:
        if min(x1 - x0, y1 - y0) < _LEAST_PLUME_PX or (matte := find_matte(rgb, kind, (x0, y0, x1, y1))) is None:
            continue
        area = np.s_[y0:y1, x0:x1]
        alpha = (matte * rgba[..., 3] / 255)[area]
        alpha = soften(alpha, 0.7) * _fade(
            np.ones(alpha.shape, bool), min(alpha.shape) * (0.15 if kind == FIRE else 0.35)
        )
        if kind != FIRE:
            # Smoke is grey: this leaves out sky, paint, and flames that would go unlabelled.
            alpha *= ramp(soften(np.ptp(rgb[area], axis=2).astype(np.float32), 1.5), 60, 35)
        if alpha.mean() > (0.1 if kind == FIRE else 0.25) and (
            layer := _layer(rgb[area], alpha, [(kind, np.ones_like(alpha))])
        ):
            layers.append(layer)
    return layers


def _as_given(rgba: Pixels, rows: Rows) -> Layer | None:
    """The user's own cut-out is left as it is; a box keeps only what is still there."""
    rgb, alpha = np.ascontiguousarray(rgba[..., :3]), rgba[..., 3]
    masks = []
    for kind, (x0, y0, x1, y1) in _boxes(rows, rgb):
        boxed = np.zeros_like(alpha)
        boxed[y0:y1, x0:x1] = alpha[y0:y1, x0:x1]
        matte = find_matte(rgb, kind, (x0, y0, x1, y1))
        # With no matte to go by, a box that is mostly empty is taken to have lost its content.
        if matte is not None or np.mean(alpha[y0:y1, x0:x1] > 25) > 0.25:
            masks.append((kind, boxed if matte is None else boxed * (matte > 0.15)))
    return trimmed(rgba, masks)


def _boxes(rows: Rows, rgb: Pixels) -> list[tuple[int, Box]]:
    height, width = rgb.shape[:2]
    boxes = corners(rows, (width, height)).round().clip(0, (width, height) * 2).astype(int).tolist()
    return [
        (int(kind), (x0, y0, x1, y1))
        for kind, (x0, y0, x1, y1) in zip(rows[:, 0], boxes, strict=True)
        if x1 > x0 and y1 > y0
    ]


def _shape(rgb: Pixels, kind: int, box: Box) -> Field:
    matte = find_matte(rgb, kind, box)
    return oval(rgb.shape, box) if matte is None else matte


def _firm(mask: Pixels, in_pieces: bool) -> Field:
    """The model's doubt would show as a see-through hull, its specks as litter and its rim as a halo.

    Smoke can part a ship into pieces. Without it, a second piece is an island or a ship that would hang in the air.
    """
    sure = mask.astype(np.float32) / 255
    _, parts = cv2.connectedComponents((sure > 0.12).view(np.uint8))
    weights = np.bincount(parts.ravel(), sure.ravel() ** 4)
    large = weights >= (0.1 if in_pieces else 1) * weights[1:].max(initial=0)
    large[0] = False
    solid = ramp(sure, 0.12, 0.45) * large[parts]
    return soften(cv2.erode(solid, np.ones((3, 3), np.uint8)), 0.7)


def _footing(hull: Field, flames: Field, unit: float) -> Field:
    """What lies under the flames, if the model took the fire for the subject and left out what is burning."""
    x, y, width, height = cv2.boundingRect((flames > 0.5).view(np.uint8))
    base = y + height
    below = (hull * (1 - flames))[base - round(2 * unit) : base + round(4 * unit), x : x + width]
    if not below.size or (below > 0.5).any(axis=0).mean() > 0.5:
        return np.zeros_like(hull)
    reach, depth = round(10 * unit), round(9 * unit)
    return oval(hull.shape, (x - reach, base - depth - reach // 2, x + width + reach, base + depth))


def _between(kept: Field, plumes: Field, unit: float) -> Field:
    """The gaps between plumes and hull. Left open, they make a fire hang in the air in pieces."""
    radius = 16 * unit
    solid = np.pad(kept > 0.9, margin := int(radius) + 2)
    near = cv2.distanceTransform((~solid).view(np.uint8), cv2.DIST_L2, 5) <= radius
    closed = cv2.distanceTransform(near.view(np.uint8), cv2.DIST_L2, 5) > radius + unit
    gaps = (closed & ~solid)[margin:-margin, margin:-margin]
    by_plume = ramp(soften(plumes, 6 * unit), 0.02, 0.12)
    return ramp(soften(gaps.astype(np.float32), 1.5 * unit), 0.1, 0.4) * by_plume


def _fade(known: Pixels, depth_px: float | Field) -> Field:
    """0 at the edge of `known` or of the picture, rising raggedly to 1 about `depth_px` inside."""
    distance = cv2.distanceTransform(np.pad(known, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    lumps = np.random.default_rng(0).uniform(0, 0.45, (14, 14)).astype(np.float32)
    start = cv2.resize(lumps, known.shape[::-1], interpolation=cv2.INTER_CUBIC).clip(0)
    rise = ramp(distance / depth_px - start, 0, 0.7)
    return np.asarray(rise * rise * (3 - 2 * rise))


def _layer(rgb: Pixels, alpha: Field, shapes: list[tuple[int, Field]]) -> Layer | None:
    """Soft pixels are part old background. They lean towards the colours just inside, so no halo comes along."""
    colour, weight = rgb.astype(np.float32), alpha[..., None].astype(np.float32)
    inner = soften(colour * weight**4, 2) / (soften(weight[..., 0] ** 4, 2)[..., None] + 1e-12)
    clean = colour * weight + inner * (1 - weight)
    rgba = np.rint(np.dstack([clean * weight, weight * 255])).clip(0, 255).astype(np.uint8)
    return trimmed(rgba, [(kind, np.rint(shape * alpha * 255).astype(np.uint8)) for kind, shape in shapes])
