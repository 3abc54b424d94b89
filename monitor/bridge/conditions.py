"""The nodes' lists as the few alerts that the bridge is told of."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from monitor.client import Message

Priority = Literal["A", "W", "C"]  # alarm, warning, caution

# IEC 61162-1 leaves the identifiers from 10000 up to each maker.
FIRE, SMOKE, DRILL, CAMERA_FAULT, NODE_FAULT, SILENT, INHIBIT = 10001, 10002, 10003, 10101, 10102, 10103, 10201


@dataclass(frozen=True)
class Condition:
    identifier: int
    subject: str  # tells it from others of its identifier
    priority: Priority
    title: str
    description: str
    unacknowledged: frozenset[str] = frozenset()  # the ids to acknowledge at their node
    rectified: bool = False


def conditions(active: Iterable[Message], silent: Iterable[str]) -> list[Condition]:
    """Each alarm and each inhibit is an alert; all of a node's camera faults are one, and so are its own."""
    found, faults = [], defaultdict(list)
    for message in active:
        if message["kind"] in ("fire", "smoke"):
            found.append(_alarm(message))
        elif message["kind"] == "inhibited":
            text = f"{_place(message)} until {message.get('until', '')[11:16]} UTC: {message.get('detail', '')}"
            found.append(Condition(INHIBIT, message["id"], "C", "Fire cam inhibit", text))
        else:
            faults[message["node"], message["camera"] == "@node"].append(message)
    found += [_faults(node, own, messages) for (node, own), messages in faults.items()]
    for endpoint in silent:
        text = f"No fire watch: {endpoint.removeprefix('tcp://')} silent"
        found.append(Condition(SILENT, endpoint, "W", "Fire CCTV lost", text, frozenset([endpoint])))
    return found


def _alarm(message: Message) -> Condition:
    kind = message["kind"]
    identifier = DRILL if message["drill"] else FIRE if kind == "fire" else SMOKE
    title = f"DRILL {kind} CCTV" if message["drill"] else f"{kind.capitalize()} on CCTV"
    marks = [mark for mark, on in (("DRILL", message["drill"]), ("Unconfirmed", message["unconfirmed"])) if on]
    text = ": ".join([*marks, _place(message)])
    return Condition(identifier, message["id"], "A", title, text, _unacknowledged([message]), message["cleared"])


def _faults(node: str, own: bool, messages: Sequence[Message]) -> Condition:
    causes = " ".join(sorted({message["kind"] for message in messages}))
    if own:
        return Condition(NODE_FAULT, node, "W", "Fire CCTV fault", f"{node}: {causes}", _unacknowledged(messages))
    cameras = {message["camera"] for message in messages}
    where = _place(messages[0]) if len(cameras) == 1 else f"{len(cameras)} cameras of {node}"
    return Condition(CAMERA_FAULT, node, "W", "Fire cam fault", f"{where}: {causes}", _unacknowledged(messages))


def _unacknowledged(messages: Iterable[Message]) -> frozenset[str]:
    return frozenset(message["id"] for message in messages if not message["acknowledged"])


def _place(message: Message) -> str:
    """The camera's name is the fall-back for a location that NMEA cannot spell."""
    location = message.get("location", "")
    return location if any(each.isascii() and each.isalpha() for each in location) else message["camera"]
