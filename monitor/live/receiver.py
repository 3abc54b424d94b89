"""Staying connected to one camera, whatever it does."""

import logging
import math
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing

from monitor.errors import ShipfireError
from monitor.health.faults import Fault
from monitor.live.setup import CameraSpec
from monitor.video.packets import Packet, RefusedLoginError, UnusableStreamError, read_packets

log = logging.getLogger(__name__)

_RETRY_S = (0.25, 4.0)  # the first and the longest wait
_REFUSED_LOGIN_RETRY_S = 60.0
_STEADY_S = 1.0  # a connection that carried video this long earns a quick retry
_LOG_AGAIN_S = 600.0
_STUCK_S = 15.0


class Receiver:
    """A thread that hands each connection's packets to `consume`, and says why each one ended."""

    def __init__(
        self,
        spec: CameraSpec,
        consume: Callable[[Iterator[Packet]], None],
        on_end: Callable[[Fault], None],
        on_retry: Callable[[], None],
        wary: bool = False,
    ) -> None:
        self._spec, self._consume, self._on_end, self._on_retry, self._wary = spec, consume, on_end, on_retry, wary
        self._stopping = threading.Event()
        self._waiting_since_s = math.inf  # for the next packet
        self._carried_s = 0.0
        self._logged_s: dict[str, float] = {}
        self.thread = threading.Thread(target=self._keep_connected, name=f"camera {spec.name}", daemon=True)
        self.thread.start()

    def stop(self) -> None:
        self._stopping.set()

    def unstuck(self, now_s: float) -> "Receiver":
        """This one or, if the camera keeps it waiting by sending anything but video, one that cannot be kept so.

        Nothing can interrupt the read, so the thread is left to end when that returns: at most one a camera.
        """
        if self._wary or now_s - self._waiting_since_s < _STUCK_S:
            return self
        self.stop()
        return Receiver(self._spec, self._consume, self._on_end, self._on_retry, wary=True)

    def _packets(self) -> Generator[Packet, None, None]:
        self._waiting_since_s, first_s = time.monotonic(), None
        with closing(read_packets(self._spec.source, live=True, wary=self._wary)) as packets:
            for packet in packets:
                if self._stopping.is_set():
                    return
                first_s = first_s or packet.time_s
                self._waiting_since_s, self._carried_s = packet.time_s, packet.time_s - first_s
                yield packet

    def _keep_connected(self) -> None:
        wait_s, label = _RETRY_S[0], self._spec.source.label
        while True:
            self._carried_s = 0.0
            try:
                with closing(self._packets()) as packets:
                    self._consume(packets)
                end = ShipfireError(f"{label}: the stream ended")
            except ShipfireError as error:
                end = error.with_traceback(None)
            except Exception as error:  # noqa: BLE001 - whatever a camera sends, keep trying it
                end = ShipfireError(f"{label}: unexpected {type(error).__name__}")
            self._waiting_since_s = math.inf
            if self._stopping.is_set():
                return
            self._on_end(Fault("no_video", str(end), decisive=isinstance(end, UnusableStreamError)))
            self._log(str(end))
            if self._carried_s >= _STEADY_S:
                wait_s = _RETRY_S[0]
            if self._stopping.wait(_REFUSED_LOGIN_RETRY_S if isinstance(end, RefusedLoginError) else wait_s):
                return
            wait_s = min(2 * wait_s, _RETRY_S[1])
            self._on_retry()

    def _log(self, cause: str) -> None:
        if (now_s := time.monotonic()) - self._logged_s.get(cause, -math.inf) > _LOG_AGAIN_S:
            self._logged_s[cause] = now_s
            log.warning("%s: %s; trying again", self._spec.name, cause)
