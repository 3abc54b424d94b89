from datetime import UTC, datetime, timedelta

import pytest

from monitor.alarms.inhibits import Inhibits
from monitor.alarms.panel import Entry
from monitor.boxes import Box
from monitor.cli.crew import parse_duration
from monitor.confirm.findings import Finding, Observation
from monitor.errors import ShipfireError

NOON = datetime(2027, 1, 2, 12, tzinfo=UTC)
FIRE = Finding("fire", 0.8, Box(0.1, 0.1, 0.2, 0.2), confirmed=True)


def inhibited():
    inhibits = Inhibits([], 0, NOON)
    return inhibits, inhibits.begin("cam", "welding", 7200, 0, NOON)


@pytest.mark.parametrize(("hours_later", "left_s"), [(0.5, 5400), (2, 0), (30, 0), (-1, 0)])
def test_a_restart_keeps_what_is_left_and_a_clock_set_back_adds_nothing(hours_later, left_s):
    listed = [Entry("fault", "cam", "inhibited", detail="welding", span=inhibited()[1])]
    assert Inhibits(listed, 50, NOON + timedelta(hours=hours_later)).left_s("cam", 50) == left_s


def test_it_expires_by_the_monotonic_clock_and_spares_other_cameras():
    inhibits, _ = inhibited()
    assert (inhibits.expired(7199), inhibits.expired(7200)) == ([], ["cam"])
    seen = Observation(1, (FIRE,))
    assert inhibits.filtered("other", seen) == seen
    assert [each.confirmed for each in inhibits.filtered("cam", seen).findings] == [False]


@pytest.mark.parametrize(
    ("then", "alarms"), [([], True), ([(4, True)], True), ([(9, True)], False), ([(99, False)], True)]
)
def test_a_fire_alarms_at_the_end_unless_it_was_seen_to_be_out(then, alarms):
    inhibits, _ = inhibited()
    inhibits.filtered("cam", seen := Observation(2, (FIRE,)))
    for time_s, clear_view in then:
        inhibits.filtered("cam", Observation(time_s, (), clear_view))
    assert inhibits.end("cam") == (seen if alarms else None)


@pytest.mark.parametrize(("text", "seconds"), [("2h", 7200), (" 1H 30min", 5400), ("1.5 hours", 5400), ("90s", 90)])
def test_durations_as_people_type_them(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["2", "0s", "25h", "2d", "-1h", "1,5h", "forever", "5ms"])
def test_an_unclear_or_endless_duration_is_refused(text):
    with pytest.raises(ShipfireError):
        parse_duration(text)
