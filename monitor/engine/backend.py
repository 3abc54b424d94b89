"""What a back end is: a thin runner of the exported graph."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Batch = NDArray[np.uint8]  # pictures, height, width, RGB
Output = NDArray[np.float32]  # pictures, 4 corners + classes, anchors

GPU_BATCHES = (1, 4, 16)  # each new shape costs a GPU hundreds of milliseconds, so it gets only these


class Backend(Protocol):
    @property
    def name(self) -> str:
        """What really runs, for the log and the metrics."""

    def warm_up(self, sizes_wh: Sequence[tuple[int, int]]) -> None:
        """Take the slow first runs now, before any camera waits on them."""

    def run(self, batch: Batch) -> Output:
        """One call at a time."""


def chunks(batch: Batch, sizes: Sequence[int]) -> Iterator[tuple[Batch, tuple[int, ...]]]:
    """The batch in parts, each with the smallest of the shapes that holds it."""
    for start in range(0, len(batch), sizes[-1]):
        part = batch[start : start + sizes[-1]]
        yield part, (next(size for size in sizes if size >= len(part)), *part.shape[1:])


def warm_every_shape(backend: Backend, sizes_wh: Sequence[tuple[int, int]], batches: Sequence[int]) -> None:
    for (width, height), count in product(sizes_wh, batches):
        backend.run(np.zeros((count, height, width, 3), np.uint8))
