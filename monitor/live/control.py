"""The control socket's requests, answered on their own thread so that none can slow the daemon."""

import json
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import zmq

from monitor.errors import ShipfireError
from monitor.live.daemon import Daemon

log = logging.getLogger(__name__)

_MAX_REQUEST_BYTES = 4096
_PAGE = 2000
_REST = 3.0  # times the work done, so that a flood takes at most a quarter of one core


@contextmanager
def serving(socket: "zmq.Socket[bytes]", daemon: Daemon) -> Iterator[None]:
    stopping = threading.Event()

    def serve() -> None:
        while not stopping.is_set():
            if socket.poll(100):
                started_s = time.thread_time()
                *envelope, request = socket.recv_multipart()
                socket.send_multipart([*envelope, _answer(request, daemon).encode()])
                stopping.wait(_REST * (time.thread_time() - started_s))

    thread = threading.Thread(target=serve, name="control")
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()


def _answer(request: bytes, daemon: Daemon) -> str:
    try:
        return _carry_out(_parse(request), daemon)
    except ShipfireError as error:
        return json.dumps({"ok": False, "error": str(error)})
    except Exception:
        log.exception("a control request failed")
        return json.dumps({"ok": False, "error": "the daemon failed to carry that out; see its log"})


def _parse(request: bytes) -> object:
    if len(request) > _MAX_REQUEST_BYTES:
        raise ShipfireError(f"a request is at most {_MAX_REQUEST_BYTES} bytes")
    try:
        return json.loads(request)
    except (ValueError, RecursionError):
        raise ShipfireError("the request is not JSON") from None


def _carry_out(request: object, daemon: Daemon) -> str:
    match request:
        case {"v": 1, "command": "ack", "id": str(entry_id)}:
            daemon.ask(lambda: daemon.acknowledge(entry_id))
        case {"v": 1, "command": "close", "id": str(entry_id)}:
            daemon.ask(lambda: daemon.close(entry_id))
        case {"v": 1, "command": "state"}:
            return json.dumps({"ok": True, **daemon.ask(daemon.heartbeat)})
        case {"v": 1, "command": "replay", "after": dict(after)} if all(
            type(seq) is int and seq >= 0 for seq in after.values()
        ):
            bodies, end = daemon.ledger.replay(after, _PAGE)
            head = {"ok": True, "node": daemon.node, "more": end is None}
            head |= {"epoch": end[0], "seq": end[1]} if end else {}
            return f'{json.dumps(head)[:-1]}, "messages": [{",".join(bodies)}]}}'  # they are JSON already
        case _:
            raise ShipfireError(
                'expected {"v": 1, "command": ...}: ack or close with "id", replay with "after", or state'
            )
    return json.dumps({"ok": True})
