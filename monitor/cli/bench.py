"""`shipfire bench`."""

import json
from dataclasses import asdict
from pathlib import Path

from monitor.check.bench import bench
from monitor.config import load_config
from monitor.engine.choose import load_engine
from monitor.engine.model_file import read_model
from monitor.errors import ShipfireError


def run_bench(config_file: Path | None, model: Path | None, seconds: float, as_json: bool) -> None:
    config = load_config(config_file)
    path = model or config.engine.model
    engine = load_engine(path, config.engine.backend, config.engine.torch_file)
    result = bench(engine, read_model(path), config.watch_fps, seconds / 3)
    if as_json:
        print(json.dumps(asdict(result)))
    else:
        print(f"{result.model} on {result.backend}, at {'x'.join(map(str, result.input_size))}")
        print(
            f"against the CPU in float: scores within {result.score_difference:.3f}, boxes {result.box_difference:.1%}"
        )
        print(f"frames a second in batches: {result.fps:.0f}")
        print(f"one frame: {result.latency_ms:.2f} ms, 99% under {result.latency_p99_ms:.2f} ms")
        print(f"a quiet look at 1080p H.264, decoded on the CPU: {result.look_cpu_ms:.0f} ms of CPU")
        print(f"about {result.cameras} such cameras on {result.cores} cores; `shipfire check` measures your own")
    if not result.agrees:
        raise ShipfireError(f"{result.backend} does not agree with the CPU; do not rely on it")
