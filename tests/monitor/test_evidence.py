import json
import os
import resource
import signal
import zipfile
from contextlib import closing, suppress
from dataclasses import replace

import av
import numpy as np
import pytest
from PIL import Image

from benchmarks.rig.footage import encode, frames
from benchmarks.rig.node import node
from benchmarks.rig.rtsp import camera, rtsp_server
from monitor.client import Subscriber, acknowledge
from monitor.config import Evidence
from monitor.simulate.deck import DeckScene
from monitor.store.clip import Clip
from monitor.store.retention import prune
from monitor.video.packets import read_packets
from monitor.video.source import local_source


@pytest.mark.parametrize(("codec", "b_frames"), [("libx264", 2), ("libx265", 2), ("mjpeg", 0)])
@pytest.mark.parametrize("described", [True, False], ids=["parameters known", "parameters only in the stream"])
def test_a_clip_is_the_cameras_own_video_and_plays_when_cut_off(tmp_path, codec, b_frames, described):
    scene = DeckScene()
    name = "in.mp4" if described or codec == "mjpeg" else "in.ts"
    video = encode(tmp_path / name, (scene.picture(n / 5) for n in range(30)), 5, codec, b_frames=b_frames)
    packets = list(read_packets(local_source(video), live=False))
    if not described:
        form = replace(packets[0].format, extradata=None, size_wh=(0, 0))
        form.template.codec_context.extradata = None
        packets = [replace(packet, format=form) for packet in packets]
    with closing(Clip(tmp_path / "whole.mkv", packets, (2, 2))) as clip:
        clip.append(packets)
        (tmp_path / "cut.mkv").write_bytes((tmp_path / "whole.mkv").read_bytes()[:-100])
    assert np.array_equal(list(frames(tmp_path / "whole.mkv")), list(frames(video)))
    with av.open(tmp_path / "whole.mkv") as container:
        assert [frame.time for frame in container.decode()] == pytest.approx([n / 5 for n in range(30)])
    assert len(list(frames(tmp_path / "cut.mkv"))) >= 20


def test_retention_takes_the_oldest_and_spares_what_is_listed_or_not_ours(tmp_path):
    day_s, ids = 86400, [letter * 12 for letter in "abcde"]
    for name, age_days in zip([*ids, "notes"], (200, 100, 3, 2, 1, 300), strict=True):
        (tmp_path / name).mkdir()
        (tmp_path / name / "clip-1.mkv").write_bytes(bytes(1000))
        os.utime(tmp_path / name, ((1000 - age_days) * day_s,) * 2)

    def left(limits):
        prune(tmp_path, limits, 1000 * day_s, spared={ids[0]})
        return "".join(sorted(each.name[0] for each in tmp_path.iterdir()))

    assert left(Evidence()) == "acden"
    assert left(Evidence(max_gb=2500e-9)) == "aen"


def test_an_incident_from_snapshot_to_zip_and_then_a_disk_that_takes_no_more(tmp_path, rig, inbox, run, deck_video):
    scene, server = DeckScene(0, "fire", onset_s=15), rig(rtsp_server())
    video = encode(tmp_path / "deck.mp4", (scene.picture(n / 8) for n in range(8 * 50)), 8, b_frames=2)
    daemon = rig(node(tmp_path, cameras := {"deck": {"url": f"{server}/deck"}}))
    heard = inbox(rig(Subscriber(daemon.publish)))
    heard.until(lambda: "alerts on" in daemon.log.read_text())
    rig(camera(video, f"{server}/deck"))
    alarm = heard.wait(kind="fire")
    acknowledge(alarm["id"], daemon.control)
    folder = daemon.state / "evidence" / alarm["id"]

    def finished():
        with suppress(av.FFmpegError), av.open(folder / "clip-1.mkv") as container:
            return container.duration

    assert 29 < heard.until(finished) / av.time_base < 34
    snapshot = np.asarray(Image.open(folder / "snapshot.jpg"), int)
    x0, y0, x1, _ = alarm["box"]
    red, green, _ = snapshot[round(y0 * 360), round(x0 * 640) : round(x1 * 640)].mean(axis=0)
    assert red - green > 80

    events = run("monitor", "events", "--config", daemon.config, "--json", "--camera", "deck", "--last", 2)
    assert [json.loads(line) for line in events.stdout.splitlines()] == heard.messages[-2:]
    assert run("monitor", "events", "--config", daemon.config, "--since", "2999-01-01").stdout == ""
    words = ["export", alarm["id"], "--config", daemon.config, "--out", tmp_path / "incident.zip"]
    assert run("monitor", *words).returncode == 0
    assert "File exists" in run("monitor", *words).stderr
    with zipfile.ZipFile(tmp_path / "incident.zip") as archive:
        assert archive.namelist() == ["incident.json", "alarm.json", "clip-1.mkv", "snapshot.jpg"]
        assert json.loads(archive.read("incident.json"))["messages"] == heard.messages[-2:]

    # From here no file of the daemon's can grow.
    rig(camera(deck_video("fire"), f"{server}/hold"))
    daemon.configure(cameras | {"hold": {"url": f"{server}/hold"}})
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    daemon.process.send_signal(signal.SIGHUP)
    assert heard.wait(camera="hold", kind="fire")["epoch"] != alarm["epoch"]
    assert "journal.sqlite" in heard.wait(kind="journal_failed")["detail"]
    notice = heard.wait(kind="evidence_failed")
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    acknowledge(notice["id"], daemon.control)
    heard.wait(kind="evidence_failed", event="cleared")
    heard.wait(kind="journal_failed", event="cleared")
    journalled = run("monitor", "events", "--config", daemon.config, "--json").stdout
    assert [json.loads(line) for line in journalled.splitlines()] == heard.messages
