"""A training recipe: everything that decides what a run learns."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

from monitor.errors import ShipfireError
from monitor.tomlfile import read_toml, unknown_key
from training.network.model import Architecture

_Table = TypeVar("_Table", "Recipe", Architecture)
_MAX_SIMULATED_SHARE = 0.1


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's Table 3. docs/training.md describes each key."""

    network: Architecture = field(default_factory=Architecture)
    pretrained: bool = False
    from_shipped: bool = False
    frozen_layers: int = 0
    epochs: int = 300
    batch: int = 16
    picture_px: int = 640
    optimizer: Literal["SGD", "AdamW", "Muon"] = "SGD"
    learning_rate: float = 0.01
    weight_decay: float = 0.0005
    zoom: float = 0.5
    rotation_deg: float = 0.0
    collage_share: float = 0.0
    monochrome_share: float = 0.0
    low_light_share: float = 0.0
    overexposed_share: float = 0.0
    lamp_share: float = 0.0
    close_view_share: float = 0.0
    degraded_share: float = 0.0
    simulated_share: float = 0.0
    least_extra_share: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        if self.simulated_share > _MAX_SIMULATED_SHARE:
            raise ValueError(f"simulated_share is at most {_MAX_SIMULATED_SHARE}")
        if self.least_extra_share > 1:
            raise ValueError("least_extra_share is at most 1")
        if min(self.epochs, self.batch, self.network.odconv_kernels) < 1:
            raise ValueError("epochs, batch and odconv_kernels are at least 1")
        if self.picture_px < 64 or self.picture_px % 32:
            raise ValueError("picture_px is a multiple of 32, from 64 up")
        if self.pretrained and self.network.backbone != "mobilenetv4":
            raise ValueError('pretrained needs backbone = "mobilenetv4"')


def load_recipe(path: Path) -> Recipe:
    table = read_toml(path)
    try:
        if table.pop("version", 1) != 1:
            raise ValueError("this release reads recipes of version 1")
        return _build(Recipe, table)
    except ValueError as error:
        raise ShipfireError(f"{path}: {error}") from None


def _build(kind: type[_Table], table: dict[str, Any]) -> _Table:
    # Checked by hand because training has to run on GPU hosts that lack pydantic.
    types: dict[str, Any] = {item.name: item.type for item in fields(kind)}
    values = dict(table)
    for key, value in table.items():
        if key not in types:
            raise ValueError(unknown_key(key, types))
        if types[key] is Architecture and isinstance(value, dict):
            values[key] = _build(Architecture, value)
        elif choices := get_args(types[key]):
            if value not in choices:
                raise ValueError(f"{key} is one of {', '.join(choices)}, not {value!r}")
        elif type(value) is not types[key] and (type(value), types[key]) != (int, float):
            raise ValueError(f"{key} takes a value of type {types[key].__name__}, not {value!r}")
        elif not value >= 0:
            raise ValueError(f"{key} cannot be {value}")
    return kind(**values)
