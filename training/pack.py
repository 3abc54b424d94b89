"""A dataset shrunk into one small archive, for a GPU host behind a thin link."""

import io
import random
import tarfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from augment.labels import SMOKE_UNLABELLED, LabelledPicture, format_labels, read_split
from monitor.errors import ShipfireError
from monitor.pictures import open_picture

# Longest side and WebP quality, from the best down. Size goes last: small flames need their pixels.
_STEPS = (
    (640, 80),
    (640, 50),
    (416, 60),
    (416, 35),
    (320, 45),
    (320, 30),
    (320, 20),
    (288, 20),
    (256, 20),
    (224, 20),
    (192, 15),
)
_SAMPLE = 200
_OVERHEAD_BYTES = 90  # each picture's name and labels, compressed


def pack_dataset(dataset: Path, out: Path, max_bytes: int, extras: Sequence[Path] = ()) -> tuple[int, int]:
    """Write a .tar.gz of `train`, with the extras, and `val` at the best step that fits, and return that step."""
    pictures = [(split, picture) for split in ("train", "val") for picture in read_split(dataset, split)]
    pictures += [("train", picture) for extra in extras for picture in read_split(extra, "")]
    sample = [picture for _, picture in random.Random(0).sample(pictures, min(len(pictures), _SAMPLE))]
    with ThreadPoolExecutor() as pool:
        for step in _STEPS:
            encode = partial(_encode, step)
            mean_bytes = sum(map(len, pool.map(encode, sample))) / len(sample) + _OVERHEAD_BYTES
            if mean_bytes * len(pictures) > max_bytes:
                continue
            packed = io.BytesIO()
            with tarfile.open(fileobj=packed, mode="w:gz") as archive:
                encoded = pool.map(encode, (picture for _, picture in pictures))
                for number, ((split, picture), webp) in enumerate(zip(pictures, encoded, strict=True)):
                    _add(archive, f"images/{split}/{number}.webp", webp)
                    _add(archive, f"labels/{split}/{number}.txt", format_labels(picture.rows).encode())
                noted = (number for number, (_, picture) in enumerate(pictures) if not picture.smoke_labelled)
                index = "id,note\n" + "".join(f"{number},{SMOKE_UNLABELLED}\n" for number in noted)
                _add(archive, "index.csv", index.encode())
            if packed.tell() <= max_bytes:
                out.write_bytes(packed.getvalue())
                return step
    raise ShipfireError(f"{dataset}: {len(pictures)} pictures do not fit into {max_bytes / 1e6:g} MB")


def _encode(step: tuple[int, int], picture: LabelledPicture) -> bytes:
    side_px, quality = step
    image, webp = open_picture(picture.path).convert("RGB"), io.BytesIO()
    image.thumbnail((side_px, side_px))
    image.save(webp, "WEBP", quality=quality)
    return webp.getvalue()


def _add(archive: tarfile.TarFile, name: str, content: bytes) -> None:
    member = tarfile.TarInfo(name)
    member.size = len(content)
    archive.addfile(member, io.BytesIO(content))
