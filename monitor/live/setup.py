"""A config with its cameras checked and their secrets read: all that a start or a reload needs."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path

from monitor.config import CameraSettings, Config, load_config
from monitor.errors import ShipfireError
from monitor.video.packets import check_readable
from monitor.video.source import Source, parse_source


@dataclass(frozen=True)
class CameraSpec:
    name: str
    source: Source
    look_interval_s: float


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
        except ShipfireError as error:
            raise ShipfireError(f"camera {name}: {error}") from None
        specs.append(CameraSpec(name, source, 1 / (settings.watch_fps or config.watch_fps)))
    return specs
