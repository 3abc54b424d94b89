"""Choosing a back end, and proving a GPU against the CPU before trusting it."""

import importlib.util
import logging
from pathlib import Path

from monitor.config import BackendChoice, EngineSettings
from monitor.engine.backend import Backend
from monitor.engine.engine import Engine
from monitor.engine.model_file import ModelFile, read_model
from monitor.engine.onnx_backend import OnnxRuntime, import_onnxruntime, tensorrt
from monitor.engine.openvino_backend import OpenVino
from monitor.engine.self_test import Agreement, compare
from monitor.errors import ShipfireError, one_line

log = logging.getLogger(__name__)

_EXTRAS = {"cuda": "gpu", "tensorrt": "gpu", "torch": "train", "onnx-cpu": "onnx"}


def load_engine(path: Path, choice: BackendChoice = "auto", torch_file: Path | None = None) -> Engine:
    """For commands with a person waiting, who would rather hear that the GPU they asked for is unusable."""
    settings = EngineSettings.model_construct(model=path, backend=choice, torch_file=torch_file)
    engine, gpu_trouble = start_best(read_model(path), settings)
    if gpu_trouble and choice != "auto":
        raise ShipfireError(gpu_trouble)
    if gpu_trouble:
        log.warning("the CPU works instead, since %s", gpu_trouble)
    return engine


def start_best(model: ModelFile, settings: EngineSettings, cache_dir: Path | None = None) -> tuple[Engine, str | None]:
    """On the GPU if that is wanted and works; else on the CPU, with what was wrong with the GPU."""
    trouble = None
    if wants_gpu(settings.backend):
        try:
            return start_on_gpu(model, settings, cache_dir), None
        except ShipfireError as error:
            trouble = str(error)
    return start_on_cpu(model, settings, cache_dir), trouble


def wants_gpu(choice: BackendChoice) -> bool:
    return choice in ("cuda", "tensorrt", "torch") or (choice == "auto" and _cuda_installed())


def start_on_gpu(model: ModelFile, settings: EngineSettings, cache_dir: Path | None) -> Engine:
    """Tested and warm."""
    return _start(model, settings, "cuda" if settings.backend == "auto" else settings.backend, cache_dir)


def start_on_cpu(model: ModelFile, settings: EngineSettings, cache_dir: Path | None) -> Engine:
    """Not yet warm, so that cameras can connect meanwhile."""
    return _start(model, settings, "onnx-cpu" if settings.backend == "onnx-cpu" else "openvino", cache_dir)


def against_cpu(backend: Backend, model: ModelFile) -> Agreement:
    return compare(backend, OpenVino(model, int8=False), model.manifest.input_sizes_wh[0])


def _start(model: ModelFile, settings: EngineSettings, choice: BackendChoice, cache_dir: Path | None) -> Engine:
    try:
        engine = Engine(model.manifest, _backend(model, settings, choice, cache_dir))
        if wants_gpu(choice):
            if not (agreement := against_cpu(engine.backend, model)).close_enough:
                raise RuntimeError(f"on the test picture it differs from the CPU by {agreement}")
            engine.warm_up()
    except ImportError as error:
        raise ShipfireError(
            f"back end {choice} needs {error.name}; install shipfire's [{_EXTRAS[choice]}] extra"
        ) from None
    except Exception as error:  # noqa: BLE001 - the runtimes' errors share no base class
        raise ShipfireError(f"model {settings.model} does not start on back end {choice}: {one_line(error)}") from None
    log.info("model %s runs on %s", model.manifest.name, engine.backend.name)
    return engine


def _backend(model: ModelFile, settings: EngineSettings, choice: BackendChoice, cache_dir: Path | None) -> Backend:
    if choice == "openvino":
        return OpenVino(model, cache_dir)
    if choice == "torch":
        from monitor.engine.torch_backend import Torch

        if not settings.torch_file:
            raise RuntimeError("set engine.torch_file to what `shipfire-train compile` made")
        return Torch(settings.torch_file)
    first = tensorrt(model.fp16_onnx, model.manifest.input_sizes_wh, cache_dir) if choice == "tensorrt" else None
    return OnnxRuntime(model.fp16_onnx, choice != "onnx-cpu", first)


def _cuda_installed() -> bool:
    if not importlib.util.find_spec("onnxruntime"):
        return False
    return "CUDAExecutionProvider" in import_onnxruntime().get_available_providers()
