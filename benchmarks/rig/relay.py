"""A TCP relay on loopback that can be cut, stalled or made to lose video, as a ship's network does."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import Literal

Mode = Literal["pass", "stall", "refuse", "lossy", "chatter"]
# An RTCP receiver report on RTSP's second channel: traffic, but no video.
_CHATTER = b"$\x01\x00\x08\x80\xc9\x00\x01\x00\x00\x00\x01"


class Relay:
    """`stall` and `chatter` spoil a connection for good, as a peer that lost power or hung would."""

    def __init__(self, target_port: int, rtsp: bool) -> None:
        self.mode: Mode = "pass"
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port: int = self.listener.getsockname()[1]
        self._target_port, self._rtsp = target_port, rtsp
        self._open: set[socket.socket] = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self) -> None:
        for each in self._open.copy():
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=(self.listener.accept()[0],), daemon=True).start()

    def _carry(self, client: socket.socket) -> None:
        with suppress(OSError), client, socket.create_connection(("127.0.0.1", self._target_port)) as server:
            if self.mode == "refuse":
                return
            self._open |= {client, server}
            try:
                threading.Thread(target=self._pump, args=(server, client, self._rtsp), daemon=True).start()
                self._pump(client, server, False)
            finally:
                self._open -= {client, server}

    def _pump(self, source: socket.socket, sink: socket.socket, framed: bool) -> None:
        spoiled = None
        with suppress(OSError):
            for number in count():
                head = source.recv(4, socket.MSG_WAITALL) if framed else source.recv(65536)
                if not head:
                    break
                media = framed and head[:1] == b"$"
                rest = source.recv(int.from_bytes(head[2:]), socket.MSG_WAITALL) if media else b""
                rest = source.recv(65536) if framed and not media else rest
                if self.mode == "stall" or (self.mode == "chatter" and media):
                    spoiled = spoiled or self.mode
                if spoiled == "chatter":
                    sink.sendall(_CHATTER)
                elif not spoiled and not (self.mode == "lossy" and media and number % 4 == 0):
                    sink.sendall(head + rest)
        with suppress(OSError):
            if not spoiled or source.getsockname()[1] == self.port:  # a dead server says no goodbye
                sink.shutdown(socket.SHUT_RDWR)


@contextmanager
def relay(url: str) -> Iterator[tuple[Relay, str]]:
    """The relay, and `url` by way of it."""
    scheme, _, rest = url.partition("://127.0.0.1:")
    port, slash, path = rest.partition("/")
    running = Relay(int(port), scheme == "rtsp")
    with running.listener:
        try:
            yield running, f"{scheme}://127.0.0.1:{running.port}{slash}{path}"
        finally:
            running.listener.shutdown(socket.SHUT_RDWR)
            running.cut()
