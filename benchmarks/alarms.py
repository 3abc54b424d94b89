"""Counts what `shipfire scan` alarms on: the clips as they are, as cameras send them, and still scenes at sea.

python -m benchmarks.alarms DATA [--model FILE]
"""

import csv
import json
import subprocess
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

import typer

from augment.labels import read_split
from benchmarks.rig.footage import encode, frame_rate, frames, held_at_sea
from benchmarks.rig.node import SHIPFIRE
from monitor.engine.model_file import DEFAULT_MODEL
from monitor.pictures import read_rgb

# Codec and B-frames; each has a keyframe every 2 s.
ENCODINGS = {"h264": ("libx264", 0), "h264-b": ("libx264", 2), "h265": ("libx265", 0), "h265-b": ("libx265", 2)}
_HELD_PICTURES, _HELD_S, _HELD_FPS = 20, 60, 12
_ONSET_SLACK_S = 2.0  # onsets are model-labelled, to about this


def shipfire(command: str, files: list[Path], model: Path, *options: str) -> list[dict[str, Any]]:
    words = [*SHIPFIRE, command, "--json", "--model", str(model), *options, *map(str, files)]
    return [json.loads(line) for line in subprocess.check_output(words).splitlines()]


def alarms_in(videos: list[Path], model: Path = DEFAULT_MODEL) -> dict[str, list[dict[str, Any]]]:
    """The alarms raised in each video, by its file name."""
    raised = defaultdict(list)
    for message in shipfire("scan", videos, model):
        if message["event"] == "raised":
            raised[Path(message["file"]).name].append(message)
    return dict(raised)


def as_cameras_send(clips: list[Path], encoding: str, work: Path) -> list[Path]:
    codec, b_frames = ENCODINGS[encoding]
    (work / encoding).mkdir(parents=True, exist_ok=True)

    def make(clip: Path) -> Path:
        path = work / encoding / clip.name
        return path if path.exists() else encode(path, frames(clip), frame_rate(clip), codec, b_frames=b_frames)

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(make, clips))


def lookalikes_at_sea(stills: Path, work: Path, model: Path = DEFAULT_MODEL, count: int = _HELD_PICTURES) -> list[Path]:
    """The `val` pictures without fire that the model scores highest, each held for a minute on a moving ship."""
    quiet = [picture.path for picture in read_split(stills, "val") if not len(picture.rows)]
    results = shipfire("detect", quiet, model, "--min-score", "0.01")
    results.sort(key=lambda result: -max((each["score"] for each in result["detections"]), default=0))
    work.mkdir(parents=True, exist_ok=True)

    def make(picture: Path) -> Path:
        path = work / f"{picture.stem}.mp4"
        held = held_at_sea(read_rgb(picture), _HELD_S, _HELD_FPS, seed=quiet.index(picture))
        return path if path.exists() else encode(path, held, _HELD_FPS)

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(make, [Path(result["file"]) for result in results[:count]]))


def _report(name: str, index: list[dict[str, str]], raised: dict[str, list[dict[str, Any]]]) -> None:
    counts, delays, wrong = [], [], []
    for truth in ("fire", "smoke", "none"):
        rows = [row for row in index if row["truth"] == truth]
        alarmed = 0
        for row in rows:
            times = [message["media_time_s"] - float(row["onset_s"] or 0) for message in raised.get(row["file"], [])]
            counted = truth == "none" or min(times, default=0) >= -_ONSET_SLACK_S
            alarmed += bool(times) and counted
            if times and counted and truth != "none":
                delays.append(min(times))
            elif times or truth != "none":
                wrong.append(row["file"])
        counts.append(f"{truth} {alarmed}/{len(rows)}")
    repeats = sum(len(messages) > 1 for messages in raised.values())
    print(f"{name}: {', '.join(counts)}; median {median(delays):.1f} s after onset; {repeats} with several alarms")
    print("  wrong:", *wrong, flush=True)


def main(data: Path, model: Path = DEFAULT_MODEL, work: Path = Path("runs/footage")) -> None:
    """DATA holds clips/ with index.csv, and stills/. Made footage is kept in --work for the next run."""
    index = list(csv.DictReader((data / "clips/index.csv").read_text().splitlines()))
    clips = [data / "clips" / row["file"] for row in index]
    _report("as stored", index, alarms_in(clips, model))
    for encoding in ENCODINGS:
        _report(encoding, index, alarms_in(as_cameras_send(clips, encoding, work), model))
    held = lookalikes_at_sea(data / "stills", work / "held", model)
    raised = alarms_in(held, model)
    print(f"still scenes at sea: {len(raised)}/{len(held)} alarmed", *raised)


if __name__ == "__main__":
    typer.run(main)
