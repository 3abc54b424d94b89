import json
import subprocess
import sys
import time

import pytest

from augment.blending.remover import Remover
from augment.blending.run import Blend, blend
from augment.blending.settings import Settings, Span
from augment.blending.sources import Inputs
from augment.job import Job
from augment.labels import FIRE, read_split
from monitor.errors import ShipfireError
from tests.augment import samples
from tests.augment.samples import contents, run_blend

EVERYTHING = dict.fromkeys(("haze", "rain", "night", "infrared", "compression", "ignite", "swap_channels"), 0.5)


def records(out):
    return [json.loads(line) for line in (out / "records.jsonl").read_text().splitlines()]


def test_the_seed_decides_the_bytes_whatever_the_workers(inputs, tmp_path):
    inputs = Inputs(inputs.ships, inputs.seas, inputs.ships)
    for name, seed, workers in (("one", 5, 1), ("many", 5, 4), ("other", 6, 1)):
        run_blend(inputs, tmp_path / name, 24, seed, workers, erase=True, **EVERYTHING)
    assert contents(tmp_path / "one") == contents(tmp_path / "many")
    assert not {*contents(tmp_path / "one/images").values()} & {*contents(tmp_path / "other/images").values()}


def test_ships_without_fire_get_empty_labels_and_every_picture_a_record(inputs, out):
    run_blend(inputs, out, 20)
    ships = {out / record["picture"]: record["parameters"]["ship"] for record in records(out)}
    assert {(ships[picture.path], len(picture.rows)) for picture in read_split(out, "")} == {
        ("images/burning.png", 2),
        ("images/sound.png", 0),
    }
    assert [source["role"] for source in records(out)[0]["sources"]] == ["ship", "background"]


def test_real_flames_go_on_a_camera_view_without_a_ship(inputs, out):
    run_blend(Inputs([], inputs.seas, inputs.ships), out, 12, ignite=1, simulated=0, size=320)
    with_flame = [picture.path for picture in read_split(out, "") if FIRE in picture.rows[:, 0]]
    lent = [out / record["picture"] for record in records(out) if record["sources"][-1]["role"] == "fire"]
    assert with_flame == lent != []


def test_a_killed_run_resumes_to_the_same_bytes(inputs, out, tmp_path):
    command = [sys.executable, "-m", "augment", "blend", f"--ships={inputs.ships[0]}", f"--seas={inputs.seas[0]}"]
    with subprocess.Popen([*command, f"--out={out}", "--size=160", "--count=100000"]) as process:
        try:
            while not (out / "images/blend-0-000008.jpg").exists():
                assert process.poll() is None
                time.sleep(0.01)
            with pytest.raises(ShipfireError, match="another blend is writing"):
                run_blend(inputs, out)
        finally:
            process.kill()
    count = len(list(out.glob("labels/*.txt"))) + 20
    with (out / "records.jsonl").open("a") as file:
        file.write('{"v": 1, "pict')
    (out / "images/blend-0-000001.jpg").unlink()
    run_blend(inputs, out, count)
    run_blend(inputs, tmp_path / "whole", count)
    assert contents(out) == contents(tmp_path / "whole")


@pytest.mark.parametrize(
    ("changed", "complaint"),
    [({"seed": 1}, "other --seed"), ({"haze": 1}, "other --haze"), ({"count": 2}, "already holds 4")],
)
def test_another_blend_is_never_overwritten(inputs, out, changed, complaint):
    run_blend(inputs, out)
    before = contents(out)
    with pytest.raises(ShipfireError, match=complaint):
        run_blend(inputs, out, **changed)
    assert contents(out) == before


def test_a_run_is_not_continued_from_other_sources(inputs, out):
    run_blend(inputs, out)
    before = contents(out)
    samples.save(inputs.seas[0] / "sea.png", samples.sea(horizon=0.3))
    with pytest.raises(ShipfireError, match="other source pictures"):
        run_blend(inputs, out, 8)
    assert contents(out) == before


def test_the_users_folders_are_not_written_to(inputs, out):
    samples.save(out / "notes.txt", "mine")
    with pytest.raises(ShipfireError, match="not made by blend"):
        run_blend(inputs, out)
    with pytest.raises(ShipfireError, match="inside the input folder"):
        run_blend(inputs, inputs.seas[0] / "blends")
    assert contents(out) == {"notes.txt": b"mine"}


def test_a_missing_model_stops_the_run_and_leaves_nothing(inputs, out, tmp_path):
    samples.save(inputs.ships[0] / "images/photo.jpg", samples.scene(0))
    with pytest.raises(ShipfireError, match="needs a model"):
        blend(Blend(inputs, Settings()), out, 4, Remover(tmp_path), Job(1))
    assert not out.exists()


def test_a_source_with_too_many_boxes_is_skipped(inputs, out):
    samples.save(inputs.ships[0] / "labels/burning.txt", samples.LABELS * 26)
    (skipped,) = run_blend(inputs, out).skipped
    assert "burning.txt: 52 boxes" in skipped


def test_held_out_pictures_and_burning_backgrounds_are_not_used(inputs, out):
    samples.save(inputs.seas[0] / "val/held out.png", samples.scene(1))
    samples.save(inputs.seas[0] / "burning.png", samples.scene(2))
    samples.save(inputs.seas[0] / "burning.txt", samples.LABELS)
    (skipped,) = run_blend(inputs, out, 12).skipped
    assert "burning.png: a background must be free of fire" in skipped
    assert {record["parameters"]["background"] for record in records(out)} == {"sea.png"}


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("x", 0, 1500),
        ("y", 0, 1500),
        ("contrast", 0.5, 3),
        ("sharpness", 0.5, 3),
        ("blur", 0, 20),
        ("rotation", 0, 360),
        ("erase_width", 10, 500),
        ("erase_height", 10, 500),
    ],
)
def test_the_papers_parameters_have_its_ranges(inputs, tmp_path, name, low, high):
    def setting(value):
        return {name: value, "size": 2048} if name in "xy" else {name: Span(value, value), "erase": True}

    for value in (low, high):
        run_blend(inputs, tmp_path / str(value), 1, **setting(value))
    for value in (low - 0.1, high + 0.1, float("nan")):
        with pytest.raises(ShipfireError, match=f"must be within {low} to {high}"):
            Settings(**setting(value))


def test_plain_ultralytics_reads_the_output(inputs, out, tmp_path):
    run_blend(inputs, out, 6, burning=1)
    program = (
        "import sys, training\n"  # for its switches, which keep ultralytics off the network
        "from ultralytics.data import YOLODataset, utils\n"
        "utils.check_font = lambda font: None\n"  # a download
        "data = utils.check_det_dataset(sys.argv[1], autodownload=False)\n"
        "labels = YOLODataset(data['train'], data=data, augment=False).labels\n"
        "print(data['names'], [len(picture['cls']) for picture in labels])"
    )
    done = subprocess.run([sys.executable, "-c", program, out / "data.yaml"], capture_output=True, text=True)
    assert done.stdout.endswith("{0: 'fire', 1: 'smoke'} [2, 2, 2, 2, 2, 2]\n"), done.stderr
