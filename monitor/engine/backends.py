"""Thin runners over OpenVINO and ONNX Runtime."""

import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from monitor.engine import cache
from monitor.engine.model_file import ModelFile


class Backend(Protocol):
    @property
    def name(self) -> str:
        """What really runs, for the log and the metrics."""

    def run(self, batch: NDArray[np.uint8]) -> NDArray[np.float32]:
        """The graph's output for pictures of one input size. One call at a time."""


def import_openvino() -> ModuleType:
    # Importing its converter sends a telemetry event, and nothing here needs the converter.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    import openvino

    return openvino  # type: ignore[no-any-return]


def import_onnxruntime() -> ModuleType:
    # Its Linux builds upload telemetry, and the switch in its API comes too late for the first event.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    return onnxruntime  # type: ignore[no-any-return]


class OpenVino:
    """INT8 on the CPU. A batch is spread over the cores, one picture each, so no thread waits on another."""

    name = "openvino-int8"

    def __init__(self, model: ModelFile, cache_dir: Path | None = None) -> None:
        openvino = import_openvino()
        self._core, self._cache_dir = openvino.Core(), cache_dir
        machine = [self._core.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
        self._origin = repr([openvino.get_version(), machine]).encode() + model.int8_xml + model.int8_bin
        self._graph = self._core.read_model(model.int8_xml, model.int8_bin)
        self._queues: dict[tuple[int, ...], Any] = {}

    def run(self, batch: NDArray[np.uint8]) -> NDArray[np.float32]:
        shape = (1, *batch.shape[1:])
        if shape not in self._queues:
            self._queues[shape] = self._compile(shape)
        queue, outputs = self._queues[shape], []
        for start in range(0, len(batch), len(queue)):
            requests = list(zip(queue, batch[start : start + len(queue)], strict=False))
            for request, picture in requests:
                request.start_async(picture[None])
            for request, _ in requests:
                request.wait()
                outputs.append(request.get_output_tensor().data.copy())
        return np.concatenate(outputs)

    def _compile(self, shape: tuple[int, ...]) -> list[Any]:
        cores = len(os.sched_getaffinity(0))
        # Newer CPUs would otherwise decode boxes in bfloat16, which is 2 px coarse.
        settings = {"NUM_STREAMS": cores, "ENABLE_CPU_PINNING": False, "INFERENCE_PRECISION_HINT": "f32"}
        path = self._cache_dir and self._cache_dir / "x".join(map(str, shape))
        made_from = self._origin + repr(settings).encode()
        if path and (kept := cache.recall(path, made_from)):
            compiled = self._core.import_model(kept, "CPU", settings)
        else:
            graph = self._graph.clone()
            graph.reshape(list(shape))
            compiled = self._core.compile_model(graph, "CPU", settings)
            if path:
                cache.keep(path, made_from, compiled.export_model().getvalue())
        return [compiled.create_infer_request() for _ in range(cores)]


class OnnxRuntime:
    """The FP16 graph, on CUDA or on the CPU."""

    def __init__(self, graph: bytes, cuda: bool) -> None:
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # it would starve decoding
        providers: list[Any] = ["CPUExecutionProvider"]
        if cuda:
            onnxruntime.preload_dlls()  # finds the CUDA and cuDNN that pip installed
            # The default search benchmarks every algorithm again for each new batch size.
            providers.insert(0, ("CUDAExecutionProvider", {"cudnn_conv_algo_search": "HEURISTIC"}))
        self._session = onnxruntime.InferenceSession(graph, options, providers)
        self._session.disable_fallback()  # or a failed run would move to the CPU unnoticed
        if cuda and "CUDAExecutionProvider" not in self._session.get_providers():
            raise RuntimeError("ONNX Runtime could not start CUDA")
        self.name = "onnxruntime-cuda-fp16" if cuda else "onnxruntime-cpu"

    def run(self, batch: NDArray[np.uint8]) -> NDArray[np.float32]:
        output: NDArray[np.float32] = self._session.run(None, {"pictures": batch})[0]
        return output
