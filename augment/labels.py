"""Reading one split of a YOLO dataset, without ever writing to it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from monitor.errors import ShipfireError
from monitor.pictures import find_pictures

_ROUNDING = 0.01


@dataclass(frozen=True)
class LabelledPicture:
    path: Path
    rows: NDArray[np.float32]  # class, then centre x, centre y, width and height in fractions


def read_split(dataset: Path, split: str) -> list[LabelledPicture]:
    """The pictures under `images/<split>` with their boxes from `labels/<split>`."""
    pictures, labels = dataset / "images" / split, dataset / "labels" / split
    paths = find_pictures(pictures)
    if not paths:
        raise ShipfireError(f"{pictures}: no pictures; a dataset has images/{split} and labels/{split}")
    if not labels.is_dir():
        raise ShipfireError(f"{labels}: no such folder; a dataset has images/{split} and labels/{split}")
    return [
        LabelledPicture(path, read_labels(labels / path.relative_to(pictures).with_suffix(".txt"))) for path in paths
    ]


def read_labels(path: Path) -> NDArray[np.float32]:
    """A missing or empty file means a picture with neither fire nor smoke."""
    lines = path.read_text("utf-8-sig", errors="replace").splitlines() if path.exists() else []
    rows = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            kind, x, y, width, height = map(float, line.split())
        except ValueError:
            raise ShipfireError(f"{path}:{number}: expected 'class x y width height' in UTF-8 text") from None
        if kind not in (0, 1):
            raise ShipfireError(f"{path}:{number}: class {kind:g} is neither 0 (fire) nor 1 (smoke)")
        if not all(0 <= value <= 1 + _ROUNDING for value in (x, y, width, height)):
            raise ShipfireError(f"{path}:{number}: coordinates are fractions of the picture, 0 to 1")
        rows.append((kind, x, y, width, height))
    return np.array(rows, np.float32).reshape(-1, 5)
