"""What confirmation hands to the alarm panel."""

from dataclasses import dataclass

from monitor.boxes import Box, Kind


@dataclass(frozen=True)
class Finding:
    """Something that looks and moves like fire or smoke. Only a confirmed one raises an alarm; any sustains one."""

    kind: Kind
    score: float
    box: Box
    confirmed: bool


@dataclass(frozen=True)
class Observation:
    time_s: float
    findings: tuple[Finding, ...]
    clear_view: bool = True  # false if the picture could not have shown a fire
