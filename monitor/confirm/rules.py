"""What fire and smoke must show before they count."""

from dataclasses import dataclass

from monitor.boxes import Kind


@dataclass(frozen=True)
class Rule:
    lag_s: float  # between the pictures that a close look compares
    least_change: float  # below it, a thing sits still
    convincing_change: float
    least_s: float  # of convincing video
    weighted_s: float  # the same seconds, each weighted by its score over the detection threshold


TWO_LOOKS_S = 3.0  # more video than one close look holds
# Tuned on the 64 clips and the held pictures that docs/accuracy.md describes. A clear flame passes
# in one close look and a faint one in two; smoke always takes two, so that it spans a keyframe.
RULES: dict[Kind, Rule] = {
    "fire": Rule(lag_s=0.1, least_change=0.02, convincing_change=0.04, least_s=1.4, weighted_s=3.5),
    # A plume churns over a fifth of its box in a second; traffic crossing a grey floor changes under a tenth.
    "smoke": Rule(lag_s=0.8, least_change=0.04, convincing_change=0.12, least_s=TWO_LOOKS_S, weighted_s=5.0),
}
LEAST_PRESENCE = 0.7  # the share of a close look's pictures in which the network must see it
