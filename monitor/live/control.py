"""The control socket's requests, answered on their own thread so that none can slow the daemon."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import zmq

from monitor.live.commands import answer
from monitor.live.daemon import Daemon

_REST = 3.0  # times the work done, so that a flood takes at most a quarter of one core


@contextmanager
def serving(socket: "zmq.Socket[bytes]", daemon: Daemon) -> Iterator[None]:
    stopping = threading.Event()

    def serve() -> None:
        while not stopping.is_set():
            if socket.poll(100):
                started_s = time.thread_time()
                *envelope, request = socket.recv_multipart()
                socket.send_multipart([*envelope, answer(request, daemon).encode()])
                stopping.wait(_REST * (time.thread_time() - started_s))

    thread = threading.Thread(target=serve, name="control")
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
