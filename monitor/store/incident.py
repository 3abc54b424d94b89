"""One incident as one zip: its messages, what else was said around it, and its evidence."""

import json
import zipfile
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import takewhile
from pathlib import Path
from typing import IO

from monitor.alarms.messages import stamp
from monitor.client import Message
from monitor.errors import ShipfireError
from monitor.health.faults import NODE
from monitor.store.evidence import evidence_dir
from monitor.store.journal import Journal

_CONTEXT = timedelta(minutes=10)


@dataclass(frozen=True)
class Incident:
    record: dict[str, object]
    files: list[Path]

    def write(self, target: IO[bytes]) -> None:
        with zipfile.ZipFile(target, "w", strict_timestamps=False) as archive:
            archive.writestr("incident.json", json.dumps(self.record, indent=2))
            for file in self.files:
                archive.write(file, file.name)


def find_incident(journal: Journal, alarm_id: str) -> Incident:
    messages = list(journal.history(entry_id=alarm_id)) if alarm_id else []
    if not messages:
        raise ShipfireError(f"the journal has nothing with the id {alarm_id!r}; `shipfire events` lists them")
    record = {"version": 1, "id": alarm_id, "messages": messages, "context": _context(journal, messages)}
    files = (evidence_dir(journal.path.parent) / alarm_id).glob("*")
    return Incident(record, sorted(file for file in files if file.suffix != ".partial"))


def _context(journal: Journal, messages: list[Message]) -> list[Message]:
    """What else its camera and its node said, from shortly before until shortly after."""
    first, last = (datetime.fromisoformat(messages[index]["time"]) for index in (0, -1))
    until = stamp(last + _CONTEXT)
    around = takewhile(lambda message: message["time"] <= until, journal.history(since=stamp(first - _CONTEXT)))
    return [each for each in around if each["camera"] in (messages[0]["camera"], NODE) and each not in messages]
