"""Writing datasets, never over anything that is already there."""

import json
import shutil
import tempfile
import threading
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from augment.folders import SPLITS
from augment.labels import KINDS, Rows, format_labels
from augment.records import RECORDS, Record
from monitor.errors import ShipfireError


def check_outside(out: Path, inputs: Sequence[Path]) -> None:
    """Output among the input would be read as input by the next run."""
    for folder in inputs:
        searched = folder / "images" if (folder / "images").is_dir() else folder
        if out.resolve().is_relative_to(searched.resolve()):
            raise ShipfireError(f"{out}: inside the input folder {searched}; name a folder outside it")


def check_new(out: Path, inputs: Sequence[Path]) -> None:
    check_outside(out, inputs)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise ShipfireError(f"{out}: already exists and is not empty; name a new folder")


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """A scratch folder whose content moves into `out` on success, so a failed run leaves no half dataset."""
    existed = out.exists()
    out.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".unfinished-", dir=out) as scratch:
            yield Path(scratch)
            for path in sorted(Path(scratch).iterdir(), reverse=True):  # labels before images
                path.rename(out / path.name)
    finally:
        if not existed and not any(out.iterdir()):
            out.rmdir()


def write_whole(path: Path, content: bytes) -> None:
    """Readers see all of the file or none of it."""
    partial = path.with_name(f".{path.name}.{threading.get_ident()}.partial")
    partial.write_bytes(content)
    partial.replace(path)


def write_data_yaml(out: Path) -> None:
    """With no `path` key, ultralytics looks beside the file, so the dataset can be moved."""
    folders = {split: f"images/{split}" for split in SPLITS if (out / "images" / split).is_dir()}
    lines = [f"{split}: {folder}" for split, folder in folders.items()]
    if not folders:
        lines = ["train: images"]
    if "val" not in folders:
        lines.append("# Nothing is held out, so scores on `val` mean nothing: run `shipfire-augment split` first.")
        lines.append(f"val: {folders.get('train', 'images')}")
    lines += ["names:", *(f"  {number}: {kind}" for number, kind in enumerate(KINDS))]
    write_whole(out / "data.yaml", "\n".join([*lines, ""]).encode())


class DatasetWriter:
    """Adds pictures to a new dataset, renaming those whose names would share a label file."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._taken: set[str] = set()

    def add(self, name: Path, content: Path | bytes, rows: Rows | None, split: str, record: Record | None) -> None:
        """`rows` is None for a picture that was never labelled, which gets no label file."""
        stem = self._free_stem(name.stem)
        picture = Path("images", split, stem + name.suffix.lower())
        for top in ("images", "labels"):
            (self._folder / top / split).mkdir(parents=True, exist_ok=True)
        if rows is not None:
            (self._folder / "labels" / split / f"{stem}.txt").write_text(format_labels(rows))
        if isinstance(content, Path):
            shutil.copyfile(content, self._folder / picture)
        else:
            (self._folder / picture).write_bytes(content)
        if record:
            with (self._folder / RECORDS).open("a") as records:
                print(json.dumps(record | {"picture": picture.as_posix()}), file=records)

    def _free_stem(self, wanted: str) -> str:
        stem, copies = wanted, 1
        # Windows and macOS see one file where names differ only in case or in how accents are encoded.
        while (key := unicodedata.normalize("NFC", stem).casefold()) in self._taken:
            copies += 1
            stem = f"{wanted}-{copies}"
        self._taken.add(key)
        return stem


@contextmanager
def new_dataset(out: Path) -> Iterator[DatasetWriter]:
    with staged(out) as folder:
        yield DatasetWriter(folder)
        if not (folder / "images").exists():
            raise ShipfireError(f"{out}: not written, because no picture was usable")
        write_data_yaml(folder)
