"""The pictures a run learns from: ultralytics' augmentation plus what CCTV does to a picture."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image
from ultralytics.data.dataset import YOLODataset
from ultralytics.utils.instance import Instances

from augment.labels import LabelledPicture
from monitor.errors import ShipfireError
from monitor.pictures import pillow_open
from monitor.simulate.plumes import Flame, Plume, Smoke
from training.recipe import Recipe


class FireDataset(YOLODataset):
    """Reads labels itself: ultralytics' reader writes caches and repairs into the dataset's folder."""

    def __init__(self, pictures: Sequence[LabelledPicture], training: bool, recipe: Recipe, **options: Any) -> None:
        self._pictures = pictures
        self._recipe = recipe
        without_fire = sum(not len(picture.rows) for picture in self._pictures)
        self._simulate_chance = recipe.simulated_share * len(self._pictures) / max(without_fire, 1)
        super().__init__(img_path="", augment=training, rect=not training, **options)

    def get_img_files(self, img_path: str | list[str]) -> list[str]:
        return [str(picture.path) for picture in self._pictures]

    def get_labels(self) -> list[dict[str, Any]]:
        return [
            {
                "im_file": str(picture.path),
                "shape": _shape_hw(picture.path),
                "cls": picture.rows[:, :1],
                "bboxes": picture.rows[:, 1:],
                "normalized": True,
                "bbox_format": "xywh",
            }
            for picture in self._pictures
        ]

    def get_image_and_label(self, index: int) -> dict[str, Any]:
        sample: dict[str, Any] = super().get_image_and_label(index)
        if not self.augment:
            return sample
        if not len(sample["cls"]) and random.random() < self._simulate_chance:
            _add_simulated(sample)
        if random.random() < self._recipe.monochrome_share:
            sample["img"] = cv2.cvtColor(cv2.cvtColor(sample["img"], cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        if random.random() < self._recipe.degraded_share:
            blurred = cv2.GaussianBlur(sample["img"], (0, 0), random.uniform(0.3, 1.2))
            _, jpeg = cv2.imencode(".jpg", blurred, [cv2.IMWRITE_JPEG_QUALITY, random.randint(25, 80)])
            sample["img"] = cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
        return sample


def _shape_hw(path: Path) -> tuple[int, int]:
    try:
        with pillow_open(path) as picture:
            return picture.height, picture.width
    except (OSError, Image.DecompressionBombError) as error:
        raise ShipfireError(f"{path}: not a readable picture ({error})") from None


def _add_simulated(sample: dict[str, Any]) -> None:
    """Draw a flame, smoke or both on a picture that has neither, and label them."""
    rgb = sample["img"][..., ::-1].copy()
    height, width = rgb.shape[:2]
    base_x, base_y = random.uniform(0.15, 0.85) * width, random.uniform(0.5, 1) * height
    flame: tuple[int, Plume, float] = (0, Flame(random.getrandbits(32)), random.uniform(0.08, 0.45))
    smoke: tuple[int, Plume, float] = (
        1,
        Smoke(random.getrandbits(32), random.uniform(25, 215)),
        random.uniform(0.3, 0.8),
    )
    kinds, boxes = [], []
    for kind, plume, share in random.choice([[flame], [smoke], [smoke, flame]]):
        tall = share * height
        half = tall * random.uniform(0.3, 0.55)
        place = (int(base_x - half), int(base_y - tall), int(base_x + half) + 1, int(base_y) + 1)
        if box := plume.draw(rgb, place, random.uniform(0, 100), random.uniform(0.75, 1)):
            kinds.append(kind)
            boxes.append(box)
    sample["img"] = rgb[..., ::-1].copy()
    sample["cls"] = np.array(kinds, np.float32).reshape(-1, 1)
    xyxy = np.array(boxes, np.float32).reshape(-1, 4)
    sample["instances"] = Instances(xyxy, sample["instances"].segments, bbox_format="xyxy", normalized=False)
