"""Video as cameras send it, made from clips and still pictures."""

import math
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from itertools import chain, repeat
from pathlib import Path

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from monitor.boxes import Rgb

_NOISE_PATTERNS = 7


def encode(
    path: Path,
    pictures: Iterable[Rgb],
    fps: float,
    codec: str = "libx264",
    keyframe_s: float = 2.0,
    b_frames: int = 0,
    options: Mapping[str, str] | None = None,
    params: str = "",
) -> Path:
    """`options` go to FFmpeg and `params` to x264 or x265."""
    first = next(rest := iter(pictures))
    group = max(1, round(keyframe_s * fps))
    fixed = f"keyint={group}:min-keyint={group}:scenecut=0:bframes={b_frames}:b-adapt=0:{params}".rstrip(":")
    settings = {
        "libx264": {"preset": "superfast", "x264-params": fixed},
        "libx265": {"preset": "ultrafast", "x265-params": f"log-level=none:{fixed}"},
    }.get(codec, {})
    partial = path.with_stem(f"{path.stem}.partial")
    with av.open(partial, "w") as container:
        stream = container.add_stream(codec, Fraction(fps).limit_denominator(1001), settings | dict(options or {}))
        assert isinstance(stream, av.VideoStream)
        stream.height, stream.width = (side // 2 * 2 for side in first.shape[:2])
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for picture in chain([first], rest):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode(None))
    return partial.replace(path)


def frames(clip: Path, size_wh: tuple[int, int] | None = None) -> Iterator[Rgb]:
    width, height = size_wh or (None, None)
    with av.open(clip) as container:
        for frame in container.decode(video=0):
            yield np.asarray(frame.to_ndarray(format="rgb24", width=width, height=height), np.uint8)


def frame_rate(clip: Path) -> float:
    with av.open(clip) as container:
        return float(container.streams.video[0].average_rate or 25)


def with_noise(pictures: Iterable[Rgb], sigma: float, seed: int = 0) -> Iterator[Rgb]:
    """Sensor noise, from a few patterns in random order: drawing each frame's afresh would take most of the time."""
    rng = np.random.default_rng(seed)
    patterns: list[NDArray[np.int8]] = []
    for picture in pictures:
        if len(patterns) < _NOISE_PATTERNS:
            patterns.append(rng.normal(0, sigma, picture.shape).round().astype(np.int8))
        yield np.asarray(cv2.add(picture, patterns[rng.integers(len(patterns))], dtype=cv2.CV_8U), np.uint8)


def held_at_sea(picture: Rgb, seconds: float, fps: float, seed: int = 0) -> Iterator[Rgb]:
    return at_sea(repeat(picture, round(seconds * fps)), fps, seed)


def at_sea(pictures: Iterable[Rgb], fps: float, seed: int = 0) -> Iterator[Rgb]:
    """A scene as a ship's camera sees it: roll and pitch, vibration, hunting exposure and noise."""
    rng = np.random.default_rng(seed)
    roll_s, pitch_s, exposure_s = rng.uniform((7, 5, 4), (14, 9, 15))

    def moving() -> Iterator[Rgb]:
        step = 1.0
        for number, picture in enumerate(pictures):
            time_s, (height, width) = number / fps, picture.shape[:2]
            if rng.random() < 0.1 / fps:  # the iris jumps about every ten seconds
                step = rng.uniform(0.75, 1.25)
            roll_deg = 4 * math.sin(math.tau * time_s / roll_s) + rng.normal(0, 0.1)
            motion = np.asarray(cv2.getRotationMatrix2D((width / 2, height / 2), roll_deg, 1.1), np.float64)
            motion[:, 2] += rng.normal(0, 0.003 * width, 2)
            motion[1, 2] += 0.02 * height * math.sin(math.tau * time_s / pitch_s)
            moved = cv2.warpAffine(picture, motion, (width, height), borderMode=cv2.BORDER_REFLECT)
            gain = step * (1 + 0.15 * math.sin(math.tau * time_s / exposure_s))
            yield np.asarray(cv2.convertScaleAbs(moved, alpha=gain), np.uint8)

    return with_noise(moving(), sigma=4, seed=seed)
