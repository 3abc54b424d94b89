import json

from benchmarks.rig.footage import encode
from benchmarks.rig.node import Node
from benchmarks.rig.rtsp import camera, free_port, rtsp_server
from monitor.simulate.deck import DeckScene


def test_check_measures_each_camera_and_says_what_to_change(tmp_path, rig, run, deck_video):
    scene, server = DeckScene(), rig(rtsp_server())
    pictures = [scene.picture(n / 10) for n in range(100)]
    videos = {
        "good": deck_video(),
        "rare": encode(tmp_path / "rare.mp4", pictures, 10, keyframe_s=5),
        "refreshing": encode(tmp_path / "refreshing.mp4", pictures, 10, params="intra-refresh=1"),
        "frozen": encode(tmp_path / "frozen.mp4", pictures[:1] * 100, 10),
        "dark": encode(tmp_path / "dark.mp4", (picture // 16 for picture in pictures), 10),
    }
    for name, video in videos.items():
        rig(camera(video, f"{server}/{name}"))
    cameras = {name: {"url": f"{server}/{name}"} for name in videos}
    cameras["off"] = {"url": f"rtsp://127.0.0.1:{free_port()}/", "username": "u", "password": "hidden-word"}
    node = Node(tmp_path)
    node.configure(cameras, {"console": {"listen": "0.0.0.0:8556"}})

    checked = run("monitor", "check", "--json", "--config", node.config)
    good, rare, refreshing, frozen, dark, off, whole = map(json.loads, checked.stdout.splitlines())
    assert checked.returncode == 1
    assert "hidden-word" not in checked.stdout + checked.stderr
    assert (good["codec"], good["size"], round(good["fps"]), round(good["keyframe_s"])) == ("h264", [640, 360], 12, 2)
    assert (good["picture"], good["problems"], good["advice"]) == ("good", [], [])
    assert "keyframes are 5 s apart, so every frame must be decoded" in rare["advice"][0]
    assert "intra-refresh" in refreshing["advice"][0]
    assert (frozen["picture"], dark["picture"], "refused" in off["problems"][0]) == ("frozen", "too_dark", True)
    assert whole["backend"] == "openvino-int8"
    assert whole["problems"] == ["off loopback, [console] needs a username and a password"]
    assert not node.state.exists()

    checked = run("monitor", "check", f"{server}/good")
    assert (checked.returncode, "640x360" in checked.stdout, "No problems." in checked.stdout) == (0, True, True)
