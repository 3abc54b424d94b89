"""Recordings through the live logic, as fast as they decode."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor

from monitor.alarms.messages import MessageLog
from monitor.alarms.panel import Panel
from monitor.boxes import Kind
from monitor.client import Message
from monitor.confirm.findings import Observation
from monitor.confirm.tuning import Tuning
from monitor.confirm.watcher import Watcher
from monitor.engine.engine import Detect
from monitor.engine.model_file import Thresholds
from monitor.errors import ShipfireError
from monitor.health.faults import MAX_LOOK_GAP_S
from monitor.video.looks import Look, Viewer
from monitor.video.packets import read_packets
from monitor.video.ring import PacketRing
from monitor.video.source import Source

_LEAST_TAIL_S = 0.5


def scan(
    source: Source,
    camera: str,
    detect: Detect,
    thresholds: Mapping[Kind, Thresholds],
    interval_s: float,
    node: str,
    tuning: Tuning,
) -> Iterator[tuple[float, Message]]:
    """The alarm messages a live daemon would have sent, each with its time in the recording."""
    log, messages = MessageLog(node), list[Message]()
    panel = Panel(lambda entry, event: messages.append(log.record(entry, event)))
    for observation in _observe(_one_ahead(looks(source, interval_s)), Watcher(detect, thresholds, tuning)):
        panel.observe(camera, observation)
        while messages:
            yield observation.time_s, messages.pop(0)


def looks(source: Source, interval_s: float) -> Iterator[Look]:
    """The looks a live camera would get, and a last one at the end. Raises afterwards if any part was unreadable."""
    viewer, packet = Viewer(PacketRing(), interval_s), None
    looked_s: float | None = None
    blind = (0.0, 0.0)
    for packet in read_packets(source, live=False):
        if viewer.receive(packet) and (look := viewer.look(packet)):
            blind = max(blind, (packet.time_s - (looked_s or 0), packet.time_s))
            looked_s = look.picture.time_s
            yield look
    unseen = packet and (looked_s is None or packet.time_s - looked_s >= _LEAST_TAIL_S)
    if packet and unseen and (look := viewer.look(packet, last=True)):
        yield look
    elif packet is None or looked_s is None:
        raise ShipfireError(f"{source.label}: it holds no usable picture")
    gap_s, end_s = max(blind, (packet.time_s - (looked_s or 0), packet.time_s))
    if gap_s > MAX_LOOK_GAP_S:
        raise ShipfireError(f"{source.label}: no usable picture from {end_s - gap_s:.0f} s to {end_s:.0f} s")


def _one_ahead(looks: Iterator[Look]) -> Iterator[Look]:
    """The next look is decoded on another core while this one is judged."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, looks, None)
        while look := coming.result():
            coming = pool.submit(next, looks, None)
            yield look


def _observe(looks: Iterator[Look], watcher: Watcher) -> Iterator[Observation]:
    for look in looks:
        observation, suspicion = watcher.glance(look)
        yield observation
        if suspicion:
            yield from watcher.look_closer(suspicion)
