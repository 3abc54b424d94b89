"""`shipfire events` and `export`. They read the state folder, so they work when the daemon does not."""

import json
import sqlite3
import zipfile
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from pathlib import Path

from monitor.cli.remote import format_message
from monitor.client import Message
from monitor.config import load_config
from monitor.errors import ShipfireError
from monitor.health.faults import NODE
from monitor.store.evidence import evidence_dir
from monitor.store.journal import Journal

_CONTEXT = timedelta(minutes=10)


def list_events(
    config_file: Path | None, camera: str | None, since: str | None, last: int | None, as_json: bool
) -> None:
    try:
        start = _stamp(datetime.fromisoformat(since)) if since else ""
    except (ValueError, OverflowError):
        raise ShipfireError(f"--since takes a UTC time such as 2027-01-02 or 2027-01-02T10:15, not {since!r}") from None
    with _journal(load_config(config_file).state_dir) as journal:
        messages = journal.history(camera, start)
        for message in deque(messages, last) if last else messages:
            print(format_message(message, as_json))


def export_incident(alarm_id: str, config_file: Path | None, out: Path | None) -> None:
    state_dir, alarm_id = load_config(config_file).state_dir, alarm_id.strip().lower()
    with _journal(state_dir) as journal:
        messages = list(journal.history(entry_id=alarm_id)) if alarm_id else []
        if not messages:
            raise ShipfireError(f"the journal has nothing with the id {alarm_id!r}; `shipfire events` lists them")
        incident = {"version": 1, "id": alarm_id, "messages": messages, "context": _context(journal, messages)}
    files = sorted(file for file in (evidence_dir(state_dir) / alarm_id).glob("*") if file.suffix != ".partial")
    out = out or Path(f"shipfire-{alarm_id}.zip")
    try:
        with zipfile.ZipFile(out, "x", strict_timestamps=False) as archive:
            archive.writestr("incident.json", json.dumps(incident, indent=2))
            for file in files:
                archive.write(file, file.name)
    except OSError as error:
        if not isinstance(error, FileExistsError) and out.is_file():
            out.unlink()
        raise ShipfireError(f"{error.filename or out}: {error.strerror}") from None
    print(f"wrote {out}: {', '.join(file.name for file in files) or 'no pictures are stored for it'}")


def _context(journal: Journal, messages: list[Message]) -> list[Message]:
    """What else its camera and its node said, from shortly before until shortly after."""
    first, last = (datetime.fromisoformat(messages[index]["time"]) for index in (0, -1))
    until = _stamp(last + _CONTEXT)
    around = takewhile(lambda message: message["time"] <= until, journal.history(since=_stamp(first - _CONTEXT)))
    return [each for each in around if each["camera"] in (messages[0]["camera"], NODE) and each not in messages]


def _stamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC) if moment.tzinfo else moment:%Y-%m-%dT%H:%M:%S}"


@contextmanager
def _journal(state_dir: Path) -> Iterator[Journal]:
    journal = Journal(state_dir)
    try:
        journal.path.open("rb").close()
    except OSError as error:
        raise ShipfireError(
            f"{journal.path}: {error.strerror}; give the daemon's --config, as its user or root"
        ) from None
    try:
        yield journal
    except (sqlite3.Error, ValueError) as error:
        raise ShipfireError(f"{journal.path}: {error}") from None
