"""Boxes are checked against the finished picture's colours, not against the masks that made them."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from augment.blending.layers import Pose
from augment.blending.plan import Effects, draw_plan
from augment.blending.remover import Remover
from augment.blending.render import render
from augment.blending.settings import Settings
from augment.blending.sources import Sources
from augment.job import Job
from augment.labels import FIRE, SMOKE, corners
from tests.augment import samples

WIDTH, HEIGHT = 320, 240
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=250)

poses = st.builds(
    Pose,
    scale=st.floats(0.4, 2.5),
    angle=st.floats(0, 360),
    flip=st.booleans(),
    flip_vertical=st.booleans(),
    x=st.integers(-120, 280),
    y=st.integers(-120, 200),
)
rectangles = st.builds(
    lambda x, y, width, height: (x, y, x + width, y + height),
    *(st.integers(0, 250), st.integers(0, 200), st.integers(10, 200), st.integers(10, 200)),
)
effects = st.builds(
    Effects,
    seed=st.integers(0, 99),
    daylight=st.just(1.0) | st.floats(0.3, 0.9),
    infrared=st.booleans(),
    haze=st.just(0.0) | st.floats(0, 0.4),
    rain=st.floats(0, 1),
    blur=st.floats(0, 1.5),
    noise=st.floats(0, 50),
    channel_order=st.permutations((0, 1, 2)).map(tuple),
    white_balance=st.booleans(),
    contrast=st.floats(0.7, 3),
    equalise=st.booleans(),
    sharpness=st.floats(0.5, 3),
    h264_qp=st.none() | st.integers(29, 39),
)


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("boxes")
    return Sources(samples.sources(folder), WIDTH, folder, Remover(), Job(1))


def plan_for(sources, pose, effects, **chosen):
    plan = draw_plan(sources, Settings(**samples.PLAIN | {"burning": 1} | chosen), 0, 0)
    return replace(plan, pose=pose, effects=effects)


def extent(mask):
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return np.array([x, y, x + width, y + height])


def inside(inner, outer, slack):
    return (inner[:2] >= outer[:2] - slack).all() and (inner[2:] <= outer[2:] + slack).all()


@seeded
@given(poses, st.none() | rectangles)
def test_boxes_fit_the_pixels_after_scaling_flipping_turning_cropping_and_erasing(sources, pose, erased):
    rgb, rows = render(plan_for(sources, pose, Effects(erase_xyxy=erased)), sources)
    red, green, _ = cv2.split(rgb.astype(np.int16))
    boxes = dict(zip(rows[:, 0], corners(rows, (WIDTH, HEIGHT)).round(), strict=True))
    assert len(boxes) == len(rows)
    for kind, opacity in ((FIRE, (red - green) / 115), (SMOKE, (green - red) / 230)):
        solid = extent(opacity > 0.6)
        if kind in boxes:
            assert (opacity > 0.05).any(), "a box around nothing"
            assert inside(boxes[kind], extent(opacity > 0.05), 1), "a loose box"
            assert not solid.any() or inside(solid, boxes[kind], 1), "pixels outside their box"
        else:
            assert min(solid[2:] - solid[:2]) < 4, "an object without a box"


@settings(seeded, max_examples=60)
@given(st.floats(0, 360), effects)
def test_weather_and_camera_effects_move_neither_boxes_nor_pixels(sources, angle, effects):
    pose = Pose(1, angle, x=40, y=10)
    _, clean_rows = render(plan_for(sources, pose, Effects()), sources)
    rgb, rows = render(plan_for(sources, pose, effects), sources)
    np.testing.assert_array_equal(rows[rows[:, 0] == FIRE], clean_rows[clean_rows[:, 0] == FIRE])
    assert rgb.shape == (HEIGHT, WIDTH, 3)
    x0, y0, x1, y1 = corners(clean_rows, (WIDTH, HEIGHT))[0].round().astype(int)
    behind, _ = render(plan_for(sources, Pose(1, x=-900), effects), sources)
    assert np.percentile(cv2.absdiff(rgb, behind)[y0:y1, x0:x1].max(axis=2), 80) > 10


@settings(seeded, max_examples=60)
@given(st.integers(0, 10**6))
def test_added_flames_and_smoke_are_boxed_where_they_changed_the_picture(sources, index):
    plan = draw_plan(sources, Settings(**samples.PLAIN, burning=0, ignite=1), 0, index)
    plan = replace(plan, plumes=plan.plumes[-1:])
    rgb, rows = render(plan, sources)
    change = cv2.absdiff(rgb, render(replace(plan, plumes=()), sources)[0]).max(axis=2)
    assert rows[:, 0].tolist() == [plan.plumes[0].kind]
    (box,) = corners(rows, (WIDTH, HEIGHT)).round()
    assert inside(box, extent(change > 0), 1)
    assert inside(extent(change > 0.6 * change.max()), box, 2)


def test_a_flame_that_blur_wipes_out_loses_its_box(sources):
    pose = Pose(0.15, x=100, y=150)
    assert FIRE in render(plan_for(sources, pose, Effects()), sources)[1][:, 0]
    assert not len(render(plan_for(sources, pose, Effects(blur=20)), sources)[1])
