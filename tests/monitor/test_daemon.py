"""The daemon as a subprocess, with a real RTSP server and real sockets."""

import json
import signal
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

import zmq

from benchmarks.replay.studio import Studio, remake
from benchmarks.rig.node import SHIPFIRE, node
from benchmarks.rig.rtsp import camera, free_port, rtsp_server
from monitor.client import Subscriber

FIELDS = {
    *("v", "node", "epoch", "seq", "time", "id", "camera", "kind", "event"),
    *("acknowledged", "cleared", "score", "box", "drill", "unconfirmed"),
}


def test_a_real_fire_among_quiet_cameras_raises_one_alarm_while_a_camera_dies_and_returns(
    data, tmp_path, rig, inbox, run
):
    clips = {"yard": "fire-toy-house.mp4", "street": "none-night-street-a.mp4", "dock": "none-dock.mp4"}
    server = rig(rtsp_server())
    urls = {name: f"{server}/{name}" for name in clips}
    plugs = {name: rig(ExitStack()) for name in clips}
    stored = {clip.name: clip for clip in Studio(data, tmp_path).clips()}
    sent = Studio(data, tmp_path).make("h264", (remake(stored[name]) for name in clips.values()))
    videos = {name: clip.path for name, clip in zip(clips, sent, strict=True)}
    for name, video in videos.items():
        plugs[name].enter_context(camera(video, urls[name]))
    daemon = rig(node(tmp_path, {name: {"url": url} for name, url in urls.items()}))
    heard = inbox(rig(Subscriber(daemon.publish)))

    alarm = heard.wait(kind="fire", event="raised")
    assert set(alarm) == FIELDS
    assert (alarm["camera"], alarm["node"], alarm["drill"], alarm["acknowledged"]) == ("yard", "rig", False, False)
    x0, y0, x1, y1 = alarm["box"]
    assert 0 <= x0 < x1 <= 1
    assert 0 <= y0 < y1 <= 1

    assert run("monitor", "ack", alarm["id"], "--config", daemon.config).returncode == 0
    assert heard.wait(id=alarm["id"], event="acknowledged")["seq"] == alarm["seq"] + 1
    refused = run("monitor", "ack", "nothing", "--config", daemon.config)
    assert (refused.returncode, refused.stderr) == (1, "error: no alarm or fault on the list has the id 'nothing'\n")

    def looks(name):
        return daemon.metric("shipfire_frames_analysed_total", camera=name)

    heard.until(lambda: daemon.metric("shipfire_camera_up") == 3)
    plugs["dock"].close()
    street_looks = looks("street")
    heard.wait(camera="dock", kind="no_video", event="raised")
    assert [daemon.metric("shipfire_camera_up", camera=name) for name in clips] == [1, 1, 0]
    assert looks("street") > street_looks
    plugs["dock"].enter_context(camera(videos["dock"], urls["dock"]))
    heard.wait(camera="dock", kind="no_video", event="cleared")

    assert heard.raised() == [("yard", "fire"), ("dock", "no_video")]
    assert daemon.metric("shipfire_camera_up") == 3
    assert daemon.metric("shipfire_alarms_total") == daemon.metric("shipfire_alarms_total", camera="yard") == 1
    assert daemon.metric("shipfire_reconnects_total", camera="dock") >= 1
    assert daemon.metric("shipfire_engine_info", backend="openvino-int8") == 1
    assert daemon.metric("shipfire_camera_fps", camera="street") > daemon.metric("shipfire_analysed_fps") > 0
    for name in ("frames_received_total", "frames_skipped_total", "frame_age_seconds_count", "batch_size_count"):
        assert daemon.metric(f"shipfire_{name}") > 0
    for stage in ("decode", "engine", "glance", "close_look"):
        assert daemon.metric("shipfire_stage_seconds_count", stage=stage) > 0
    assert "openvino-int8" in daemon.log.read_text()


