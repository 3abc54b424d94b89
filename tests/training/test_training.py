"""The paper's own network, from a recipe to a model that the daemon loads, on a few drawn pictures."""

import json
import os
import re
import subprocess
import sys
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from augment.labels import read_split
from benchmarks.rig.rtsp import free_port
from monitor.errors import ShipfireError
from monitor.simulate.deck import DeckScene
from training import ablation
from training.evaluation.engines import torch_engine
from training.network.model import Architecture
from training.pack import pack_dataset
from training.recipe import Recipe, load_recipe
from training.trainer import Run, train
from training.weights import SHIPPED, load_weights

ROOT = Path(__file__).parents[2]
RECIPES = ROOT / "configs/recipes"
ON_CPU = """
import torch
from training.cli import main
from training.trainer import FireTrainer
FireTrainer._setup_ddp = lambda self: torch.distributed.init_process_group("gloo")
start = torch.nn.parallel.DistributedDataParallel.__init__
torch.nn.parallel.DistributedDataParallel.__init__ = lambda self, net, device_ids, **more: start(self, net, **more)
main()
"""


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
    exported = run(
        "training",
        "export",
        weights,
        "--data",
        dataset,
        "--out",
        model,
        "--input-px",
        64,
        "--fp32",
        tmp_path / "fp32.onnx",
    )
    assert all(f"{form}: val mAP50" in exported.stderr for form in ("FP32", "FP16", "INT8"))
    assert (tmp_path / "fp32.onnx").stat().st_size > 10**7
    assert exported.returncode == 0, exported.stderr
    detected = run("monitor", "detect", dataset / "images/val/1.jpg", "--model", model, "--json", "--min-score", 0)
    assert "model mine runs on openvino-int8" in detected.stderr
    assert json.loads(detected.stdout)["detections"]


def without_the_daemons_libraries(tmp_path):
    absent = ["av", "openvino", "polars", "pydantic", "typer", "zmq"]
    (tmp_path / "sitecustomize.py").write_text(f"import sys; sys.modules.update(dict.fromkeys({absent}))")
    return os.environ | {"PYTHONPATH": str(tmp_path)}


def test_the_gpu_host_script_returns_weights_without_the_daemons_libraries(dataset, tmp_path, run):
    (tmp_path / "recipe.toml").write_text("batch = 4\npicture_px = 64")
    pack_dataset(dataset, tmp_path / "dataset.tar.gz", 10**6)
    options = ("--recipe", tmp_path / "recipe.toml", "--work", tmp_path / "work", "--pause-after-minutes", 0)
    environment = without_the_daemons_libraries(tmp_path)
    result = run("scripts.train_on_gpu_host", tmp_path, tmp_path / "out", *options, cwd=ROOT, env=environment)
    assert result.returncode == 0, result.stderr
    assert load_weights(tmp_path / "out/last.safetensors").architecture == Architecture()


def test_the_gpu_benchmark_runs_without_the_daemons_libraries(tmp_path, run):
    result = run("benchmarks.gpu", "--batch", 2, "--laps", 1, cwd=ROOT, env=without_the_daemons_libraries(tmp_path))
    assert result.returncode == 0, result.stderr
    assert float(re.search(r"scores within (\S+)", result.stdout)[1]) < 0.02
    assert result.stdout.count("FPS in batches of 2") == 2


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
        packed, original = (
            sorted((each.rows.tolist(), each.smoke_labelled) for each in read_split(d, split))
            for d in (tmp_path, dataset)
        )
        assert packed == original
    (extra := tmp_path / "extra").mkdir()
    for part in ("images", "labels"):
        (extra / part).symlink_to(dataset / part / "val")
    pack_dataset(dataset, tmp_path / "pack.tar.gz", 10**6, [extra])
    with tarfile.open(tmp_path / "pack.tar.gz") as archive:
        trained_on = [name for name in archive.getnames() if name.startswith("images/train")]
    assert len(trained_on) == len(read_split(dataset, "train")) + len(read_split(dataset, "val"))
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


