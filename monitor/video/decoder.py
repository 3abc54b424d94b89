"""Decoding a run of packets into trustworthy frames."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import av
import numpy as np
from av.codec.hwaccel import HWAccel

from monitor.boxes import Rgb
from monitor.scaling import halved
from monitor.video.packets import Packet, StreamFormat

OVERVIEW_PX = 640
_REFRESH_S = 10.0
_MAX_GREY_SHARE = 0.3


@dataclass(frozen=True)
class Picture:
    time_s: float
    rgb: Rgb
    keyframe: bool = False

    @cached_property
    def overview(self) -> Rgb:
        """What every small copy is made from, so that the full picture is shrunk once."""
        return halved(self.rgb, OVERVIEW_PX)


@dataclass(frozen=True)
class Frame:
    """Decoded but not yet converted to RGB, which most frames never need to be."""

    planes: av.VideoFrame
    packet: Packet

    @property
    def time_s(self) -> float:
        return self.packet.time_s

    def picture(self) -> Picture:
        rgb = self.planes.to_ndarray(format="rgb24", threads=1)
        upright = np.ascontiguousarray(np.rot90(rgb, self.packet.format.quarter_turns), np.uint8)
        return Picture(self.time_s, upright, self.packet.keyframe)


class Decoder:
    def __init__(self, form: StreamFormat, hwaccel: HWAccel | None = None) -> None:
        self._codec = cast("av.VideoCodecContext", av.CodecContext.create(form.codec, "r", hwaccel))
        self._codec.extradata = form.extradata
        self._codec.width, self._codec.height = form.size_wh
        if form.pixel_format and not self._codec.is_hwaccel:
            self._codec.pix_fmt = form.pixel_format
        self._codec.thread_count = 1  # cameras are the unit of parallelism
        if form.codec == "hevc":  # or a stream that refreshes itself without keyframes would never give a picture
            self._codec.options = {"flags2": "+showall"}
        self._fed: dict[int, Packet] = {}
        self._damaged = False
        self._keyless_since_s: float | None = None  # if it began between keyframes and has met none
        self.next_number = 0

    def feed(self, packets: Iterable[Packet]) -> Iterator[Frame]:
        for packet in packets:
            if packet.keyframe or not self._fed:
                self._keyless_since_s = None if packet.keyframe or packet.format.codec != "hevc" else packet.time_s
            self.next_number = packet.number + 1
            self._fed[packet.number] = packet
            self._fed.pop(packet.number - 32, None)  # no codec holds a frame back that long
            try:
                yield from self._trusted(self._codec.decode(packet.data))
            except av.FFmpegError:
                self._damaged = True

    def drain(self) -> Iterator[Frame]:
        """The frames held back for reordering. The decoder cannot continue after this."""
        with suppress(av.FFmpegError):
            yield from self._trusted(self._codec.decode(None))

    def _trusted(self, decoded: list[av.VideoFrame]) -> Iterator[Frame]:
        # Frames built on a damaged one carry no flag of their own, and grey smears look like smoke.
        for planes in decoded:
            self._damaged = planes.is_corrupt or (self._damaged and not planes.key_frame)
            if planes.pts in self._fed:
                frame = Frame(planes, self._fed[planes.pts])
                if not self._damaged or self._has_refreshed(frame):
                    yield frame

    def _has_refreshed(self, frame: Frame) -> bool:
        """H.265 begun between keyframes is flagged as corrupt for ever. It starts from grey, so see if that is gone."""
        if self._keyless_since_s is None or frame.time_s - self._keyless_since_s < _REFRESH_S:
            return False
        grey = frame.planes.reformat(64, 36, "gray", interpolation="POINT").to_ndarray()
        return bool((np.abs(grey.astype(int) - 128) <= 10).mean() < _MAX_GREY_SHARE)
