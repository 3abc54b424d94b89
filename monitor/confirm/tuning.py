"""What the crew has set for one camera: how readily it alarms, and where it does not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from monitor.boxes import KINDS, WHOLE_PICTURE, Box, Detection, Kind
from monitor.config import Judgement, Mask

MAX_MASKED_SHARE = 0.6  # more would be an inhibit that never expires, and could hide a fire that fills the view
_THRESHOLD_FACTOR = {"low": 1.5, "normal": 1.0, "high": 0.7}
_IGNORED_FROM = 0.7  # of a detection's box, so that a fire which outgrows its mask alarms
_GRID = 400


@dataclass(frozen=True)
class Tuning:
    judgements: Mapping[Kind, Judgement] = field(default_factory=lambda: dict.fromkeys(KINDS, Judgement()))
    masks: Sequence[Mask] = ()
    only_at: Box = WHOLE_PICTURE

    def threshold(self, kind: Kind, models_own: float) -> float:
        scaled = models_own * _THRESHOLD_FACTOR[self.judgements[kind].sensitivity]
        return min(scaled, (1 + models_own) / 2)  # scores end at 1

    def ignores(self, detection: Detection) -> bool:
        return self.masked_share(detection.kind, detection.box) >= _IGNORED_FROM or not detection.box.touches(
            self.only_at
        )

    def masked_share(self, kind: Kind, box: Box = WHOLE_PICTURE) -> float:
        return float(box.cut_from(self._grids[kind]).mean()) if self.masks else 0.0

    @cached_property
    def most_masked_share(self) -> float:
        return max(map(self.masked_share, KINDS))

    @cached_property
    def _grids(self) -> dict[Kind, NDArray[np.uint8]]:
        grids = {kind: np.zeros((_GRID, _GRID), np.uint8) for kind in KINDS}
        for mask in self.masks:
            for kind in mask.kinds:
                Box(*mask.box).cut_from(grids[kind])[:] = 1
        return grids
