"""The journal file: every message in SQLite, and the list as it last stood."""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from monitor.client import Message

_VERSION = 1
_PAGE = 2000
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE epochs (epoch TEXT PRIMARY KEY, last_seq INTEGER NOT NULL, proven INTEGER NOT NULL);
CREATE TABLE messages (
    epoch TEXT NOT NULL, seq INTEGER NOT NULL, time TEXT NOT NULL, id TEXT NOT NULL, camera TEXT NOT NULL,
    body TEXT NOT NULL, UNIQUE (epoch, seq)
);
CREATE INDEX messages_by_id ON messages (id);
CREATE TABLE listed (id TEXT PRIMARY KEY, body TEXT NOT NULL);
PRAGMA user_version = {_VERSION};
COMMIT;
"""


@dataclass
class Stored:
    ends: dict[str, int] = field(default_factory=dict)  # each epoch's last `seq`, oldest epoch first
    proven: bool = False  # nothing of the last epoch was published before it was stored
    active: list[Message] = field(default_factory=list)


def is_damage(error: Exception) -> bool:
    """As opposed to a disk that is full, busy or read-only."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return isinstance(error, ValueError) or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Journal:
    """Each call has its own connection, so any thread or process may make one, and a replaced file is noticed."""

    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / "journal.sqlite"

    def load(self) -> Stored:
        with self._connection("rwc") as database:
            epochs = database.execute("SELECT epoch, last_seq, proven FROM epochs ORDER BY rowid").fetchall()
            active: list[Message] = [json.loads(body) for (body,) in database.execute("SELECT body FROM listed")]
        if any(not Message.__required_keys__ <= message.keys() for message in active):
            raise ValueError("a listed message is incomplete")
        active.sort(key=lambda message: message["seq"])
        return Stored({epoch: seq for epoch, seq, _ in epochs}, bool(epochs and epochs[-1][2]), active)

    def verify(self) -> None:
        with self._connection() as database:
            if (verdict := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise ValueError(" ".join(verdict.split()))

    def set_aside(self) -> Path:
        """Keep a damaged file under another name."""
        kept = self.path.with_stem(f"journal-damaged-{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}")
        if (undo_log := Path(f"{self.path}-journal")).exists():
            undo_log.rename(f"{kept}-journal")
        return self.path.rename(kept)

    def write(
        self, messages: Sequence[Message], ends: Mapping[str, int], proven: bool, active: Sequence[Message]
    ) -> None:
        """On disk, all or nothing, when this returns."""
        with self._connection("rwc") as database, database:
            database.executemany(
                "INSERT OR IGNORE INTO messages VALUES (:epoch, :seq, :time, :id, :camera, :body)",
                ({**message, "body": json.dumps(message)} for message in messages),
            )
            # A message whose write came too late was published under the next epoch instead.
            database.executemany("DELETE FROM messages WHERE epoch = ? AND seq > ?", ends.items())
            database.executemany(
                "INSERT INTO epochs VALUES (?, ?, ?) ON CONFLICT (epoch) "
                "DO UPDATE SET last_seq = excluded.last_seq, proven = excluded.proven",
                ((epoch, seq, proven) for epoch, seq in ends.items()),
            )
            database.executemany("DELETE FROM listed WHERE id = :id", messages)
            database.executemany("REPLACE INTO listed VALUES (?, ?)", ((m["id"], json.dumps(m)) for m in active))

    def stretch(self, epoch: str, after: int, until: int, limit: int) -> dict[int, str]:
        """Messages as JSON, by `seq`."""
        query = "SELECT seq, body FROM messages WHERE epoch = ? AND seq > ? AND seq <= ? ORDER BY seq LIMIT ?"
        with self._connection() as database:
            return dict(database.execute(query, (epoch, after, until, limit)))

    def history(self, camera: str | None = None, since: str = "", entry_id: str | None = None) -> Iterator[Message]:
        """Oldest first. Read in pages, so that a slow reader never holds up the daemon's writing."""
        wanted = "".join(f" AND {key} = :{key}" for key, value in (("camera", camera), ("id", entry_id)) if value)
        query = f"SELECT rowid, body FROM messages WHERE rowid > :row AND time >= :since{wanted} ORDER BY rowid"
        values = {"row": 0, "since": since, "camera": camera, "id": entry_id}
        while True:
            with self._connection() as database:
                rows = database.execute(f"{query} LIMIT {_PAGE}", values).fetchall()
            yield from (json.loads(body) for _, body in rows)
            if len(rows) < _PAGE:
                return
            values["row"] = rows[-1][0]

    @contextmanager
    def _connection(self, mode: str = "rw") -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(f"{self.path.absolute().as_uri()}?mode={mode}", uri=True)) as database:
            # Not WAL: a damaged WAL drops committed messages without a word, and it needs a writable disk to read.
            database.executescript("PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL")
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version == 0 and mode == "rwc":
                database.executescript(_SCHEMA)
            elif version != _VERSION:
                raise sqlite3.NotSupportedError(f"its format is version {version}; this release reads {_VERSION}")
            yield database
