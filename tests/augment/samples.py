"""Drawn pictures whose fire, smoke and hull have colours that a test can find again."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from augment.blending.remover import Remover
from augment.blending.run import Blend, blend
from augment.blending.settings import Settings, Span
from augment.blending.sources import Inputs
from augment.job import Job

FLAME, SOOT, HULL, WATER, SKY = (255, 140, 0), (0, 230, 0), (0, 0, 0), (0, 0, 150), (0, 0, 255)
LABELS = "0 0.3 0.5 0.2 0.4\n1 0.725 0.3 0.35 0.5\n"
# Settings that leave the colours alone.
PLAIN = {
    **dict.fromkeys(("match_light", "colour", "haze", "rain", "night", "compression"), 0),
    **dict.fromkeys(("blur", "noise"), Span(0, 0)),
    **dict.fromkeys(("contrast", "sharpness"), Span(1, 1)),
}


def ship(burning=True):
    """A cut-out with a triangle of flame and an oval of smoke, which LABELS describes."""
    picture = Image.new("RGBA", (200, 140))
    pen = ImageDraw.Draw(picture)
    pen.polygon([(5, 98), (195, 98), (175, 135), (25, 135)], HULL)
    if burning:
        pen.polygon([(40, 97), (79, 97), (60, 42)], FLAME)
        pen.ellipse((110, 7, 179, 76), SOOT)
    return picture


def sea(size=(320, 240), horizon=0.5):
    picture = Image.new("RGB", size, SKY)
    picture.paste(WATER, (0, round(size[1] * horizon), *size))
    return picture


def scene(seed, size=(160, 120)):
    """Random hills of colour; no two seeds look alike."""
    coarse = np.random.default_rng(seed).integers(0, 256, (9, 12, 3), np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)


def save(path, content, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, Image.Image):
        content.save(path, **options)
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def dataset(folder, seeds, labels=LABELS):
    for seed in seeds:
        save(folder / f"images/{seed}.png", scene(seed))
        save(folder / f"labels/{seed}.txt", labels)
    return folder


def sources(folder):
    """A burning ship, a ship without fire, and a sea."""
    save(folder / "ships/images/burning.png", ship())
    save(folder / "ships/labels/burning.txt", LABELS)
    save(folder / "ships/images/sound.png", ship(burning=False))
    save(folder / "seas/sea.png", sea())
    return Inputs([folder / "ships"], [folder / "seas"])


def run_blend(inputs, out, count=4, seed=0, workers=1, **settings):
    job = Job(workers)
    blend(Blend(inputs, Settings(**{"size": 160} | settings), seed), out, count, Remover(), job)
    return job


def contents(folder: Path):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
