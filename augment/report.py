"""What is in a dataset, and what is wrong with it."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from augment.folders import Entry, is_hidden, list_dataset
from augment.job import Job
from augment.labels import KINDS, ROUNDING, Rows, as_rows, corners, numbered_lines, parse_row, read_text
from augment.output import check_new, staged
from augment.sheets import COLOURS, cell, contact_sheet
from monitor.errors import ShipfireError
from monitor.pictures import open_picture

VERSION = 1
_SHEET_PICTURES = 30
_SMALL = 32 / 640  # COCO's limit for a small object, at the network's input size
_BINS = 40


@dataclass(frozen=True)
class _Checked:
    entry: Entry
    rows: Rows
    problems: list[str]


def report(folder: Path, job: Job, out: Path | None = None) -> dict[str, Any]:
    """The dataset's figures and problems. With `out`, they are also written there with two pictures."""
    if out:
        check_new(out, [folder])
    entries = list_dataset(folder)
    checked = list(job.map("Checking", _check, entries))
    if not checked:
        raise ShipfireError(f"{folder}: no usable pictures")
    rows = np.concatenate([picture.rows for picture in checked])
    splits = dict.fromkeys(picture.entry.split for picture in checked)
    summary = {
        "v": VERSION,
        "counts": {name: _count([p for p in checked if p.entry.split == name]) for name in splits if name}
        | {"all": _count(checked)},
        "boxes": {kind: _describe(rows[rows[:, 0] == n]) for n, kind in enumerate(KINDS) if n in rows[:, 0]},
        "problems": [*(problem for p in checked for problem in p.problems), *_mismatches(folder, entries)],
        "skipped": job.skipped,
    }
    if out:
        with staged(out) as scratch:
            _plot(rows, scratch / "boxes.png")
            shown = (
                checked[i] for i in np.unique(np.linspace(0, len(checked) - 1, _SHEET_PICTURES).round().astype(int))
            )
            cells = [cell(open_picture(p.entry.path), p.rows, p.entry.name) for p in shown]
            contact_sheet(cells).save(scratch / "contact-sheet.png")
            (scratch / "report.json").write_text(json.dumps(summary, indent=2) + "\n")
    return summary


def _check(entry: Entry) -> _Checked:
    open_picture(entry.path)
    rows: dict[tuple[float, ...], None] = {}
    problems = []
    for where, line in numbered_lines(read_text(entry.label) if entry.label else "", str(entry.label)):
        try:
            row = tuple(parse_row(line, where))
        except ShipfireError as error:
            problems.append(str(error))
            continue
        box = corners(as_rows([row]))
        if row in rows:
            problems.append(f"{where}: the same box again")
        elif min(row[3:]) == 0:
            problems.append(f"{where}: the box has no area")
        elif box.min() < -ROUNDING or box.max() > 1 + ROUNDING:
            problems.append(f"{where}: the box reaches outside the picture")
        rows[row] = None
    return _Checked(entry, as_rows(list(rows)), problems)


def _mismatches(folder: Path, entries: Sequence[Entry]) -> Iterator[str]:
    users = Counter(entry.label.resolve() for entry in entries if entry.label)
    yield from (f"{label}: shared by {count} pictures of the same name" for label, count in users.items() if count > 1)
    for path in sorted(folder.glob("**/labels/**/*.[tT][xX][tT]")):
        if path.resolve() not in users and path.name != "classes.txt" and not is_hidden(path, folder):
            yield f"{path}: no picture has this name"


def _count(pictures: Sequence[_Checked]) -> dict[str, int]:
    counts = {"pictures": len(pictures)}
    for number, kind in enumerate(KINDS):
        each = [int((picture.rows[:, 0] == number).sum()) for picture in pictures]
        counts |= {f"with_{kind}": sum(map(bool, each)), f"{kind}_boxes": sum(each)}
    counts["with_neither"] = sum(not len(picture.rows) and not picture.problems for picture in pictures)
    counts["no_label_file"] = sum(not picture.entry.label for picture in pictures)
    return counts


def _describe(rows: Rows) -> dict[str, Any]:
    """The 10th, 50th and 90th percentiles, in fractions of the picture."""
    spread = np.percentile(rows[:, 1:].astype(float), (10, 50, 90), axis=0).T.round(3).tolist()
    small = float(np.mean(rows[:, 3] * rows[:, 4] < _SMALL**2))
    return dict(zip(("x", "y", "width", "height"), spread, strict=True)) | {"small_share": round(small, 3)}


def _plot(rows: Rows, path: Path) -> None:
    """Where the boxes' centres lie and how large the boxes are, as in the Ship-Fire Net paper's Figure 12."""
    from matplotlib.colors import LinearSegmentedColormap, PowerNorm
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(9, 8), layout="constrained")
    for number, (positions, sizes) in enumerate(figure.subplots(2, 2)):
        own = rows[rows[:, 0] == number]
        shades = LinearSegmentedColormap.from_list("", ["white", COLOURS[number], "black"])
        for axes, title, column, names in (
            (positions, "centres", 1, ("x", "y")),
            (sizes, "sizes", 3, ("width", "height")),
        ):
            *_, mesh = axes.hist2d(
                own[:, column], own[:, column + 1], bins=_BINS, range=[[0, 1]] * 2, cmap=shades, norm=PowerNorm(0.5)
            )
            mesh.set_clim(0, max(mesh.get_array().max(), 1))
            figure.colorbar(mesh, label="boxes", shrink=0.8, ticks=MaxNLocator(5, integer=True))
            axes.set(
                title=f"{KINDS[number]}: {title} of {len(own):,} boxes", xlabel=names[0], ylabel=names[1], aspect=1
            )
        positions.invert_yaxis()
    figure.savefig(path, dpi=100)
