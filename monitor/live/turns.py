"""Sharing a thread pool fairly between cameras, without ever building up delay."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor
from contextlib import suppress

from monitor.errors import one_line

log = logging.getLogger(__name__)


class Turn:
    """A camera's one place in a pool's queue. Its jobs run one at a time, and a newer job replaces a waiting one."""

    def __init__(self, pool: Executor) -> None:
        self._pool = pool
        self._lock = threading.Lock()
        self._waiting: Callable[[], None] | None = None
        self._queued = False
        self.failure: str | None = None  # what the last job raised, if anything
        self.failing_since_s = self.failed_s = 0.0
        self.running_since_s: float | None = None

    def offer(self, job: Callable[[], None]) -> bool:
        """True if this replaced a job that had not started."""
        with self._lock:
            replaced, self._waiting = self._waiting is not None, job
            if not self._queued:
                self._enqueue()
        return replaced

    def withdraw(self) -> None:
        """Drop the job that has not started, if there is one."""
        with self._lock:
            self._waiting = None

    def _enqueue(self) -> None:
        self._queued = True
        with suppress(RuntimeError):  # the pool has shut down, and so has the daemon
            self._pool.submit(self._run)

    def _run(self) -> None:
        with self._lock:
            job, self._waiting = self._waiting, None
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
            self._queued = False
            if self._waiting:
                self._enqueue()
