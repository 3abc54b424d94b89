"""Times `dedupe` on a folder, and counts how many planted copies it catches.

python -m benchmarks.dedupe PICTURES [--count N] [--planted N]
"""

import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from PIL import Image, ImageEnhance, ImageOps

from augment.dedupe import dedupe
from augment.job import Job
from monitor.pictures import find_pictures, open_picture

# What is done to each kind of copy, and the JPEG quality it is saved at.
_COPIES: dict[str, tuple[Callable[[Image.Image], Image.Image], int]] = {
    "halved": (lambda picture: ImageOps.scale(picture, 0.5), 90),
    "stretched": (lambda picture: picture.resize((320, 200)), 90),
    "mirrored": (ImageOps.mirror, 90),
    "recompressed": (lambda picture: picture, 20),
    "halved, mirrored and recompressed": (lambda picture: ImageOps.mirror(ImageOps.scale(picture, 0.5)), 30),
    "brightened": (lambda picture: ImageEnhance.Brightness(picture).enhance(1.2), 90),
}


def main(
    pictures: Path,
    count: Annotated[int | None, typer.Option(help="Use only this many of the pictures.")] = None,
    planted: Annotated[int, typer.Option(help="Copies to add, on top of the pictures.")] = 600,
) -> None:
    originals = find_pictures(pictures)[:count]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for number, path in enumerate(originals):
            (folder / f"{number}{path.suffix}").symlink_to(path.resolve())
        made: dict[Path, str] = {}
        for number, path in enumerate(originals[:planted]):
            kind = list(_COPIES)[number % len(_COPIES)]
            change, quality = _COPIES[kind]
            change(open_picture(path).convert("RGB")).save(copy := folder / f"{number}.copy.jpg", quality=quality)
            made[copy] = kind
        job, start_s, start_cpu_s = Job(), time.perf_counter(), time.process_time()
        _, duplicates = dedupe([folder], job)
        wall_s, cpu_s = time.perf_counter() - start_s, time.process_time() - start_cpu_s

    print(f"{len(originals)} pictures and {len(made)} copies, {job.workers} workers: {wall_s:.1f} s, {cpu_s:.1f} CPU s")
    pairs = [(d.picture, d.of) for d in duplicates if d.picture.name.split(".")[0] == d.of.name.split(".")[0]]
    caught = Counter(made[path] for pair in pairs for path in pair if path in made)
    for kind, total in Counter(made.values()).items():
        print(f"{kind}: {caught[kind]} of {total} paired with their original")
    print(f"other pairs, true copies or not: {len(duplicates) - len(pairs)}")


if __name__ == "__main__":
    typer.run(main)
