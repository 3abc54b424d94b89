"""A subscriber's view of shipfire. It needs only pyzmq, so this one file can be copied elsewhere.

with Subscriber("tcp://127.0.0.1:5556") as subscriber:
    for item in subscriber:
        print(item)
"""

import json
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NotRequired, Self, TypedDict

import zmq

DEFAULT_PUBLISH = "tcp://127.0.0.1:5556"
DEFAULT_CONTROL = "tcp://127.0.0.1:5557"
_SILENT_AFTER_S = 4.0
_POLL_S = 0.25
_REPLAY_WAIT_S = 2.0
_REQUEST_WAIT_S = 3.0
_EPOCHS_SENT = 16
_LOCAL = ("ipc://", "tcp://127.", "tcp://localhost:", "tcp://[::1]:")

Position = dict[str, int]  # the last `seq` received of each epoch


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
    extent: NotRequired[float]
    location: NotRequired[str]
    false_alarm: NotRequired[bool]
    until: NotRequired[str]
    duration_s: NotRequired[float]


class Heartbeat(TypedDict):
    v: int
    node: str
    epoch: str
    time: str
    seq: int
    active: list[Message]
    control: NotRequired[str]
    control_needs_key: NotRequired[bool]


@dataclass(frozen=True)
class Contact:
    """A node fell silent, or was heard (again). While it is silent, no alarm of its own can arrive."""

    endpoint: str
    alive: bool


@dataclass(frozen=True)
class Gap:
    """Some of a node's past messages cannot be had. What is on its list still arrives."""

    endpoint: str


Item = Message | Contact | Gap


class RefusedError(Exception):
    """The daemon answered, and said no."""


@dataclass(frozen=True)
class Key:
    """A key pair from `shipfire keys`, with the node's public key."""

    node: str
    public: str
    secret: str = field(repr=False)

    @classmethod
    def read(cls, path: str | Path) -> Self:
        """Raises OSError or ValueError."""
        match json.loads(Path(path).read_text("utf-8-sig")):
            case {"version": 1, "node": str(node), "public": str(public), "secret": str(secret)}:
                if len(node) == len(secret) == 40 and zmq.curve_public(secret.encode()).decode() == public:
                    return cls(node, public, secret)
        raise ValueError("not a key file of version 1")


