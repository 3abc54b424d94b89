"""YOLO label files, and one split of a YOLO dataset. Nothing here writes to a dataset."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from augment.tables import read_table
from monitor.errors import ShipfireError
from monitor.pictures import find_pictures

KINDS = ("fire", "smoke")
FIRE, SMOKE = 0, 1
SMOKE_UNLABELLED = "smoke-unlabelled"
ROUNDING = 0.01  # how far past the picture's edge labelling tools leave a box
_MAX_BYTES = 1 << 20

Rows = NDArray[np.float32]  # class, then centre x, centre y, width and height in fractions


@dataclass(frozen=True)
class LabelledPicture:
    path: Path
    rows: Rows
    smoke_labelled: bool = True  # False where only flames were boxed, so that no smoke box does not mean no smoke


def read_split(dataset: Path, split: str) -> list[LabelledPicture]:
    """The pictures under `images/<split>` with their boxes from `labels/<split>`."""
    pictures, labels = dataset / "images" / split, dataset / "labels" / split
    paths = find_pictures(pictures)
    if not paths:
        raise ShipfireError(f"{pictures}: no pictures; a dataset has images/{split} and labels/{split}")
    if not labels.is_dir():
        raise ShipfireError(f"{labels}: no such folder; a dataset has images/{split} and labels/{split}")
    flames_only = _smoke_unlabelled(dataset, split)
    return [
        LabelledPicture(path, read_labels(companion(labels / path.relative_to(pictures))), path.stem not in flames_only)
        for path in paths
    ]


def _smoke_unlabelled(dataset: Path, split: str) -> set[str]:
    """The names of the pictures with that note in the dataset's index, if it has one."""
    index = dataset / "index.csv"
    text = index.read_text("utf-8-sig", errors="replace") if index.is_file() else ""
    if SMOKE_UNLABELLED not in text.lower():
        return set()
    others = {folder.name.lower() for folder in (dataset / "images").iterdir()} - {split.lower()}
    rows = (row for _, row in read_table(index, text, ("id", "note")) if row.get("split", "").lower() not in others)
    return {row["id"] for row in rows if SMOKE_UNLABELLED in row["note"].lower()}


def companion(picture: Path, suffix: str = ".txt") -> Path | None:
    """The file with the picture's name and this suffix, in either case."""
    return next((path for path in map(picture.with_suffix, (suffix, suffix.upper())) if path.is_file()), None)


def read_labels(path: Path | None) -> Rows:
    """A missing or empty file means a picture with neither fire nor smoke."""
    return parse_labels(read_text(path), str(path)) if path and path.exists() else as_rows([])


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ShipfireError(f"{path}: larger than 1 MiB, so it is not a file of labels or class names")
        return path.read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise ShipfireError(f"{path}: {error.strerror}") from None


def parse_labels(text: str, name: str) -> Rows:
    return as_rows([parse_row(line, where) for where, line in numbered_lines(text, name)])


def numbered_lines(text: str, name: str) -> Iterator[tuple[str, str]]:
    """Each line that is not blank, after its place as `name:number`."""
    return ((f"{name}:{number}", line) for number, line in enumerate(text.splitlines(), 1) if line.strip())


def parse_row(line: str, where: str) -> list[float]:
    row = parse_numbers(line, where)
    if len(row) != 5:
        raise ShipfireError(f"{where}: expected 'class x y width height', found {len(row)} numbers")
    if row[0] not in (FIRE, SMOKE):
        raise ShipfireError(f"{where}: class {row[0]:g} is neither 0 (fire) nor 1 (smoke)")
    check_fractions(row[1:], where)
    return row


def parse_numbers(line: str, where: str) -> list[float]:
    try:
        numbers = [float(word) for word in line.split()]
    except ValueError:
        numbers = [math.nan]
    if not all(map(math.isfinite, numbers)):
        raise ShipfireError(
            f"{where}: expected 'class x y width height' in UTF-8 text, with spaces between the numbers "
            f"and points for decimals; found {line[:50]!r}"
        )
    return numbers


def check_fractions(values: Sequence[float], where: str) -> None:
    if not all(0 <= value <= 1 + ROUNDING for value in values):
        raise ShipfireError(f"{where}: coordinates are fractions of the picture, 0 to 1")


def as_rows(rows: Sequence[Sequence[float]]) -> Rows:
    return np.array(rows, np.float32).reshape(-1, 5)


def row_from_corners(kind: int, xyxy: Iterable[float], size_wh: tuple[float, float] = (1, 1)) -> list[float]:
    x0, y0, x1, y1 = xyxy
    width, height = size_wh
    return [kind, (x0 + x1) / 2 / width, (y0 + y1) / 2 / height, (x1 - x0) / width, (y1 - y0) / height]


def corners(rows: Rows, size_wh: tuple[int, int] = (1, 1)) -> NDArray[np.float64]:
    """Each row's x0, y0, x1, y1 in a picture of this size."""
    centres, halves = rows[:, 1:3], rows[:, 3:5] / 2
    return np.asarray(np.hstack([centres - halves, centres + halves]) * (size_wh * 2), np.float64)


def format_labels(rows: Rows) -> str:
    return "".join(f"{kind:.0f} {x:.6f} {y:.6f} {width:.6f} {height:.6f}\n" for kind, x, y, width, height in rows)
