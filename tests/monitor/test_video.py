from dataclasses import replace
from itertools import pairwise
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.rig.footage import encode
from monitor.errors import ShipfireError
from monitor.scan import looks
from monitor.video.looks import MOST_PICTURES, Viewer
from monitor.video.packets import _timed, read_packets
from monitor.video.ring import PacketRing
from monitor.video.schedule import LookSchedule
from monitor.video.source import local_source

SECONDS = 14


def clock(fps, size_wh=(192, 128), seconds=SECONDS):
    """Pictures whose top half is as bright as their time is late, over a moving texture."""
    texture = cv2.resize(np.random.default_rng(0).integers(0, 255, (16, 24, 3), np.uint8), size_wh)
    for number in range(round(seconds * fps)):
        picture = np.roll(texture, number, axis=1)
        picture[: size_wh[1] // 2] = min(255, 20 + round(15 * number / fps))
        yield picture


def shown_s(picture):
    return (picture.rgb[:20].mean() - 20) / 15


STREAMS = {
    "h264": {},
    "h264 with B-frames": {"b_frames": 3},
    "h264 with open groups": {"b_frames": 3, "params": "open-gop=1"},
    "h264 with a keyframe every 10 s": {"keyframe_s": 10},
    "h264 with a keyframe every 3 s": {"keyframe_s": 3, "b_frames": 2},
    "h264 with a keyframe every half second": {"keyframe_s": 0.5},
    "h264 with one keyframe": {"keyframe_s": 1000},
    "h264 with intra-refresh": {"params": "intra-refresh=1"},
    "h264 at 1 fps": {"fps": 1},
    "h265": {"codec": "libx265"},
    "h265 with B-frames and open groups": {"codec": "libx265", "b_frames": 3},
    "portrait": {"size_wh": (128, 192)},
    "odd sizes": {"size_wh": (202, 118)},
    "4K": {"size_wh": (3840, 2160), "fps": 1, "options": {"preset": "ultrafast"}},
    "mjpeg": {"codec": "mjpeg"},
}


@pytest.mark.parametrize("stream", STREAMS)
def test_every_kind_of_stream_gets_a_fresh_look_every_2_s_with_its_history(tmp_path, stream):
    options = {"fps": 15, **STREAMS[stream]}
    video = encode(tmp_path / "clock.mkv", clock(options["fps"], options.pop("size_wh", (192, 128))), **options)
    seen = [(look.picture, list(look.history())) for look in looks(local_source(video), 2.0)]
    times = [picture.time_s for picture, _ in seen]
    assert times[0] == 0
    assert times[-1] > SECONDS - 1.6
    assert len(times) <= SECONDS / 1.4
    assert max(after - before for before, after in pairwise(times)) < 2.5
    for picture, history in seen[1:-1]:
        assert picture.time_s - history[0].time_s >= 1.4
        assert len(history) < MOST_PICTURES
        for each in (*history, picture):
            assert shown_s(each) == pytest.approx(each.time_s, abs=0.45)


def test_frames_built_on_a_damaged_one_are_never_shown(tmp_path):
    video = encode(tmp_path / "clock.mp4", clock(15), 15)
    viewer, histories = Viewer(PacketRing(), 2.0), []
    for packet in read_packets(local_source(video), live=False):
        if packet.number == 40:  # at 2.7 s
            cut = av.Packet(bytes(packet.data)[: packet.data.size // 2])
            cut.pts = packet.number
            packet = replace(packet, data=cut)
        if viewer.receive(packet):
            histories.append([picture.time_s for picture in viewer.look(packet).history()])
    assert histories[2]
    assert max(histories[2]) < 2.66
    assert max(histories[3]) > 5.5


def test_a_recording_with_an_unreadable_stretch_says_so(tmp_path):
    whole = encode(tmp_path / "whole.mp4", clock(15), 15)
    content = bytearray(whole.read_bytes())
    with av.open(whole) as container:
        for packet in container.demux():
            if packet.size and 3 < packet.pts * packet.time_base < 11:
                content[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    whole.write_bytes(content)
    with pytest.raises(ShipfireError, match="no usable picture from 3 s to 12 s"):
        list(looks(local_source(whole), 2.0))


def test_the_ring_keeps_only_the_last_seconds(tmp_path):
    ring = PacketRing()
    for packet in read_packets(local_source(encode(tmp_path / "clock.mp4", clock(5, seconds=41), 5)), live=False):
        ring.append(packet)
    held = ring.up_to(packet)
    assert held[0].keyframe
    assert 12 <= held[-1].time_s - held[0].time_s <= 14


def test_the_ring_is_capped_in_bytes_when_keyframes_are_minutes_apart(tmp_path):
    ring = PacketRing()
    for packet in read_packets(local_source(encode(tmp_path / "clock.mp4", clock(5), 5, keyframe_s=999)), live=False):
        ring.append(replace(packet, data=av.Packet(1 << 20)))
    assert len(ring.held()) == 32


@pytest.mark.parametrize(("params", "usable"), [("intra-refresh=1:keyint=30", True), ("", False)])
def test_h265_joined_without_a_keyframe_is_used_only_if_it_refreshes_itself(tmp_path, params, usable):
    video = encode(tmp_path / "clock.mp4", clock(15), 15, "libx265", keyframe_s=999, params=params)
    viewer, seen = Viewer(PacketRing(), 2.0), []
    for packet in read_packets(local_source(video), live=False):
        if packet.number >= 5 and viewer.receive(packet) and (look := viewer.look(packet)):
            seen.append(look.picture)
    assert bool(seen) == usable
    for picture in seen:
        assert shown_s(picture) == pytest.approx(picture.time_s, abs=0.45)


@pytest.mark.parametrize("shift", [None, 2**32, -(2**32)])
def test_timestamps_that_jump_wrap_or_vanish_have_no_effect(tmp_path, shift):
    with av.open(encode(tmp_path / "clock.mp4", clock(15), 15)) as container:
        packets = [packet for packet in container.demux() if packet.size]
        for packet in packets[100:]:
            packet.pts = packet.dts = shift and packet.dts + shift
        times = [each[1:] for each in _timed(SimpleNamespace(demux=lambda _: packets), container.streams.video[0])]
    assert np.allclose(times, [(number / 15,) * 2 for number in range(len(packets))])


@settings(derandomize=True, deadline=None)
@given(fps=st.integers(10, 60), group_s=st.floats(0.02, 30), phase=st.integers(0, 100))
def test_no_keyframe_interval_stretches_the_gap_between_looks(fps, group_s, phase):
    schedule, group = LookSchedule(2.0), max(1, round(group_s * fps))
    times = [n / fps for n in range(60 * fps) if schedule.advance(n / fps, (n + phase) % group == 0)]
    assert max(after - before for before, after in pairwise([0, *times, 60])) <= 2.501
    assert len(times) <= 60


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_a_resolution_that_changes_mid_stream_is_followed(tmp_path, codec):
    sizes_wh = [(192, 128), (320, 180)]
    parts = [encode(tmp_path / f"{size[0]}.ts", clock(15, size, 6), 15, codec).read_bytes() for size in sizes_wh]
    (tmp_path / "both.ts").write_bytes(b"".join(parts))
    seen = [[*look.history(), look.picture] for look in looks(local_source(tmp_path / "both.ts"), 2.0)]
    assert [{each.rgb.shape[1] for each in pictures} for pictures in seen] == [{192}] * 3 + [{320}] * 4
