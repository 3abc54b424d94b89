"""The shipped model with default settings, on real footage."""

from itertools import chain, cycle, islice

import pytest

from benchmarks.alarms import held
from benchmarks.replay.studio import Studio
from benchmarks.rig.footage import encode, frames
from monitor.engine.choose import load_engine
from monitor.engine.model_file import DEFAULT_MODEL
from training.evaluation.clips import Clip, judge_clips, play


@pytest.fixture(scope="module")
def engine():
    return load_engine(DEFAULT_MODEL)


@pytest.fixture
def studio(data, tmp_path):
    return Studio(data, tmp_path)


def test_most_real_fires_alarm_and_few_other_clips_do(studio, engine):
    report = judge_clips(play(engine, studio.clips()))
    assert report.caught["fire"][0] >= 30
    assert report.false_alarms <= 1
    assert "smoke-print-hall.mp4" not in report.missed + report.falsely_alarmed


def test_the_most_fire_like_still_scenes_raise_nothing_on_a_moving_ship(studio, engine):
    [(_, clips)] = held(studio, engine, count=3)
    assert [each.alarms_s for each in play(engine, clips)] == [[], [], []]


@pytest.mark.parametrize("name", ["night-street-a", "night-street-b", "vegas"])
def test_lights_do_not_keep_an_old_alarm_alive_to_swallow_the_next_fire(data, tmp_path, engine, name):
    burning = list(islice(frames(data / "clips/fire-toy-house.mp4", (640, 360)), 0, 180, 3))
    lights = list(islice(frames(data / f"clips/none-{name}.mp4", (640, 360)), 0, None, 3))
    video = encode(tmp_path / "twice.mp4", chain(burning, islice(cycle(lights), 600), burning), 10)
    assert len(play(engine, [Clip(video, "fire")])[0].alarms_s) == 2
