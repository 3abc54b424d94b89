"""Reading a source's compressed packets, each stamped with a time that only runs forward."""

import io
import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import count

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from monitor.errors import ShipfireError
from monitor.video.source import Source

_SOCKET_TIMEOUT_US = "5000000"
_WARY_TIMEOUT_S = 8.0
_MAX_STEP_S = 10.0  # a longer step between timestamps is a jump, not a pause
_MAX_REORDER_S = 2.0
_ASSUMED_FPS = 25
_EXPLANATIONS = {
    av.error.HTTPUnauthorizedError: "the username or password was refused",
    av.error.HTTPForbiddenError: "this user may not view the stream",
    av.error.HTTPNotFoundError: "no stream at that path",
    av.error.ExitError: "it sends no video",
    av.error.InvalidDataError: "not video in a known format",
}


class UnusableStreamError(ShipfireError):
    """The camera answered, and its answer names the cause."""


class RefusedLoginError(UnusableStreamError):
    """Worth retrying only slowly, since cameras lock accounts."""


@dataclass(frozen=True, eq=False)
class StreamFormat:
    """What a decoder or a clip needs in order to start at any keyframe, long after the connection closed."""

    codec: str
    extradata: bytes | None
    size_wh: tuple[int, int]
    pixel_format: str | None
    quarter_turns: int
    template: VideoStream


@dataclass(frozen=True)
class Packet:
    data: "av.Packet[VideoStream]"
    number: int  # counts from 0 on each connection
    time_s: float
    shown_s: float  # by the camera's own timestamps, which order B-frames
    keyframe: bool
    format: StreamFormat


def read_packets(source: Source, live: bool, wary: bool = False) -> Generator[Packet, None, None]:
    """Until the stream ends. Live, times are monotonic arrival times and a recording plays at its own speed.

    Otherwise they are seconds into the recording, which is read as fast as it can be. `wary` also times
    out on a camera that keeps its socket busy with anything but video.
    """
    try:
        turns = _quarter_turns(source)
        with _open(source, wary) as container:
            stream = _video_stream(container, source)
            form = _format_of(stream, turns)
            paced = source.scheme == "file" or container.duration or container.format.name == "hls"
            started_s = time.monotonic()
            for number, (data, media_s, shown_s) in zip(count(), _timed(container, stream)):
                if live and paced:
                    time.sleep(max(0, started_s + media_s - time.monotonic()))
                data.pts = number  # decoders hand this back, which ties each frame to its packet
                yield Packet(data, number, time.monotonic() if live else media_s, shown_s, data.is_keyframe, form)
    except av.FFmpegError as error:
        if isinstance(error, av.error.HTTPError) and _offers_only_sound(source, error):
            raise UnusableStreamError(f"{source.label}: it has no video stream") from None
        # Never the error's own text: it quotes the URL, password included.
        refused = isinstance(error, av.error.HTTPUnauthorizedError | av.error.HTTPForbiddenError)
        answered = isinstance(error, av.error.HTTPNotFoundError)
        kind = RefusedLoginError if refused else UnusableStreamError if answered else ShipfireError
        raise kind(f"{source.label}: {_EXPLANATIONS.get(type(error), error.strerror)}") from None


def check_readable(source: Source) -> None:
    with closing(read_packets(source, live=False)) as packets:
        if next(packets, None) is None:
            raise ShipfireError(f"{source.label}: it holds no video")


def _offers_only_sound(source: Source, error: Exception) -> bool:
    """Asked to play no stream at all, such a camera answers with an error that does not say why."""
    if source.scheme.startswith("rtsp") and type(error) not in _EXPLANATIONS:
        with suppress(av.FFmpegError), _open(source, media="audio") as container:
            return not container.streams.video
    return False


def _open(source: Source, wary: bool = False, media: str = "video") -> InputContainer:
    options = {}
    if source.scheme.startswith(("rtsp", "http")):
        # FFmpeg's own time-out, because PyAV's takes the GIL at every poll of every socket.
        options["timeout"] = _SOCKET_TIMEOUT_US
        options["analyzeduration"] = "500000"
    if source.scheme.startswith("rtsp"):
        # The session description names the codec, so probing would only cost 2 to 5 s.
        options |= {"rtsp_transport": "tcp", "allowed_media_types": media, "probesize": "32", "analyzeduration": "0"}
    kind = "v4l2" if source.scheme == "device" else None
    timeout_s = _WARY_TIMEOUT_S if wary else None
    return av.open(source.address, format=kind, container_options=options, metadata_errors="replace", timeout=timeout_s)


def _format_of(stream: VideoStream, quarter_turns: int) -> StreamFormat:
    codec = stream.codec_context
    pixel_format = codec.format.name if codec.format else None
    # A copy that outlives the connection; a stream cannot exist without a container.
    template = av.open(io.BytesIO(), "w", "null").add_stream_from_template(stream, opaque=True)
    return StreamFormat(codec.name, codec.extradata, (codec.width, codec.height), pixel_format, quarter_turns, template)


def _video_stream(container: InputContainer, source: Source) -> VideoStream:
    stream = container.streams.best("video")
    if not isinstance(stream, VideoStream):
        raise UnusableStreamError(f"{source.label}: it has no video stream")
    if stream.codec_context is None:
        raise UnusableStreamError(f"{source.label}: its video codec is unknown; use H.264, H.265 or MJPEG")
    return stream


def _quarter_turns(source: Source) -> int:
    """Phones store portrait video on its side, with a note that PyAV shows only on a decoded frame."""
    if source.scheme != "file":
        return 0
    with _open(source) as container:
        try:
            frame = next(container.decode(_video_stream(container, source)), None)
        except av.error.InvalidDataError:  # a damaged start must not hide the rest
            return 0
        return round(frame.rotation / 90) if frame else 0


def _timed(container: InputContainer, stream: VideoStream) -> Iterator[tuple["av.Packet[VideoStream]", float, float]]:
    """Packets with seconds to their decoding and showing; a missing, jumping or wrapping timestamp costs one frame."""
    frame_s, tick_s = 1 / float(stream.guessed_rate or _ASSUMED_FPS), float(stream.time_base or 0)
    media_s = shown_s = -frame_s
    previous: tuple[int | None, int | None] = (None, None)
    for data in container.demux(stream):
        if not data.size:
            continue
        step_s, shown_step_s = (
            0.0 if now is None or before is None else (now - before) * tick_s
            for now, before in zip((data.dts, data.pts), previous, strict=True)
        )
        media_s += step_s if 0 < step_s <= _MAX_STEP_S else frame_s
        shown_s += shown_step_s if -_MAX_REORDER_S <= shown_step_s <= _MAX_STEP_S and shown_step_s else frame_s
        previous = data.dts, data.pts
        yield data, media_s, shown_s
