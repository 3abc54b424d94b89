"""Live cameras over RTSP: the gaps between looks, CPU, memory and time to alarm, and the peer on the same streams.

python -m benchmarks.cameras DATA --cameras 8 --cameras 32 [--peer-cameras 8] [--fires 12] [--together]
"""

import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from itertools import chain, pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Annotated

import psutil
import typer

from benchmarks import peer
from benchmarks.replay.studio import Studio
from benchmarks.rig.node import Node, node
from benchmarks.rig.ship import FPS, KEYFRAME_S, LAP_S, MOST_FIRES, LiveCamera, Stream, fire_videos, quiet_videos, ship
from monitor.client import Subscriber
from monitor.engine.model_file import DEFAULT_MODEL, read_model
from training.evaluation.clips import Clip

_SETTLE_S = 12
_START_LIMIT_S = 120
_PROMPT_S = 2.5

Cameras = Mapping[str, LiveCamera]


class _Usage:
    """A process's CPU and memory from now on, and what the rest of the machine took meanwhile."""

    def __init__(self, pid: int) -> None:
        self._process = psutil.Process(pid)
        self._process.cpu_percent()
        psutil.cpu_percent(percpu=True)

    def describe(self, cameras: int) -> str:
        cores, all_cores = self._process.cpu_percent() / 100, sum(psutil.cpu_percent(percpu=True)) / 100
        megabytes = self._process.memory_info().rss / 1e6
        return f"{cores:.2f} cores ({cores / cameras:.3f} a camera; rig {all_cores - cores:.2f}), {megabytes:.0f} MB"


def _listen(running: Node, subscriber: Subscriber, seconds: float) -> tuple[str, list[tuple[float, str, str]]]:
    """How the daemon did meanwhile, and the time, camera and kind of what it raised."""

    def counts() -> list[float]:
        scraped = running.scrape()
        gaps = [running.metric("shipfire_look_gap_seconds_bucket", scraped, le=le) for le in (f"{_PROMPT_S}", "+Inf")]
        return [*gaps, running.metric("shipfire_close_looks_total", scraped)]

    before, usage, until_s, raised = counts(), _Usage(running.process.pid), time.monotonic() + seconds, []
    while time.monotonic() < until_s:
        for item in subscriber.receive(0.05):
            if isinstance(item, dict) and item["event"] == "raised":
                raised.append((time.monotonic(), item["camera"], item["kind"]))
    used = usage.describe(round(running.metric("shipfire_camera_up")))
    prompt, looks, close_looks = (now - then for then, now in zip(before, counts(), strict=True))
    gaps = f"{prompt / looks:.1%} of {looks:.0f} gaps under {_PROMPT_S} s"
    return f"{gaps}, {close_looks:.0f} close looks, {used}", raised


def _ours(cameras: Cameras, seconds: float, fires: Sequence[Clip], together: bool) -> None:
    with ExitStack() as stack:
        folder, started_s = Path(stack.enter_context(TemporaryDirectory())), time.monotonic()
        running = stack.enter_context(node(folder, {name: {"url": each.url} for name, each in cameras.items()}))
        subscriber = stack.enter_context(Subscriber(running.publish))
        while time.monotonic() - started_s < _START_LIMIT_S and not (
            running.listening() and running.metric("shipfire_camera_up") == len(cameras)
        ):
            time.sleep(0.2)
        print(f"shipfire, {len(cameras)} cameras: all watched after {time.monotonic() - started_s:.1f} s")
        early = _listen(running, subscriber, _SETTLE_S)[1]
        summary, raised = _listen(running, subscriber, seconds)
        print(f"  quiet: {summary}; raised: {[f'{name} {kind}' for _, name, kind in early + raised] or 'nothing'}")
        started_s = time.monotonic()
        running.scrape()
        print(f"  a metrics scrape: {1000 * (time.monotonic() - started_s):.0f} ms", flush=True)
        if fires:
            _burn(running, subscriber, cameras, fires, gap_s=0 if together else LAP_S / 2)


