"""The network on torch, for a GPU that has no ONNX Runtime: FP16, pinned buffers and CUDA graphs."""

import warnings
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from monitor.engine.backend import GPU_BATCHES, Batch, Output, chunks, warm_every_shape

MADE_FOR = "made-for"  # a member of the file
_LANES = 2  # one copies in or out while the other computes
_SETTLING_RUNS = 3  # TorchScript optimises during its first runs, which a CUDA graph must not record


def this_machine() -> tuple[str, str]:
    """The device that torch would use here, and what a compiled file must have been made for."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    return device, f"torch {torch.__version__} on {device}"


class _Lane:
    """One shape's buffers and, on a GPU, its own stream and its recording of the network."""

    def __init__(self, network: Any, shape: tuple[int, ...], device: str) -> None:
        self._network = network
        self._stream: Any = None
        self._staged = torch.zeros(shape, dtype=torch.uint8, pin_memory=device == "cuda")
        if device == "cuda":
            self._record()

    def _record(self) -> None:
        self._stream, self._graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()  # type: ignore[no-untyped-call]
        with torch.cuda.stream(self._stream):
            self._input = self._staged.cuda()
            for _ in range(_SETTLING_RUNS):
                self._network(self._input)
        self._stream.synchronize()
        # During a reload, another thread is running the old engine.
        with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
            self._output = self._network(self._input)
        self._result = torch.empty(self._output.shape, dtype=self._output.dtype, pin_memory=True)

    def start(self, pictures: Batch) -> None:
        self._count = len(pictures)
        self._staged.numpy()[: len(pictures)] = pictures
        if self._stream is None:
            self._result = self._network(self._staged)
            return
        with torch.cuda.stream(self._stream):
            self._input.copy_(self._staged, non_blocking=True)
            self._graph.replay()
            self._result.copy_(self._output, non_blocking=True)

    def finish(self) -> Output:
        if self._stream:
            self._stream.synchronize()
        return np.array(self._result.numpy()[: self._count])


class Torch:
    """Runs what `shipfire-train compile` made on this machine; without a GPU, in FP32 on the CPU."""

    def __init__(self, path: Path, batches: Sequence[int] | None = None) -> None:
        self._device, here = this_machine()
        members = {MADE_FOR: b""}
        with warnings.catch_warnings(action="ignore"):
            self._network = torch.jit.load(path, _extra_files=members)  # type: ignore[no-untyped-call]
        if (made_for := members[MADE_FOR].decode()) != here:
            raise RuntimeError(
                f"{path} was made for {made_for}, and this is {here}; run `shipfire-train compile` again"
            )
        self.name = "torch-cuda-fp16" if self._device == "cuda" else "torch-cpu"
        self._batches = batches or (GPU_BATCHES if self._device == "cuda" else (1,))
        self._lanes: dict[tuple[int, tuple[int, ...]], _Lane] = {}

    def warm_up(self, sizes_wh: Sequence[tuple[int, int]]) -> None:
        warm_every_shape(self, sizes_wh, self._batches)

    @torch.no_grad()
    def run(self, batch: Batch) -> Output:
        outputs, running = [], deque[_Lane]()
        for number, (pictures, shape) in enumerate(chunks(batch, self._batches)):
            if len(running) == _LANES:
                outputs.append(running.popleft().finish())
            if (key := (number % _LANES, shape)) not in self._lanes:
                self._lanes[key] = _Lane(self._network, shape, self._device)
            running.append(self._lanes[key])
            running[-1].start(pictures)
        return np.concatenate([*outputs, *(lane.finish() for lane in running)])
