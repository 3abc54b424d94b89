import json
import os
import re
from functools import partial

import pytest

from augment.blending.settings import Settings, Span, knobs, option
from tests.augment.samples import contents, run_blend, save, scene


@pytest.fixture
def command(run):
    return partial(run, "augment")


def test_from_sources_to_a_checked_dataset(command, inputs, tmp_path):
    save(inputs.seas[0] / "broken.jpg", "not a picture")
    folders = "--ships", inputs.ships[0], "--seas", inputs.seas[0]
    chosen = "--size=160", "--rotation=10:50", "--blur=1", "--x=5", "--white-balance"
    done = command("blend", *folders, "--out=blends", "--count=8", "--seed=3", *chosen, cwd=tmp_path)
    assert done.stdout == "blends: 8 pictures made; 1 skipped\n"
    assert "broken.jpg: not a picture" in done.stderr
    run_blend(inputs, tmp_path / "same", 8, 3, rotation=Span(10, 50), blur=Span(1, 1), x=5, white_balance=True)
    assert contents(tmp_path / "blends") == contents(tmp_path / "same")

    assert "8 pictures imported" in command("import", "blends", "--out=imported", cwd=tmp_path).stdout
    copies = command("dedupe", "blends", "imported", "--similarity=100", "--json", cwd=tmp_path).stdout
    assert [json.loads(line)["similarity"] for line in copies.splitlines()] == [100] * 8
    command("split", "imported", "--out=data", "--shares", 50, 50, 0, "--similarity=100", cwd=tmp_path, check=True)
    assert re.search(r"train +val +all.*\n pictures +\d +\d +8", command("report", "data", cwd=tmp_path).stdout)


@pytest.mark.parametrize(
    ("argument", "complaint"),
    [
        ("--blur=25", "--blur 25: must be within 0 to 20"),
        ("--contrast=1,5", "--contrast 1,5: expected a number"),
        ("--seas=nowhere", "nowhere: no such folder"),
        ("--x=900", "outside this background"),
    ],
)
def test_bad_input_gets_one_line_and_no_output(command, inputs, out, argument, complaint):
    done = command("blend", "--ships", inputs.ships[0], "--seas", inputs.seas[0], "--out", out, "--count=1", argument)
    assert done.returncode == 1
    assert re.fullmatch(f"error: .*{complaint}.*\n", done.stderr)
    assert not out.exists()


def test_without_a_model_the_user_learns_which_file_goes_where(command, inputs, out, tmp_path):
    photos = save(tmp_path / "photos/ship.jpg", scene(0)).parent
    home = os.environ | {"U2NET_HOME": str(tmp_path / "rembg")}
    done = command("blend", "--ships", photos, "--seas", inputs.seas[0], "--out", out, "--count=1", env=home)
    assert re.fullmatch(rf"error: .*--download-model, or save \S+ as {tmp_path}/rembg/\S*u2net.onnx\n", done.stderr)


def test_a_name_that_is_not_utf_8_is_still_listed(command, tmp_path):
    for name in (b"a.png", b"caf\xe9.png"):
        save(tmp_path / os.fsdecode(name), scene(0))
    assert "is 100% like" in command("dedupe", tmp_path, env=os.environ | {"PYTHONIOENCODING": "utf-8:strict"}).stdout


def test_the_manual_gives_every_setting_with_its_default_and_range(pytestconfig):
    manual = (pytestconfig.rootpath / "docs/augment.md").read_text()
    for name, knob in knobs():
        default = getattr(Settings, name)
        shown = (
            ""
            if default is None
            else "off"
            if default is False
            else f"{default:{'' if isinstance(default, Span) else 'g'}}"
        )
        limits = "" if default is False else f"{knob.low:g} to {knob.high:g}"
        assert " ".join(f"| `{option(name)}` | {shown} | {limits} |".split()) in manual
