"""Copying packets into video files without re-encoding."""

import io
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import accumulate, groupby
from pathlib import Path

import av

from monitor.store.durable import sync
from monitor.video.decoder import Decoder
from monitor.video.packets import Packet

# Matroska plays up to wherever it was cut off; short clusters make that at most a second ago.
_OPTIONS = {"cluster_time_limit": "1000", "flush_packets": "1"}
_MILLISECOND = Fraction(1, 1000)


def from_keyframe(packets: Sequence[Packet], since_s: float) -> list[Packet]:
    """What it takes to show each connection's video from `since_s` on."""
    needed = []
    for _, group in groupby(packets, lambda packet: packet.format):
        connection = list(group)
        keyframes = [index for index, packet in enumerate(connection) if packet.keyframe]
        early = [index for index in keyframes if connection[index].time_s <= since_s]
        if connection[-1].time_s >= since_s:
            needed += connection[(early[-1:] or keyframes or [0])[0] :]
    return needed


def as_mp4(path: Path) -> bytes:
    """A clip, perhaps still growing, repacked for browsers."""
    packed, packets = io.BytesIO(), []
    with av.open(path) as source, av.open(packed, "w", "mp4") as sink:
        original = source.streams.video[0]
        stream = sink.add_stream_from_template(original, opaque=True)
        if original.codec_context.name == "hevc":
            stream.codec_context.codec_tag = "hvc1"  # the only form Safari plays
        with suppress(av.FFmpegError):
            for packet in source.demux(original):
                packets += [packet] * (packet.pts is not None)
        # MP4 wants decoding times that rise and never pass their frame's showing time.
        shown = [packet.pts or 0 for packet in packets]
        rising = list(accumulate(sorted(shown), lambda before, time: max(before + 1, time)))
        lead = max((decoded - time for decoded, time in zip(rising, shown, strict=True)), default=0)
        for packet, decoded in zip(packets, rising, strict=True):
            packet.dts, packet.stream = decoded - lead, stream
            sink.mux(packet)
    return packed.getvalue()


class Clip:
    """One connection's video, from `packets` on."""

    def __init__(self, path: Path, packets: Sequence[Packet], size_wh: tuple[int, int]) -> None:
        self._path, self._first = path, packets[0]
        self.format = form = packets[0].format
        self._container = av.open(path, "w", "matroska", container_options=_OPTIONS)
        self._stream = self._container.add_stream_from_template(form.template, opaque=True)
        codec = self._stream.codec_context
        # Many cameras state their size and parameters only within the stream.
        if not all(form.size_wh):
            frame = next(Decoder(form).feed(packets), None)
            codec.width, codec.height = (frame.planes.width, frame.planes.height) if frame else size_wh
        if not form.extradata and form.codec in ("h264", "hevc"):
            codec.extradata = bytes(packets[0].data)

    def append(self, packets: Sequence[Packet]) -> None:
        for packet in packets:
            copy = av.Packet(bytes(packet.data))  # decoders share the original
            copy.stream, copy.time_base, copy.is_keyframe = self._stream, _MILLISECOND, packet.keyframe
            # Matroska stores no decoding times, and its muxer asks only that they never fall.
            copy.pts, copy.dts = max(0, round(1000 * (packet.shown_s - self._first.shown_s))), 0
            self._container.mux(copy)
        sync(self._path)

    def close(self) -> None:
        self._container.close()
