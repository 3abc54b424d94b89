"""Confirmation on drawn scenes, with a stand-in for the network that fires on anything it is told to."""

from itertools import count

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.rig.footage import held_at_sea
from monitor.boxes import KINDS, Box, Detection
from monitor.config import Judgement, Mask
from monitor.confirm.change import changed_share, cut_patch
from monitor.confirm.close_look import Evidence, examine
from monitor.confirm.obscuration import ObscurationWatch
from monitor.confirm.tracks import Tracker
from monitor.confirm.tuning import Tuning
from monitor.confirm.watcher import Watcher
from monitor.engine.model_file import Thresholds
from monitor.simulate.deck import DeckScene
from monitor.simulate.plumes import Flame
from monitor.video.decoder import Picture
from monitor.video.looks import Look

FPS = 3
THRESHOLDS = dict.fromkeys(KINDS, Thresholds(candidate=0.1, detection=0.25))
DECK = DeckScene().picture(0)


def warm_things(pictures):
    """Every bright orange or yellow blob is fire to it."""
    found = []
    for rgb in pictures:
        warm = (rgb[..., 0] > 150) & (rgb[..., 0] - rgb[..., 2].astype(int) > 70)
        blobs = cv2.connectedComponentsWithStats(cv2.dilate(warm.astype(np.uint8), np.ones((9, 9))))[2][1:]
        height, width = warm.shape
        boxes = [
            Box(x / width, y / height, (x + w) / width, (y + h) / height) for x, y, w, h, area in blobs if area > 300
        ]
        found.append([Detection("fire", 0.7, box) for box in boxes])
    return found


def watch(rgbs, detect=warm_things, every=2 * FPS, tuning=None):
    """The times and findings that would raise an alarm, the number of close looks, and the watcher."""
    watcher, pictures = (
        Watcher(detect, THRESHOLDS, tuning or Tuning()),
        [Picture(n / FPS, rgb) for n, rgb in enumerate(rgbs)],
    )
    raised, close_looks = [], 0
    for number in range(0, len(pictures), every):
        history = pictures[max(0, number - 2 * FPS) : number]
        observation, suspicion = watcher.glance(Look(pictures[number], history.copy))
        close_looks += bool(suspicion)
        for each in [observation, *(watcher.look_closer(suspicion) if suspicion else [])]:
            raised += [(each.time_s, finding) for finding in each.findings if finding.confirmed or finding.cut_short]
    return raised, close_looks, watcher


def with_lamp(rgb, radius_px=16):
    return cv2.circle(rgb.copy(), (200, 250), radius_px, (255, 190, 40), cv2.FILLED)


def test_a_lamp_on_a_rolling_ship_raises_nothing_and_is_soon_left_alone():
    raised, close_looks, _ = watch(held_at_sea(with_lamp(DECK), 40, FPS))
    assert raised == []
    assert close_looks <= 5


@pytest.mark.parametrize("every", [2 * FPS, 1])
def test_a_flame_beside_a_lamp_is_confirmed_in_seconds(every):
    scene = DeckScene(0, "fire", onset_s=10)
    raised, close_looks, _ = watch((with_lamp(scene.picture(n / FPS)) for n in range(20 * FPS)), every=every)
    assert 10 < raised[0][0] <= 16
    assert all(finding.box.x0 > 0.36 for _, finding in raised)
    assert close_looks <= 8


def examined(rgbs, seen_in):
    """The evidence on the last picture's warm thing, and how many of the pictures before it were decoded."""
    pictures, calls = [Picture(0.32 * n, rgb) for n, rgb in enumerate(rgbs)], count()
    history, [[candidate]] = iter(pictures[:-1]), warm_things(rgbs[-1:])

    def detect(crops):
        return [found if next(calls) in seen_in else [] for found in warm_things(crops)]

    return examine([candidate], history, pictures[-1], detect)[0], len(pictures) - 1 - len(list(history))


FLICKERING = [DeckScene(0, "fire", 0).picture(6 + 0.32 * n) for n in range(7)]


def test_a_close_look_ends_once_its_candidate_has_been_missed_too_often():
    evidence, decoded = examined(FLICKERING, [3])
    assert (decoded, evidence.presence, evidence.newcomer) == (3, 0.25, True)


