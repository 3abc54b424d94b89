"""Decoding on an NVIDIA GPU."""

import av
import numpy as np
from av.codec.hwaccel import HWAccel

from monitor.errors import ShipfireError, one_line
from monitor.simulate.keyframe import sample_keyframe

_MAX_GREY_DIFFERENCE = 2.0


class Nvdec:
    """Make it before the engine: FFmpeg shares the GPU's primary context only if it was the first to set it up."""

    def __init__(self) -> None:
        """Raises unless the GPU decodes a test picture as the CPU does."""
        # Without `primary_ctx`, every decoder would make a CUDA context of its own.
        self.hwaccel = HWAccel("cuda", options={"primary_ctx": "1"})
        try:
            strict = HWAccel("cuda", allow_software_fallback=False, options=self.hwaccel.options)
            self._keeps_context = av.CodecContext.create("h264", "r", strict)
            packet = sample_keyframe((640, 360))
            ours, theirs = (
                [*codec.decode(packet), *codec.decode(None)][0].to_ndarray(format="gray").astype(int)
                for codec in (self._keeps_context, av.CodecContext.create("h264", "r"))
            )
        except (av.FFmpegError, RuntimeError, ValueError, IndexError) as error:
            raise ShipfireError(f"NVDEC does not start: {one_line(error)}") from None
        if np.abs(ours - theirs).mean() > _MAX_GREY_DIFFERENCE:
            raise ShipfireError("NVDEC decodes the test picture differently from the CPU")
