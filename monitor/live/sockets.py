"""The daemon's ZeroMQ sockets: alerts out, acknowledgements in."""

import json
from collections.abc import Callable, Mapping

import zmq

from monitor.config import Alerts
from monitor.errors import ShipfireError

_MAX_REQUEST_BYTES = 4096
_LINGER_MS = 500


class AlertSockets:
    """For use from one thread. PUB and ROUTER drop rather than block, so no peer can slow the daemon."""

    def __init__(self, context: "zmq.Context[zmq.Socket[bytes]]", alerts: Alerts) -> None:
        self._publisher = _bind(context, zmq.PUB, alerts.publish, "alerts.publish")
        self._control = _bind(context, zmq.ROUTER, alerts.control, "alerts.control")

    @property
    def endpoints(self) -> tuple[str, str]:
        """Publish and control as bound, which differs from the config where it asks for port 0."""
        return self._publisher.getsockopt_string(zmq.LAST_ENDPOINT), self._control.getsockopt_string(zmq.LAST_ENDPOINT)

    def publish(self, topic: str, body: Mapping[str, object]) -> None:
        self._publisher.send_multipart([topic.encode(), json.dumps(body).encode()])

    def answer_one(self, timeout_s: float, acknowledge: Callable[[str], bool]) -> None:
        if self._control.poll(round(timeout_s * 1000)):
            *envelope, request = self._control.recv_multipart()
            error = _carry_out(request, acknowledge)
            reply = {"ok": False, "error": error} if error else {"ok": True}
            self._control.send_multipart([*envelope, json.dumps(reply).encode()])


def _carry_out(request: bytes, acknowledge: Callable[[str], bool]) -> str | None:
    try:
        parsed = json.loads(request)
    except (ValueError, RecursionError):
        return "the request is not JSON"
    match parsed:
        case {"command": "ack", "id": str(alarm_id)}:
            return None if acknowledge(alarm_id) else f"no alarm or fault on the list has the id {alarm_id!r}"
    return 'expected {"v": 1, "command": "ack", "id": "..."}'


def _bind(context: "zmq.Context[zmq.Socket[bytes]]", kind: int, endpoint: str, key: str) -> "zmq.Socket[bytes]":
    socket = context.socket(kind)
    socket.linger, socket.maxmsgsize = _LINGER_MS, _MAX_REQUEST_BYTES
    socket.ipv6 = "[" in endpoint
    try:
        socket.bind(endpoint)
    except zmq.ZMQError as error:
        socket.close()
        raise ShipfireError(f"{key} cannot listen on {endpoint}: {zmq.strerror(error.errno or 0)}") from None
    return socket
