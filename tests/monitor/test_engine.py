import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from monitor.boxes import Box
from monitor.engine.backends import OnnxRuntime, OpenVino
from monitor.engine.batcher import Batcher
from monitor.engine.choose import check_against_cpu, load_engine
from monitor.engine.model_file import DEFAULT_MODEL, read_model
from monitor.errors import ShipfireError
from monitor.live.turns import Turn
from monitor.simulate.deck import DeckScene

BURNING = DeckScene(0, "fire", onset_s=0).picture(5)


@pytest.mark.parametrize("backend", ["openvino", "onnx-cpu"])
def test_a_batch_of_mixed_shapes_gives_boxes_in_each_pictures_own_coordinates(backend):
    engine = load_engine(DEFAULT_MODEL, backend)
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


def test_a_back_end_that_disagrees_with_the_cpu_is_not_trusted():
    model = read_model(DEFAULT_MODEL)

    class Zeroing(OnnxRuntime):
        def run(self, batch):
            return np.zeros_like(super().run(batch))

    check_against_cpu(OnnxRuntime(model.fp16_onnx, cuda=False), model)
    with pytest.raises(RuntimeError, match="differs from the CPU"):
        check_against_cpu(Zeroing(model.fp16_onnx, cuda=False), model)


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_asking_for_cuda_never_gets_the_cpu_in_silence():
    with pytest.raises(ShipfireError, match="could not start CUDA"):
        load_engine(DEFAULT_MODEL, "cuda")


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


def test_a_slow_analysis_skips_to_the_newest_frame():
    started, release, finished, done = threading.Event(), threading.Event(), threading.Event(), []
    with ThreadPoolExecutor(4) as pool:
        turn = Turn(pool)
        turn.offer(lambda: (started.set(), release.wait()))
        started.wait()
        replaced = [turn.offer(lambda n=n: (done.append(n), finished.set())) for n in range(3)]
        release.set()
        finished.wait()
    assert (replaced, done) == ([False, True, True], [2])
