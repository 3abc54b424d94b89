import json
import os
import subprocess
import sys
import zipfile

import pytest
from PIL import Image

from monitor.boxes import Box
from monitor.engine.model_file import DEFAULT_MODEL
from monitor.simulate.deck import DeckScene

FLAME = Box(265 / 640, 150 / 360, 395 / 640, 300 / 360)


def objects(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_the_demo_alarms_on_its_two_burning_cameras_as_drills(run):
    result = run("monitor", "demo", "--json")
    assert result.returncode == 0, result.stderr
    raised = sorted((each["camera"], each["kind"], each["drill"]) for each in objects(result))
    assert raised == [("aft-deck", "smoke", True), ("fore-deck", "fire", True)]
    assert "SIMULATED" in result.stderr


def test_scan_names_a_bad_file_and_still_does_the_rest(run, deck_video, tmp_path):
    (tmp_path / "empty.mp4").touch()
    result = run("monitor", "scan", "--json", tmp_path / "empty.mp4", deck_video(), deck_video("fire"))
    [alarm] = objects(result)
    assert (alarm["file"], alarm["kind"], alarm["event"]) == (str(deck_video("fire")), "fire", "raised")
    assert 0 < alarm["media_time_s"] < 5
    assert result.returncode == 1
    assert result.stderr.splitlines()[-1] == f"error: {tmp_path / 'empty.mp4'}: not video in a known format"


def test_detect_finds_the_flame_in_its_place_however_the_picture_is_stored(run, tmp_path):
    picture = Image.fromarray(DeckScene(0, "fire", onset_s=0).picture(5))
    picture.save(tmp_path / "plain.png")
    picture.resize((1920, 1080)).convert("CMYK").save(tmp_path / "größer cmyk.JPG")
    exif = Image.Exif()
    exif[0x0112] = 6
    picture.rotate(90, expand=True).save(tmp_path / "on its side.jpg", exif=exif)
    burning = sorted(tmp_path.iterdir())
    Image.fromarray(DeckScene().picture(5)).save(tmp_path / "quiet.png")
    *found, quiet = objects(run("monitor", "detect", "--json", *burning, tmp_path / "quiet.png"))
    assert [each["file"] for each in found] == list(map(str, burning))
    for each in found:
        assert each["detections"][0]["kind"] == "fire"
        assert Box(*each["detections"][0]["box"]).iou(FLAME) > 0.4
    assert quiet["detections"] == []


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["run"], "no cameras"),
        (["run", "--config", "absent.toml"], "absent.toml: No such file"),
        (["run", "rtps://127.0.0.1/a"], "rtps:// is not supported"),
        (["run", "absent.mp4"], "absent.mp4: No such file"),
        (["scan", "."], "Is a directory"),
        (["detect", "text"], "text: not a picture"),
        (["detect", "text", "--model", "text"], "model text: damaged"),
        (["detect", "text", "--model", "newer"], "format version 2"),
        (["detect", "text", "--model", "gutted"], "model gutted does not start"),
        (["watch", "nonsense"], "an endpoint looks like"),
        (["ack", "1", "--config", "lonely.toml"], "no daemon answers"),
        (["ack", "1", "--key", "text"], "key file text: damaged"),
        (["events", "--config", "lonely.toml"], "journal.sqlite: No such file"),
        (["events", "--since", "yesterday"], "--since takes a UTC time"),
        (["status", "--config", "lonely.toml"], "no daemon answers"),
        (["inhibit", "cam1", "--for", "2", "--reason", "x"], "--for takes a time such as 2h"),
        (["check"], "no cameras"),
        (["keys", ".", "../up"], "a name is up to"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(run, tmp_path, words, complaint):
    (tmp_path / "text").write_text("text")
    (tmp_path / "lonely.toml").write_text('state_dir = "."\nalerts.control = "ipc://nobody"')
    with zipfile.ZipFile(tmp_path / "newer", "w") as newer:
        newer.writestr("manifest.json", '{"version": 2}')
    with zipfile.ZipFile(DEFAULT_MODEL) as whole, zipfile.ZipFile(tmp_path / "gutted", "w") as gutted:
        for name in whole.namelist():
            gutted.writestr(name, whole.read(name) if name == "manifest.json" else "nothing")
    result = run("monitor", *words, cwd=tmp_path)
    [line] = [line for line in result.stderr.splitlines() if not line.startswith("INFO")]
    assert result.returncode == 1
    assert line.startswith("error: ")
    assert complaint in line


def test_the_engine_phones_nobody_and_leaves_no_trace_even_outside_ci(tmp_path):
    program = """
import os, sys
def block(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "urllib.Request", "os.fork"):
        os.write(1, event.encode())
        raise OSError("blocked")
sys.addaudithook(block)
from monitor.engine.choose import load_engine
from monitor.engine.model_file import DEFAULT_MODEL
for backend in ("auto", "onnx-cpu"):
    load_engine(DEFAULT_MODEL, backend).warm_up()
print(*{"torch", "ultralytics", "openvino_telemetry", "training", "augment"} & set(sys.modules), end="")
"""
    environment = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment, text=True) == ""
    assert list(tmp_path.iterdir()) == []
