"""What a ship's camera does to a picture, drawn at random for training."""

import random

import cv2
import numpy as np

from augment.labels import FIRE, SMOKE, as_rows, row_from_corners
from monitor.boxes import Rgb
from monitor.simulate.plumes import Flame, Plume, Smoke
from training.collage import Piece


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
