"""Cameras that go blind in every way at once, through a real RTSP server."""

import re
import socket
from contextlib import ExitStack
from itertools import chain
from urllib.parse import urlsplit

import av
import numpy as np
import psutil
import pytest

from benchmarks.rig.footage import encode
from benchmarks.rig.node import node
from benchmarks.rig.relay import relay
from benchmarks.rig.rtsp import camera, rtsp_server
from benchmarks.rig.spoiled import HEALTHY, SPOILED, view
from monitor.client import Subscriber
from monitor.simulate.deck import DeckScene
from monitor.video.packets import UnusableStreamError, read_packets
from monitor.video.source import parse_source


def test_each_kind_of_blindness_is_raised_and_cleared_and_healthy_views_are_left_alone(
    tmp_path, rig, inbox, deck_video
):
    server, deck = rig(rtsp_server()), DeckScene().picture(0)
    names = {name: name.replace(" ", "-") for name in (*SPOILED, *HEALTHY)}
    plugs = {name: rig(ExitStack()) for name in names.values()}
    for name, slug in names.items():
        video = encode(tmp_path / f"{slug}.mp4", view(name, deck, 6, 4), 4, options={"qp": "22"})
        plugs[slug].enter_context(camera(video, f"{server}/{slug}"))
    urls = {slug: f"{server}/{slug}" for slug in plugs}
    rig(camera(deck_video(), f"{server}/deck"))
    links = {}
    for mode in ("stall", "lossy", "chatter"):
        links[mode], urls[mode] = rig(relay(f"{server}/deck"))
    daemon = rig(node(tmp_path, {name: {"url": url} for name, url in urls.items()}))
    heard = inbox(rig(Subscriber(daemon.publish)))
    heard.until(lambda: "alerts on" in daemon.log.read_text() and daemon.metric("shipfire_camera_up") == len(urls))

    for mode, link in links.items():
        link.mode = mode
    for mode, link in links.items():
        heard.wait(camera=mode, kind="no_video", event="raised")
        link.mode = "pass"
    for mode in links:
        heard.wait(camera=mode, kind="no_video", event="cleared")
    for name, kind in SPOILED.items():
        heard.wait(camera=name, kind=kind, event="raised")
        assert daemon.metric("shipfire_faults_active", camera=name, kind=kind) == 1
    assert sorted(heard.raised()) == sorted([*SPOILED.items(), *((mode, "no_video") for mode in links)])

    for name in SPOILED:
        plugs[name].close()
        plugs[name].enter_context(camera(deck_video(codec="libx265"), urls[name]))
    for name, kind in SPOILED.items():
        heard.wait(camera=name, kind=kind, event="cleared")
    assert daemon.metric("shipfire_faults_active") == 0


def test_a_fire_that_destroys_its_camera_alarms_and_an_operator_can_close_it(tmp_path, rig, inbox, run):
    """The flame shows for the last 0.75 s before a keyframe that is black, or never comes."""
    server, quiet, burning = rig(rtsp_server()), DeckScene(), DeckScene(0, "fire", onset_s=-10)
    seen = [(quiet if number < 111 else burning).picture(number / 12) for number in range(120)]
    black = [np.zeros_like(seen[0])] * 240
    daemon = rig(node(tmp_path, {name: {"url": f"{server}/{name}"} for name in ("blanked", "lost", "unplugged")}))
    heard = inbox(rig(Subscriber(daemon.publish)))
    videos = {"blanked": chain(seen, black), "lost": seen, "unplugged": seen[:108]}
    videos = {name: encode(tmp_path / f"{name}.mp4", pictures, 12) for name, pictures in videos.items()}
    heard.until(lambda: "alerts on" in daemon.log.read_text())
    for name, video in videos.items():
        rig(camera(video, f"{server}/{name}", laps=1))
    alarms = [heard.wait(camera=name, kind="fire") for name in ("blanked", "lost")]
    assert [alarm["unconfirmed"] for alarm in alarms] == [True, True]
    heard.until(
        lambda: ("unplugged", "no_video") in [(each["camera"], each["kind"]) for each in heard.subscriber.active]
    )

    assert "can see" in run("monitor", "close", alarms[0]["id"], "--config", daemon.config).stderr
    assert run("monitor", "close", alarms[1]["id"], "--config", daemon.config).returncode == 0
    assert heard.wait(id=alarms[1]["id"], event="cleared")["detail"] == "closed by an operator"
    assert ("unplugged", "fire") not in heard.raised()
    with av.open(daemon.state / "evidence" / alarms[1]["id"] / "clip-1.mkv") as clip:
        assert next(clip.decode()).width == 640


def test_an_audio_only_camera_is_named_and_a_url_password_is_not_in_the_process_list(tmp_path, rig, inbox):
    server = rig(rtsp_server())
    daemon = rig(node(tmp_path, {}, urls=[f"{server}/audio".replace("//", "//viewer:canary@")]))
    heard = inbox(rig(Subscriber(daemon.publish)))
    heard.wait(kind="no_video", detail=f"{server}: no stream at that path")
    microphone = rig(av.open(f"{server}/audio", "w", "rtsp", {"rtsp_transport": "tcp"}))
    microphone.add_stream("pcm_mulaw", 8000, layout="mono")
    microphone.start_encoding()
    heard.wait(kind="no_video", detail=f"{server}: it has no video stream")
    assert "canary" not in " ".join(psutil.Process(daemon.process.pid).cmdline())


def test_an_unknown_codec_is_named(rig):
    url = f"{rig(rtsp_server())}/odd"
    publisher = rig(socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=10))
    sdp = "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=-\r\nt=0 0\r\n"
    sdp += "m=video 0 RTP/AVP 96\r\na=rtpmap:96 ODD/90000\r\na=control:0\r\n"
    requests = (
        (f"ANNOUNCE {url}", f"Content-Type: application/sdp\r\nContent-Length: {len(sdp)}\r\n", sdp),
        (f"SETUP {url}/0", "Transport: RTP/AVP/TCP;unicast;interleaved=0-1;mode=record\r\n", ""),
        (f"RECORD {url}", "", ""),
    )
    session = ""
    for number, (line, headers, body) in enumerate(requests):
        publisher.sendall(f"{line} RTSP/1.0\r\nCSeq: {number}\r\n{session}{headers}\r\n{body}".encode())
        if found := re.search(r"Session: [\w-]+", publisher.recv(4096).decode()):
            session = f"{found[0]}\r\n"
    with pytest.raises(UnusableStreamError, match="codec is unknown"):
        next(read_packets(parse_source(url), live=True))
