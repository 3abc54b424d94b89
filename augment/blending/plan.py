"""Every random choice behind one picture, drawn from the seed and the picture's number alone."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from augment.blending.layers import Pose
from augment.blending.settings import Settings, Span
from augment.blending.sources import Sources, Stock
from augment.labels import FIRE, SMOKE

_CHANNEL_ORDERS = ((0, 2, 1), (1, 0, 2), (1, 2, 0), (2, 0, 1), (2, 1, 0))


@dataclass(frozen=True)
class Plume:
    """A small flame or thin smoke to add."""

    kind: int
    real: Stock | None  # None for one from the simulator
    seed: int
    place: tuple[float, float]  # across and down, as shares of the ship or else of the picture
    height: float  # as a share of the picture's
    opacity: float
    flip: bool


@dataclass(frozen=True)
class Effects:
    """What happens to the whole picture. The defaults change nothing."""

    seed: int = 0
    daylight: float = 1.0
    infrared: bool = False
    haze: float = 0.0
    rain: float = 0.0
    blur: float = 0.0
    noise: float = 0.0
    channel_gains: tuple[float, ...] = (1.0, 1.0, 1.0)
    channel_order: tuple[int, ...] = (0, 1, 2)
    white_balance: bool = False
    contrast: float = 1.0
    equalise: bool = False
    sharpness: float = 1.0
    erase_xyxy: tuple[int, int, int, int] | None = None
    h264_qp: int | None = None


@dataclass(frozen=True)
class Plan:
    background: Stock
    flip_background: bool
    ship: Stock | None
    pose: Pose | None
    match_light: float
    plumes: tuple[Plume, ...]
    effects: Effects


def draw_plan(sources: Sources, settings: Settings, seed: int, index: int) -> Plan:
    rng = np.random.default_rng([seed, index])
    host = int(rng.integers(len(sources.backgrounds)))
    background = sources.backgrounds[host]
    ship = pose = None
    if sources.ships:
        burning = _chance(rng, settings.burning)
        choices = (sources.burning if burning else sources.sound) or sources.burning or sources.sound
        host = int(rng.integers(len(choices)))
        ship = sources.ships[choices[host]]
        pose = _draw_pose(rng, sources, settings, ship, background)
    plumes: tuple[Plume, ...] = ()
    if not (ship and ship.kinds) and _chance(rng, settings.ignite):
        plumes = _draw_plumes(rng, settings, _lenders(sources, host))
    effects = _draw_effects(rng, settings, background)
    return Plan(background, _chance(rng, settings.flip), ship, pose, settings.match_light, plumes, effects)


def _chance(rng: Generator, share: float) -> bool:
    return rng.random() < share


def _between(rng: Generator, low: float, high: float) -> float:
    """Rounded, so that the record holds exactly the value that was used."""
    return round(low + (high - low) * rng.random(), 4)


def _within(rng: Generator, span: Span) -> float:
    return _between(rng, span.low, span.high)


def _draw_pose(rng: Generator, sources: Sources, settings: Settings, ship: Stock, background: Stock) -> Pose:
    layer = sources.layer(ship.file)
    width, height = background.size_wh
    angle = round(_within(rng, settings.rotation) + _between(rng, -settings.roll, settings.roll), 4)
    pose = Pose(1, angle, _chance(rng, settings.flip), _chance(rng, settings.flip_vertical))
    across, down = pose.extent_wh(layer)
    share = _within(rng, settings.scale)
    scale = round(share * min(width / across, height / down), 5)
    x = _between(rng, 0, width - across * scale)
    # Larger ships are nearer, so they lie further below the horizon.
    horizon = background.horizon if settings.horizon is None else settings.horizon
    nearest = max(0.98, horizon)
    farthest = min(max(horizon + 0.03 + 0.25 * share * (1 - horizon), down * scale / height), nearest)
    y = _between(rng, farthest, nearest) * height - down * scale
    return replace(
        pose,
        scale=scale,
        x=round(x) if settings.x is None else settings.x,
        y=round(y) if settings.y is None else settings.y,
    )


def _lenders(sources: Sources, host: int) -> list[list[Stock]]:
    """The real fires that this ship or background may borrow from.

    If every host met every fire, `split` could not part any two blends without one flame on both sides.
    """
    groups = min(len(sources.fires), len(sources.sound or sources.backgrounds))
    return sources.fires[host % groups :: groups] if groups else []


def _draw_plumes(rng: Generator, settings: Settings, lenders: list[list[Stock]]) -> tuple[Plume, ...]:
    kinds = ((FIRE,), (SMOKE,), (SMOKE, FIRE))[rng.integers(3)]
    lender = lenders[rng.integers(len(lenders))] if lenders and not _chance(rng, settings.simulated) else []
    place = _between(rng, 0.1, 0.9), _between(rng, 0, 1)
    # Even in the logarithm, because the small ones are those a detector misses.
    flame = math.exp(_between(rng, math.log(settings.flame_size.low), math.log(settings.flame_size.high)))
    plumes = []
    for kind in kinds:
        real = [stock for stock in lender if stock.kinds == (kind,)]
        height = flame if kind == FIRE else min(0.1 + flame * _between(rng, 1.5, 3), 0.9)
        opacity = _between(rng, 0.9, 1) if kind == FIRE else _between(rng, 0.5, 0.9)
        chosen = real[rng.integers(len(real))] if real else None
        plumes.append(Plume(kind, chosen, _seed(rng), place, round(height, 4), opacity, _chance(rng, 0.5)))
    return tuple(plumes)


def _seed(rng: Generator) -> int:
    return int(rng.integers(2**31))


def _draw_effects(rng: Generator, settings: Settings, background: Stock) -> Effects:
    def sometimes(share: float, low: float, high: float) -> float:
        return _between(rng, low, high) if _chance(rng, share) else 0.0

    width, height = background.size_wh
    night_level = sometimes(settings.night, 25, 50)  # the background's mean, so that dusk does not turn black
    across = min(round(_within(rng, settings.erase_width)), width)
    down = min(round(_within(rng, settings.erase_height)), height)
    x, y = int(rng.integers(width - across + 1)), int(rng.integers(height - down + 1))
    return Effects(
        seed=_seed(rng),
        daylight=round(min(night_level / (sum(background.light) / 3 + 1), 0.9), 4) if night_level else 1.0,
        infrared=_chance(rng, settings.infrared),
        haze=sometimes(settings.haze, 0.15, 0.5),
        rain=sometimes(settings.rain, 0.3, 1),
        blur=_within(rng, settings.blur),
        noise=_within(rng, settings.noise),
        channel_gains=tuple(_between(rng, 1 - settings.colour, 1 + settings.colour) for _ in range(3)),
        channel_order=_CHANNEL_ORDERS[rng.integers(5)] if _chance(rng, settings.swap_channels) else (0, 1, 2),
        white_balance=settings.white_balance,
        contrast=_within(rng, settings.contrast),
        equalise=settings.equalise,
        sharpness=_within(rng, settings.sharpness),
        erase_xyxy=(x, y, x + across, y + down) if settings.erase else None,
        h264_qp=round(sometimes(settings.compression, 29, 39)) or None,
    )
