"""Pictures and labels as people really save them."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from augment.blending.sources import Inputs
from augment.dedupe import dedupe
from augment.folders import list_dataset
from augment.importing import import_dataset
from augment.job import Job
from augment.labels import read_labels, read_split
from augment.report import report
from augment.split import split
from monitor.errors import ShipfireError
from monitor.pictures import read_rgb
from tests.augment import samples
from tests.augment.samples import contents, run_blend, save

GREY = samples.scene(3).convert("L")
SIDEWAYS = Image.Exif()
SIDEWAYS[0x0112] = 6
FORMS = {
    "turned.jpg": (GREY.transpose(Image.Transpose.ROTATE_90), {"exif": SIDEWAYS, "quality": 95}),
    "grey.png": (GREY, {}),
    "palette.png": (GREY.convert("P"), {}),
    "cmyk.jpg": (GREY.convert("CMYK"), {"quality": 95}),
    "deep.png": (Image.fromarray(np.asarray(GREY).astype(np.uint16) * 257), {}),
    "deep.tif": (Image.fromarray(np.asarray(GREY).astype(np.uint16) * 257), {}),
    "lab.tif": (GREY.convert("RGB").convert("LAB"), {}),
    "alpha.png": (GREY.convert("RGBA"), {}),
    "grey alpha.png": (GREY.convert("LA"), {}),
    "Île de Ré [2].v1.BMP": (GREY.convert("RGB"), {}),
}


@pytest.mark.parametrize("name", FORMS)
def test_any_form_of_a_picture_gives_the_same_result(inputs, tmp_path, name):
    picture, options = FORMS[name]
    save(tmp_path / "clean/sea.png", GREY.convert("RGB"))
    save(tmp_path / "saved" / name, picture, **options)
    save(tmp_path / "saved/Thumbs.db", b"\xd0\xcf")
    save(tmp_path / "saved" / f"._{name}", b"\0\5")
    save(tmp_path / "saved" / f"{name}.json", '{"title": "from a photo tool"}')
    for form in ("clean", "saved"):
        job = run_blend(Inputs(inputs.ships, [tmp_path / form]), tmp_path / f"{form}-out", 1, horizon=0.5)
        assert not job.skipped
    clean, saved = (read_rgb(tmp_path / f"{form}-out/images/blend-0-000000.jpg") for form in ("clean", "saved"))
    assert np.abs(clean - saved.astype(int)).mean() < 2
    assert dedupe([tmp_path / "clean", tmp_path / "saved"], Job(1))[0] == 1
    import_dataset(tmp_path / "saved", tmp_path / "imported", [], Job(1), keep_unlabelled=True)
    with Image.open(read_split(tmp_path / "imported", "")[0].path) as imported:
        assert np.abs(np.asarray(imported.convert("L"), int) - GREY).mean() < 2


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + samples.LABELS,
        samples.LABELS.replace("\n", "\r\n"),
        "\n" + samples.LABELS.replace("\n", " \n\n"),
        samples.LABELS.replace(" ", "\t").strip(),
        samples.LABELS.replace("1 ", "1.0 "),
    ],
)
def test_any_form_of_a_label_file_gives_the_same_boxes(tmp_path, text):
    rows = read_labels(save(tmp_path / "a.txt", text))
    np.testing.assert_allclose(rows, [[0, 0.3, 0.5, 0.2, 0.4], [1, 0.725, 0.3, 0.35, 0.5]], atol=1e-6)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("0 0,5 0,5 0,1 0,1", "points for decimals"),
        ("0 0.5 0.5 0.1", "found 4 numbers"),
        ("2 0.5 0.5 0.1 0.1", "class 2"),
        ("0 320 240 50 50", "fractions"),
        ("0 nan 0.5 0.1 0.1", "found '0 nan"),
    ],
)
def test_a_bad_label_is_named_by_file_and_line(tmp_path, line, complaint):
    with pytest.raises(ShipfireError, match=rf"a\.txt:3: .*{complaint}"):
        read_labels(save(tmp_path / "a.txt", samples.LABELS + line))


@pytest.fixture(scope="module")
def spoiled(tmp_path_factory):
    folder = samples.dataset(tmp_path_factory.mktemp("spoiled"), range(3), labels="")
    save(folder / "images/cut short.png", (folder / "images/0.png").read_bytes()[:900])
    save(folder / "images/empty.jpg", b"")
    save(folder / "images/huge.png", Image.new("1", (10_000, 9_000)))
    return folder


@pytest.mark.parametrize(
    "tool",
    [
        lambda folder, out, job: import_dataset(folder, out, [], job),
        lambda folder, out, job: dedupe([folder], job, out),
        lambda folder, out, job: split([folder], out, job),
        lambda folder, out, job: report(folder, job, out),
        lambda folder, out, job: job.skipped.extend(run_blend(Inputs([], [folder]), out, ignite=1).skipped),
    ],
    ids=["import", "dedupe", "split", "report", "blend"],
)
def test_unusable_pictures_are_named_and_skipped_and_the_input_is_untouched(spoiled, out, tool):
    before = contents(spoiled)
    tool(spoiled, out, job := Job(2))
    assert [reason.split(": ")[0].rpartition("/")[2] for reason in job.skipped] == [
        "cut short.png",
        "empty.jpg",
        "huge.png",
    ]
    assert "80 megapixels" in job.skipped[2]
    assert contents(out)
    assert contents(spoiled) == before


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("data.yaml", "names: [smoke, fire]", "not 0 fire and 1 smoke"),
        ("0.json", '{"shapes": []}', "not YOLO's"),
        ("images/1.png", "", "no labels/ beside it"),
    ],
)
def test_labels_that_would_be_misread_or_missed_are_refused(tmp_path, name, text, complaint):
    save(tmp_path / "0.png", GREY)
    save(tmp_path / name, text)
    with pytest.raises(ShipfireError, match=complaint):
        list_dataset(tmp_path)


def test_the_trainers_reader_needs_none_of_the_extras():
    program = "import sys, augment.labels; print({'gradio', 'rembg', 'pydantic', 'typer'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
