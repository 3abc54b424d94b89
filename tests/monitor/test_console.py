"""The console in headless Chromium, and its guards over plain HTTP."""

import base64
import io
import json
import signal
import socket
import ssl
import subprocess
import zipfile
from contextlib import suppress
from http.client import HTTPConnection, HTTPSConnection

import av
import pytest
from playwright.sync_api import expect

from benchmarks.rig.footage import encode
from benchmarks.rig.node import node
from benchmarks.rig.rtsp import free_port
from monitor.client import Subscriber, request
from monitor.config import host_and_port
from monitor.simulate.deck import DeckScene
from monitor.store.clip import Clip, as_mp4
from monitor.video.packets import read_packets
from monitor.video.source import local_source

MARKUP = "<img src=x onerror=alert(1)>"
COUNT_TONES = """
window.tones = 0;
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (when) { window.tones++; start.call(this, when); };
"""


@pytest.fixture
def open_console(browser):
    pages, strays = [], []

    def open_it(daemon, **options):
        pages.append(page := browser.new_page(viewport={"width": 1280, "height": 800}, **options))
        page.set_default_timeout(60_000)
        page.add_init_script(COUNT_TONES)
        page.on("request", lambda each: daemon.console in each.url or strays.append(each.url))
        page.on("pageerror", lambda error: strays.append(error))
        page.goto(f"http://{daemon.console}/")
        return page

    yield open_it
    for page in pages:
        page.close()
    assert strays == []


def has_picture(locator):
    expect(locator).to_have_js_property("naturalWidth", 640)


def test_an_alarm_sounds_shows_its_evidence_and_is_acknowledged_in_one_click(ship, open_console):
    daemon = ship({"hold": "fire", "deck": None}, hold={"location": MARKUP})
    page = open_console(daemon)
    card = page.locator("#alarms article")
    expect(card.locator("h2")).to_have_text(f"FIRE: {MARKUP} (hold)")
    for image in (*card.locator("img").all(), *page.locator(".tile img").all()):
        has_picture(image)
    expect(page.locator(".tile .state")).to_have_text(["FIRE", "watching"])

    card.get_by_role("button", name="Clip").click()
    expect(page.locator("video")).to_have_js_property("videoWidth", 640)
    page.keyboard.press("Escape")
    expect(page.locator("#sound")).to_be_hidden()
    expect(page).to_have_title("ALARM - rig")
    daemon.heard.until(lambda: page.evaluate("tones") >= 4)

    card.get_by_role("button", name="False alarm").click()
    daemon.heard.wait(kind="fire", event="acknowledged", false_alarm=True)
    expect(page).to_have_title("rig")
    tones = page.evaluate("tones")
    page.get_by_role("button", name="History").click()
    expect(page.locator("#history tbody tr").first).to_contain_text("FIRE acknowledgedfalse alarm")
    with page.expect_download() as download:
        page.locator("#history").get_by_role("link", name="Export").click()
    assert {"incident.json", "snapshot.jpg", "clip-1.mkv"} <= set(zipfile.ZipFile(download.value.path()).namelist())
    assert page.evaluate("tones") == tones

    daemon.process.send_signal(signal.SIGSTOP)
    expect(page.get_by_text("NO CONTACT WITH SHIPFIRE")).to_be_visible()
    expect(page.locator("#history")).to_be_hidden()
    daemon.heard.until(lambda: page.evaluate("tones") > tones)
    daemon.process.send_signal(signal.SIGCONT)
    expect(page.locator("#lost")).to_be_hidden()


def test_a_drawn_mask_takes_effect_and_inhibits_and_drills_work_behind_a_login(ship, open_console):
    login = {"username": "watch", "password": "pässword 1"}
    daemon = ship({"hold": "fire", "deck": None}, {"console": login})
    page = open_console(daemon, http_credentials=login)
    page.get_by_role("button", name="Acknowledge").click()
    page.locator(".tile").first.click()
    has_picture(page.locator("#camera img"))
    expect(page.locator("#camera .candidate").first).to_be_visible()
    view = page.locator("#camera .view").bounding_box()
    page.mouse.move(view["x"] + 0.75 * view["width"], view["y"] + 0.95 * view["height"])
    page.mouse.down()
    page.mouse.move(view["x"] + 0.3 * view["width"], view["y"] + 0.3 * view["height"])
    page.mouse.up()
    page.get_by_label("Mask name").fill(MARKUP)
    page.get_by_role("button", name="Save mask").click()
    expect(page.locator("#camera .ignored").first).to_be_visible()
    expect(page.locator(".masks li")).to_contain_text(MARKUP)
    assert daemon.ask("status")["cameras"][0]["masks"][0]["box"] == pytest.approx([0.3, 0.3, 0.75, 0.95], abs=0.01)

    page.get_by_label("Reason").fill(MARKUP)
    page.get_by_role("button", name="Inhibit", exact=True).click()
    expect(page.locator("#faults")).to_contain_text(f"INHIBITEDhold: {MARKUP}; it cannot alarm for 60 min more")
    page.get_by_role("button", name="End inhibit").click()
    daemon.heard.wait(kind="inhibited", event="cleared")

    page.locator(".tile").last.click()
    page.get_by_role("button", name="Fire drill").click()
    expect(page.locator("#alarms h2").first).to_have_text("DRILL: FIRE: deck")


