import pytest

from monitor.health.stream import StreamHealth


def faults(seconds, packets, looks, undecodable=False):
    """The times at which the fault changes, for a 4 fps camera looked at every 2 s."""
    health, changes, was_up = StreamHealth(0.0), [(0, None)], False
    for tick in range(seconds * 4):
        now_s = tick / 4
        if up := packets(now_s):
            health.received(now_s, first=not was_up)
            if tick % 8 == 0:
                health.undecodable = undecodable and not looks(now_s)
                if looks(now_s):
                    health.looked_s = now_s
        was_up = up
        fault = health.judge(now_s)
        if (kind := fault and fault.kind) != changes[-1][1]:
            changes.append((now_s, kind))
    return changes[1:]


def always(_):
    return True


def until_10_s(time_s):
    return time_s <= 10


@pytest.mark.parametrize(
    ("packets", "looks", "undecodable", "expected"),
    [
        pytest.param(always, always, False, [], id="healthy"),
        pytest.param(lambda t: t > 21, always, False, [(4.75, "no_video"), (22, None)], id="down at start"),
        pytest.param(lambda t: not 10 < t < 21, always, False, [(14.75, "no_video"), (22, None)], id="dies, returns"),
        pytest.param(lambda t: not 10 < t < 12, always, False, [], id="a short break"),
        pytest.param(always, until_10_s, False, [(15.25, "analysis_behind")], id="analysis stalls"),
        pytest.param(always, until_10_s, True, [(15.25, "no_video")], id="packets stop giving pictures"),
        pytest.param(always, lambda t: False, True, [(15, "no_video")], id="never a picture"),
        pytest.param(always, lambda t: t > 11, True, [], id="a late first picture"),
    ],
)
def test_faults_follow_usable_pictures(packets, looks, undecodable, expected):
    assert faults(40, packets, looks, undecodable) == expected


def test_a_failing_analysis_is_a_fault_that_names_the_error():
    health = StreamHealth(0.0)
    health.received(1.0, first=True)
    assert health.judge(1.0, "RuntimeError: broken")[:2] == ("analysis_failed", "RuntimeError: broken")


def test_close_looks_that_wait_too_long_are_one_fault_though_the_looks_are_prompt():
    def kind(now_s, waited_s):
        health.received(now_s, first=False)
        health.looked_s = now_s
        return (fault := health.judge(now_s, waited_s=waited_s)) and fault.kind

    health, behind = StreamHealth(0.0), "analysis_behind"
    assert kind(20, 11) is None, "it has only just started"
    assert [kind(40, 9), kind(42, 11), kind(43, 0), kind(54, 11), kind(84, 0)] == [None, behind, behind, behind, None]


def test_the_stale_packet_that_ends_a_stalled_connection_does_not_clear_the_fault():
    assert faults(40, lambda t: t <= 10 or t == 16, always) == [(14.75, "no_video")]
    health = StreamHealth(0.0)
    health.received(1.0, first=True)
    health.looked_s = 1.0
    assert health.judge(5.75)
    health.received(6.0, first=False)
    health.looked_s = 6.1
    assert health.judge(6.25)
