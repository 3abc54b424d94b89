"""A view as it looks when something is wrong with the camera, and when it only seems so."""

from collections.abc import Callable, Iterator

import cv2
import numpy as np
from numpy.typing import ArrayLike

from benchmarks.rig.footage import held_at_sea, with_noise
from monitor.boxes import Rgb

# Each view's fault.
SPOILED = {
    "frozen": "frozen",
    "covered": "covered",
    "unlit": "too_dark",
    "sun": "glare",
    "defocused": "blurred",
    "salted": "blurred",
}
HEALTHY = ("still room", "rolling", "lit deck at night")


def view(name: str, rgb: Rgb, seconds: float, fps: float) -> Iterator[Rgb]:
    """With sensor noise and the camera's clock, which goes on ticking whatever the picture does."""
    count = round(seconds * fps)
    if name == "rolling":
        pictures = held_at_sea(rgb, seconds, fps)
    elif name == "frozen":
        pictures = iter([next(with_noise([rgb], sigma=2))] * count)
    else:
        scene, rng = _seen_through(name, rgb), np.random.default_rng(0)
        noise = rng.normal(0, 1.5, np.add(rgb.shape, (256, 256, 0))).round().astype(np.int8)
        fields = (noise[y : y + rgb.shape[0], x : x + rgb.shape[1]] for y, x in rng.integers(256, size=(count, 2)))
        pictures = (np.asarray(cv2.add(scene, field, dtype=cv2.CV_8U), np.uint8) for field in fields)
    for number, picture in enumerate(pictures):
        stamped = picture.copy()
        cv2.putText(stamped, f"10:15:{number / fps:05.2f}", (400, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255,) * 3, 2)
        yield stamped


def _seen_through(name: str, rgb: Rgb) -> Rgb:
    height, width = rgb.shape[:2]
    rows, columns = np.mgrid[:height, :width] / width
    pool_of_light = np.exp(-((columns - 0.25) ** 2 + (rows - 0.35) ** 2) / 0.02)[..., None]
    scenes: dict[str, Callable[[], ArrayLike]] = {
        "still room": lambda: rgb,
        "covered": lambda: 70 + 30 * np.repeat(columns[..., None], 3, axis=2),
        "unlit": lambda: rgb * 0.06,
        "sun": lambda: rgb * 1.5 + 150,
        "defocused": lambda: cv2.GaussianBlur(rgb, (0, 0), width / 100),
        "salted": lambda: 0.4 * cv2.GaussianBlur(rgb, (0, 0), width / 130) + 110,
        "lit deck at night": lambda: rgb * (0.03 + pool_of_light),
    }
    return np.asarray(np.clip(scenes[name](), 0, 255), np.uint8)
