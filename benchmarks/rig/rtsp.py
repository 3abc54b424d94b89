"""mediamtx on loopback, and cameras that publish a file to it round and round."""

import base64
import hashlib
import json
import secrets
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from itertools import chain, islice, repeat
from pathlib import Path

import av

MEDIAMTX = Path(__file__).parents[2] / ".tools/mediamtx/bin/mediamtx"
_START_S = 10.0
_THRIFTY = {"GOMAXPROCS": "1", "GOGC": "400"}  # it shares the cores with what is being measured


def free_port() -> int:
    """Below the range that outgoing connections take theirs from, so it is still free a moment later."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := 10_000 + secrets.randbelow(20_000))):
            return port


@contextmanager
def rtsp_server(login: tuple[str, str] | None = None, digest: bool = False) -> Iterator[str]:
    """Yields the server's URL. Anyone may publish; with `login`, only that user may view."""
    port = free_port()
    viewer = {"user": "any"}
    if login and digest:
        viewer = {"user": login[0], "pass": login[1]}
    elif login:  # hashed, because mediamtx's config takes only some characters in the clear
        user, password = (f"sha256:{base64.b64encode(hashlib.sha256(s.encode()).digest()).decode()}" for s in login)
        viewer = {"user": user, "pass": password}
    settings = {
        "logLevel": "error",
        "rtspAddress": f"127.0.0.1:{port}",
        "rtspTransports": ["tcp"],
        "rtspAuthMethods": ["digest" if digest else "basic"],
        "writeQueueSize": 4096,
        **dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False),
        "authInternalUsers": [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {**viewer, "permissions": [{"action": "read"}]},
        ],
        "paths": {"all_others": {}},
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "mediamtx.yml").write_text(json.dumps(settings))
        with subprocess.Popen([MEDIAMTX], cwd=folder, env=_THRIFTY) as server:
            try:
                _wait_for(port)
                yield f"rtsp://127.0.0.1:{port}"
            finally:
                server.kill()


def _wait_for(port: int) -> None:
    deadline_s = time.monotonic() + _START_S
    while time.monotonic() < deadline_s:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.05)
    raise TimeoutError("mediamtx did not start")


def camera(video: Path, url: str, laps: int | None = None) -> AbstractContextManager[None]:
    """Publishes `video` at its own speed without re-encoding; leaving the block kills the camera."""
    return playing(islice(repeat(video), laps), url)


@contextmanager
def playing(videos: Iterator[Path], url: str, **options: str) -> Iterator[None]:
    """A camera that shows videos of one encoding in turn, and takes each only when the one before has ended."""
    stopping, first = threading.Event(), next(videos)
    with av.open(first) as template, av.open(url, "w", "rtsp", {"rtsp_transport": "tcp", **options}) as sink:
        stream = sink.add_stream_from_template(template.streams.video[0])
        sink.start_encoding()

        def publish() -> None:
            started_s, offset = time.monotonic(), 0
            for video in chain([first], videos):
                with av.open(video) as source:
                    for packet in source.demux(video=0):
                        if packet.dts is None or packet.pts is None:
                            continue
                        packet.dts, packet.pts = packet.dts + offset, packet.pts + offset
                        if stopping.wait(started_s + float(packet.dts * packet.time_base) - time.monotonic()):
                            return
                        packet.stream = stream
                        sink.mux(packet)
                    offset += source.streams.video[0].duration or 0

        thread = threading.Thread(target=publish)
        thread.start()
        try:
            yield
        finally:
            stopping.set()
            thread.join()
