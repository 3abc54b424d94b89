"""The torch back end beside Ultralytics' FP16 `predict` at 640 px, host frames in and boxes out.

python -m benchmarks.gpu [--batch 16] [--laps 20]

It needs only torch, timm and ultralytics. Without a GPU both run in FP32 on the CPU.
"""

import argparse
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from benchmarks import peer
from benchmarks.timing import FRAME_WH, INPUT_WH, fps
from monitor.boxes import KINDS
from monitor.engine.batcher import MAX_BATCH
from monitor.engine.engine import Engine, letterbox
from monitor.engine.torch_backend import Torch
from monitor.scaling import resize
from monitor.simulate.deck import DeckScene
from training.graph import DeployedNet, compile_for_torch
from training.weights import SHIPPED, load_weights

_MIN_SCORE = 0.25  # Ultralytics' default


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--batch", type=int, default=MAX_BATCH, help="by default the daemon's largest")
    parser.add_argument("--laps", type=int, default=20)
    options = parser.parse_args()
    scenes = [resize(DeckScene(0, burning, onset_s=0).picture(5), FRAME_WH) for burning in ("fire", None, None, None)]
    pictures, network = [scenes[number % len(scenes)] for number in range(options.batch)], load_weights(SHIPPED)
    with TemporaryDirectory() as name:
        compile_for_torch(network, (folder := Path(name)) / "model.pt")
        backend, theirs = Torch(folder / "model.pt"), peer.load(peer.made("torch", folder, folder, INPUT_WH))

    batch = np.stack([letterbox(picture, INPUT_WH)[0] for picture in pictures])
    with torch.no_grad():
        expected = DeployedNet(network)(torch.from_numpy(batch)).numpy()
    difference = np.abs(backend.run(batch) - expected)
    corners_px = difference[:, :4].max(axis=1)[expected[:, 4:].max(axis=1) > _MIN_SCORE].max()
    print(f"{backend.name}: scores within {difference[:, 4:].max():.4f} of the CPU's, boxes within {corners_px:.2f} px")

    manifest: Any = SimpleNamespace(classes=KINDS, input_sizes_wh=[INPUT_WH])  # the real one needs pydantic
    ours = partial(Engine(manifest, backend).detect, min_score=_MIN_SCORE)
    predict = partial(theirs.predict, imgsz=INPUT_WH[::-1], verbose=False, quantize=16, conf=_MIN_SCORE)
    bgr = [np.ascontiguousarray(picture[..., ::-1]) for picture in pictures]
    for name, detect, frames in (("shipfire", ours, pictures), ("Ultralytics", predict, bgr)):
        alone, batched = (fps(detect, frames, size, options.laps) for size in (1, options.batch))
        print(f"{name}: {1000 / alone:.2f} ms for one frame, {batched:.0f} FPS in batches of {options.batch}")


if __name__ == "__main__":
    main()
