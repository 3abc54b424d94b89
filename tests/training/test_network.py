from itertools import product

import numpy as np
import pytest
import torch
from torch.nn import functional

from monitor.engine.onnx_backend import OnnxRuntime
from training.graph import DeployedNet, to_onnx
from training.network.model import Architecture, ShipFireNet
from training.network.odconv import ODConv
from training.network.scconv import SpatialReconstruction


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def parameters(**choices):
    return sum(each.numel() for each in ShipFireNet(Architecture(**choices)).parameters())


def test_the_papers_network_is_the_papers_size_and_without_its_modules_is_yolov8n():
    from ultralytics.nn.tasks import DetectionModel

    stock = DetectionModel("yolov8n.yaml", nc=2, verbose=False)
    assert parameters(scconv=False, ghost=False, odconv=False) == sum(each.numel() for each in stock.parameters())
    assert 2.6e6 < parameters() < 2.8e6


@pytest.mark.parametrize("backbone", ["yolov8n", "mobilenetv4"])
def test_each_module_switches_on_its_own(backbone):
    names = ("SCConv", "GhostV2Bottleneck", "ODConv")
    for switches in product([False, True], repeat=3):
        present = {type(module).__name__ for module in ShipFireNet(Architecture(backbone, *switches)).modules()}
        assert tuple(name in present for name in names) == switches


@pytest.mark.parametrize(("kernels", "stride", "size"), [(1, 2, (8, 12)), (4, 2, (7, 9)), (3, 1, (6, 5))])
def test_odconv_equals_the_direct_formula(kernels, stride, size):
    module, x = ODConv(6, 10, stride, kernels), 5 * torch.randn(3, 6, *size)
    bank = module.bank.weight.view(kernels, 10, 3, 3, 6).permute(0, 1, 4, 2, 3)
    position, channel, filter_, kernel = module.attend(x)
    for n in range(len(x)):
        share = kernel[n].view(-1, 1, 1, 1, 1) if kernels > 1 else 1
        weight = (share * filter_[n].view(10, 1, 1, 1) * channel[n] * position[n].view(3, 3) * bank).sum(0)
        torch.testing.assert_close(module.convolve(x)[n], functional.conv2d(x[n], weight, None, stride, 1))


def test_odconv_cools_to_a_temperature_of_1():
    module, temperatures = ODConv(4, 4), []
    for progress in (0, 0.5, 1, 3):
        module.anneal(progress)
        temperatures.append(float(module.temperature))
    assert temperatures == [30, 15.5, 1, 1]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_the_sru_gates_as_the_exact_sigmoid_does_even_in_fp16(dtype):
    module, x = SpatialReconstruction(64), torch.randn(2, 64, 8, 8).to(dtype)
    module.norm.weight.data = torch.randn(64) + 1
    normed, gamma = module.to(dtype).norm(x).double(), module.norm.weight.double()
    gate = (normed * (gamma / gamma.sum()).view(-1, 1, 1)).sigmoid() > 0.5
    kept, dropped = (normed * gate).chunk(2, 1), (normed * ~gate).chunk(2, 1)
    expected = torch.cat([kept[0] + dropped[1], kept[1] + dropped[0]], 1)
    torch.testing.assert_close(module(x), expected.to(dtype))


@pytest.mark.parametrize("architecture", [Architecture(odconv_kernels=2), Architecture("mobilenetv4")])
def test_the_export_takes_any_batch_and_size(architecture):
    network = ShipFireNet(architecture)
    for module in network.modules():  # untrained statistics would make every output alike
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    network(torch.rand(8, 3, 128, 128))
    exported = OnnxRuntime(to_onnx(network, torch.float32), cuda=False)
    for shape in ((1, 96, 160, 3), (5, 128, 64, 3)):
        pictures = torch.randint(0, 256, shape, dtype=torch.uint8)
        expected = DeployedNet(network)(pictures).detach().numpy()
        np.testing.assert_allclose(exported.run(pictures.numpy()), expected, rtol=0.01, atol=0.1)
