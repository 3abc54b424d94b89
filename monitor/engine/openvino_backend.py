"""The graph on the CPU with OpenVINO."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from monitor.engine import cache
from monitor.engine.backend import Batch, Output, warm_every_shape
from monitor.engine.model_file import ModelFile


def import_openvino() -> ModuleType:
    # Importing its converter sends a telemetry event, and nothing here needs the converter.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    import openvino

    return openvino  # type: ignore[no-any-return]


class OpenVino:
    """A batch is spread over the cores, one picture each, so no thread waits on another."""

    def __init__(self, model: ModelFile, cache_dir: Path | None = None, int8: bool = True) -> None:
        self.name = "openvino-int8" if int8 else "openvino-fp32"
        graph = (model.int8_xml, model.int8_bin) if int8 else (model.fp16_onnx,)
        openvino = import_openvino()
        self._core, self._cache_dir = openvino.Core(), cache_dir
        machine = [self._core.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
        self._origin = repr([openvino.get_version(), machine]).encode() + b"".join(graph)
        self._graph = self._core.read_model(*graph)
        self._queues: dict[tuple[int, ...], Any] = {}

    def warm_up(self, sizes_wh: Sequence[tuple[int, int]]) -> None:
        """Only the commonest size: each takes a second and 70 MB, and a ship's cameras are mostly of one shape."""
        warm_every_shape(self, sizes_wh[:1], [1])

    def run(self, batch: Batch) -> Output:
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
