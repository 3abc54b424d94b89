"""The network as the daemon runs it: uint8 pictures in, decoded boxes and scores out."""

import copy
import io
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from monitor.engine.torch_backend import MADE_FOR, this_machine
from training.network.model import ShipFireNet


class _Decode(nn.Module):
    """One level of the head to (batch, 4 + classes, anchors), corners in input pixels. Always FP32."""

    def __init__(self, stride: float, bins: int) -> None:
        super().__init__()
        self.stride, self.bins = stride, bins

    def forward(self, box_logits: Tensor, class_logits: Tensor) -> Tensor:
        (batch, _, height, width), device = box_logits.shape, box_logits.device
        shares = box_logits.float().reshape(batch, 4, self.bins, -1).softmax(2)
        distances = (shares * torch.arange(self.bins, device=device).float().view(1, 1, -1, 1)).sum(2)
        rows, columns = torch.meshgrid(
            torch.arange(height, device=device), torch.arange(width, device=device), indexing="ij"
        )
        centres = torch.stack([columns.flatten(), rows.flatten()]).float() + 0.5
        corners = torch.cat([centres - distances[:, :2], centres + distances[:, 2:]], 1) * self.stride
        return torch.cat([corners, class_logits.float().flatten(2).sigmoid()], 1)


class DeployedNet(nn.Module):
    def __init__(self, network: ShipFireNet, dtype: torch.dtype = torch.float32) -> None:
        super().__init__()
        self.dtype = dtype
        self.network = copy.deepcopy(network).eval().to(dtype)
        head: Any = self.network.model[-1]
        self.boxes, self.classes = head.cv2, head.cv3
        self.decode = nn.ModuleList(_Decode(float(stride), head.reg_max) for stride in head.stride)
        features = nn.Identity()
        vars(features).update(i=head.i, f=head.f)
        self.network.model[-1] = features
        self.eval()

    def forward(self, pictures: Tensor) -> Tensor:
        # The cast comes first, because TensorRT can do nothing else with uint8.
        features = self.network(pictures.to(self.dtype).permute(0, 3, 1, 2) / 255)
        levels = zip(features, self.boxes, self.classes, self.decode, strict=True)
        return torch.cat([decode(boxes(x), classes(x)) for x, boxes, classes, decode in levels], 2)


def compile_for_torch(network: ShipFireNet, path: Path) -> str:
    """Write what the torch back end loads on this machine, and return what that is."""
    device, made_for = this_machine()
    deployed = DeployedNet(network, torch.float16 if device == "cuda" else torch.float32)
    deployed.to(device).to(memory_format=torch.channels_last)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        example = torch.zeros(2, 64, 96, 3, dtype=torch.uint8, device=device)
        traced = torch.jit.trace(deployed, example, check_trace=False)  # type: ignore[no-untyped-call]
        path.write_bytes(torch.jit.freeze(traced).save_to_buffer(_extra_files={MADE_FOR: made_for}))
    return made_for


def to_onnx(network: ShipFireNet, dtype: torch.dtype) -> bytes:
    """A graph whose batch, height and width are all free."""
    import onnx  # a GPU host may have torch alone
    import onnxslim

    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            DeployedNet(network, dtype),
            (torch.zeros(2, 64, 96, 3, dtype=torch.uint8),),
            buffer,  # type: ignore[arg-type]
            dynamo=False,  # tracing keeps module names, by which quantisation spares the decoding
            opset_version=17,
            input_names=["pictures"],
            output_names=["detections"],
            dynamic_axes={"pictures": {0: "batch", 1: "height", 2: "width"}, "detections": {0: "batch", 2: "anchors"}},
        )
    return bytes(onnxslim.slim(onnx.load_from_string(buffer.getvalue())).SerializeToString())
