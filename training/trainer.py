"""A resumable, time-budgeted training run on ultralytics' detection trainer."""

import math
import os
import time
from dataclasses import asdict, dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from ultralytics.models.yolo.detect import DetectionTrainer
from ultralytics.utils import LOGGER, RANK
from ultralytics.utils.torch_utils import init_seeds, unwrap_model

from augment.labels import read_split
from monitor.errors import ShipfireError
from training.cores import FreeCores
from training.dataset import FireDataset, TrainingSet
from training.muon import Muon
from training.network.model import CLASS_NAMES, ShipFireNet
from training.network.odconv import ODConv
from training.precision import speed_up_on_cpu
from training.recipe import Recipe
from training.weights import SHIPPED, load_weights, save_weights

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
    teacher: Path | None = None  # trained weights whose answers are learnt beside the labels
    epochs_of_train: bool = False  # the extras do not lengthen the run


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
        self._taught = [len(run.extras), run.teacher is not None]  # not their paths, so that a run can be moved
        self._saved = self._read_checkpoint()
        self.progress: float = self._saved.get("progress", 0.0)
        self._budget_s: float = run.minutes * 60 if run.minutes else self._saved.get("budget_s", math.inf)
        self._mosaic_open = not recipe.collage_share
        self._start_from = run.start_from or (SHIPPED if recipe.from_shipped else None)
        self._teacher = load_weights(run.teacher).eval() if run.teacher else None
        if self._teacher and "yolov10n" in (self._teacher.architecture.backbone, recipe.network.backbone):
            raise ShipfireError("distilling needs Ship-Fire Net's neck on both sides, which yolov10n lacks")
        if "," in run.device and RANK == -1:
            raise ShipfireError("several GPUs take `torchrun --nproc-per-node N -m training train ... --device 0,1`")
        super().__init__(overrides=self._ultralytics_settings())
        if RANK != -1:  # one of several processes that torchrun started
            self.world_size = int(os.environ["WORLD_SIZE"])
        elif self.device.type == "cpu":
            cores = FreeCores()
            self.add_callback("on_train_batch_end", lambda _: cores.adapt())
        self.add_callback("on_train_batch_start", FireTrainer._follow_schedule)
        self.add_callback("on_train_batch_end", FireTrainer._advance)
        self.add_callback("on_model_save", FireTrainer._report_progress)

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
            **({"mosaic": 0.0, "translate": 0.03} if recipe.collage_share else {}),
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
        if saved.get("format") != _CHECKPOINT_FORMAT or asdict(Recipe()) | saved["recipe"] != asdict(self._recipe):
            raise ShipfireError(f"{self._run.out} holds a run of another recipe; choose another --out")
        if saved.get("taught", self._taught) != self._taught:
            raise ShipfireError(f"{self._run.out} holds a run with other --extra or --teacher options; repeat them")
        return saved

    def check_resume(self, overrides: dict[str, Any]) -> None:
        self.resume = bool(self._saved)

    def get_dataset(self) -> dict[str, Any]:
        names = dict(enumerate(CLASS_NAMES))
        return {"train": "train", "val": "val", "names": names, "nc": len(names), "channels": 3}

    def build_dataset(self, img_path: str, mode: str = "train", batch: int | None = None) -> FireDataset:
        # A new seed for each resumption, or it would replay the first epoch's pictures.
        init_seeds(self._recipe.seed + 1 + self._saved.get("batches", 0) + max(RANK, 0) * 10**6)
        options = {"imgsz": self.args.imgsz, "batch_size": batch, "hyp": self.args, "data": self.data}
        pictures = read_split(self._run.dataset, mode)
        if mode != "train":
            return FireDataset(pictures, False, **options)
        if not any(len(picture.rows) for picture in pictures):
            raise ShipfireError(
                f"{self._run.dataset}: train has no fire or smoke, so the network would learn to see none"
            )
        extras = [picture for extra in self._run.extras for picture in read_split(extra, "")]
        extras *= max(math.ceil(self._recipe.least_extra_share * len(pictures) / max(len(extras), 1)), 1)
        self._counted_share = len(pictures) / len(pictures + extras) if self._run.epochs_of_train else 1
        return TrainingSet(pictures + extras, self._recipe, **options)

    def build_optimizer(self, model: Any, name: str = "auto", *arguments: Any, **options: Any) -> Any:
        if name == "Muon":
            return Muon(model, self._recipe.learning_rate, self._recipe.weight_decay)
        return super().build_optimizer(model, name, *arguments, **options)  # type: ignore[no-untyped-call]

    def setup_model(self) -> None:
        if self._start_from and not self._saved:
            network = load_weights(self._start_from)
            if network.architecture != self._recipe.network:
                raise ShipfireError(f"{self._start_from} is {network.architecture}, not the recipe's network")
        else:
            network = ShipFireNet(self._recipe.network, pretrained=self._recipe.pretrained and not self._saved)
            if self._teacher:
                network.copy_neck_and_head(self._teacher)
        if self.device.type == "cpu":
            speed_up_on_cpu(network)
        if self._teacher:
            self._teacher.to(self.device).to(memory_format=torch.channels_last)
        self.model = network.to(memory_format=torch.channels_last)

    def resume_training(self, ckpt: object) -> None:
        if saved := self._saved:
            unwrap_model(self.model).load_state_dict(saved["model"])
            self.ema.ema.load_state_dict(saved["average"])
            self.optimizer.load_state_dict(saved["optimizer"])
            self.start_epoch, self.best_fitness = saved["epoch"] + 1, saved["best_fitness"]
        self._batches: int = self._saved.get("batches", 0)
        self.ema.updates = self._batches
        self._started_s = time.monotonic()

    def preprocess_batch(self, batch: dict[str, Any]) -> dict[str, Any]:
        batch["img"] = batch["img"].contiguous(memory_format=torch.channels_last)
        batch = dict(super().preprocess_batch(batch))
        if self._teacher:
            with torch.no_grad():
                batch["teacher"] = self._teacher(batch["img"])[1]
        return batch

    def _spent_s(self) -> float:
        return float(self._saved.get("spent_s", 0.0)) + time.monotonic() - self._started_s

    def _follow_schedule(self) -> None:
        rate = min(1, 0.01 + self.progress / _WARM_UP) * (1 - (1 - _FINAL_RATE) * self.progress)
        for group in self.optimizer.param_groups:
            group["lr"] = self._recipe.learning_rate * rate
        for module in self.model.modules():
            if isinstance(module, ODConv) and not (self._start_from or self._teacher):
                module.anneal(self.progress / _ANNEALING)
        if self._mosaic_open and self.progress > _MOSAIC_UNTIL:
            self._mosaic_open = False
            self._close_dataloader_mosaic()  # type: ignore[no-untyped-call]
            if self.train_loader.num_workers:
                self.train_loader.reset()  # workers hold their own copy of the dataset

    def _advance(self) -> None:
        self._batches += 1
        by_batches = self._batches / math.ceil(self._recipe.epochs * len(self.train_loader) * self._counted_share)
        self.progress = min(1.0, max(by_batches, self._spent_s() / self._budget_s))
        paused = time.monotonic() - self._started_s > self._run.pause_after_minutes * 60
        if RANK != -1:  # each process has its own clock, and all must stop at one batch
            agreed: list[Any] = [self.progress, paused]
            torch.distributed.broadcast_object_list(agreed, 0)
            self.progress, paused = agreed
        self.stop = self.progress >= 1 or paused

    def _report_progress(self) -> None:
        left = timedelta(seconds=round(self._spent_s() * (1 / self.progress - 1)))
        LOGGER.info(f"{self.progress:.0%} of the run done, {left} left")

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
            "taught": self._taught,
            "model": unwrap_model(self.model).state_dict(),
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
