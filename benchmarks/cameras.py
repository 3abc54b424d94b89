"""Live cameras over RTSP: the gaps between looks, CPU, memory and time to alarm, and the peer on the same streams.

python -m benchmarks.cameras DATA --cameras 8 --cameras 32 [--peer-cameras 8] [--fires 12] [--together]
"""

import math
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain, pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import psutil
import typer

from benchmarks import peer
from benchmarks.replay.studio import Studio
from benchmarks.rig.node import Node, node, wait_until
from benchmarks.rig.ship import FPS, KEYFRAME_S, LAP_S, MOST_FIRES, LiveCamera, Stream, fire_videos, quiet_videos, ship
from monitor.boxes import KINDS
from monitor.client import Subscriber
from monitor.engine.model_file import DEFAULT_MODEL, read_model
from training.evaluation.clips import Clip

_SETTLE_S = 12
_PROMPT_S = 2.5

Cameras = Mapping[str, LiveCamera]


class _Usage:
    """A process's CPU and memory from now on, and what the rest of the machine took meanwhile."""

    def __init__(self, pid: int) -> None:
        self._process, self._megabytes = psutil.Process(pid), list[float]()
        self._process.cpu_percent()
        psutil.cpu_percent(percpu=True)

    def lasting(self, seconds: float) -> Iterator[None]:
        """Memory is sampled each time the caller comes back."""
        until_s = time.monotonic() + seconds
        while time.monotonic() < until_s:
            self._megabytes.append(self._process.memory_info().rss / 1e6)
            yield

    def describe(self, cameras: int) -> str:
        cores, all_cores = self._process.cpu_percent() / 100, sum(psutil.cpu_percent(percpu=True)) / 100
        peaks = ", ".join(f"{quarter.max():.0f}" for quarter in np.array_split(self._megabytes, 4))
        cpu = f"{cores:.2f} cores ({cores / cameras:.3f} a camera; rig {all_cores - cores:.2f})"
        return f"{cpu}, at most {peaks} MB in each quarter"


def _gaps(prompt: float, looks: float, cameras: int, seconds: float) -> str:
    """A camera that is never looked at has no gaps, so the looks that were due are given too."""
    due = cameras * seconds / KEYFRAME_S
    return f"{looks:.0f} looks of {due:.0f} due, {prompt / max(looks, 1):.1%} within {_PROMPT_S} s"


def _listen(
    running: Node, subscriber: Subscriber, cameras: int, seconds: float
) -> tuple[str, list[tuple[float, str, str]]]:
    """How the daemon did meanwhile, and the time, camera and kind of what it raised."""

    def counts() -> list[float]:
        scraped = running.scrape()
        gaps = [running.metric("shipfire_look_gap_seconds_bucket", scraped, le=le) for le in (f"{_PROMPT_S}", "+Inf")]
        return [*gaps, running.metric("shipfire_close_looks_total", scraped)]

    before, usage, raised = counts(), _Usage(running.process.pid), []
    for _ in usage.lasting(seconds):
        for item in subscriber.receive(0.05):
            if isinstance(item, dict) and item["event"] == "raised":
                raised.append((time.monotonic(), item["camera"], item["kind"]))
    used = usage.describe(cameras)
    prompt, looks, close_looks = (now - then for then, now in zip(before, counts(), strict=True))
    return f"{_gaps(prompt, looks, cameras, seconds)}, {close_looks:.0f} close looks, {used}", raised


def _ours(cameras: Cameras, seconds: float, fires: Sequence[Clip], together: bool) -> None:
    with ExitStack() as stack:
        folder, started_s = Path(stack.enter_context(TemporaryDirectory())), time.monotonic()
        running = stack.enter_context(node(folder, {name: {"url": each.url} for name, each in cameras.items()}))
        subscriber = stack.enter_context(Subscriber(running.publish))
        wait_until(lambda: running.listening() and running.metric("shipfire_camera_up") == len(cameras))
        print(f"shipfire, {len(cameras)} cameras: all watched after {time.monotonic() - started_s:.1f} s")
        early = _listen(running, subscriber, len(cameras), _SETTLE_S)[1]
        summary, raised = _listen(running, subscriber, len(cameras), seconds)
        print(f"  quiet: {summary}; raised: {[f'{name} {kind}' for _, name, kind in early + raised] or 'nothing'}")
        started_s = time.monotonic()
        running.scrape()
        print(f"  a metrics scrape: {1000 * (time.monotonic() - started_s):.0f} ms", flush=True)
        if fires:
            _burn(running, subscriber, cameras, fires, gap_s=0 if together else LAP_S)


