"""Telling a ship from its background with rembg, on this machine and without unasked downloads."""

import logging
import os
import threading
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from augment.job import SetupError

log = logging.getLogger(__name__)
_MODEL_FILES = ("u2net.onnx", "u2netp.onnx")  # best first; they take the same input
_URL = "https://github.com/danielgatis/rembg/releases/download/v0.0.0/u2net.onnx"


class Remover:
    """Loads the model on first use, so pictures that bring their own transparency need none."""

    def __init__(self, model_dir: Path | None = None, download: bool = False) -> None:
        self._model_dir = model_dir
        self._download = download
        self._lock = threading.Lock()  # the runtime already uses every core for one picture
        self._session: Any = None

    def __call__(self, picture: Image.Image) -> NDArray[np.uint8]:
        """How surely each pixel belongs to the subject, 0 to 255."""
        with self._lock, np.errstate(invalid="ignore"):  # rembg divides by zero on a blank picture
            self._session = self._session or self._load()
            return np.asarray(self._session.predict(picture)[0])

    def _load(self) -> Any:
        if not find_spec("onnxruntime"):  # rembg would exit the process on import
            raise SetupError("cutting ships out needs a runtime: install shipfire's [onnx] extra, or [gpu] on a GPU")
        # rembg imports a matting library that we never call and that compiles for a minute on first import.
        os.environ.setdefault("NUMBA_DISABLE_JIT", "1")
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, as the runtime is imported
        import onnxruntime
        from rembg.sessions.u2net import U2netSession

        model = self._find(U2netSession)
        log.info("cutting out with %s", model)
        local = type("LocalSession", (U2netSession,), {"download_models": staticmethod(lambda: model)})
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # other workers need the cores
        try:
            return local("u2net", options)
        except Exception as error:  # the runtime's errors share no base class
            raise SetupError(f"{model}: not a usable model; replace it with {_URL}") from error

    def _find(self, rembg_model: Any) -> Path:
        folder = self._model_dir or Path(rembg_model.model_dir())
        for name in _MODEL_FILES:
            path = Path(folder / name if self._model_dir else rembg_model.resolve_existing(name) or folder / name)
            if path.is_file():
                return path
        advice = f"save {_URL} as {folder / _MODEL_FILES[0]}"
        if not self._download:
            raise SetupError(f"cutting ships out needs a model (176 MB): add --download-model, or {advice}")
        try:
            return Path(rembg_model.download_models())
        except (OSError, ValueError) as error:
            self._download = False
            raise SetupError(f"rembg could not download its model ({type(error).__name__}); {advice}") from None
