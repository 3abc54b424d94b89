"""A camera's last seconds of video, still compressed."""

import threading
from collections import deque

from monitor.video.packets import Packet

_SPAN_S = 12.0  # and back to the keyframe before, without which the oldest seconds could not be decoded
_MAX_SPAN_S = 120.0
_MAX_BYTES = 32 << 20


class PacketRing:
    def __init__(self) -> None:
        self._packets: deque[Packet] = deque()
        self._keyframes: deque[Packet] = deque()
        self._bytes = 0
        self._lock = threading.Lock()

    def append(self, packet: Packet) -> None:
        with self._lock:
            self._packets.append(packet)
            self._bytes += packet.data.size
            if packet.keyframe:
                self._keyframes.append(packet)
            while len(self._packets) > 1 and self._oldest_is_spare(packet.time_s):
                oldest = self._packets.popleft()
                self._bytes -= oldest.data.size
                if oldest.keyframe:
                    self._keyframes.popleft()

    def held(self) -> list[Packet]:
        """Oldest first, of this connection and perhaps earlier ones."""
        with self._lock:
            return list(self._packets)

    def up_to(self, last: Packet) -> list[Packet]:
        """What is still held of `last`'s connection, up to and including it."""
        return [each for each in self.held() if each.format is last.format and each.number < last.number] + [last]

    def _oldest_is_spare(self, now_s: float) -> bool:
        oldest = self._packets[0]
        if self._bytes > _MAX_BYTES or now_s - oldest.time_s > _MAX_SPAN_S:
            return True
        if oldest.keyframe:
            return len(self._keyframes) > 1 and now_s - self._keyframes[1].time_s > _SPAN_S
        return now_s - oldest.time_s > _SPAN_S
