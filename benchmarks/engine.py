"""Frames per second at 640 px on the CPU, uint8 frames in and boxes out: the engine, and the peer in each of its forms.

python -m benchmarks.engine DATA
"""

from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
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
    exports = {
        (form, batch): peer.made(form, data, work, INPUT_WH, dynamic=batch > 1)
        for form in peer.FORMS
        for batch in _BATCHES
    }
    engine = Engine(model.manifest.model_copy(update={"input_sizes_wh": (INPUT_WH,)}), OpenVino(model))
    rows = {"shipfire": [fps(engine.detect, pictures, batch, laps) for batch in _BATCHES]}
    bgr = [np.ascontiguousarray(picture[..., ::-1]) for picture in pictures]
    for (form, batch), path in exports.items():
        predict = partial(peer.load(path).predict, imgsz=INPUT_WH[::-1], batch=batch, verbose=False)
        rows.setdefault(f"Ultralytics, {form}", []).append(fps(predict, bgr, batch, laps))
    print("frames a second in batches of", *_BATCHES)
    for name, rates in rows.items():
        print(f"{name}:", *(f"{rate:.1f}" for rate in rates))


if __name__ == "__main__":
    typer.run(main)