class _Feed:
    """One node's messages, put in order."""

    def __init__(self, endpoint: str, key: Key | None, plain: bool, position: Position, history: bool) -> None:
        self.alerts = _connect(zmq.SUB, endpoint, None if plain else key)
        self.alerts.subscribe(b"")
        self.replay: zmq.Socket[bytes] | None = None
        self.position = position
        self.active: dict[str, Message] = {}
        self._endpoint, self._key, self._history = endpoint, key, history
        self._heard_s = time.monotonic()
        self._alive: bool | None = None
        self._heartbeat: Heartbeat | None = None
        self._last_heartbeat: Heartbeat | None = None  # kept when that one is set aside
        self._early: list[Message] = []  # came before their turn
        self._behind_s: float | None = None  # since when it has been waiting for what it missed
        self._known_when_asked: list[Message] = []
        self._news: list[Item] = []

    def receive(self) -> list[Item]:
        for _ in range(1000):
            if not self.alerts.poll(0):
                break
            topic, *_, body = self.alerts.recv_multipart()
            self._hear(topic, body)
        if self.replay and self.replay.poll(0):
            self._take_replay(json.loads(self.replay.recv()))
        self._catch_up()
        if self._alive is not False and time.monotonic() - self._heard_s > _SILENT_AFTER_S:
            self._alive = False
            self._news.append(Contact(self._endpoint, alive=False))
        news, self._news = self._news, []
        return news

    def control(self) -> tuple[str, Key | None] | None:
        """Where this node takes commands, and the key to use; None if it would take none from us."""
        heartbeat = self._last_heartbeat
        if not heartbeat or not (control := _control_beside(self._endpoint, heartbeat.get("control", ""))):
            return None
        if not heartbeat.get("control_needs_key"):
            return control, None
        return (control, self._key) if self._key else None

    def hang_up(self) -> None:
        if self.replay:
            self.replay.close()
        self.replay = self._behind_s = None

    def _hear(self, topic: bytes, body: bytes) -> None:
        self._heard_s = time.monotonic()
        if not self._alive:
            self._alive = True
            self._news.append(Contact(self._endpoint, alive=True))
        if topic == b"heartbeat/":
            self._heartbeat = self._last_heartbeat = heartbeat = json.loads(body)
            self.active = {message["id"]: message for message in heartbeat["active"]}
        elif topic.startswith((b"alarm/", b"fault/")):
            message: Message = json.loads(body)
            self._early.append(message)
            self.active[message["id"]] = message
            if message["cleared"] and (message["acknowledged"] or topic.startswith(b"fault/")):
                del self.active[message["id"]]

    def _is_new(self, item: Message | Heartbeat) -> bool:
        return item["seq"] > self.position.get(item["epoch"], -1)

    def _advance(self, epoch: str, seq: int) -> None:
        self.position[epoch] = max(seq, self.position.get(epoch, 0))

    def _deliver(self, messages: Iterable[Message]) -> None:
        for message in filter(self._is_new, messages):
            self._news.append(message)
            self._advance(message["epoch"], message["seq"])

    def _catch_up(self) -> None:
        early, self._early = self._early, []
        for message in filter(self._is_new, early):
            if not self._early and self.position.get(message["epoch"]) == message["seq"] - 1:
                self._deliver([message])
            else:
                self._early.append(message)
        heartbeat, now_s = self._heartbeat, time.monotonic()
        if not self._early and not (heartbeat and self._is_new(heartbeat)):
            self.hang_up()
        elif self._behind_s is not None and now_s - self._behind_s > _REPLAY_WAIT_S:
            # A node that died meanwhile can be asked again, but nothing that is known waits for that.
            if self._early or any(map(self._is_new, self.active.values())) or self._heard_s > self._behind_s + 1:
                self._skip()
            self.hang_up()
        elif heartbeat is None:
            self._behind_s = self._behind_s or now_s
        elif not self.replay:
            self._ask()

    def _ask(self) -> None:
        if not (self._history or self.position) or not (control := self.control()):
            self._skip()
            return
        self.replay, self._behind_s = _connect(zmq.REQ, *control), time.monotonic()
        self._known_when_asked = [*self._early, *self.active.values()]
        after = dict(list(self.position.items())[-_EPOCHS_SENT:])
        self.replay.send_json({"v": 1, "command": "replay", "after": after})

    def _take_replay(self, reply: dict[str, Any]) -> None:
        self.hang_up()
        if not reply["ok"] or (self._heartbeat and reply["node"] != self._heartbeat["node"]):
            self._skip()
            return
        for message in reply["messages"]:
            if message["seq"] > self.position.get(message["epoch"], message["seq"]) + 1:
                self._news.append(Gap(self._endpoint))
            self._deliver([message])
        if not reply["more"]:
            # The node had sent these before we asked, so if the replay lacks them its journal does.
            lacking = any(map(self._is_new, self._known_when_asked))
            if lacking or self.position.get(reply["epoch"], reply["seq"]) < reply["seq"]:
                self._skip()
            self._advance(reply["epoch"], reply["seq"])
            if self._heartbeat and self._is_new(self._heartbeat):  # perhaps of a forgotten epoch; await the next
                self._heartbeat = None

    def _skip(self) -> None:
        """Go on from what the node's list and latest messages say."""
        heartbeat = self._heartbeat
        if self.position or (self._history and (heartbeat is None or heartbeat["seq"])):
            self._news.append(Gap(self._endpoint))
        self._deliver(sorted((*self.active.values(), *self._early), key=lambda message: message["seq"]))
        self._early = []
        if heartbeat:
            self._advance(heartbeat["epoch"], heartbeat["seq"])


