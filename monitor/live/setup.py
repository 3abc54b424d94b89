"""A config with its cameras checked and their secrets read: all that a start or a reload needs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from monitor.config import CameraSettings, Config, Mask, load_config
from monitor.confirm.tuning import MAX_MASKED_SHARE, Tuning
from monitor.errors import ShipfireError
from monitor.video.packets import check_readable
from monitor.video.source import Source, parse_source

_MAX_MASKS = 32


@dataclass(frozen=True)
class CameraSpec:
    """Two are equal if they take the same stream."""

    name: str
    source: Source
    look_interval_s: float
    location: str | None = field(default=None, compare=False)
    tuning: Tuning = field(default_factory=Tuning, compare=False)


@dataclass(frozen=True)
class Setup:
    config: Config
    cameras: list[CameraSpec]


def load_setup(config_file: Path | None, urls: list[str]) -> Setup:
    config = load_config(config_file)
    return Setup(config, camera_specs(config, config_file.parent if config_file else Path(), urls))


def camera_specs(config: Config, config_folder: Path, urls: list[str]) -> list[CameraSpec]:
    """The config's cameras, then one for each URL, named cam1, cam2 and so on."""
    free_names = (name for number in count(1) if (name := f"cam{number}") not in config.cameras)
    cameras = [(name, settings, config_folder) for name, settings in config.cameras.items()]
    cameras += [(next(free_names), CameraSettings.model_construct(url=url), Path()) for url in urls]
    if not cameras:
        raise ShipfireError("no cameras; give a URL, or a --config file with a [cameras.NAME] table")
    specs = []
    for name, settings, folder in cameras:
        try:
            source = parse_source(settings.url, settings.username, settings.read_password(), folder)
            if source.scheme == "file":  # a camera may come up later, but a bad file stays bad
                check_readable(source)
            tuning = tuning_of(settings)
        except ShipfireError as error:
            raise ShipfireError(f"camera {name}: {error}") from None
        specs.append(CameraSpec(name, source, 1 / (settings.watch_fps or config.watch_fps), settings.location, tuning))
    return specs


def tuning_of(settings: CameraSettings) -> Tuning:
    return with_masks(Tuning({"fire": settings.fire, "smoke": settings.smoke}), settings.masks)


def with_masks(base: Tuning, more: Sequence[Mask]) -> Tuning:
    """Raises if all its masks together are more than a camera may have."""
    tuning = replace(base, masks=(*base.masks, *more))
    if len(tuning.masks) > _MAX_MASKS:
        raise ShipfireError(f"a camera has at most {_MAX_MASKS} masks")
    if len({mask.name for mask in tuning.masks}) < len(tuning.masks):
        raise ShipfireError("each mask of a camera needs a name of its own")
    if tuning.most_masked_share > MAX_MASKED_SHARE:
        raise ShipfireError(f"masks may cover at most {MAX_MASKED_SHARE:.0%} of the picture; for more, use an inhibit")
    return tuning
