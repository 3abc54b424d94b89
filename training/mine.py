"""Hard negatives: the pictures without fire that fool a model, and close-ups of what fooled it."""

import random
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from augment.labels import read_split
from augment.output import check_new, staged
from monitor.boxes import Rgb
from monitor.confirm.close_look import close_up
from monitor.engine.engine import Engine
from monitor.pictures import read_rgb
from training.effects import monochrome
from training.evaluation.accuracy import is_judged


def mine(engine: Engine, dataset: Path, out: Path) -> tuple[int, int]:
    """Returns how many of `train`'s pictures without fire gave a candidate, and how many there are."""
    check_new(out, [dataset])
    quiet = [each for each in read_split(dataset, "train") if not len(each.rows) and is_judged(each, "smoke")]
    random.seed(0)
    fooled = set()
    with staged(out) as folder:
        for part in ("images", "labels"):
            (folder / part).mkdir()
        for number, picture in enumerate(quiet):
            for name, rgb in _fooling_views(engine, read_rgb(picture.path)):
                fooled.add(number)
                Image.fromarray(rgb).save(folder / "images" / f"{number}-{name}.jpg", quality=95)
                (folder / "labels" / f"{number}-{name}.txt").touch()
    return len(fooled), len(quiet)


def _fooling_views(engine: Engine, rgb: Rgb) -> Iterator[tuple[str, Rgb]]:
    views = {"day": rgb, "infrared": monochrome(rgb)}
    for (name, view), candidates in zip(views.items(), engine.detect(list(views.values())), strict=True):
        if candidates:
            yield name, view
            # The close look shows the network such a crop, so that is where it must not be fooled.
            if (crop := close_up(view, candidates[0].box)) is not None:
                yield f"{name}-close", crop
