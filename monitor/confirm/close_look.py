"""The close look: what the last seconds of video say about each candidate."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median

from monitor.boxes import WHOLE_PICTURE, Box, Detection, Kind, Rgb
from monitor.confirm.change import changed_share, cut_patch
from monitor.engine.engine import Detect
from monitor.video.decoder import Picture

_CROP_TO_BOX = 4.0
_LEAST_CROP_PX = 192  # enlarging further only shows the network compression blocks
_WHOLE_FROM = 0.8  # of the picture's short side
_DRIFT = 0.02
# Flames change within a third of a second; smoke needs about a second to move visibly.
_LAG_S: dict[Kind, float] = {"fire": 0.1, "smoke": 0.8}


@dataclass(frozen=True)
class Evidence:
    start_s: float
    end_s: float
    score: float  # the network's mean score there, counting 0 where it saw nothing
    presence: float  # the share of pictures in which it saw something there
    change: float  # the median share of the place that changed shape
    newcomer: bool  # seen in the last picture and not in the first, so the verdict on it is premature


def examine(candidates: Sequence[Detection], pictures: Sequence[Picture], detect: Detect) -> list[Evidence]:
    """`pictures` are of one size, oldest first, and end with the one the candidates were found in."""
    height, width = pictures[-1].rgb.shape[:2]
    crops = [_crop_around(candidate.box, width, height) for candidate in candidates]
    found = {crop: detect([crop.cut_from(picture.rgb) for picture in pictures]) for crop in set(crops)}
    return [
        _evidence(candidate, pictures, [_best_match(candidate, crop, detections) for detections in found[crop]])
        for candidate, crop in zip(candidates, crops, strict=True)
    ]


def second_opinion(candidate: Detection, picture: Picture, detect: Detect) -> float:
    """Its score in a crop of the one picture that has been decoded already.

    A flame too large to crop gets the benefit of the doubt, since its score swings from frame to frame.
    """
    crop = _crop_around(candidate.box, *picture.rgb.shape[1::-1])
    if crop == WHOLE_PICTURE:
        return 1.0 if candidate.kind == "fire" else candidate.score
    match = _best_match(candidate, crop, detect([crop.cut_from(picture.rgb)])[0])
    return match.score if match else 0.0


def _crop_around(box: Box, width: int, height: int) -> Box:
    """It has the picture's own shape, so the engine needs no other input size for it."""
    side_px = max(_CROP_TO_BOX * max(box.width * width, box.height * height), _LEAST_CROP_PX)
    if (share := side_px / min(width, height)) >= _WHOLE_FROM:
        return WHOLE_PICTURE
    return box.framed(share)


def close_up(rgb: Rgb, box: Box) -> Rgb | None:
    """What a close look at `box` would show the network, unless that is the whole picture."""
    crop = _crop_around(box, *rgb.shape[1::-1]).cut_from(rgb)
    return None if crop.shape == rgb.shape else crop


def _best_match(candidate: Detection, crop: Box, detections: list[Detection]) -> Detection | None:
    placed = (Detection(kind, score, box.out_of(crop)) for kind, score, box in detections if kind == candidate.kind)
    return next((detection for detection in placed if detection.box.touches(candidate.box.padded(_DRIFT))), None)


def _evidence(candidate: Detection, pictures: Sequence[Picture], matches: list[Detection | None]) -> Evidence:
    changes = []
    for picture, match in zip(pictures, matches, strict=True):
        earlier = [other for other in pictures if other.time_s <= picture.time_s - _LAG_S[candidate.kind]]
        if match and earlier:
            changes.append(changed_share(cut_patch(picture.rgb, match.box), earlier[-1].rgb, candidate.kind))
    return Evidence(
        start_s=pictures[0].time_s,
        end_s=pictures[-1].time_s,
        score=fmean(match.score if match else 0.0 for match in matches),
        presence=fmean(match is not None for match in matches),
        change=median(changes) if changes else 0.0,
        newcomer=matches[-1] is not None and matches[0] is None,
    )
