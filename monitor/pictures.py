"""Reading still pictures as people save them."""

import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from monitor.errors import ShipfireError

SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
MAX_PIXELS = 80_000_000


def find_pictures(folder: Path) -> list[Path]:
    """Every picture below `folder`, hidden files aside, in a fixed order."""
    return sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in SUFFIXES)


# Taken now, since ultralytics replaces it with one that fails on a bad file by asking for another package.
pillow_open = Image.open


def open_picture(path: Path) -> Image.Image:
    """The picture upright and in 8 bits a channel, in its own colour mode."""
    try:
        with warnings.catch_warnings(action="ignore"), pillow_open(path) as stored:
            if stored.width * stored.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            picture = ImageOps.exif_transpose(stored)
    except Image.DecompressionBombError:
        raise ShipfireError(f"{path}: larger than {MAX_PIXELS // 10**6} megapixels") from None
    except UnidentifiedImageError:
        raise ShipfireError(f"{path}: not a picture in a known format") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise ShipfireError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if picture.mode.startswith("I"):  # Pillow would clip 16-bit grey to white
        return Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    return picture


def read_rgb(path: Path) -> NDArray[np.uint8]:
    return np.asarray(open_picture(path).convert("RGB"))
