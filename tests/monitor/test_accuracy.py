"""The shipped model with default settings, on real footage."""

import csv
from itertools import chain, cycle, islice

import pytest

from benchmarks.alarms import alarms_in, lookalikes_at_sea
from benchmarks.rig.footage import encode, frames


def test_most_real_fires_alarm_and_few_other_clips_do(data):
    index = list(csv.DictReader((data / "clips/index.csv").read_text().splitlines()))
    raised = alarms_in([data / "clips" / row["file"] for row in index])
    alarmed = [row["truth"] for row in index if row["file"] in raised]
    assert alarmed.count("fire") >= 28
    assert alarmed.count("none") <= 2
    assert raised["smoke-print-hall.mp4"][0]["media_time_s"] >= 16


def test_the_most_fire_like_still_scenes_raise_nothing_on_a_moving_ship(data, tmp_path):
    assert alarms_in(lookalikes_at_sea(data / "stills", tmp_path, count=3)) == {}


@pytest.mark.parametrize("name", ["night-street-a", "night-street-b", "vegas"])
def test_lights_do_not_keep_an_old_alarm_alive_to_swallow_the_next_fire(data, tmp_path, name):
    burning = list(islice(frames(data / "clips/fire-toy-house.mp4", (640, 360)), 0, 180, 3))
    lights = list(islice(frames(data / f"clips/none-{name}.mp4", (640, 360)), 0, None, 3))
    video = encode(tmp_path / "twice.mp4", chain(burning, islice(cycle(lights), 600), burning), 10)
    assert len(alarms_in([video])["twice.mp4"]) == 2
