"""A ship's worth of live cameras that show no-fire clips, any of which can be made to show a fire."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain, cycle
from pathlib import Path

from benchmarks.replay.studio import Shot, Studio
from benchmarks.rig.footage import with_noise
from benchmarks.rig.rtsp import playing, rtsp_server
from monitor.boxes import Rgb
from training.evaluation.clips import Clip

LAP_S, FPS, KEYFRAME_S = 12, 25, 2
# Lamps, headlights and a neon sign are among them, so that close looks are part of the load.
_QUIET = ("night-street-a", "dock", "vegas", "sea-b", "night-street-b", "room-people", "highway-a", "quarry")
MOST_FIRES = 12


class Stream(StrEnum):
    H264 = "h264"
    H265 = "h265"
    SUB = "sub"


# Size, encoder and kbit/s.
_ENCODINGS = {
    Stream.H264: ((1920, 1080), "libx264", 4000),
    Stream.H265: ((1920, 1080), "libx265", 2000),
    Stream.SUB: ((640, 360), "libx264", 500),
}


def quiet_videos(studio: Studio, stream: Stream) -> list[Clip]:
    return studio.make(f"live-{stream}", (_lap(studio, stream, f"none-{name}") for name in _QUIET))


def untuned_videos(studio: Studio) -> list[Clip]:
    """Every third of the other no-fire clips, on which no cost was tuned."""
    names = [clip.path.stem for clip in studio.clips("none") if clip.path.stem.removeprefix("none-") not in _QUIET]
    return studio.make(f"live-{Stream.H264}", (_lap(studio, Stream.H264, name) for name in names[::3]))


def fire_videos(studio: Studio, stream: Stream, count: int) -> list[Clip]:
    """Of the clips that burn from their first frame, every other one. Their onsets spread evenly between keyframes."""
    burning = [clip.path.stem for clip in studio.clips("fire") if not clip.onset_s][::2]
    shots = (
        _lap(studio, stream, name, onset_s=round((number * 5 % MOST_FIRES + 0.5) / MOST_FIRES * KEYFRAME_S * FPS) / FPS)
        for number, name in enumerate(burning[:count])
    )
    return studio.make(f"live-{stream}", shots)


def _lap(studio: Studio, stream: Stream, name: str, onset_s: float = 0) -> Shot:
    size_wh, codec, kbit = _ENCODINGS[stream]

    def pictures() -> Iterator[Rgb]:
        before = studio.looped("none-sea-b", onset_s, size_wh, FPS)
        return with_noise(chain(before, studio.looped(name, LAP_S - onset_s, size_wh, FPS)), sigma=3)

    rate = {"b": f"{kbit}k", "maxrate": f"{kbit}k", "bufsize": f"{2 * kbit}k"}
    return Shot(name, name.partition("-")[0], pictures, onset_s, FPS, {"codec": codec, "options": rate})


@dataclass
class LiveCamera:
    url: str
    quiet: Clip
    fire: Clip | None = None  # set it, and the next lap shows it
    onset_s: float | None = None  # when that came into view, by the monotonic clock

    def laps(self) -> Iterator[Path]:
        while True:
            fire, self.fire = self.fire, None
            if fire:
                self.onset_s = time.monotonic() + fire.onset_s
            yield (fire or self.quiet).path


@contextmanager
def ship(videos: Sequence[Clip], count: int) -> Iterator[dict[str, LiveCamera]]:
    with rtsp_server() as server, ExitStack() as rig:
        names = (f"cam{number}" for number in range(count))
        cameras = {name: LiveCamera(f"{server}/{name}", video) for name, video in zip(names, cycle(videos))}
        for camera in cameras.values():
            # Large packets spare the rig; mediamtx cuts them to Ethernet's size before any viewer gets them.
            rig.enter_context(playing(camera.laps(), camera.url, pkt_size="60000"))
            time.sleep(KEYFRAME_S / count)  # real cameras' keyframes are not in step
        yield cameras
