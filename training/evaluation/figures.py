"""The pictures of an evaluation: precision against recall, and the worst mistakes."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from augment.labels import LabelledPicture, as_rows, row_from_corners
from augment.sheets import COLOURS, cell, contact_sheet
from monitor.boxes import KINDS, Box, Kind
from monitor.engine.model_file import Thresholds
from monitor.pictures import open_picture
from training.evaluation.accuracy import Found, curves, is_judged, match

_EACH = 18  # false detections, and misses


def draw_curves(
    pictures: Sequence[LabelledPicture], found: Found, thresholds: Mapping[Kind, Thresholds], path: Path
) -> None:
    figure = Figure((6, 5), layout="tight")
    axes = figure.add_subplot(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02), title="IoU 0.5")
    for (kind, curve), colour in zip(curves(pictures, found).items(), COLOURS, strict=True):
        precision, recall, _ = curve.at(threshold := thresholds[kind].detection)
        axes.plot(curve.recall, curve.precision, color=colour, label=f"{kind}: AP {curve.average_precision:.3f}")
        axes.plot(recall, precision, "o", color=colour, label=f"threshold {threshold:g}")
    axes.legend()
    figure.savefig(path)


def draw_mistakes(
    pictures: Sequence[LabelledPicture], found: Found, thresholds: Mapping[Kind, Thresholds], path: Path
) -> None:
    """The most confident detections that touch no labelled box, then the largest boxes that no detection touches."""
    mistakes = sorted(_mistakes(pictures, found, thresholds), key=lambda mistake: -mistake[1])
    cells = [
        cell(open_picture(picture), as_rows([row_from_corners(KINDS.index(kind), box)]), caption)
        for sort in ("false", "missed")
        for _, weight, picture, kind, box in [mistake for mistake in mistakes if mistake[0] == sort][:_EACH]
        for caption in [f"{picture.name[-25:]}: {sort} {kind}" + (f" {weight:.2f}" if sort == "false" else "")]
    ]
    if cells:
        contact_sheet(cells).save(path)


def _mistakes(
    pictures: Sequence[LabelledPicture], found: Found, thresholds: Mapping[Kind, Thresholds]
) -> Iterator[tuple[str, float, Path, Kind, Box]]:
    for picture, detections in zip(pictures, found, strict=True):
        for kind in (kind for kind in KINDS if is_judged(picture, kind)):
            shown = [each for each in detections if each.kind == kind and each.score >= thresholds[kind].detection]
            labelled = match(picture, [], kind)[1]
            false = [each for each in shown if not any(map(each.box.touches, labelled))]
            missed = [box for box in labelled if not any(each.box.touches(box) for each in shown)]
            yield from (("false", each.score, picture.path, kind, each.box) for each in false[:1])
            yield from (("missed", math.sqrt(box.area), picture.path, kind, box) for box in missed[:1])
