"""Times `shipfire-augment blend` against the same steps written plainly in Pillow, on the same cores.

    python -m benchmarks.blend --ships DIR --seas DIR --model-dir DIR

Both sides start from the same cut-outs, made beforehand, and apply every step of the object-extraction
paper over its full range. Ours is timed as the whole command, start-up included, and also writes labels
and records.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Annotated, TypeVar

import numpy as np
import psutil
import typer
from PIL import Image, ImageEnhance, ImageFilter, ImageOps, ImageStat

from augment.blending.canvas import Canvas
from augment.blending.cutout import cut_ship
from augment.blending.layers import Pose
from augment.blending.remover import Remover
from augment.blending.settings import option
from augment.folders import list_dataset
from augment.job import usable_cores
from augment.labels import format_labels, read_labels
from monitor.pictures import find_pictures, open_picture

Result = TypeVar("Result")
_PAPER_SEAS = 13
_NOT_IN_THE_PAPER = ("haze", "rain", "night", "compression", "roll", "match_light")
SIZE = 640
COLOUR = 0.1
RANGES: dict[str, tuple[float, float]] = {
    "scale": (0.35, 0.8),
    "rotation": (0, 360),
    "blur": (1, 20),
    "noise": (1, 20),
    "contrast": (0.5, 3),
    "sharpness": (0.5, 3),
    "erase_width": (10, 500),
    "erase_height": (10, 500),
}


@cache
def _sources(folder: Path) -> tuple[list[Image.Image], list[Image.Image]]:
    ships = [Image.open(path).convert("RGBA") for path in sorted(folder.glob("ships/*.png"))]
    seas = [Image.open(path).convert("RGB") for path in sorted(folder.glob("seas/*"))]
    return ships, [ImageOps.contain(sea, (SIZE, SIZE), Image.Resampling.LANCZOS) for sea in seas]


def _scale_channels(picture: Image.Image, gains: list[float]) -> Image.Image:
    return picture.point([min(round(level * gain), 255) for gain in gains for level in range(256)])


def _in_pillow(folder: Path, index: int) -> None:
    """The baseline. It gets the obvious savings: sources are read and resized once, and noise comes from NumPy."""
    rng = np.random.default_rng(index)
    drawn = {name: rng.uniform(*span) for name, span in RANGES.items()}
    ships, seas = _sources(folder)
    ship, picture = ships[rng.integers(len(ships))], seas[rng.integers(len(seas))].copy()

    ship = ImageOps.scale(
        ship, drawn["scale"] * min(picture.width / ship.width, picture.height / ship.height), Image.Resampling.LANCZOS
    )
    for turn in (ImageOps.mirror, ImageOps.flip):
        ship = turn(ship) if rng.random() < 0.5 else ship
    ship = ship.rotate(drawn["rotation"], Image.Resampling.BILINEAR, expand=True)
    x, y = (round(rng.random() * (whole - part)) for whole, part in zip(picture.size, ship.size, strict=True))
    picture.paste(ship, (x, y), ship)

    picture = picture.filter(ImageFilter.GaussianBlur(drawn["blur"]))
    noise = rng.standard_normal((picture.height, picture.width, 3), np.float32) * drawn["noise"]
    picture = Image.fromarray((np.asarray(picture) + noise).clip(0, 255).astype(np.uint8))
    picture = _scale_channels(picture, rng.uniform(1 - COLOUR, 1 + COLOUR, 3).tolist())
    means = ImageStat.Stat(picture).mean
    picture = _scale_channels(picture, [sum(means) / 3 / max(mean, 1) for mean in means])
    picture = ImageOps.equalize(ImageEnhance.Contrast(picture).enhance(drawn["contrast"]))
    picture = ImageEnhance.Sharpness(picture).enhance(drawn["sharpness"])

    width, height = round(drawn["erase_width"]), round(drawn["erase_height"])
    x, y = (round(rng.random() * max(room, 0)) for room in (picture.width - width, picture.height - height))
    picture.paste((114, 114, 114), (x, y, x + width, y + height))
    picture.save(folder / "pillow" / f"{index}.jpg", quality=92)


def _cut_out(ships: Path, model_dir: Path | None, into: Path) -> None:
    remover = Remover(model_dir)
    for entry in list_dataset(ships):
        if layer := cut_ship(open_picture(entry.path), read_labels(entry.label), remover):
            layer.picture().convert("RGBA").save(into / f"{entry.path.stem}.png")
            canvas = Canvas(np.zeros_like(layer.rgba[..., :3]))
            canvas.paste(layer, Pose(1, x=int(layer.outline[0].min()), y=int(layer.outline[1].min())))
            (into / f"{entry.path.stem}.txt").write_text(format_labels(canvas.labels()))


def _timed(name: str, count: int, work: Callable[[], Result]) -> tuple[float, float, Result]:
    """Seconds and CPU seconds a picture, of work done in child processes."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    result = work()
    wall_s, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{name:9}{count:7} pictures {wall_s:7.1f} s {count / wall_s:7.1f}/s {cpu_s / count * 1e3:6.1f} CPU ms each")
    return wall_s / count, cpu_s / count, result


