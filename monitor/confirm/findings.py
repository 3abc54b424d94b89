"""What confirmation hands to the alarm panel."""

from dataclasses import dataclass, field

from monitor.boxes import Box, Detection, Kind, Rgb


@dataclass(frozen=True)
class Finding:
    """Something that looks and moves like fire or smoke. Any sustains an alarm; these two flags raise one."""

    kind: Kind
    score: float
    box: Box
    confirmed: bool
    cut_short: bool = False  # new and strong when the camera went blind, so it will never be confirmed


@dataclass(frozen=True)
class Observation:
    time_s: float
    findings: tuple[Finding, ...]
    clear_view: bool = True  # false if the picture could not have shown a fire
    rgb: Rgb | None = field(default=None, compare=False, repr=False)  # for an alarm's snapshot
    candidates: tuple[Detection, ...] = ()  # what the network saw, for the console
    ignored: tuple[Detection, ...] = ()  # what it saw under a mask
    drill: bool = False
