"""The peer: Ultralytics' own `predict`, with the shipped weights."""

import hashlib
import os
import sys
import time
from pathlib import Path
from typing import Any

from training.weights import SHIPPED, load_weights

_EXPORTS: dict[str, tuple[str, dict[str, Any]]] = {
    "ONNX Runtime FP32": ("peer.onnx", {"format": "onnx", "simplify": False}),
    "OpenVINO FP32": ("peer_openvino_model", {"format": "openvino"}),
    "OpenVINO INT8": ("peer_int8_openvino_model", {"format": "openvino", "quantize": 8}),
}
FORMS = ("torch", *_EXPORTS)
FASTEST = "OpenVINO INT8"  # by `python -m benchmarks.engine`


def load(path: Path) -> Any:
    from ultralytics.models import YOLO  # after `training`, which turns its telemetry off

    return YOLO(path, task="detect")


def made(form: str, data: Path, work: Path, size_wh: tuple[int, int], batch: int | None = None) -> Path:
    """The weights in one of `FORMS`, as Ultralytics exports them: for one size of batch, or for any."""
    import torch

    weights = hashlib.sha256(SHIPPED.read_bytes()).hexdigest()[:8]
    folder = (work / f"peer-{weights}-{size_wh[0]}x{size_wh[1]}-{batch or 'any'}").absolute()
    name, options = _EXPORTS.get(form, ("peer.pt", {}))
    if not (folder / name).exists():
        folder.mkdir(parents=True, exist_ok=True)
        torch.save({"model": load_weights(SHIPPED), "train_args": {"task": "detect"}}, folder / "peer.pt")
        if "quantize" in options:
            options = options | {"data": _calibration_set(data, folder)}
        if options:
            load(folder / "peer.pt").export(imgsz=size_wh[::-1], dynamic=not batch, batch=batch or 1, **options)
    return folder / name


def _calibration_set(data: Path, folder: Path) -> str:
    """Linked into `folder`, because Ultralytics writes beside the pictures it reads."""
    (folder / "images").mkdir(exist_ok=True)
    for picture in sorted((data / "stills/images/train").absolute().iterdir())[:100]:
        if not (link := folder / "images" / picture.name).exists():
            link.symlink_to(picture)
    (folder / "data.yaml").write_text("train: images\nval: images\nnames: [fire, smoke]\n")
    return str(folder / "data.yaml")


def watch(model: str, streams: str, width: str, height: str, stride: str) -> None:
    """Prints the stream and the monotonic time of each look."""
    os.environ.setdefault("OPENCV_FFMPEG_CAPTURE_OPTIONS", "rtsp_transport;tcp")
    options = {"imgsz": (int(height), int(width)), "vid_stride": int(stride), "stream": True, "verbose": False}
    for result in load(Path(model)).predict(streams, **options):
        print("look", result.path, time.monotonic(), flush=True)


if __name__ == "__main__":
    watch(*sys.argv[1:])
