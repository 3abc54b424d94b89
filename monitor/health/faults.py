"""The ways in which shipfire can fail to protect a place."""

from typing import NamedTuple

NODE = "@node"  # stands where a camera's name would, and cannot be one
MAX_LOOK_GAP_S = 5.0

STREAM_FAULTS = ("no_video", "analysis_behind", "analysis_failed")
PICTURE_FAULTS = ("frozen", "covered", "too_dark", "glare", "blurred")
# These report something that happened rather than a state, so they stay until acknowledged.
NOTICES = ("journal_damaged", "evidence_failed", "drill_failed")
NODE_FAULTS = (
    *("engine_failed", "engine_on_cpu", "decoder_on_cpu", "disk_full", "journal_failed"),
    *("bad_config", "masks_ignored", "console_failed", *NOTICES),
)
INHIBITED = "inhibited"  # listed as a fault, so that every subscriber shows it
MAX_INHIBIT_S = 24 * 3600


class Span(NamedTuple):
    until: str  # UTC
    duration_s: float


class Fault(NamedTuple):
    kind: str
    detail: str
    decisive: bool = False  # a sure cause, which replaces a listed fault of its kind that gives another
    span: Span | None = None  # an inhibit's
