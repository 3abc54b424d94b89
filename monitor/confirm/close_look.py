"""The close look: what the last seconds of video say about each candidate.

Decoding them is the cost, so it ends as soon as no candidate could still convince.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice, product
from statistics import fmean, median

from monitor.boxes import WHOLE_PICTURE, Box, Detection, Rgb
from monitor.confirm.change import changed_share, cut_patch
from monitor.confirm.rules import LEAST_PRESENCE, RULES
from monitor.engine.engine import Detect
from monitor.video.decoder import Picture
from monitor.video.looks import MOST_PICTURES, SAMPLE_GAP_S

_CROP_TO_BOX = 4.0
_LEAST_CROP_PX = 192  # enlarging further only shows the network compression blocks
_WHOLE_FROM = 0.8  # of the picture's short side
_LARGE_AREA = 0.2  # of the picture
_DRIFT = 0.02
_LEAST_RIGID_PX = 32  # a smaller flame often shows no change between two pictures
_MOST_MISSES = int((1 - LEAST_PRESENCE) * MOST_PICTURES)


@dataclass(frozen=True)
class Evidence:
    start_s: float
    end_s: float
    score: float  # the network's mean score there, counting 0 where it saw nothing
    presence: float  # the share of pictures in which it saw something there
    change: float  # the median share of the place that changed shape
    newcomer: bool  # seen in the last picture and not in the first, so the verdict on it is premature


@dataclass
class _Inquiry:
    candidate: Detection
    crop: Box
    side_px: float
    matches: list[Detection | None] = field(default_factory=list)
    changes: list[float] = field(default_factory=list)

    @property
    def lag_s(self) -> float:
        """A large flame billows slowly, like smoke."""
        return RULES["smoke" if self.candidate.box.area >= _LARGE_AREA else self.candidate.kind].lag_s

    def add(self, picture: Picture, detections: list[Detection], before: Sequence[Picture], last: bool) -> None:
        self.matches.append(match := _best_match(self.candidate, self.crop, detections))
        earlier = [each for each in before if each.time_s <= picture.time_s - self.lag_s]
        if last and not earlier:  # the video is shorter than the lag, and no comparison would pass for no change
            earlier = [before[0]]
        if match and earlier:
            self.changes.append(changed_share(cut_patch(picture.rgb, match.box), earlier[-1].rgb, self.candidate.kind))

    @property
    def hopeless(self) -> bool:
        """It is rigid, or has been missed or too calm more often than the remaining pictures could make up for."""
        rule = RULES[self.candidate.kind]
        if self.side_px >= _LEAST_RIGID_PX and len(self.changes) > 1 and max(self.changes) < rule.least_change / 2:
            return True
        calm = sum(change < rule.convincing_change for change in self.changes)
        most_changes = MOST_PICTURES - math.ceil(self.lag_s / SAMPLE_GAP_S)
        return self.matches.count(None) > _MOST_MISSES or calm > most_changes / 2

    def evidence(self, start_s: float, end_s: float) -> Evidence:
        return Evidence(
            start_s,
            end_s,
            score=fmean(match.score if match else 0.0 for match in self.matches),
            presence=fmean(match is not None for match in self.matches),
            change=median(self.changes) if self.changes else 0.0,
            newcomer=self.matches[-1] is not None and self.matches[0] is None,
        )


def examine(
    candidates: Sequence[Detection], history: Iterable[Picture], latest: Picture, detect: Detect
) -> list[Evidence]:
    """The candidates were found in `latest`, and `history` leads up to it. Without any, there is no evidence."""
    height, width = latest.rgb.shape[:2]
    inquiries = [
        _Inquiry(each, _crop_around(each.box, width, height), min(each.box.width * width, each.box.height * height))
        for each in candidates
    ]
    seen: list[Picture] = []

    def show(pictures: Sequence[Picture], asking: Sequence[_Inquiry]) -> None:
        views = list(product(range(len(pictures)), {inquiry.crop for inquiry in asking}))
        found = dict(zip(views, detect([crop.cut_from(pictures[index].rgb) for index, crop in views]), strict=True))
        for index, picture in enumerate(pictures):
            for inquiry in asking:
                inquiry.add(picture, found[index, inquiry.crop], seen, last=picture is latest)
            seen.append(picture)
            lag_s = max(inquiry.lag_s for inquiry in inquiries)
            while len(seen) > 1 and seen[1].time_s <= picture.time_s - lag_s:
                del seen[0]  # nothing will be compared with it, and it is 6 MB

    hopeful, history, start_s = inquiries, iter(history), latest.time_s
    # Nothing is hopeless before its third picture, and the engine is quicker with several at once.
    while hopeful and (pictures := list(islice(history, 2 if seen else _MOST_MISSES + 1))):
        start_s = min(start_s, pictures[0].time_s)
        show(pictures, hopeful)
        hopeful = [inquiry for inquiry in hopeful if not inquiry.hopeless]
    if not seen:
        return []
    show([latest], inquiries)
    return [inquiry.evidence(start_s, latest.time_s) for inquiry in inquiries]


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


def is_enlarged(box: Box, rgb: Rgb) -> bool:
    return _crop_around(box, *rgb.shape[1::-1]) != WHOLE_PICTURE


def close_up(rgb: Rgb, box: Box) -> Rgb | None:
    """What a close look at `box` would show the network, unless that is the whole picture."""
    return _crop_around(box, *rgb.shape[1::-1]).cut_from(rgb) if is_enlarged(box, rgb) else None


def _best_match(candidate: Detection, crop: Box, detections: list[Detection]) -> Detection | None:
    placed = (Detection(kind, score, box.out_of(crop)) for kind, score, box in detections if kind == candidate.kind)
    return next((detection for detection in placed if detection.box.touches(candidate.box.padded(_DRIFT))), None)
