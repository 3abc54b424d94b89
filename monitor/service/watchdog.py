"""Telling systemd how the daemon is, and ending a daemon that no longer analyses."""

import faulthandler
import logging
import os
import socket
from contextlib import suppress

log = logging.getLogger(__name__)

# The longest honest job, a close look at 4K on a busy machine, takes a few seconds.
_DOUBT_AFTER_S = 10.0
_GIVE_UP_AFTER_S = 20.0


def notify(state: str) -> None:
    """systemd's notify protocol. Outside a service it does nothing."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.sendto(state.encode(), socket.MSG_DONTWAIT, f"\0{address[1:]}" if address[0] == "@" else address)


def vouch_for_progress(stalled_s: float, status: str) -> None:
    """Cameras that are merely down do not count as a stall: a restart would not bring them back."""
    if stalled_s < _DOUBT_AFTER_S:
        notify(f"WATCHDOG=1\nSTATUS={status}")
    elif stalled_s >= _GIVE_UP_AFTER_S:
        log.critical("a decoder or the engine has hung or failed for %.0f s; exiting, to be started again", stalled_s)
        faulthandler.dump_traceback()
        os._exit(os.EX_SOFTWARE)  # an orderly exit would wait for the hung thread
