import numpy as np
import pytest
from PIL import Image, ImageDraw

from augment.blending.canvas import Canvas
from augment.blending.cutout import cut_plumes, cut_ship
from augment.blending.layers import Pose
from augment.blending.remover import Remover
from augment.job import SetupError
from augment.labels import FIRE, SMOKE, as_rows, parse_labels, read_split
from monitor.pictures import open_picture
from tests.augment import samples

ROWS = parse_labels(samples.LABELS, "labels")


@pytest.fixture(scope="module")
def remover(model_dir):
    return Remover(model_dir)


def photograph(burning=True):
    picture = Image.new("RGB", (200, 140), (150, 180, 220))
    picture.paste(ship := samples.ship(burning), mask=ship)
    return picture


def only_the_hull(picture):
    """The worst that background removal does to a burning ship."""
    return np.asarray(samples.ship(burning=False))[..., 3]


def area_of(colour, picture):
    return int((np.abs(np.asarray(picture.convert("RGBA"), int) - (*colour, 255)).max(axis=2) < 60).sum())


def test_flames_and_smoke_that_the_model_drops_are_kept_with_soft_edges():
    layer = cut_ship(photograph(), ROWS, only_the_hull)
    assert [region.kind for region in layer.regions] == [FIRE, SMOKE]
    assert area_of(samples.FLAME, layer.picture()) > 0.9 * area_of(samples.FLAME, samples.ship())
    assert area_of(samples.SOOT, layer.picture()) > 0.5 * area_of(samples.SOOT, samples.ship())
    smoke = layer.regions[SMOKE].mask.pixels
    assert np.abs(np.diff(smoke.astype(int))).max() < 200


def test_the_model_cuts_a_ship_out_and_leaves_no_halo(remover):
    layer = cut_ship(photograph(burning=False), as_rows([]), remover)
    assert area_of(samples.HULL, layer.picture()) > 0.7 * area_of(samples.HULL, samples.ship(burning=False))
    canvas = Canvas(np.zeros((300, 300, 3), np.uint8))
    canvas.paste(layer, Pose(1.2, 20))
    assert np.mean(canvas.rgb > 60) < 0.002  # the hull is black, so anything bright is old sky


def test_an_island_behind_a_ship_is_left_behind():
    def with_island(picture):
        mask = only_the_hull(picture).copy()
        mask[10:50, 40:160] = 200
        return mask

    assert cut_ship(photograph(burning=False), as_rows([]), with_island).size_wh[1] < 45


def test_a_fire_keeps_what_it_stands_on_when_the_model_sees_only_the_fire():
    def only_the_flame(picture):
        return (np.asarray(picture) == samples.FLAME).all(axis=2).astype(np.uint8) * 255

    assert area_of(samples.HULL, cut_ship(photograph(), ROWS[:1], only_the_flame).picture()) > 300


def test_a_blank_picture_holds_no_ship(remover):
    assert cut_ship(Image.new("RGB", (200, 140)), as_rows([]), remover) is None


def test_transparency_needs_no_model_and_hides_what_lies_under_it(tmp_path):
    given = np.array(samples.ship())
    given[..., :3][given[..., 3] == 0] = 255
    canvas = Canvas(np.zeros((300, 300, 3), np.uint8))
    canvas.paste(cut_ship(Image.fromarray(given), ROWS, Remover(tmp_path)), Pose(0.7, 33))
    assert canvas.rgb[..., 2].max() == 0
    assert canvas.labels()[:, 0].tolist() == [FIRE, SMOKE]


def test_a_box_whose_content_was_cut_away_is_dropped(tmp_path):
    given = samples.ship()
    ImageDraw.Draw(given).rectangle((30, 30, 90, 97), (0, 0, 0, 0))
    assert [region.kind for region in cut_ship(given, ROWS, Remover(tmp_path)).regions] == [SMOKE]


def test_a_real_flame_is_lifted_out_without_its_surroundings():
    (flame,) = cut_plumes(photograph(), ROWS[:1])
    assert flame.regions[0].kind == FIRE
    assert flame.rgba[..., 2].mean() < 10


def test_every_box_on_real_burning_vessels_survives_the_cut(data, remover):
    for vessel in read_split(data / "stills", "vessel_fires")[:4]:
        layer = cut_ship(open_picture(vessel.path), vessel.rows, remover)
        assert [region.kind for region in layer.regions] == vessel.rows[:, 0].tolist()


def test_a_missing_or_damaged_model_is_explained(tmp_path):
    with pytest.raises(SetupError, match=f"save https://.*/u2net.onnx as {tmp_path}/u2net.onnx"):
        Remover(tmp_path)(photograph())
    samples.save(tmp_path / "u2net.onnx", "<html>Not found</html>")
    with pytest.raises(SetupError, match=r"u2net\.onnx: not a usable model"):
        Remover(tmp_path)(photograph())
