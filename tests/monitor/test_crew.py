"""Drills, inhibits, masks, status and negatives against a live daemon."""

import json
import os
import signal
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from augment.labels import read_split
from monitor.alarms.messages import MessageLog, stamp
from monitor.alarms.panel import Entry
from monitor.boxes import KINDS, Box
from monitor.client import RefusedError
from monitor.engine.model_file import DEFAULT_MODEL, Thresholds, read_model
from monitor.live.glimpse import Glimpse
from monitor.pictures import read_rgb
from monitor.simulate.deck import DeckScene
from monitor.store.journal import Journal
from monitor.store.masks import DrawnMasks
from monitor.store.ordinary import keep_ordinary, ordinary_dir

FLAME = {"name": "range", "box": [0.3, 0.3, 0.75, 0.95]}


def test_a_drill_is_marked_everywhere_and_a_real_fire_on_its_camera_still_alarms(ship, run):
    daemon = ship({"hold": "fire", "deck": None}, hold={"masks": [FLAME], "location": "[bold]Küche"})
    status = run("monitor", "status", "--config", daemon.config, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (status.returncode, r"[bold]K\xfcche" in status.stdout) == (0, True)

    for camera, words in (("hold", []), ("deck", ["--smoke"])):
        drilled = run("monitor", "drill", camera, *words, "--json", "--config", daemon.config)
        assert drilled.returncode == 0, drilled.stderr
        assert json.loads(drilled.stdout)["kind"] == ("smoke" if words else "fire")
    assert (daemon.metric("shipfire_drills_active"), daemon.metric("shipfire_alarms_total")) == (2, 0)
    assert run("monitor", "status", "--config", daemon.config).returncode == 3

    daemon.ask("drill", camera="hold")
    del daemon.tables["hold"]["masks"]
    daemon.configure(daemon.tables)
    daemon.process.send_signal(signal.SIGHUP)
    real = daemon.heard.wait(camera="hold", kind="fire", drill=False)
    assert (real["location"], daemon.metric("shipfire_reconnects_total")) == ("[bold]Küche", 0)
    assert run("monitor", "status", "--config", daemon.config).returncode == 4
    daemon.heard.wait(camera="deck", drill=True, event="cleared", acknowledged=False)
    assert "the nearest name is 'deck'" in run("monitor", "drill", "dekc", "--config", daemon.config).stderr


def test_a_drill_that_raises_no_alarm_fails_for_all_to_see(ship, run, tmp_path):
    model, never = read_model(DEFAULT_MODEL), dict.fromkeys(KINDS, Thresholds(candidate=0.999, detection=0.999))
    replace(model, manifest=model.manifest.model_copy(update={"thresholds": never})).write(tmp_path / "blind.shipfire")
    daemon = ship({"deck": None}, {"engine": {"model": "blind.shipfire"}})
    daemon.ask("inhibit", camera="deck", duration_s=60, reason="test")
    assert "is inhibited" in run("monitor", "drill", "deck", "--config", daemon.config).stderr
    daemon.ask("end_inhibit", camera="deck")
    drilled = run("monitor", "drill", "deck", "--config", daemon.config)
    assert (drilled.returncode, "the drill failed: no alarm" in drilled.stderr) == (1, True)
    assert "deck" in daemon.heard.wait(kind="drill_failed")["detail"]


def test_masks_in_the_config_and_drawn_ones_cannot_add_up_to_a_blind_camera(ship):
    daemon = ship({"deck": None})
    daemon.ask("add_mask", camera="deck", mask={"name": "left", "box": [0, 0, 0.5, 1]})
    daemon.tables["deck"]["masks"] = [{"name": "right", "box": [0.5, 0, 1, 1]}]
    daemon.configure(daemon.tables)
    daemon.process.send_signal(signal.SIGHUP)
    daemon.heard.wait(kind="masks_ignored")
    assert daemon.ask("status")["cameras"][0]["masked_share"] == 0.5
    daemon.ask("remove_mask", camera="deck", name="left")
    daemon.heard.wait(kind="masks_ignored", event="cleared")


def test_inhibits_and_drawn_masks_survive_a_crash_and_a_burning_fire_alarms_when_the_inhibit_ends(ship, run):
    daemon = ship({"hold": "fire"}, hold={"masks": [FLAME]})
    daemon.ask("add_mask", camera="hold", mask={**FLAME, "name": "drawn"})
    for mask, complaint in (({**FLAME, "name": "all", "box": [0, 0, 1, 1]}, "at most 60%"), (FLAME, "name of its own")):
        with pytest.raises(RefusedError, match=complaint):
            daemon.ask("add_mask", camera="hold", mask=mask)
    words = ("monitor", "inhibit", "hold", "--config", daemon.config)
    assert run(*words, "--for", "2h").returncode == 1
    assert run(*words, "--for", "2h", "--reason", "welding [x]").returncode == 0
    inhibit = daemon.heard.wait(kind="inhibited", detail="welding [x]")

    daemon.kill()
    daemon.configure({"hold": {"url": daemon.tables["hold"]["url"]}})
    daemon.start()

    def camera():
        return daemon.ask("status")["cameras"][0]

    daemon.heard.until(lambda: camera()["ignored"])
    assert 7000 < camera()["inhibit_left_s"] < 7200
    assert "welding [x]" in run("monitor", "status", "--config", daemon.config).stdout
    daemon.ask("remove_mask", camera="hold", name="drawn")
    looks = camera()["looks"]
    daemon.heard.until(lambda: camera()["looks"] > looks + 4)
    assert ("hold", "fire") not in daemon.heard.raised()

    daemon.ask("inhibit", camera="hold", duration_s=1, reason="nearly done")
    ended = daemon.heard.wait(detail="nearly done", event="cleared")
    assert daemon.heard.wait(kind="fire")["seq"] == ended["seq"] - 1
    assert daemon.heard.wait(id=inhibit["id"], event="cleared")


def test_a_false_alarm_exports_as_negatives_with_its_masks_blanked(ship, run, tmp_path):
    daemon = ship({"hold": "fire"}, hold={"masks": [{"name": "galley", "box": [0, 0, 0.2, 0.2]}]})
    alarm, words = daemon.heard.wait(kind="fire"), ("--config", daemon.config)
    daemon.heard.until((daemon.state / "evidence" / alarm["id"] / "clip-1.mkv").exists)
    assert "no false alarms" in run("monitor", "negatives", "--out", tmp_path / "out", *words).stderr
    assert run("monitor", "ack", alarm["id"], "--false-alarm", *words).returncode == 0
    assert run("monitor", "negatives", "--out", tmp_path / "out", *words).returncode == 0
    false = [each for each in read_split(tmp_path / "out", "") if each.path.name.startswith("false")]
    assert false
    assert not any(len(each.rows) for each in false)
    assert read_rgb(tmp_path / f"out/images/false-{alarm['id']}-0.jpg")[:60, :120].std() < 1


def test_ordinary_pictures_near_a_real_alarm_are_not_taught_as_no_fire(tmp_path, run):

    now, log = datetime.now(UTC), MessageLog("node")
    jpeg = Glimpse(DeckScene().picture(0), (), (), True).jpeg
    for hours in (0, 3):
        then_s = (now - timedelta(hours=hours)).timestamp()
        keep_ordinary(tmp_path, {"hold": lambda: jpeg, "deck": lambda: jpeg}, then_s, 90)
        for path in ordinary_dir(tmp_path).glob(f"*/{now - timedelta(hours=hours):%H}.jpg"):
            os.utime(path, (then_s, then_s))
    alarm = log.record(Entry("alarm", "hold", "smoke", 0.5, Box(0, 0, 1, 1)), "raised")
    Journal(tmp_path).write([{**alarm, "time": stamp(now + timedelta(minutes=5))}], {log.epoch: 1}, True, [])
    (tmp_path / "config.toml").write_text('state_dir = "."')
    written = run("monitor", "negatives", "--out", tmp_path / "out", "--config", tmp_path / "config.toml")
    assert "3 ordinary ones; 1 were too near a real alarm" in written.stdout, written.stderr


def test_unreadable_masks_hide_nothing_and_are_kept(tmp_path):
    (tmp_path / "masks.json").write_text('{"version": 2}')
    masks = DrawnMasks(tmp_path)
    assert (masks.fault.kind, masks.of("hold")) == ("masks_ignored", ())
    masks.save("hold", ())
    assert [path.read_text() for path in tmp_path.glob("masks-unreadable-*")] == ['{"version": 2}']
    assert DrawnMasks(tmp_path).fault is None
