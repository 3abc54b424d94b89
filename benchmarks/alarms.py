"""Counts what the daemon's logic alarms on: real clips as they are, and as a ship's cameras would show them.

python -m benchmarks.alarms DATA [SUITE...] [--model FILE]
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from augment.labels import read_split
from benchmarks.replay.field import field_cases, grey
from benchmarks.replay.small import distant_scenes, flames, small_flames
from benchmarks.replay.studio import FPS, Shot, Studio, remake
from benchmarks.rig.footage import at_sea, held_at_sea
from monitor.engine.choose import load_engine
from monitor.engine.engine import Engine
from monitor.engine.model_file import DEFAULT_MODEL
from monitor.pictures import read_rgb
from training.evaluation.accuracy import detect_all
from training.evaluation.clips import Clip, judge_clips, play
from training.evaluation.report import describe_clips

Sets = Iterator[tuple[str, list[Clip]]]

# Codec and B-frames; each has a keyframe every 2 s.
_ENCODINGS = {"h264": ("libx264", 0), "h264-b": ("libx264", 2), "h265": ("libx265", 0), "h265-b": ("libx265", 2)}
_FLAME_PERCENTS = (3, 2, 1.6, 1)
_LOOPED_S, _HELD_S = 600, 60


def stored(studio: Studio, engine: Engine) -> Sets:
    yield "as stored", studio.clips()


def encoded(studio: Studio, engine: Engine) -> Sets:
    for name, (codec, b_frames) in _ENCODINGS.items():
        yield name, studio.make(name, (remake(clip, codec=codec, b_frames=b_frames) for clip in studio.clips()))


def monochrome(studio: Studio, engine: Engine) -> Sets:
    yield "monochrome", studio.make("monochrome", (remake(clip, grey) for clip in studio.clips()))


def rolling(studio: Studio, engine: Engine) -> Sets:
    def shot(seed: int, name: str) -> Shot:
        return Shot(name, "none", lambda: at_sea(studio.looped(name, _LOOPED_S), FPS, seed))

    shots = (shot(seed, clip.path.stem) for seed, clip in enumerate(studio.clips("none")))
    yield "looped for ten minutes at sea", studio.make("rolling", shots)


def held(studio: Studio, engine: Engine, count: int = 20) -> Sets:
    """The `val` pictures without fire that the model scores highest."""
    quiet = [picture for picture in read_split(studio.data / "stills", "val") if not len(picture.rows)]
    scores = [found[0].score if found else 0 for found in detect_all(engine, quiet)]
    shots = (
        Shot(quiet[seed].path.stem, "none", partial(held_at_sea, read_rgb(quiet[seed].path), _HELD_S, FPS, seed))
        for seed in sorted(range(len(quiet)), key=lambda index: -scores[index])[:count]
    )
    yield "still scenes at sea", studio.make("held", shots)


def small(studio: Studio, engine: Engine) -> Sets:
    places = flames(studio, engine)
    for percent in _FLAME_PERCENTS:
        yield f"flames {percent}% wide", studio.make(f"small-{percent}", small_flames(studio, places, percent / 100))


def distant(studio: Studio, engine: Engine) -> Sets:
    yield "no-fire clips side by side in 1080p", studio.make("distant", distant_scenes(studio))


def field(studio: Studio, engine: Engine) -> Sets:
    yield "field cases", studio.make("field", field_cases(studio))


_SUITES: dict[str, Callable[[Studio, Engine], Sets]] = {
    suite.__name__: suite for suite in (stored, encoded, monochrome, rolling, held, small, distant, field)
}


def main(
    data: Path,
    suites: Annotated[list[str] | None, typer.Argument(help=f"By default all: {', '.join(_SUITES)}.")] = None,
    model: Path = DEFAULT_MODEL,
    work: Path = Path("runs/footage"),
) -> None:
    """DATA holds clips/ with index.csv, stills/ and augment/seas/. Made footage is kept in --work for the next run."""
    studio, engine = Studio(data, work), load_engine(model)
    for suite in [_SUITES[name] for name in suites or _SUITES]:
        for name, clips in suite(studio, engine):
            print(f"{name}: {describe_clips(judge_clips(play(engine, clips)))}", flush=True)


if __name__ == "__main__":
    typer.run(main)
