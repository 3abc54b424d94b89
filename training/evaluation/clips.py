"""A model's figures on video, through the daemon's own logic."""

import math
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import av
from scipy.stats import chi2

from augment.labels import read_text
from augment.tables import read_table
from monitor.config import Config
from monitor.confirm.tuning import Tuning
from monitor.engine.batcher import Batcher
from monitor.engine.engine import Engine
from monitor.errors import ShipfireError
from monitor.scan import scan
from monitor.video.source import local_source

_TRUTHS = ("fire", "smoke", "none")
_ONSET_SLACK_S = 2.0  # nobody can mark an onset more exactly
_CONFIDENCE = 0.95


@dataclass(frozen=True)
class Clip:
    path: Path
    truth: str
    onset_s: float = 0.0
    listed_as: str = ""

    @property
    def name(self) -> str:
        return self.listed_as or self.path.name


@dataclass(frozen=True)
class Outcome:
    clip: Clip
    duration_s: float
    alarms_s: list[float]

    @property
    def quiet_s(self) -> float:
        """For how long from the start any alarm is false."""
        return self.duration_s if self.clip.truth == "none" else max(self.clip.onset_s - _ONSET_SLACK_S, 0)

    @property
    def false_alarms(self) -> int:
        return sum(self.clip.truth == "none" or time_s < self.quiet_s for time_s in self.alarms_s)

    @property
    def delay_s(self) -> float | None:
        """From the onset to the first alarm of either kind that is not false."""
        return next((time_s - self.clip.onset_s for time_s in self.alarms_s[self.false_alarms :]), None)


@dataclass(frozen=True)
class ClipReport:
    caught: dict[str, tuple[int, int]]  # for fire and for smoke: how many, of how many
    median_delay_s: float | None
    longest_delay_s: float | None
    false_alarms: int
    quiet_hours: float
    false_per_hour: float | None
    false_per_hour_bound: float | None  # the rate is below this with 95% confidence
    missed: list[str]
    falsely_alarmed: list[str]


def read_clips(folder: Path) -> list[Clip]:
    """The clips that `index.csv` lists, with the columns file, truth and onset_s."""
    index = folder / "index.csv"
    if not (rows := read_table(index, read_text(index), ("file", "truth", "onset_s"))):
        raise ShipfireError(f"{index}: it lists no clips")
    return [_clip(folder, row, where) for where, row in rows]


def _clip(folder: Path, row: dict[str, str], where: str) -> Clip:
    truth, onset = row["truth"].lower(), row["onset_s"] or "0"
    if truth not in _TRUTHS:
        raise ShipfireError(f"{where}: truth is fire, smoke or none, not {truth!r}")
    try:
        if not 0 <= float(onset) < math.inf:
            raise ValueError
    except ValueError:
        raise ShipfireError(f"{where}: onset_s is a number of seconds such as 2.5, not {onset!r}") from None
    if not (path := folder / row["file"]).is_file():
        raise ShipfireError(f"{where}: no such file as {path}")
    return Clip(path, truth, float(onset), row["file"])


def play(engine: Engine, clips: Sequence[Clip]) -> list[Outcome]:
    detect, interval_s = Batcher(engine.detect).detect, 1 / Config().watch_fps

    def play_one(clip: Clip) -> Outcome:
        messages = scan(local_source(clip.path), "clip", detect, engine.manifest.thresholds, interval_s, "", Tuning())
        alarms_s = sorted(time_s for time_s, message in messages if message["event"] == "raised")
        with av.open(clip.path) as container:
            return Outcome(clip, (container.duration or 0) / av.time_base, alarms_s)

    with ThreadPoolExecutor(2 * len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(play_one, clips))


def judge_clips(outcomes: Sequence[Outcome]) -> ClipReport:
    delays = {
        truth: [each.delay_s for each in outcomes if each.clip.truth == truth and each.delay_s is not None]
        for truth in _TRUTHS[:2]
    }
    totals = [each.clip.truth for each in outcomes]
    all_delays = [*delays["fire"], *delays["smoke"]]
    false_alarms, hours = sum(each.false_alarms for each in outcomes), sum(each.quiet_s for each in outcomes) / 3600
    return ClipReport(
        caught={truth: (len(caught), totals.count(truth)) for truth, caught in delays.items()},
        median_delay_s=median(all_delays) if all_delays else None,
        longest_delay_s=max(all_delays, default=None),
        false_alarms=false_alarms,
        quiet_hours=hours,
        false_per_hour=false_alarms / hours if hours else None,
        # The exact one-sided bound for a Poisson count.
        false_per_hour_bound=float(chi2.ppf(_CONFIDENCE, 2 * false_alarms + 2)) / 2 / hours if hours else None,
        missed=[each.clip.name for each in outcomes if each.clip.truth != "none" and each.delay_s is None],
        falsely_alarmed=[each.clip.name for each in outcomes if each.false_alarms],
    )
