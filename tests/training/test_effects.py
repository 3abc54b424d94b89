import random

import numpy as np

from augment.labels import FIRE, as_rows
from training import effects
from training.collage import Piece

NIGHT = np.full((200, 300, 3), 20, np.uint8)


def test_lamps_glare_but_keep_clear_of_boxes():
    random.seed(0)
    piece = Piece(NIGHT, as_rows([(FIRE, 0.2, 0.5, 0.1, 0.2)]))
    lit = [effects.with_lamps(piece) for _ in range(40)]
    assert sum(each.rgb.max() == 255 for each in lit) > 20
    assert max(each.rgb[80:120, 45:75].max() for each in lit) < 128
    assert all(each.rows is piece.rows for each in lit)


def test_overexposure_pales_a_flame_and_leaves_it_the_brightest_thing():
    random.seed(0)
    rgb = NIGHT.copy()
    rgb[90:110, 140:160] = 255, 150, 30
    for _ in range(20):
        pale = effects.overexposed(rgb).astype(int)
        assert np.ptp(pale[100, 150]) < 225
        assert pale[100, 150].mean() > pale[10, 10].mean() + 100


def test_a_close_view_enlarges_part_of_the_picture():
    random.seed(0)
    ramp = np.broadcast_to(np.arange(200, dtype=np.uint8)[:, None, None], NIGHT.shape).copy()
    view = effects.close_view(ramp)
    assert view.shape == ramp.shape
    assert 45 < np.ptp(view) < 125