@pytest.mark.parametrize(("radius_px", "pictures"), [(16, 3), (9, 5)])
def test_a_close_look_soon_leaves_a_lamp_but_gives_a_small_one_longer(radius_px, pictures):
    evidence, decoded = examined([with_lamp(DECK, radius_px)] * 7, range(7))
    assert (decoded, evidence.presence, evidence.change) == (pictures, 1, 0)


def test_a_close_look_stays_with_a_flame_that_the_first_two_pictures_miss():
    evidence, decoded = examined(FLICKERING, range(2, 7))
    assert (decoded, evidence.presence) == (6, pytest.approx(5 / 7))
    assert evidence.change > 0.04


@pytest.mark.parametrize(("side", "lag_s"), [(0.3, 0.32), (0.6, 0.96)])
def test_a_flame_that_fills_much_of_the_view_is_given_longer_to_change(monkeypatch, side, lag_s):
    pictures = [Picture(0.32 * n, np.full_like(DECK, n)) for n in range(7)]
    flame, lags_s = Detection("fire", 0.7, Box(0.2, 0.2, 0.2 + side, 0.2 + side)), []

    def compare(patch, earlier, kind):
        lags_s.append(0.32 * (patch.grey.mean() - earlier.mean()))
        return 0.5

    monkeypatch.setattr("monitor.confirm.close_look.changed_share", compare)
    examine([flame], pictures[:-1], pictures[-1], lambda crops: [[flame]] * len(crops))
    assert set(np.round(lags_s, 2).astype(float).round(2)) == {lag_s}


def test_smoke_that_rolls_in_evenly_at_the_last_moment_stays_unsettled():
    def veiled(crops):
        return [
            [Detection("smoke", 0.7, Box(0.3, 0.3, 0.7, 0.7))] * bool(rgb.std() < 0.8 * DECK.std()) for rgb in crops
        ]

    watcher, veil = Watcher(veiled, THRESHOLDS, Tuning()), (0.7 * DECK + 60).astype(np.uint8)
    watcher.glance(Look(Picture(0, DECK), list))
    [last] = watcher.look_back([Picture(0.32 * n, DECK if n < 5 else veil) for n in range(1, 8)])
    assert [(finding.kind, finding.cut_short) for finding in last.findings] == [("smoke", True)]


@pytest.mark.parametrize(("score", "decodes"), [(0.3, False), (0.6, True)])
def test_only_a_strong_candidate_is_decoded_for_though_its_crop_shows_nothing(score, decodes):
    def whole_only(pictures):
        return [[Detection("fire", score, Box(0.5, 0.5, 0.52, 0.53))] * (rgb.shape == DECK.shape) for rgb in pictures]

    watcher, asked = Watcher(whole_only, THRESHOLDS, Tuning()), []
    watcher.look_closer(watcher.glance(Look(Picture(0, DECK), lambda: asked.append(True) or []))[1])
    assert bool(asked) == decodes


def test_what_has_convinced_is_the_most_urgent_and_a_rejected_lamp_gives_way_to_a_faint_newcomer():
    def urgency(score, *changes):
        tracker, candidate = Tracker(THRESHOLDS, Tuning()), Detection("fire", score, Box(0.4, 0.4, 0.5, 0.5))
        [track] = tracker.follow(Picture(0, DECK), [candidate])[1]
        for number, change in enumerate(changes):
            tracker.weigh(track, candidate, Evidence(number, number + 1, score, 1, change, False))
        return tracker.urgency(track)

    assert urgency(0.9, 0.2, 0.2) < urgency(0.25)  # it has alarmed already
    assert urgency(0.5, 0) == urgency(0.5)
    assert urgency(0.3, 0.2) > urgency(0.9) > urgency(0.25) > urgency(0.7, 0, 0, 0, 0) == urgency(0.7, *[0] * 50)


LIGHT = Box(0.28, 0.64, 0.35, 0.75)


def tracker_that_rejected_a_light(times_s):
    tracker, light = Tracker(THRESHOLDS, Tuning()), Detection("fire", 0.3, LIGHT)
    for time_s in times_s:
        for track in tracker.follow(Picture(time_s, DECK), [light])[1]:
            tracker.weigh(track, light, Evidence(time_s - 2, time_s, 0.3, 1, 0, False))
    return tracker


