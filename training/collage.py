"""Square training pictures with no padding: one picture filling the square, or four nearly whole ones.

A YOLO mosaic shows a corner of each of four pictures, and a quarter of it is grey. A collage of four
shows about three times as many flames for the same compute, each at half its size, as distant flames are.
"""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from augment.labels import Rows, as_rows, corners, row_from_corners
from monitor.boxes import Rgb
from monitor.scaling import resize

_MAX_ZOOM = 1.6  # past what just fills the cell
_MAX_STRETCH = 1.2
_LEAST_VISIBLE_SHARE = 0.15
_LEAST_SIDE_PX = 3


class Piece(NamedTuple):
    rgb: Rgb
    rows: Rows


def collage(pieces: Sequence[Piece], side_px: int) -> Piece:
    """One piece or four, each cropped at random to fill its cell."""
    x, y = (round(random.uniform(0.35, 0.65) * side_px) for _ in "xy")
    quarters = [(0, 0, x, y), (x, 0, side_px, y), (0, y, x, side_px), (x, y, side_px, side_px)]
    cells = quarters if len(pieces) > 1 else [(0, 0, side_px, side_px)]
    canvas, rows = np.empty((side_px, side_px, 3), np.uint8), []
    for piece, (x0, y0, x1, y1) in zip(pieces, cells, strict=True):
        width, height = _covering_size(piece.rgb, x1 - x0, y1 - y0)
        left, top = random.randint(0, width - (x1 - x0)), random.randint(0, height - (y1 - y0))
        canvas[y0:y1, x0:x1] = resize(piece.rgb, (width, height))[top : top + y1 - y0, left : left + x1 - x0]
        whole = corners(piece.rows, (width, height)) + (x0 - left, y0 - top) * 2
        for kind, box, visible in zip(piece.rows[:, 0], whole, whole.clip((x0, y0) * 2, (x1, y1) * 2), strict=True):
            sides = visible[2:] - visible[:2]
            if sides.min() >= _LEAST_SIDE_PX and sides.prod() >= _LEAST_VISIBLE_SHARE * (box[2:] - box[:2]).prod():
                rows.append(row_from_corners(kind, visible, (side_px, side_px)))
    return Piece(canvas, as_rows(rows))


def _covering_size(rgb: Rgb, cell_width: int, cell_height: int) -> tuple[int, int]:
    width, height = rgb.shape[1] * _MAX_STRETCH ** random.uniform(-1, 1), rgb.shape[0]
    scale = max(cell_width / width, cell_height / height) * _MAX_ZOOM ** (random.random() ** 2)
    return max(round(width * scale), cell_width), max(round(height * scale), cell_height)
