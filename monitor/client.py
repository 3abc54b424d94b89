"""A subscriber's view of shipfire. It needs only pyzmq, so this one file can be copied elsewhere.

with Subscriber("tcp://127.0.0.1:5556") as subscriber:
    for item in subscriber:
        print(item)
"""

import json
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NotRequired, Self, TypedDict

import zmq

DEFAULT_PUBLISH = "tcp://127.0.0.1:5556"
DEFAULT_CONTROL = "tcp://127.0.0.1:5557"
_SILENT_AFTER_S = 4.0
_POLL_S = 0.25


class Message(TypedDict):
    """An alarm (`kind` is fire or smoke) or a fault (`kind` is its cause)."""

    v: int
    node: str
    epoch: str
    seq: int
    time: str
    id: str
    camera: str
    kind: str
    event: Literal["raised", "acknowledged", "cleared"]
    acknowledged: bool
    cleared: bool
    score: float | None
    box: list[float] | None
    drill: bool
    unconfirmed: bool
    detail: NotRequired[str]


class Heartbeat(TypedDict):
    v: int
    node: str
    epoch: str
    time: str
    seq: int
    active: list[Message]


@dataclass(frozen=True)
class Contact:
    """A node fell silent, or was heard (again). While it is silent, no alarm of its own can arrive."""

    endpoint: str
    alive: bool


class RefusedError(Exception):
    """The daemon answered, and said no."""


@dataclass
class _Node:
    endpoint: str
    heard_s: float
    alive: bool | None = None
    active: dict[str, Message] = field(default_factory=dict)

    def take(self, topic: bytes, body: bytes) -> list[Message]:
        if topic.startswith((b"alarm/", b"fault/")):
            message: Message = json.loads(body)
            self.active[message["id"]] = message
            if message["cleared"] and (message["acknowledged"] or topic.startswith(b"fault/")):
                del self.active[message["id"]]
            return [message]
        if topic == b"heartbeat/":
            heartbeat: Heartbeat = json.loads(body)
            missed = [message for message in heartbeat["active"] if self.active.get(message["id"]) != message]
            self.active = {message["id"]: message for message in heartbeat["active"]}
            return missed
        return []


class Subscriber:
    """Alarms and faults from one or many nodes. What it missed of the active list, it takes from heartbeats."""

    def __init__(self, *endpoints: str) -> None:
        self._nodes: dict[zmq.Socket[bytes], _Node] = {}
        self._poller = zmq.Poller()
        for endpoint in dict.fromkeys(endpoints or (DEFAULT_PUBLISH,)):
            socket = _connect(zmq.SUB, endpoint)
            socket.subscribe(b"")
            self._poller.register(socket, zmq.POLLIN)
            self._nodes[socket] = _Node(endpoint, time.monotonic())

    @property
    def active(self) -> list[Message]:
        """The latest message of each alarm and fault on the nodes' lists, as of the last `receive`."""
        return [message for node in self._nodes.values() for message in node.active.values()]

    def receive(self, timeout_s: float = _POLL_S) -> list[Message | Contact]:
        """What is new, waiting at most `timeout_s`; often nothing."""
        ready = dict(self._poller.poll(round(timeout_s * 1000)))
        news: list[Message | Contact] = []
        for socket, node in self._nodes.items():
            if socket in ready:
                node.heard_s = time.monotonic()
                if not node.alive:
                    node.alive = True
                    news.append(Contact(node.endpoint, alive=True))
                topic, *_, body = socket.recv_multipart()
                news += node.take(topic, body)
            elif node.alive is not False and time.monotonic() - node.heard_s > _SILENT_AFTER_S:
                node.alive = False
                news.append(Contact(node.endpoint, alive=False))
        return news

    def __iter__(self) -> Iterator[Message | Contact]:
        while True:
            yield from self.receive()

    def close(self) -> None:
        for socket in self._nodes:
            socket.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def acknowledge(alarm_id: str, control: str = DEFAULT_CONTROL, timeout_s: float = 3.0) -> None:
    """Raises TimeoutError if no daemon answers, and RefusedError if it has no such alarm."""
    with _connect(zmq.REQ, control) as socket:
        socket.send_json({"v": 1, "command": "ack", "id": alarm_id})
        if not socket.poll(round(timeout_s * 1000)):
            raise TimeoutError(f"no daemon answers at {control}")
        reply = json.loads(socket.recv())
    if not reply["ok"]:
        raise RefusedError(reply["error"])


def _connect(kind: int, endpoint: str) -> "zmq.Socket[bytes]":
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
    socket.linger = 0
    socket.ipv6 = "[" in endpoint
    # Without ZMTP heartbeats, the connection to a node that lost power would look alive for ever.
    socket.heartbeat_ivl, socket.heartbeat_timeout = 1000, 3000
    try:
        socket.connect(endpoint)
    except zmq.ZMQError:
        socket.close()
        raise
    return socket
