"""Recognising a picture after it has been resized, mirrored, recompressed or brightened."""

import base64
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

_THUMBNAIL_PX = 48
_BANDS = 14
_BLOCK_CELLS = 8_000_000  # similarities held at once

_DOWN, _ACROSS = np.mgrid[:_BANDS, :_BANDS]
_FREQUENCY = np.hypot(_DOWN, _ACROSS)
_MIRROR = np.where(_ACROSS % 2, -1, 1).ravel().astype(np.float32)
_FLIP = np.where(_DOWN % 2, -1, 1).ravel().astype(np.float32)


def fingerprint(picture: Image.Image) -> str:
    """The picture's coarse cosine transform as text.

    Weighting by frequency and taking the root keeps a horizon, which all seas share, from outweighing
    the detail that tells them apart. Unlike a hash of signs, it is steady on smooth skies.
    """
    grey = picture.convert("RGB").convert("L")  # Pillow has no direct way from Lab
    if picture.has_transparency_data:  # what lies under a transparent pixel is arbitrary
        grey = Image.composite(grey, Image.new("L", grey.size, 128), picture.convert("RGBA"))
    small = np.asarray(grey.resize((_THUMBNAIL_PX, _THUMBNAIL_PX), Image.Resampling.BOX), np.float32)
    bands = cv2.dct(small)[:_BANDS, :_BANDS]
    strength = np.sqrt(np.maximum(np.abs(bands) - 1, 0) * _FREQUENCY)  # below 1 is rounding
    values = np.rint(np.sign(bands) * strength * 127 / max(strength.max(), 1))
    return base64.b64encode(values.astype(np.int8).tobytes()).decode()


def is_fingerprint(text: str) -> bool:
    return len(base64.b64decode(text)) == _BANDS**2


def neighbours(
    fingerprints: Sequence[str], similarity: float
) -> Iterator[tuple[int, NDArray[np.intp], NDArray[np.float32]]]:
    """Each index with the later ones at least `similarity` per cent like it, and how alike they are.

    Similarity is the correlation of two fingerprints, or of one with the other's mirror image. It is
    computed for blocks of pictures at a time as matrix products.
    """
    vectors = np.frombuffer(b"".join(map(base64.b64decode, fingerprints)), np.int8).astype(np.float32)
    vectors = vectors.reshape(-1, _BANDS**2)
    vectors[~vectors.any(axis=1), 0] = 1  # blank pictures are alike
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    rows = max(_BLOCK_CELLS // max(len(vectors), 1), 1)
    for start in range(0, len(vectors), rows):
        block, rest = vectors[start : start + rows], vectors[start:].T
        scores = block @ rest
        for turn in (_MIRROR, _FLIP, _MIRROR * _FLIP):
            np.maximum(scores, (block * turn) @ rest, out=scores)
        alike = np.triu(scores >= similarity / 100 - 1e-5, 1)
        for row in np.flatnonzero(alike.any(axis=1)):
            others = np.flatnonzero(alike[row])
            yield start + int(row), start + others, np.minimum(scores[row, others] * 100, 100)
