"""The GhostNetV2 bottleneck with decoupled fully connected (DFC) attention."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from ultralytics.nn.modules import Conv


class Ghost(nn.Module):
    """Half the outputs come from a 1x1 convolution, the other half cheaply from those."""

    def __init__(self, channels: int, activated: bool) -> None:
        super().__init__()
        half = channels // 2
        self.primary = Conv(channels, half, 1, act=activated)
        self.cheap = Conv(half, half, 3, g=half, act=activated)

    def forward(self, x: Tensor) -> Tensor:
        primary = self.primary(x)
        return torch.cat([primary, self.cheap(primary)], 1)


class DFCAttention(nn.Module):
    """A gate from horizontal and vertical neighbourhoods, computed at half resolution."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.gate = nn.Sequential(
            nn.AvgPool2d(2, ceil_mode=True),
            Conv(channels, channels, 1, act=False),
            Conv(channels, channels, (1, 5), g=channels, act=False),
            Conv(channels, channels, (5, 1), g=channels, act=False),
            nn.Sigmoid(),
        )

    def forward(self, x: Tensor) -> Tensor:
        doubled: Tensor = functional.interpolate(self.gate(x), scale_factor=2, mode="nearest")
        return doubled[:, :, : x.shape[2], : x.shape[3]]


class GhostV2Bottleneck(nn.Module):
    """Two ghost modules, the first gated by DFC attention, around a residual connection."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.expand = Ghost(channels, activated=True)
        self.attention = DFCAttention(channels)
        self.project = Ghost(channels, activated=False)

    def forward(self, x: Tensor) -> Tensor:
        residual: Tensor = self.project(self.expand(x) * self.attention(x))
        return x + residual