@pytest.fixture
def blind(tmp_path, rig, inbox):
    """A daemon with one dead camera, and that camera's fault."""

    def start(**console):
        daemon = rig(node(tmp_path, {"off": {"url": f"rtsp://127.0.0.1:{free_port()}/"}}, {"console": console}))
        heard = inbox(rig(Subscriber(daemon.publish)))
        return daemon, heard.wait(camera="off"), heard

    return start


def fetch(connection, path, body=None, **headers):
    named = {"Content-Type": "application/json"} | {key.replace("_", "-"): each for key, each in headers.items()}
    try:
        connection.request("POST" if body else "GET", path, body and json.dumps({"v": 1, **body}), named)
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


def test_on_loopback_no_other_page_can_read_or_act(blind):
    daemon, fault, _ = blind()
    connection, ack = HTTPConnection(daemon.console, timeout=30), {"command": "ack", "id": fault["id"]}
    for headers in (
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": "rebound.invalid", "Origin": "http://rebound.invalid"},
        {"Host": "127.0.0.1.invalid"},
        {"Host": "1.2.3"},
        {"Content_Type": "text/plain"},
        {"Sec_Fetch_Site": "same-site"},
    ):
        assert fetch(connection, "/api", ack, **headers)[0] == 403
    assert fetch(connection, "/cameras/off/picture.jpg", Sec_Fetch_Site="cross-site")[0] == 403
    command = json.dumps({"v": 1, **ack}).encode()
    for padding in (600, 601):  # an HTTP request whose body is a frame of ZeroMQ's oldest protocol
        with socket.create_connection(host_and_port(daemon.control.removeprefix("tcp://")), 30) as page:
            page.sendall(b"POST / HTTP/1.1\r\n\r\n" + b"\x01" * padding + bytes([len(command) + 1, 0]) + command)
            with suppress(ConnectionResetError):
                while page.recv(4096):
                    pass
    assert not request("state", daemon.control)["active"][0]["acknowledged"]
    for path in ("/alarms/..%2F/snapshot.jpg", "/../routes.py", f"/alarms/{fault['id']}/clip-1.mp4"):
        assert fetch(connection, path)[0] == 404
    assert b"at most 4096 bytes" in fetch(connection, "/api", {**ack, "more": "x" * 5000})[1]
    assert fetch(connection, "/api", ack, Origin=f"http://{daemon.console}") == (200, b'{"ok": true}')


def test_a_login_guards_everything_over_tls_and_guessing_is_cut_off(blind, tmp_path):
    pem = tmp_path / "console.pem"
    make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=node -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*make.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    daemon, *_ = blind(username="watch", password="long enough", certificate_file="console.pem")
    connection = HTTPSConnection(daemon.console, timeout=30, context=ssl.create_default_context(cafile=pem))

    def status(path, password):
        return fetch(connection, path, Authorization=f"Basic {base64.b64encode(b'watch:' + password).decode()}")[0]

    assert [fetch(connection, path)[0] for path in ("/", "/main.js", "/cameras/off/picture.jpg")] == [401] * 3
    assert status("/", b"long enough") == 200
    assert [status("/", b"guess") for _ in range(11)] == [401] * 10 + [429]


def test_off_loopback_without_a_login_it_is_not_served_and_the_watch_goes_on(blind):
    _, _, heard = blind(listen=f"0.0.0.0:{(port := free_port())}")
    assert "needs a username and a password" in heard.wait(kind="console_failed")["detail"]
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


@pytest.mark.parametrize(("codec", "b_frames"), [("libx264", 0), ("libx264", 2), ("libx265", 2)])
def test_a_growing_clip_is_repacked_whole_for_the_browser(tmp_path, codec, b_frames):
    scene = DeckScene()
    video = encode(tmp_path / "in.mp4", (scene.picture(n / 10) for n in range(40)), 10, codec, b_frames=b_frames)
    packets = list(read_packets(local_source(video), live=False))
    Clip(tmp_path / "clip.mkv", packets, (640, 360)).append(packets)
    with av.open(io.BytesIO(as_mp4(tmp_path / "clip.mkv"))) as container:
        times = [frame.time for frame in container.decode(video=0)]
    assert len(times) >= 28
    assert times[:20] == pytest.approx([n / 10 for n in range(20)], abs=0.002)
