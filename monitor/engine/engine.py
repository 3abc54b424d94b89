"""Pre- and post-processing around any back end."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray

from monitor.boxes import Box, Detection, Rgb
from monitor.engine.backend import Backend
from monitor.scaling import resize

if TYPE_CHECKING:  # the engine also runs on GPU hosts that lack pydantic
    from monitor.engine.model_file import Manifest

Detect = Callable[[Sequence[Rgb]], list[list[Detection]]]

_PADDING_GREY = 114  # as in training
_SAME_OBJECT_IOU = 0.5
_MAX_PER_KIND = 50


class Engine:
    def __init__(self, manifest: "Manifest", backend: Backend) -> None:
        self.manifest, self.backend = manifest, backend

    def warm_up(self) -> None:
        self.backend.warm_up(self.manifest.input_sizes_wh)

    def detect(self, pictures: Sequence[Rgb], min_score: float | None = None) -> list[list[Detection]]:
        """Each picture's detections, best first, down to `min_score` or else to the candidate thresholds."""
        by_size: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
        for index, picture in enumerate(pictures):
            by_size[input_size_for(picture, self.manifest.input_sizes_wh)].append(index)
        found: list[list[Detection]] = [[] for _ in pictures]
        for (width, height), indices in by_size.items():
            batch = np.empty((len(indices), height, width, 3), np.uint8)
            places = [_paint(pictures[index], canvas) for index, canvas in zip(indices, batch, strict=True)]
            outputs = self.backend.run(batch)
            if not np.isfinite(outputs).all():
                raise RuntimeError(f"{self.backend.name} gave scores that are not numbers")
            for index, output, place in zip(indices, outputs, places, strict=True):
                found[index] = self._detections(output, place, min_score)
        return found

    def _detections(self, output: NDArray[np.float32], place_px: Box, min_score: float | None) -> list[Detection]:
        origin, extent = place_px[:2] * 2, (place_px.width, place_px.height) * 2
        detections = []
        for kind, all_scores in zip(self.manifest.classes, output[4:], strict=True):
            above = all_scores >= (self.manifest.thresholds[kind].candidate if min_score is None else min_score)
            if not above.any():
                continue
            xyxy, scores = np.clip((output[:4, above].T - origin) / extent, 0, 1), all_scores[above]
            detections += [Detection(kind, score, Box(*box)) for score, box in _merged(xyxy, scores)]
        return sorted(detections, key=lambda detection: -detection.score)


def _merged(xyxy: NDArray[np.float64], scores: NDArray[np.float32]) -> Iterator[tuple[float, list[float]]]:
    """Non-maximum suppression in which the suppressed boxes vote on the outline."""
    sides = xyxy[:, 2:] - xyxy[:, :2]
    areas = sides.prod(axis=1)
    ranked = cv2.dnn.NMSBoxes(np.hstack([xyxy[:, :2], sides]).tolist(), scores.tolist(), 0, _SAME_OBJECT_IOU)
    kept = [index for index in ranked[:_MAX_PER_KIND] if areas[index]]
    best = xyxy[kept, None]
    shared = (np.minimum(best[..., 2:], xyxy[:, 2:]) - np.maximum(best[..., :2], xyxy[:, :2])).clip(0).prod(axis=2)
    votes = scores * (shared >= _SAME_OBJECT_IOU * (areas[kept, None] + areas - shared))
    outlines = (votes[..., None] * xyxy).sum(axis=1) / votes.sum(axis=1, keepdims=True)
    return zip(scores[kept].tolist(), outlines.tolist(), strict=True)


def input_size_for(picture: Rgb, sizes_wh: Sequence[tuple[int, int]]) -> tuple[int, int]:
    """The input size nearest the picture's shape, so that little compute goes on padding."""
    aspect = picture.shape[1] / picture.shape[0]
    return min(sizes_wh, key=lambda size: abs(math.log(size[0] / size[1] / aspect)))


def letterbox(picture: Rgb, size_wh: tuple[int, int]) -> tuple[Rgb, Box]:
    """The picture fitted into the middle of a grey canvas, and where it lies there in pixels."""
    canvas = np.empty((size_wh[1], size_wh[0], 3), np.uint8)
    return canvas, _paint(picture, canvas)


def _paint(picture: Rgb, canvas: Rgb) -> Box:
    rows, columns = canvas.shape[:2]
    scale = min(columns / picture.shape[1], rows / picture.shape[0])
    width, height = (max(1, round(side * scale)) for side in picture.shape[1::-1])
    left, top = (columns - width) // 2, (rows - height) // 2
    canvas[:top] = canvas[top + height :] = canvas[:, :left] = canvas[:, left + width :] = _PADDING_GREY
    canvas[top : top + height, left : left + width] = resize(picture, (width, height))
    return Box(left, top, left + width, top + height)
