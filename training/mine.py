"""Hard negatives: the pictures without fire that fool a model, and close-ups of what fooled it."""

from pathlib import Path

from PIL import Image

from augment.labels import read_split
from augment.output import check_new, staged
from monitor.confirm.close_look import close_up
from monitor.engine.engine import Engine
from monitor.pictures import read_rgb
from training.evaluation.accuracy import detect_all, is_judged


def mine(engine: Engine, dataset: Path, out: Path) -> tuple[int, int]:
    """Returns how many of `train`'s pictures without fire gave a candidate, and how many there are."""
    check_new(out, [dataset])
    quiet = [each for each in read_split(dataset, "train") if not len(each.rows) and is_judged(each, "smoke")]
    fooling = [
        (picture.path, candidates[0].box)
        for picture, detections in zip(quiet, detect_all(engine, quiet), strict=True)
        if (
            candidates := [each for each in detections if each.score >= engine.manifest.thresholds[each.kind].candidate]
        )
    ]
    with staged(out) as folder:
        for part in ("images", "labels"):
            (folder / part).mkdir()
        for number, (path, box) in enumerate(fooling):
            rgb = read_rgb(path)
            # The close look shows the network such a crop, so that is where it must not be fooled.
            for name, picture in {"whole": rgb, "close": close_up(rgb, box)}.items():
                if picture is not None:
                    Image.fromarray(picture).save(folder / "images" / f"{number}-{name}.jpg", quality=95)
                    (folder / "labels" / f"{number}-{name}.txt").touch()
    return len(fooling), len(quiet)
