"""The journal file: every message in SQLite, and the list as it last stood."""

import json
import logging
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from monitor.client import Message

log = logging.getLogger(__name__)

_VERSION = 1
_PAGE = 2000
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE epochs (epoch TEXT PRIMARY KEY, last_seq INTEGER NOT NULL, proven INTEGER NOT NULL);
CREATE TABLE messages (
    epoch TEXT NOT NULL, seq INTEGER NOT NULL, time TEXT NOT NULL, id TEXT NOT NULL, camera TEXT NOT NULL,
    body TEXT NOT NULL, crc INTEGER NOT NULL, UNIQUE (epoch, seq)
);
CREATE INDEX messages_by_id ON messages (id);
CREATE TABLE listed (id TEXT PRIMARY KEY, body TEXT NOT NULL, crc INTEGER NOT NULL);
PRAGMA user_version = {_VERSION};
COMMIT;
"""
# SQLite's own checks do not look inside a row.
_CRC = "crc32(CAST(:body AS BLOB))"
_INTACT = "crc = crc32(CAST(coalesce(body, '') AS BLOB))"
_SICK_DISK = ("BUSY", "LOCKED", "READONLY", "FULL", "IOERR", "CANTOPEN", "PERM", "NOMEM", "NOLFS")


@dataclass
class Stored:
    ends: dict[str, int] = field(default_factory=dict)  # each epoch's last `seq`, oldest epoch first
    proven: bool = False  # nothing of the last epoch was published before it was stored
    active: list[Message] = field(default_factory=list)


def is_damage(error: Exception) -> bool:
    """As opposed to a disk that is full, busy or read-only."""
    cause = getattr(error, "sqlite_errorname", "").removeprefix("SQLITE_")
    return not (isinstance(error, OSError | sqlite3.NotSupportedError) or cause.startswith(_SICK_DISK))


class Journal:
    """Each call has its own connection, so any thread or process may make one, and a replaced file is noticed."""

    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir / "journal.sqlite"
        self._marker = state_dir / "had-journal"

    @property
    def has_disappeared(self) -> bool:
        return self._marker.exists() and not (self.path.exists() and self.path.stat().st_size)

    def mark(self, expected: bool) -> None:
        """Whether the file's absence would mean a loss, rather than a first start."""
        if not expected:
            self._marker.unlink(missing_ok=True)
        elif not self._marker.exists():
            self._marker.touch()

    def load(self) -> Stored:
        with self._connection("rwc") as database:
            epochs = database.execute("SELECT epoch, last_seq, proven FROM epochs ORDER BY rowid").fetchall()
            listed = database.execute(f"SELECT body FROM listed WHERE {_INTACT}")
            active: list[Message] = [json.loads(body) for (body,) in listed]
        active.sort(key=lambda message: message["seq"])
        return Stored({epoch: seq for epoch, seq, _ in epochs}, bool(epochs and epochs[-1][2]), active)

    def verify(self) -> None:
        with self._connection() as database:
            if (verdict := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise ValueError(" ".join(verdict.split()))
            if database.execute(f"SELECT 1 FROM listed WHERE NOT ({_INTACT})").fetchone():
                raise ValueError("an entry of the active list fails its checksum")

    def set_aside(self) -> Path:
        """Keep a damaged file under another name."""
        kept = self.path.with_stem(f"journal-damaged-{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}")
        self.mark(expected=False)
        if (undo_log := Path(f"{self.path}-journal")).exists():
            undo_log.rename(f"{kept}-journal")
        return self.path.rename(kept)

    def write(
        self, messages: Sequence[Message], ends: Mapping[str, int], proven: bool, active: Sequence[Message]
    ) -> None:
        """On disk, all or nothing, when this returns."""
        with self._connection("rwc") as database, database:
            database.executemany(
                f"INSERT OR IGNORE INTO messages VALUES (:epoch, :seq, :time, :id, :camera, :body, {_CRC})",
                map(_row, messages),
            )
            # A message whose write came too late was published under the next epoch instead.
            database.executemany("DELETE FROM messages WHERE epoch = ? AND seq > ?", ends.items())
            database.executemany(
                "INSERT INTO epochs VALUES (?, ?, ?) ON CONFLICT (epoch) "
                "DO UPDATE SET last_seq = excluded.last_seq, proven = excluded.proven",
                ((epoch, seq, proven) for epoch, seq in ends.items()),
            )
            database.executemany("DELETE FROM listed WHERE id = :id", messages)
            database.executemany(f"REPLACE INTO listed VALUES (:id, :body, {_CRC})", map(_row, active))

    def stretch(self, epoch: str, after: int, until: int, limit: int) -> dict[int, str]:
        """Undamaged messages as JSON, by `seq`."""
        wanted = f"epoch = ? AND seq > ? AND seq <= ? AND {_INTACT}"
        query = f"SELECT seq, body FROM messages WHERE {wanted} ORDER BY seq LIMIT ?"
        with self._connection() as database:
            return dict(database.execute(query, (epoch, after, until, limit)))

    def history(self, camera: str | None = None, since: str = "", entry_id: str | None = None) -> Iterator[Message]:
        """Oldest first. Read in pages, so that a slow reader never holds up the daemon's writing."""
        wanted = "".join(f" AND {key} = :{key}" for key, value in (("camera", camera), ("id", entry_id)) if value)
        page = f"rowid > :row AND rowid <= :row + {_PAGE} AND time >= :since{wanted}"
        query = f"SELECT CASE WHEN {_INTACT} THEN body END FROM messages WHERE {page} ORDER BY rowid"
        with self._connection() as database:
            [(last_row,)] = database.execute("SELECT coalesce(max(rowid), 0) FROM messages")
        for row in range(0, last_row, _PAGE):
            with self._connection() as database:
                rows = database.execute(
                    query, {"row": row, "since": since, "camera": camera, "id": entry_id}
                ).fetchall()
            for (body,) in rows:
                if body:
                    yield json.loads(body)
                else:
                    log.warning("%s: a damaged message is left out", self.path)

    def latest(self, before: int, limit: int) -> tuple[list[Message], int | None]:
        """Newest first, from rows before that one; and the row to go on before, if there may be more."""
        query = f"SELECT rowid, body FROM messages WHERE rowid < ? AND {_INTACT} ORDER BY rowid DESC LIMIT ?"
        with self._connection() as database:
            rows = database.execute(query, (before, limit)).fetchall()
        return [json.loads(body) for _, body in rows], rows[-1][0] if len(rows) == limit else None

    @contextmanager
    def _connection(self, mode: str = "rw") -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(f"{self.path.absolute().as_uri()}?mode={mode}", uri=True)) as database:
            database.create_function("crc32", 1, zlib.crc32, deterministic=True)
            # Not WAL: a damaged WAL drops committed messages without a word, and it needs a writable disk to read.
            database.executescript("PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL")
            version = database.execute("PRAGMA user_version").fetchone()[0]
            if version == 0 and mode == "rwc":
                database.executescript(_SCHEMA)
            elif version != _VERSION:
                raise sqlite3.NotSupportedError(f"its format is version {version}; this release reads {_VERSION}")
            yield database


def _row(message: Message) -> dict[str, object]:
    return {**message, "body": json.dumps(message)}
