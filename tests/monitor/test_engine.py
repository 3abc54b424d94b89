import json

import numpy as np
import pytest

from monitor.boxes import Box
from monitor.engine.batcher import Batcher
from monitor.engine.choose import against_cpu, load_engine, wants_gpu
from monitor.engine.engine import Engine, letterbox
from monitor.engine.model_file import DEFAULT_MODEL, read_model
from monitor.engine.onnx_backend import OnnxRuntime
from monitor.engine.openvino_backend import OpenVino
from monitor.engine.torch_backend import Torch
from monitor.errors import ShipfireError
from monitor.simulate.deck import DeckScene

BURNING = DeckScene(0, "fire", onset_s=0).picture(5)


@pytest.fixture(scope="module")
def torch_file(tmp_path_factory, run):
    path = tmp_path_factory.mktemp("torch") / "compiled.pt"
    assert run("training", "compile", "--out", path).returncode == 0
    return path


@pytest.fixture(scope="module", params=["openvino", "onnx-cpu", "torch", "cuda", "tensorrt"])
def engine(request):
    """Every back end that this machine can run. On the CPU they pad batches as they do on a GPU."""
    model = read_model(DEFAULT_MODEL)
    if request.param == "onnx-cpu":
        return Engine(model.manifest, OnnxRuntime(model.fp16_onnx, cuda=False, batches=(1, 3)))
    if request.param == "torch":
        return Engine(model.manifest, Torch(request.getfixturevalue("torch_file"), batches=(1, 3)))
    if request.param != "openvino" and not wants_gpu("auto"):
        pytest.skip("ONNX Runtime has no GPU here")
    return load_engine(DEFAULT_MODEL, request.param)


def test_each_back_end_agrees_with_the_cpu_and_keeps_a_batch_in_order(engine):
    assert against_cpu(engine.backend, read_model(DEFAULT_MODEL)).close_enough
    scene, size_wh = DeckScene(0, "fire", onset_s=0), engine.manifest.input_sizes_wh[0]
    batch = np.stack([letterbox(np.roll(scene.picture(5), 30 * n, axis=1), size_wh)[0] for n in range(8)])
    together = engine.backend.run(batch)
    alone = np.concatenate([engine.backend.run(picture[None]) for picture in batch])
    assert np.abs(together - alone)[:, 4:].max() < 0.02


def test_a_batch_of_mixed_shapes_gives_boxes_in_each_pictures_own_coordinates(engine):
    portrait = Box(0.35, 0, 0.7, 1)
    pictures = [BURNING, DeckScene().picture(5), portrait.cut_from(BURNING), BURNING[:, ::-1], BURNING[:1, :1]]
    whole, quiet, cut, mirrored, speck = engine.detect(pictures, min_score=0.25)
    x0, y0, x1, y1 = box = whole[0].box
    assert cut[0].box.out_of(portrait).iou(box) > 0.6
    assert mirrored[0].box.iou(Box(1 - x1, y0, 1 - x0, y1)) > 0.6
    assert quiet == speck == []


def test_a_compiled_graph_is_reused_unless_it_is_torn(tmp_path):
    model, batch = read_model(DEFAULT_MODEL), np.ascontiguousarray(BURNING[None, 128:320, 224:416])
    expected = OpenVino(model, tmp_path).run(batch)
    [kept] = tmp_path.iterdir()
    written = kept.stat().st_mtime_ns
    assert np.array_equal(OpenVino(model, tmp_path).run(batch), expected)
    assert kept.stat().st_mtime_ns == written
    kept.write_bytes(kept.read_bytes()[:100_000])
    assert np.array_equal(OpenVino(model, tmp_path).run(batch), expected)
    assert kept.stat().st_size > 100_000


def test_a_back_end_that_disagrees_with_the_cpu_is_not_trusted(torch_file, monkeypatch):
    honest = Torch.run
    monkeypatch.setattr(Torch, "run", lambda self, batch: honest(self, batch)[::-1])
    with pytest.raises(ShipfireError, match="differs from the CPU"):
        load_engine(DEFAULT_MODEL, "torch", torch_file)


def test_a_file_compiled_for_another_torch_is_refused(torch_file, monkeypatch):
    monkeypatch.setattr("torch.__version__", "1.0")
    with pytest.raises(ShipfireError, match="run `shipfire-train compile` again"):
        load_engine(DEFAULT_MODEL, "torch", torch_file)


@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.parametrize(("choice", "name"), [("cuda", "CUDA"), ("tensorrt", "TensorRT")])
def test_asking_for_a_gpu_never_gets_the_cpu_in_silence(choice, name):
    if wants_gpu("auto"):
        pytest.skip("there is a GPU")
    with pytest.raises(ShipfireError, match=f"could not start {name}"):
        load_engine(DEFAULT_MODEL, choice)


def test_without_a_gpu_for_nvdec_the_cpu_decodes_and_says_so(ship, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    daemon = ship({"hold": "fire"}, {"": {"nvdec": True}})
    assert "NVDEC does not start" in daemon.heard.wait(kind="decoder_on_cpu")["detail"]
    daemon.heard.wait(kind="fire")


def test_bench_checks_the_engine_and_estimates_cameras(run):
    benched = run("monitor", "bench", "--json", "--seconds", 0.3)
    result = json.loads(benched.stdout)
    assert (benched.returncode, result["backend"], result["agrees"]) == (0, "openvino-int8", True)
    assert 0 < result["score_difference"] < 0.25
    assert 0 < result["cameras"] < result["cores"] / (result["look_cpu_ms"] / 2000)


def test_pictures_that_wait_together_run_together_and_an_error_reaches_the_caller():
    def double(pictures):
        if None in pictures:
            raise RuntimeError("broken")
        return [2 * picture for picture in pictures]

    sizes = []
    batcher = Batcher(double, lambda size, _: sizes.append(size))
    with pytest.raises(RuntimeError, match="broken"):
        batcher.detect([None])
    assert batcher.detect(range(1000)) == list(range(0, 2000, 2))
    assert 1 < max(sizes) <= 16
