"""Panel events as the numbered messages of the public contract."""

import secrets
from datetime import UTC, datetime

from monitor.alarms.panel import Entry, Event
from monitor.client import Heartbeat, Message

_VERSION = 1


class MessageLog:
    """Numbers each event and remembers the latest message of everything still on the list."""

    def __init__(self, node: str, drill: bool = False) -> None:
        self._node, self._drill = node, drill
        self._epoch = secrets.token_hex(8)  # numbering starts afresh with each run, and this says so
        self._seq = 0
        self._active: dict[str, Message] = {}

    def record(self, entry: Entry, event: Event) -> Message:
        self._seq += 1
        message = Message(
            v=_VERSION,
            node=self._node,
            epoch=self._epoch,
            seq=self._seq,
            time=_utc_now(),
            id=entry.id,
            camera=entry.camera,
            kind=entry.kind,
            event=event,
            acknowledged=entry.acknowledged,
            cleared=entry.cleared,
            score=None if entry.score is None else round(entry.score, 3),
            box=None if entry.box is None else entry.box.rounded(),
            drill=self._drill and entry.topic == "alarm",
            unconfirmed=False,
        )
        if entry.detail:
            message["detail"] = entry.detail
        self._active.pop(entry.id, None)
        if entry.listed:
            self._active[entry.id] = message
        return message

    def heartbeat(self) -> Heartbeat:
        active = list(self._active.values())
        return Heartbeat(v=_VERSION, node=self._node, epoch=self._epoch, time=_utc_now(), seq=self._seq, active=active)


def describe(message: Message) -> str:
    """One line for people."""
    words = [f"{message['camera']}: {message['kind'].upper()} {message['event']}"]
    if message["drill"]:
        words.append("(drill)")
    if message["score"] is not None:
        words.append(f"score {message['score']:.2f} at {[round(value, 2) for value in message['box'] or []]}")
    if "detail" in message and message["event"] == "raised":
        words.append(f"({message['detail']})")
    return " ".join([*words, f"id {message['id']}"])


def _utc_now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
