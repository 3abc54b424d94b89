"""Omni-dimensional dynamic convolution (ODConv) in a form that exports with a dynamic batch."""

from itertools import product
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

_SIZE = 3
_START_TEMPERATURE = 30.0


class Attentions(NamedTuple):
    """Per-picture weights, each shaped (batch, count, 1, 1)."""

    position: Tensor
    channel: Tensor
    filter: Tensor
    kernel: Tensor | None  # a softmax over a single kernel is always 1


class ODConv(nn.Module):
    """A 3x3 convolution block whose kernel is re-weighted for each picture in four dimensions.

    Building each picture's kernel needs a convolution with `groups=batch`, which freezes the batch
    size in ONNX. Convolution is linear, so the same sum results from weighting the nine shifted
    copies of the input and the outputs of one fixed 1x1 convolution instead.
    """

    temperature: Tensor

    def __init__(self, inputs: int, outputs: int, stride: int = 1, kernels: int = 1) -> None:
        super().__init__()
        self.stride, self.kernels = stride, kernels
        hidden = max(inputs // 16, 16)
        self.squeeze = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(inputs, hidden, 1), nn.ReLU())
        self.position = nn.Conv2d(hidden, _SIZE**2, 1)
        self.channel = nn.Conv2d(hidden, inputs, 1)
        self.filter = nn.Conv2d(hidden, outputs, 1)
        self.kernel = nn.Conv2d(hidden, kernels, 1) if kernels > 1 else None
        # Laid out as (kernel, filter) by (row, column, input channel).
        self.bank = nn.Conv2d(_SIZE**2 * inputs, kernels * outputs, 1, bias=False)
        self.finish = nn.Sequential(nn.BatchNorm2d(outputs), nn.SiLU())
        self.register_buffer("temperature", torch.tensor(1.0))

    def anneal(self, progress: float) -> None:
        """Cool from near-uniform attention at `progress` 0 to a temperature of 1 at 1 and beyond."""
        self.temperature.fill_(1 + (_START_TEMPERATURE - 1) * max(0.0, 1 - progress))

    def attend(self, x: Tensor) -> Attentions:
        summary = self.squeeze(x)
        position, channel, filter_ = (
            (head(summary) / self.temperature).sigmoid() for head in (self.position, self.channel, self.filter)
        )
        kernel = None if self.kernel is None else (self.kernel(summary) / self.temperature).softmax(1)
        return Attentions(position, channel, filter_, kernel)

    def convolve(self, x: Tensor) -> Tensor:
        """Equation 1 of the paper, before normalisation and activation."""
        weights = self.attend(x)
        padded = functional.pad(x * weights.channel, (1, 1, 1, 1))
        spans = [slice(start, start - (_SIZE - 1) or None, self.stride) for start in range(_SIZE)]
        taps = [
            padded[:, :, rows, columns] * weights.position[:, tap : tap + 1]
            for tap, (rows, columns) in enumerate(product(spans, spans))
        ]
        y: Tensor = self.bank(torch.cat(taps, 1))
        if weights.kernel is not None:
            parts = y.chunk(self.kernels, 1)
            y = torch.stack([part * weights.kernel[:, n : n + 1] for n, part in enumerate(parts)]).sum(0)
        return y * weights.filter

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.finish(self.convolve(x))
        return y
