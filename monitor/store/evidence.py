"""Each alarm's folder: an annotated snapshot, and the video around it."""

import io
import json
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from itertools import count, groupby
from pathlib import Path

from PIL import Image, ImageDraw

from monitor.boxes import Rgb
from monitor.client import Message
from monitor.store.clip import Clip, from_keyframe
from monitor.store.durable import sync, write_whole
from monitor.store.retention import has_room
from monitor.video.packets import Packet
from monitor.video.ring import PacketRing

_VERSION = 1
_BEFORE_S, _AFTER_S = 10.0, 20.0
_POLL_S = 0.5
_KEYFRAME_WAIT_S = 10.0  # after which the stream is taken to refresh itself without any


def evidence_dir(state_dir: Path) -> Path:
    return state_dir / "evidence"


class Recorder:
    """Each recording has its own thread, so a slow disk delays no alarm."""

    def __init__(self, folder: Path, on_failure: Callable[[str], None]) -> None:
        self._folder, self._on_failure = folder, on_failure
        self._threads: dict[str, threading.Thread] = {}
        self._stopping = threading.Event()

    @property
    def recording(self) -> set[str]:
        return set(self._threads.copy())

    def record(self, alarm: Message, rgb: Rgb, time_s: float, ring: PacketRing) -> None:
        """`rgb` is the picture that raised the alarm, and `time_s` its arrival."""
        thread = threading.Thread(target=self._record, args=(alarm, rgb, time_s, ring), name="evidence", daemon=True)
        self._threads[alarm["id"]] = thread
        thread.start()

    def close(self) -> None:
        self._stopping.set()
        deadline_s = time.monotonic() + 0.5
        for thread in self._threads.copy().values():
            thread.join(max(0, deadline_s - time.monotonic()))

    def _record(self, alarm: Message, rgb: Rgb, time_s: float, ring: PacketRing) -> None:
        folder, packets = self._folder / alarm["id"], from_keyframe(ring.held(), time_s - _BEFORE_S)
        try:
            folder.mkdir(parents=True)
            write_whole(folder / "alarm.json", json.dumps({"version": _VERSION, "alarm": alarm}, indent=2).encode())
            write_whole(folder / "snapshot.jpg", _snapshot(alarm, rgb))
            sync(self._folder)
            if not has_room(folder):
                raise OSError("the last of the disk is kept for the journal")
            self._film(folder, packets, ring, time_s, (rgb.shape[1], rgb.shape[0]))
        except Exception as error:  # noqa: BLE001 - whatever went wrong, the crew must hear of it
            self._on_failure(f"the evidence of alarm {alarm['id']} is incomplete: {error}")
        finally:
            del self._threads[alarm["id"]]

    def _film(
        self, folder: Path, packets: list[Packet], ring: PacketRing, time_s: float, size_wh: tuple[int, int]
    ) -> None:
        """One clip for each connection, since a new one may bring another codec."""
        names, clip, copied_s = (f"clip-{number}.mkv" for number in count(1)), None, time_s - _BEFORE_S
        with ExitStack() as clips:
            while True:
                for form, group in groupby(packets, lambda packet: packet.format):
                    fresh = list(group)
                    if clip is None or clip.format is not form:
                        fresh = from_keyframe(fresh, copied_s)
                        if not fresh[0].keyframe and fresh[-1].time_s - fresh[0].time_s < _KEYFRAME_WAIT_S:
                            continue
                        clip = clips.enter_context(closing(Clip(folder / next(names), fresh, size_wh)))
                    clip.append(fresh)
                    sync(folder)
                    copied_s = fresh[-1].time_s
                if time.monotonic() > time_s + _AFTER_S + _POLL_S or self._stopping.wait(_POLL_S):
                    return
                packets = [packet for packet in ring.held() if packet.time_s > copied_s]


def _snapshot(alarm: Message, rgb: Rgb) -> bytes:
    picture, encoded = Image.fromarray(rgb), io.BytesIO()
    draw, unit_px = ImageDraw.Draw(picture), max(picture.width // 400, 2)
    corners = [share * side for share, side in zip(alarm["box"] or (0, 0, 1, 1), picture.size * 2, strict=True)]
    draw.rectangle(corners, outline="red", width=unit_px)
    marks = [mark.upper() for mark in ("drill", "unconfirmed") if alarm.get(mark)]
    caption = " ".join([*marks, alarm["kind"].upper(), alarm["camera"], alarm["time"]])
    place = (unit_px, picture.height - unit_px)
    draw.text(place, caption, "white", anchor="ld", font_size=7 * unit_px, stroke_width=1, stroke_fill="black")
    picture.save(encoded, "JPEG", quality=90)
    return encoded.getvalue()
