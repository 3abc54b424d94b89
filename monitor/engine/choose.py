"""Choosing a back end, and proving a GPU against the CPU before trusting it."""

import importlib.util
import logging
from pathlib import Path

import numpy as np

from monitor.config import BackendChoice
from monitor.engine.backends import Backend, OnnxRuntime, OpenVino, import_onnxruntime
from monitor.engine.engine import Engine, letterbox
from monitor.engine.model_file import ModelFile, read_model
from monitor.errors import ShipfireError
from monitor.simulate.deck import DeckScene

log = logging.getLogger(__name__)

_MAX_SCORE_DIFFERENCE = 0.05


def load_engine(path: Path, choice: BackendChoice = "auto", warm: bool = False) -> Engine:
    """`warm` runs every input size once now, rather than when it is first needed."""
    model = read_model(path)
    try:
        engine = Engine(model.manifest, _backend(model, choice))
        if warm:
            engine.warm_up()
    except ImportError:
        extra = "gpu" if choice == "cuda" else "onnx"
        raise ShipfireError(f"back end {choice} needs ONNX Runtime; install shipfire's [{extra}] extra") from None
    except Exception as error:  # noqa: BLE001 - the runtimes' errors share no base class
        raise ShipfireError(f"model {path} does not start on back end {choice}: {_one_line(error)}") from None
    log.info("model %s runs on %s", model.manifest.name, engine.backend.name)
    return engine


def _backend(model: ModelFile, choice: BackendChoice) -> Backend:
    if choice == "onnx-cpu":
        return OnnxRuntime(model.fp16_onnx, cuda=False)
    if choice == "cuda" or (choice == "auto" and _cuda_installed()):
        try:
            gpu = OnnxRuntime(model.fp16_onnx, cuda=True)
            check_against_cpu(gpu, model)
        except Exception as error:
            if choice == "cuda":
                raise
            log.warning("the GPU is not usable, so the CPU watches instead: %s", _one_line(error))
        else:
            return gpu
    return OpenVino(model)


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


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())
