"""Reading other tools' labels: YOLO with any classes, LabelMe, COCO and Pascal VOC."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeVar
from xml.etree import ElementTree

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from augment.labels import check_fractions, numbered_lines, parse_numbers, read_text
from monitor.errors import ShipfireError

_MAX_BYTES = 1 << 30
Model = TypeVar("Model", bound=BaseModel)


@dataclass(frozen=True)
class Shape:
    names: tuple[str, ...]  # what `--map` may call its class, the most telling first
    xyxy: tuple[float, float, float, float]


@dataclass(frozen=True)
class Annotation:
    """The boxes of one picture, in a frame of `size_wh` (zeros if the file does not say)."""

    file: Path
    picture: str
    size_wh: tuple[float, float]
    shapes: list[Shape] = field(default_factory=list)


def read_yolo(path: Path, names: Mapping[int, str]) -> list[Shape]:
    """Boxes in fractions of the picture. A segmentation polygon gives the box around it."""
    shapes = []
    for where, line in numbered_lines(read_text(path), str(path)):
        number, *values = parse_numbers(line, where)
        if not number.is_integer() or len(values) < 4 or len(values) % 2:
            raise ShipfireError(f"{where}: expected a class number, then 'x y width height' or a polygon's points")
        check_fractions(values, where)
        if len(values) == 4:
            x, y, width, height = values
            values = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
        known = [names[int(number)]] if number in names else []
        shapes.append(_around((*known, f"{number:.0f}"), values[::2], values[1::2]))
    return shapes


def read_annotations(path: Path) -> list[Annotation]:
    """What a JSON or XML file says about pictures; nothing if it is some other kind of document."""
    if path.stat().st_size > _MAX_BYTES:
        raise ShipfireError(f"{path}: larger than 1 GiB; export the labels in several parts")
    try:
        if path.suffix.lower() == ".xml":
            root = ElementTree.parse(path).getroot()
            return [_from_voc(path, root)] if root.tag == "annotation" else []
        document = json.loads(path.read_bytes())
    except (ValueError, LookupError, RecursionError, ElementTree.ParseError) as error:
        raise ShipfireError(f"{path}: not valid {path.suffix[1:].upper()} in UTF-8: {error}") from None
    if isinstance(document, dict) and ("shapes" in document or "imagePath" in document):
        return [_from_labelme(path, document)]
    if isinstance(document, dict) and ("annotations" in document or "images" in document):
        return list(_from_coco(path, document))
    return []


def _around(names: tuple[str, ...], xs: Sequence[float], ys: Sequence[float]) -> Shape:
    return Shape(names, (min(xs), min(ys), max(xs), max(ys)))


class _Model(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True, str_strip_whitespace=True)


def _validate(model: type[Model], document: Any, path: Path) -> Model:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise ShipfireError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}") from None


class _LabelMeShape(_Model):
    label: str
    points: list[tuple[float, float]] = Field(min_length=1)
    shape_type: str | None = None


class _LabelMe(_Model):
    shapes: list[_LabelMeShape]
    picture: str = Field("", alias="imagePath")
    width: float | None = Field(None, alias="imageWidth")
    height: float | None = Field(None, alias="imageHeight")


def _from_labelme(path: Path, document: Any) -> Annotation:
    parsed = _validate(_LabelMe, document, path)
    shapes = []
    for shape in parsed.shapes:
        points = shape.points
        if shape.shape_type == "circle":  # the centre, then a point on the rim
            (x, y), radius = points[0], math.dist(points[0], points[-1])
            points = [(x - radius, y - radius), (x + radius, y + radius)]
        shapes.append(_around((shape.label,), *zip(*points, strict=True)))
    return Annotation(path, parsed.picture, (parsed.width or 0, parsed.height or 0), shapes)


class _CocoPicture(_Model):
    id: str
    file_name: str
    width: float = 0
    height: float = 0


class _CocoBox(_Model):
    image_id: str
    category_id: str
    bbox: tuple[float, float, Annotated[float, Field(ge=0)], Annotated[float, Field(ge=0)]]


class _CocoClass(_Model):
    id: str
    name: str


class _Coco(_Model):
    images: list[_CocoPicture]
    annotations: list[_CocoBox]
    categories: list[_CocoClass]


def _from_coco(path: Path, document: Any) -> Iterator[Annotation]:
    parsed = _validate(_Coco, document, path)
    names = {category.id: category.name for category in parsed.categories}
    pictures = {image.id: Annotation(path, image.file_name, (image.width, image.height)) for image in parsed.images}
    if len(pictures) < len(parsed.images) or len(names) < len(parsed.categories):
        raise ShipfireError(f"{path}: two images or two categories share an id")
    for number, box in enumerate(parsed.annotations):
        if box.image_id not in pictures or box.category_id not in names:
            raise ShipfireError(f"{path}: annotations.{number}: its image_id or category_id is not listed in the file")
        x, y, width, height = box.bbox
        pictures[box.image_id].shapes.append(Shape((names[box.category_id],), (x, y, x + width, y + height)))
    yield from pictures.values()


class _VocObject(_Model):
    name: str
    xmin: float
    ymin: float
    xmax: float
    ymax: float


class _Voc(_Model):
    object: list[_VocObject]
    filename: str = ""
    width: float = 0
    height: float = 0


def _from_voc(path: Path, root: ElementTree.Element) -> Annotation:
    def fields(node: ElementTree.Element, inner: str) -> dict[str, Any]:
        return {child.tag: child.text for child in (*node, *node.iterfind(f"{inner}/*")) if child.text}

    objects = [fields(node, "bndbox") for node in root.iterfind("object")]
    parsed = _validate(_Voc, fields(root, "size") | {"object": objects}, path)
    shapes = [_around((box.name,), (box.xmin, box.xmax), (box.ymin, box.ymax)) for box in parsed.object]
    return Annotation(path, parsed.filename, (parsed.width, parsed.height), shapes)
