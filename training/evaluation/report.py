"""One model's whole evaluation, what it lost against another's, and both in words."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from augment.labels import read_split
from monitor.boxes import Kind
from monitor.engine.engine import Engine
from training.evaluation.accuracy import curves, detect_all, pick_thresholds
from training.evaluation.clips import ClipReport, judge_clips, play, read_clips
from training.evaluation.figures import draw_curves, draw_mistakes
from training.evaluation.pictures import PictureReport, judge_pictures, pictures_caught

_VERSION = 1


@dataclass(frozen=True)
class Material:
    dataset: Path | None
    splits: list[str]
    clips: Path | None


@dataclass
class Report:
    model: str
    backend: str
    thresholds: dict[Kind, float]
    splits: dict[str, PictureReport] = field(default_factory=dict)
    clips: ClipReport | None = None
    caught: dict[str, set[str]] = field(default_factory=dict)  # by split, and under "clips"
    against: str | None = None
    lost: dict[str, list[str]] = field(default_factory=dict)  # caught by that model and not by this
    gained: dict[str, list[str]] = field(default_factory=dict)

    def compare_with(self, other: "Report") -> None:
        self.against = other.model
        self.lost = {part: sorted(other.caught[part] - caught) for part, caught in self.caught.items()}
        self.gained = {part: sorted(caught - other.caught[part]) for part, caught in self.caught.items()}

    def as_json(self) -> str:
        return json.dumps({"version": _VERSION, **{key: each for key, each in asdict(self).items() if key != "caught"}})


def with_picked_thresholds(engine: Engine, dataset: Path) -> Engine:
    val = read_split(dataset, "val")
    thresholds = pick_thresholds(curves(val, detect_all(engine, val)))
    return Engine(engine.manifest.model_copy(update={"thresholds": thresholds}), engine.backend)


def evaluate(engine: Engine, material: Material, out: Path | None = None) -> Report:
    """`out` gets each split's curves and mistakes."""
    thresholds = engine.manifest.thresholds
    report = Report(engine.manifest.name, engine.backend.name, {k: each.detection for k, each in thresholds.items()})
    clips = read_clips(material.clips) if material.clips else []
    splits = {split: read_split(material.dataset, split) for split in material.splits} if material.dataset else {}
    for split, pictures in splits.items():
        found = detect_all(engine, pictures)
        report.splits[split] = judge_pictures(pictures, found, thresholds)
        report.caught[split] = set(map(str, pictures_caught(pictures, found, thresholds)))
        if out and report.splits[split].rows:
            draw_curves(pictures, found, thresholds, out / f"{Path(split).name}-curves.png")
        if out:
            draw_mistakes(pictures, found, thresholds, out / f"{Path(split).name}-mistakes.png")
    if clips:
        outcomes = play(engine, clips)
        report.clips = judge_clips(outcomes)
        report.caught["clips"] = {each.clip.name for each in outcomes if each.delay_s is not None}
    return report


def describe(report: Report) -> Iterator[str]:
    thresholds = ", ".join(f"{kind} {score:g}" for kind, score in report.thresholds.items())
    yield f"{report.model} on {report.backend}; detection thresholds: {thresholds}"
    for split, figures in report.splits.items():
        yield f"\n{split}: {figures.pictures} pictures"
        if figures.rows:
            yield "size    class  boxes  precision  recall     F1  mAP50  mAP50-95"
        for row in figures.rows:
            found = f"{row.precision:10.3f} {row.recall:7.3f} {row.f1:6.3f} {row.map50:6.3f} {row.map50_95:9.3f}"
            yield f"{row.size:7} {row.kind:6} {row.boxes:5} {found}"
        if flagged := figures.without_fire and f"{figures.falsely_flagged / figures.without_fire:.1%}":
            yield f"{figures.falsely_flagged} of {figures.without_fire} without fire have a detection ({flagged})"
    if report.clips:
        yield f"\nclips: {describe_clips(report.clips)}"
    for part, lost in report.lost.items():
        names = f": {' '.join(lost[:20])}{' ...' if lost[20:] else ''}" if lost else ""
        yield f"{part}, against {report.against}: {len(report.gained[part])} gained, {len(lost)} lost{names}"


def describe_clips(clips: ClipReport) -> str:
    parts = [f"{truth} {caught} of {total} caught" for truth, (caught, total) in clips.caught.items() if total]
    if clips.median_delay_s is not None:
        parts.append(f"alarm a median of {clips.median_delay_s:.1f} s after onset, at most {clips.longest_delay_s:.1f}")
    if clips.false_per_hour is not None:
        rate = f"{clips.false_per_hour:.1f} an hour, under {clips.false_per_hour_bound:.1f} with 95% confidence"
        parts.append(f"{clips.false_alarms} false alarms in {clips.quiet_hours:.2f} camera-hours ({rate})")
    wrong = {"missed": clips.missed, "false": clips.falsely_alarmed}
    return "; ".join(parts) + "".join(f"\n  {word}: {' '.join(names)}" for word, names in wrong.items() if names)