@pytest.mark.parametrize(
    ("rejected_s", "box", "score", "looks"),
    [
        pytest.param(900, LIGHT, 0.5, 2, id="where a light was rejected"),
        pytest.param(900, LIGHT, 0.8, 1, id="there, but beyond doubt"),
        pytest.param(900, Box(0.7, 0.4, 0.8, 0.5), 0.5, 1, id="elsewhere"),
        pytest.param(600, LIGHT, 0.5, 1, id="long ago"),
        pytest.param(992, LIGHT, 0.5, 1, id="its own faint start"),
    ],
)
def test_one_lucky_close_look_is_not_enough_where_candidates_have_been_rejected(rejected_s, box, score, looks):
    tracker, flame = tracker_that_rejected_a_light([rejected_s]), Detection("fire", score, box)
    [track] = tracker.follow(Picture(1000, DECK), [flame])[1]
    findings = [tracker.weigh(track, flame, Evidence(end_s - 2, end_s, score, 1, 0.2, False)) for end_s in (1000, 1002)]
    assert [bool(finding) for finding in findings] == [looks == 1, True]


@pytest.mark.parametrize(
    ("score", "later_px", "suspected"),
    [(0.3, 16, [False, False]), (0.3, 9, [False, True]), (0.5, 16, [True, True])],
    ids=["the same again", "it changes", "stronger"],
)
def test_a_light_that_comes_and_goes_gets_a_close_look_only_if_it_changes(score, later_px, suspected):
    tracker, light = tracker_that_rejected_a_light([0, 20]), Detection("fire", score, LIGHT)
    pictures = (Picture(60, with_lamp(DECK)), Picture(62, with_lamp(DECK, later_px)))
    assert [bool(tracker.follow(picture, [light])[1]) for picture in pictures] == suspected


def test_a_fire_that_is_kept_waiting_by_a_doubt_alarms_if_it_blinds_its_camera():
    tracker, flame = tracker_that_rejected_a_light([900]), Detection("fire", 0.47, LIGHT)
    [track] = tracker.follow(Picture(1000, DECK), [flame])[1]
    assert tracker.unsettled(1000) == []
    assert tracker.weigh(track, flame, Evidence(998, 1000, 0.47, 1, 0.2, False)) is None
    assert [finding.cut_short for finding in tracker.unsettled(1000)] == [True]


def test_a_new_flame_at_a_doubted_place_is_examined_if_its_camera_shows_no_more():
    tracker, flame = tracker_that_rejected_a_light([0, 20]), Detection("fire", 0.3, LIGHT)
    assert not tracker.follow(Picture(60, DECK), [flame])[1]
    assert tracker.follow(Picture(60.5, DECK), [flame], last=True)[1]


def test_a_lamp_that_once_alarmed_and_now_sits_still_does_not_hold_back_its_cameras_next_fire():
    tracker, lamp = Tracker(THRESHOLDS, Tuning()), Detection("fire", 0.8, LIGHT)
    [track] = tracker.follow(Picture(0, DECK), [lamp])[1]
    assert tracker.weigh(track, lamp, Evidence(-2, 0, 0.8, 1, 0.2, False))
    for time_s in range(2, 60, 2):
        tracker.follow(Picture(time_s, DECK), [lamp])
    [fire] = tracker.follow(Picture(60, DECK), [lamp, Detection("fire", 0.75, Box(0.7, 0.4, 0.8, 0.5))])[1]
    assert tracker.urgency(fire) == 3


def test_a_large_flame_seen_for_only_a_moment_does_not_count_as_still():
    *history, latest = (Picture(0.32 * n, rgb) for n, rgb in enumerate(FLICKERING[:3]))
    [[flame]] = warm_things([latest.rgb])
    large = flame._replace(box=Box(0, 0, 1, 1))
    [evidence] = examine([large], history, latest, lambda crops: [[flame]] * len(crops))
    assert evidence.change > 0.04


def test_earlier_rejections_do_not_make_a_new_fire_rest_between_its_close_looks():
    tracker, flame = tracker_that_rejected_a_light([0, 20]), Detection("fire", 0.46, LIGHT)
    for time_s, presence in ((60, 0.25), (62, 0.6), (64, 1), (66, 1)):
        [track] = tracker.follow(Picture(time_s, with_lamp(DECK, 16 if time_s % 4 else 9)), [flame])[1]
        finding = tracker.weigh(track, flame, Evidence(time_s - 2, time_s, 0.46, presence, 0.2, time_s == 60))
    assert finding.confirmed