def test_a_few_extra_pictures_are_repeated_up_to_their_share(dataset, tmp_path):
    for part in ("images", "labels"):
        (tmp_path / part).symlink_to(dataset / part / "val")
    train(Recipe(epochs=1, batch=4, picture_px=64, least_extra_share=1), Run(dataset, tmp_path / "run", (tmp_path,)))
    assert torch.load(tmp_path / "run/checkpoint.pt")["batches"] == (12 + 12) / 4


def test_every_shipped_recipe_loads():
    assert {path.stem: load_recipe(path).from_shipped for path in RECIPES.glob("*.toml")}["fine-tune"]


def test_the_papers_network_is_shipped_with_weights_that_see_a_flame():
    network = load_weights(SHIPPED.with_stem("ship-fire-net"))
    assert network.architecture == Architecture()
    scenes = [DeckScene(0, burning, onset_s=0).picture(5) for burning in ("fire", None)]
    found = torch_engine(network, 320, "paper").detect(scenes, min_score=0.2)
    assert [any(each.kind == "fire" for each in detections) for detections in found] == [True, False]


def test_a_student_starts_from_its_teachers_neck_and_resumes_only_with_its_teacher(dataset, tmp_path):
    recipe = Recipe(epochs=2, batch=4, picture_px=64, optimizer="Muon", learning_rate=1e-4, collage_share=0.5)
    taught = Run(dataset, tmp_path, teacher=SHIPPED)
    assert train(recipe, replace(taught, pause_after_minutes=0)) < 1
    with pytest.raises(ShipfireError, match="other --extra or --teacher"):
        train(recipe, Run(dataset, tmp_path))
    assert train(recipe, taught) == 1
    student, teacher = (load_weights(path) for path in (tmp_path / "weights/last.safetensors", SHIPPED))
    ours, theirs = (network.model[-1].cv3[1][0].conv.weight for network in (student, teacher))
    assert 0 < (ours - theirs).abs().max() < 0.01


def test_several_processes_train_one_network(dataset, tmp_path, run):
    """torchrun, with the CPU standing in for the GPUs."""
    (tmp_path / "on_cpu.py").write_text(ON_CPU)
    (tmp_path / "recipe.toml").write_text("epochs = 2\nbatch = 4\npicture_px = 64")
    words = ("train", "--data", dataset, "--recipe", tmp_path / "recipe.toml", "--out", tmp_path / "run")
    launch = ("--nproc-per-node", 2, "--master-addr", "127.0.0.1", "--master-port", free_port(), tmp_path / "on_cpu.py")
    result = run("torch.distributed.run", *launch, *words, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})
    assert result.returncode == 0, result.stderr
    assert torch.load(tmp_path / "run/checkpoint.pt")["batches"] == 6
    assert load_weights(tmp_path / "run/weights/last.safetensors").architecture == Architecture()


def test_ablate_resumes_and_lists_every_network_with_the_accuracy_of_those_trained(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(ablation, "_cost", lambda network: "cost")
    (blends := tmp_path / "blends").mkdir()
    for part in ("images", "labels"):
        (blends / part).symlink_to(dataset / part / "train")
    recipe, where = Recipe(epochs=1, batch=4, picture_px=64), Run(dataset, tmp_path, (blends,))
    ablation.ablate(recipe, where, ["yolov10n"], "val")
    rows = ablation.ablate(recipe, where, ["yolov8n+blends"], "val").splitlines()[2:-2]
    assert len(rows) == 8 + 2 + 3
    assert [row.split()[1] for row in rows if "not run" not in row] == ["yolov10n", "yolov8n+blends"]
    assert [torch.load(path)["batches"] for path in tmp_path.glob("*/checkpoint.pt")] == [3, 3]


def test_the_cost_of_yolov8n_is_the_papers():
    assert ablation._cost(ablation.VARIANTS["yolov8n"].network).startswith("3.01 M | 8.")
