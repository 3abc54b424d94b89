"""The real footage at hand, and the folder in which what is made from it is kept."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.rig.footage import encode, frame_rate, frames
from monitor.boxes import Rgb
from training.evaluation.clips import Clip, read_clips

FPS = 10


@dataclass(frozen=True)
class Shot:
    """A clip yet to be made."""

    name: str
    truth: str
    pictures: Callable[[], Iterable[Rgb]]
    onset_s: float = 0.0
    fps: float = FPS
    encoding: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Studio:
    data: Path  # holds clips/ with index.csv, stills/ and augment/
    work: Path

    def clips(self, truth: str | None = None) -> list[Clip]:
        return [clip for clip in read_clips(self.data / "clips") if truth in (None, clip.truth)]

    def looped(
        self, name: str, seconds: float, size_wh: tuple[int, int] | None = None, fps: float = FPS
    ) -> Iterator[Rgb]:
        """A clip round and round."""
        path = self.data / "clips" / f"{name}.mp4"
        rate = frame_rate(path)
        kept = [
            rgb
            for number, rgb in enumerate(islice(frames(path, size_wh), round(seconds * rate)))
            for _ in range(int((number + 1) * fps / rate) - int(number * fps / rate))
        ]
        return islice(cycle(kept), round(seconds * fps))

    def make(self, folder: str, shots: Iterable[Shot]) -> list[Clip]:
        (self.work / folder).mkdir(parents=True, exist_ok=True)

        def make_one(shot: Shot) -> Clip:
            path = self.work / folder / f"{shot.name}.mp4"
            if not path.exists():
                encode(path, shot.pictures(), shot.fps, **shot.encoding)
            return Clip(path, shot.truth, shot.onset_s)

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            return list(pool.map(make_one, shots))


def remake(clip: Clip, change: Callable[[Rgb], Rgb] = np.asarray, **encoding: Any) -> Shot:
    shot = Shot(clip.path.stem, clip.truth, lambda: map(change, frames(clip.path)), clip.onset_s)
    return replace(shot, fps=frame_rate(clip.path), encoding=encoding)
