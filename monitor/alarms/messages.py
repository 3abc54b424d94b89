"""Panel events as the numbered messages of the public contract."""

import secrets
from collections.abc import Iterable
from datetime import UTC, datetime

from monitor.alarms.panel import Entry, Event
from monitor.boxes import KINDS, Box
from monitor.client import Heartbeat, Message
from monitor.health.faults import Span

_VERSION = 1


class MessageLog:
    """Numbers each event and remembers the latest message of everything still on the list."""

    def __init__(
        self, node: str, drill: bool = False, epoch: str | None = None, seq: int = 0, active: Iterable[Message] = ()
    ) -> None:
        self._node, self._drill = node, drill
        self.epoch, self.seq = epoch or new_epoch(), seq
        self._active = {message["id"]: message for message in active}

    @property
    def active(self) -> list[Message]:
        return list(self._active.values())

    def record(self, entry: Entry, event: Event) -> Message:
        self.seq += 1
        message = Message(
            v=_VERSION,
            node=self._node,
            epoch=self.epoch,
            seq=self.seq,
            time=_utc_now(),
            id=entry.id,
            camera=entry.camera,
            kind=entry.kind,
            event=event,
            acknowledged=entry.acknowledged,
            cleared=entry.cleared,
            score=None if entry.score is None else round(entry.score, 3),
            box=None if entry.box is None else entry.box.rounded(),
            drill=entry.drill or (self._drill and entry.topic == "alarm"),
            unconfirmed=entry.unconfirmed,
        )
        if entry.extent:
            message["extent"] = round(entry.extent, 6)
        if entry.location:
            message["location"] = entry.location
        if entry.false_alarm:
            message["false_alarm"] = True
        if entry.span:
            message["until"], message["duration_s"] = entry.span
        if entry.detail:
            message["detail"] = entry.detail
        self._active.pop(entry.id, None)
        if entry.listed:
            self._active[entry.id] = message
        return message

    def heartbeat(self) -> Heartbeat:
        return Heartbeat(
            v=_VERSION, node=self._node, epoch=self.epoch, time=_utc_now(), seq=self.seq, active=self.active
        )


def new_epoch() -> str:
    return secrets.token_hex(8)


def entry_of(message: Message) -> Entry:
    """The entry as it stood when `message` was sent."""
    box = Box(*message["box"]) if message["box"] else None
    return Entry(
        "alarm" if message["kind"] in KINDS else "fault",
        message["camera"],
        message["kind"],
        message["score"],
        box,
        message.get("detail"),
        message["id"],
        message["acknowledged"],
        message["cleared"],
        message["unconfirmed"],
        message.get("extent"),
        message["drill"],
        message.get("false_alarm", False),
        message.get("location"),
        Span(message["until"], message["duration_s"]) if "until" in message else None,
    )


def describe(message: Message) -> str:
    """One line for people."""
    place = f"{message['camera']} ({message['location']})" if "location" in message else message["camera"]
    words = [f"{place}: {message['kind'].upper()} {message['event']}"]
    if message["drill"]:
        words.append("(drill)")
    if message.get("false_alarm"):
        words.append("(false alarm)")
    if "until" in message and message["event"] == "raised":
        words.append(f"until {message['until']}")
    if message["unconfirmed"]:
        words.append("(unconfirmed: the camera went blind)")
    if message["score"] is not None:
        words.append(f"score {message['score']:.2f} at {[round(value, 2) for value in message['box'] or []]}")
    if "detail" in message and (message["event"] == "raised" or message["kind"] in KINDS):
        words.append(f"({message['detail']})")
    return " ".join([*words, f"id {message['id']}"])


def stamp(moment: datetime) -> str:
    """As messages give their time. A moment without a zone is in UTC."""
    utc = moment.astimezone(UTC) if moment.tzinfo else moment
    return f"{utc.replace(tzinfo=None).isoformat(timespec='milliseconds')}Z"


def _utc_now() -> str:
    return stamp(datetime.now(UTC))
