"""The shipped model with default settings, on real footage."""

import csv

from benchmarks.alarms import alarms_in, lookalikes_at_sea


def test_most_real_fires_alarm_and_few_other_clips_do(data):
    index = list(csv.DictReader((data / "clips/index.csv").read_text().splitlines()))
    raised = alarms_in([data / "clips" / row["file"] for row in index])
    alarmed = [row["truth"] for row in index if row["file"] in raised]
    assert alarmed.count("fire") >= 28
    assert alarmed.count("none") <= 2
    assert raised["smoke-print-hall.mp4"][0]["media_time_s"] >= 16


def test_the_most_fire_like_still_scenes_raise_nothing_on_a_moving_ship(data, tmp_path):
    assert alarms_in(lookalikes_at_sea(data / "stills", tmp_path, count=3)) == {}
