"""Real flames, and scenes without any, shrunk into 1080p pictures."""

import csv
from collections.abc import Iterator
from functools import partial
from itertools import chain, cycle, repeat

import cv2
import numpy as np

from benchmarks.replay.studio import FPS, Shot, Studio
from benchmarks.rig.footage import with_noise
from monitor.boxes import Box, Rgb
from monitor.engine.engine import Engine

_SCENES = ("none-dock", "none-room-people", "none-car-park", "none-avenue")
_SIZE_WH = (1920, 1080)
_ONSET_S, _BURNING_S = 3.0, 13.0
_DISTANT_S = 45.0
_SURROUNDINGS = 1.8  # times the flame's box; it fades into the scene


def flames(studio: Studio, engine: Engine) -> dict[str, Box]:
    """Where the flame is in each fire clip from a fixed camera: the median of the model's best boxes."""
    rows = csv.DictReader((studio.data / "clips/index.csv").read_text().splitlines())
    places = {}
    for name in (row["file"][:-4] for row in rows if (row["truth"], row["camera"]) == ("fire", "fixed")):
        found = engine.detect(
            list(studio.looped(name, _BURNING_S))[::FPS], engine.manifest.thresholds["fire"].detection
        )
        boxes = [box for each in found for box in [box for kind, _, box in each if kind == "fire"][:1]]
        if len(boxes) > len(found) / 2:
            places[name] = Box(*np.median(boxes, axis=0).tolist())
    return places


def small_flames(studio: Studio, places: dict[str, Box], share: float) -> Iterator[Shot]:
    """`share` is the flame's width as a part of the picture's."""
    for seed, ((name, place), scene) in enumerate(zip(places.items(), cycle(_SCENES))):
        pictures = partial(_shrunk, studio, name, place, scene, share, seed)
        yield Shot(name, "fire", pictures, _ONSET_S, encoding={"options": {"b": "2M"}})


def distant_scenes(studio: Studio) -> Iterator[Shot]:
    """Nine or 25 clips to a picture, so that their lamps and headlights are as small as those flames."""
    names = [clip.path.stem for clip in studio.clips("none")]
    for side, first in ((3, 0), (3, 9), (3, 17), (5, 0)):
        yield Shot(f"{side}x{side}-from-{first}", "none", partial(_side_by_side, studio, names[first:], side))


def _side_by_side(studio: Studio, names: list[str], side: int) -> Iterator[Rgb]:
    size_wh = (_SIZE_WH[0] // side, _SIZE_WH[1] // side)
    for cells in zip(*(studio.looped(name, _DISTANT_S, size_wh) for name in names[: side**2]), strict=True):
        yield np.vstack([np.hstack(cells[row : row + side]) for row in range(0, len(cells), side)])


def _shrunk(studio: Studio, name: str, place: Box, scene: str, share: float, seed: int) -> Iterator[Rgb]:
    left, top = (np.random.default_rng(seed).uniform(0.15, 0.75, 2) * _SIZE_WH).astype(int)
    burning = chain(repeat(None, round(_ONSET_S * FPS)), studio.looped(name, _BURNING_S))

    def pasted(background: Rgb, fire: Rgb | None) -> Rgb:
        if fire is None:
            return background
        height, width = fire.shape[:2]
        centre = ((place.x0 + place.x1) / 2 * width, (place.y0 + place.y1) / 2 * height)
        around = (round(place.width * width * _SURROUNDINGS), round(place.height * height * _SURROUNDINGS))
        scale = share * _SIZE_WH[0] / (place.width * width)
        patch = cv2.resize(
            cv2.getRectSubPix(fire, around, centre), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA
        )
        down, across = (np.clip(2.5 * (1 - np.abs(np.linspace(-1, 1, side))), 0, 1) for side in patch.shape[:2])
        picture = background.copy()
        area = picture[top : top + patch.shape[0], left : left + patch.shape[1]]
        alpha = np.outer(down, across)[: len(area), :, None]
        area[:] = area * (1 - alpha) + patch[: len(area)] * alpha
        return picture

    return with_noise(map(pasted, studio.looped(scene, _ONSET_S + _BURNING_S, _SIZE_WH), burning), sigma=2)
