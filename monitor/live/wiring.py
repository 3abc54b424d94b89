"""The daemon, wired together.

camera ─ packets ─ ring ─ decode ─ batch ─ engine ─ confirm ─ alarms ─ journal ─┬ ZeroMQ
                    ├──────────── close look ─────────┘         │               ├ metrics
                    └──────────── evidence ─────────────────────┘               └ console
"""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial

import cv2

from monitor.console.server import serving_console
from monitor.engine.batcher import Batcher
from monitor.engine.keeper import EngineKeeper
from monitor.errors import ShipfireError
from monitor.health.faults import Fault
from monitor.live.camera import Shared
from monitor.live.chores import Chores, Errands
from monitor.live.control import serving
from monitor.live.daemon import Daemon
from monitor.live.fleet import Fleet
from monitor.live.metrics import Metrics
from monitor.live.setup import Setup
from monitor.live.sockets import bound
from monitor.live.state_dir import locked
from monitor.live.turns import Pool
from monitor.store.ledger import Ledger
from monitor.video.nvdec import Nvdec

log = logging.getLogger(__name__)


@contextmanager
def started(setup: Setup, drill: bool = False) -> Iterator[Daemon]:
    """A daemon whose engine is warm and whose cameras are connecting; the caller runs its loop."""
    config = setup.config
    with ExitStack() as stack:
        stack.enter_context(locked(config.state_dir))
        publisher, control = stack.enter_context(bound(config.alerts))
        metrics = Metrics()
        server = metrics.serve(config.metrics.listen)
        stack.callback(server.server_close)
        stack.callback(server.shutdown)

        nvdec, nvdec_fault = _try_nvdec() if config.nvdec else (None, None)
        engine = EngineKeeper(config.engine, config.state_dir / "cache", metrics.show_engine)
        batcher = Batcher(engine.detect, metrics.observe_batch)
        ledger = Ledger(config.state_dir, config.node, drill)
        stack.enter_context(closing(ledger.writer))
        chores = Chores(config, engine)
        daemon = Daemon(config.node, config.state_dir, ledger, publisher, metrics, engine, chores)
        stack.enter_context(closing(daemon.recorder))
        daemon.lasting_faults += filter(None, [nvdec_fault])

        cv2.setNumThreads(1)  # cameras are the unit of parallelism, and its idle threads spin
        # More glancing threads than cores: they mostly wait on the engine, which then finds a batch ready.
        cores = len(os.sched_getaffinity(0))
        glances = stack.enter_context(closing(Pool(2 * cores, "glance")))
        close_looks = stack.enter_context(closing(Pool(cores, "close", niceness=5)))
        shared = Shared(batcher.detect, engine.thresholds, glances, close_looks, metrics, daemon.report, nvdec)
        daemon.fleet = stack.enter_context(closing(Fleet(shared, daemon.masks)))
        daemon.watch(setup.cameras)
        engine.warm_up()

        def apply(reloaded: Setup) -> None:
            daemon.post(lambda: daemon.watch(reloaded.cameras))

        errands = Errands(apply, partial(daemon.ask, daemon.ids_in_use), partial(daemon.ask, daemon.ordinary_pictures))
        stack.enter_context(chores.running(errands))
        daemon.console_url = stack.enter_context(serving_console(config, daemon))
        stack.enter_context(serving(control, daemon))
        addresses = publisher.endpoint, publisher.control["control"], server.server_port
        log.info("alerts on %s, control on %s, metrics on port %d", *addresses)
        yield daemon


def _try_nvdec() -> tuple[Nvdec | None, Fault | None]:
    try:
        return Nvdec(), None
    except ShipfireError as error:
        return None, Fault("decoder_on_cpu", str(error))
