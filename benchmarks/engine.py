"""Frames per second at 640 px on the CPU, uint8 frames in and boxes out: the engine, and the peer in each of its forms.

python -m benchmarks.engine DATA
"""

import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median

import numpy as np
import typer

from benchmarks import peer
from benchmarks.replay.studio import Studio
from benchmarks.rig.footage import frames
from monitor.boxes import Rgb
from monitor.engine.engine import Engine
from monitor.engine.model_file import DEFAULT_MODEL, read_model
from monitor.engine.openvino_backend import OpenVino

_INPUT_WH, _FRAME_WH = (640, 384), (640, 360)
_BATCHES = (1, 16)


def _fps(detect: Callable[[Sequence[Rgb]], object], pictures: Sequence[Rgb], batch: int, laps: int) -> float:
    def lap_s() -> float:
        started_s = time.perf_counter()
        for start in range(0, len(pictures), batch):
            detect(pictures[start : start + batch])
        return time.perf_counter() - started_s

    detect(pictures[:batch])
    return len(pictures) / median(lap_s() for _ in range(laps))


def main(data: Path, laps: int = 3, work: Path = Path("runs/footage")) -> None:
    """DATA holds clips/, whose first frames are the input, and stills/. The peer's exports are kept in --work."""
    clips = islice(Studio(data, work).clips()[::2], 2 * _BATCHES[-1])
    pictures, model = [next(frames(clip.path, _FRAME_WH)) for clip in clips], read_model(DEFAULT_MODEL)
    exports = {
        (form, batch): peer.made(form, data, work, _INPUT_WH, dynamic=batch > 1)
        for form in peer.FORMS
        for batch in _BATCHES
    }
    engine = Engine(model.manifest.model_copy(update={"input_sizes_wh": (_INPUT_WH,)}), OpenVino(model))
    rows = {"shipfire": [_fps(engine.detect, pictures, batch, laps) for batch in _BATCHES]}
    bgr = [np.ascontiguousarray(picture[..., ::-1]) for picture in pictures]
    for (form, batch), path in exports.items():
        predict = partial(peer.load(path).predict, imgsz=_INPUT_WH[::-1], batch=batch, verbose=False)
        rows.setdefault(f"Ultralytics, {form}", []).append(_fps(predict, bgr, batch, laps))
    print("frames a second in batches of", *_BATCHES)
    for name, rates in rows.items():
        print(f"{name}:", *(f"{fps:.1f}" for fps in rates))


if __name__ == "__main__":
    typer.run(main)