class Subscriber:
    """Every alarm and fault message of one or many nodes, once and in each node's order.

    It starts from saved `positions`; else from the start of the journal or, without `history`, from the active
    list. `plain` is for nodes that need the `key` for replay but publish unencrypted.
    """

    def __init__(
        self,
        *endpoints: str,
        key: Key | None = None,
        plain: bool = False,
        history: bool = True,
        positions: Mapping[str, Position] | None = None,
    ) -> None:
        self._feeds = {
            endpoint: _Feed(endpoint, key, plain, dict((positions or {}).get(endpoint, {})), history)
            for endpoint in dict.fromkeys(endpoints or (DEFAULT_PUBLISH,))
        }

    @property
    def active(self) -> list[Message]:
        """The latest message of each alarm and fault on the nodes' lists, as of the last `receive`."""
        return [message for feed in self._feeds.values() for message in feed.active.values()]

    @property
    def positions(self) -> dict[str, Position]:
        """Save this as JSON after handling what `receive` returned, to resume from there."""
        return {endpoint: dict(feed.position) for endpoint, feed in self._feeds.items()}

    def receive(self, timeout_s: float = _POLL_S) -> list[Item]:
        """What is new, waiting at most `timeout_s`; often nothing."""
        poller = zmq.Poller()
        for feed in self._feeds.values():
            for socket in filter(None, (feed.alerts, feed.replay)):
                poller.register(socket, zmq.POLLIN)
        poller.poll(round(min(timeout_s, _POLL_S) * 1000))
        return [item for feed in self._feeds.values() for item in feed.receive()]

    def acknowledge(self, alarm_id: str, timeout_s: float = _REQUEST_WAIT_S) -> None:
        """At whichever node lists it. Raises as `request` does."""
        feed = next((feed for feed in self._feeds.values() if alarm_id in feed.active), None)
        if not (control := feed and feed.control()):
            raise RefusedError("no node that takes our commands lists it; from another computer, that needs a key")
        request("ack", *control, timeout_s, id=alarm_id)

    def __iter__(self) -> Iterator[Item]:
        while True:
            yield from self.receive()

    def close(self) -> None:
        for feed in self._feeds.values():
            feed.hang_up()
            feed.alerts.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def request(
    command: str,
    control: str = DEFAULT_CONTROL,
    key: Key | None = None,
    timeout_s: float = _REQUEST_WAIT_S,
    **fields: object,
) -> dict[str, Any]:
    """One command to a control socket. Raises TimeoutError if no daemon answers, and RefusedError if it says no."""
    with _connect(zmq.REQ, control, key) as socket:
        socket.sndtimeo = socket.rcvtimeo = round(timeout_s * 1000)
        try:
            socket.send_json({"v": 1, "command": command, **fields})
            reply: dict[str, Any] = json.loads(socket.recv())
        except zmq.Again:
            doubt = "it does not allow this key" if key else "it requires a key"
            raise TimeoutError(f"no daemon answers at {control}, or {doubt}") from None
    if not reply["ok"]:
        raise RefusedError(reply["error"])
    return reply


def acknowledge(alarm_id: str, control: str = DEFAULT_CONTROL, key: Key | None = None) -> None:
    request("ack", control, key, id=alarm_id)


def _control_beside(publish: str, control: str) -> str | None:
    """Where a control socket bound at `control` is for us. Only the host we already listen to is ever dialled."""
    if control.startswith(_LOCAL):
        return control if publish.startswith(_LOCAL) else None
    if not control:
        return None
    host = publish.rpartition(":")[0] if publish.startswith("tcp://") else "tcp://127.0.0.1"
    return f"{host}:{control.rpartition(':')[2]}"


def _connect(kind: int, endpoint: str, key: Key | None) -> "zmq.Socket[bytes]":
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
    socket.linger = 0
    socket.ipv6 = "[" in endpoint
    # Without ZMTP heartbeats, the connection to a node that lost power would look alive for ever.
    socket.heartbeat_ivl, socket.heartbeat_timeout, socket.handshake_ivl = 1000, 3000, 3000
    try:
        if key:
            socket.curve_serverkey, socket.curve_publickey = key.node.encode(), key.public.encode()
            socket.curve_secretkey = key.secret.encode()
        socket.connect(endpoint)
    except zmq.ZMQError:
        socket.close()
        raise
    return socket
