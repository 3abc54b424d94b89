"""Each step against the paper's equation, or against Pillow, which the paper used."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import ImageEnhance, ImageFilter

from augment.blending import adjustments, conditions
from augment.blending.horizon import find_horizon
from augment.blending.plan import Effects, draw_plan
from augment.blending.remover import Remover
from augment.blending.render import render
from augment.blending.settings import Settings, Span
from augment.blending.sources import Inputs, Sources
from augment.job import Job
from tests.augment import samples

PICTURE = samples.scene(1, (321, 243))
RGB = np.asarray(PICTURE)


def difference(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second)).mean()


@pytest.fixture
def sources(inputs, tmp_path):
    return Sources(inputs, 320, tmp_path, Remover(), Job(1))


@pytest.mark.parametrize("factor", [0.5, 3])
def test_contrast_and_sharpness_match_pillow(factor):
    assert (
        difference(adjustments.grade(RGB, Effects(contrast=factor)), ImageEnhance.Contrast(PICTURE).enhance(factor))
        < 1.5
    )
    grainy = samples.scene(1, (24, 18)).resize(PICTURE.size, 0)
    expected = ImageEnhance.Sharpness(grainy).enhance(factor)
    assert difference(adjustments.sharpen(np.asarray(grainy), factor), expected) < 0.5 * difference(grainy, expected)


@pytest.mark.parametrize("radius", [3, 8, 20])
def test_blur_matches_pillow(radius):
    middle = np.s_[60:-60, 60:-60]  # the two extend the border differently
    expected = np.asarray(PICTURE.filter(ImageFilter.GaussianBlur(radius)))[middle]
    assert difference(adjustments.blur(RGB, radius)[middle], expected) < 0.2 * difference(RGB[middle], expected)


def test_noise_is_gaussian_and_unrelated_between_rows():
    noise = adjustments.add_noise(np.full((200, 300, 3), 128, np.uint8), 12, np.random.default_rng(0)) - 128.0
    assert (noise.mean(), noise.std()) == pytest.approx((0, 12), abs=0.2)
    assert np.mean(np.abs(noise) > 24.5) == pytest.approx(0.041, abs=0.005)
    assert abs(np.corrcoef(noise[1:].ravel(), noise[:-1].ravel())[0, 1]) < 0.01


def test_white_balance_evens_out_the_channel_means():
    tinted = (RGB * (0.7, 0.5, 0.3)).astype(np.uint8)
    means = adjustments.grade(tinted, Effects(white_balance=True)).mean(axis=(0, 1))
    assert means == pytest.approx([tinted.mean()] * 3, abs=1)


def test_channels_are_scaled_and_reordered():
    graded = adjustments.grade(RGB, Effects(channel_gains=(0.5, 1, 1), channel_order=(2, 0, 1)))
    assert difference(graded, (RGB * (0.5, 1, 1))[..., [2, 0, 1]]) < 0.5


def test_equalising_spreads_a_dull_picture_evenly():
    dull = conditions.monochrome(RGB) // 3 + 80
    assert np.percentile(adjustments.equalise(dull), (10, 50, 90)) == pytest.approx((26, 128, 230), abs=8)


def test_compression_loses_more_at_a_lower_rate_and_keeps_an_odd_size():
    assert 0 < difference(conditions.compress(RGB, 29), RGB) < difference(conditions.compress(RGB, 39), RGB) < 10


def test_each_condition_shows_in_the_picture(sources):
    def made(**chosen):
        plan = draw_plan(sources, Settings(**samples.PLAIN | chosen), 0, 0)
        return render(replace(plan, ship=None), sources)[0]

    clear = made()
    assert made(night=1).mean() < 0.95 * clear.mean()
    assert np.ptp(made(haze=1), axis=2).mean() < 0.9 * np.ptp(clear, axis=2).mean()
    assert made(rain=1)[:100].std(axis=1).mean() > 1 > clear[:100].std(axis=1).mean()
    assert not np.ptp(made(infrared=1), axis=2).any()


def test_flames_stay_bright_at_night(sources):
    rgb, _ = render(draw_plan(sources, Settings(**samples.PLAIN | {"night": 1}, burning=1), 0, 0), sources)
    assert rgb[..., 0].max() == 255


def test_a_ship_darkens_to_match_a_dark_scene(inputs, tmp_path):
    samples.save(tmp_path / "dusk/sea.png", samples.sea().point(lambda level: level // 8))
    dusk = Sources(Inputs(inputs.ships, [tmp_path / "dusk"]), 320, tmp_path, Remover(), Job(1))
    plans = (draw_plan(dusk, Settings(**samples.PLAIN | {"match_light": how}, burning=1), 0, 0) for how in (0, 0.6))
    pictures = [render(plan, dusk)[0] for plan in plans]
    as_cut, matched = (rgb[..., 1][rgb[..., 0] == 0].max() for rgb in pictures)
    assert matched < 0.5 * as_cut


@pytest.mark.parametrize("horizon", [0.25, 0.5, 0.8])
def test_the_horizon_is_found(horizon):
    assert find_horizon(np.asarray(samples.sea(horizon=horizon))) == pytest.approx(horizon, abs=0.03)


def test_by_default_ships_are_upright_whole_and_on_the_water(sources):
    for index in range(200):
        plan = draw_plan(sources, Settings(), 0, index)
        width, height = plan.pose.extent_wh(sources.layer(plan.ship.file))
        assert abs(plan.pose.angle) <= 3
        assert not plan.pose.flip_vertical
        assert 0 <= plan.pose.x <= 321 - width
        assert plan.pose.y >= 0
        assert 120 < plan.pose.y + height <= 240


def test_a_chosen_position_is_the_ships_top_left(sources):
    chosen = Settings(**samples.PLAIN, x=70, y=30, rotation=Span(40, 40), burning=0, scale=Span(0.5, 0.5))
    rgb, _ = render(draw_plan(sources, chosen, 0, 0), sources)
    rows, columns = np.nonzero(rgb[..., 2] < 60)
    assert (columns.min(), rows.min()) == pytest.approx((70, 30), abs=2)
