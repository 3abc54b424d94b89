"""What this computer's engine can do, without any camera."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count

import av
import numpy as np

from monitor.boxes import Rgb
from monitor.check.verdict import QUIET_SHARE
from monitor.confirm.tuning import Tuning
from monitor.confirm.watcher import Watcher
from monitor.engine.backend import GPU_BATCHES
from monitor.engine.choose import against_cpu
from monitor.engine.engine import Engine
from monitor.engine.model_file import ModelFile
from monitor.live.glimpse import glimpse_of
from monitor.scaling import resize
from monitor.simulate.deck import DeckScene
from monitor.simulate.keyframe import sample_keyframe
from monitor.video.decoder import Picture
from monitor.video.looks import Look

_RECEIVING_CORES = 0.008  # for a 4 Mbit/s RTSP stream
_BATCH = 4 * GPU_BATCHES[-1]


@dataclass(frozen=True)
class Bench:
    model: str
    backend: str
    input_size: tuple[int, int]
    agrees: bool
    score_difference: float
    box_difference: float
    fps: float
    latency_ms: float
    latency_p99_ms: float
    look_cpu_ms: float  # all that a quiet look at a 1080p H.264 keyframe takes
    cores: int
    cameras: int


def bench(engine: Engine, model: ModelFile, watch_fps: float, seconds: float) -> Bench:
    """Each of its three timings takes about `seconds`."""
    agreement, size_wh = against_cpu(engine.backend, model), engine.manifest.input_sizes_wh[0]
    scenes = [DeckScene(0, burning, onset_s=0).picture(5) for burning in ("fire", None, None, None)]
    frames = [resize(rgb, size_wh) for rgb in scenes]
    batch = frames * (_BATCH // len(frames))
    fps = len(batch) / float(np.median(_timed(lambda: engine.detect(batch), seconds, time.perf_counter)))
    latencies_ms = 1000 * np.array(_timed(lambda: engine.detect(frames[:1]), seconds, time.perf_counter))
    look_s = float(np.median(_timed(_quiet_look(engine), seconds, time.process_time)))
    cores = len(os.sched_getaffinity(0))
    cameras = QUIET_SHARE * min(cores / (look_s * watch_fps + _RECEIVING_CORES), fps / watch_fps)
    return Bench(
        *(engine.manifest.name, engine.backend.name, size_wh),
        *(agreement.close_enough, agreement.score_difference, agreement.box_difference),
        fps=fps,
        latency_ms=float(np.median(latencies_ms)),
        latency_p99_ms=float(np.quantile(latencies_ms, 0.99)),
        look_cpu_ms=1000 * look_s,
        cores=cores,
        cameras=int(cameras),
    )


def _quiet_look(engine: Engine) -> Callable[[], object]:
    packet, times_s = sample_keyframe((1920, 1080)), count(0, 2)
    watcher = Watcher(engine.detect, engine.manifest.thresholds, Tuning())

    def look() -> object:
        codec = av.CodecContext.create("h264", "r")
        codec.thread_count = 1
        [frame] = [*codec.decode(packet), *codec.decode(None)]
        rgb: Rgb = np.asarray(frame.to_ndarray(format="rgb24", threads=1), np.uint8)
        picture = Picture(next(times_s), rgb, keyframe=True)
        return glimpse_of(picture, watcher.glance(Look(picture, list))[0])

    return look


def _timed(work: Callable[[], object], seconds: float, clock: Callable[[], float]) -> list[float]:
    work()
    times_s, deadline_s = list[float](), time.monotonic() + seconds
    while not times_s or time.monotonic() < deadline_s:
        started_s = clock()
        work()
        times_s.append(clock() - started_s)
    return times_s
