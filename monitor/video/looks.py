"""Looks at a stream: one picture now, and the seconds before it on demand."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

from av.codec.hwaccel import HWAccel

from monitor.video.decoder import Decoder, Frame, Picture
from monitor.video.packets import Packet
from monitor.video.ring import PacketRing
from monitor.video.schedule import LookSchedule

_HISTORY_S = 2.05
SAMPLE_GAP_S = 0.3
MOST_PICTURES = int(_HISTORY_S / SAMPLE_GAP_S) + 2  # in a history and its look together


@dataclass(frozen=True)
class Look:
    picture: Picture
    # Samples of the preceding seconds, oldest first, decoded as they are taken. Call it once, on suspicion.
    history: Callable[[], Iterable[Picture]]


class Viewer:
    """One connection's decoding. One thread calls `receive`; one at a time calls `look`."""

    def __init__(self, ring: PacketRing, interval_s: float, hwaccel: HWAccel | None = None) -> None:
        self._ring, self._hwaccel = ring, hwaccel
        self._schedule = LookSchedule(interval_s)
        # Held only between looks that do not fall on keyframes; a 1080p decoder takes 21 MB.
        self._decoder: Decoder | None = None
        self._recent: list[Frame] = []

    @property
    def decoding_between_keyframes(self) -> bool:
        return self._decoder is not None

    def receive(self, packet: Packet) -> bool:
        """Store the packet; true if it is due for a look."""
        self._ring.append(packet)
        return self._schedule.advance(packet.time_s, packet.keyframe)

    def look(self, packet: Packet, last: bool = False) -> Look | None:
        """The picture at `packet`, or None if none can be trusted. `last` marks the end of a recording."""
        packets = self._ring.up_to(packet)
        if packet.keyframe:
            lone = Decoder(packet.format, self._hwaccel)
            if frame := next(chain(lone.feed([packet]), lone.drain()), None):
                return self._keyframe_look(frame.picture(), packets)
        # Between keyframes, or an intra-refresh stream whose "keyframes" give no picture alone.
        self._decoder, pending = _resume(self._decoder, packets, packet.time_s - _HISTORY_S, self._hwaccel)
        newest: Frame | None = None
        frames = chain(self._decoder.feed(pending), self._decoder.drain() if last else ())
        self._recent = samples = list(_sample(self._recent, ((newest := frame) for frame in frames), packet.time_s))
        return Look(picture := newest.picture(), partial(_pictures, samples, picture)) if newest else None

    def _keyframe_look(self, picture: Picture, packets: list[Packet]) -> Look:
        parked, recent = self._decoder, self._recent
        self._decoder, self._recent = None, []

        def history() -> Iterator[Picture]:
            decoder, pending = _resume(parked, packets, picture.time_s - _HISTORY_S, self._hwaccel)
            yield from _pictures(_sample(recent, decoder.feed(pending), picture.time_s), picture)

        return Look(picture, history)


def _resume(
    decoder: Decoder | None, packets: list[Packet], since_s: float, hwaccel: HWAccel | None
) -> tuple[Decoder, Iterator[Packet]]:
    """The cheapest decoder and packets that give frames from about `since_s` to the end."""
    keyframes = [packet for packet in packets if packet.keyframe]
    # A keyframe a little after `since_s` serves; the one before it would cost a whole group more.
    early = [packet for packet in keyframes if packet.time_s <= since_s + 2 * SAMPLE_GAP_S]
    first = packets[0].number
    if decoder is not None and decoder.next_number >= first:
        start = decoder.next_number
    else:
        decoder, start = Decoder(packets[-1].format, hwaccel), (early[-1:] or keyframes or packets)[0].number
    return decoder, _needed(packets[start - first :])


def _needed(packets: list[Packet]) -> Iterator[Packet]:
    """All of them, except that runs of keyframes (MJPEG) are thinned to the ones that will be sampled."""
    kept_s = -float("inf")
    for packet, following in zip(packets, [*packets[1:], None], strict=False):
        if not (packet.keyframe and following and following.keyframe and packet.time_s - kept_s < SAMPLE_GAP_S):
            kept_s = packet.time_s
            yield packet


def _sample(earlier: list[Frame], frames: Iterable[Frame], until_s: float) -> Iterator[Frame]:
    """Evenly spaced frames of the seconds before `until_s`, of which `earlier` are the first."""
    due_s = until_s - _HISTORY_S
    for frame in chain(earlier, frames):
        if frame.time_s >= due_s:
            due_s = frame.time_s + SAMPLE_GAP_S
            yield frame


def _pictures(samples: Iterable[Frame], newest: Picture) -> Iterator[Picture]:
    pictures = (frame.picture() for frame in samples if frame.time_s <= newest.time_s - SAMPLE_GAP_S / 2)
    return (picture for picture in pictures if picture.rgb.shape == newest.rgb.shape)
