"""Serving the console on its own thread. No trouble with it stops the watch."""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from monitor.config import Config, host_and_port
from monitor.console.guard import Guard
from monitor.console.login import checked_login
from monitor.console.routes import console_app
from monitor.errors import ShipfireError
from monitor.health.faults import Fault
from monitor.live.daemon import Daemon

log = logging.getLogger(__name__)


@contextmanager
def serving_console(config: Config, daemon: Daemon) -> Iterator[str | None]:
    """Yields its address, if it is served."""
    settings, listener = config.console, None
    try:
        if settings.enabled:
            login = checked_login(settings)
            listener = _listen(settings.listen)
    except ShipfireError as error:
        if "console" in config.model_fields_set:
            daemon.lasting_faults.append(Fault("console_failed", str(error), decisive=True))
        else:  # most likely a second daemon on this computer, whose owner asked for no console
            log.warning("there is no console, since %s", error)
    if listener is None:
        yield None
        return
    options = uvicorn.Config(
        Guard(console_app(daemon, config.state_dir), login),
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        limit_concurrency=200,
        ssl_certfile=settings.certificate_file,
    )
    server = uvicorn.Server(options)
    thread = threading.Thread(target=server.run, args=([listener],), name="console", daemon=True)
    host = settings.listen.rpartition(":")[0]
    url = f"http{'s' if settings.certificate_file else ''}://{host}:{listener.getsockname()[1]}/"
    thread.start()
    log.info("console on %s", url)
    try:
        yield url
    finally:
        server.should_exit = server.force_exit = True
        thread.join(0.5)


def _listen(address: str) -> socket.socket:
    host, port = host_and_port(address)
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = error.strerror if isinstance(error, socket.gaierror) else os.strerror(error.errno or 0)
        raise ShipfireError(f"console.listen cannot listen on {address}: {cause}") from None
