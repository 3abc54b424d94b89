"""The FP16 graph on ONNX Runtime: CUDA, TensorRT or the CPU."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.engine.backend import GPU_BATCHES, Batch, Output, chunks, warm_every_shape

_INPUT, _OUTPUT = "pictures", "detections"
# The default search benchmarks every algorithm again for each new shape.
_CUDA = ("CUDAExecutionProvider", {"cudnn_conv_algo_search": "HEURISTIC"})

Provider = tuple[str, dict[str, Any]]


def import_onnxruntime() -> ModuleType:
    # Its Linux builds upload telemetry, and the switch in its API comes too late for the first event.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime  # type: ignore[no-any-return]


def tensorrt(graph: bytes, sizes_wh: Sequence[tuple[int, int]], cache_dir: Path | None) -> Provider:
    """One engine for every shape. Building it takes minutes, so it is kept for this graph and runtime."""
    widths, heights = zip(*sizes_wh, strict=True)
    options: dict[str, Any] = {
        "trt_fp16_enable": True,
        "trt_profile_min_shapes": f"{_INPUT}:1x{min(heights)}x{min(widths)}x3",
        "trt_profile_opt_shapes": f"{_INPUT}:{GPU_BATCHES[1]}x{heights[0]}x{widths[0]}x3",
        "trt_profile_max_shapes": f"{_INPUT}:{GPU_BATCHES[-1]}x{max(heights)}x{max(widths)}x3",
    }
    if cache_dir:
        made_from = graph + repr([import_onnxruntime().__version__, options]).encode()
        folder = cache_dir / "tensorrt" / hashlib.sha256(made_from).hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
        options |= {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(folder)}
    return "TensorrtExecutionProvider", options


@dataclass(frozen=True)
class _Bound:
    """One shape's buffers, which stay on the device from run to run."""

    staging: NDArray[np.uint8]
    pictures: Any
    detections: Any
    binding: Any


class OnnxRuntime:
    """`batches` are the batch sizes that it runs; others are padded up to one of them."""

    def __init__(
        self, graph: bytes, cuda: bool, first: Provider | None = None, batches: Sequence[int] | None = None
    ) -> None:
        self._runtime = runtime = import_onnxruntime()
        options = runtime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = len(os.sched_getaffinity(0))
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # it would starve decoding
        providers: list[Provider] = [*filter(None, (first, _CUDA if cuda else None)), ("CPUExecutionProvider", {})]
        if cuda:
            runtime.preload_dlls()  # finds the CUDA and cuDNN that pip installed
        self._session = runtime.InferenceSession(graph, options, providers)
        self._session.disable_fallback()  # or a failed run would move to the CPU unnoticed
        wanted = "TensorRT" if first else "CUDA"
        if providers[0][0] not in self._session.get_providers():
            raise RuntimeError(f"ONNX Runtime could not start {wanted}")
        self.name = f"onnxruntime-{wanted.lower()}-fp16" if cuda else "onnxruntime-cpu"
        self._device, self._batches = "cuda" if cuda else "cpu", batches or (GPU_BATCHES if cuda else (1,))
        self._bound: dict[tuple[int, ...], _Bound] = {}

    def warm_up(self, sizes_wh: Sequence[tuple[int, int]]) -> None:
        warm_every_shape(self, sizes_wh, self._batches)

    def run(self, batch: Batch) -> Output:
        outputs = []
        for pictures, shape in chunks(batch, self._batches):
            bound = self._bound.get(shape) or self._bound.setdefault(shape, self._bind(shape))
            bound.staging[: len(pictures)] = pictures
            bound.pictures.update_inplace(bound.staging)
            self._session.run_with_iobinding(bound.binding)
            bound.binding.synchronize_outputs()
            outputs.append(bound.detections.numpy()[: len(pictures)].copy())
        return np.concatenate(outputs)

    def _bind(self, shape: tuple[int, ...]) -> _Bound:
        on_device, staging = self._runtime.OrtValue.ortvalue_from_numpy, np.zeros(shape, np.uint8)
        [sample] = self._session.run([_OUTPUT], {_INPUT: staging})  # it shows the output's shape
        pictures, detections = on_device(staging.copy(), self._device, 0), on_device(sample, self._device, 0)
        binding = self._session.io_binding()
        binding.bind_ortvalue_input(_INPUT, pictures)
        binding.bind_ortvalue_output(_OUTPUT, detections)
        return _Bound(staging, pictures, detections, binding)
