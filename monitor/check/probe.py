"""Watching one camera for a few seconds as the daemon would, and measuring what that takes."""

import threading
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median

from monitor.errors import ShipfireError
from monitor.health.picture import PictureHealth
from monitor.live.setup import CameraSpec
from monitor.video.decoder import Picture
from monitor.video.looks import Viewer
from monitor.video.packets import read_packets
from monitor.video.ring import PacketRing

LONGEST_S = 15.0  # an H.265 stream without keyframes gives its first picture after 10 s
_LOOKS = 3
_CONNECT_S = 8.0


@dataclass
class Probe:
    spec: CameraSpec
    error: str | None = None
    codec: str | None = None
    picture: Picture | None = None
    health: PictureHealth = field(default_factory=PictureHealth)
    shown_s: list[float] = field(default_factory=list)
    keyframes_s: list[float] = field(default_factory=list)
    received_bytes: int = 0
    looks: list[tuple[float, float]] = field(default_factory=list)  # when each ended, by the clock and in CPU time
    decodes_everything: bool = False

    @property
    def fps(self) -> float | None:
        span_s = max(self.shown_s, default=0) - min(self.shown_s, default=0)
        return (len(self.shown_s) - 1) / span_s if span_s else None

    @property
    def mbit_per_s(self) -> float | None:
        return self.received_bytes * 8e-6 * self.fps / len(self.shown_s) if self.fps else None

    @property
    def keyframe_s(self) -> float | None:
        gaps = [after - before for before, after in pairwise(self.keyframes_s)]
        return median(gaps) if gaps else None

    @property
    def decoding_cores(self) -> float:
        """For receiving and decoding, between the first look and the last."""
        (first_s, first_cpu_s), (last_s, last_cpu_s) = (self.looks[index] for index in (0, -1))
        return (last_cpu_s - first_cpu_s) / (last_s - first_s) if last_s > first_s else 0.0

    def run(self) -> None:
        try:
            self._watch()
            if self.picture is None:
                self.error = "packets arrive but give no usable picture" if self.shown_s else "no video arrives"
        except ShipfireError as error:
            self.error = str(error)

    def _watch(self) -> None:
        viewer, deadline_s = Viewer(PacketRing(), self.spec.look_interval_s), time.monotonic() + LONGEST_S
        with closing(read_packets(self.spec.source, live=True)) as packets:
            for packet in packets:
                self.codec = packet.format.codec
                self.shown_s.append(packet.shown_s)
                self.keyframes_s += [packet.shown_s] * packet.keyframe
                self.received_bytes += packet.data.size
                if viewer.receive(packet) and (look := viewer.look(packet)):
                    self.picture = look.picture
                    self.health.update(look.picture)
                    self.decodes_everything = viewer.decoding_between_keyframes or (
                        self.decodes_everything and len(self.looks) > 1
                    )
                    self.looks.append((time.monotonic(), time.thread_time()))
                measured = len(self.looks) >= _LOOKS and self.looks[-1][0] - self.looks[0][0] > 3
                if (measured and len(self.keyframes_s) > 1) or packet.time_s > deadline_s:
                    return


def probe_all(specs: Sequence[CameraSpec]) -> list[Probe]:
    probes = [Probe(spec) for spec in specs]
    threads = [threading.Thread(target=probe.run, daemon=True) for probe in probes]
    for thread in threads:
        thread.start()
    deadline_s = time.monotonic() + LONGEST_S + _CONNECT_S
    for probe, thread in zip(probes, threads, strict=True):
        thread.join(max(deadline_s - time.monotonic(), 0))
        if thread.is_alive():
            probe.error = f"{probe.spec.source.label}: it sends no video"
    return probes
