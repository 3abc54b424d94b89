"""The ships, backgrounds and real fires of a run: prepared once, kept on disk, and read back as needed."""

import hashlib
import io
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageStat

from augment.blending.cutout import cut_plumes, cut_ship, has_own_alpha
from augment.blending.horizon import find_horizon
from augment.blending.layers import Layer, Patch, Pixels, Region
from augment.fingerprints import fingerprint
from augment.folders import Entry, list_dataset
from augment.job import Job
from augment.labels import Rows, read_labels
from augment.output import write_whole
from augment.records import VERSION, Source
from monitor.errors import ShipfireError
from monitor.pictures import open_picture

log = logging.getLogger(__name__)
DAYLIGHT = (140.0, 145.0, 150.0)  # assumed for a cut-out that comes without its scene
_CACHE_PIXELS = 60_000_000
_LEAST_SOURCE_PX = 640
_MAX_BOXES = 50  # each gets a matte as large as the picture


@dataclass(frozen=True)
class Inputs:
    ships: Sequence[Path]
    seas: Sequence[Path]
    fires: Sequence[Path] = ()

    @property
    def folders(self) -> list[Path]:
        return [*self.ships, *self.seas, *self.fires]


@dataclass(frozen=True)
class Stock:
    """One prepared ship, background, flame or smoke, without its pixels."""

    source: Source
    file: Path
    digest: str
    size_wh: tuple[int, int]
    light: tuple[float, ...]  # the mean colour of the scene it was taken in
    kinds: tuple[int, ...]
    horizon: float = 0.0


class Sources:
    def __init__(
        self, inputs: Inputs, size: int, folder: Path, remover: Callable[[Image.Image], Pixels], job: Job
    ) -> None:
        """`folder` holds the prepared pixels. What an interrupted run left there is not cut out again."""
        self._size, self._folder, self._remover = size, folder, remover
        self.layer = lru_cache(max(_CACHE_PIXELS // size**2, 4))(_load)
        ships, seas, fires = (_training_entries(each) for each in (inputs.ships, inputs.seas, inputs.fires))
        self.backgrounds = list(job.map("Reading backgrounds", self._background, seas))
        self.ships = list(job.map("Cutting out ships", self._ship, ships))
        self.fires = [plumes for plumes in job.map("Cutting out fires", self._plumes, fires) if plumes]
        for folders, found, what in (
            (inputs.seas, self.backgrounds, "background"),
            (inputs.ships, self.ships, "ship"),
            (inputs.fires, self.fires, "labelled flame or smoke"),
        ):
            if folders and not found:
                raise ShipfireError(f"{', '.join(map(str, folders))}: no usable {what}")
        self.burning = [number for number, ship in enumerate(self.ships) if ship.kinds]
        self.sound = [number for number, ship in enumerate(self.ships) if not ship.kinds]

    @property
    def digest(self) -> str:
        """Changes whenever the same seed would give other pictures or records."""
        stocks = (*self.backgrounds, *self.ships, *(plume for plumes in self.fires for plume in plumes))
        return hashlib.sha256(ascii([(stock.source, stock.digest) for stock in stocks]).encode()).hexdigest()

    def _open(self, entry: Entry, role: str) -> tuple[Image.Image, Rows, Source]:
        picture, rows = open_picture(entry.path), read_labels(entry.label)
        if len(rows) > _MAX_BOXES:
            raise ShipfireError(f"{entry.label}: {len(rows)} boxes, but a picture to cut from may have {_MAX_BOXES}")
        with entry.path.open("rb") as file:
            source = Source(role, entry.name, hashlib.file_digest(file, "sha256").hexdigest(), fingerprint(picture))
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
        if role != "background":
            picture.thumbnail((max(self._size, _LEAST_SOURCE_PX),) * 2, Image.Resampling.LANCZOS)
        return picture, rows, source

    def _background(self, entry: Entry) -> Stock:
        picture, rows, source = self._open(entry, "background")
        if len(rows):
            raise ShipfireError(f"{entry.path}: a background must be free of fire and smoke, but this one has boxes")
        if max(picture.size) > 8 * min(picture.size):
            raise ShipfireError(f"{entry.path}: too narrow for a background; its sides may differ by 8 to 1 at most")
        picture = ImageOps.contain(picture.convert("RGB"), (self._size, self._size), Image.Resampling.LANCZOS)
        rgb = np.asarray(picture)
        return replace(self._stock(source, picture, b"", Layer(rgb, (), np.empty((3, 0)))), horizon=find_horizon(rgb))

    def _ship(self, entry: Entry) -> Stock:
        picture, rows, source = self._open(entry, "ship")

        def cut() -> Layer:
            if layer := cut_ship(picture, rows, self._remover):
                return layer
            raise ShipfireError(f"{entry.path}: no ship found in it")

        stock = self._stock(source, picture, rows.tobytes(), cut)
        if lost := len(rows) - len(stock.kinds):
            log.warning(
                "%s: %d of its %d boxes hold nothing in the cut-out and are left out", entry.path, lost, len(rows)
            )
        return stock

    def _plumes(self, entry: Entry) -> list[Stock]:
        picture, rows, source = self._open(entry, "fire")
        plumes = enumerate(cut_plumes(picture, rows))
        return [self._stock(source, picture, rows.tobytes() + bytes(number), layer) for number, layer in plumes]

    def _stock(self, source: Source, picture: Image.Image, variant: bytes, make: Layer | Callable[[], Layer]) -> Stock:
        key = hashlib.sha256(f"{VERSION} {source.role} {self._size} {source.sha256}".encode() + variant)
        file = self._folder / f"{key.hexdigest()}.npz"
        if not file.exists():
            _save(file, make() if callable(make) else make)
        layer = _load(file)
        digest = hashlib.sha256(layer.rgba.tobytes() + variant).hexdigest()
        light = DAYLIGHT if has_own_alpha(picture) else tuple(ImageStat.Stat(picture).mean[:3])
        return Stock(source, file, digest, layer.size_wh, light, tuple(region.kind for region in layer.regions))


def _training_entries(folders: Sequence[Path]) -> list[Entry]:
    """Blends are for training, so what a dataset holds out stays out of them."""
    found: dict[Path, Entry] = {}
    for folder in folders:
        entries = list_dataset(folder)
        usable = [entry for entry in entries if entry.split not in ("val", "test")]
        if len(usable) < len(entries):
            log.info("%s: leaving out its %d val and test pictures", folder, len(entries) - len(usable))
        found |= {entry.path.resolve(): entry for entry in usable}
    return list(found.values())


def _save(file: Path, layer: Layer) -> None:
    content = io.BytesIO()
    places = np.array([(region.kind, region.mask.x, region.mask.y) for region in layer.regions])
    np.savez(
        content,
        *(region.mask.pixels for region in layer.regions),
        rgba=layer.rgba,
        outline=layer.outline,
        places=places,
    )
    write_whole(file, content.getvalue())


def _load(file: Path) -> Layer:
    with np.load(file) as stored:
        places = enumerate(stored["places"].tolist())
        regions = tuple(Region(kind, Patch(stored[f"arr_{n}"], x, y)) for n, (kind, x, y) in places)
        return Layer(stored["rgba"], regions, stored["outline"])