def _burn(running: Node, subscriber: Subscriber, cameras: Cameras, fires: Sequence[Clip], gap_s: float) -> None:
    burning = dict(zip(cameras, fires, strict=False))
    for number, (name, fire) in enumerate(burning.items()):
        threading.Timer(number * gap_s, setattr, (cameras[name], "fire", fire)).start()
    summary, raised = _listen(running, subscriber, (len(fires) - 1) * gap_s + 2.5 * LAP_S)
    delays_s = []
    for name, fire in burning.items():
        onset_s = cameras[name].onset_s or 0
        after_s = [time_s - onset_s for time_s, camera, kind in raised if camera == name and kind in ("fire", "smoke")]
        delays_s.append(min((each for each in after_s if each > 0), default=float("inf")))
        print(f"  {fire.path.stem}: {delays_s[-1]:.1f} s")
    others = [f"{name} {kind}" for _, name, kind in raised if name not in burning or kind not in ("fire", "smoke")]
    print(f"  burning: {summary}; also raised: {others or 'nothing'}")
    print(f"  flame in view to alarm at a subscriber: median {median(delays_s):.1f} s, longest {max(delays_s):.1f} s")


def _peers(cameras: Cameras, seconds: float, model: Path, size_wh: tuple[int, int]) -> None:
    with TemporaryDirectory() as folder:
        (streams := Path(folder, "ship.streams")).write_text("\n".join(each.url for each in cameras.values()))
        command = [sys.executable, "-m", peer.__name__, *map(str, (model, streams, *size_wh, KEYFRAME_S * FPS))]
        started_s, log = time.monotonic(), Path(folder, "log")
        with log.open("w") as sink, subprocess.Popen(command, stdout=sink) as process:
            try:
                while "look " not in log.read_text() and time.monotonic() - started_s < _START_LIMIT_S:
                    time.sleep(0.2)
                print(f"Ultralytics, {len(cameras)} cameras: all watched after {time.monotonic() - started_s:.1f} s")
                time.sleep(_SETTLE_S)
                usage, since_s = _Usage(process.pid), time.monotonic()
                time.sleep(seconds)
                used = usage.describe(len(cameras))
            finally:
                process.kill()
        looks: defaultdict[str, list[float]] = defaultdict(list)
        for _, stream, time_s in (line.split() for line in log.read_text().splitlines() if line.startswith("look ")):
            looks[stream].append(float(time_s))
    gaps_s = [now - then for then, now in chain.from_iterable(map(pairwise, looks.values())) if now > since_s]
    prompt = sum(gap_s < _PROMPT_S for gap_s in gaps_s) / max(len(gaps_s), 1)
    print(f"  quiet: {prompt:.1%} of {len(gaps_s)} gaps under {_PROMPT_S} s, {used}", flush=True)


def main(
    data: Path,
    cameras: Annotated[list[int] | None, typer.Option(help="Repeat it to measure several counts.")] = None,
    peer_cameras: Annotated[list[int] | None, typer.Option(help="The same, for the peer.")] = None,
    stream: Stream = Stream.H264,
    seconds: float = 4 * LAP_S,
    fires: Annotated[int, typer.Option(max=MOST_FIRES, help="After the quiet spell, so many cameras show a fire.")] = 0,
    together: Annotated[bool, typer.Option(help="The fires start at once, not two a lap.")] = False,
    work: Path = Path("runs/footage"),
) -> None:
    """DATA holds clips/ and stills/. The streams and the peer's export are kept in --work."""
    studio, size_wh = Studio(data, work), read_model(DEFAULT_MODEL).manifest.input_sizes_wh[0]
    quiet, burning = quiet_videos(studio, stream), fire_videos(studio, stream, fires)
    for count in cameras or ():
        with ship(quiet, count) as live:
            _ours(live, seconds, burning, together)
    for count in peer_cameras or ():
        model = peer.made(peer.FASTEST, data, work, size_wh, dynamic=True)
        with ship(quiet, count) as live:
            _peers(live, seconds, model, size_wh)


if __name__ == "__main__":
    typer.run(main)
