"""From trained weights to the daemon's model file, checked against torch on real pictures."""

import logging
import random
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from augment.labels import LabelledPicture, read_split
from monitor.engine.backend import Backend
from monitor.engine.engine import Engine, input_size_for, letterbox
from monitor.engine.model_file import ModelFile
from monitor.engine.onnx_backend import OnnxRuntime
from monitor.engine.openvino_backend import OpenVino, import_openvino
from monitor.errors import ShipfireError
from monitor.pictures import read_rgb
from training.balance import balanced
from training.evaluation.accuracy import curves, detect_all, map50, pick_thresholds
from training.evaluation.engines import torch_engine
from training.graph import to_onnx
from training.network.model import ShipFireNet
from training.rounding import rounded

log = logging.getLogger(__name__)

_CALIBRATION_PICTURES = 200
_KEPT_IN_FLOAT = [
    "/decode.*",  # boxes in pixels and scores below 1 cannot share one 8-bit scale: the scores would all be 0
    r"/classes\.\d/classes\.\d\.2/.*",  # a score's last layer is small, and its error goes straight to the thresholds
]
_COMPARED_PICTURES = 32
# Mean difference from torch in each picture's best score, and mAP50 lost, past which an export is broken.
_MAX_SCORE_DRIFT = 0.05
_MAX_MAP_LOSS = 0.03


@dataclass(frozen=True)
class Check:
    form: str
    map50: float
    score_drift: float


@dataclass(frozen=True)
class Export:
    model: ModelFile
    fp32_onnx: bytes


def export(network: ShipFireNet, dataset: Path, input_px: int, name: str) -> Export:
    """Calibrates INT8 on `train`; picks thresholds and checks all three graphs on `val`."""
    train, val = read_split(dataset, "train"), read_split(dataset, "val")
    reference = torch_engine(network, input_px, name)
    draft, sizes = reference.manifest, reference.manifest.input_sizes_wh
    fp32 = to_onnx(network, torch.float32)
    graphs = (to_onnx(network, torch.float16), *_quantise(network, train, sizes))
    backends: dict[str, Backend] = {
        "torch": reference.backend,
        "FP32": OnnxRuntime(fp32, cuda=False),
        "FP16": OnnxRuntime(graphs[0], cuda=False),
        "INT8": OpenVino(ModelFile(draft, *graphs)),
    }
    expected = _best_scores(reference.backend, val, sizes)
    checks = []
    for form, backend in backends.items():
        by_kind = curves(val, detect_all(Engine(draft, backend), val))
        check = Check(form, map50(by_kind), float(np.abs(_best_scores(backend, val, sizes) - expected).mean()))
        log.info("%s: val mAP50 %.3f, scores %.4f from torch's", form, check.map50, check.score_drift)
        checks.append(check)
        if check.score_drift > _MAX_SCORE_DRIFT or check.map50 < checks[0].map50 - _MAX_MAP_LOSS:
            raise ShipfireError(f"{form} does not match torch, so no model was written")
    manifest = draft.model_copy(update={"thresholds": pick_thresholds(by_kind)})  # INT8's, which most ships run
    return Export(ModelFile(manifest, *graphs), fp32)


def _input(picture: LabelledPicture, sizes_wh: Sequence[tuple[int, int]]) -> NDArray[np.uint8]:
    rgb = read_rgb(picture.path)
    return letterbox(rgb, input_size_for(rgb, sizes_wh))[0][None]


def _best_scores(
    backend: Backend, val: Sequence[LabelledPicture], sizes_wh: Sequence[tuple[int, int]]
) -> NDArray[np.float32]:
    return np.array([backend.run(_input(picture, sizes_wh))[0, 4:].max() for picture in val[:_COMPARED_PICTURES]])


def _quantise(
    network: ShipFireNet, train: list[LabelledPicture], sizes_wh: Sequence[tuple[int, int]]
) -> tuple[bytes, bytes]:
    openvino = import_openvino()
    import nncf
    from nncf.quantization.range_estimator import RangeEstimatorParametersSet

    nncf.set_log_level(logging.ERROR)
    tuning = nncf.AdvancedQuantizationParameters(
        # 7-bit weights: full-range ones overflow on CPUs without VNNI, and results would differ by CPU.
        overflow_fix=nncf.OverflowFix.ENABLE,
        # The default averages each picture's peak, which clips the rare strong response to a fire.
        activations_range_estimator_params=RangeEstimatorParametersSet.MINMAX,
    )
    sample = random.Random(0).sample(train, min(len(train), _CALIBRATION_PICTURES))
    inputs = [_input(picture, sizes_wh[:1]) for picture in sample]
    for prepare in (balanced, rounded):
        network = prepare(network, (torch.from_numpy(each).permute(0, 3, 1, 2) / 255 for each in inputs))
    quantised = nncf.quantize(
        openvino.Core().read_model(to_onnx(network, torch.float32)),
        nncf.Dataset(inputs),
        preset=nncf.QuantizationPreset.MIXED,
        subset_size=len(sample),
        ignored_scope=nncf.Scope(patterns=_KEPT_IN_FLOAT, validate=False),
        advanced_parameters=tuning,
    )
    with tempfile.TemporaryDirectory() as folder:
        xml = Path(folder, "int8.xml")
        openvino.save_model(quantised, xml, compress_to_fp16=False)
        return xml.read_bytes(), xml.with_suffix(".bin").read_bytes()
