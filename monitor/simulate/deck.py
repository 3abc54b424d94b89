"""A drawn view of a container ship's deck, with a rolling horizon and perhaps a fire."""

import math

import cv2
import numpy as np

from monitor.boxes import Kind, Rgb
from monitor.simulate.plumes import Flame, Smoke

SIZE_WH = (640, 360)
_CONTAINER_RGB = ((38, 78, 130), (120, 124, 128), (34, 100, 84), (190, 190, 184), (112, 46, 40))
_GROWTH_S = 2.0


class DeckScene:
    def __init__(self, seed: int = 0, burning: Kind | None = None, onset_s: float = 4.0) -> None:
        self._burning, self._onset_s = burning, onset_s
        self._plume = Smoke(seed, grey=45) if burning == "smoke" else Flame(seed)
        rng = np.random.default_rng(seed)
        self._outside, self._deck = _sea_and_sky(rng), _deck(rng)
        self._deck_mask = np.asarray(self._deck.any(axis=2), np.uint8)

    def picture(self, time_s: float) -> Rgb:
        roll = cv2.getRotationMatrix2D((320, 130), 2.5 * math.sin(time_s * 0.6), 1.1)
        view = np.asarray(cv2.warpAffine(self._outside, roll, SIZE_WH, borderMode=cv2.BORDER_REFLECT), np.uint8)
        cv2.copyTo(self._deck, self._deck_mask, view)
        if self._burning and time_s > self._onset_s:
            grown = min(1.0, 0.3 + (time_s - self._onset_s) / _GROWTH_S)
            half, tall = (round(side * grown) for side in ((120, 280) if self._burning == "smoke" else (65, 150)))
            self._plume.draw(view, (330 - half, 300 - tall, 330 + half, 300), time_s)
        cv2.putText(view, "SIMULATED", (10, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (255, 255, 255), 1, cv2.LINE_AA)
        return view


def _sea_and_sky(rng: np.random.Generator) -> Rgb:
    width, height = SIZE_WH
    rows = (0, 129, 131, height)
    colours = ((110, 155, 210), (200, 215, 230), (70, 105, 135), (25, 60, 90))
    column = np.stack([np.interp(np.arange(height), rows, channel) for channel in zip(*colours, strict=True)], axis=1)
    waves = cv2.resize(rng.normal(0, 7, (height // 2, width // 12)), SIZE_WH) * (np.arange(height) > 131)[:, None]
    return np.asarray(np.clip(column[:, None] + waves[..., None], 0, 255), np.uint8)


def _deck(rng: np.random.Generator) -> Rgb:
    """The ship's own structure; black is transparent."""
    width, height = SIZE_WH
    deck = np.zeros((height, width, 3), np.uint8)
    cv2.fillPoly(
        deck, [np.array([(0, height), (0, 260), (200, 205), (440, 205), (width, 260), (width, height)])], (78, 96, 88)
    )
    for x in range(200, 441, 20):
        cv2.line(deck, (x, 205), (x, 185), (215, 215, 210), 1)
        cv2.line(deck, (x, 206), (320 + (x - 320) * 4, height), (66, 82, 76), 1)
    for y in (185, 195):
        cv2.line(deck, (200, y), (440, y), (215, 215, 210), 1)
    for left in (10, 105, 450, 545):
        for level in range(rng.integers(2, 5)):
            colour = _CONTAINER_RGB[rng.integers(len(_CONTAINER_RGB))]
            top = 250 - 42 * level
            cv2.rectangle(deck, (left, top), (left + 88, top + 40), colour, cv2.FILLED)
            for x in range(left + 4, left + 88, 6):
                cv2.line(deck, (x, top + 3), (x, top + 37), [value * 0.75 for value in colour], 1)
    return deck