def _burn(running: Node, subscriber: Subscriber, cameras: Cameras, fires: Sequence[Clip], gap_s: float) -> None:
    burning = dict(zip(list(cameras)[: len(fires)], fires, strict=True))
    for number, (name, fire) in enumerate(burning.items()):
        threading.Timer(number * gap_s, setattr, (cameras[name], "fire", fire)).start()
    summary, raised = _listen(running, subscriber, len(cameras), (len(fires) - 1) * gap_s + 2.5 * LAP_S)
    delays_s, others = dict.fromkeys(burning, math.inf), []
    for time_s, name, kind in raised:
        if kind not in KINDS or time_s < (onset_s := cameras[name].onset_s or math.inf):
            others.append(f"{name} {kind}")
        elif time_s - onset_s < delays_s[name]:
            delays_s[name] = time_s - onset_s
            print(f"  {burning[name].path.stem}: {kind} after {delays_s[name]:.1f} s")
    print(f"  burning: {summary}; also raised: {others or 'nothing'}")
    print(f"  fire to subscriber: median {median(delays_s.values()):.1f} s, longest {max(delays_s.values()):.1f} s")


def _peers(cameras: Cameras, seconds: float, model: Path, size_wh: tuple[int, int]) -> None:
    with TemporaryDirectory() as folder:
        (streams := Path(folder, "ship.streams")).write_text("\n".join(each.url for each in cameras.values()))
        command = [sys.executable, "-m", peer.__name__, *map(str, (model, streams, *size_wh, KEYFRAME_S * FPS))]
        started_s, log = time.monotonic(), Path(folder, "log")
        with log.open("w") as sink, subprocess.Popen(command, stdout=sink) as process:
            try:
                wait_until(lambda: "look " in log.read_text())
                print(f"Ultralytics, {len(cameras)} cameras: all watched after {time.monotonic() - started_s:.1f} s")
                time.sleep(_SETTLE_S)
                usage, since_s = _Usage(process.pid), time.monotonic()
                for _ in usage.lasting(seconds):
                    time.sleep(0.05)
                used = usage.describe(len(cameras))
            finally:
                process.kill()
        looks: defaultdict[str, list[float]] = defaultdict(list)
        for _, stream, time_s in (line.split() for line in log.read_text().splitlines() if line.startswith("look ")):
            looks[stream].append(float(time_s))
    gaps_s = [now - then for then, now in chain.from_iterable(map(pairwise, looks.values())) if now > since_s]
    prompt = sum(gap_s < _PROMPT_S for gap_s in gaps_s)
    print(f"  quiet: {_gaps(prompt, len(gaps_s), len(cameras), seconds)}, {used}", flush=True)


def main(
    data: Path,
    cameras: Annotated[list[int] | None, typer.Option(help="Repeat it to measure several counts.")] = None,
    peer_cameras: Annotated[list[int] | None, typer.Option(help="The same, for the peer.")] = None,
    stream: Stream = Stream.H264,
    seconds: float = 4 * LAP_S,
    fires: Annotated[int, typer.Option(max=MOST_FIRES, help="After the quiet spell, so many cameras show a fire.")] = 0,
    together: Annotated[bool, typer.Option(help="The fires start at once, not one a lap.")] = False,
    work: Path = Path("runs/footage"),
) -> None:
    """DATA holds clips/ and stills/. The streams and the peer's export are kept in --work."""
    studio, size_wh = Studio(data, work), read_model(DEFAULT_MODEL).manifest.input_sizes_wh[0]
    quiet, burning = quiet_videos(studio, stream), fire_videos(studio, stream, fires)
    for count in cameras or ():
        with ship(quiet, count) as live:
            _ours(live, seconds, burning, together)
    for count in peer_cameras or ():
        model = peer.made(peer.FASTEST, data, work, size_wh)
        with ship(quiet, count) as live:
            _peers(live, seconds, model, size_wh)


if __name__ == "__main__":
    typer.run(main)