@pytest.mark.parametrize("between_looks", [0.03, 0.3], ids=["blown out", "flickering"])
def test_a_fire_that_outgrows_a_long_rejected_lamp_does_not_rest_after_a_premature_look(monkeypatch, between_looks):
    monkeypatch.setattr("monitor.confirm.tracks.changed_share", lambda *_: between_looks)
    tracker, flame = tracker_that_rejected_a_light(range(0, 200, 20)), Detection("fire", 0.8, LIGHT)
    for time_s, change in ((220, 0.01), (222, 0.2)):
        [track] = tracker.follow(Picture(time_s, with_lamp(DECK, 16 if time_s % 4 else 9)), [flame])[1]
        finding = tracker.weigh(track, flame, Evidence(time_s - 2, time_s, 0.8, 1, change, False))
    assert finding.confirmed


@pytest.mark.parametrize(("score", "expected_s"), [(0.3, [0, 2, 32, 62, 92]), (0.6, [*range(0, 16, 2), 44, 74])])
def test_a_place_that_changes_too_little_rests_unless_new_and_strong_but_never_for_ever(monkeypatch, score, expected_s):
    monkeypatch.setattr("monitor.confirm.tracks.changed_share", lambda *_: 0.03)
    tracker, light, examined_s = Tracker(THRESHOLDS, Tuning()), Detection("fire", score, LIGHT), []
    for time_s in range(0, 100, 2):
        for track in tracker.follow(Picture(time_s, DECK), [light])[1]:
            examined_s.append(time_s)
            tracker.weigh(track, light, Evidence(time_s - 2, time_s, score, 1, 0.03, False))
    assert examined_s == expected_s


def burning(seconds, onset_s=4):
    scene = DeckScene(0, "fire", onset_s)
    return [scene.picture(n / FPS) for n in range(seconds * FPS)]


@pytest.mark.parametrize(
    ("mask", "alarms"),
    [
        (Mask(name="range", box=(0.35, 0.35, 0.7, 0.9)), False),
        (Mask(name="funnel", box=(0.35, 0.35, 0.7, 0.9), kinds=("smoke",)), True),
        (Mask(name="outgrown", box=(0.35, 0.75, 0.7, 0.9)), True),
    ],
)
def test_a_mask_hides_only_its_kinds_and_only_what_stays_within_it(mask, alarms):
    assert bool(watch(burning(12), tuning=Tuning(masks=[mask]))[0]) == alarms


def test_a_long_verification_delays_the_alarm_once():
    tuning = Tuning(dict.fromkeys(KINDS, Judgement(verify_s=20)))
    times = sorted({time_s for time_s, _ in watch(burning(70), tuning=tuning)[0]})
    assert 24 <= times[0] <= 30
    assert max(np.diff(times)) <= 4


@pytest.mark.parametrize(("score", "alarmed"), [(0.2, ["high"]), (0.3, ["normal", "high"])])
def test_sensitivity_decides_on_a_faint_flame(score, alarmed):
    def faint(pictures):
        return [[each._replace(score=score) for each in found] for found in warm_things(pictures)]

    tunings = {name: Tuning(dict.fromkeys(KINDS, Judgement(sensitivity=name))) for name in ("low", "normal", "high")}
    pictures = burning(14)
    assert [name for name, tuning in tunings.items() if watch(pictures, faint, tuning=tuning)[0]] == alarmed


def test_losing_the_camera_makes_no_alarm_of_a_lamp_that_was_just_switched_on():
    rgbs = [DECK] * (5 * FPS) + [with_lamp(DECK)] * (5 * FPS)
    raised, _, watcher = watch(rgbs)
    last = [Picture(number / FPS, rgb) for number, rgb in enumerate(rgbs)][-2 * FPS :]
    assert raised == watcher.look_back(last) == []


