"""Ship-Fire Net as an ultralytics detection model, on either of two backbones."""

from dataclasses import asdict, dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from ultralytics.nn.modules import SPPF, C2f, Concat, Conv, Detect
from ultralytics.nn.tasks import BaseModel, DetectionModel
from ultralytics.utils.loss import E2ELoss
from ultralytics.utils.torch_utils import initialize_weights

from training.loss import FireLoss
from training.network.ghost import GhostV2Bottleneck
from training.network.odconv import ODConv
from training.network.scconv import SCConv

CLASS_NAMES = ("fire", "smoke")
MOBILENET = "mobilenetv4_conv_small.e2400_r224_in1k"
_STRIDES = (8.0, 16.0, 32.0)
_NECK_LAYERS = 14  # the head included

# A layer and the earlier layers it reads; -1 is the one before it.
Layer = tuple[int | list[int], nn.Module]


@dataclass(frozen=True)
class Architecture:
    """The defaults are the paper's network; with the three modules off it is YOLOv8n.

    "yolov10n" is ultralytics' network, whole and without the modules, for comparison.
    """

    backbone: Literal["yolov8n", "mobilenetv4", "yolov10n"] = "yolov8n"
    scconv: bool = True
    ghost: bool = True
    odconv: bool = True
    odconv_kernels: int = 1


class ShipFireNet(DetectionModel):
    """Takes RGB in 0..1. `pretrained` loads the MobileNetV4 backbone's ImageNet weights."""

    def __init__(self, architecture: Architecture, pretrained: bool = False) -> None:
        if architecture.backbone == "yolov10n":
            super().__init__("yolov10n.yaml", nc=len(CLASS_NAMES), verbose=False)  # type: ignore[no-untyped-call]
        else:
            BaseModel.__init__(self)  # DetectionModel's own constructor only parses YAML
            self._build(architecture, pretrained)
        self.architecture = architecture
        self.names = dict(enumerate(CLASS_NAMES))

    def _build(self, architecture: Architecture, pretrained: bool) -> None:
        self.yaml = {**asdict(architecture), "channels": 3}
        self.stride = torch.tensor(_STRIDES)
        if architecture.backbone == "yolov8n":
            backbone, taps, widths = _yolov8n_backbone(architecture), (4, 6), (64, 128, 256)
        else:
            backbone, taps, widths = _mobilenet_backbone(pretrained), (1, 2), (64, 96, 128)
        rest = _neck_and_head(architecture, len(backbone), taps, widths)
        layers = [(-1, module) for module in backbone] + rest
        for index, (sources, module) in enumerate(layers):
            vars(module).update(i=index, f=sources, type=type(module).__name__)
        self.model = nn.Sequential(*(module for _, module in layers))
        self.save = sorted({i for sources, _ in layers if isinstance(sources, list) for i in sources if i >= 0})
        # This resets batch-norm constants, which a pretrained backbone must keep.
        initialize_weights(self.model if architecture.backbone == "yolov8n" else self.model[len(backbone) :])

    def init_criterion(self) -> FireLoss | E2ELoss:
        return E2ELoss(self, FireLoss) if self.architecture.backbone == "yolov10n" else FireLoss(self)

    def copy_neck_and_head(self, other: "ShipFireNet") -> None:
        """Take every weight behind the backbone that has the same place and shape in the other network."""
        for ours, theirs in zip(self.model[-_NECK_LAYERS:], other.model[-_NECK_LAYERS:], strict=True):
            shapes = {name: value.shape for name, value in ours.state_dict().items()}
            fitting = {name: value for name, value in theirs.state_dict().items() if shapes.get(name) == value.shape}
            ours.load_state_dict(fitting, strict=False)


def _c2f(
    inputs: int, outputs: int, depth: int = 1, shortcut: bool = False, *, scconv: bool = False, ghost: bool = False
) -> C2f:
    block = C2f(inputs, outputs, depth, shortcut)
    for index, bottleneck in enumerate(block.m):
        if scconv:
            bottleneck.cv2 = SCConv(block.c)
        if ghost:
            block.m[index] = GhostV2Bottleneck(block.c)
    return block


def _yolov8n_backbone(architecture: Architecture) -> list[nn.Module]:
    return [
        Conv(3, 16, 3, 2),
        Conv(16, 32, 3, 2),
        _c2f(32, 32, 1, True, scconv=architecture.scconv),
        Conv(32, 64, 3, 2),
        _c2f(64, 64, 2, True),
        Conv(64, 128, 3, 2),
        _c2f(128, 128, 2, True),
        Conv(128, 256, 3, 2),
        _c2f(256, 256, 1, True, ghost=architecture.ghost),
    ]


class _ImageNetScale(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]).view(1, 3, 1, 1))
        self.register_buffer("std", torch.tensor([0.229, 0.224, 0.225]).view(1, 3, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) / self.std


def _mobilenet_backbone(pretrained: bool) -> list[nn.Module]:
    import timm  # the paper's network builds without it

    parts = dict(timm.create_model(MOBILENET, pretrained=pretrained).named_children())
    first, *stages = list(parts["blocks"].children())[:4]
    return [nn.Sequential(_ImageNetScale(), parts["conv_stem"], parts["bn1"], first), *stages]


def _neck_and_head(
    architecture: Architecture, start: int, taps: tuple[int, int], widths: tuple[int, int, int]
) -> list[Layer]:
    """YOLOv8n's neck. Behind MobileNetV4 its first and fourth C2f take over SCConv and the ghost bottleneck."""
    variant = architecture.backbone == "mobilenetv4"
    pooling = SPPF(widths[2], 256)
    pooling.cv1.act = nn.SiLU()  # as in YOLOv8; later YOLOs dropped it
    down = ODConv(128, 128, 2, architecture.odconv_kernels) if architecture.odconv else Conv(128, 128, 3, 2)
    return [
        (-1, pooling),
        (-1, nn.Upsample(scale_factor=2)),
        ([-1, taps[1]], Concat()),
        (-1, _c2f(256 + widths[1], 128, scconv=variant and architecture.scconv)),
        (-1, nn.Upsample(scale_factor=2)),
        ([-1, taps[0]], Concat()),
        (-1, _c2f(128 + widths[0], 64)),
        (-1, Conv(64, 64, 3, 2)),
        ([-1, start + 3], Concat()),
        (-1, _c2f(64 + 128, 128)),
        (-1, down),
        ([-1, start], Concat()),
        (-1, _c2f(128 + 256, 256, ghost=variant and architecture.ghost)),
        ([start + 6, start + 9, start + 12], _head(slim=variant)),
    ]


def _head(slim: bool) -> Detect:
    """YOLOv8's head. `slim` halves its width at stride 8, where two thirds of its work is."""
    inputs = (64, 128, 256)
    widths = (32, 64, 64) if slim else (64, 64, 64)
    head = Detect(len(CLASS_NAMES), ch=inputs)
    head.cv2, head.cv3 = (
        nn.ModuleList(
            nn.Sequential(Conv(channels, width, 3), Conv(width, width, 3), nn.Conv2d(width, outputs, 1))
            for channels, width in zip(inputs, widths, strict=True)
        )
        for outputs in (4 * head.reg_max, head.nc)
    )
    head.stride = torch.tensor(_STRIDES)
    head.bias_init()
    return head
