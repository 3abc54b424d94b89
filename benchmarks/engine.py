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

from benchmarks import peer
from benchmarks.replay.studio import Studio
from benchmarks.rig.footage import frames
from benchmarks.timing import FRAME_WH, INPUT_WH, fps
from monitor.engine.engine import Engine
from monitor.engine.model_file import DEFAULT_MODEL, read_model
from monitor.engine.openvino_backend import OpenVino

_BATCHES = (1, 16)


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


if __name__ == "__main__":
    typer.run(main)
