"""Muon (Jordan et al., 2024): AdamW, but each convolution steps along its orthogonalised momentum.

timm's and ultralytics' own orthogonalise in bfloat16, which most processors emulate very slowly.
"""

import math
from typing import Any

import torch
from timm.optim.muon import zeropower_via_newtonschulz
from torch import Tensor, nn

_COEFFICIENTS = [(3.4445, -4.7750, 2.0315)]
_STEPS = 5
_MOMENTUM = 0.95
_ADAMW_RMS = 0.2  # scaling each step to AdamW's size lets both share one learning rate
_LEAST_CHANNELS = 16  # depthwise filters and the last layer are not matrices in any useful sense


class Muon(torch.optim.AdamW):
    def __init__(self, network: nn.Module, learning_rate: float, weight_decay: float) -> None:
        parameters = list(network.parameters())
        groups: list[dict[str, Any]] = [
            {"params": [p for p in parameters if _is_matrix(p)]},
            {"params": [p for p in parameters if p.ndim > 1 and not _is_matrix(p)]},
            {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
        ]
        super().__init__(groups, learning_rate, weight_decay=weight_decay)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[0]
        for matrix in (matrix for matrix in group["params"] if matrix.grad is not None):
            if not self.state[matrix]:  # AdamW looks for a step when it loads a state
                self.state[matrix].update(momentum=torch.zeros_like(matrix), step=torch.zeros(()))
            momentum = self.state[matrix]["momentum"]
            ahead = matrix.grad.lerp(momentum.lerp_(matrix.grad, 1 - _MOMENTUM), _MOMENTUM).flatten(1)
            direction = zeropower_via_newtonschulz(ahead, _STEPS, _COEFFICIENTS, dtype=torch.float32)
            matrix.mul_(1 - group["lr"] * group["weight_decay"])
            matrix.sub_(direction.reshape(matrix.shape), alpha=group["lr"] * _ADAMW_RMS * math.sqrt(max(ahead.shape)))
            matrix.grad = None  # so AdamW passes it by
        return super().step()


def _is_matrix(parameter: Tensor) -> bool:
    return parameter.ndim > 1 and min(parameter.shape[:2]) >= _LEAST_CHANNELS
