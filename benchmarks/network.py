"""Parameters and FLOPs of each network, counted at the operator level so that no convolution is missed.

python -m benchmarks.network
"""

import torch
from torch.utils.flop_counter import FlopCounterMode

from training.network.model import Architecture, ShipFireNet

_NETWORKS = {
    "YOLOv8n": Architecture(scconv=False, ghost=False, odconv=False),
    "Ship-Fire Net": Architecture(),
    "MobileNetV4 variant": Architecture("mobilenetv4"),
}


def main() -> None:
    for name, architecture in _NETWORKS.items():
        network = ShipFireNet(architecture).eval()
        with torch.no_grad(), FlopCounterMode(display=False) as counter:
            network(torch.zeros(1, 3, 640, 640))
        parameters = sum(each.numel() for each in network.parameters())
        print(f"{name}: {parameters / 1e6:.2f} M parameters, {counter.get_total_flops() / 1e9:.2f} GFLOPs at 640 px")


if __name__ == "__main__":
    main()
