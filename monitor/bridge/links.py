"""The wire to the bridge: TCP either way, UDP or a serial port. One that breaks is tried again."""

import errno
import logging
import os
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

import serial

from monitor.config import Bridge, host_and_port, is_loopback
from monitor.errors import ShipfireError

log = logging.getLogger(__name__)

_RETRY_S = 2.0
_MAX_CLIENTS = 16
_MAX_BACKLOG = 1 << 16
_READ_BYTES = 4096
_UNANSWERED_MS = 30_000


@dataclass(frozen=True)
class Line:
    text: bytes
    trusted: bool  # it comes from where commands may come from


class Link(Protocol):
    def send(self, sentences: bytes) -> None: ...

    def exchange(self) -> tuple[list[Line], bool]:
        """Move what can be moved now. Returns what came, and whether a new listener needs telling everything."""


def open_link(settings: Bridge) -> Link:
    if path := settings.serial:
        return _Redialled(str(path), lambda: serial.Serial(str(path), settings.baud, timeout=0, exclusive=True))
    if address := settings.connect:
        return _Redialled(address, lambda: _dial(address))
    try:
        return _Udp(settings) if settings.udp else _Listener(settings)
    except OSError as error:
        raise ShipfireError(f"[bridge] cannot use {settings.udp or settings.listen}: {error.strerror}") from None


class _Stream:
    def __init__(self, channel: socket.socket | serial.Serial, trusted: bool) -> None:
        self.channel, self.backlog, self._trusted, self._partial = channel, bytearray(), trusted, b""
        os.set_blocking(channel.fileno(), False)

    def exchange(self) -> list[Line]:
        """Raises OSError when it is no more use."""
        with suppress(BlockingIOError):
            del self.backlog[: os.write(self.channel.fileno(), self.backlog)]
        if len(self.backlog) > _MAX_BACKLOG:
            raise OSError(errno.ENOBUFS, "it does not take what is sent")
        try:
            received = os.read(self.channel.fileno(), _READ_BYTES)
        except BlockingIOError:
            return []
        if not received and isinstance(self.channel, socket.socket):
            raise OSError(errno.ECONNRESET, "the other end hung up")
        *lines, partial = (self._partial + received).replace(b"\r", b"\n").split(b"\n")
        self._partial = partial[:_READ_BYTES]
        # Any web page can make a browser send text to a port, but only after this header.
        if any(line.lower().startswith(b"host:") for line in lines):
            raise OSError(errno.EPROTO, "it speaks HTTP")
        return [Line(line, self._trusted) for line in lines if line]


class _Redialled:
    def __init__(self, name: str, connect: Callable[[], socket.socket | serial.Serial]) -> None:
        self._name, self._connect = name, connect
        self._stream: _Stream | None = None
        self._retry_s, self._cause = 0.0, ""

    def send(self, sentences: bytes) -> None:
        if self._stream:
            self._stream.backlog += sentences

    def exchange(self) -> tuple[list[Line], bool]:
        try:
            if self._stream:
                return self._stream.exchange(), False
            if time.monotonic() >= self._retry_s:
                self._stream, self._cause = _Stream(self._connect(), trusted=True), ""
                log.info("connected to %s", self._name)
                return [], True
        except OSError as error:
            if self._stream:
                self._stream.channel.close()
            self._stream, self._retry_s = None, time.monotonic() + _RETRY_S
            if self._cause != (cause := str(error.strerror or error)):
                log.warning("the bridge hears nothing: %s: %s; trying again", self._name, cause)
            self._cause = cause
        return [], False


class _Listener:
    def __init__(self, settings: Bridge) -> None:
        host, port = host_and_port(settings.listen)
        self._server = socket.create_server((host, port), family=_family(host))
        self._server.setblocking(False)
        self._peers, self._streams = settings.peers, list[_Stream]()
        log.info("NMEA on TCP port %d of %s", self._server.getsockname()[1], host)

    def send(self, sentences: bytes) -> None:
        for stream in self._streams:
            stream.backlog += sentences

    def exchange(self) -> tuple[list[Line], bool]:
        lines = []
        for stream in list(self._streams):
            try:
                lines += stream.exchange()
            except OSError:
                stream.channel.close()
                self._streams.remove(stream)
        try:
            client, (host, *_) = self._server.accept()
        except OSError:
            return lines, False
        trusted = host in self._peers or is_loopback(host)
        if len(self._streams) >= _MAX_CLIENTS * (2 if trusted else 1):  # so that strangers cannot crowd out the bridge
            client.close()
            return lines, False
        self._streams.append(_Stream(_watched(client), trusted))
        return lines, True


class _Udp:
    def __init__(self, settings: Bridge) -> None:
        found = socket.getaddrinfo(*host_and_port(settings.udp or ""), type=socket.SOCK_DGRAM)[0]
        family, self._target = found[0], found[4]
        self._socket = socket.socket(family, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        if "listen" in settings.model_fields_set:
            self._socket.bind(host_and_port(settings.listen))
        self._peers, self._cause = (*settings.peers, self._target[0]), ""

    def send(self, sentences: bytes) -> None:
        try:
            for sentence in sentences.splitlines(keepends=True):
                self._socket.sendto(sentence, self._target)
            self._cause = ""
        except OSError as error:
            if self._cause != (cause := str(error.strerror)):
                log.warning("the bridge hears nothing: %s: %s", self._target[0], cause)
            self._cause = cause

    def exchange(self) -> tuple[list[Line], bool]:
        lines: list[Line] = []
        with suppress(OSError):
            for _ in range(100):
                datagram, (host, *_) = self._socket.recvfrom(_READ_BYTES)
                lines += [Line(line, host in self._peers) for line in datagram.splitlines()]
        return lines, False


def _dial(address: str) -> socket.socket:
    return _watched(socket.create_connection(host_and_port(address), timeout=1))


def _watched(connection: socket.socket) -> socket.socket:
    """Or a peer that lost power would look alive for a quarter of an hour."""
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _UNANSWERED_MS)
    return connection


def _family(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET
