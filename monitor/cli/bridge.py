"""`shipfire bridge`."""

from pathlib import Path

from monitor.bridge.links import open_link
from monitor.bridge.service import BridgeService
from monitor.cli.remote import open_subscriber
from monitor.cli.run import stop_on_signals
from monitor.config import load_config


def run_bridge(config_file: Path | None) -> None:
    stopping, config = stop_on_signals(), load_config(config_file)
    settings = config.bridge
    with open_subscriber(settings.nodes, config.alerts, settings.key_file, history=False) as subscriber:
        BridgeService(settings, subscriber, open_link(settings)).run(stopping)
