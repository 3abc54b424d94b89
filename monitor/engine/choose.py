"""Choosing a back end, and proving a GPU against the CPU before trusting it."""

import importlib.util
import logging
from pathlib import Path

import numpy as np

from monitor.config import BackendChoice, EngineSettings
from monitor.engine.backends import Backend, OnnxRuntime, OpenVino, import_onnxruntime
from monitor.engine.engine import Engine, letterbox
from monitor.engine.model_file import ModelFile, read_model
from monitor.errors import ShipfireError, one_line
from monitor.simulate.deck import DeckScene

log = logging.getLogger(__name__)

_MAX_SCORE_DIFFERENCE = 0.05


def load_engine(path: Path, choice: BackendChoice = "auto") -> Engine:
    """For commands with a person waiting, who would rather hear that the GPU they asked for is unusable."""
    engine, gpu_trouble = start_best(read_model(path), EngineSettings.model_construct(model=path, backend=choice))
    if gpu_trouble and choice == "cuda":
        raise ShipfireError(gpu_trouble)
    if gpu_trouble:
        log.warning("the CPU works instead, since %s", gpu_trouble)
    return engine


def start_best(
    model: ModelFile, settings: EngineSettings, warm: bool = False, cache_dir: Path | None = None
) -> tuple[Engine, str | None]:
    """On the GPU if that is wanted and works; else on the CPU, with what was wrong with the GPU."""
    trouble = None
    if wants_gpu(settings.backend):
        try:
            return start_engine(model, settings.model, "cuda", warm), None
        except ShipfireError as error:
            trouble = str(error)
    return start_engine(model, settings.model, cpu_choice(settings.backend), warm, cache_dir), trouble


def wants_gpu(choice: BackendChoice) -> bool:
    return choice == "cuda" or (choice == "auto" and _cuda_installed())


def cpu_choice(choice: BackendChoice) -> BackendChoice:
    return "onnx-cpu" if choice == "onnx-cpu" else "openvino"


def start_engine(
    model: ModelFile, path: Path, choice: BackendChoice, warm: bool = False, cache_dir: Path | None = None
) -> Engine:
    """On just that back end. `warm` runs every input size once now, rather than when it is first needed."""
    try:
        cuda = choice == "cuda"
        backend = OpenVino(model, cache_dir) if choice == "openvino" else OnnxRuntime(model.fp16_onnx, cuda)
        if cuda:
            check_against_cpu(backend, model)
        engine = Engine(model.manifest, backend)
        if warm:
            engine.warm_up()
    except ImportError:
        extra = "gpu" if choice == "cuda" else "onnx"
        raise ShipfireError(f"back end {choice} needs ONNX Runtime; install shipfire's [{extra}] extra") from None
    except Exception as error:  # noqa: BLE001 - the runtimes' errors share no base class
        raise ShipfireError(f"model {path} does not start on back end {choice}: {one_line(error)}") from None
    log.info("model %s runs on %s", model.manifest.name, engine.backend.name)
    return engine


def _cuda_installed() -> bool:
    if not importlib.util.find_spec("onnxruntime"):
        return False
    return "CUDAExecutionProvider" in import_onnxruntime().get_available_providers()


def check_against_cpu(backend: Backend, model: ModelFile) -> None:
    """Raise unless `backend` scores a burning test picture as the same graph does on the CPU."""
    picture = DeckScene(burning="fire", onset_s=0).picture(time_s=5)
    batch = letterbox(picture, model.manifest.input_sizes_wh[0])[0][None]
    expected = OnnxRuntime(model.fp16_onnx, cuda=False).run(batch)
    difference = np.abs(backend.run(batch) - expected)[:, 4:].max()
    if not difference <= _MAX_SCORE_DIFFERENCE:
        raise RuntimeError(f"{backend.name} differs from the CPU by {difference:.2f} in score on the test picture")
