"""Binding the daemon's ZeroMQ sockets, and deciding who may connect to them."""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import zmq
from zmq.auth.thread import ThreadAuthenticator

from monitor.client import Key
from monitor.config import Alerts
from monitor.errors import ShipfireError
from monitor.keys import read_node_key

_LINGER_MS = 500


class Publisher:
    """For use from one thread. PUB drops rather than blocks, so no subscriber can slow the daemon."""

    def __init__(self, socket: "zmq.Socket[bytes]", control: str, control_needs_key: bool) -> None:
        self._socket = socket
        self.endpoint = socket.getsockopt_string(zmq.LAST_ENDPOINT)  # not the config's, if that asks for port 0
        self.control = {"control": control, "control_needs_key": control_needs_key}

    def publish(self, topic: str, body: Mapping[str, object]) -> None:
        self._socket.send_multipart([topic.encode(), json.dumps(body).encode()])


@dataclass(frozen=True)
class _AllowList:
    keys: frozenset[str]

    def callback(self, domain: str, key: bytes) -> bool:
        return key.decode() in self.keys


@contextmanager
def bound(alerts: Alerts) -> Iterator[tuple[Publisher, "zmq.Socket[bytes]"]]:
    """The alert socket and the control socket."""
    key = read_node_key(alerts)
    with ExitStack() as stack:
        context = stack.enter_context(zmq.Context[zmq.Socket[bytes]]())
        if key:  # it outlives the sockets, since CURVE with no authenticator admits any client
            authenticator = ThreadAuthenticator(context)
            authenticator.configure_curve_callback("*", _AllowList(frozenset([key.public, *alerts.clients.values()])))
            authenticator.start()
            stack.callback(authenticator.stop)
        publish, control = (stack.enter_context(context.socket(kind)) for kind in (zmq.PUB, zmq.ROUTER))
        publish.maxmsgsize = 4096
        # Little is queued for a peer that floods, or never reads its replies.
        control.maxmsgsize, control.rcvhwm, control.sndhwm = 1 << 20, 8, 8
        if not key:  # this refuses ZMTP 1.0, as which a web page's HTTP request could pass for a command
            control.zap_domain = b"shipfire"
        _bind(publish, alerts.publish, "alerts.publish", key if alerts.encrypt_publish else None)
        _bind(control, alerts.control, "alerts.control", key)
        yield Publisher(publish, control.getsockopt_string(zmq.LAST_ENDPOINT), bool(key)), control


def _bind(socket: "zmq.Socket[bytes]", endpoint: str, setting: str, key: Key | None) -> None:
    socket.linger = _LINGER_MS
    socket.ipv6 = "[" in endpoint
    socket.tcp_keepalive, socket.tcp_keepalive_idle = 1, 60  # frees the queue of a peer that lost power
    if key:
        socket.curve_server, socket.curve_secretkey = True, key.secret.encode()
    try:
        socket.bind(endpoint)
    except zmq.ZMQError as error:
        raise ShipfireError(f"{setting} cannot listen on {endpoint}: {zmq.strerror(error.errno or 0)}") from None
    if endpoint.startswith("ipc://") and not endpoint.startswith("ipc://@"):
        Path(socket.getsockopt_string(zmq.LAST_ENDPOINT).removeprefix("ipc://")).chmod(0o660)  # to connect is to write
