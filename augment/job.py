"""Working through many files: in parallel, in order, with progress, and past the unusable ones."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeVar

from monitor.errors import ShipfireError

log = logging.getLogger(__name__)
Item = TypeVar("Item")
Result = TypeVar("Result")


class SetupError(ShipfireError):
    """A problem that is not one file's fault, so skipping that file would not help."""


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass
class Job:
    """One command's run. The workers are threads: OpenCV and Pillow do the work outside the interpreter lock."""

    workers: int = field(default_factory=usable_cores)
    progress: Callable[[str, int, int], object] = lambda stage, done, total: None
    skipped: list[str] = field(default_factory=list)

    def skip(self, reason: str) -> None:
        self.skipped.append(reason)
        log.warning("skipped %s", reason)

    def map(self, stage: str, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Results in the items' order, with only a few held at a time. An item that `work` refuses is skipped."""
        with ThreadPoolExecutor(self.workers) as pool:
            futures = (pool.submit(work, item) for item in items)
            running: deque[Future[Result]] = deque(islice(futures, 2 * self.workers))
            for done in range(1, len(items) + 1):
                try:
                    result = running.popleft().result()
                except SetupError:
                    raise
                except ShipfireError as error:
                    self.skip(str(error))
                else:
                    yield result
                running.extend(islice(futures, 1))
                self.progress(stage, done, len(items))
