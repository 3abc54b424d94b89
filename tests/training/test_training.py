"""The paper's own network, from a recipe to a model that the daemon loads, on a few drawn pictures."""

import json
import os
import subprocess
import sys
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from PIL import Image

from augment.labels import format_labels, read_split, row_from_corners
from monitor.errors import ShipfireError
from monitor.simulate.deck import SIZE_WH, DeckScene
from monitor.simulate.plumes import Flame
from training.network.model import Architecture
from training.pack import pack_dataset
from training.recipe import Recipe, load_recipe
from training.trainer import Run, train
from training.weights import load_weights

ROOT = Path(__file__).parents[2]
RECIPES = ROOT / "configs/recipes"


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    root = tmp_path_factory.mktemp("dataset")
    for split, count in (("train", 12), ("val", 4)):
        for folder in ("images", "labels"):
            (root / folder / split).mkdir(parents=True)
        for seed in range(count):
            picture = DeckScene(seed).picture(seed)
            boxes = [Flame(seed).draw(picture, (30 * seed, 60, 30 * seed + 250, 340), seed)] if seed % 3 else []
            Image.fromarray(picture).save(root / "images" / split / f"{seed}.jpg")
            rows = [row_from_corners(0, box, SIZE_WH) for box in boxes]
            (root / "labels" / split / f"{seed}.txt").write_text(format_labels(rows))
    return root


def test_a_run_pauses_resumes_and_exports_a_model_the_daemon_loads(dataset, tmp_path, run):
    recipe, out = tmp_path / "recipe.toml", tmp_path / "run"
    recipe.write_text("epochs = 2\nbatch = 4\npicture_px = 64\nsimulated_share = 0.1\ndegraded_share = 0.5")
    (home := tmp_path / "home").mkdir()
    bare = {"PATH": os.environ["PATH"], "HOME": str(home)}
    before = set(dataset.rglob("*"))
    words = ("training", "train", "--data", dataset, "--recipe", recipe, "--out", out)

    paused = run(*words, "--pause-after-minutes", 0, env=bare)
    assert "paused at 17%" in paused.stdout, paused.stderr
    first = load_weights(out / "weights/last.safetensors").state_dict()
    assert "done" in run(*words, env=bare).stdout
    assert torch.load(out / "checkpoint.pt")["batches"] == 6
    network = load_weights(out / "weights/last.safetensors")
    assert network.architecture == Architecture()
    assert not torch.equal(network.state_dict()["model.0.conv.weight"], first["model.0.conv.weight"])
    assert set(dataset.rglob("*")) == before
    assert not list(home.rglob("*ltralytics*"))
    with pytest.raises(ShipfireError, match="another recipe"):
        train(replace(load_recipe(recipe), batch=2), Run(dataset, out))

    model = tmp_path / "mine.shipfire"
    weights = out / "weights/last.safetensors"
    exported = run("training", "export", weights, "--data", dataset, "--out", model, "--input-px", 64)
    assert exported.returncode == 0, exported.stderr
    detected = run("monitor", "detect", dataset / "images/val/1.jpg", "--model", model, "--json", "--min-score", 0)
    assert "model mine runs on openvino-int8" in detected.stderr
    assert json.loads(detected.stdout)["detections"]


def test_the_gpu_host_script_returns_weights_without_the_daemons_libraries(dataset, tmp_path, run):
    absent = ["av", "openvino", "polars", "pydantic", "typer", "zmq"]
    (tmp_path / "sitecustomize.py").write_text(f"import sys; sys.modules.update(dict.fromkeys({absent}))")
    (tmp_path / "recipe.toml").write_text("batch = 4\npicture_px = 64")
    pack_dataset(dataset, tmp_path / "dataset.tar.gz", 10**6)
    options = ("--recipe", tmp_path / "recipe.toml", "--work", tmp_path / "work", "--pause-after-minutes", 0)
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    result = run("scripts.train_on_gpu_host", tmp_path, tmp_path / "out", *options, cwd=ROOT, env=environment)
    assert result.returncode == 0, result.stderr
    assert load_weights(tmp_path / "out/last.safetensors").architecture == Architecture()


def test_a_time_budget_ends_a_run_long_before_its_epochs(dataset, tmp_path):
    recipe = Recipe(Architecture("mobilenetv4"), epochs=10_000, batch=4, picture_px=64)
    assert train(recipe, Run(dataset, tmp_path, minutes=0.01)) == 1
    assert torch.load(tmp_path / "checkpoint.pt")["epoch"] < 100


def test_a_packed_dataset_fits_its_size_and_keeps_its_labels(dataset, tmp_path):
    pack_dataset(dataset, tmp_path / "pack.tar.gz", 50_000)
    assert (tmp_path / "pack.tar.gz").stat().st_size <= 50_000
    with tarfile.open(tmp_path / "pack.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    for split in ("train", "val"):
        packed, original = (sorted(each.rows.tolist() for each in read_split(d, split)) for d in (tmp_path, dataset))
        assert packed == original
    with pytest.raises(ShipfireError, match="do not fit"):
        pack_dataset(dataset, tmp_path / "pack.tar.gz", 1000)


def test_the_paper_recipe_is_table_3():
    recipe = load_recipe(RECIPES / "paper.toml")
    assert (recipe.epochs, recipe.batch, recipe.picture_px) == (300, 16, 640)
    assert (recipe.optimizer, recipe.learning_rate, recipe.pretrained) == ("SGD", 0.01, False)


def test_the_shipped_weights_fit_the_cpu_recipe():
    shipped = load_weights(ROOT / "training/pretrained/default.safetensors")
    assert shipped.architecture == load_recipe(RECIPES / "cpu.toml").network


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("epoch = 3", "the nearest known key is 'epochs'"),
        ('batch = "16"', "batch takes a value of type int"),
        ("learning_rate = nan", "learning_rate cannot be nan"),
        ("simulated_share = 0.2", "at most 0.1"),
        ('network.backbone = "resnet"', "one of yolov8n, mobilenetv4"),
        ("version = 2", "version 1"),
    ],
)
def test_a_bad_recipe_names_its_fault(tmp_path, text, complaint):
    (tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(ShipfireError, match=complaint):
        load_recipe(tmp_path / "recipe.toml")


def test_a_bad_picture_is_still_named_once_ultralytics_is_loaded(tmp_path):
    (tmp_path / "bad.jpg").write_text("text")
    program = "import sys, pathlib, training.trainer, monitor.pictures as p; p.open_picture(pathlib.Path(sys.argv[1]))"
    result = subprocess.run([sys.executable, "-c", program, tmp_path / "bad.jpg"], capture_output=True, text=True)
    assert "bad.jpg: not a picture" in result.stderr
