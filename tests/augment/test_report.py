import json

import numpy as np
from PIL import Image, ImageColor

from augment.job import Job
from augment.report import report
from augment.sheets import COLOURS
from tests.augment.samples import dataset, save, scene


def test_counts_sizes_and_pictures(tmp_path, out):
    folder = dataset(tmp_path / "in", range(3))
    save(folder / "images/calm.png", scene(9))
    summary = report(folder, Job(1), out)
    assert summary["counts"]["all"] == {
        "pictures": 4,
        **dict.fromkeys(("with_fire", "fire_boxes", "with_smoke", "smoke_boxes"), 3),
        "with_neither": 1,
        "no_label_file": 1,
    }
    assert [summary["boxes"]["smoke"][name][1] for name in ("x", "y", "width", "height")] == [0.725, 0.3, 0.35, 0.5]
    assert json.loads((out / "report.json").read_text()) == summary
    sheet = np.asarray(Image.open(out / "contact-sheet.png"))
    for colour in COLOURS:
        cells = np.split((sheet == ImageColor.getrgb(colour)).all(axis=2), 4, axis=1)
        assert [cell.sum() > 100 for cell in cells] == [True, True, True, False]
    assert Image.open(out / "boxes.png").size == (900, 800)


def test_every_problem_is_listed_by_file_and_line(tmp_path):
    lines = ["0 .5 .5 .1 .1", "", "0 .5 .5 .1 .1", "fire 1 1 1 1", "1 .5 .5 0 .1", "1 .9 .5 .4 .1", "7 .5 .5 .1 .1"]
    save(dataset(tmp_path, [0], labels="\r\n".join(lines)) / "labels/orphan.txt", "")
    problems = [problem.removeprefix(f"{tmp_path}/labels/") for problem in report(tmp_path, Job(1))["problems"]]
    assert [problem.split(": ")[0] for problem in problems] == [*(f"0.txt:{n}" for n in range(3, 8)), "orphan.txt"]
