"""A model's figures on one split of a dataset."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from augment.labels import LabelledPicture
from monitor.boxes import KINDS, Kind
from monitor.engine.model_file import Thresholds
from training.evaluation.accuracy import ANY_SIZE, Found, Sizes, curves, is_judged, match

SIZES: dict[str, Sizes] = {"any": ANY_SIZE, "small": (0, 0.1), "medium": (0.1, 0.3), "large": (0.3, math.inf)}
_IOUS = [percent / 100 for percent in range(50, 100, 5)]


@dataclass(frozen=True)
class Row:
    kind: str  # or "both": the mean of the classes that have boxes
    size: str
    boxes: int
    precision: float
    recall: float
    f1: float
    map50: float
    map50_95: float


@dataclass(frozen=True)
class PictureReport:
    pictures: int
    rows: list[Row]
    without_fire: int
    falsely_flagged: int  # of those


def judge_pictures(
    pictures: Sequence[LabelledPicture], found: Found, thresholds: Mapping[Kind, Thresholds]
) -> PictureReport:
    rows: list[Row] = []
    for size, limits in SIZES.items():
        by_iou = [curves(pictures, found, iou, limits) for iou in _IOUS]
        figures = {
            kind: (
                *curve.at(thresholds[kind].detection),
                curve.average_precision,
                fmean(each[kind].average_precision for each in by_iou),
            )
            for kind, curve in by_iou[0].items()
            if curve.labelled
        }
        if figures:
            boxes = sum(curve.labelled for curve in by_iou[0].values())
            rows.append(Row("both", size, boxes, *map(fmean, zip(*figures.values(), strict=True))))
            rows += [Row(kind, size, by_iou[0][kind].labelled, *values) for kind, values in figures.items()]
    flagged = [
        any(score >= thresholds[kind].detection and is_judged(picture, kind) for kind, score, _ in detections)
        for picture, detections in zip(pictures, found, strict=True)
        if not len(picture.rows)
    ]
    return PictureReport(len(pictures), rows, len(flagged), sum(flagged))


def pictures_caught(
    pictures: Sequence[LabelledPicture], found: Found, thresholds: Mapping[Kind, Thresholds]
) -> set[Path]:
    """The pictures in which at least one labelled box is found."""
    return {
        picture.path
        for picture, detections in zip(pictures, found, strict=True)
        for kind in KINDS
        for detection, box in match(picture, detections, kind)[0]
        if box and detection.score >= thresholds[kind].detection
    }
