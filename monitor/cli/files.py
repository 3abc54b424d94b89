"""`shipfire scan` and `shipfire detect`. A bad file is named, the rest are still done, and the exit status is 1."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import typer

from monitor.alarms.messages import describe
from monitor.config import Config, load_config
from monitor.confirm.tuning import Tuning
from monitor.engine.batcher import MAX_BATCH, Batcher
from monitor.engine.choose import load_engine
from monitor.engine.engine import Detect, Engine
from monitor.errors import ShipfireError
from monitor.live.setup import tuning_of, with_masks
from monitor.pictures import read_rgb
from monitor.scaling import halved
from monitor.scan import scan
from monitor.store.masks import DrawnMasks
from monitor.video.source import local_source

_CORES = len(os.sched_getaffinity(0))


def scan_videos(
    videos: list[Path], config_file: Path | None, model: Path | None, camera: str | None, as_json: bool
) -> None:
    config, engine = _load(config_file, model)
    detect, tuning, watch_fps = Batcher(engine.detect).detect, Tuning(), config.watch_fps
    if camera:
        if not (settings := config.cameras.get(camera)):
            raise ShipfireError(f"--camera: the config has no camera named {camera!r}")
        tuning = with_masks(tuning_of(settings), DrawnMasks(config.state_dir).of(camera))
        watch_fps = settings.watch_fps or watch_fps

    def report(video: Path) -> Iterator[str]:
        message = None
        source, thresholds = local_source(video), engine.manifest.thresholds
        for time_s, message in scan(source, video.stem, detect, thresholds, 1 / watch_fps, config.node, tuning):
            if as_json:
                yield json.dumps({**message, "file": str(video), "media_time_s": round(time_s, 2)})
            else:
                yield f"{video} at {time_s:.1f} s, {describe(message)}"
        if message is None and not as_json:
            yield f"{video}: no alarm"

    _print_reports(videos, report, 2 * _CORES)


def detect_pictures(
    pictures: list[Path], config_file: Path | None, model: Path | None, min_score: float | None, as_json: bool
) -> None:
    _, engine = _load(config_file, model)
    least = {
        kind: each.detection if min_score is None else min_score for kind, each in engine.manifest.thresholds.items()
    }
    detect: Detect = Batcher(partial(engine.detect, min_score=min(least.values()))).detect
    # Many small copies wait, so that the engine gets full batches, but few whole pictures are held.
    readers, side_px = ThreadPoolExecutor(_CORES), max(map(max, engine.manifest.input_sizes_wh))

    def report(picture: Path) -> Iterator[str]:
        [detections] = detect([readers.submit(lambda: halved(read_rgb(picture), side_px)).result()])
        found = [(kind, round(score, 3), box.rounded()) for kind, score, box in detections if score >= least[kind]]
        if as_json:
            listed = [{"kind": kind, "score": score, "box": box} for kind, score, box in found]
            yield json.dumps({"file": str(picture), "detections": listed})
        else:
            words = "; ".join(f"{kind} {score:.2f} at {box}" for kind, score, box in found)
            yield f"{picture}: {words or 'nothing'}"

    _print_reports(pictures, report, 2 * MAX_BATCH)


def _load(config_file: Path | None, model: Path | None) -> tuple[Config, Engine]:
    config = load_config(config_file)
    return config, load_engine(model or config.engine.model, config.engine.backend, config.engine.torch_file)


def _print_reports(paths: list[Path], report: Callable[[Path], Iterator[str]], at_once: int) -> None:
    """Works on several files at once, and prints in the order given."""

    def collect(path: Path) -> tuple[list[str], ShipfireError | None]:
        lines: list[str] = []
        try:
            lines.extend(report(path))
        except ShipfireError as error:
            return lines, error
        return lines, None

    failed = False
    pool = ThreadPoolExecutor(at_once)
    try:
        for lines, error in pool.map(collect, paths):
            for line in lines:
                print(line, flush=True)
            if error:
                failed = True
                print(f"error: {error}", file=sys.stderr)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    if failed:
        raise typer.Exit(1)
