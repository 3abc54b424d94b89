"""From measurements to what the installer should change."""

import importlib.metadata
import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from monitor.check.probe import LONGEST_S, Probe
from monitor.config import Config
from monitor.confirm.tuning import Tuning
from monitor.confirm.watcher import Watcher
from monitor.console.login import checked_login
from monitor.engine.engine import Engine
from monitor.errors import ShipfireError
from monitor.health.picture import DETAILS
from monitor.keys import read_node_key
from monitor.live.setup import with_masks
from monitor.store.masks import DrawnMasks
from monitor.store.retention import disk_fault
from monitor.video.decoder import Picture
from monitor.video.looks import Look

QUIET_SHARE = 0.4  # of the cores; close looks at headlights and lamps take two thirds as much again, and a fire more
_LEAST_FPS = 3.0  # below it, a close look has too few pictures to see flicker in
_TIMED_GLANCES = 3


@dataclass
class CameraVerdict:
    camera: str
    codec: str | None = None
    size: tuple[int, int] | None = None
    fps: float | None = None
    mbit_per_s: float | None = None
    keyframe_s: float | None = None
    picture: str | None = None
    cores: float | None = None
    problems: list[str] = field(default_factory=list)  # it is not protected
    advice: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class NodeVerdict:
    node: str
    model: str
    backend: str
    cores: int
    cores_needed: float
    cameras_possible: int | None  # of this mix
    problems: list[str]


def judge_camera(probe: Probe, engine: Engine, drawn: DrawnMasks) -> CameraVerdict:
    verdict = CameraVerdict(probe.spec.name, probe.codec, None, probe.fps, probe.mbit_per_s, probe.keyframe_s)
    if probe.error or probe.picture is None:
        verdict.problems.append(probe.error or "no video arrives")
        return verdict
    try:
        with_masks(probe.spec.tuning, drawn.of(probe.spec.name))
    except ShipfireError as error:
        verdict.problems.append(f"its drawn masks do not apply, since {error}")
    verdict.size = (probe.picture.rgb.shape[1], probe.picture.rgb.shape[0])
    verdict.cores = probe.decoding_cores + _glance_cpu_s(probe.picture, engine) / probe.spec.look_interval_s
    verdict.picture = probe.health.problem or "good"
    if probe.health.problem:
        verdict.problems.append(DETAILS[probe.health.problem])
    verdict.advice += _stream_advice(probe)
    return verdict


def judge_node(
    config: Config, cameras: Sequence[CameraVerdict], engine: Engine, gpu_trouble: str | None, drawn: DrawnMasks
) -> NodeVerdict:
    cores, costs = len(os.sched_getaffinity(0)), [camera.cores for camera in cameras if camera.cores]
    needed = sum(costs) / len(costs) * len(cameras) if costs else 0.0  # a silent camera counts as an average one
    possible = int(QUIET_SHARE * cores / needed * len(cameras)) if needed else None
    problems = [f"the CPU works instead of the GPU, since {gpu_trouble}"] if gpu_trouble else []
    if needed > QUIET_SHARE * cores:
        problems.append(
            f"this computer can carry about {possible} such cameras; shorten their keyframe intervals, "
            "use their sub-streams, lower watch_fps, or move some to another node"
        )
    problems += [
        fault.detail for fault in (drawn.fault, config.state_dir.is_dir() and disk_fault(config.state_dir)) if fault
    ]
    problems += [*_refusal(lambda: config.console.enabled and checked_login(config.console)), *_wheel_problems()]
    problems += _refusal(lambda: read_node_key(config.alerts))
    return NodeVerdict(config.node, engine.manifest.name, engine.backend.name, cores, needed, possible, problems)


def _glance_cpu_s(picture: Picture, engine: Engine) -> float:
    times_s = []
    for _ in range(_TIMED_GLANCES):
        watcher, started_s = Watcher(engine.detect, engine.manifest.thresholds, Tuning()), time.process_time()
        watcher.glance(Look(picture, list))
        times_s.append(time.process_time() - started_s)
    return min(times_s)


def _stream_advice(probe: Probe) -> Iterator[str]:
    cost = f"every frame must be decoded, which takes {probe.decoding_cores:.2f} of a core"
    if probe.decodes_everything and probe.spec.look_interval_s < 1:
        yield f"at this watch_fps {cost}"
    elif probe.decodes_everything:
        rare = f"keyframes are {probe.keyframe_s:.0f} s apart" if (probe.keyframe_s or 0) > 2.4 else None
        cause = rare or f"it gave no usable keyframes within {LONGEST_S:g} s (intra-refresh or a smart codec)"
        yield f"{cause}, so {cost}; set a plain keyframe every {probe.spec.look_interval_s:g} s"
    if probe.fps and probe.fps < _LEAST_FPS:
        yield "alarms are slower at so few frames a second; set 5 or more"
    if probe.codec == "mjpeg":
        yield "MJPEG fills the disk with evidence, and browsers cannot play its clips; set H.264"


def _refusal(check: Callable[[], object]) -> list[str]:
    try:
        check()
    except ShipfireError as error:
        return [str(error)]
    return []


def _wheel_problems() -> Iterator[str]:
    if all(any(importlib.metadata.distributions(name=name)) for name in ("onnxruntime", "onnxruntime-gpu")):
        yield "onnxruntime and onnxruntime-gpu overwrite each other; uninstall both, then install one"
