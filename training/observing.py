"""What a network's layers are given."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from typing import Any

from torch import Tensor, nn

Watch = Callable[[Any, tuple[Tensor, ...]], None]  # takes a layer and its inputs


def observe(network: nn.Module, samples: Iterable[Tensor], watches: Mapping[nn.Conv2d, Watch]) -> None:
    """Runs the samples, and leaves no hook behind."""
    with ExitStack() as hooks:
        for layer, watch in watches.items():
            hooks.enter_context(layer.register_forward_pre_hook(watch))
        for batch in samples:
            network(batch)
