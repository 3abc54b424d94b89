"""Live 1080p25 cameras over RTSP: the gaps between looks, the daemon's CPU and memory, and time to alarm.

python -m benchmarks.cameras DATA [--cameras 16] [--seconds 120]
"""

import time
from contextlib import ExitStack
from itertools import chain, cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import typer

from benchmarks.rig.footage import encode, frames, with_noise
from benchmarks.rig.node import Node, node
from benchmarks.rig.rtsp import camera, rtsp_server
from monitor.client import Subscriber

# Lamps, headlights and a neon sign are among them, so that close looks are part of the load.
_QUIET = ("night-street-a", "dock", "vegas", "sea-b", "night-street-b", "room-people", "highway-a", "quarry")
_FIRE = "fire-toy-house"
_SIZE_WH, _FPS, _LAP_S, _ONSET_S = (1920, 1080), 25, 12, 5.0
_RATE = {"b": "4M", "maxrate": "4M", "bufsize": "8M"}
_SETTLE_S = 10


def _stream(work: Path, name: str, *parts: tuple[Path, float]) -> Path:
    """H.264 at 4 Mbit/s with sensor noise, made of so many seconds of each clip."""
    path = work / f"{name}.mp4"
    if not path.exists():
        work.mkdir(parents=True, exist_ok=True)
        laps = (
            islice((picture for each in cycle([clip]) for picture in frames(each, _SIZE_WH)), round(seconds * _FPS))
            for clip, seconds in parts
        )
        encode(path, with_noise(chain.from_iterable(laps), sigma=3), _FPS, options=_RATE)
    return path


def _look_gaps(running: Node) -> list[float]:
    scraped = running.scrape()
    return [running.metric("shipfire_look_gap_seconds_bucket", scraped, le=bound) for bound in ("2.5", "5.0", "+Inf")]


def _listen(subscriber: Subscriber, seconds: float) -> list[tuple[float, str, str]]:
    started_s, raised = time.monotonic(), []
    while (now_s := time.monotonic() - started_s) < seconds:
        for item in subscriber.receive(0.05):
            if isinstance(item, dict) and item["event"] == "raised":
                raised.append((now_s, item["camera"], item["kind"]))
    return raised


def main(data: Path, cameras: int = 16, seconds: int = 120, work: Path = Path("runs/footage/1080p")) -> None:
    """DATA holds clips/. After the quiet spell, the first camera shows a fire. Streams are kept in --work."""
    clips = data / "clips"
    quiet = [_stream(work, name, (clips / f"none-{name}.mp4", _LAP_S)) for name in _QUIET]
    burning = _stream(work, "fire", (clips / "none-dock.mp4", _ONSET_S), (clips / f"{_FIRE}.mp4", 15))
    with rtsp_server() as server, ExitStack() as rig:
        urls = {f"cam{number}": f"{server}/cam{number}" for number in range(cameras)}
        first = rig.enter_context(ExitStack())
        for number, (url, video) in enumerate(zip(urls.values(), cycle(quiet))):
            (rig if number else first).enter_context(camera(video, url))
            time.sleep(2 / cameras)  # real cameras' keyframes are not in step
        running = rig.enter_context(
            node(Path(rig.enter_context(TemporaryDirectory())), {name: {"url": url} for name, url in urls.items()})
        )
        subscriber = rig.enter_context(Subscriber(running.publish))
        _listen(subscriber, _SETTLE_S)

        process = psutil.Process(running.process.pid)
        process.cpu_percent()
        gaps, close_looks = _look_gaps(running), running.metric("shipfire_close_looks_total")
        raised = _listen(subscriber, seconds)
        cores = process.cpu_percent() / 100
        prompt, tolerable, looks = (after - before for before, after in zip(gaps, _look_gaps(running), strict=True))
        close_looks = running.metric("shipfire_close_looks_total") - close_looks
        print(f"{cameras} cameras for {seconds} s: {looks:.0f} looks, {close_looks:.0f} close looks")
        print(f"gaps under 2.5 s: {prompt / looks:.2%}; over 5 s: {looks - tolerable:.0f}")
        print(f"{cores:.2f} cores ({cores / cameras:.3f} a camera), {process.memory_info().rss / 1e6:.0f} MB")
        print("alarms and faults while quiet:", [f"{name} {kind}" for _, name, kind in raised] or "none")

        first.close()
        first.enter_context(camera(burning, urls["cam0"]))
        for time_s, name, kind in _listen(subscriber, _ONSET_S + 15):
            print(f"{name}: {kind} {time_s - _ONSET_S:.1f} s after the fire came into view")


if __name__ == "__main__":
    typer.run(main)
