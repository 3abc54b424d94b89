"""Carrying out a plan: the picture and its labels."""

import cv2
import numpy as np
from numpy.typing import NDArray

from augment.blending import adjustments, conditions
from augment.blending.canvas import Canvas
from augment.blending.layers import Layer, Patch, Pixels, Pose, trimmed
from augment.blending.plan import Effects, Plan, Plume
from augment.blending.sources import DAYLIGHT, Sources
from augment.labels import FIRE, Rows
from monitor.simulate.plumes import Flame, Smoke

_MOONLIGHT = np.array([0.8, 0.95, 1.2])
_SIMULATED_PX = 160


def render(plan: Plan, sources: Sources) -> tuple[Pixels, Rows]:
    effects = plan.effects
    sea = sources.layer(plan.background.file).rgba
    canvas = Canvas(cv2.flip(sea, 1) if plan.flip_background else sea.copy())
    if effects.daylight < 1 or effects.infrared:
        canvas.rgb = cv2.transform(canvas.rgb, _seen(effects, np.ones(3)))
    hull = None
    if plan.ship and plan.pose:
        hull = canvas.paste(_relit(sources.layer(plan.ship.file), plan.ship.light, plan), plan.pose)
        if hull:
            _cast_shadow(canvas, hull)
    for plume in plan.plumes:
        _add_plume(canvas, plume, hull, plan, sources)
    if effects.daylight < 1 or effects.infrared:
        for flame in (region for region in canvas.regions if region.kind == FIRE):
            conditions.add_glow(canvas.rgb, flame.mask)
    _apply(canvas, effects, plan.background.horizon)
    return canvas.rgb, canvas.labels((1 - effects.haze) * effects.contrast, effects.blur)


def _apply(canvas: Canvas, effects: Effects, horizon: float) -> None:
    """In the order light meets them: the air, the lens, the sensor, the camera's processing, the encoder."""
    rng = np.random.default_rng(effects.seed)
    rgb = canvas.rgb
    if effects.haze:
        rgb = conditions.add_haze(rgb, effects.haze, horizon)
    if effects.rain:
        rgb = conditions.add_rain(rgb, effects.rain, rng)
    rgb = adjustments.add_noise(adjustments.blur(rgb, effects.blur), effects.noise, rng)
    rgb = adjustments.grade(rgb, effects)
    if effects.equalise:
        rgb = adjustments.equalise(rgb)
    rgb = adjustments.sharpen(rgb, effects.sharpness)
    canvas.rgb = conditions.monochrome(rgb) if effects.infrared else rgb
    if effects.erase_xyxy:
        canvas.erase(effects.erase_xyxy)
    if effects.h264_qp:
        canvas.rgb = conditions.compress(canvas.rgb, effects.h264_qp)


def _seen(effects: Effects, gains: NDArray[np.float64]) -> NDArray[np.float64]:
    """The colour matrix for something that only reflects light."""
    matrix = np.diag(gains * (effects.daylight * _MOONLIGHT if effects.daylight < 1 else 1))
    return np.tile(adjustments.LUMA, (3, 1)) @ matrix if effects.infrared else matrix


def _relit(layer: Layer, own_light: tuple[float, ...], plan: Plan, opacity: float = 1.0) -> Layer:
    """The layer in the background's light. Flames make their own, and glare white in the infrared."""
    ratio = (np.array(plan.background.light) + 20) / (np.array(own_light) + 20)
    brightness = adjustments.LUMA @ ratio
    gains = (min(brightness, 1.3) * np.sqrt(ratio / brightness)) ** plan.match_light
    matrix = np.eye(4)
    matrix[:3, :3] = _seen(plan.effects, gains)
    rgba = cv2.transform(layer.rgba, matrix * opacity)
    for flame in (region.mask for region in layer.regions if region.kind == FIRE):
        own, weight = layer.rgba[flame.area], flame.pixels.astype(np.float32) / 255
        weight = np.minimum(weight * 255 / np.maximum(own[..., 3], 1), 1)
        if plan.effects.infrared:
            own = np.ascontiguousarray(own[..., [0, 0, 0, 3]])
        rgba[flame.area] = cv2.blendLinear(
            cv2.convertScaleAbs(own, alpha=opacity), rgba[flame.area], weight, 1 - weight
        )
    return layer.recoloured(rgba, opacity)


def _cast_shadow(canvas: Canvas, hull: Patch) -> None:
    """Dark water under the hull sets the ship into the sea."""
    height = len(hull.pixels)
    depth, start = max(min(height, hull.pixels.shape[1]) // 16, 1), height * 3 // 4
    lower = cv2.copyMakeBorder(hull.pixels[start:], 0, 2 * depth, 0, 0, cv2.BORDER_CONSTANT)
    smeared = cv2.blur(lower, (1, 2 * depth + 1), anchor=(0, 2 * depth), borderType=cv2.BORDER_CONSTANT)
    shadow = cv2.multiply(smeared, cv2.bitwise_not(lower), scale=0.6 / 255)[: len(canvas.rgb) - hull.y - start]
    canvas.darken(Patch(shadow, hull.x, hull.y + start))


def _add_plume(canvas: Canvas, plume: Plume, hull: Patch | None, plan: Plan, sources: Sources) -> None:
    layer = sources.layer(plume.real.file) if plume.real else _simulate(plume)
    base = _on_deck(hull, plume.place) if hull else None
    if layer is None or (plan.ship and not base):
        return
    width, height = canvas.size_wh
    x, y = base or (plume.place[0] * width, (0.4 + 0.55 * plume.place[1]) * height)
    across, down = Pose(1).extent_wh(layer)
    scale = plume.height * height / max(down, across / 1.5)
    pose = Pose(scale, flip=plume.flip, x=round(x - across * scale / 2), y=round(y - down * scale))
    canvas.paste(_relit(layer, plume.real.light if plume.real else DAYLIGHT, plan, plume.opacity), pose)


def _on_deck(hull: Patch, place: tuple[float, float]) -> tuple[float, float] | None:
    """A point on the upper half of the ship, more likely where it is tall."""
    columns, rows = np.nonzero(hull.pixels.T > 128)
    if not len(columns):
        return None
    column = columns[int(place[0] * len(columns))]
    solid = rows[columns == column]
    return hull.x + column, hull.y + solid[int((0.15 + 0.4 * place[1]) * len(solid))]


def _simulate(plume: Plume) -> Layer | None:
    """The simulator paints on a picture; painting on black and on white gives away its opacity."""
    rng = np.random.default_rng(plume.seed)
    painter = Flame(plume.seed) if plume.kind == FIRE else Smoke(plume.seed, rng.uniform(25, 215))
    width, time_s = round(_SIMULATED_PX * rng.uniform(0.55, 1)), rng.uniform(0, 100)
    black, white = (np.full((_SIMULATED_PX, width, 3), level, np.uint8) for level in (0, 255))
    for ground in (black, white):
        painter.draw(ground, (0, 0, width, _SIMULATED_PX), time_s)
    alpha = cv2.bitwise_not(cv2.subtract(white, black))[..., 1]
    return trimmed(np.dstack([black, alpha]), [(plume.kind, alpha)])
