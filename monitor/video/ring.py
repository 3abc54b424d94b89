"""A camera's last seconds of video, still compressed."""

import threading
from collections import deque

from monitor.video.packets import Packet

_SPAN_S = 12.0
_MAX_BYTES = 32 << 20


class PacketRing:
    def __init__(self) -> None:
        self._packets: deque[Packet] = deque()
        self._bytes = 0
        self._lock = threading.Lock()

    def append(self, packet: Packet) -> None:
        with self._lock:
            self._packets.append(packet)
            self._bytes += packet.data.size
            while len(self._packets) > 1 and (
                self._bytes > _MAX_BYTES or packet.time_s - self._packets[0].time_s > _SPAN_S
            ):
                self._bytes -= self._packets.popleft().data.size

    def up_to(self, last: Packet) -> list[Packet]:
        """What is still held of the packets up to and including `last`, oldest first."""
        with self._lock:
            return [packet for packet in self._packets if packet.number < last.number] + [last]
