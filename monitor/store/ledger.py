"""Numbering messages so that no `epoch` and `seq` ever stand for two of them, whatever the disk does."""

import json
import math
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from monitor.alarms.messages import MessageLog, new_epoch
from monitor.alarms.panel import Entry, Event
from monitor.client import Message
from monitor.health.faults import Fault
from monitor.store.journal import Journal
from monitor.store.writer import TROUBLE, JournalWriter

_MAX_WAIT_S = 0.25
_FIRST_WAIT_S = 5.0
_DISTRUST_S = (10.0, 3600.0)  # doubling with each relapse, so that a slow disk does not flood the bridge


class Ledger:
    """An epoch is proven while each message reaches the disk before it is published; only such survives a restart.

    `replay` is safe from any thread; the rest belongs to the daemon's loop.
    """

    def __init__(self, state_dir: Path, node: str, drill: bool = False) -> None:
        self.journal = Journal(state_dir)
        self.writer = JournalWriter(self.journal)
        stored = self.writer.load()
        epoch, seq = next(reversed(stored.ends.items()), (None, 0))
        self.log = MessageLog(node, drill, epoch if stored.proven else None, seq, stored.active)
        self._ends = stored.ends  # of what may be published; replaced whole, never changed
        self._fault: Fault | None = None
        self._failed_s, self._distrust_s = -math.inf, 0.0
        self._store(None, _FIRST_WAIT_S)

    def record(self, entry: Entry, event: Event) -> Message:
        """The message to publish."""
        message = self.log.record(entry, event)
        self._store(message, _MAX_WAIT_S)
        return message

    def fault(self, now_s: float) -> Fault | None:
        if self.writer.caught_up and now_s - self._failed_s > self._distrust_s:
            self._fault = None  # the message that clears it is the first to be waited for again
        return self._fault

    def replay(self, after: Mapping[str, int], limit: int) -> tuple[list[str], tuple[str, int] | None]:
        """Messages as JSON from the latest position in `after`, and, if they are the last, the position they end at."""
        ends, unwritten, bodies = list(self._ends.items()), self.writer.unwritten(), list[str]()
        start = max((index for index, (epoch, _) in enumerate(ends) if epoch in after), default=0)
        for epoch, end in ends[start:]:
            since, room = min(after.get(epoch, 0), end), limit - len(bodies)
            found: dict[int, str] = {}
            with suppress(*TROUBLE):  # the subscriber sees the hole in `seq`
                found = self.journal.stretch(epoch, since, end, room) if since < end else {}
            found |= {m["seq"]: json.dumps(m) for m in unwritten if m["epoch"] == epoch and since < m["seq"] <= end}
            bodies += [found[seq] for seq in sorted(found)[:room]]
            if len(bodies) == limit:
                return bodies, None
        return bodies, ends[-1]

    def _store(self, message: Message | None, wait_s: float) -> None:
        log, ends = self.log, {}
        if not self._fault:
            self.writer.submit(message and message.copy(), {log.epoch: log.seq}, True, log.active)
            if not self.writer.wait(wait_s):
                cause = self.writer.failure or f"a write took over {wait_s:g} s"
                self._fault = Fault("journal_failed", f"{self.journal.path}: {cause}; a restart would lose messages")
                relapse = time.monotonic() - self._failed_s < self._distrust_s + _DISTRUST_S[1]
                self._distrust_s = min(2 * self._distrust_s, _DISTRUST_S[1]) if relapse else _DISTRUST_S[0]
                self._failed_s = time.monotonic()
                ends[log.epoch], log.epoch = log.seq - bool(message), new_epoch()
                if message:
                    message["epoch"] = log.epoch
        ends[log.epoch] = log.seq
        if self._fault:
            self.writer.submit(message, ends, False, log.active)
        self._ends = self._ends | ends
