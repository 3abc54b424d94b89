"""Weights put on INT8's grid beforehand, each rounding error being made good by the weights still to come.

The first layers look for faint differences between pixels that are nearly alike, and weights rounded one by one
no longer cancel. This is GPTQ (Frantar et al., 2022).
"""

import copy
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from training.network.model import ShipFireNet
from training.observing import observe

_LAYERS = 3  # rounding the later ones causes little error
_STEPS = 63.5  # from 0 to a filter's largest weight, as NNCF divides 7 bits
_DAMPING = 1e-4


@torch.no_grad()
def rounded(network: ShipFireNet, samples: Iterable[Tensor]) -> ShipFireNet:
    """`samples` are batches as the network takes them."""
    network = copy.deepcopy(network).eval()
    first_layers = network.model[:_LAYERS]
    moments = {module: torch.zeros(()) for module in first_layers.modules() if isinstance(module, nn.Conv2d)}

    def watch(conv: Any, inputs: tuple[Tensor, ...]) -> None:
        patches = nn.functional.unfold(inputs[0], conv.kernel_size, padding=conv.padding, stride=conv.stride)
        patches = torch.unflatten(patches, 1, (conv.groups, -1))
        moments[conv] = moments[conv] + (patches @ patches.mT).sum(0).double()

    observe(first_layers, samples, dict.fromkeys(moments, watch))
    for conv, moment in moments.items():
        filters = conv.weight.reshape(conv.groups, -1, moment.shape[-1]).double()
        conv.weight.copy_(_round(filters, moment).reshape(conv.weight.shape))
    return network


def _round(filters: Tensor, moment: Tensor) -> Tensor:
    """Takes (groups, outputs, inputs) and the inputs' (groups, inputs, inputs)."""
    damping = _DAMPING * moment.diagonal(dim1=1, dim2=2).mean(1).clamp(min=1e-9)
    damped = moment + damping.view(-1, 1, 1) * torch.eye(moment.shape[1])
    passed_on = torch.linalg.cholesky(torch.linalg.inv(damped), upper=True)
    peaks, peak_at = filters.abs().max(2)
    steps, left = peaks.clamp(min=1e-12) / _STEPS, filters.clone()
    for index in range(filters.shape[2]):
        on_grid = (left[..., index] / steps).round().clamp(-int(_STEPS), int(_STEPS)) * steps
        # The quantiser finds the grid again from each filter's largest weight, so that one stays.
        on_grid = torch.where(peak_at == index, filters[..., index], on_grid)
        errors = (left[..., index] - on_grid) / passed_on[:, index, index, None]
        left[..., index:] -= errors[..., None] * passed_on[:, None, index, index:]
    return left
