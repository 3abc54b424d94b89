"""A small copy of a camera's latest look, for the console. It costs no decoding."""

import io
from dataclasses import dataclass
from functools import cached_property

from PIL import Image

from monitor.boxes import Detection, Rgb
from monitor.confirm.findings import Observation
from monitor.scaling import fit
from monitor.video.decoder import OVERVIEW_PX, Picture


@dataclass(frozen=True)
class Glimpse:
    rgb: Rgb
    candidates: tuple[Detection, ...]
    ignored: tuple[Detection, ...]
    ordinary: bool  # a clear view with nothing in it that moves like fire or smoke

    @cached_property
    def jpeg(self) -> bytes:
        """Made only if someone asks, and once however many do."""
        encoded = io.BytesIO()
        Image.fromarray(self.rgb).save(encoded, "JPEG", quality=80)
        return encoded.getvalue()


def glimpse_of(picture: Picture, observation: Observation) -> Glimpse:
    small = fit(picture.overview, min(max(picture.rgb.shape[:2]), OVERVIEW_PX))
    ordinary = observation.clear_view and not observation.findings
    return Glimpse(small, observation.candidates, observation.ignored, ordinary)
