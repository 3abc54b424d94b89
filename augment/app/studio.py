"""What the app's buttons do: lay the uploads out as folders and hand them to the code behind `blend`."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from augment.blending.layers import Pixels
from augment.blending.plan import draw_plan
from augment.blending.render import render
from augment.blending.run import Blend, blend
from augment.blending.settings import Settings
from augment.blending.sources import Inputs
from augment.job import Job
from augment.labels import parse_labels, read_labels
from augment.sheets import with_boxes
from monitor.errors import ShipfireError
from monitor.pictures import open_picture

MAX_COUNT = 1000
_PREVIEWS = 6


@dataclass(frozen=True)
class Order:
    """What the page's form holds."""

    ship: Path | None
    boxes: str
    not_burning: bool
    seas: Sequence[Path]
    settings: Settings
    seed: int


class Studio:
    def __init__(self, root: Path, scratch: Path, remover: Callable[[Image.Image], Pixels]) -> None:
        self._root, self._scratch, self._remover = root.resolve(), scratch, remover
        self._last_mask: dict[bytes, Pixels] = {}

    def preview(self, order: Order, job: Job) -> tuple[Image.Image, list[Image.Image]]:
        """The cut-out, and the first pictures that `generate` would write, with their boxes."""
        with self._laid_out(order) as (run, folder):
            sources = run.prepare(folder, self._mask, job)
            cutout = sources.layer(sources.ships[0].file).picture().convert("RGBA")
            made = (render(draw_plan(sources, run.settings, run.seed, index), sources) for index in range(_PREVIEWS))
            return cutout, [with_boxes(Image.fromarray(rgb), rows) for rgb, rows in made]

    def generate(self, order: Order, name: str, count: int, job: Job) -> tuple[Path, list[Image.Image]]:
        """Write the dataset; returns a zip file of it and its first pictures."""
        out = self.output_folder(name)
        if not 1 <= count <= MAX_COUNT:
            raise ShipfireError(f"the app makes 1 to {MAX_COUNT} pictures; `shipfire-augment blend` makes more")
        with self._laid_out(order) as (run, _):
            blend(run, out, count, self._mask, job)
        archive = shutil.make_archive(str(Path(tempfile.mkdtemp(dir=self._scratch), out.name)), "zip", out)
        first = sorted((out / "images").glob("*.jpg"))[:_PREVIEWS]
        shown = [with_boxes(open_picture(path), read_labels(out / "labels" / f"{path.stem}.txt")) for path in first]
        return Path(archive), shown

    def output_folder(self, name: str) -> Path:
        """The named folder, which must lie below the root even once links are followed."""
        if name.strip() and name.isprintable():
            out = (self._root / name.strip()).resolve()
            inside = (out, *(path.resolve() for path in out.glob("*"))) if self._root in out.parents else ()
            if inside and all(self._root in path.parents for path in inside):
                return out
        raise ShipfireError(f"the output folder must be a folder inside {self._root}, not {name!r}")

    def _mask(self, picture: Image.Image) -> Pixels:
        """Moving a slider should not run the model again."""
        key = hashlib.sha256(picture.tobytes()).digest()
        mask = self._last_mask.get(key)
        if mask is None:
            mask = self._remover(picture)
            self._last_mask = {key: mask}
        return mask

    @contextmanager
    def _laid_out(self, order: Order) -> Iterator[tuple[Blend, Path]]:
        if not order.ship or not order.seas:
            raise ShipfireError("upload a ship and at least one sea first")
        has_boxes = len(parse_labels(order.boxes, "Boxes")) > 0
        if has_boxes == order.not_burning:  # an unmarked fire would teach the network to ignore fires
            raise ShipfireError("either mark the ship's fire and smoke, or tick 'This ship is not on fire'")
        with tempfile.TemporaryDirectory(dir=self._scratch) as name:
            folder = Path(name)
            ships, seas = folder / "ship", folder / "seas"
            ships.mkdir()
            seas.mkdir()
            Path(shutil.copy(order.ship, ships)).with_suffix(".txt").write_text(order.boxes, "utf-8")
            for number, sea in enumerate(order.seas):
                taken = (seas / sea.name).exists()
                shutil.copy(sea, seas / (f"{number}-{sea.name}" if taken else sea.name))
            yield Blend(Inputs([ships], [seas]), order.settings, order.seed), folder
