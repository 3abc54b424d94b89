"""Weather, and what a CCTV camera makes of a scene."""

from fractions import Fraction

import av
import cv2
import numpy as np
from numpy.random import Generator

from augment.blending.layers import Patch, Pixels

_FIRELIGHT = np.array([70, 32, 8], np.float32)


def monochrome(rgb: Pixels) -> Pixels:
    return cv2.cvtColor(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def add_glow(rgb: Pixels, flame: Patch) -> None:
    """The light that a flame throws around itself in the dark."""
    height, width = flame.pixels.shape
    reach = max(width, height)
    x, y = flame.x + width // 2, flame.y + height // 2
    left, top = max(x - reach, 0), max(y - reach, 0)
    area = rgb[top : y + reach, left : x + reach]
    across, down = (
        np.exp(-4.5 * ((np.arange(start, start + length, dtype=np.float32) - middle) / reach) ** 2)
        for start, length, middle in ((left, area.shape[1], x), (top, area.shape[0], y))
    )
    cv2.add(area, (np.outer(down, across)[..., None] * _FIRELIGHT).astype(np.uint8), dst=area)


def add_haze(rgb: Pixels, density: float, horizon: float) -> Pixels:
    """Airlight, thickest in the distance and thinning over the near water."""
    height, width = rgb.shape[:2]
    mean = np.array(cv2.mean(rgb)[:3])
    airlight = np.minimum((0.3 * mean + 0.7 * mean.mean()) * 1.5 + 10, 235)
    veil = density * np.interp(np.linspace(0, 1, height), (horizon, 1.001), (1, 0.55))[:, None, None]
    clear, light = (
        cv2.repeat(np.rint(column).astype(np.uint8), 1, width)
        for column in ((1 - veil) * (255, 255, 255), veil * airlight)
    )
    return cv2.add(cv2.multiply(rgb, clear, scale=1 / 255), light)


def add_rain(rgb: Pixels, strength: float, rng: Generator) -> Pixels:
    height, width = rgb.shape[:2]
    streaks = np.zeros((height, width), np.uint8)
    fall = np.array([rng.uniform(-0.35, 0.35), 1]) * max(width, height) / 40
    for brightness in (25, 45, 70):
        starts = rng.uniform((-10, -10), (width, height), (round(220 * strength), 2))
        ends = starts + fall * rng.uniform(0.5, 1.4, (len(starts), 1))
        cv2.polylines(streaks, list(np.stack([starts, ends], 1).astype(np.int32)), False, (brightness,), 1, cv2.LINE_AA)
    lit = min(0.3 + sum(cv2.mean(rgb)) / 500, 1)
    return cv2.addWeighted(
        rgb, 1 - 0.15 * strength, cv2.cvtColor(streaks, cv2.COLOR_GRAY2RGB), lit, 10 * strength * lit
    )


def compress(rgb: Pixels, qp: int) -> Pixels:
    """The picture as a keyframe of a starved H.264 stream."""
    height, width = rgb.shape[:2]
    even = cv2.copyMakeBorder(rgb, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    frame = av.VideoFrame.from_ndarray(cv2.cvtColor(even, cv2.COLOR_RGB2YUV_I420).astype(np.uint8), "yuv420p")
    encoder, decoder = av.CodecContext.create("libx264", "w"), av.CodecContext.create("h264", "r")
    encoder.width, encoder.height, encoder.pix_fmt = frame.width, frame.height, "yuv420p"
    encoder.time_base = Fraction(1, 25)
    encoder.options = {"qp": str(qp), "preset": "superfast", "tune": "zerolatency"}
    encoder.thread_count = decoder.thread_count = 1  # the bytes must not depend on the number of cores
    packets = [*encoder.encode(frame), *encoder.encode(None), None]
    (decoded,) = (picture for packet in packets for picture in decoder.decode(packet))
    return np.ascontiguousarray(cv2.cvtColor(decoded.to_ndarray(), cv2.COLOR_YUV2RGB_I420)[:height, :width])
