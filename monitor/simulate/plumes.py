"""A flame and a column of smoke, drawn from scrolling noise as a function of time."""

from abc import ABC, abstractmethod
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Field = NDArray[np.floating[Any]]  # float32 in fact; numpy's stubs widen it in arithmetic
Box = tuple[int, int, int, int]

_TEXTURE_PX = 256
_MAX_RENDER_PX = 192  # plumes are soft, so a large one is drawn small and enlarged
_VISIBLE_ALPHA = 0.25
_HEAT = (0.0, 0.15, 0.35, 0.6, 0.85, 1.2)
_HEAT_RGB = ((150, 35, 5), (225, 80, 12), (252, 140, 28), (255, 200, 70), (255, 240, 150), (255, 255, 235))


@cache
def _turbulence() -> Field:
    """Tileable noise of unit variance with a power-law spectrum."""
    frequency = np.fft.fftfreq(_TEXTURE_PX) * _TEXTURE_PX
    radius = np.hypot(*np.meshgrid(frequency, frequency))
    white = np.random.default_rng(0).standard_normal(radius.shape)
    noise = np.fft.ifft2(np.fft.fft2(white) * (radius > 2) / (6 + radius) ** 2.1).real
    return np.asarray(noise / noise.std(), np.float32)


class Plume(ABC):
    """Something that rises from a point. The same seed and time give the same pixels."""

    def __init__(self, seed: int = 0) -> None:
        self._rng = np.random.default_rng(seed)
        self._offsets = self._rng.uniform(0, 1, (3, 2)).tolist()
        self._lean = float(self._rng.uniform(-0.3, 0.3))

    def draw(self, rgb: NDArray[np.uint8], xyxy: Box, time_s: float, opacity: float = 1.0) -> Box | None:
        """Paint into `rgb` inside `xyxy`; return the tight box of what is visible, if anything is."""
        x0, y0, x1, y1 = xyxy
        left, top = max(x0, 0), max(y0, 0)
        right, bottom = min(x1, rgb.shape[1]), min(y1, rgb.shape[0])
        if right <= left or bottom <= top:
            return None
        across = np.linspace(-1, 1, min(x1 - x0, _MAX_RENDER_PX), dtype=np.float32)
        up = np.linspace(1, 0, min(y1 - y0, _MAX_RENDER_PX), dtype=np.float32)
        u, v = np.meshgrid(across, up)
        colour, alpha = self._render(u, v, time_s)
        border = np.clip(np.minimum((1 - np.abs(u)) * 6, np.minimum(v * 25, (1 - v) * 6)), 0, 1)
        layer = np.dstack([colour, alpha * border * opacity]).astype(np.float32)
        shown = cv2.resize(layer, (x1 - x0, y1 - y0))[top - y0 : bottom - y0, left - x0 : right - x0]
        area = rgb[top:bottom, left:right]
        area[:] = np.clip(area + (shown[..., :3] - area) * shown[..., 3:], 0, 255)
        x, y, width, height = cv2.boundingRect((shown[..., 3] > _VISIBLE_ALPHA).astype(np.uint8))
        return (left + x, top + y, left + x + width, top + y + height) if width else None

    def _noise(self, layer: int, x: Field, y: Field, scroll: float) -> Field:
        dx, dy = self._offsets[layer]
        # The scroll wraps in double precision, so the noise stays sharp however large the time.
        columns, rows = (x + dx) * _TEXTURE_PX, (y + (dy - scroll) % 1) * _TEXTURE_PX
        sampled = cv2.remap(_turbulence(), columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        return np.asarray(sampled, np.float32)

    @abstractmethod
    def _render(self, u: Field, v: Field, time_s: float) -> tuple[Field, Field]:
        """Colour and alpha at `u` (-1 to 1 across) and `v` (0 at the base, 1 at the top)."""


class Flame(Plume):
    """Tongues of flame that flicker a few times a second."""

    def __init__(self, seed: int = 0) -> None:
        super().__init__(seed)
        self._intensity = float(self._rng.uniform(0.8, 1.35))
        self._grain = float(self._rng.uniform(0.12, 0.22))

    def _render(self, u: Field, v: Field, time_s: float) -> tuple[Field, Field]:
        sway = self._noise(0, u * 0.08, v * 0.2, time_s * 0.31)
        x = u - self._lean * v + sway * (0.04 + 0.16 * v)
        tongues = self._noise(1, x * self._grain, v * self._grain, time_s * 0.37)
        body = 1 - (x / (0.8 - 0.4 * v)) ** 2 - 1.25 * v - 0.6 * np.exp(-v * 18)
        heat = (body + tongues * (0.14 + 0.24 * v)) * self._intensity
        colour = np.dstack([np.interp(heat, _HEAT, channel) for channel in zip(*_HEAT_RGB, strict=True)])
        return colour.astype(np.float32), np.clip(heat * 4 + 0.3, 0, 1)


class Smoke(Plume):
    """A billowing column that widens as it rises. `grey` runs from 0 (soot) to 255 (white)."""

    def __init__(self, seed: int = 0, grey: float = 60) -> None:
        super().__init__(seed)
        self._grey = grey

    def _render(self, u: Field, v: Field, time_s: float) -> tuple[Field, Field]:
        x = u - self._lean * (v - 0.5) + self._noise(0, u * 0.1, v * 0.3, time_s * 0.04) * (0.03 + 0.09 * v)
        billows = self._noise(1, x * 0.17, v * 0.42, time_s * 0.075)
        lit_from_above = billows - self._noise(1, x * 0.17 + 0.006, v * 0.42 + 0.014, time_s * 0.075)
        density = 1 - (x / (0.16 + 0.62 * v)) ** 2 - 0.55 * v**2 + 0.27 * billows
        shade = self._grey + 25 * v + 15 * lit_from_above + 9 * self._noise(2, x * 0.1, v * 0.2, time_s * 0.05)
        return np.dstack([shade, shade, shade + 3]), 1 - np.exp(-2.8 * np.clip(density, 0, None))
