"""Trained weights or an exported model, as the daemon's engine."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import numpy as np
import torch
from numpy.typing import NDArray

from monitor.boxes import KINDS
from monitor.config import BackendChoice
from monitor.engine.choose import load_engine
from monitor.engine.engine import Engine
from monitor.engine.model_file import Manifest
from monitor.errors import ShipfireError
from training.evaluation.accuracy import LEAST
from training.graph import DeployedNet
from training.network.model import ShipFireNet
from training.weights import load_weights

_ASPECTS = (16 / 9, 4 / 3, 1, 9 / 16)


class _Eager:
    name = "torch-fp32"

    def __init__(self, network: ShipFireNet) -> None:
        self._network = DeployedNet(network)

    def warm_up(self, sizes_wh: Sequence[tuple[int, int]]) -> None:
        """Nothing is compiled."""

    @torch.inference_mode()
    def run(self, batch: NDArray[np.uint8]) -> NDArray[np.float32]:
        return np.asarray(self._network(torch.from_numpy(batch)))


def open_engine(path: Path, input_px: int, backend: str) -> tuple[Engine, bool]:
    """The engine, and whether the file had thresholds."""
    if path.suffix.lower() == ".safetensors":
        return torch_engine(load_weights(path), input_px, path.stem), False
    for choice in get_args(BackendChoice):
        if choice == backend:
            return load_engine(path, choice), True
    raise ShipfireError(f"--backend is one of {', '.join(get_args(BackendChoice))}")


def torch_engine(network: ShipFireNet, input_px: int, name: str) -> Engine:
    """Its thresholds have yet to be picked."""
    thresholds = dict.fromkeys(KINDS, LEAST)
    return Engine(Manifest(name=name, input_sizes_wh=input_sizes(input_px), thresholds=thresholds), _Eager(network))


def input_sizes(input_px: int) -> tuple[tuple[int, int], ...]:
    """Common picture shapes, each with about as many pixels as a square of `input_px`."""

    def side(stretch: float) -> int:
        return max(1, round(input_px * math.sqrt(stretch) / 32)) * 32

    return tuple(dict.fromkeys((side(aspect), side(1 / aspect)) for aspect in _ASPECTS))
