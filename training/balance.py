"""The same network with its channels at like sizes, so that one 8-bit scale suits them all.

In MobileNetV4 a few channels reach ten times the rest, which INT8 then flattens. ReLU and residual sums
keep a channel's scale, so it can be shrunk where it is made and grown where it is read (Nagel et al., 2019).
"""

import copy
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from training.network.model import ShipFireNet
from training.observing import observe

_STAGES = 4
_NECK_READERS = {1: 10, 2: 7, 3: 4}  # a stage, and the layer whose last input channels are its output
_PEAK = 8.0  # about that of the neck's own channels, which some are joined to
_EVENNESS = 0.7  # at 1 all peaks are equal, and the readers' weights, which are quantised too, take all the spread
_FAINTEST = 0.01  # of the largest peak; a channel that was silent on the samples may not always be


@dataclass
class _Channels:
    makers: list[Any] = field(default_factory=list)  # batch norms
    readers: list[nn.Conv2d] = field(default_factory=list)
    peaks: list[Tensor] = field(default_factory=list)

    def watch(self, reader: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        self.peaks.append(inputs[0][:, -self.makers[0].num_features :].abs().amax((0, 2, 3)))

    def balance(self) -> None:
        peaks = torch.stack(self.peaks).amax(0)
        largest = peaks.max().clamp(min=1e-6)
        divisors = (peaks / largest).clamp(min=_FAINTEST) ** _EVENNESS * largest / _PEAK
        for maker in self.makers:
            maker.weight /= divisors
            maker.bias /= divisors
        for reader in self.readers:
            weights = reader.weight if reader.groups > 1 else reader.weight.transpose(0, 1)
            weights[-len(divisors) :] *= divisors.view(-1, 1, 1, 1)


@torch.no_grad()
def balanced(network: ShipFireNet, samples: Iterable[Tensor]) -> ShipFireNet:
    """`samples` are batches as the network takes them. Other backbones use SiLU, and stay as they are."""
    if network.architecture.backbone != "mobilenetv4":
        return network
    network = copy.deepcopy(network).eval()
    groups = _channel_groups(network)
    observe(network, samples, {reader: group.watch for group in groups for reader in group.readers})
    for group in groups:
        group.balance()
    return network


def _channel_groups(network: Any) -> list[_Channels]:
    """Each set of channels in the backbone that must share its scales: a layer's output, or a residual sum."""
    groups = [current := _Channels()]  # the picture's
    for number, stage in enumerate(network.model[:_STAGES]):
        for block in stage:
            entering = current
            for module in block.modules():
                if isinstance(module, nn.Conv2d):
                    current.readers.append(module)
                elif isinstance(module, nn.BatchNorm2d):
                    groups.append(current := _Channels([module]))
            if getattr(block, "has_skip", False):
                entering.makers += groups.pop().makers
                current = entering
        if number in _NECK_READERS:
            current.readers.append(network.model[_NECK_READERS[number]].cv1.conv)
    return groups[1:]
