"""Frames per second of anything that takes a batch of pictures."""

import time
from collections.abc import Callable, Sequence
from statistics import median

from monitor.boxes import Rgb

INPUT_WH, FRAME_WH = (640, 384), (640, 360)


def fps(detect: Callable[[Sequence[Rgb]], object], pictures: Sequence[Rgb], batch: int, laps: int) -> float:
    def lap_s() -> float:
        started_s = time.perf_counter()
        for start in range(0, len(pictures), batch):
            detect(pictures[start : start + batch])
        return time.perf_counter() - started_s

    detect(pictures[:batch])
    return len(pictures) / median(lap_s() for _ in range(laps))
