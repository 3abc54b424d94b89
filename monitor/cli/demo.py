"""`shipfire demo`: the real daemon on simulated cameras, seen through an ordinary subscriber."""

import logging
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.live import Live

from monitor.boxes import Kind
from monitor.cli.remote import format_message
from monitor.cli.run import stop_on_signals
from monitor.cli.tables import status_rows, table
from monitor.client import Subscriber
from monitor.config import Alerts, CameraSettings, Config, Metrics
from monitor.config import Console as ConsoleSettings
from monitor.errors import ShipfireError
from monitor.live.daemon import Daemon
from monitor.live.setup import Setup, camera_specs
from monitor.live.status import status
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
            console=ConsoleSettings(listen=_ANY_PORT),
            cameras={name: CameraSettings(url=url) for name, url in urls.items()},
        )
        with (
            started(Setup(config, camera_specs(config, Path(), [])), drill=True) as daemon,
            Subscriber(daemon.publisher.endpoint) as subscriber,
            ThreadPoolExecutor(1) as pool,
        ):
            ending = "Ctrl-C ends the demo" if keep_running else "--keep-running keeps it open after both alarms"
            console.print(f"The console is at {daemon.console_url} ({ending})", soft_wrap=True)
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
            with suppress(ShipfireError):  # it is stopping
                live.update(table(*status_rows(daemon.ask(lambda: status(daemon, time.monotonic())))), refresh=True)
            if missing and time.monotonic() > deadline_s:
                raise ShipfireError(f"no alarm within {_PATIENCE_S:g} s on {', '.join(name for name, _ in missing)}")
