"""A resumable, time-budgeted training run on ultralytics' detection trainer."""

import math
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from ultralytics.models.yolo.detect import DetectionTrainer
from ultralytics.utils.torch_utils import init_seeds

from augment.labels import read_split
from monitor.errors import ShipfireError
from training.cores import FreeCores
from training.dataset import FireDataset
from training.network.model import CLASS_NAMES, ShipFireNet
from training.network.odconv import ODConv
from training.precision import speed_up_on_cpu
from training.recipe import Recipe
from training.weights import load_weights, save_weights

_CHECKPOINT_FORMAT = "shipfire-checkpoint/1"
# Shares of the whole run.
_WARM_UP = 0.02
_ANNEALING = 0.1
_MOSAIC_UNTIL = 0.88
_FINAL_RATE = 0.02


@dataclass(frozen=True)
class Run:
    """Where a run lives and how long it may take."""

    dataset: Path
    out: Path
    extras: tuple[Path, ...] = ()  # flat datasets, such as blends, that join `train`
    minutes: float | None = None  # for the whole run; a resumption keeps the last budget given
    pause_after_minutes: float = math.inf  # for this call alone
    start_from: Path | None = None
    device: str = ""


class FireTrainer(DetectionTrainer):
    """Every schedule follows `progress`, so a run cut to a time budget still ends cooled down.

    Checkpoints hold tensors only. ultralytics' own pickle the network's classes, need polars, and
    forget the time already spent.
    """

    # The base class declares these as they are before it sets them up.
    model: Any
    ema: Any
    optimizer: Any
    loss: Any
    best_fitness: Any

    def __init__(self, recipe: Recipe, run: Run) -> None:
        self._recipe, self._run = recipe, run
        self._checkpoint_path = run.out / "checkpoint.pt"
        self._saved = self._read_checkpoint()
        self.progress: float = self._saved.get("progress", 0.0)
        self._budget_s: float = run.minutes * 60 if run.minutes else self._saved.get("budget_s", math.inf)
        self._mosaic_open = True
        super().__init__(overrides=self._ultralytics_settings())
        if self.device.type == "cpu":
            cores = FreeCores()
            self.add_callback("on_train_batch_end", lambda _: cores.adapt())
        self.add_callback("on_train_batch_start", FireTrainer._follow_schedule)
        self.add_callback("on_train_batch_end", FireTrainer._advance)

    def _ultralytics_settings(self) -> dict[str, Any]:
        recipe = self._recipe
        return {
            "model": "ship-fire-net",
            "data": str(self._run.dataset),
            "save_dir": str(self._run.out),
            "device": self._run.device,
            "resume": bool(self._saved),
            "epochs": recipe.epochs + self._saved.get("pauses", 0),  # a pause ends an epoch early
            "batch": recipe.batch,
            "nbs": recipe.batch,
            "imgsz": recipe.picture_px,
            "optimizer": recipe.optimizer,
            "lr0": recipe.learning_rate,
            "momentum": 0.937 if recipe.optimizer == "SGD" else 0.9,
            "weight_decay": recipe.weight_decay,
            "freeze": recipe.frozen_layers,
            "scale": recipe.zoom,
            "degrees": recipe.rotation_deg,
            "seed": recipe.seed,
            "warmup_epochs": 0,
            "close_mosaic": 0,
            "patience": 0,
            "deterministic": False,
            "plots": False,  # they download a font
            "amp": "bf16" if torch.cuda.is_available() else False,  # the FP16 check downloads a model
        }

    def _read_checkpoint(self) -> dict[str, Any]:
        if not self._checkpoint_path.exists():
            return {}
        saved: dict[str, Any] = torch.load(self._checkpoint_path, "cpu", weights_only=True)
        if saved.get("format") != _CHECKPOINT_FORMAT or saved["recipe"] != asdict(self._recipe):
            raise ShipfireError(f"{self._run.out} holds a run of another recipe; choose another --out")
        return saved

    def check_resume(self, overrides: dict[str, Any]) -> None:
        self.resume = bool(self._saved)

    def get_dataset(self) -> dict[str, Any]:
        names = dict(enumerate(CLASS_NAMES))
        return {"train": "train", "val": "val", "names": names, "nc": len(names), "channels": 3}

    def build_dataset(self, img_path: str, mode: str = "train", batch: int | None = None) -> FireDataset:
        # A new seed for each resumption, or it would replay the first epoch's pictures.
        init_seeds(self._recipe.seed + 1 + self._saved.get("batches", 0))
        options = {"imgsz": self.args.imgsz, "batch_size": batch, "hyp": self.args, "data": self.data}
        pictures = read_split(self._run.dataset, mode)
        if mode == "train":
            pictures += [picture for extra in self._run.extras for picture in read_split(extra, "")]
        return FireDataset(pictures, mode == "train", self._recipe, **options)

    def setup_model(self) -> None:
        if self._run.start_from and not self._saved:
            network = load_weights(self._run.start_from)
            if network.architecture != self._recipe.network:
                raise ShipfireError(f"{self._run.start_from} is {network.architecture}, not the recipe's network")
        else:
            network = ShipFireNet(self._recipe.network, pretrained=self._recipe.pretrained and not self._saved)
        if self.device.type == "cpu":
            speed_up_on_cpu(network)
        self.model = network.to(memory_format=torch.channels_last)

    def resume_training(self, ckpt: object) -> None:
        if saved := self._saved:
            self.model.load_state_dict(saved["model"])
            self.ema.ema.load_state_dict(saved["average"])
            self.optimizer.load_state_dict(saved["optimizer"])
            self.start_epoch, self.best_fitness = saved["epoch"] + 1, saved["best_fitness"]
        self._batches: int = self._saved.get("batches", 0)
        self.ema.updates = self._batches
        self._started_s = time.monotonic()

    def preprocess_batch(self, batch: dict[str, Any]) -> dict[str, Any]:
        batch["img"] = batch["img"].contiguous(memory_format=torch.channels_last)
        return dict(super().preprocess_batch(batch))

    def _spent_s(self) -> float:
        return float(self._saved.get("spent_s", 0.0)) + time.monotonic() - self._started_s

    def _follow_schedule(self) -> None:
        rate = min(1, 0.01 + self.progress / _WARM_UP) * (1 - (1 - _FINAL_RATE) * self.progress)
        for group in self.optimizer.param_groups:
            group["lr"] = self._recipe.learning_rate * rate
        for module in self.model.modules():
            if isinstance(module, ODConv) and not self._run.start_from:
                module.anneal(self.progress / _ANNEALING)
        if self._mosaic_open and self.progress > _MOSAIC_UNTIL:
            self._mosaic_open = False
            self._close_dataloader_mosaic()  # type: ignore[no-untyped-call]
            if self.train_loader.num_workers:
                self.train_loader.reset()  # workers hold their own copy of the dataset

    def _advance(self) -> None:
        self._batches += 1
        by_batches = self._batches / (self._recipe.epochs * len(self.train_loader))
        self.progress = min(1.0, max(by_batches, self._spent_s() / self._budget_s))
        paused = time.monotonic() - self._started_s > self._run.pause_after_minutes * 60
        self.stop = self.progress >= 1 or paused

    def _handle_nan_recovery(self, epoch: int) -> bool:
        if not self.loss.isfinite():
            raise ShipfireError("training diverged; lower learning_rate in the recipe")
        return False

    def save_model(self) -> bool:
        save_weights(self.ema.ema, self.wdir / "last.safetensors")
        if self.fitness == self.best_fitness:
            save_weights(self.ema.ema, self.wdir / "best.safetensors")
        partial = self._checkpoint_path.with_suffix(".partial")
        state = {
            "format": _CHECKPOINT_FORMAT,
            "recipe": asdict(self._recipe),
            "model": self.model.state_dict(),
            "average": self.ema.ema.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "epoch": self.epoch,
            "pauses": self._saved.get("pauses", 0) + (self.stop and self.progress < 1),
            "batches": self._batches,
            "spent_s": self._spent_s(),
            "budget_s": self._budget_s,
            "progress": self.progress,
            "best_fitness": float(self.best_fitness),
        }
        torch.save(state, partial)
        partial.replace(self._checkpoint_path)
        return True

    def final_eval(self) -> None:
        """Nothing to add: every epoch, the last included, has been validated."""


def train(recipe: Recipe, run: Run) -> float:
    """Start or resume the run; return the share of it that is done."""
    trainer = FireTrainer(recipe, run)
    if trainer.progress < 1:
        trainer.train()  # type: ignore[no-untyped-call]
    return trainer.progress
