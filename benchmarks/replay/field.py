"""What fools such systems at sea, and what they miss, staged on real footage."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from benchmarks.replay.studio import FPS, Shot, Studio
from benchmarks.rig.footage import with_noise
from monitor.boxes import Box, Rgb
from monitor.pictures import find_pictures, read_rgb
from monitor.scaling import resize

_Effect = Callable[[Rgb, float], ArrayLike]  # of a picture and its time

_SIZE_WH = (640, 360)
_ROWS, _COLUMNS = np.mgrid[: _SIZE_WH[1], : _SIZE_WH[0]].astype(np.float32)
_AMBER = np.array([255, 150, 30], np.float32)


def field_cases(studio: Studio) -> Iterator[Shot]:
    def staged(name: str, seconds: float, effect: _Effect) -> Iterator[Rgb]:
        return _over_time(studio.looped(name, seconds, _SIZE_WH), effect)

    quiet: dict[str, tuple[str, float, _Effect]] = {
        "beacon": ("none-dock", 60, _beacon),
        "television": ("none-room-people", 60, partial(_television, list(studio.looped("none-vegas", 10, (160, 90))))),
        "fog": ("none-car-park", 300, lambda rgb, t: rgb + (185.0 - rgb) * min(t / 240, 0.9)),
        "lights-off-and-on": ("none-dock", 60, lambda rgb, t: rgb * (0.12 if t % 20 > 10 else 1)),
        "switch-to-infrared": ("none-avenue", 60, lambda rgb, t: grey(rgb) * 1.3 if t % 30 > 15 else rgb),
    }
    burning: dict[str, tuple[str, float, _Effect]] = {
        "fills-the-view": ("fire-bonfire", 12, lambda rgb, t: resize(Box(0.3, 0.3, 0.7, 0.7).cut_from(rgb), _SIZE_WH)),
        "blown-out": ("fire-toy-house", 12, lambda rgb, t: rgb * 2.0 + rgb.max(axis=2, keepdims=True) * 1.0),
        "beside-a-lamp": ("fire-backyard", 12, lambda rgb, t: rgb + _glow(250, 170, 14) * 2 * _AMBER),
    }
    yield from (Shot(name, "none", partial(staged, *recipe)) for name, recipe in quiet.items())
    yield from (Shot(name, "fire", partial(staged, *recipe)) for name, recipe in burning.items())
    for name, picture in zip(("sun-glitter", "cloud"), _sunset_and_cloud(studio), strict=True):
        yield Shot(name, "none", partial(_over_time, [picture] * 60 * FPS, _glitter if "sun" in name else _drift))

    def destroyed() -> Iterator[Rgb]:
        seen = chain(studio.looped("none-dock", 5, _SIZE_WH), studio.looped("fire-toy-house", 1.5, _SIZE_WH))
        return chain(seen, [np.zeros((*_SIZE_WH[::-1], 3), np.uint8)] * 6 * FPS)

    yield Shot("destroys-its-camera", "fire", destroyed, onset_s=5)


def grey(rgb: Rgb) -> Rgb:
    return np.asarray(cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB))


def _over_time(pictures: Iterable[Rgb], effect: _Effect) -> Iterator[Rgb]:
    changed = (np.clip(effect(rgb, number / FPS), 0, 255).astype(np.uint8) for number, rgb in enumerate(pictures))
    return with_noise(changed, sigma=2)


def _glow(x: float, y: float, radius_px: float) -> NDArray[np.float32]:
    return np.asarray(np.exp(-((_COLUMNS - x) ** 2 + (_ROWS - y) ** 2) / radius_px**2)[..., None])


def _beacon(rgb: Rgb, time_s: float) -> ArrayLike:
    """It flashes as it faces the camera, and its beam sweeps the wall behind."""
    angle = math.tau * 1.3 * time_s
    lamp = _glow(420, 110, 13) * (0.9 + 2.5 * max(math.cos(angle), 0) ** 4)
    return rgb * 0.45 + (lamp + 0.5 * _glow(420 + 70 * math.sin(angle), 115, 38)) * _AMBER


def _television(programme: list[Rgb], rgb: Rgb, time_s: float) -> ArrayLike:
    shown = rgb.copy()
    shown[40:130, 420:580] = programme[round(time_s * FPS) % len(programme)]
    return shown


def _sunset_and_cloud(studio: Studio) -> tuple[Rgb, Rgb]:
    """Of the seas, which the network has trained on: the most orange, and the one with the most contrast in its sky."""
    seas = [resize(read_rgb(path), _SIZE_WH) for path in find_pictures(studio.data / "augment/seas")]
    warmth = [float(rgb[..., 0].mean() - rgb[..., 2].mean()) for rgb in seas]
    cool = [rgb for rgb, warm in zip(seas, warmth, strict=True) if warm < 0]
    return seas[int(np.argmax(warmth))], max(cool, key=lambda rgb: float(rgb[:150].std()))


def _glitter(rgb: Rgb, time_s: float) -> ArrayLike:
    """The brighter the water, the more it sparkles."""
    ripples = np.random.default_rng(round(time_s * FPS)).standard_normal((120, 64), np.float32)
    on_water = (_ROWS > 200) * (rgb[..., 0] / 255) ** 3
    return np.asarray(rgb * (1 + 0.45 * cv2.resize(ripples, _SIZE_WH) * on_water)[..., None])


def _drift(rgb: Rgb, time_s: float) -> ArrayLike:
    """The sky moves with the wind, higher parts faster, and so changes shape."""
    shift = 3 * time_s * np.clip(1 - _ROWS / 190, 0, 1)
    return cv2.remap(rgb, (_COLUMNS - shift).astype(np.float32), _ROWS, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
