"""False alarms and ordinary pictures as a YOLO dataset without boxes."""

import logging
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import accumulate
from pathlib import Path

import numpy as np
from PIL import Image

from monitor.boxes import KINDS, WHOLE_PICTURE, Box, Rgb
from monitor.client import Message
from monitor.config import Mask
from monitor.confirm.close_look import close_up
from monitor.errors import ShipfireError
from monitor.pictures import read_rgb
from monitor.scan import looks
from monitor.store.evidence import evidence_dir
from monitor.store.journal import Journal
from monitor.store.ordinary import ordinary_dir
from monitor.video.source import local_source

log = logging.getLogger(__name__)

_MARGIN_S = 600.0  # a fire may show well before its alarm
_FRAME_GAP_S = 4.0
_SIDE_PX = 640
_BLANK_GREY = 114


class _Doubts:
    """When each camera may have been showing a real fire: around its inhibits, and alarms not called false."""

    def __init__(self, raised: Iterable[Message], latest: dict[str, Message], cleared_s: dict[str, float]) -> None:
        spans = defaultdict(list)
        for message in raised:
            real = message["kind"] in KINDS and not (message["drill"] or latest[message["id"]].get("false_alarm"))
            if real or "until" in message:
                end_s = cleared_s.get(message["id"], float("inf"))
                spans[message["camera"]].append((_unix_s(message) - _MARGIN_S, end_s + _MARGIN_S))
        self._starts = {camera: sorted(start for start, _ in each) for camera, each in spans.items()}
        self._ends = {camera: list(accumulate((end for _, end in sorted(each)), max)) for camera, each in spans.items()}

    def cover(self, camera: str, unix_s: float) -> bool:
        begun = bisect_right(self._starts.get(camera, []), unix_s)
        return begun > 0 and unix_s <= self._ends[camera][begun - 1]


def export_negatives(journal: Journal, masks_of: Callable[[str], Sequence[Mask]], out: Path) -> Counter[str]:
    """Write into the new folder `out`; return how many pictures came from each source, and what was left out."""
    counts = Counter[str]()
    for source, name, camera, rgb, place in _negatives(journal, counts):
        blanked = np.array(rgb)
        for mask in masks_of(camera):  # a galley range has real flames, which must not be taught as no fire
            Box(*mask.box).cut_from(blanked)[:] = _BLANK_GREY
        for stem, pixels in {name: blanked, f"{name}-close": close_up(blanked, place)}.items():
            if pixels is not None:
                _save(pixels, out, stem)
                counts[source] += 1
    return counts


def _negatives(journal: Journal, counts: Counter[str]) -> Iterator[tuple[str, str, str, Rgb, Box]]:
    state_dir, raised, latest, cleared_s = journal.path.parent, dict[str, Message](), {}, {}
    for message in journal.history():
        raised.setdefault(message["id"], message)
        latest[message["id"]] = message
        if message["event"] == "cleared":
            cleared_s[message["id"]] = _unix_s(message)
    doubts = _Doubts(raised.values(), latest, cleared_s)
    for alarm in (raised[key] for key, each in latest.items() if each.get("false_alarm") and not each["drill"]):
        if doubts.cover(alarm["camera"], _unix_s(alarm)):
            counts["doubtful"] += 1
            continue
        for number, rgb in enumerate(_frames(evidence_dir(state_dir) / alarm["id"])):
            yield "false", f"false-{alarm['id']}-{number}", alarm["camera"], rgb, Box(*alarm["box"] or WHOLE_PICTURE)
    for path in sorted(ordinary_dir(state_dir).glob("*/*.jpg")):
        camera = path.parent.name
        if doubts.cover(camera, path.stat().st_mtime):
            counts["doubtful"] += 1
            continue
        try:
            yield "ordinary", f"ordinary-{camera}-{path.stem}", camera, read_rgb(path), WHOLE_PICTURE
        except ShipfireError as error:
            log.warning("left out %s", error)


def _frames(evidence: Path) -> Iterator[Rgb]:
    for clip in sorted(evidence.glob("clip-*.mkv")):
        try:
            yield from (look.picture.rgb for look in looks(local_source(clip), _FRAME_GAP_S))
        except ShipfireError as error:
            log.warning("%s", error)


def _save(rgb: Rgb, out: Path, stem: str) -> None:
    picture = Image.fromarray(rgb)
    picture.thumbnail((_SIDE_PX, _SIDE_PX))
    for part in ("images", "labels"):
        (out / part).mkdir(parents=True, exist_ok=True)
    (out / "labels" / f"{stem}.txt").touch()
    picture.save(out / "images" / f"{stem}.jpg", quality=95)


def _unix_s(message: Message) -> float:
    return datetime.fromisoformat(message["time"]).timestamp()
