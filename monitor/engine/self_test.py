"""Proving a back end against the CPU on a burning test picture."""

from dataclasses import dataclass

import numpy as np

from monitor.engine.backend import Backend
from monitor.engine.engine import letterbox
from monitor.simulate.deck import DeckScene

# The most by which a score, and the corner of the best box as a share of the picture, may differ.
_FLOAT_LIMITS, _INT8_LIMITS = (0.05, 0.01), (0.25, 0.05)


@dataclass(frozen=True)
class Agreement:
    score_difference: float
    box_difference: float
    close_enough: bool

    def __str__(self) -> str:
        return f"{self.score_difference:.3f} in score and {self.box_difference:.1%} of the picture in place"


def compare(backend: Backend, reference: Backend, size_wh: tuple[int, int]) -> Agreement:
    """A batch of two different pictures, so that a back end which mixes them up fails."""
    scenes = (DeckScene(burning="fire", onset_s=0), DeckScene(1, burning="smoke", onset_s=0))
    batch = np.stack([letterbox(scene.picture(time_s=5), size_wh)[0] for scene in scenes])
    expected, got = reference.run(batch), backend.run(batch)
    best = expected[:, 4:].max(axis=1).argmax(axis=1)
    boxes = float(np.abs(got - expected)[[0, 1], :4, best].max()) / max(size_wh)
    if int8 := "int8" in backend.name:  # it may find the same thing from a neighbouring anchor
        expected, got = expected.max(axis=2), got.max(axis=2)
    scores, limits = float(np.abs(got - expected)[:, 4:].max()), _INT8_LIMITS if int8 else _FLOAT_LIMITS
    return Agreement(scores, boxes, scores <= limits[0] and boxes <= limits[1])
