"""Writing ALF, ALC, ARC and HBT, and reading ACN."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import cycle

from pynmeagps import GET, NMEAMessage, NMEAParseError, NMEAReader, NMEATypeError

from monitor.bridge.alerts import Alert

_TALKER = "FR"
_MAX_SENTENCE = 82  # with its $ and line end
_MAX_TITLE = 16
_ALC_ENTRIES, _ALC_SENTENCES = 3, 99
_RESERVED = frozenset("$*,!\\^~")


@dataclass(frozen=True)
class Command:
    mnemonic: str
    identifier: int  # 0 for all
    instance: int  # 0 for all
    letter: str  # Acknowledge, Silence, Query, or hand Over responsibility


class Talker:
    def __init__(self, mnemonic: str, category: str) -> None:
        self._mnemonic, self._category = mnemonic, category
        self._alf_ids, self._alc_ids, self._hbt_ids = cycle(range(10)), cycle(range(100)), cycle(range(10))

    def alf(self, alert: Alert) -> bytes:
        """Two sentences: the state with the title, then the description."""
        number, condition = next(self._alf_ids), alert.condition
        which = (self._mnemonic, condition.identifier, alert.instance, alert.revision, alert.escalation)
        state = (_time(alert.changed), self._category, condition.priority, alert.state)
        first = _sentence("ALF", 2, 1, number, *state, *which, _text(condition.title, _MAX_TITLE))
        head = ("ALF", 2, 2, number, "", "", "", "", *which)
        return first + _sentence(*head, _text(alert.description, _MAX_SENTENCE - len(_sentence(*head, ""))))

    def alc(self, alerts: Sequence[Alert]) -> bytes:
        entries = [
            (self._mnemonic, alert.condition.identifier, alert.instance, alert.revision)
            for alert in sorted(alerts, key=lambda alert: alert.condition.identifier)
        ]
        groups = [entries[at : at + _ALC_ENTRIES] for at in range(0, len(entries), _ALC_ENTRIES)][:_ALC_SENTENCES]
        total, number = f"{len(groups) or 1:02}", f"{next(self._alc_ids):02}"
        return b"".join(
            _sentence("ALC", total, f"{index:02}", number, len(group), *(field for entry in group for field in entry))
            for index, group in enumerate(groups or [[]], 1)
        )

    def arc(self, command: Command, now: datetime) -> bytes:
        which = (command.identifier, command.instance)
        return _sentence("ARC", _time(now), command.mnemonic, *which, command.letter)

    def hbt(self, interval_s: int, healthy: bool) -> bytes:
        return _sentence("HBT", interval_s, "A" if healthy else "V", next(self._hbt_ids))


def parse_command(line: bytes) -> Command | None:
    """None for anything but a sound ACN. A tag block before it is passed over."""
    if not (sentence := re.search(rb"\$[A-Z0-9]{2}ACN,[ -~]*", line)):
        return None
    try:
        fields = ",".join(NMEAReader.parse(sentence[0] + b"\r\n").payload)
    except (NMEAParseError, NMEATypeError, AttributeError):
        return None
    if not (match := re.fullmatch(r"[0-9.]*,([A-Z0-9]{3}|),([0-9]{0,7}),([0-9]{0,6}),([AQOS]),C", fields)):
        return None
    return Command(match[1], int(match[2] or 0), int(match[3] or 0), match[4])


def _sentence(kind: str, *fields: object) -> bytes:
    return bytes(NMEAMessage(_TALKER, kind, GET, payload=list(map(str, fields))).serialize())


def _time(moment: datetime) -> str:
    return f"{moment:%H%M%S}.{moment.microsecond // 10_000:02}"


def _text(text: str, room: int) -> str:
    """Reserved and Latin-1 characters as ^hh, others without their accents or as '?'; never cut within one."""
    written = ""
    for character in unicodedata.normalize("NFC", text):
        plain = character if ord(character) < 256 else unicodedata.normalize("NFKD", character)[0]
        plain = plain if ord(plain) < 256 else "?"
        code = plain if " " <= plain < "\x7f" and plain not in _RESERVED else f"^{ord(plain):02X}"
        if len(written + code) > room:
            break
        written += code
    return written
