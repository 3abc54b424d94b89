"""What a ship's camera does to a picture, drawn at random for training."""

import random

import cv2
import numpy as np

from augment.labels import FIRE, SMOKE, as_rows, corners, row_from_corners
from monitor.boxes import Rgb
from monitor.scaling import resize
from monitor.simulate.plumes import Flame, Plume, Smoke
from training.collage import Piece

# Cold white, warm white, halogen, sodium, amber and red.
_LAMP_TINTS = ((225, 240, 255), (255, 245, 220), (255, 215, 150), (255, 160, 60), (255, 120, 30), (255, 50, 35))


def monochrome(rgb: Rgb) -> Rgb:
    """From plain grey to a camera with its infrared filter out, to which red is bright and flames glare."""
    infrared = random.choice([0, random.random()])
    weights = (1 - infrared) * np.array([0.299, 0.587, 0.114]) + infrared * np.array([0.95, 0.3, 0.05])
    return np.asarray(cv2.transform(rgb, np.tile(weights, (3, 1))))


def low_light(rgb: Rgb) -> Rgb:
    """Dark and noisy, while what gives its own light stays bright."""
    curve = (np.linspace(0, 1, 256) ** random.uniform(1.4, 2.4) * 255).astype(np.uint8)
    noise = np.random.default_rng(random.getrandbits(32)).standard_normal((*rgb.shape[:2], 1), np.float32)
    return np.asarray((curve[rgb] + noise * random.uniform(2, 8)).clip(0, 255), np.uint8)


def overexposed(rgb: Rgb) -> Rgb:
    """A camera exposed for the room: flames clip to white and bloom, and cheap optics wash the colour out."""
    gain, colour, haze = random.uniform(1, 2), random.uniform(0.3, 1), random.uniform(0, 0.2)
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    excess = cv2.addWeighted(grey, gain * 1.2, grey, 0, -255)
    bloom = cv2.cvtColor(cv2.GaussianBlur(excess, (0, 0), random.uniform(1, 4)), cv2.COLOR_GRAY2RGB)
    clipped = cv2.addWeighted(rgb, gain, bloom, random.uniform(0, 0.8), 0)
    washed = (1 - haze) * (colour * np.eye(3) + (1 - colour) / 3)
    return np.asarray(cv2.transform(clipped, np.column_stack([washed, [haze * 255] * 3])))


def with_lamps(piece: Piece) -> Piece:
    """Glaring lamps or headlights, some mirrored in a wet deck, clear of every box."""
    height, width = piece.rgb.shape[:2]
    xs, ys = np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)[:, None]
    boxes = corners(piece.rows, (width, height))
    tint = np.array(random.choice(_LAMP_TINTS), np.float32)
    glare = np.zeros((height, width), np.float32)
    for _ in range(random.randint(1, 3)):
        x, y, radius = random.uniform(0, width), random.uniform(0, height), width * 0.008 * 7 ** random.random()
        if (np.maximum(boxes[:, :2] - (x, y), (x, y) - boxes[:, 2:]).max(1) < 8 * radius).any():
            continue
        mirrored, squash = random.choice([0, random.uniform(0.3, 1.2)]), random.uniform(0.7, 1.5)
        for centre in (x, x + radius * random.uniform(2.5, 6))[: random.randint(1, 2)]:
            across, down = ((xs - centre) / radius) ** 2, (ys - y) / radius
            glare += 5 / (1 + 2 * (across + (down * squash) ** 2)) ** random.uniform(1, 1.6)
            glare += mirrored * np.exp(-across) * np.exp(-(((down - 5) / 3) ** 2))
    return Piece(np.asarray((piece.rgb + glare[..., None] * tint).clip(0, 255), np.uint8), piece.rows)


def close_view(rgb: Rgb) -> Rgb:
    """A part of the picture, as a close look or a tile shows it: a bare floor or wall is not smoke."""
    share = random.uniform(0.25, 0.6)
    height, width = (max(round(side * share), 1) for side in rgb.shape[:2])
    top, left = random.randint(0, rgb.shape[0] - height), random.randint(0, rgb.shape[1] - width)
    return resize(rgb[top : top + height, left : left + width], (rgb.shape[1], rgb.shape[0]))


def degraded(rgb: Rgb) -> Rgb:
    blurred = cv2.GaussianBlur(rgb, (0, 0), random.uniform(0.3, 1.2))
    _, jpeg = cv2.imencode(".jpg", blurred, [cv2.IMWRITE_JPEG_QUALITY, random.randint(15, 70)])
    return np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))


def set_alight(rgb: Rgb) -> Piece:
    """A simulated flame, smoke or both on a picture that has neither."""
    rgb = rgb.copy()
    height, width = rgb.shape[:2]
    base_x, base_y = random.uniform(0.15, 0.85) * width, random.uniform(0.5, 1) * height
    flame: tuple[int, Plume, float] = (FIRE, Flame(random.getrandbits(32)), random.uniform(0.08, 0.45))
    smoke = (SMOKE, Smoke(random.getrandbits(32), random.uniform(25, 215)), random.uniform(0.3, 0.8))
    choices: list[list[tuple[int, Plume, float]]] = [[flame], [smoke], [smoke, flame]]
    rows = []
    for kind, plume, share in random.choice(choices):
        tall = share * height
        half = tall * random.uniform(0.3, 0.55)
        place = (int(base_x - half), int(base_y - tall), int(base_x + half) + 1, int(base_y) + 1)
        if box := plume.draw(rgb, place, random.uniform(0, 100), random.uniform(0.75, 1)):
            rows.append(row_from_corners(kind, box, (width, height)))
    return Piece(rgb, as_rows(rows))
