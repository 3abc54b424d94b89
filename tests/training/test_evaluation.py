import json
from dataclasses import replace
from pathlib import Path

import pytest

from augment.labels import LabelledPicture, as_rows, read_split
from benchmarks.rig.footage import encode
from monitor.boxes import KINDS, Box, Detection
from monitor.engine.choose import load_engine
from monitor.engine.engine import Engine
from monitor.engine.model_file import DEFAULT_MODEL, Thresholds, read_model
from monitor.errors import ShipfireError
from monitor.simulate.deck import DeckScene
from training.evaluation.clips import Clip, Outcome, judge_clips, read_clips
from training.evaluation.pictures import judge_pictures
from training.mine import mine


def thresholds(score):
    return dict.fromkeys(KINDS, Thresholds(candidate=score, detection=score))


def test_figures_by_class_and_size_on_a_case_worked_by_hand():
    pictures = [
        LabelledPicture(Path("a"), as_rows([[0, 0.25, 0.25, 0.5, 0.5], [0, 0.9, 0.9, 0.05, 0.05]])),
        LabelledPicture(Path("b"), as_rows([])),
        LabelledPicture(Path("c"), as_rows([]), smoke_labelled=False),
    ]
    found = [
        [Detection("fire", 0.9, Box(0, 0, 0.5, 0.36))],  # IoU 0.72
        [Detection("fire", 0.6, Box(0, 0, 0.2, 0.2)), Detection("fire", 0.1, Box(0, 0, 1, 1))],
        [Detection("smoke", 0.9, Box(0, 0, 1, 1))],
    ]
    report = judge_pictures(pictures, found, thresholds(0.5))
    rows = {row.size: row for row in report.rows if row.kind == "fire"}
    assert (rows["any"].precision, rows["any"].recall, rows["any"].f1) == (0.5, 0.5, 0.5)
    assert (rows["any"].map50, rows["large"].map50, rows["large"].map50_95) == pytest.approx((0.5, 1, 0.5), abs=0.011)
    assert (rows["small"].boxes, rows["small"].recall, "medium" in rows) == (1, 0, False)
    assert (report.without_fire, report.falsely_flagged) == (2, 1)


def test_an_alarm_before_the_onset_is_false_and_the_bound_is_poissons():
    early = Outcome(Clip(Path("early"), "smoke", 1802), 1900, [100])
    report = judge_clips(
        [early, Outcome(Clip(Path("a"), "fire", 1), 9, [4, 8]), Outcome(Clip(Path("b"), "none"), 1800, [])]
    )
    assert (report.caught, report.median_delay_s) == ({"fire": (1, 1), "smoke": (0, 1)}, 3)
    assert (report.false_per_hour, report.false_per_hour_bound) == (1, pytest.approx(4.744, abs=0.001))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("file,truth,start\na.mp4,fire,2", "with the columns file, truth, onset_s"),
        ("file,truth,onset_s\na.mp4,fire,2,5", "write decimals with a point"),
        ("file,truth,onset_s\n\na.mp4,flame", r"index.csv:3: truth is fire, smoke or none"),
        ("file,truth,onset_s\na.mp4,fire,nan", "onset_s is a number"),
        ("file,truth,onset_s\nb.mp4,none", "no such file"),
    ],
)
def test_a_bad_index_names_its_fault(tmp_path, text, complaint):
    (tmp_path / "a.mp4").touch()
    (tmp_path / "index.csv").write_text(text)
    with pytest.raises(ShipfireError, match=complaint):
        read_clips(tmp_path)


def test_evaluate_draws_its_figures_and_fails_a_model_that_lost_a_fire(dataset, tmp_path, run):
    for truth, burning in (("fire", "fire"), ("none", None)):
        scene = DeckScene(0, burning, onset_s=3)
        encode(tmp_path / f"{truth}.mp4", (scene.picture(n / 6) for n in range(66)), 6)
    (tmp_path / "index.csv").write_text(
        "\ufeffClips\r\nFile; Truth;Onset (s)\r\nfire.mp4; Fire; 3\r\nnone.mp4;none;\r\n"
    )
    model = read_model(DEFAULT_MODEL)
    replace(model, manifest=model.manifest.model_copy(update={"thresholds": thresholds(0.999)})).write(tmp_path / "m")
    material = ("--data", dataset, "--clips", tmp_path, "--out", tmp_path / "out")
    result = run("training", "evaluate", tmp_path / "m", "--against", DEFAULT_MODEL, *material, "--json")
    before, after = map(json.loads, result.stdout.splitlines())
    assert (result.returncode, after["lost"]["clips"], before["clips"]["caught"]["fire"]) == (1, ["fire.mp4"], [1, 1])
    assert before["splits"]["val"]["rows"][0]["map50"] > 0.4
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"report.json", "val-curves.png", "val-mistakes.png"}


def test_mining_takes_only_training_pictures_without_fire(dataset, tmp_path):
    engine = load_engine(DEFAULT_MODEL)
    jumpy = Engine(engine.manifest.model_copy(update={"thresholds": thresholds(1e-5)}), engine.backend)
    assert mine(jumpy, dataset, tmp_path / "mined") == (4, 4)
    mined = read_split(tmp_path / "mined", "")
    assert {"day", "infrared"} <= {each.path.stem.partition("-")[2] for each in mined}
    assert not any(len(each.rows) for each in mined)
