from pathlib import Path

import pytest

from monitor.config import load_config
from monitor.errors import ShipfireError
from monitor.live.setup import camera_specs

CAMERA = '[cameras.deck]\nurl = "rtsp://127.0.0.1:1/s"\n'


def cameras(folder, text, encoding="utf-8"):
    path = folder / "shipfire.toml"
    path.write_bytes(text.encode(encoding))
    return camera_specs(load_config(path), folder, [])


def test_the_example_config_loads_and_states_the_defaults():
    example, defaults = load_config(Path(__file__).parents[2] / "configs/shipfire.toml"), load_config(None)
    assert (example.alerts, example.metrics) == (defaults.alerts, defaults.metrics)
    assert example.cameras


def test_everything_listens_on_loopback_by_default():
    config = load_config(None)
    assert (config.alerts.publish, config.alerts.control, config.metrics.listen) == (
        "tcp://127.0.0.1:5556",
        "tcp://127.0.0.1:5557",
        "127.0.0.1:9556",
    )


def test_systemd_names_the_state_folder(monkeypatch):
    monkeypatch.setenv("STATE_DIRECTORY", "/var/lib/shipfire")
    assert load_config(None).state_dir == Path("/var/lib/shipfire")


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    assert cameras(tmp_path, CAMERA.replace("\n", "\r\n").replace("rtsp", "RTSP"), "utf-8-sig") == cameras(
        tmp_path, CAMERA
    )


def test_a_password_file_is_found_beside_the_config(tmp_path):
    (tmp_path / "secret").write_bytes(b"p@ss word\r\n")
    [spec] = cameras(tmp_path, CAMERA + 'username = "viewer"\npassword_file = "secret"')
    assert spec.source.address == "rtsp://viewer:p%40ss%20word@127.0.0.1:1/s"
    assert "ss%20word" not in repr(spec)


def test_an_unplugged_device_does_not_stop_the_other_cameras(tmp_path):
    specs = cameras(tmp_path, CAMERA + '[cameras.usb]\nurl = "/dev/video77"')
    assert [spec.source.scheme for spec in specs] == ["rtsp", "device"]


def test_a_password_may_be_a_systemd_credential(tmp_path, monkeypatch):
    (tmp_path / "credentials").mkdir()
    (tmp_path / "credentials/deck").write_text("secret\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path / "credentials"))
    [spec] = cameras(tmp_path, CAMERA + 'username = "viewer"\npassword_file = "credential:deck"')
    assert spec.source.address == "rtsp://viewer:secret@127.0.0.1:1/s"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "no cameras"),
        ("[camera.deck]", "unknown key 'camera'; the nearest known key is 'cameras'"),
        (CAMERA + 'pasword = "canary"', "cameras.deck: unknown key 'pasword'; the nearest known key is 'password'"),
        (CAMERA + "password = canary", "not valid TOML.*line 3"),
        (CAMERA + 'password = ["canary"]', "cameras.deck.password: Input should be a valid string"),
        (CAMERA + 'password_file = "absent"', "absent: No such file"),
        (CAMERA + "watch_fps = 0.1", "watch_fps: Input should be greater than or equal to 0.5"),
        ("[cameras.deck]", "cameras.deck.url: Field required"),
        ('[cameras."a/b"]\nurl = "x"', "a name is up to"),
        ('[cameras.".."]\nurl = "x"', "a name is up to"),
        ('[cameras."@node"]\nurl = "x"', "a name is up to"),
        ('[cameras."a\\n"]\nurl = "x"', "a name is up to"),
        ('[cameras.deck]\nurl = "ftp://u:canary@127.0.0.1/"', "ftp:// is not supported"),
        ('[cameras.deck]\nurl = "rtsp://u:canary@127.0.0.1:99999/"', "port must be"),
        ('[cameras.deck]\nurl = "rtsp://u:canary/1@127.0.0.1/"', "host is unclear"),
        ('[cameras.deck]\nurl = "rtsp:/u:canary@127.0.0.1/"', "No such file"),
        ('[cameras.deck]\nurl = "127.0.0.1/video.cgi?user=u&pwd=canary"', "No such file"),
        ('[cameras.deck]\nurl = "rtsp:/127.0.0.1/user=u_password=canary"', "No such file"),
        ('[cameras.deck]\nurl = "shipfire.toml"', "no video stream"),
        ('[alerts]\ncontrol = "tcp://0.0.0.0:5557"', "control needs key_file"),
        ('[alerts]\ncontrol = "tcp://[::]:5557"', "control needs key_file"),
        ('[alerts]\ncontrol = "tcp://eth0:5557"', "control needs key_file"),
        ("[alerts]\nencrypt_publish = true", "need key_file"),
        ('[alerts]\nkey_file = "k"\nclients.bridge = "short"', "alerts.clients.bridge: expected the 40 characters"),
        ("[evidence]\nkeep_days = 0", "evidence.keep_days"),
        ('[alerts]\npublish = "5556"', "expected tcp://host:port"),
        ("version = 2", "version"),
        ("a = " + "[" * 100_000, "nested too deeply"),
        ("#" * (2 << 20), "larger than 1 MiB"),
    ],
    ids=lambda value: value[-40:],
)
def test_a_bad_config_gets_one_line_with_the_cause_and_no_password(tmp_path, text, complaint):
    with pytest.raises(ShipfireError, match=complaint) as raised:
        cameras(tmp_path, text)
    assert "\n" not in str(raised.value)
    assert "canary" not in str(raised.value)
