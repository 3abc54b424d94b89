import pytest

from monitor.alarms.messages import MessageLog, entry_of
from monitor.alarms.panel import Panel
from monitor.boxes import WHOLE_PICTURE, Box
from monitor.confirm.findings import Finding, Observation
from monitor.health.faults import Fault

HERE = Box(0.1, 0.6, 0.2, 0.7)
ELSEWHERE = Box(0.7, 0.6, 0.8, 0.7)


def fire(box=HERE, confirmed=True):
    return Finding("fire", 0.8, box, confirmed)


class Rig:
    def __init__(self):
        self.log, self.messages, self.time_s = MessageLog("node"), [], 0
        self.panel = Panel(self.announce)

    def see(self, *findings, seconds=2, camera="cam", clear_view=True, drill=False):
        for _ in range(seconds // 2):
            self.time_s += 2
            self.panel.observe(camera, Observation(self.time_s, findings, clear_view, drill=drill))

    def restart(self):
        self.time_s += 100
        self.panel = Panel(self.announce, map(entry_of, self.active))

    def announce(self, entry, event):
        self.messages.append(self.log.record(entry, event))

    def acknowledge(self):
        assert self.panel.acknowledge(self.messages[0]["id"])

    @property
    def events(self):
        return [f"{message['kind']} {message['event']}" for message in self.messages]

    @property
    def active(self):
        return self.log.heartbeat()["active"]


@pytest.fixture
def rig():
    return Rig()


def test_one_fire_is_one_alarm_while_it_spreads_and_smokes(rig):
    for step in range(10):
        rig.see(fire(Box(0.1, 0.6, 0.2 + step * 0.05, 0.7)), Finding("smoke", 0.7, Box(0.1, 0.1, 0.4, 0.6), True))
    assert rig.events == ["fire raised"]


def test_unconfirmed_findings_raise_nothing_but_sustain_an_alarm(rig):
    rig.see(fire(confirmed=False), seconds=10)
    assert rig.events == []
    rig.see(fire())
    rig.see(fire(confirmed=False), seconds=60)
    assert rig.events == ["fire raised"]


def test_flames_after_smoke_raise_a_fire_alarm(rig):
    rig.see(Finding("smoke", 0.7, HERE, True))
    rig.see(fire())
    assert rig.events == ["smoke raised", "fire raised"]


def test_smoke_that_fills_the_view_is_news_even_beside_a_fire(rig):
    rig.see(fire())
    rig.see(Finding("smoke", 0.9, WHOLE_PICTURE, True), seconds=10)
    assert rig.events == ["fire raised", "smoke raised"]


def test_fire_elsewhere_or_on_another_camera_is_a_new_alarm(rig):
    rig.see(fire())
    rig.see(fire(), fire(ELSEWHERE))
    rig.see(fire(), camera="other")
    assert rig.events == ["fire raised"] * 3
    assert len({message["id"] for message in rig.messages}) == 3


@pytest.mark.parametrize("acknowledged_first", [True, False])
def test_an_alarm_leaves_the_list_only_when_acknowledged_and_cleared(rig, acknowledged_first):
    rig.see(fire())
    first, second = (rig.acknowledge, lambda: rig.see(seconds=30))[:: 1 if acknowledged_first else -1]
    first()
    assert [(each["acknowledged"], each["cleared"]) for each in rig.active] == [
        (acknowledged_first, not acknowledged_first)
    ]
    second()
    assert rig.active == []
    assert [message["seq"] for message in rig.messages] == [1, 2, 3]


def test_clearing_takes_30_s_of_video_without_the_fire(rig):
    rig.see(fire())
    rig.see(seconds=28)
    assert rig.events == ["fire raised"]
    rig.see()
    assert rig.events == ["fire raised", "fire cleared"]


def test_time_without_video_or_with_a_blank_view_never_clears(rig):
    rig.see(fire())
    rig.time_s += 600
    rig.see(seconds=20)
    rig.see(seconds=600, clear_view=False)
    rig.see(seconds=20)
    assert rig.events == ["fire raised"]


def test_reignition_is_a_new_alarm(rig):
    rig.see(fire())
    rig.see(seconds=30)
    rig.see(fire())
    assert rig.events == ["fire raised", "fire cleared", "fire raised"]


def test_marked_growth_after_acknowledgement_alarms_once_more(rig):
    rig.see(fire())
    rig.acknowledge()
    rig.see(fire(Box(0.1, 0.55, 0.23, 0.7)), seconds=10)
    assert rig.events == ["fire raised", "fire acknowledged"]
    rig.see(fire(Box(0.1, 0.3, 0.4, 0.7)), seconds=20)
    assert rig.events == ["fire raised", "fire acknowledged", "fire raised"]


def test_a_fault_leaves_the_list_when_it_clears_and_leaves_alarms_alone(rig):
    rig.see(fire())
    for faults in ([Fault("no_video", "off")], [Fault("no_video", "still off")], []):
        rig.panel.set_faults("cam", faults)
    assert rig.events == ["fire raised", "no_video raised", "no_video cleared"]
    assert [message["kind"] for message in rig.active] == ["fire"]


def test_acknowledging_twice_is_harmless_and_an_unknown_id_is_refused(rig):
    rig.see(fire())
    rig.acknowledge()
    rig.acknowledge()
    assert not rig.panel.acknowledge("nothing")
    assert rig.events == ["fire raised", "fire acknowledged"]


def test_a_sure_cause_replaces_a_vague_one_without_a_moment_of_green(rig):
    refused = Fault("no_video", "wrong password", decisive=True)
    for fault in (Fault("no_video", "off"), refused, refused):
        rig.panel.set_faults("cam", [fault])
    assert [(each["event"], each["detail"]) for each in rig.messages] == [
        ("raised", "off"),
        ("raised", "wrong password"),
        ("cleared", "off"),
    ]


def test_a_fire_that_grew_before_a_restart_is_the_same_alarm_after_it(rig):
    grown = Box(0.1, 0.3, 0.4, 0.7)
    rig.see(fire())
    rig.see(fire(grown))
    rig.acknowledge()
    rig.restart()
    rig.see(fire(grown), seconds=40)
    assert rig.events == ["fire raised", "fire acknowledged"]


def test_time_before_a_restart_does_not_count_towards_clearing(rig):
    rig.see(fire())
    rig.restart()
    rig.see(seconds=30)
    assert rig.events == ["fire raised"]
    rig.see()
    assert rig.events == ["fire raised", "fire cleared"]


def test_a_suspicion_cut_short_alarms_as_unconfirmed_and_again_if_confirmed(rig):
    rig.see(Finding("fire", 0.8, HERE, confirmed=False, cut_short=True), seconds=4)
    rig.see(fire(), seconds=4)
    assert [(each["event"], each["unconfirmed"]) for each in rig.messages] == [("raised", True), ("raised", False)]


def test_growth_across_a_restart_alarms_once_more_and_not_again_after_another(rig):
    rig.see(fire())
    rig.acknowledge()
    for _ in range(2):
        rig.restart()
        rig.see(fire(Box(0.1, 0.3, 0.4, 0.7)), seconds=20)
    assert rig.events == ["fire raised", "fire acknowledged", "fire raised"]


def test_reignition_is_a_new_alarm_even_if_mere_candidates_kept_the_old_one_from_clearing(rig):
    for _ in range(3):
        rig.see(fire(), seconds=10)
        rig.see(fire(confirmed=False), seconds=40)
    assert rig.events == ["fire raised"] * 3


def test_a_drill_and_a_real_fire_in_one_place_never_merge():
    rig = Rig()
    rig.see(fire(), drill=True)
    rig.see(fire())
    rig.restart()
    rig.see(fire(), drill=True)
    rig.panel.end_drill("cam")
    assert [(each["drill"], each["event"]) for each in rig.messages] == [
        (True, "raised"),
        (False, "raised"),
        (True, "cleared"),
    ]


def test_an_acknowledged_alarm_can_still_be_called_false_and_stays_so():
    rig = Rig()
    rig.see(fire())
    for false_alarm in (False, True, True, False):
        rig.panel.acknowledge(rig.messages[0]["id"], false_alarm)
    rig.restart()
    rig.see(seconds=34)
    assert [each.get("false_alarm") for each in rig.messages] == [None, None, True, True]


def test_a_fire_behind_an_acknowledged_alarm_alarms_once_more_when_an_inhibit_ends():
    rig = Rig()
    rig.see(fire())
    rig.acknowledge()
    rig.see(fire(confirmed=False), clear_view=False, seconds=10)
    rig.panel.rearm("cam")
    rig.see(fire(), seconds=60)
    assert rig.events == ["fire raised", "fire acknowledged", "fire raised"]
