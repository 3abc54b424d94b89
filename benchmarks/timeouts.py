"""What receiving costs with FFmpeg's socket time-out alone, and with PyAV's as well.

python -m benchmarks.timeouts VIDEO [--streams 24]
"""

import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing
from itertools import takewhile
from multiprocessing import get_context
from pathlib import Path

import typer

from benchmarks.rig.rtsp import camera, rtsp_server
from monitor.video.packets import read_packets
from monitor.video.source import parse_source


def _receive(url: str, streams: int, seconds: float, wary: bool) -> tuple[int, float]:
    started_s, until_s = time.process_time(), time.monotonic() + seconds

    def count(_: int) -> int:
        with closing(read_packets(parse_source(url), live=True, wary=wary)) as packets:
            return sum(1 for _ in takewhile(lambda packet: packet.time_s < until_s, packets))

    with ThreadPoolExecutor(streams) as pool:
        return sum(pool.map(count, range(streams))), time.process_time() - started_s


def main(video: Path, streams: int = 24, seconds: float = 15) -> None:
    with rtsp_server() as server, camera(video, f"{server}/a"), ProcessPoolExecutor(1, get_context("spawn")) as apart:
        for name, wary in (("FFmpeg's", False), ("PyAV's", True)):
            frames, cpu_s = apart.submit(_receive, f"{server}/a", streams, seconds, wary).result()
            print(f"{name}: {frames} frames, {1000 * cpu_s / seconds / streams:.1f} CPU ms a second for each stream")


if __name__ == "__main__":
    typer.run(main)