def _ours(folder: Path, count: int, workers: int) -> float:
    """Runs the command; returns its peak memory in MB."""
    settings: dict[str, object] = {**RANGES, "count": count, "workers": workers, "size": SIZE}
    settings |= {"colour": COLOUR, "flip_vertical": 0.5, **dict.fromkeys(_NOT_IN_THE_PAPER, 0)}
    command = [sys.executable, "-m", "augment", "blend", "--white-balance", "--equalise", "--erase"]
    command += [f"--ships={folder / 'ships'}", f"--seas={folder / 'seas'}", f"--out={folder / 'ours'}"]
    command += [f"{option(k)}={':'.join(map(str, v)) if isinstance(v, tuple) else v}" for k, v in settings.items()]
    peak = 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
    if len(list(folder.glob("ours/images/*.jpg"))) != count:
        sys.exit("blend did not make all its pictures")
    return peak / 1e6


def _pillow(folder: Path, count: int, workers: int) -> None:
    (folder / "pillow").mkdir()
    with ProcessPoolExecutor(workers) as pool:
        list(pool.map(partial(_in_pillow, folder), range(count), chunksize=8))


def main(
    ships: Annotated[Path, typer.Option(help="Burning ships with their labels.")],
    seas: Annotated[Path, typer.Option(help=f"Seas; the first {_PAPER_SEAS} are used, as in the paper.")],
    model_dir: Path | None = None,
    count: int = 11_440,
    pillow_count: Annotated[int | None, typer.Option(help="Time Pillow on fewer pictures.")] = None,
    workers: int = usable_cores(),
) -> None:
    pillow_count = pillow_count or count
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in ("ships", "seas"):
            (folder / name).mkdir()
        for sea in find_pictures(seas)[:_PAPER_SEAS]:
            shutil.copy(sea, folder / "seas")
        with ProcessPoolExecutor(1) as pool:  # keeps the model's memory and threads out of this process
            pool.submit(_cut_out, ships, model_dir, folder / "ships").result()
        plain_s, plain_cpu_s, _ = _timed("Pillow", pillow_count, partial(_pillow, folder, pillow_count, workers))
        for pictures in (max(count // 10, 1), count):
            ours_s, ours_cpu_s, peak_mb = _timed("shipfire", pictures, partial(_ours, folder, pictures, workers))
            print(f"{'':16} peak memory {peak_mb:.0f} MB")
            shutil.rmtree(folder / "ours")
    print(f"{workers} workers: {plain_s / ours_s:.1f} times as fast, on {ours_cpu_s / plain_cpu_s:.0%} of the CPU time")


if __name__ == "__main__":
    typer.run(main)
