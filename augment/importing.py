"""Turning a folder labelled with another tool into a dataset of 0 fire and 1 smoke."""

import io
import logging
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from pathlib import Path, PureWindowsPath

import numpy as np
from PIL import ExifTags, Image

from augment.folders import Entry, annotation_files, class_names, list_entries
from augment.formats import Annotation, Shape, read_annotations, read_yolo
from augment.job import Job
from augment.labels import KINDS, Rows, as_rows, row_from_corners
from augment.output import check_new, new_dataset
from augment.records import read_records
from monitor.errors import ShipfireError
from monitor.pictures import open_picture, pillow_open

log = logging.getLogger(__name__)
IGNORE = "ignore"
_FRACTIONS = (1.0, 1.0)
_ASPECT_TOLERANCE = 0.02
# After swapping x and y, whether each EXIF quarter turn also mirrors x and y.
_QUARTER_TURNS = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}


def import_dataset(folder: Path, out: Path, mapping: Sequence[str], job: Job, keep_unlabelled: bool = False) -> int:
    """`mapping` holds `NAME=fire`, `NAME=smoke` or `NAME=ignore`. Returns the number of pictures written."""
    classes = _parse_mapping(mapping)
    check_new(out, [folder])
    entries = list_entries(folder)
    labelled = _read_all(folder, entries, job, keep_unlabelled)
    _check_classes(folder, labelled.values(), classes)
    keep_splits = all(entry.split for entry in entries)
    records = read_records(folder)

    def convert(entry: Entry) -> tuple[Entry, Path, Path | bytes, Rows]:
        picture = open_picture(entry.path)
        with pillow_open(entry.path) as stored:
            orientation = stored.getexif().get(ExifTags.Base.Orientation, 1)
            ordinary = stored.format in ("JPEG", "PNG", "WEBP") and stored.mode in ("L", "RGB", "RGBA")
        rows = _rows(labelled[entry], classes, picture.size, orientation)
        if ordinary and orientation == 1:
            return entry, entry.path, entry.path, rows
        return entry, *_encode(entry.path, picture), rows

    count = 0
    with new_dataset(out) as writer:
        for entry, name, content, rows in job.map("Importing", convert, list(labelled)):
            writer.add(name, content, rows, entry.split if keep_splits else "", records.get(entry.path.resolve()))
            count += 1
    return count


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def _parse_mapping(mapping: Sequence[str]) -> dict[str, str]:
    classes: dict[str, str] = {}
    for rule in mapping:
        name, _, kind = map(_key, rule.rpartition("="))
        if not name or kind not in (*KINDS, IGNORE):
            raise ShipfireError(f"--map {rule}: expected NAME=fire, NAME=smoke or NAME={IGNORE}")
        if classes.setdefault(name, kind) != kind:
            raise ShipfireError(f"--map {rule}: {name!r} is already mapped to {classes[name]}")
    return classes


def _kind(shape: Shape, classes: Mapping[str, str]) -> str | None:
    names = [_key(name) for name in shape.names]
    return next((classes[name] for name in names if name in classes), names[0] if names[0] in KINDS else None)


def _check_classes(folder: Path, annotations: Iterable[Annotation], classes: Mapping[str, str]) -> None:
    """Bare numbers are never guessed: some public datasets number smoke 0 and fire 1."""
    shapes = (shape for annotation in annotations for shape in annotation.shapes)
    if unknown := Counter(shape.names[0] for shape in shapes if not _kind(shape, classes)):
        listed = ", ".join(f"{name!r} ({count} boxes)" for name, count in unknown.most_common(20))
        raise ShipfireError(
            f"{folder}: unknown classes {listed}; say what each is with "
            f"--map NAME=fire, --map NAME=smoke or --map NAME={IGNORE}"
        )


def _read_all(folder: Path, entries: list[Entry], job: Job, keep_unlabelled: bool) -> dict[Entry, Annotation]:
    """Each picture's labels: its YOLO file if it has one, else what a JSON or XML file says about it."""
    names = class_names(folder)
    described, damaged = _read_documents(folder, entries)
    # In YOLO a missing file means nothing to label. With other tools it may mean nobody has looked yet.
    is_yolo = any(entry.label for entry in entries) and not described

    def read(entry: Entry) -> tuple[Entry, Annotation]:
        if entry.label:
            return entry, Annotation(entry.label, entry.name, _FRACTIONS, read_yolo(entry.label, names))
        if found := described.get(entry):
            if any(other.shapes != found[0].shapes for other in found):
                raise ShipfireError(f"{entry.path}: labelled differently in {found[0].file} and {found[-1].file}")
            return entry, found[0]
        if error := damaged.get(_key(entry.path.stem)):
            raise error
        if is_yolo or keep_unlabelled:
            return entry, Annotation(entry.path, entry.name, _FRACTIONS)
        raise ShipfireError(f"{entry.path}: no labels; --keep-unlabelled takes such pictures as free of fire and smoke")

    return dict(job.map("Reading labels", read, entries))


