"""Training on the cores that other programs leave free."""

import os
import time

import psutil
import torch

_WINDOW_S = 1.0


class FreeCores:
    """torch's threads wait for each other at every layer, so one that shares its core holds them all up."""

    def __init__(self) -> None:
        self._cores = sorted(os.sched_getaffinity(0))
        self._last = self._read()
        torch.set_num_threads(len(self._cores))

    def adapt(self) -> None:
        if time.monotonic() - self._last[0] < _WINDOW_S:
            return
        (then_s, others_then_s), self._last = self._last, self._read()
        taken = (self._last[1] - others_then_s) / (self._last[0] - then_s)
        torch.set_num_threads(min(max(round(len(self._cores) - taken), 1), len(self._cores)))

    def _read(self) -> tuple[float, float]:
        """The time, and the CPU time that other processes have had on our cores."""
        times = psutil.cpu_times(percpu=True)
        busy_s = sum(times[core].user + times[core].nice + times[core].system for core in self._cores)
        return time.monotonic(), busy_s - time.process_time()
