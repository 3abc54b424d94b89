"""Every choice a user has when blending. The command's options and the app's controls are made from this."""

# ruff: noqa: RUF009 (_knob returns a dataclass field)

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import Any

from monitor.errors import ShipfireError

SHIP, PICTURE, CONDITIONS, EARLY = "Ship", "Picture", "Weather and camera", "Early fires"


@dataclass(frozen=True)
class Span:
    """A value drawn afresh for each picture."""

    low: float
    high: float

    def __post_init__(self) -> None:
        """1 and 1.0 must be stored alike."""
        vars(self).update(low=float(self.low), high=float(self.high))

    def __str__(self) -> str:
        return f"{self.low:g}" if self.low == self.high else f"{self.low:g}:{self.high:g}"


@dataclass(frozen=True)
class Knob:
    """How a setting is shown and what it may be."""

    group: str
    title: str
    help: str
    low: float = 0
    high: float = 1
    step: float = 0.01


def _knob(default: Any, *described: Any) -> Any:
    return field(default=default, metadata={"knob": Knob(*described)})


@dataclass(frozen=True)
class Settings:
    scale: Span = _knob(Span(0.35, 0.8), SHIP, "Scale", "Ship's size; at 1 it just fits the picture", 0.02, 2)
    x: int | None = _knob(None, SHIP, "Target image x-axis", "Ship's left edge in pixels; else random", 0, 1500, 1)
    y: int | None = _knob(None, SHIP, "Target image y-axis", "Ship's top edge in pixels; else on the water", 0, 1500, 1)
    horizon: float | None = _knob(None, SHIP, "Horizon", "Where water starts, as a share from the top; else estimated")
    rotation: Span = _knob(Span(0, 0), SHIP, "Rotation angle", "Degrees anticlockwise", 0, 360, 1)
    roll: float = _knob(3.0, SHIP, "Roll", "Up to this many degrees either way, added to the rotation", 0, 45, 0.5)
    flip: float = _knob(0.5, SHIP, "Horizontal flip", "Share of ships, and of backgrounds, that are mirrored")
    flip_vertical: float = _knob(0.0, SHIP, "Vertical flip", "Share of ships turned upside down")
    match_light: float = _knob(0.6, SHIP, "Match light", "How far the ship takes on the scene's light and colour")
    burning: float = _knob(0.5, SHIP, "Burning", "Share drawn from the burning ships when there are both kinds")

    size: int = _knob(640, PICTURE, "Size", "Longer side in pixels; the background sets the shape", 64, 4096, 1)
    blur: Span = _knob(Span(0, 0.8), PICTURE, "Blur radius", "Gaussian blur in pixels", 0, 20, 0.1)
    noise: Span = _knob(Span(0, 4), PICTURE, "Noise", "Gaussian noise in levels of 255", 0, 50, 0.5)
    colour: float = _knob(0.04, PICTURE, "Colour change", "Largest change to each channel's gain")
    swap_channels: float = _knob(0.0, PICTURE, "Swap channels", "Share with red, green and blue in another order")
    white_balance: bool = _knob(False, PICTURE, "Apply white balance", "Grey-world white balance")
    contrast: Span = _knob(Span(0.9, 1.15), PICTURE, "Contrast factor", "A factor; 1 changes nothing", 0.5, 3)
    equalise: bool = _knob(False, PICTURE, "Equalise histogram", "Spread the brightness evenly")
    sharpness: Span = _knob(Span(0.8, 1.4), PICTURE, "Sharpness factor", "A factor; 1 changes nothing", 0.5, 3)
    erase: bool = _knob(False, PICTURE, "Apply random crop", "Erase a rectangle at a random place")
    erase_width: Span = _knob(Span(30, 150), PICTURE, "Random crop width", "Erased width in pixels", 10, 500, 1)
    erase_height: Span = _knob(Span(30, 150), PICTURE, "Random crop height", "Erased height in pixels", 10, 500, 1)

    haze: float = _knob(0.15, CONDITIONS, "Haze", "Share of pictures in haze")
    rain: float = _knob(0.1, CONDITIONS, "Rain", "Share of pictures in rain")
    night: float = _knob(0.1, CONDITIONS, "Night", "Share of pictures at night")
    infrared: float = _knob(0.0, CONDITIONS, "Infrared", "Share in a night camera's monochrome")
    compression: float = _knob(0.2, CONDITIONS, "CCTV compression", "Share passed through low-rate H.264")

    ignite: float = _knob(0.0, EARLY, "Ignite", "Share of pictures without fire that get a small flame, smoke or both")
    flame_size: Span = _knob(
        Span(0.04, 0.2), EARLY, "Flame size", "Flame's height as a share of the picture's", 0.01, 1
    )
    simulated: float = _knob(0.5, EARLY, "Simulated", "Share drawn by the simulator when there are real fires too")

    def __post_init__(self) -> None:
        for name, knob in knobs():
            value = getattr(self, name)
            if value is None:
                continue
            low, high = (value.low, value.high) if isinstance(value, Span) else (value, value)
            if not knob.low <= low <= high <= knob.high:
                order = ", lower end first" if isinstance(value, Span) else ""
                raise ShipfireError(f"{option(name)} {value}: must be within {knob.low:g} to {knob.high:g}{order}")


def knobs() -> Iterator[tuple[str, Knob]]:
    return ((setting.name, setting.metadata["knob"]) for setting in fields(Settings))


def option(name: str) -> str:
    return "--" + name.replace("_", "-")


def parse_span(name: str, text: str) -> Span:
    low, colon, high = text.partition(":")
    try:
        return Span(float(low), float(high if colon else low))
    except ValueError:
        raise ShipfireError(f"{option(name)} {text}: expected a number such as 1.5 or a range such as 1:2") from None
