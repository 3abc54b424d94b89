"""Training in bfloat16 on processors that have it, which ultralytics does on GPUs only."""

from typing import Any

import torch
from torch import Tensor, nn

from training.network.model import ShipFireNet


class _FloatConv2d(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).to(input.dtype)


class _Bfloat16Net(ShipFireNet):
    def loss(self, batch: dict[str, Any], preds: Any = None) -> Any:
        if preds is None:
            with torch.autocast("cpu", torch.bfloat16):
                raw = self(batch["img"])
            # Box arithmetic stays in float: bfloat16 cannot tell pixel 257 from 256.
            preds = _in_float(raw)
        return super().loss(batch, preds)  # type: ignore[no-untyped-call]


def _in_float(raw: Any) -> Any:
    if isinstance(raw, dict):
        return {key: _in_float(value) for key, value in raw.items()}
    return list(map(_in_float, raw)) if isinstance(raw, list) else raw.float()


def speed_up_on_cpu(network: ShipFireNet) -> None:
    """Make training steps run in bfloat16 where the processor has it natively; weights stay float."""
    if not torch.cpu.get_capabilities().get("avx512_bf16"):
        return
    network.__class__ = _Bfloat16Net
    for module in network.modules():
        # oneDNN's depthwise backward pass is several times slower in bfloat16 than in float.
        if type(module) is nn.Conv2d and module.groups == module.in_channels:
            module.__class__ = _FloatConv2d
