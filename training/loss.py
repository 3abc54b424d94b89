"""YOLOv8's loss, blind to smoke where it was not labelled, and drawn towards a teacher where there is one."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from ultralytics.utils.loss import v8DetectionLoss

from augment.labels import SMOKE

# Against the labels' loss, which is about 5 late in a run.
_FEATURE_GAIN = 6.0
_SCORE_GAIN = 1.0
_BOX_GAIN = 1.5


class FireLoss(v8DetectionLoss):
    def loss(self, preds: dict[str, Any], batch: dict[str, Any]) -> tuple[Tensor, dict[str, Tensor]]:
        pictures = len(preds["scores"])
        self.class_weights = torch.ones(pictures, 1, self.nc, device=self.device)
        self.class_weights[:, 0, SMOKE] = torch.tensor(batch.get("smoke_labelled", True), device=self.device)
        total, items = super().loss(preds, batch)
        if "teacher" in batch:
            total = torch.cat([total, self._from_teacher(preds, batch["teacher"])[None] * pictures])
        return total, items

    def _from_teacher(self, student: dict[str, Any], teacher: dict[str, Any]) -> Tensor:
        """Every network here has the same neck, so the student copies its features as well as its answers."""
        features = torch.stack(
            [
                functional.mse_loss(ours.float(), theirs.float()) / theirs.float().var()
                for ours, theirs in zip(student["feats"], teacher["feats"], strict=True)
            ]
        ).mean()
        scores = teacher["scores"].float().sigmoid()
        weights = scores.amax(1)
        bins = (len(scores), 4, self.reg_max, -1)
        edges = functional.cross_entropy(
            student["boxes"].float().reshape(bins).transpose(1, 2),
            teacher["boxes"].float().reshape(bins).transpose(1, 2).softmax(1),
            reduction="none",
        ).mean(1)
        answers = _SCORE_GAIN * self.bce(student["scores"].float(), scores).sum() + _BOX_GAIN * (edges * weights).sum()
        return _FEATURE_GAIN * features + torch.as_tensor(answers / weights.sum().clamp(min=1))
