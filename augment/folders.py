"""Finding the pictures, labels and class names in a folder, however it is laid out."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from augment.labels import KINDS, companion, read_text
from monitor.errors import ShipfireError
from monitor.pictures import find_pictures

SPLITS = ("train", "val", "test")
_SPLIT_FOLDERS = {name: name for name in SPLITS} | {"valid": "val", "validation": "val"}
_NAME_LISTS = ("classes.txt", "labels/classes.txt", "obj.names", "classes.names")


@dataclass(frozen=True)
class Entry:
    """A picture and its YOLO label file, if it has one."""

    path: Path
    name: str  # the path below the folder the user named
    label: Path | None

    @property
    def split(self) -> str:
        """train, val or test if the picture's folders say so, else empty."""
        folders = map(str.lower, Path(self.name).parts[:-1])
        return next((_SPLIT_FOLDERS[name] for name in folders if name in _SPLIT_FOLDERS), "")


def list_entries(folder: Path) -> list[Entry]:
    """The pictures below `folder/images`, or below `folder` if there is no such thing."""
    if not folder.is_dir():
        raise ShipfireError(f"{folder}: no such folder")
    paths = find_pictures(folder / "images" if (folder / "images").is_dir() else folder)
    entries = [
        Entry(path, path.relative_to(folder).as_posix(), _find_label(path))
        for path in paths
        if not is_hidden(path, folder) and not path.is_dir()
    ]
    if not entries:
        raise ShipfireError(f"{folder}: no pictures (JPEG, PNG, WebP, BMP or TIFF) in it")
    return entries


def list_dataset(folder: Path) -> list[Entry]:
    """As `list_entries`, but refusing labels that would be misread as ours or silently missed."""
    entries = list_entries(folder)
    advice = "convert it first with `shipfire-augment import`"
    names = class_names(folder)
    if any(dict(enumerate(KINDS)).get(number) != name.casefold() for number, name in names.items()):
        raise ShipfireError(f"{folder}: its classes are {names}, not 0 fire and 1 smoke; {advice}")
    if not any(entry.label for entry in entries):
        if foreign := next(filter(_holds_boxes, annotation_files(folder)), None):
            raise ShipfireError(f"{folder}: {foreign.name} looks like labels that are not YOLO's; {advice}")
        if (folder / "images").is_dir() and not (folder / "labels").is_dir():
            raise ShipfireError(f"{folder}: images/ has no labels/ beside it; make an empty one if nothing burns")
    return entries


def is_hidden(path: Path, folder: Path) -> bool:
    return any(part.startswith(".") for part in path.relative_to(folder).parts)


def annotation_files(folder: Path) -> list[Path]:
    """The files that may be LabelMe, COCO or VOC."""
    found = (path for path in folder.rglob("*") if path.suffix.lower() in (".json", ".xml"))
    return sorted(path for path in found if path.is_file() and not is_hidden(path, folder))


def _holds_boxes(path: Path) -> bool:
    """A glance at the start, which tells labels from the sidecar files of photo tools."""
    with path.open("rb") as file:
        return bool(re.search(rb'"(shapes|annotations|images|categories)"|<annotation', file.read(1 << 16)))


def dataset_root(folder: Path) -> Path:
    """The folder that holds `images/`, when the user named that or something inside it."""
    for inner in (absolute := Path(os.path.abspath(folder)), absolute.parent):  # noqa: PTH100 (keeps links)
        if inner.name == "images" and (inner.parent / "labels").is_dir():
            return inner.parent
    return folder


def _find_label(picture: Path) -> Path | None:
    """Ultralytics' rule (the last `images` in the path becomes `labels`), else Darknet's (beside the picture)."""
    absolute = Path(os.path.abspath(picture))  # noqa: PTH100 (a linked picture's label is beside the link)
    images = next((parent for parent in absolute.parents if parent.name == "images"), None)
    return (images and companion(images.with_name("labels") / absolute.relative_to(images))) or companion(picture)


def class_names(folder: Path) -> dict[int, str]:
    """What a YOLO dataset calls its class numbers; empty if it does not say."""
    root = dataset_root(folder)
    for path in sorted([*root.glob("[!.]*.yaml"), *root.glob("[!.]*.yml")]):
        if names := _yaml_names(path):
            return names
    for path in map(root.joinpath, _NAME_LISTS):
        if path.is_file():
            names = dict(enumerate(line.strip() for line in read_text(path).strip().splitlines()))
            if not all(name and name.isprintable() for name in names.values()):
                raise ShipfireError(f"{path}: expected one class name a line in UTF-8 text, with no blank line between")
            return names
    return {}


def _yaml_names(path: Path) -> dict[int, str]:
    import yaml

    try:
        document = yaml.load(read_text(path), yaml.BaseLoader)  # strings only, so a class may be called "no"
    except (yaml.YAMLError, RecursionError) as error:
        raise ShipfireError(f"{path}: not valid YAML in UTF-8: {' '.join(str(error).split())}") from None
    names = document.get("names", []) if isinstance(document, dict) else []
    if isinstance(names, list):
        names = {str(number): name for number, name in enumerate(names)}
    if not isinstance(names, dict) or not all(key.isdecimal() and isinstance(name, str) for key, name in names.items()):
        raise ShipfireError(f"{path}: 'names' must be a list of class names, or numbers with a name each")
    return {int(key): name.strip() for key, name in names.items()}
