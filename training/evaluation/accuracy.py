"""How well an engine's detections match labelled pictures."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from ultralytics.utils.metrics import compute_ap

from augment.labels import LabelledPicture, corners
from monitor.boxes import KINDS, Box, Detection, Kind
from monitor.engine.batcher import Batcher
from monitor.engine.engine import Engine
from monitor.engine.model_file import Thresholds
from monitor.pictures import read_rgb

Found = Sequence[list[Detection]]  # for each picture, best first
Sizes = tuple[float, float]  # of the square root of a box's share of the picture

ANY_SIZE = (0.0, math.inf)
MATCH_IOU = 0.5
# Most `val` pictures burn and hardly any of a camera's do, so the best F1 can lie where traffic and haze score.
LEAST = Thresholds(candidate=0.1, detection=0.2)
_CANDIDATE_SHARE = 0.5  # of the detection threshold
_LOWEST_SCORE = 0.005


@dataclass(frozen=True)
class Curve:
    """One class's precision and recall at each score, from the highest score down."""

    labelled: int
    scores: NDArray[np.float64]
    precision: NDArray[np.float64]
    recall: NDArray[np.float64]

    @property
    def average_precision(self) -> float:
        if not self.recall.any():
            return 0.0
        return float(compute_ap(self.recall.tolist(), self.precision.tolist())[0])

    @property
    def f1(self) -> NDArray[np.float64]:
        return 2 * self.precision * self.recall / np.maximum(self.precision + self.recall, 1e-9)

    def at(self, threshold: float) -> tuple[float, float, float]:
        """Precision, recall and F1 of the detections that reach it."""
        last = int((self.scores >= threshold).sum()) - 1
        return (0, 0, 0) if last < 0 else (float(self.precision[last]), float(self.recall[last]), float(self.f1[last]))


def detect_all(engine: Engine, pictures: Sequence[LabelledPicture]) -> Found:
    detect = Batcher(lambda batch: engine.detect(batch, _LOWEST_SCORE)).detect
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(lambda picture: detect([read_rgb(picture.path)])[0], pictures))


def curves(
    pictures: Sequence[LabelledPicture], found: Found, iou: float = MATCH_IOU, sizes: Sizes = ANY_SIZE
) -> dict[Kind, Curve]:
    return {kind: _curve(kind, pictures, found, iou, sizes) for kind in KINDS}


def map50(by_kind: dict[Kind, Curve]) -> float:
    return fmean([curve.average_precision for curve in by_kind.values() if curve.labelled] or [0])


def pick_thresholds(by_kind: dict[Kind, Curve]) -> dict[Kind, Thresholds]:
    best = {kind: float(curve.scores[curve.f1.argmax()]) if curve.f1.any() else 0 for kind, curve in by_kind.items()}
    scores = {kind: min(round(max(score, LEAST.detection), 3), 0.999) for kind, score in best.items()}
    return {kind: Thresholds(candidate=score * _CANDIDATE_SHARE, detection=score) for kind, score in scores.items()}


def is_judged(picture: LabelledPicture, kind: Kind) -> bool:
    return kind == "fire" or picture.smoke_labelled


def match(
    picture: LabelledPicture, detections: Sequence[Detection], kind: Kind, iou: float = MATCH_IOU
) -> tuple[list[tuple[Detection, Box | None]], list[Box]]:
    """Each detection of that kind with the labelled box it found, and the boxes that none found."""
    unmatched = [Box(*xyxy) for xyxy in corners(picture.rows[picture.rows[:, 0] == KINDS.index(kind)]).tolist()]
    pairs: list[tuple[Detection, Box | None]] = []
    for detection in (detection for detection in detections if detection.kind == kind):
        nearest = max(unmatched, key=detection.box.iou, default=None)
        if nearest and nearest.iou(detection.box) >= iou:
            unmatched.remove(nearest)
            pairs.append((detection, nearest))
        else:
            pairs.append((detection, None))
    return pairs, unmatched


def _curve(kind: Kind, pictures: Sequence[LabelledPicture], found: Found, iou: float, sizes: Sizes) -> Curve:
    """As in COCO, a hit has the size of its labelled box and a false detection its own."""

    def counts(box: Box) -> bool:
        return sizes[0] <= math.sqrt(box.area) < sizes[1]

    outcomes: list[tuple[float, bool]] = []
    missed = 0
    for picture, detections in zip(pictures, found, strict=True):
        if is_judged(picture, kind):
            pairs, unmatched = match(picture, detections, kind, iou)
            outcomes += [(each.score, box is not None) for each, box in pairs if counts(box or each.box)]
            missed += sum(map(counts, unmatched))
    scores, hits = np.array(sorted(outcomes, key=lambda outcome: -outcome[0]), np.float64).reshape(-1, 2).T
    labelled = missed + int(hits.sum())
    return Curve(labelled, scores, hits.cumsum() / np.arange(1, len(hits) + 1), hits.cumsum() / max(labelled, 1))
