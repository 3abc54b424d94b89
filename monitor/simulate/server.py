"""Simulated network cameras: scenes served on loopback as live H.264."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import Any

import av

from monitor.simulate.deck import SIZE_WH, DeckScene

_FPS = 12


@contextmanager
def serve_scenes(scenes: Mapping[str, DeckScene]) -> Iterator[dict[str, str]]:
    """Yields each scene's URL. A scene's time starts when a viewer connects."""
    stopping = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            if (scene := scenes.get(self.path[1:])) is None:
                self.send_error(404)
                return
            self.send_response(200)
            self.end_headers()
            with suppress(OSError, av.FFmpegError):  # the viewer left
                _stream(scene, self.wfile, stopping)

        def log_message(self, format: str, *args: object) -> None:
            """Requests are not worth a line."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield {name: f"http://127.0.0.1:{server.server_port}/{name}" for name in scenes}
        finally:
            stopping.set()
            server.shutdown()


def _stream(scene: DeckScene, sink: Any, stopping: threading.Event) -> None:
    with av.open(sink, "w", format="mpegts", container_options={"flush_packets": "1"}) as container:
        options = {"preset": "ultrafast", "tune": "zerolatency", "g": str(2 * _FPS), "threads": "1"}
        stream = container.add_stream("libx264", _FPS, options)
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = SIZE_WH
        started_s = time.monotonic()
        for number in count():
            if stopping.wait(started_s + number / _FPS - time.monotonic()):
                return
            container.mux(stream.encode(av.VideoFrame.from_ndarray(scene.picture(number / _FPS), format="rgb24")))
