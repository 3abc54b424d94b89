"""The papers' comparisons: every network's size and speed, and its accuracy after one equal budget."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from statistics import median

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from monitor.engine.choose import wants_gpu
from monitor.engine.onnx_backend import OnnxRuntime
from monitor.errors import ShipfireError
from monitor.tomlfile import unknown_key
from training.evaluation.engines import torch_engine
from training.evaluation.report import Material, evaluate, with_picked_thresholds
from training.graph import DeployedNet, to_onnx
from training.network.model import Architecture, ShipFireNet
from training.recipe import Recipe
from training.trainer import Run, train
from training.weights import load_weights

log = logging.getLogger(__name__)

_MODULES = ("odconv", "ghost", "scconv")
_TIMED_PX, _TIMED_RUNS = 640, 40
_HEADER = "| network | parameters | GFLOPs | FPS | precision | recall | F1 | mAP50 | mAP50-95 |"


@dataclass(frozen=True)
class Variant:
    network: Architecture
    blends: bool = False


def _table_5() -> dict[str, Variant]:
    rows = {}
    for switches in sorted(product((True, False), repeat=3), key=sum):
        name = "+".join(["yolov8n", *(module for module, on in zip(_MODULES, switches, strict=True) if on)])
        odconv, ghost, scconv = switches
        rows["ship-fire-net" if all(switches) else name] = Variant(Architecture("yolov8n", scconv, ghost, odconv))
    return rows


VARIANTS = _table_5()
VARIANTS |= {
    "yolov10n": Variant(replace(VARIANTS["yolov8n"].network, backbone="yolov10n")),
    "mobilenetv4": Variant(Architecture("mobilenetv4")),
}
VARIANTS |= {f"{name}+blends": replace(VARIANTS[name], blends=True) for name in ("yolov8n", "yolov10n", "mobilenetv4")}


def ablate(recipe: Recipe, run: Run, names: Sequence[str], split: str) -> str:
    """Train the named variants, or all; return the table, which takes in every run that `run.out` holds.

    `run.extras` are the blends. A run with them ends after as many batches as one without.
    """
    available = {name: variant for name, variant in VARIANTS.items() if run.extras or not variant.blends}
    for name in names:
        if name not in available:
            raise ShipfireError(
                f"{name} needs --blends" if name in VARIANTS else f"--only: {unknown_key(name, VARIANTS)}"
            )
    lines = [_HEADER, "| --- " * (_HEADER.count("|") - 1) + "|"]
    for name, variant in available.items():
        folder = run.out / name
        own = replace(recipe, network=variant.network, pretrained=variant.network.backbone == "mobilenetv4")
        chosen = name in names or not names or (folder / "checkpoint.pt").exists()
        if chosen:
            log.info("training %s", name)
            train(own, replace(run, out=folder, extras=run.extras if variant.blends else (), epochs_of_train=True))
        figures = _accuracy(folder, run.dataset, recipe.picture_px, split) if chosen else " | ".join(["not run"] * 5)
        lines.append(f"| {name}{' (ImageNet weights)' * own.pretrained} | {{}} | {figures} |")
    costs = {network: _cost(network) for network in dict.fromkeys(each.network for each in available.values())}
    lines[2:] = [line.format(costs[each.network]) for line, each in zip(lines[2:], available.values(), strict=True)]
    return "\n".join(
        [*lines, "", f"Accuracy is on `{split}`, at thresholds picked on `val`; FPS is at {_TIMED_PX} px."]
    )


def _accuracy(folder: Path, dataset: Path, input_px: int, split: str) -> str:
    engine = torch_engine(load_weights(folder / "weights" / "last.safetensors"), input_px, folder.name)
    rows = evaluate(with_picked_thresholds(engine, dataset), Material(dataset, [split], None)).splits[split].rows
    if not rows:
        raise ShipfireError(f"{dataset}: {split} has no boxes to measure accuracy on")
    both = rows[0]
    return " | ".join(f"{value:.3f}" for value in (both.precision, both.recall, both.f1, both.map50, both.map50_95))


def _cost(architecture: Architecture) -> str:
    """FLOPs are counted operator by operator, so that functional convolutions are not missed."""
    network = ShipFireNet(architecture)
    deployed, picture = DeployedNet(network), np.zeros((1, _TIMED_PX, _TIMED_PX, 3), np.uint8)
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        deployed(torch.from_numpy(picture))
    cuda = wants_gpu("auto")
    backend = OnnxRuntime(to_onnx(network, torch.float16 if cuda else torch.float32), cuda)
    times_s = []
    for _ in range(_TIMED_RUNS):
        started_s = time.perf_counter()
        backend.run(picture)
        times_s.append(time.perf_counter() - started_s)
    parameters = sum(each.numel() for each in deployed.parameters())
    return f"{parameters / 1e6:.2f} M | {counter.get_total_flops() / 1e9:.2f} | {1 / median(times_s):.1f}"
