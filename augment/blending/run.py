"""A run of `blend`: prepare the sources, then write the pictures that the folder does not have yet."""

import fcntl
import json
import logging
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import cv2
from PIL import Image

from augment.blending.layers import Pixels
from augment.blending.plan import Plan, draw_plan
from augment.blending.render import render
from augment.blending.settings import Settings, option
from augment.blending.sources import Inputs, Sources, Stock
from augment.job import Job
from augment.labels import format_labels
from augment.output import check_outside, write_data_yaml, write_whole
from augment.records import RECORDS, VERSION
from monitor.errors import ShipfireError

log = logging.getLogger(__name__)
MANIFEST = "blend.json"
_WORK = ".work"
_JPEG_QUALITY = 92


@dataclass(frozen=True)
class Blend:
    """With the same sources, this decides every byte of every picture."""

    inputs: Inputs
    settings: Settings
    seed: int = 0

    def prepare(self, folder: Path, remover: Callable[[Image.Image], Pixels], job: Job) -> Sources:
        settings = self.settings
        if not self.inputs.ships and not settings.ignite:
            raise ShipfireError("nothing to blend: give --ships, or --ignite to put small fires on the backgrounds")
        if self.inputs.fires and not settings.ignite:
            raise ShipfireError("--fires needs --ignite, the share of pictures that get one of those fires")
        sources = Sources(self.inputs, settings.size, folder, remover, job)
        for background in sources.backgrounds:
            width, height = background.size_wh
            if (settings.x or 0) >= width or (settings.y or 0) >= height:
                raise ShipfireError(
                    f"{background.source.name}: the position is outside this background, which comes out "
                    f"{width}x{height}; lower x or y, or raise the size"
                )
        return sources


def blend(run: Blend, out: Path, count: int, remover: Callable[[Image.Image], Pixels], job: Job) -> int:
    """Bring `out` up to `count` pictures; returns how many had to be made."""
    check_outside(out, run.inputs.folders)
    manifest = json.loads(json.dumps({"v": VERSION, "seed": run.seed, **asdict(run.settings)}))
    with _claimed(out):
        _check_same_run(out, manifest)
        recorded = _count_records(out / RECORDS)
        if recorded > count:
            raise ShipfireError(f"{out}: already holds {recorded} pictures, more than the {count} asked for")
        (out / _WORK).mkdir(exist_ok=True)
        sources = run.prepare(out / _WORK, remover, job)
        manifest["sources"] = sources.digest
        _check_same_run(out, manifest)
        if sources.burning and not sources.sound:
            log.warning(
                "every ship is on fire; blend ships without fire too, or a network learns that pasted ones burn"
            )
        write_whole(out / MANIFEST, json.dumps(manifest, indent=2).encode() + b"\n")
        made = _write_pictures(run, sources, out, recorded, count, job)
        shutil.rmtree(out / _WORK)
    return made


@contextmanager
def _claimed(out: Path) -> Iterator[None]:
    """An empty folder or an earlier blend's, locked against a second run."""
    existed = out.exists()
    if existed and not (out.is_dir() and ((out / MANIFEST).is_file() or {p.name for p in out.iterdir()} <= {_WORK})):
        raise ShipfireError(f"{out}: already exists and was not made by blend; name a new folder")
    out.mkdir(parents=True, exist_ok=True)
    lock = os.open(out, os.O_RDONLY)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ShipfireError(f"{out}: another blend is writing to it") from None
        try:
            yield
        except ShipfireError:  # unlike an interruption, a refusal leaves nothing behind
            shutil.rmtree(out / _WORK if existed or (out / MANIFEST).exists() else out, ignore_errors=True)
            raise
    finally:
        os.close(lock)


def _check_same_run(out: Path, wanted: dict[str, Any]) -> None:
    if not (out / MANIFEST).exists():
        return
    try:
        stored = dict(json.loads((out / MANIFEST).read_bytes()))
    except (ValueError, TypeError):
        raise ShipfireError(f"{out / MANIFEST}: damaged, so this run cannot be continued; name a new folder") from None
    if differing := [key for key, value in wanted.items() if stored.get(key) != value]:
        names = {"v": "format version", "sources": "source pictures, labels or model"}
        listed = ", ".join(names.get(key) or option(key) for key in differing)
        raise ShipfireError(f"{out}: holds a blend with other {listed}; repeat that command or name a new folder")


def _count_records(path: Path) -> int:
    """The number of whole lines, after dropping one that an interruption cut short."""
    count = length = 0
    with suppress(FileNotFoundError), path.open("r+b") as file:
        for line in file:
            if line.endswith(b"\n"):
                count, length = count + 1, length + len(line)
        if file.tell() > length:
            file.truncate(length)
    return count


def _write_pictures(run: Blend, sources: Sources, out: Path, recorded: int, count: int, job: Job) -> int:
    for folder in (out / "images", out / "labels"):
        folder.mkdir(exist_ok=True)
        for partial in folder.glob(".*.partial"):
            partial.unlink()
    if not (out / "data.yaml").exists():
        write_data_yaml(out)

    def names(index: int) -> tuple[str, str]:
        return f"images/blend-{run.seed}-{index:06}.jpg", f"labels/blend-{run.seed}-{index:06}.txt"

    def make(index: int) -> tuple[int, str]:
        plan = draw_plan(sources, run.settings, run.seed, index)
        rgb, rows = render(plan, sources)
        _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])
        picture, label = names(index)
        # The label goes first, since a picture without one would be read as free of fire.
        for name, content in ((label, format_labels(rows).encode()), (picture, jpeg.tobytes())):
            if index >= recorded or not (out / name).exists():
                write_whole(out / name, content)
        return index, _record(picture, plan)

    lost = [index for index in range(recorded) if not all((out / name).exists() for name in names(index))]
    cv2.setNumThreads(1)  # the workers already fill the cores
    with (out / RECORDS).open("a", buffering=1) as records:
        for indices in (lost, range(recorded, count)):
            for index, record in job.map("Blending", make, indices):
                if index >= recorded:
                    records.write(record + "\n")
    return len(lost) + count - recorded


def _record(picture: str, plan: Plan) -> str:
    def plain(value: Any) -> Any:
        return value.source.name if isinstance(value, Stock) else vars(value)

    stocks = (plan.ship, plan.background, *(plume.real for plume in plan.plumes))
    sources = list(dict.fromkeys(stock.source for stock in stocks if stock))
    return json.dumps({"v": VERSION, "picture": picture, "parameters": plan, "sources": sources}, default=plain)
