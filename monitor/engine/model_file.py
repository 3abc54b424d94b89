"""The model file: one zip with a manifest, an FP16 graph for GPUs and an INT8 graph for CPUs."""

import json
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from monitor.boxes import KINDS, Kind
from monitor.errors import ShipfireError

DEFAULT_MODEL = Path(__file__).parents[1] / "models" / "default.shipfire"
_VERSION = 1
_MAX_BYTES = 1 << 30
_GRAPHS = ("fp16.onnx", "int8.xml", "int8.bin")

_Score = Annotated[float, Field(gt=0, lt=1)]
_Side = Annotated[int, Field(ge=32, le=4096, multiple_of=32)]


class Thresholds(BaseModel, frozen=True):
    candidate: _Score  # worth a closer look
    detection: _Score  # reported in a still picture, and counts towards an alarm


class Manifest(BaseModel, frozen=True):
    version: Literal[1] = 1
    name: str
    classes: tuple[Kind, ...] = KINDS
    input_sizes_wh: tuple[tuple[_Side, _Side], ...] = Field(min_length=1)
    thresholds: dict[Kind, Thresholds] = Field(min_length=len(KINDS))


@dataclass(frozen=True)
class ModelFile:
    """Each graph takes uint8 RGB (batch, height, width, 3) and gives (batch, 4 + classes, anchors)."""

    manifest: Manifest
    fp16_onnx: bytes = field(repr=False)
    int8_xml: bytes = field(repr=False)
    int8_bin: bytes = field(repr=False)

    def write(self, path: Path) -> None:
        partial = path.with_name(f"{path.name}.partial")
        members = (self.manifest.model_dump_json(indent=2).encode(), self.fp16_onnx, self.int8_xml, self.int8_bin)
        with zipfile.ZipFile(partial, "w") as archive:
            for name, content in zip(("manifest.json", *_GRAPHS), members, strict=True):
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        partial.replace(path)


def read_model(path: Path) -> ModelFile:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_BYTES:
                raise ShipfireError(f"model {path}: unpacks to more than 1 GiB")
            stated = json.loads(archive.read("manifest.json"))
            if stated["version"] != _VERSION:
                raise ShipfireError(f"model {path}: format version {stated['version']}; this release reads {_VERSION}")
            return ModelFile(Manifest.model_validate(stated), *map(archive.read, _GRAPHS))
    except OSError as error:
        raise ShipfireError(f"model {path}: {error.strerror}") from None
    except ValidationError as error:
        first = error.errors()[0]
        raise ShipfireError(f"model {path}: manifest {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError) as error:
        raise ShipfireError(f"model {path}: damaged, or not made by `shipfire-train export` ({error})") from None
