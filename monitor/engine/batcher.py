"""Batching across cameras: many threads ask, one thread runs the engine."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from queue import SimpleQueue

from monitor.boxes import Detection, Rgb
from monitor.engine.engine import Detect

MAX_BATCH = 16


class Batcher:
    """Runs whatever is waiting the moment the engine is free; it never waits for a batch to fill."""

    def __init__(self, detect: Detect, on_batch: Callable[[int, float], None] = lambda size, took_s: None) -> None:
        self._detect, self._on_batch = detect, on_batch
        self._waiting: SimpleQueue[tuple[Rgb, Future[list[Detection]]]] = SimpleQueue()
        threading.Thread(target=self._serve, name="engine", daemon=True).start()

    def detect(self, pictures: Sequence[Rgb]) -> list[list[Detection]]:
        futures: list[Future[list[Detection]]] = [Future() for _ in pictures]
        for request in zip(pictures, futures, strict=True):
            self._waiting.put(request)
        return [future.result() for future in futures]

    def _serve(self) -> None:
        while True:
            self._run_batch()

    def _run_batch(self) -> None:
        batch = [self._waiting.get()]
        while len(batch) < MAX_BATCH and not self._waiting.empty():
            batch.append(self._waiting.get())
        started_s = time.monotonic()
        try:
            results = self._detect([picture for picture, _ in batch])
        except Exception as error:  # noqa: BLE001 - each caller raises it again
            for _, future in batch:
                future.set_exception(error)
        else:
            self._on_batch(len(batch), time.monotonic() - started_s)
            for (_, future), detections in zip(batch, results, strict=True):
                future.set_result(detections)
