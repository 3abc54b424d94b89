"""`shipfire run`."""

import logging
import signal
import threading
from functools import partial
from pathlib import Path

from setproctitle import setproctitle

from monitor.live.memory import pool_memory

log = logging.getLogger(__name__)


def run_daemon(config_file: Path | None, urls: list[str]) -> None:
    if urls:  # they may hold passwords, and anyone can list processes
        setproctitle("shipfire run")
    pool_memory()
    stopping, hung_up = stop_on_signals(), threading.Event()
    signal.signal(signal.SIGHUP, lambda *_: hung_up.set())
    # Imported only now: it takes a second, in which the URLs would be on show and a signal fatal.
    from monitor.live.setup import load_setup
    from monitor.live.wiring import started

    load = partial(load_setup, config_file, urls)
    setup = load()
    with started(setup) as daemon:
        signal.signal(signal.SIGHUP, lambda *_: daemon.chores.reload(load))
        if hung_up.is_set():
            daemon.chores.reload(load)
        daemon.run(stopping)
    log.info("stopped")


def stop_on_signals() -> threading.Event:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    return stopping
