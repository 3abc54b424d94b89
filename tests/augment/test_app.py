"""The app as a user meets it: the real command, in headless Chromium."""

import os
import re
import subprocess
import sys
import urllib.error
import urllib.request
import zipfile
from types import SimpleNamespace

import psutil
import pytest
from playwright.sync_api import expect

from augment.app.studio import Order, Studio
from augment.blending.remover import Remover
from augment.blending.settings import Settings, Span
from augment.blending.sources import Inputs
from augment.job import Job
from monitor.errors import ShipfireError
from tests.augment import samples


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    root = tmp_path_factory.mktemp("root")
    command = [sys.executable, "-m", "augment", "app", "--port=0", f"--root={root}"]
    # What the user's environment asks for must not switch these on.
    wishes = {"GRADIO_ANALYTICS_ENABLED": "True", "GRADIO_SERVER_NAME": "127.0.0.2"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | wishes) as process:
        try:
            yield SimpleNamespace(
                url=re.search(r"http://\S+", process.stdout.readline())[0], root=root, pid=process.pid
            )
        finally:
            process.terminate()


@pytest.fixture
def page(app, browser):
    page = browser.new_page(viewport={"width": 1500, "height": 1100})
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(app.url)
    yield page
    page.close()
    assert [url for url in requested if not url.startswith((app.url, "blob:", "data:"))] == []


def upload(page, box, *files):
    page.locator(f"#{box} input[type=file]").set_input_files(files)
    expect(page.locator(f"#{box} a[download]")).to_have_count(len(files))


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_upload_mark_preview_generate_and_download(app, page, tmp_path):
    ship = samples.save(tmp_path / "ship/my ship é.png", samples.ship())
    sea = samples.save(tmp_path / "seas/sea.png", samples.sea())
    upload(page, "ship", ship)
    upload(page, "seas", sea)
    press(page, "Preview")
    expect(page.get_by_text("either mark the ship's fire and smoke")).to_be_visible()

    marked, boxes = page.locator("#marked img"), page.get_by_role("textbox", name="Boxes")
    for x, y in ((0.2, 0.3), (0.4, 0.7)):
        size, before = marked.bounding_box(), marked.get_attribute("src")
        marked.click(position={"x": x * size["width"], "y": y * size["height"]})
        expect(marked).not_to_have_attribute("src", before)
    assert list(map(float, boxes.input_value().split())) == pytest.approx([0, 0.3, 0.5, 0.2, 0.4], abs=0.02)

    with page.expect_file_chooser() as chooser:
        press(page, "Load label file")
    chooser.value.set_files(samples.save(ship.with_suffix(".txt"), "\ufeff" + samples.LABELS))
    expect(boxes).to_have_value(re.compile("1 0.725"))
    page.get_by_label("number input for Target image x-axis").fill("40")
    expect(page.get_by_label("Set the target image x-axis")).to_be_checked()
    page.get_by_label("number input for Rotation angle, to").fill("30")
    page.get_by_label("number input for Number of images").fill("8")
    press(page, "Preview")
    expect(page.locator("#cutout img")).to_be_visible()
    expect(page.locator("#pictures img")).to_have_count(6)

    press(page, "Generate")
    expect(page.get_by_label("Result")).to_have_value(re.compile("blends: 8 pictures; 0 skipped"))
    with page.expect_download() as download:
        page.locator("#download").click()
    page.screenshot(path=tmp_path / "app.png", full_page=True)
    with zipfile.ZipFile(download.value.path()) as archive:
        archive.extractall(tmp_path / "downloaded")
    samples.run_blend(Inputs([ship.parent], [sea.parent]), tmp_path / "same", 8, size=640, x=40, rotation=Span(0, 30))
    assert samples.contents(tmp_path / "downloaded") == samples.contents(app.root / "blends")
    assert samples.contents(tmp_path / "downloaded") == samples.contents(tmp_path / "same")

    page.get_by_label("Output folder").fill("../<b>elsewhere</b>")
    press(page, "Generate")
    expect(page.get_by_text("not '../<b>elsewhere</b>'")).to_be_visible()
    broken = samples.save(tmp_path / "broken.jpg", "not a picture")
    page.locator("#seas input[type=file]").set_input_files(broken)
    expect(page.locator("#seas a[download]")).to_have_count(2)
    press(page, "Preview")
    expect(page.get_by_text("skipped seas/broken.jpg: not a picture")).to_be_visible()


def test_it_listens_on_loopback_under_its_own_name_with_analytics_off(app):
    sockets = psutil.Process(app.pid).net_connections()
    assert {socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"{app.url}/config") as answer:
        assert b'"analytics_enabled":false' in answer.read()
        assert answer.headers["content-security-policy"].startswith("default-src 'self'")
    with pytest.raises(urllib.error.HTTPError, match="400"):
        direct.open(urllib.request.Request(app.url, headers={"Host": "other.example"}))


@pytest.mark.parametrize("name", ["../away", "a/../../away", "{outside}", "link/away", "link", ".", "", "a\0b"])
def test_the_output_folder_cannot_leave_the_root(tmp_path, name):
    (root := tmp_path / "root").mkdir()
    (root / "link").symlink_to(tmp_path)
    with pytest.raises(ShipfireError, match="must be a folder inside"):
        Studio(root, tmp_path, Remover()).output_folder(name.format(outside=tmp_path / "away"))


def test_the_app_makes_at_most_1000_pictures(tmp_path):
    with pytest.raises(ShipfireError, match="1 to 1000 pictures"):
        Studio(tmp_path, tmp_path, Remover()).generate(Order(None, "", True, [], Settings(), 0), "a", 1001, Job(1))