def test_late_subscribers_learn_of_an_alarm_and_bad_requests_do_no_harm(deck_video, tmp_path, rig, inbox):
    url = f"{rig(rtsp_server())}/deck"
    rig(camera(deck_video("fire", "libx265"), url))
    daemon = rig(node(tmp_path, {"deck": {"url": url}}))
    alarm = inbox(rig(Subscriber(daemon.publish))).wait(kind="fire")

    replay = b'{"v": 1, "command": "replay", "after": {"epoch": "1"}}'
    for request in (b"\xff", b"[" * 4000, b" " * 500_000, b'{"v": 1, "command": "ack", "id": 5}', replay):
        with zmq.Context.instance().socket(zmq.REQ) as control:
            control.rcvtimeo = 10_000
            control.connect(daemon.control)
            control.send(request)
            assert control.recv_json()["ok"] is False

    bare = rig(zmq.Context.instance().socket(zmq.SUB))
    bare.rcvtimeo = 10_000
    bare.subscribe("heartbeat/")
    bare.connect(daemon.publish)
    heartbeat = json.loads(bare.recv_multipart()[1])
    assert (heartbeat["active"], heartbeat["seq"], heartbeat["epoch"]) == ([alarm], alarm["seq"], alarm["epoch"])

    watch = rig(subprocess.Popen([*SHIPFIRE, "watch", daemon.publish, "--json"], stdout=subprocess.PIPE))
    try:
        assert json.loads(watch.stdout.readline()) == alarm
    finally:
        watch.kill()
    assert "torch" not in Path(f"/proc/{daemon.process.pid}/maps").read_text()


def test_each_broken_camera_gets_a_fault_that_names_its_cause_and_no_password(deck_video, tmp_path, rig, inbox):
    password = "can@ry /#?%+x"
    server = rig(rtsp_server(("viewer", password)))
    rig(camera(deck_video(), f"{server}/deck"))
    mute = rig(socket.create_server(("127.0.0.1", 0)))
    login = {"username": "viewer", "password": password}
    cameras = {
        "good": {"url": f"{server}/deck", **login},
        "wrong-password": {"url": f"{server}/deck", **login, "password": f"{password}!"},
        "wrong-path": {"url": f"{server}/nothing", **login},
        "off": {"url": f"rtsp://127.0.0.1:{free_port()}/deck", **login},
        "mute": {"url": f"rtsp://127.0.0.1:{mute.getsockname()[1]}/deck", **login},
    }
    daemon = rig(node(tmp_path, cameras))
    heard = inbox(rig(Subscriber(daemon.publish)))
    causes = {"wrong-password": "password was refused", "wrong-path": "no stream", "off": "refused", "mute": "no video"}
    for name, cause in causes.items():
        assert cause in heard.wait(camera=name, kind="no_video")["detail"]
    heard.until(lambda: daemon.metric("shipfire_camera_up", camera="good"))
    assert daemon.metric("shipfire_reconnects_total", camera="wrong-password") == 0
    assert "good" not in {message["camera"] for message in heard.messages}

    scraped = daemon.scrape()
    daemon.process.send_signal(signal.SIGTERM)  # while the mute camera is still connecting
    assert daemon.process.wait(10) == 0
    for output in (scraped, daemon.log.read_text(), json.dumps(heard.messages)):
        assert password[:6] not in output
        assert quote(password[:6]) not in output


def test_a_second_daemon_on_the_same_state_is_refused(deck_video, tmp_path, rig, inbox, run):
    daemon = rig(node(tmp_path, {"file": {"url": str(deck_video("fire"))}}))
    inbox(rig(Subscriber(daemon.publish))).wait(camera="file", kind="fire")
    second = run("monitor", "run", "--config", daemon.config)
    assert second.returncode == 1
    assert second.stderr == f"error: state_dir {tmp_path / 'state'} is in use by another shipfire daemon\n"
