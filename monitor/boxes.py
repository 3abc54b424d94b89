"""Places in a picture, in fractions of its width and height."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Kind = Literal["fire", "smoke"]
KINDS: tuple[Kind, ...] = ("fire", "smoke")
Rgb = NDArray[np.uint8]  # height, width, 3

_SAME_PLACE_IOU = 0.1
_SAME_PLACE_MARGIN = 0.02


class Box(NamedTuple):
    x0: float
    y0: float
    x1: float
    y1: float

    @property
    def width(self) -> float:
        return self.x1 - self.x0

    @property
    def height(self) -> float:
        return self.y1 - self.y0

    @property
    def area(self) -> float:
        return self.width * self.height

    def padded(self, margin: float) -> "Box":
        return Box(self.x0 - margin, self.y0 - margin, self.x1 + margin, self.y1 + margin)

    def framed(self, share: float) -> "Box":
        """That share of the picture each way, as nearly centred on this box as the picture's edges allow."""
        left, top = (min(max((ends - share) / 2, 0), 1 - share) for ends in (self.x0 + self.x1, self.y0 + self.y1))
        return Box(left, top, left + share, top + share)

    def joined(self, other: "Box") -> "Box":
        return Box(min(self.x0, other.x0), min(self.y0, other.y0), max(self.x1, other.x1), max(self.y1, other.y1))

    def shared_area(self, other: "Box") -> float:
        width = min(self.x1, other.x1) - max(self.x0, other.x0)
        height = min(self.y1, other.y1) - max(self.y0, other.y0)
        return max(width, 0) * max(height, 0)

    def touches(self, other: "Box") -> bool:
        return self.shared_area(other) > 0

    def iou(self, other: "Box") -> float:
        shared = self.shared_area(other)
        return shared / (self.area + other.area - shared) if shared else 0.0

    def out_of(self, crop: "Box") -> "Box":
        """This box, given in fractions of `crop`, in fractions of the whole picture."""
        x, y, width, height = crop.x0, crop.y0, crop.width, crop.height
        return Box(x + self.x0 * width, y + self.y0 * height, x + self.x1 * width, y + self.y1 * height)

    def cut_from(self, picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """The pixels under the box, at least one; the box must lie within the picture."""
        height, width = picture.shape[:2]
        left, top = min(round(self.x0 * width), width - 1), min(round(self.y0 * height), height - 1)
        return picture[top : max(round(self.y1 * height), top + 1), left : max(round(self.x1 * width), left + 1)]

    def rounded(self) -> list[float]:
        return [round(value, 4) for value in self]


WHOLE_PICTURE = Box(0.0, 0.0, 1.0, 1.0)


class Detection(NamedTuple):
    kind: Kind
    score: float
    box: Box

    def likeness(self, other: "Detection") -> float:
        """How far the two overlap, or 0 if they are not the same thing in the same place."""
        iou = self.box.padded(_SAME_PLACE_MARGIN).iou(other.box.padded(_SAME_PLACE_MARGIN))
        return iou if self.kind == other.kind and iou >= _SAME_PLACE_IOU else 0.0
