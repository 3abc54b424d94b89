"""`shipfire run` as a subprocess on free loopback ports."""

import json
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.rig.rtsp import free_port

SHIPFIRE = (sys.executable, "-m", "monitor")


@dataclass(frozen=True)
class Node:
    process: "subprocess.Popen[bytes]"
    config: Path
    log: Path
    publish: str
    control: str
    metrics_port: int

    def scrape(self) -> str:
        connection = HTTPConnection("127.0.0.1", self.metrics_port, timeout=5)
        try:
            connection.request("GET", "/metrics")
            return connection.getresponse().read().decode()
        finally:
            connection.close()

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the samples that carry these labels."""
        samples = (sample for family in text_string_to_metric_families(self.scrape()) for sample in family.samples)
        return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())


@contextmanager
def node(folder: Path, cameras: Mapping[str, Mapping[str, str]]) -> Iterator[Node]:
    publish, control, metrics_port = f"tcp://127.0.0.1:{free_port()}", f"tcp://127.0.0.1:{free_port()}", free_port()
    tables = {
        "alerts": {"publish": publish, "control": control},
        "metrics": {"listen": f"127.0.0.1:{metrics_port}"},
        **{f"cameras.{name}": settings for name, settings in cameras.items()},
    }
    lines = ['node = "rig"', 'state_dir = "state"']
    for table, settings in tables.items():
        lines += [f"[{table}]", *(f"{key} = {json.dumps(value)}" for key, value in settings.items())]
    config, log = folder / "shipfire.toml", folder / "shipfire.log"
    config.write_text("\n".join(lines))
    with log.open("wb") as sink, subprocess.Popen([*SHIPFIRE, "run", "--config", config], stderr=sink) as process:
        try:
            yield Node(process, config, log, publish, control, metrics_port)
        finally:
            process.kill()
