"""Writing the journal on its own thread, so that a sick disk cannot hold up an alarm."""

import sqlite3
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from monitor.client import Message
from monitor.store.journal import Journal, Stored, is_damage

TROUBLE = (sqlite3.Error, OSError, ValueError)
_MAX_UNWRITTEN = 10_000
_RETRY_S = 2.0


class JournalWriter:
    """What cannot be written is held, and tried again until it can."""

    def __init__(self, journal: Journal) -> None:
        self.failure: str | None = None  # why the last attempt failed
        self.damage: str | None = None  # set when a file was lost; the reader resets it
        self._journal = journal
        self._changed = threading.Condition()
        self._unwritten: dict[int, Message] = {}
        self._ends: dict[str, int] = {}
        self._state: tuple[bool, Sequence[Message]] = (False, ())
        self._asked = self._done = 0
        self._closed = False
        self._thread = threading.Thread(target=self._serve, name="journal", daemon=True)
        self._thread.start()

    def load(self) -> Stored:
        """As much as can be had. Of a damaged file that is at best the list, which is worth having."""
        stored = Stored()
        try:
            self._check_present()
            stored = self._journal.load()
            self._journal.verify()
        except TROUBLE as error:
            self._note(error)
            return Stored(active=stored.active)
        return stored

    @property
    def caught_up(self) -> bool:
        return self._done == self._asked

    def unwritten(self) -> list[Message]:
        with self._changed:
            return list(self._unwritten.values())

    def submit(self, message: Message | None, ends: Mapping[str, int], proven: bool, active: Sequence[Message]) -> None:
        with self._changed:
            if message:
                self._unwritten[message["seq"]] = message
            if len(self._unwritten) > _MAX_UNWRITTEN:
                del self._unwritten[next(iter(self._unwritten))]
            self._ends |= ends
            self._state, self.failure = (proven, active), None if proven else self.failure
            self._asked += 1
            self._changed.notify_all()

    def wait(self, timeout_s: float) -> bool:
        """True once all that was submitted is on disk."""
        with self._changed:
            self._changed.wait_for(lambda: self.caught_up or self.failure, timeout_s)
            return self.caught_up

    def close(self) -> None:
        self.wait(0.5)
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _serve(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: not self.caught_up or self._closed)
                if self._closed:
                    return
                asked, messages, ends, state = self._asked, self.unwritten(), dict(self._ends), self._state
            try:
                self._check_present()
                self._journal.write(messages, ends, *state)
                with suppress(OSError):
                    self._journal.mark(expected=True)
            except TROUBLE as error:
                self._note(error)
                time.sleep(_RETRY_S)
                continue
            with self._changed:
                written = {id(message) for message in messages}
                self._unwritten = {seq: each for seq, each in self._unwritten.items() if id(each) not in written}
                self._ends = {epoch: seq for epoch, seq in self._ends.items() if ends.get(epoch) != seq}
                self._done, self.failure = asked, None
                self._changed.notify_all()

    def _check_present(self) -> None:
        if self._journal.has_disappeared:
            self._journal.mark(expected=False)
            self.damage = f"{self._journal.path} has disappeared or been emptied"
            raise FileNotFoundError("it has disappeared")

    def _note(self, error: Exception) -> None:
        if is_damage(error):
            with suppress(OSError):  # on a read-only disk it stays where it is, and writing keeps failing
                self.damage = f"the journal is damaged ({error}); it is kept as {self._journal.set_aside()}"
        with self._changed:
            self.failure = str(error)
            self._changed.notify_all()
