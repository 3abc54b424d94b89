"""`shipfire run`."""

import logging
import signal
import threading
from itertools import count
from pathlib import Path

from monitor.config import CameraSettings, Config, load_config
from monitor.errors import ShipfireError
from monitor.live.camera import CameraSpec
from monitor.live.daemon import started
from monitor.video.packets import check_readable
from monitor.video.source import parse_source

log = logging.getLogger(__name__)


def run_daemon(config_file: Path | None, urls: list[str]) -> None:
    stopping = stop_on_signals()
    config = load_config(config_file)
    specs = camera_specs(config, config_file.parent if config_file else Path(), urls)
    if config.console:
        log.warning("this release has no console, so [console] has no effect")
    with started(config, specs) as daemon:
        daemon.run(stopping)
    log.info("stopped")


def stop_on_signals() -> threading.Event:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    return stopping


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
