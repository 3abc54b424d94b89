"""The unit, the notify protocol, reloading, and recovery from a broken engine."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress

import pytest

from benchmarks.rig.node import SHIPFIRE, node
from benchmarks.rig.rtsp import camera, rtsp_server
from monitor.client import Subscriber
from monitor.config import EngineSettings, load_config
from monitor.engine import keeper
from monitor.engine.choose import load_engine
from monitor.engine.model_file import DEFAULT_MODEL
from monitor.simulate.deck import DeckScene
from monitor.store import retention

# The daemon, with an engine that raises or hangs while a file of that name exists.
SABOTAGED = """
import pathlib, sys, time
from monitor.cli.main import main
from monitor.engine.openvino_backend import OpenVino
folder, run = pathlib.Path(sys.argv[-1]).parent, OpenVino.run
def sabotaged(self, batch):
    if (folder / "raise").exists():
        raise RuntimeError("sabotage")
    if (folder / "hang").exists():
        time.sleep(1000)
    return run(self, batch)
OpenVino.run = sabotaged
main()
"""


@pytest.mark.parametrize("name", ["shipfire.service", "shipfire-bridge.service"])
def test_each_installed_unit_verifies_is_hardened_and_keeps_the_users_config(tmp_path, run, name):
    assert run("monitor", "install", "--root", tmp_path).returncode == 0
    unit, config = tmp_path / "etc/systemd/system" / name, tmp_path / "etc/shipfire/shipfire.toml"
    verified = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (verified.returncode, verified.stdout + verified.stderr) == (0, "")
    report = subprocess.check_output(["systemd-analyze", "security", "--offline=true", unit], text=True)
    assert float(re.search(rf"exposure level for {name}: ([\d.]+)", report)[1]) <= 2.5
    assert not re.search(r"^(PrivateDevices|ProtectClock|DevicePolicy|Type=notify-reload)", unit.read_text(), re.M)
    assert sys.executable in unit.read_text()
    assert str(load_config(config).state_dir) == "/var/lib/shipfire"
    assert config.stat().st_mode & 0o007 == 0

    config.write_text("node = 'mine'")
    assert run("monitor", "install", "--root", tmp_path).returncode == 0
    assert config.read_text() == "node = 'mine'"


def test_the_watchdog_is_fed_only_while_looks_are_made_and_a_hang_ends_the_process(
    tmp_path, rig, inbox, deck_video, monkeypatch
):
    systemd = rig(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    systemd.bind(f"\0shipfire-test-{os.getpid()}")
    systemd.settimeout(60)
    monkeypatch.setenv("NOTIFY_SOCKET", f"@shipfire-test-{os.getpid()}")
    daemon = rig(node(tmp_path, {"deck": {"url": str(deck_video())}}, command=[sys.executable, "-c", SABOTAGED]))
    heard = inbox(rig(Subscriber(daemon.publish)))
    assert systemd.recv(999) == b"READY=1"
    assert daemon.metric("shipfire_engine_info") == 1
    assert systemd.recv(999) == b"WATCHDOG=1\nSTATUS=1 cameras, 0 alarms, 0 faults"

    (tmp_path / "raise").touch()
    assert "sabotage" in heard.wait(camera="@node", kind="engine_failed", event="raised")["detail"]
    (tmp_path / "raise").unlink()
    heard.wait(kind="engine_failed", event="cleared")
    heard.until(lambda: not heard.subscriber.active)

    (tmp_path / "hang").touch()
    systemd.settimeout(4)
    with pytest.raises(TimeoutError):
        for _ in range(60):
            systemd.recv(999)
    assert daemon.process.poll() is None
    heard.until(lambda: heard.subscriber.active)
    assert daemon.process.wait(60) == os.EX_SOFTWARE


def test_a_reload_leaves_untouched_cameras_streaming_and_a_bad_file_leaves_all_running(
    tmp_path, rig, inbox, deck_video
):
    server = rig(rtsp_server())
    rig(camera(deck_video(), f"{server}/quiet"))
    rig(camera(deck_video("fire"), f"{server}/burning"))
    kept = {"kept": {"url": f"{server}/quiet"}}
    # This machine has no GPU, so asking for one is a real fall-back.
    daemon = rig(node(tmp_path, kept | {"removed": {"url": f"{server}/nothing"}}, {"engine": {"backend": "cuda"}}))
    heard = inbox(rig(Subscriber(daemon.publish)))
    assert "could not start CUDA" in heard.wait(kind="engine_on_cpu")["detail"]
    heard.wait(camera="removed", kind="no_video")
    received = daemon.metric("shipfire_frames_received_total", camera="kept")

    def reload():
        heard.messages.clear()
        daemon.process.send_signal(signal.SIGHUP)

    daemon.config.write_text("[cameras.deck]\npassword = canary")
    reload()
    assert "line 2" in heard.wait(kind="bad_config", event="raised")["detail"]
    daemon.configure(kept, {"metrics": {"listen": "127.0.0.1:1"}})
    reload()
    assert "metrics takes a restart" in heard.wait(kind="bad_config", event="raised")["detail"]

    daemon.configure(kept | {"added": {"url": f"{server}/burning"}})
    reload()
    heard.wait(camera="added", kind="fire")
    assert [each["kind"] for each in heard.subscriber.active] == ["fire"]
    assert daemon.metric("shipfire_frames_received_total", camera="kept") > received
    assert daemon.log.read_text().count("watching kept") == 1
    assert daemon.metric("shipfire_reconnects_total", camera="kept") == 0
    assert 'camera_up{camera="removed"}' not in daemon.scrape()
    assert "canary" not in daemon.log.read_text()


def test_a_gpu_that_comes_late_is_taken_up_and_one_that_fails_loses_no_picture(monkeypatch, tmp_path):
    """ONNX Runtime on the CPU stands in for the GPU."""
    shown = []
    with pytest.warns(UserWarning, match="Specified provider"):
        engine = keeper.EngineKeeper(EngineSettings(backend="cuda"), tmp_path, lambda backend, _: shown.append(backend))
    assert [fault.kind for fault in engine.faults()] == ["engine_on_cpu"]

    monkeypatch.setattr(keeper, "start_on_gpu", lambda *_: load_engine(DEFAULT_MODEL, "onnx-cpu"))
    engine.retry_gpu(float("inf"))
    assert engine.faults() == []
    monkeypatch.setattr("monitor.engine.onnx_backend.OnnxRuntime.run", lambda *_: 1 / 0)
    assert engine.detect([DeckScene(0, "fire", onset_s=0).picture(5)])[0][0].kind == "fire"
    assert [fault.kind for fault in engine.faults()] == ["engine_on_cpu"]
    assert shown == ["openvino-int8", "onnxruntime-cpu", "openvino-int8"]


def test_a_disk_is_full_below_the_stated_room(tmp_path, monkeypatch):
    assert retention.disk_fault(tmp_path) is None
    monkeypatch.setattr(retention, "_LOW_BYTES", 1 << 62)
    assert retention.disk_fault(tmp_path).kind == "disk_full"


def test_under_journald_each_line_carries_its_priority(tmp_path):
    with (tmp_path / "log").open("w") as log, suppress(subprocess.CalledProcessError):
        stream = os.fstat(log.fileno())
        environment = os.environ | {"JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino}"}
        subprocess.check_call([*SHIPFIRE, "detect", "absent"], stderr=log, env=environment)
    assert (tmp_path / "log").read_text().startswith("<6>model ")
