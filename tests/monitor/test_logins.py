import base64
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from benchmarks.rig.rtsp import camera, rtsp_server
from monitor.video.packets import RefusedLoginError, read_packets
from monitor.video.source import parse_source


def first_packet(url, password):
    with closing(read_packets(parse_source(url, "viewer", password), live=True)) as packets:
        return next(packets)


def test_digest_login(deck_video):
    with rtsp_server(("viewer", "p@ss#+&"), digest=True) as server, camera(deck_video(), f"{server}/deck"):
        assert first_packet(f"{server}/deck", "p@ss#+&").format.codec == "h264"
        with pytest.raises(RefusedLoginError):
            first_packet(f"{server}/deck", "wrong")


def test_any_password_reaches_the_camera_as_typed():
    """Against a bare socket, since mediamtx refuses every password with a colon."""
    password = "ä:@/#?%41+ \\\"'"
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as pool:
        server.settimeout(10)
        attempt = pool.submit(first_packet, f"rtsp://127.0.0.1:{server.getsockname()[1]}/deck", password)
        with server.accept()[0] as connection:
            for sequence in (1, 2):
                request = connection.recv(4096)
                refusal = f'RTSP/1.0 401 Unauthorized\r\nCSeq: {sequence}\r\nWWW-Authenticate: Basic realm="c"\r\n\r\n'
                connection.sendall(refusal.encode())
        assert base64.b64decode(re.search(rb"Authorization: Basic (\S+)", request)[1]).decode() == f"viewer:{password}"
        assert isinstance(attempt.exception(), RefusedLoginError)
