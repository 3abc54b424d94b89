"""`shipfire run` as a subprocess on free loopback ports."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.rig.rtsp import free_port

SHIPFIRE = (sys.executable, "-m", "monitor")
_START_LIMIT_S = 120
Tables = Mapping[str, Mapping[str, object]]


class Node:
    process: "subprocess.Popen[bytes]"

    def __init__(self, folder: Path) -> None:
        self.config, self.log, self.state = folder / "shipfire.toml", folder / "shipfire.log", folder / "state"
        self.publish, self.control = f"tcp://127.0.0.1:{free_port()}", f"tcp://127.0.0.1:{free_port()}"
        self.metrics_port, self.console = free_port(), f"127.0.0.1:{free_port()}"

    def configure(self, cameras: Tables, more: Tables | None = None) -> None:
        tables: dict[str, Mapping[str, object]] = {
            "": {"node": "rig", "state_dir": "state"},
            "alerts": {"publish": self.publish, "control": self.control},
            "metrics": {"listen": f"127.0.0.1:{self.metrics_port}"},
            "console": {"listen": self.console},
            **{f"cameras.{name}": settings for name, settings in cameras.items()},
        }
        tables |= {name: {**tables.get(name, {}), **settings} for name, settings in (more or {}).items()}
        lines = []
        for table, settings in tables.items():
            lines += [f"[{table}]" if table else "", *(f"{key} = {_toml(value)}" for key, value in settings.items())]
        self.config.write_text("\n".join(lines))

    def start(self, command: Sequence[str] = SHIPFIRE, urls: Sequence[str] = ()) -> None:
        with self.log.open("ab") as sink:
            self.process = subprocess.Popen([*command, "run", "--config", self.config, *urls], stderr=sink)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def listening(self) -> bool:
        return "alerts on" in self.log.read_text()

    def scrape(self) -> str:
        connection = HTTPConnection("127.0.0.1", self.metrics_port, timeout=5)
        try:
            connection.request("GET", "/metrics")
            return connection.getresponse().read().decode()
        finally:
            connection.close()

    def metric(self, name: str, scraped: str | None = None, **labels: str) -> float:
        """The sum of the samples that carry these labels, now or in an earlier scrape."""
        lines = (scraped or self.scrape()).splitlines()  # parsing them all would hold up this process's cameras
        families = text_string_to_metric_families("\n".join(line for line in lines if line.startswith(name)))
        samples = (sample for family in families for sample in family.samples)
        return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())


def wait_until(started: Callable[[], bool]) -> None:
    deadline_s = time.monotonic() + _START_LIMIT_S
    while not started():
        if time.monotonic() > deadline_s:
            raise TimeoutError(f"it did not start within {_START_LIMIT_S} s")
        time.sleep(0.2)


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        return f"{{{', '.join(f'{key} = {_toml(each)}' for key, each in value.items())}}}"
    return f"[{', '.join(map(_toml, value))}]" if isinstance(value, list) else json.dumps(value, ensure_ascii=False)


@contextmanager
def node(
    folder: Path,
    cameras: Tables,
    more: Tables | None = None,
    command: Sequence[str] = SHIPFIRE,
    urls: Sequence[str] = (),
) -> Iterator[Node]:
    """`more` adds to the config's other tables."""
    running = Node(folder)
    running.configure(cameras, more)
    running.start(command, urls)
    try:
        yield running
    finally:
        running.kill()
