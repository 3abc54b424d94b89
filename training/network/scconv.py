"""Spatial and channel reconstruction convolution (SCConv): an SRU, then a CRU."""

import torch
from torch import Tensor, nn


class SpatialReconstruction(nn.Module):
    """Separates informative from redundant activations and cross-adds the two halves."""

    def __init__(self, channels: int, groups: int = 4) -> None:
        super().__init__()
        self.norm = nn.GroupNorm(groups, channels)

    def forward(self, x: Tensor) -> Tensor:
        normed = self.norm(x)
        # sigmoid(normed * gamma / sum(gamma)) > 0.5, decided on signs alone: in FP16 the product
        # underflows and the sigmoid rounds to exactly 0.5, which flips gates.
        sign = (self.norm.weight.sign() * self.norm.weight.sum().sign()).view(1, -1, 1, 1)
        informative = torch.relu(normed * sign) * sign
        first, second = (normed - informative).chunk(2, 1)
        return informative + torch.cat([second, first], 1)


class ChannelReconstruction(nn.Module):
    """Splits the channels in half, transforms one half richly and one cheaply, and fuses them."""

    def __init__(self, channels: int, squeeze: int = 2, groups: int = 2) -> None:
        super().__init__()
        half = channels // 2
        squeezed = half // squeeze
        self.squeeze_upper = nn.Conv2d(half, squeezed, 1, bias=False)
        self.squeeze_lower = nn.Conv2d(half, squeezed, 1, bias=False)
        self.groupwise = nn.Conv2d(squeezed, channels, 3, padding=1, groups=groups)
        self.pointwise_upper = nn.Conv2d(squeezed, channels, 1, bias=False)
        self.pointwise_lower = nn.Conv2d(squeezed, channels - squeezed, 1, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        upper, lower = x.chunk(2, 1)
        upper, lower = self.squeeze_upper(upper), self.squeeze_lower(lower)
        rich = self.groupwise(upper) + self.pointwise_upper(upper)
        cheap = torch.cat([self.pointwise_lower(lower), lower], 1)
        # A softmax over two branches is the sigmoid of their difference.
        difference = rich - cheap
        fused: Tensor = cheap + difference * difference.mean((2, 3), keepdim=True).sigmoid()
        return fused


class SCConv(nn.Sequential):
    """Stands in for a 3x3 convolution block that keeps its size and channels."""

    def __init__(self, channels: int) -> None:
        super().__init__(
            SpatialReconstruction(channels), ChannelReconstruction(channels), nn.BatchNorm2d(channels), nn.SiLU()
        )
