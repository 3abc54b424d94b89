"""What the network is shown, and what it is told about it."""

import random

import numpy as np
import pytest
import torch
from ultralytics.cfg import get_cfg

from augment.labels import as_rows, corners, read_split
from training.collage import Piece, collage
from training.dataset import TrainingSet
from training.network.model import Architecture, ShipFireNet
from training.recipe import Recipe


@pytest.mark.parametrize("pieces", [1, 4])
def test_a_collage_has_no_padding_and_its_boxes_lie_on_their_objects(pieces):
    random.seed(0)
    rgb = np.full((200, 300, 3), 40, np.uint8)
    rgb[60:140, 120:210] = 250
    for _ in range(30):
        made = collage([Piece(rgb, as_rows([[0, 0.55, 0.5, 0.3, 0.4]]))] * pieces, 160)
        boxed = np.zeros((160, 160), bool)
        for x0, y0, x1, y1 in corners(made.rows, (160, 160)).round().astype(int):
            boxed[y0:y1, x0:x1] = True
        assert made.rgb.min() == 40
        assert (boxed != (made.rgb[..., 0] > 145)).mean() < 0.04


@pytest.mark.parametrize("collage_share", [0, 1])
def test_pictures_without_smoke_labels_are_mixed_only_with_each_other(dataset, collage_share):
    pictures, settings = read_split(dataset, "train"), get_cfg(overrides={"mosaic": 1 - collage_share})
    assert [each.path.stem for each in pictures if not each.smoke_labelled] == ["1"]
    recipe = Recipe(picture_px=64, collage_share=collage_share)
    samples = TrainingSet(pictures, recipe, imgsz=64, hyp=settings, data={"channels": 3, "names": {0: "a", 1: "b"}})
    read, used = samples._read, []
    samples._read = lambda index: (used.append(pictures[index].smoke_labelled), read(index))[1]
    for index, picture in enumerate(pictures):
        used.clear()
        assert [samples[index]["smoke_labelled"], *used] == [picture.smoke_labelled] * 5


def test_a_picture_without_smoke_labels_teaches_nothing_about_smoke():
    network = ShipFireNet(Architecture())
    network.args = get_cfg()
    guesses = network(torch.rand(2, 3, 64, 64))
    guesses["scores"].retain_grad()
    nothing = {"batch_idx": torch.zeros(0), "cls": torch.zeros(0, 1), "bboxes": torch.zeros(0, 4)}
    network.loss({**nothing, "smoke_labelled": (True, False)}, guesses)[0].sum().backward()
    taught = guesses["scores"].grad.abs().sum(dim=2) > 0
    assert taught.tolist() == [[True, True], [True, False]]
