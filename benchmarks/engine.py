"""Frames per second at 640 px on the CPU, uint8 frames in and boxes out: the engine, and the peer in each of its forms.

python -m benchmarks.engine DATA
"""

import os
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
import typer

from augment.labels import LabelledPicture, read_split
from benchmarks import peer
from benchmarks.replay.studio import Studio
from benchmarks.rig.footage import frames
from benchmarks.timing import FRAME_WH, INPUT_WH, fps
from monitor.boxes import KINDS, Box, Detection
from monitor.engine.batcher import MAX_BATCH
from monitor.engine.engine import Engine
from monitor.engine.model_file import DEFAULT_MODEL, read_model
from monitor.engine.openvino_backend import OpenVino
from training.evaluation.accuracy import curves, map50

_BATCHES = (1, MAX_BATCH)
_VAL_PX = 320  # the scale that the weights were trained for


def _peers_map50(path: Path, val: list[LabelledPicture]) -> float:
    predict = partial(peer.load(path).predict, imgsz=_VAL_PX, rect=False, conf=0.005, iou=0.5, verbose=False)
    found = []
    for picture in val:
        boxes = predict(picture.path)[0].boxes
        rows = zip(boxes.cls.tolist(), boxes.conf.tolist(), boxes.xyxyn.tolist(), strict=True)
        found.append([Detection(KINDS[int(kind)], score, Box(*xyxy)) for kind, score, xyxy in rows])
    return map50(curves(val, found))


def main(data: Path, laps: int = 3, work: Path = Path("runs/footage")) -> None:
    """DATA holds clips/, whose first frames are the input, and stills/. The peer's exports are kept in --work."""
    clips = islice(Studio(data, work).clips()[::2], 2 * _BATCHES[-1])
    pictures, model = [next(frames(clip.path, FRAME_WH)) for clip in clips], read_model(DEFAULT_MODEL)
    # The peer gets the better of an export for each size of batch and one for any.
    exports = {
        (form, batch): [peer.made(form, data, work, INPUT_WH, size) for size in (batch, None)]
        for form in peer.FORMS
        for batch in _BATCHES
    }
    bgr = [np.ascontiguousarray(picture[..., ::-1]) for picture in pictures]

    def peers_fps(path: Path, batch: int) -> float:
        predict = partial(peer.load(path).predict, imgsz=INPUT_WH[::-1], batch=batch, verbose=False)
        predict(bgr[:batch])
        torch.set_num_threads(len(os.sched_getaffinity(0)))  # it leaves one core idle
        return fps(predict, bgr, batch, laps)

    engine = Engine(model.manifest.model_copy(update={"input_sizes_wh": (INPUT_WH,)}), OpenVino(model))
    print("frames a second in batches of", *_BATCHES)
    print("shipfire:", *(f"{fps(engine.detect, pictures, batch, laps):.1f}" for batch in _BATCHES), flush=True)
    for form in peer.FORMS:
        rates = [max(peers_fps(path, batch) for path in exports[form, batch]) for batch in _BATCHES]
        print(f"Ultralytics, {form}:", *(f"{rate:.1f}" for rate in rates), flush=True)
    for form in ("torch", peer.FASTEST):
        score = _peers_map50(exports[form, 1][-1], read_split(data / "stills", "val"))
        print(f"Ultralytics, {form}: val mAP50 {score:.3f}", flush=True)


if __name__ == "__main__":
    typer.run(main)
