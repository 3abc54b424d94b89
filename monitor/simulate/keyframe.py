"""One H.264 keyframe, about as heavy as a real camera's."""

from fractions import Fraction

import av
import cv2
import numpy as np
from av.video.stream import VideoStream

from monitor.simulate.deck import DeckScene

_NOISE, _QUANTISER = 3.0, "24"


def sample_keyframe(size_wh: tuple[int, int]) -> "av.Packet[VideoStream]":
    scene = cv2.resize(DeckScene().picture(0), size_wh)
    noise = _NOISE * np.random.default_rng(0).standard_normal((*scene.shape[:2], 1), np.float32)
    codec = av.CodecContext.create("libx264", "w")
    codec.width, codec.height, codec.pix_fmt, codec.time_base = *size_wh, "yuv420p", Fraction(1, 25)
    codec.options = {"preset": "superfast", "qp": _QUANTISER}
    frame = av.VideoFrame.from_ndarray((scene + noise).clip(0, 255).astype(np.uint8), format="rgb24")
    return [*codec.encode(frame), *codec.encode(None)][0]
