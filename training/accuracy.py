"""How well an engine's detections match labelled pictures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from ultralytics.utils.metrics import compute_ap

from augment.labels import LabelledPicture
from monitor.boxes import KINDS, Box, Detection, Kind
from monitor.engine.engine import Engine
from monitor.pictures import read_rgb

_MATCH_IOU = 0.5
_LOWEST_SCORE = 0.005


@dataclass(frozen=True)
class Curve:
    """One class's precision and recall at each score, from the highest score down."""

    scores: NDArray[np.float64]
    precision: NDArray[np.float64]
    recall: NDArray[np.float64]

    @property
    def average_precision(self) -> float:
        return float(compute_ap(self.recall.tolist(), self.precision.tolist())[0]) if len(self.scores) else 0.0

    @property
    def best_f1_score(self) -> float | None:
        """The score at which precision and recall balance best; None if nothing was ever found."""
        f1 = self.precision * self.recall / np.maximum(self.precision + self.recall, 1e-9)
        return float(self.scores[f1.argmax()]) if f1.any() else None


def detect_all(engine: Engine, pictures: Sequence[LabelledPicture]) -> list[list[Detection]]:
    return [engine.detect([read_rgb(picture.path)], _LOWEST_SCORE)[0] for picture in pictures]


def curves(pictures: Sequence[LabelledPicture], found: Sequence[list[Detection]]) -> dict[Kind, Curve]:
    return {kind: _curve(kind, pictures, found) for kind in KINDS}


def map50(by_kind: dict[Kind, Curve]) -> float:
    return float(np.mean([curve.average_precision for curve in by_kind.values()]))


def _curve(kind: Kind, pictures: Sequence[LabelledPicture], found: Sequence[list[Detection]]) -> Curve:
    outcomes: list[tuple[float, bool]] = []
    labelled = 0
    for picture, detections in zip(pictures, found, strict=True):
        rows = picture.rows[picture.rows[:, 0] == KINDS.index(kind), 1:].tolist()
        unmatched = [Box(x - w / 2, y - h / 2, x + w / 2, y + h / 2) for x, y, w, h in rows]
        labelled += len(unmatched)
        for detection in (detection for detection in detections if detection.kind == kind):
            nearest = max(unmatched, key=detection.box.iou, default=None)
            hit = nearest is not None and nearest.iou(detection.box) >= _MATCH_IOU
            if nearest and hit:
                unmatched.remove(nearest)
            outcomes.append((detection.score, hit))
    scores, hits = np.array(sorted(outcomes, key=lambda outcome: -outcome[0]), np.float64).reshape(-1, 2).T
    return Curve(scores, hits.cumsum() / np.arange(1, len(hits) + 1), hits.cumsum() / max(labelled, 1))
