"""Sharing threads between cameras, the most urgent job first, without ever building up delay."""

import logging
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from monitor.errors import one_line

log = logging.getLogger(__name__)

_URGENCY_PER_S = 0.25


def _be_nice(niceness: int) -> None:
    """On Linux each thread has its own, and starts with that of the thread that made it."""
    os.nice(max(niceness - os.nice(0), 0))


class Pool:
    """A free thread takes the most urgent turn. Waiting adds urgency, so that none starves."""

    def __init__(self, threads: int, name: str, niceness: int = 0) -> None:
        self._threads = ThreadPoolExecutor(threads, name, _be_nice, (os.nice(0) + niceness,))
        self._lock = threading.Lock()
        self._queued: list[Turn] = []

    def enqueue(self, turn: "Turn") -> None:
        with self._lock:
            self._queued.append(turn)
        with suppress(RuntimeError):  # the pool has closed, and so has the daemon
            self._threads.submit(self._run_next)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    def _run_next(self) -> None:
        with self._lock:
            self._queued.remove(turn := max(self._queued, key=lambda turn: turn.rank))
        turn.run()


class Turn:
    """A camera's one place in a pool's queue. Its jobs run one at a time, and a newer job replaces a waiting one."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._lock = threading.Lock()
        self._waiting: Callable[[], None] | None = None
        self._queued = False
        self._urgency = 0.0
        self.failure: str | None = None  # what the last job raised, if anything
        self.failing_since_s = self.failed_s = 0.0
        self.waiting_since_s: float | None = None  # counted from the first of the jobs that replaced each other
        self.running_since_s: float | None = None

    @property
    def rank(self) -> float:
        return self._urgency - _URGENCY_PER_S * (self.waiting_since_s or 0)

    def offer(self, job: Callable[[], None], urgency: float = 0.0) -> bool:
        """True if a job had not started. This one replaces it, unless that was over twice as urgent."""
        with self._lock:
            was_waiting = self._waiting is not None
            if not was_waiting or self._urgency <= 2 * urgency:
                self._waiting, self._urgency = job, urgency
            self.waiting_since_s = self.waiting_since_s or time.monotonic()
            if not self._queued:
                self._queued = True
                self._pool.enqueue(self)
        return was_waiting

    def run(self) -> None:
        with self._lock:
            job, self._waiting, self.waiting_since_s = self._waiting, None, None
        self.running_since_s = time.monotonic()
        try:
            if job:
                job()
            self.failure = None
        except Exception as error:
            self.failed_s = time.monotonic()
            if not self.failure:
                self.failing_since_s = self.failed_s
                log.exception("analysis failed")
            self.failure = f"{type(error).__name__}: {one_line(error)}"
        self.running_since_s = None
        with self._lock:
            self._queued = self._waiting is not None
            if self._queued:
                self._pool.enqueue(self)
