"""The fault campaign in short form. How long things take is the benchmark's business."""

from functools import partial

import pytest

from benchmarks.campaign.kills import kill_at_random
from benchmarks.campaign.network import reconnect_storm, soak


def test_kill_9_loses_and_renumbers_nothing_and_a_lasting_fire_stays_one_alarm(tmp_path):
    result = kill_at_random(tmp_path / "kills", 5)
    assert result.published > result.journalled / 2 > 5
    assert (result.lost, result.breaks, result.alarms, result.client_agrees) == (0, 0, 1, True)


@pytest.mark.parametrize(
    "trial", [partial(reconnect_storm, reconnects=150), partial(soak, seconds=18)], ids=["storm", "soak"]
)
def test_a_failing_network_leaks_nothing_and_a_healthy_camera_still_alarms(tmp_path, trial):
    result = trial(tmp_path / "trial")
    assert result.reconnects > 0
    assert (result.fires, len(result.delays_s), result.wrong, result.left) == (1, 1, 0, 0)
    assert result.late.threads <= result.early.threads + 5
    assert result.late.files <= result.early.files + 10
