"""One look at every picture of some datasets: all that `dedupe` and `split` need to know."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from augment.fingerprints import fingerprint
from augment.folders import Entry
from augment.job import Job
from augment.labels import Rows, read_labels
from augment.output import DatasetWriter
from augment.records import Record, read_records
from monitor.errors import ShipfireError
from monitor.pictures import open_picture


@dataclass(frozen=True)
class Surveyed:
    entry: Entry
    rows: Rows | None  # None without a label file
    pixels: int
    fingerprint: str
    record: Record | None  # None unless it is a blend

    @property
    def kinds(self) -> frozenset[int]:
        return frozenset() if self.rows is None else frozenset(map(int, self.rows[:, 0]))

    def copy_to(self, writer: DatasetWriter, split: str) -> None:
        writer.add(self.entry.path, self.entry.path, self.rows, split, self.record)


def survey(folders: Sequence[Path], list_folder: Callable[[Path], list[Entry]], job: Job) -> list[Surveyed]:
    # A picture reached twice, through a link or overlapping folders, is one picture and not its own copy.
    entries = {entry.path.resolve(): entry for folder in folders for entry in list_folder(folder)}
    records = {picture: record for folder in folders for picture, record in read_records(folder).items()}

    def look(path: Path) -> Surveyed:
        entry = entries[path]
        picture = open_picture(entry.path)
        rows = read_labels(entry.label) if entry.label else None
        return Surveyed(entry, rows, picture.width * picture.height, fingerprint(picture), records.get(path))

    pictures = list(job.map("Reading", look, list(entries)))
    if not pictures:
        raise ShipfireError(f"{folders[0]}: no usable pictures")
    return pictures
