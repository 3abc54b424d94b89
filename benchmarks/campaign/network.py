"""Cameras behind a failing network, beside a healthy one on which a fire breaks out once a minute."""

import random
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

import psutil

from benchmarks.rig.footage import encode
from benchmarks.rig.node import Node, node
from benchmarks.rig.relay import Mode, Relay, relay
from benchmarks.rig.rtsp import camera, rtsp_server
from monitor.boxes import KINDS
from monitor.client import Message, Subscriber, acknowledge
from monitor.simulate.deck import DeckScene

_FPS, _LAP_S, _ONSET_S, _BURNS_S = 8, 60, 7, 10
_STEP_S, _RECOVERY_S = 1.5, 60.0
_SPOILERS: tuple[Mode, ...] = ("stall", "refuse", "lossy", "chatter")


class Usage(NamedTuple):
    megabytes: float
    threads: int
    files: int


@dataclass(frozen=True)
class Endurance:
    reconnects: int
    faults: int
    early: Usage  # medians over the second quarter, when caches are full, and over the last
    late: Usage
    fires: int
    delays_s: list[float]
    wrong: int  # alarms that no fire explains, and faults of the healthy camera
    left: int  # faults still listed when the network has been good for a minute


def reconnect_storm(folder: Path, reconnects: int) -> Endurance:
    def cut_all(links: Sequence[Relay]) -> None:
        for link in links:
            link.cut()

    return _endure(folder, cut_all, lambda daemon, _: daemon.metric("shipfire_reconnects_total") >= reconnects)


def soak(folder: Path, seconds: float) -> Endurance:
    rng = random.Random(0)

    def spoil_some(links: Sequence[Relay]) -> None:
        for link in links:
            if link.mode != "pass" and rng.random() < 0.15:
                link.mode = "pass"
            elif link.mode == "pass" and rng.random() < 0.05:
                link.mode = rng.choice(_SPOILERS)
                if link.mode == "refuse":
                    link.cut()

    return _endure(folder, spoil_some, lambda _, elapsed_s: elapsed_s >= seconds)


def _endure(folder: Path, disturb: Callable[[Sequence[Relay]], None], done: Callable[[Node, float], bool]) -> Endurance:
    quiet_video, burning_video = _videos(folder)
    heard: list[tuple[float, Message]] = []
    usages: list[Usage] = []
    with ExitStack() as rig:
        server = rig.enter_context(rtsp_server())
        rig.enter_context(camera(quiet_video, f"{server}/quiet"))
        plug = rig.enter_context(ExitStack())
        plug.enter_context(camera(quiet_video, f"{server}/healthy"))
        links, urls = zip(*(rig.enter_context(relay(f"{server}/quiet")) for _ in range(15)), strict=True)
        cameras = {f"cam{number}": {"url": url} for number, url in enumerate(urls)}
        daemon = rig.enter_context(node(folder, cameras | {"healthy": {"url": f"{server}/healthy"}}))
        subscriber, process = rig.enter_context(Subscriber(daemon.publish)), psutil.Process(daemon.process.pid)

        def listen(seconds: float) -> None:
            until_s = time.monotonic() + seconds
            while time.monotonic() < until_s:
                for item in subscriber.receive(0.05):
                    if isinstance(item, dict) and item["event"] == "raised":
                        heard.append((time.monotonic(), item))
                        if item["kind"] in KINDS:
                            acknowledge(item["id"], daemon.control)

        while "alerts on" not in daemon.log.read_text() and daemon.process.poll() is None:
            listen(0.5)
        plug.close()
        plug.enter_context(camera(burning_video, f"{server}/healthy"))
        started_s = time.monotonic()
        while not done(daemon, time.monotonic() - started_s) or time.monotonic() - started_s < _ONSET_S + _BURNS_S:
            listen(_STEP_S)
            usages.append(Usage(process.memory_info().rss / 1e6, process.num_threads(), process.num_fds()))
            disturb(links)
        onsets_s = range(_ONSET_S, round(time.monotonic() - started_s) - _BURNS_S + 1, _LAP_S)
        for link in links:
            link.mode = "pass"
        deadline_s = time.monotonic() + _RECOVERY_S
        while (left := daemon.metric("shipfire_faults_active")) and time.monotonic() < deadline_s:
            listen(1)
        reconnects = daemon.metric("shipfire_reconnects_total")

    healthy = [(time_s - started_s, message["kind"]) for time_s, message in heard if message["camera"] == "healthy"]
    delays_s = [
        time_s - onset_s
        for onset_s in onsets_s
        for time_s, kind in healthy
        if kind == "fire" and 0 < time_s - onset_s < 20
    ]
    others = [message["kind"] for _, message in heard if message["camera"] != "healthy"]
    unexplained = sum(kind != "fire" or (time_s - _ONSET_S) % _LAP_S >= 20 for time_s, kind in healthy)
    quarter = len(usages) // 4
    early, late = (
        Usage(*map(median_low, zip(*part, strict=True))) for part in (usages[quarter : 2 * quarter], usages[-quarter:])
    )
    false_alarms = sum(kind in KINDS for kind in others)
    faults = len(others) - false_alarms
    return Endurance(
        round(reconnects), faults, early, late, len(onsets_s), delays_s, unexplained + false_alarms, round(left)
    )


def _videos(folder: Path) -> tuple[Path, Path]:
    folder.mkdir()
    quiet, burning = DeckScene(), DeckScene(0, "fire", onset_s=_ONSET_S)
    times_s = [number / _FPS for number in range(_LAP_S * _FPS)]
    lap = ((burning if time_s < _ONSET_S + _BURNS_S else quiet).picture(time_s) for time_s in times_s)
    return (
        encode(folder / "quiet.mp4", map(quiet.picture, times_s[: 10 * _FPS]), _FPS),
        encode(folder / "burning.mp4", lap, _FPS),
    )
