"""Trained weights on disk: safetensors, so loading them runs no code."""

import json
from dataclasses import asdict
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

from monitor.errors import ShipfireError
from training.network.model import Architecture, ShipFireNet

SHIPPED = Path(__file__).parent / "pretrained" / "default.safetensors"
_FORMAT = "shipfire-weights/1"


def save_weights(network: ShipFireNet, path: Path) -> None:
    tensors = {
        name: (value.half() if value.is_floating_point() else value).cpu().contiguous()
        for name, value in network.state_dict().items()
    }
    partial = path.with_suffix(".partial")
    partial.write_bytes(save(tensors, {"format": _FORMAT, "architecture": json.dumps(asdict(network.architecture))}))
    partial.replace(path)


def load_weights(path: Path) -> ShipFireNet:
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
    except (OSError, SafetensorError) as error:
        raise ShipfireError(f"{path}: not readable as weights ({error})") from None
    if metadata.get("format") != _FORMAT:
        raise ShipfireError(f"{path}: its format is {metadata.get('format')!r}; this release reads {_FORMAT!r}")
    network = ShipFireNet(Architecture(**json.loads(metadata["architecture"])))
    network.load_state_dict(load_file(path))
    return network
