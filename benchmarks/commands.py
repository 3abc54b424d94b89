"""The commands that users wait for, by the wall clock, on small and large inputs.

python -m benchmarks.commands DATA
"""

import subprocess
import time
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import typer

from benchmarks.replay.studio import Studio
from benchmarks.rig.history import dead_camera, journal_of
from benchmarks.rig.node import SHIPFIRE, node, wait_until
from benchmarks.rig.ship import LAP_S, untuned_videos
from monitor.client import Subscriber
from training.evaluation.clips import Clip

_HOUR_S, _LAPS_A_SCENE = 3600, 10
_REPLAYED = 100_000


def _time(name: str, *arguments: str | Path) -> None:
    started_s = time.monotonic()
    subprocess.run([*SHIPFIRE, *arguments], capture_output=True, check=True)
    print(f"{name}: {time.monotonic() - started_s:.1f} s", flush=True)


def _an_hour_of(videos: list[Clip], path: Path) -> Path:
    with av.open(videos[0].path) as template, av.open(path, "w") as sink:
        stream, ticks = sink.add_stream_from_template(template.streams.video[0]), count()
        for lap in range(_HOUR_S // LAP_S):
            with av.open(videos[lap // _LAPS_A_SCENE % len(videos)].path) as source:
                for packet in source.demux(video=0):
                    if packet.duration:
                        packet.pts = packet.dts = next(ticks) * packet.duration
                        packet.stream = stream
                        sink.mux(packet)
    return path


def _time_replay(folder: Path) -> None:
    journal_of(_REPLAYED, folder / "state")
    with node(folder, dead_camera()) as running:
        wait_until(running.listening)
        started_s = time.monotonic()
        with Subscriber(running.publish) as subscriber:
            messages = list(islice((item for item in subscriber if isinstance(item, dict)), _REPLAYED))
        print(f"a late subscriber, {len(messages)} messages: {time.monotonic() - started_s:.1f} s")


def main(data: Path, work: Path = Path("runs/footage")) -> None:
    """DATA holds clips/ and stills/. The hour of video takes 2 GB of temporary space."""
    videos = untuned_videos(Studio(data, work))
    pictures = sorted((data / "stills/images/train").iterdir())[:5000]
    _time("--help", "--help")
    _time("detect, 1 picture", "detect", pictures[0])
    _time(f"detect, {len(pictures)} pictures", "detect", *pictures)
    _time(f"scan, {LAP_S} s of 1080p", "scan", videos[0].path)
    with TemporaryDirectory() as folder:
        _time("scan, an hour of 1080p", "scan", _an_hour_of(videos, Path(folder, "hour.mp4")))
        _time_replay(Path(folder))


if __name__ == "__main__":
    typer.run(main)
