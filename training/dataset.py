"""The pictures a run learns from, as an ultralytics dataset."""

import random
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from PIL import Image
from ultralytics.data.dataset import YOLODataset

from augment.labels import LabelledPicture, Rows
from monitor.boxes import Rgb
from monitor.errors import ShipfireError
from monitor.pictures import pillow_open, read_rgb
from monitor.scaling import fit
from training import effects
from training.collage import Piece, collage
from training.recipe import Recipe

_MEMORY_SHARE = 0.25  # of what is free, for decoded pictures
_COLLAGE_SOURCE_SCALE = 1.5  # a wide picture that fills a square is this much longer than its side


class FireDataset(YOLODataset):
    """Reads labels itself: ultralytics' reader writes caches and repairs into the dataset's folder."""

    def __init__(self, pictures: Sequence[LabelledPicture], training: bool, **options: Any) -> None:
        self._pictures = pictures
        super().__init__(img_path="", augment=training, rect=not training, **options)

    def get_img_files(self, img_path: str | list[str]) -> list[str]:
        return [str(picture.path) for picture in self._pictures]

    def get_labels(self) -> list[dict[str, Any]]:
        return [{**_label(picture.path, picture.rows), "shape": _shape_hw(picture.path)} for picture in self._pictures]


class TrainingSet(FireDataset):
    """Each sample says in `smoke_labelled` whether all the smoke in it is boxed."""

    def __init__(self, pictures: Sequence[LabelledPicture], recipe: Recipe, **options: Any) -> None:
        super().__init__(pictures, True, **options)
        self._recipe = recipe
        without_fire = sum(not len(picture.rows) for picture in pictures)
        self._simulate_chance = recipe.simulated_share * len(pictures) / max(without_fire, 1)
        self._alike = {
            labelled: [index for index, picture in enumerate(pictures) if picture.smoke_labelled == labelled]
            for labelled in (False, True)
        }
        self._side_px = round(recipe.picture_px * (_COLLAGE_SOURCE_SCALE if recipe.collage_share else 1))
        room = psutil.virtual_memory().available * _MEMORY_SHARE / (options["hyp"].workers + 1)
        self._read = lru_cache(int(room / (3 * self._side_px**2)))(self._read_scaled)

    def __getitem__(self, index: int) -> dict[str, Any]:
        labelled = self._pictures[index].smoke_labelled
        self.buffer = self._alike[labelled]  # where a mosaic or a collage finds its other three
        return {**super().__getitem__(index), "smoke_labelled": labelled}

    def get_image_and_label(self, index: int) -> dict[str, Any]:
        piece = self._piece(index)
        if self._recipe.collage_share:
            others = random.choices(self.buffer, k=3) if random.random() < self._recipe.collage_share else []
            piece = collage([piece, *map(self._piece, others)], self._recipe.picture_px)
        shape = piece.rgb.shape[:2]
        sample = _label(self._pictures[index].path, piece.rows.copy())
        sample.update(img=np.ascontiguousarray(piece.rgb[..., ::-1]), ori_shape=shape, resized_shape=shape)
        return dict(self.update_labels_info(sample))

    def _piece(self, index: int) -> Piece:
        rgb, rows = self._read(index), self._pictures[index].rows
        if not len(rows) and random.random() < self._recipe.close_view_share:
            rgb = effects.close_view(rgb)
        if not len(rows) and random.random() < self._simulate_chance:
            rgb, rows = effects.set_alight(rgb)
        if random.random() < self._recipe.lamp_share:
            rgb, rows = effects.with_lamps(Piece(rgb, rows))
        for share, effect in (
            (self._recipe.low_light_share, effects.low_light),
            (self._recipe.overexposed_share, effects.overexposed),
            (self._recipe.monochrome_share, effects.monochrome),
            (self._recipe.degraded_share, effects.degraded),
        ):
            if random.random() < share:
                rgb = effect(rgb)
        return Piece(rgb, rows)

    def _read_scaled(self, index: int) -> Rgb:
        return fit(read_rgb(self._pictures[index].path), self._side_px)


def _label(path: Path, rows: Rows) -> dict[str, Any]:
    return {"im_file": str(path), "cls": rows[:, :1], "bboxes": rows[:, 1:], "normalized": True, "bbox_format": "xywh"}


def _shape_hw(path: Path) -> tuple[int, int]:
    try:
        with pillow_open(path) as picture:
            return picture.height, picture.width
    except (OSError, Image.DecompressionBombError) as error:
        raise ShipfireError(f"{path}: not a readable picture ({error})") from None
