"""`shipfire events`, `export` and `negatives`. They read the state folder, so they work when the daemon does not."""

import sqlite3
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from monitor.alarms.messages import stamp
from monitor.cli.remote import format_message
from monitor.config import Mask, load_config
from monitor.errors import ShipfireError
from monitor.store.journal import Journal


def list_events(
    config_file: Path | None, camera: str | None, since: str | None, last: int | None, as_json: bool
) -> None:
    try:
        start = stamp(datetime.fromisoformat(since)) if since else ""
    except (ValueError, OverflowError):
        raise ShipfireError(f"--since takes a UTC time such as 2027-01-02 or 2027-01-02T10:15, not {since!r}") from None
    with _journal(load_config(config_file).state_dir) as journal:
        messages = journal.history(camera, start)
        for message in deque(messages, last) if last else messages:
            print(format_message(message, as_json))


def export_incident(alarm_id: str, config_file: Path | None, out: Path | None) -> None:
    from monitor.store.incident import find_incident

    alarm_id = alarm_id.strip().lower()
    with _journal(load_config(config_file).state_dir) as journal:
        incident = find_incident(journal, alarm_id)
    out = out or Path(f"shipfire-{alarm_id}.zip")
    try:
        with out.open("xb") as target:
            incident.write(target)
    except OSError as error:
        if not isinstance(error, FileExistsError) and out.is_file():
            out.unlink()
        raise ShipfireError(f"{error.filename or out}: {error.strerror}") from None
    print(f"wrote {out}: {', '.join(file.name for file in incident.files) or 'no pictures are stored for it'}")


def write_negatives(config_file: Path | None, out: Path) -> None:
    from monitor.store.masks import DrawnMasks
    from monitor.store.negatives import export_negatives

    config = load_config(config_file)
    drawn = DrawnMasks(config.state_dir)

    def masks_of(camera: str) -> list[Mask]:
        return [*drawn.of(camera), *(config.cameras[camera].masks if camera in config.cameras else ())]

    with _journal(config.state_dir) as journal:
        if drawn.fault:
            raise ShipfireError(drawn.fault.detail)
        try:
            if out.exists() and any(out.iterdir()):
                raise ShipfireError(f"{out}: already exists and is not empty; name a new folder")
            counts = export_negatives(journal, masks_of, out)
        except OSError as error:
            raise ShipfireError(f"{error.filename or out}: {error.strerror}") from None
    doubtful = f"; {counts['doubtful']} were too near a real alarm or an inhibit" if counts["doubtful"] else ""
    if not counts["false"] + counts["ordinary"]:
        raise ShipfireError(f"no false alarms or ordinary pictures are stored yet{doubtful}")
    print(f"wrote {out}: {counts['false']} pictures of false alarms and {counts['ordinary']} ordinary ones{doubtful}")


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
