"""`shipfire demo`: the real daemon on simulated cameras, seen through an ordinary subscriber."""

import logging
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rich.console import Console
from rich.live import Live
from rich.table import Table

from monitor.boxes import Kind
from monitor.cli.remote import format_message
from monitor.cli.run import stop_on_signals
from monitor.client import Message, Subscriber
from monitor.config import Alerts, CameraSettings, Config, Metrics
from monitor.errors import ShipfireError
from monitor.live.daemon import Daemon
from monitor.live.setup import Setup, camera_specs
from monitor.live.wiring import started
from monitor.simulate.deck import DeckScene
from monitor.simulate.server import serve_scenes

_SCENES: dict[str, tuple[Kind | None, float]] = {
    "fore-deck": ("fire", 3.0),
    "aft-deck": ("smoke", 5.0),
    "mid-deck": (None, 0.0),
}
_EXPECTED = {(camera, kind) for camera, (kind, _) in _SCENES.items() if kind}
_PATIENCE_S = 60.0
_ANY_PORT = "127.0.0.1:0"
_INTRODUCTION = (
    "Three SIMULATED cameras. A simulated flame starts on fore-deck and simulated smoke on aft-deck after a few "
    "seconds. The reader, model, thresholds and alarm socket are the real ones; alarms are marked as drills."
)


def run_demo(as_json: bool, keep_running: bool) -> None:
    stopping = stop_on_signals()
    console = Console(stderr=True, highlight=False)
    console.print(_INTRODUCTION)
    scenes = {name: DeckScene(seed, *scene) for seed, (name, scene) in enumerate(_SCENES.items())}
    with tempfile.TemporaryDirectory(prefix="shipfire-demo-") as state_dir, serve_scenes(scenes) as urls:
        config = Config(
            node="demo",
            state_dir=Path(state_dir),
            alerts=Alerts(publish=f"tcp://{_ANY_PORT}", control=f"tcp://{_ANY_PORT}"),
            metrics=Metrics(listen=_ANY_PORT),
            cameras={name: CameraSettings(url=url) for name, url in urls.items()},
        )
        with (
            started(Setup(config, camera_specs(config, Path(), [])), drill=True) as daemon,
            Subscriber(daemon.publisher.endpoint) as subscriber,
            ThreadPoolExecutor(1) as pool,
        ):
            logging.getLogger("monitor").setLevel(logging.CRITICAL)  # the table says it all from here on
            loop = pool.submit(daemon.run, stopping)
            loop.add_done_callback(lambda _: stopping.set())
            try:
                _follow(daemon, subscriber, console, stopping, as_json, keep_running)
            finally:
                stopping.set()
            loop.result()


def _follow(
    daemon: Daemon, subscriber: Subscriber, console: Console, stopping: threading.Event, as_json: bool, forever: bool
) -> None:
    deadline_s, missing = time.monotonic() + _PATIENCE_S, set(_EXPECTED)
    # Live passes stdout through its own console, which is right only when both are the terminal.
    with Live(console=console, auto_refresh=False, redirect_stdout=sys.stdout.isatty()) as live:
        while not stopping.is_set() and (missing or forever):
            for item in subscriber.receive():
                if isinstance(item, dict):
                    print(format_message(item, as_json), flush=True)
                    missing = {pair for pair in missing if pair != (item["camera"], item["kind"])}
            live.update(_status(daemon, subscriber.active), refresh=True)
            if missing and time.monotonic() > deadline_s:
                raise ShipfireError(f"no alarm within {_PATIENCE_S:g} s on {', '.join(name for name, _ in missing)}")


def _status(daemon: Daemon, active: list[Message]) -> Table:
    table = Table("simulated camera", "frames/s in", "looks/s", "last look", "state")
    for name in _SCENES:
        fps, looks, age_s = (
            daemon.metrics.registry.get_sample_value(f"shipfire_{metric}", {"camera": name}) or 0
            for metric in ("camera_fps", "analysed_fps", "last_analysis_age_seconds")
        )
        listed = ", ".join(message["kind"].upper() for message in active if message["camera"] == name)
        state = f"[bold red]{listed}" if listed else "[green]quiet"
        table.add_row(name, f"{fps:.0f}", f"{looks:.1f}", f"{age_s:.1f} s ago", state)
    return table