def _read_documents(
    folder: Path, entries: list[Entry]
) -> tuple[dict[Entry, list[Annotation]], dict[str, ShipfireError]]:
    """The annotations by picture, and what is wrong with one picture's file by the stem they share."""
    by_stem = defaultdict(list)
    for entry in entries:
        by_stem[_key(entry.path.stem)].append(entry)
    described, damaged = defaultdict(list), {}
    for path in annotation_files(folder):
        try:
            annotations = read_annotations(path)
        except ShipfireError as error:
            if _key(path.stem) not in by_stem:  # it may hold the labels of any number of pictures
                raise
            damaged[_key(path.stem)] = error
            continue
        for annotation in annotations:
            # Files are often renamed in pairs, which leaves a stale name inside the label file.
            own = by_stem.get(_key(path.stem)) if len(annotations) == 1 else None
            candidates = own or by_stem.get(_key(PureWindowsPath(annotation.picture).stem), [])
            if match := _closest(annotation, candidates):
                described[match].append(annotation)
            else:
                problem = "could be several pictures" if candidates else "was not found"
                log.warning("%s: its picture %r %s", path, annotation.picture, problem)
    return described, damaged


def _closest(annotation: Annotation, candidates: list[Entry]) -> Entry | None:
    """The one picture whose path best fits the name in the file and then the file's own folder."""
    named = [_key(part) for part in reversed(PureWindowsPath(annotation.picture).parts)]

    def fit(entry: Entry) -> tuple[int, int]:
        parts = [_key(part) for part in reversed(entry.path.parts)]
        shared = list(takewhile(lambda pair: pair[0] == pair[1], zip(named, parts, strict=False)))
        return len(shared), len(set(entry.path.parts) & set(annotation.file.parts))

    ranked = sorted(candidates, key=fit, reverse=True)
    return ranked[0] if len(ranked) == 1 or (ranked and fit(ranked[0]) > fit(ranked[1])) else None


def _rows(annotation: Annotation, classes: Mapping[str, str], size_wh: tuple[int, int], orientation: int) -> Rows:
    """The boxes in fractions of the upright picture, whichever way up the labelling tool showed it."""
    shapes = [(KINDS.index(kind), s) for s in annotation.shapes if (kind := _kind(s, classes)) and kind != IGNORE]
    width, height = annotation.size_wh if min(annotation.size_wh) > 0 else size_wh
    points = np.array([shape.xyxy for _, shape in shapes]).reshape(-1, 2, 2) / (width, height)
    aspect = size_wh[0] / size_wh[1]
    if (width, height) != _FRACTIONS and abs(width / height / aspect - 1) > _ASPECT_TOLERANCE:
        if orientation not in _QUARTER_TURNS or abs(height / width / aspect - 1) > _ASPECT_TOLERANCE:
            raise ShipfireError(
                f"{annotation.file}: labels a picture of {width:g}x{height:g}, "
                f"but {annotation.picture!r} is {size_wh[0]}x{size_wh[1]}"
            )
        points = np.where(_QUARTER_TURNS[orientation], 1 - points[..., ::-1], points[..., ::-1])
    points = np.sort(points.clip(0, 1), axis=1)
    for (_, shape), (first, second) in zip(shapes, points, strict=True):
        if (second <= first).any():
            raise ShipfireError(f"{annotation.file}: a {shape.names[0]!r} box has no area inside the picture")
    rows = (tuple(row_from_corners(kind, box.ravel())) for (kind, _), box in zip(shapes, points, strict=True))
    return as_rows(list(dict.fromkeys(rows)))


def _encode(path: Path, picture: Image.Image) -> tuple[Path, bytes]:
    """The picture upright in 8-bit colour, which every trainer reads the same way."""
    content = io.BytesIO()
    if path.suffix.lower() in (".jpg", ".jpeg"):
        picture.convert("RGB").save(content, "JPEG", quality=95)
        return path, content.getvalue()
    picture.convert("RGBA" if picture.has_transparency_data else "RGB").save(content, "PNG")
    return path.with_suffix(".png"), content.getvalue()
