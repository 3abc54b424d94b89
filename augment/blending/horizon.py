"""Where the water starts."""

import cv2
import numpy as np

from augment.blending.layers import Pixels

_ROWS = 120
_NO_EDGE = 4.5  # levels across three rows
_WITHOUT_HORIZON = 0.55
_IN_DOUBT = 0.7


def find_horizon(rgb: Pixels) -> float:
    """The horizon's distance from the top as a share of the height.

    It is an edge that runs level across most of the picture. Of several such edges the lowest is
    taken: a ship below a wave is still on the water, but one below a cloud is not.
    """
    small = cv2.resize(rgb, (64, _ROWS), interpolation=cv2.INTER_AREA).astype(np.float32)
    step = np.linalg.norm(small[3:] - small[:-3], axis=2)
    step = cv2.dilate(step, np.ones((3, 1), np.uint8))  # allows for a slight tilt
    across = np.percentile(step, 30, axis=1)
    rows = (np.arange(len(across)) + 2) / _ROWS
    across[(rows < 0.12) | (rows > 0.92)] = 0
    if across.max() < _NO_EDGE:
        return _WITHOUT_HORIZON
    row = np.flatnonzero(across >= 0.7 * across.max())[-1]
    # Water is nearly always darker than the sky above it, so the reverse may be a cloud's base.
    brighter_below = small[row + 3 : row + 15].mean() > small[row - 12 : row].mean()
    return float(max(rows[row], _IN_DOUBT) if brighter_below else rows[row])