@pytest.mark.parametrize(
    ("after", "smoke"),
    [
        pytest.param(lambda t: DECK * 0.7**t + 150 * (1 - 0.7**t), True, id="smoke fills the view"),
        pytest.param(lambda t: np.full_like(DECK, 150), False, id="covered at once"),
        pytest.param(lambda t: DECK * 0.7**t, False, id="lights dimmed"),
        pytest.param(lambda t: DECK.mean(axis=2, keepdims=True).repeat(3, 2) * 0.6, False, id="infrared"),
        pytest.param(lambda t: DECK * 0.995**t + 150 * (1 - 0.995**t), False, id="fog"),
    ],
)
def test_only_smoke_veils_a_view(after, smoke):
    later = (np.asarray(after(n / FPS), np.uint8) for n in count())
    rgbs = [DECK] * (20 * FPS) + [next(later) for _ in range(20 * FPS)]
    raised, _, _ = watch(rgbs, lambda pictures: [[] for _ in pictures])
    assert {finding.kind for _, finding in raised} == ({"smoke"} if smoke else set())


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    size=st.tuples(st.integers(2, 200), st.integers(2, 200)),
    xs=st.lists(st.integers(0, 1000), min_size=2, max_size=2, unique=True),
    ys=st.lists(st.integers(0, 1000), min_size=2, max_size=2, unique=True),
)
def test_any_box_in_any_picture_is_unchanged_from_itself(size, xs, ys):
    rgb, box = cv2.resize(DECK, size), Box(min(xs) / 1000, min(ys) / 1000, max(xs) / 1000, max(ys) / 1000)
    patch = cut_patch(rgb, box)
    assert changed_share(patch, rgb, "smoke") == 0
    assert 0 <= changed_share(patch, 255 - DECK, "fire") <= 1


def test_a_view_that_smoke_has_dulled_for_good_stops_counting_as_smoke():
    watch, shares = ObscurationWatch(), [1] * 10 + [0.7, 0.5, 0.35, 0.2] + [0.4] * 500
    veiled = {share: np.asarray(DECK * share + 150 * (1 - share), np.uint8) for share in set(shares)}
    seen = [bool(watch.update(Picture(2 * number, veiled[share]))) for number, share in enumerate(shares)]
    assert all(seen[14:400])
    assert not seen[-1]


def test_a_flame_too_small_for_the_whole_picture_is_found_in_a_tile_and_a_quiet_scene_costs_no_tiles():
    looked_at, deck, flame = [], cv2.resize(DECK, (1280, 720)), Flame(1)

    def short_sighted(pictures):
        looked_at.extend(pictures)
        return warm_things(cv2.resize(picture, (416, 234), interpolation=cv2.INTER_AREA) for picture in pictures)

    def alight(number):
        flame.draw(picture := deck.copy(), (700, 500, 730, 545), number / FPS)
        return picture

    assert watch([deck] * 10 * FPS, short_sighted)[0] == []
    assert len(looked_at) == 5
    assert short_sighted([alight(0)]) == [[]]
    raised, *_ = watch(map(alight, range(20 * FPS)), short_sighted)
    assert raised[0][0] <= 4
    assert raised[0][1].box.touches(Box(0.55, 0.7, 0.57, 0.75))
    assert raised[-1][0] == 18


def test_a_faint_candidate_that_a_crop_does_not_bear_out_costs_no_decoding():
    def faint(pictures):
        return [[Detection("fire", 0.12, Box(0.5, 0.5, 0.52, 0.53))] for _ in pictures]

    watcher = Watcher(faint, THRESHOLDS, Tuning())
    _, suspicion = watcher.glance(Look(Picture(0, DECK), lambda: pytest.fail("it decoded")))
    assert watcher.look_closer(suspicion) == []


@pytest.mark.parametrize(("score", "change", "confirmed"), [(0.35, 0.08, False), (0.35, 0.2, True), (0.6, 0.08, False)])
def test_smoke_must_churn_more_than_traffic_on_a_grey_floor(score, change, confirmed):
    tracker, smoke = Tracker(THRESHOLDS, Tuning()), Detection("smoke", score, Box(0.2, 0.2, 0.8, 0.8))
    _, [track] = tracker.follow(Picture(0, DECK), [smoke])
    findings = [tracker.weigh(track, smoke, Evidence(n, n + 2, score, 1, change, False)) for n in range(0, 8, 2)]
    assert any(findings) == confirmed
