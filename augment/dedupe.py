"""Finding the copies among pictures. The originals are only ever read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from augment.fingerprints import neighbours
from augment.folders import Entry, list_dataset, list_entries
from augment.job import Job
from augment.labels import read_labels
from augment.limits import SIMILARITY
from augment.output import check_new, new_dataset
from augment.survey import survey
from monitor.errors import ShipfireError


@dataclass(frozen=True)
class Duplicate:
    picture: Path
    of: Path  # the one that is kept
    similarity: float


def dedupe(
    folders: Sequence[Path], job: Job, out: Path | None = None, similarity: float = SIMILARITY
) -> tuple[int, list[Duplicate]]:
    """How many pictures are kept, and the others. With `out`, the kept ones are copied there."""
    if out:
        check_new(out, folders)
    pictures = survey(folders, list_dataset if out else _pictures_only, job)
    # The best of a set comes first: labelled before unlabelled, then the largest.
    pictures.sort(key=lambda picture: (-len(picture.kinds), picture.rows is None, -picture.pixels))
    kept = np.ones(len(pictures), bool)
    duplicates = []
    for first, others, scores in neighbours([picture.fingerprint for picture in pictures], similarity):
        if not kept[first]:  # otherwise a slow pan would shrink to its first frame
            continue
        for other, score in zip(others[kept[others]], scores[kept[others]], strict=True):
            kept[other] = False
            duplicates.append(Duplicate(pictures[other].entry.path, pictures[first].entry.path, round(float(score), 1)))
    if out:
        keep_splits = all(picture.entry.split for picture in pictures)
        with new_dataset(out) as writer:
            for picture in (pictures[index] for index in np.flatnonzero(kept)):
                picture.copy_to(writer, picture.entry.split if keep_splits else "")
    return int(kept.sum()), duplicates


def _pictures_only(folder: Path) -> list[Entry]:
    """Copies are best found before labels are converted, so a listing does not stop at labels it cannot read."""
    return [entry if _readable(entry) else replace(entry, label=None) for entry in list_entries(folder)]


def _readable(entry: Entry) -> bool:
    try:
        read_labels(entry.label)
    except ShipfireError:
        return False
    return True
