from itertools import islice

import cv2
import numpy as np
import pytest

from benchmarks.rig.footage import encode, frames, held_at_sea
from benchmarks.rig.spoiled import HEALTHY, SPOILED, view
from monitor.health.faults import Fault
from monitor.health.picture import PictureHealth, problem_in
from monitor.pictures import read_rgb
from monitor.scan import looks
from monitor.simulate.deck import DeckScene
from monitor.video.decoder import Picture
from monitor.video.schedule import LookSchedule
from monitor.video.source import local_source

DECK = DeckScene().picture(0)
ENCODINGS = {
    "constant quality": {},
    "constant bit rate": {"options": {"b": "1M", "maxrate": "1M", "bufsize": "2M"}},
    "a keyframe every 10 s": {"keyframe_s": 10},
    "h265": {"codec": "libx265"},
}


def changes(pictures, health=None):
    health, found = health or PictureHealth(), []
    for picture in pictures:
        before = health.fault
        health.update(picture)
        if health.fault != before:
            found.append((picture.time_s, health.fault and health.fault.kind))
    return found


def every_2_s(*spells):
    rgbs = [rgb for name, seconds in spells for rgb in view(name, DECK, seconds, 0.5)]
    return [Picture(2 * number, rgb, keyframe=True) for number, rgb in enumerate(rgbs)]


@pytest.mark.parametrize("name", SPOILED)
def test_a_spoiled_view_is_a_fault_within_a_minute_and_clears_with_it(name):
    (raised_s, kind), (cleared_s, after) = changes(every_2_s(("still room", 60), (name, 60), ("still room", 40)))
    assert (kind, after) == (SPOILED[name], None)
    assert 85 <= raised_s <= 110
    assert 120 <= cleared_s <= (160 if name == "frozen" else 130)


@pytest.mark.parametrize("name", HEALTHY)
def test_ordinary_views_are_no_fault(name):
    assert changes(every_2_s((name, 120))) == []


def test_a_passing_shadow_is_no_fault():
    assert changes(every_2_s(("still room", 10), ("covered", 20), ("still room", 60))) == []


def test_a_restored_fault_stands_until_pictures_disprove_it():
    assert changes(every_2_s(("covered", 60)), PictureHealth(Fault("covered", ""))) == []
    assert changes(every_2_s(("still room", 20)), PictureHealth(Fault("covered", ""))) == [(4, None)]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(("name", "expected"), [("frozen", ["frozen"]), ("still room", [])])
def test_compression_neither_hides_a_freeze_nor_freezes_a_still_room(tmp_path, encoding, name, expected):
    video = encode(tmp_path / "view.mp4", view(name, DECK, 60, 10), 10, **ENCODINGS[encoding])
    assert [kind for _, kind in changes(look.picture for look in looks(local_source(video), 2))] == expected


def test_real_views_and_open_seas_are_healthy_until_defocused(data):
    clips = [next(islice(frames(clip), 25, None)) for clip in sorted(data.glob("clips/none-*.mp4"))]
    seas = [next(held_at_sea(read_rgb(path), 1, 1)) for path in sorted((data / "augment/seas").rglob("*.*"))]
    assert len(clips) == 26
    assert len(seas) == 50
    assert [problem_in(rgb) for rgb in clips + seas] == [None] * 76
    defocused = (np.asarray(cv2.GaussianBlur(rgb, (0, 0), max(rgb.shape) / 100)) for rgb in clips)
    assert {problem_in(rgb) for rgb in defocused} <= {"blurred", "covered"}


@pytest.mark.parametrize(
    ("fps", "group", "interval_s"), [(20, 50, 2), (25, 64, 2), (25, 50, 0.5), (25, 60, 1), (5, 1, 0.2)]
)
def test_a_freeze_is_found_however_looks_fall_between_keyframes(fps, group, interval_s):
    schedule = LookSchedule(interval_s)
    due = [n for n in range(45 * fps) if schedule.advance(n / fps, n % group == 0)]
    assert [kind for _, kind in changes(Picture(n / fps, DECK, n % group == 0) for n in due)] == ["frozen"]
