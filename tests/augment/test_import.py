import json

import numpy as np
import pytest
from PIL import Image

from augment.importing import import_dataset
from augment.job import Job
from augment.labels import read_split
from monitor.errors import ShipfireError
from tests.augment.samples import contents, save, scene

SIZE = (200, 100)
BOX = [0.25, 0.4, 0.3, 0.4]  # from 20, 20 to 80, 60


def labelme(*shapes, size=SIZE):
    listed = [{"label": label, "points": points, "shape_type": kind} for label, kind, points in shapes]
    return json.dumps({"shapes": listed, "imagePath": "..\\a.jpg", "imageWidth": size[0], "imageHeight": size[1]})


COCO = {
    "images": [{"id": 7, "file_name": "a.jpg", "width": 200, "height": 100}],
    "annotations": [{"image_id": 7, "category_id": 3, "bbox": [20, 20, 60, 40]}],
    "categories": [{"id": 3, "name": "smoke"}],
}
VOC = """<annotation><size><width>200</width><height>100</height></size><object><name>smoke</name>
<bndbox><xmin>20</xmin><ymin>20</ymin><xmax>80</xmax><ymax>60</ymax></bndbox></object></annotation>"""
RECTANGLE = ("smoke", "rectangle", [[80, 60], [20, 20]])


def imported(tmp_path, files, mapping=(), **options):
    save(tmp_path / "in/a.jpg", scene(0, SIZE))
    for name, content in files.items():
        save(tmp_path / "in" / name, content)
    import_dataset(tmp_path / "in", tmp_path / "out", mapping, job := Job(1), **options)
    return {picture.path.name: picture.rows for picture in read_split(tmp_path / "out", "")}, job.skipped


@pytest.mark.parametrize(
    ("files", "mapping"),
    [
        ({"a.txt": "0 0.25 0.4 0.3 0.4", "data.yaml": "names: [Smoke, Fire]"}, []),
        ({"a.txt": "1 0.25 0.4 0.3 0.4\n0 .5 .5 .1 .1", "classes.txt": "no\nfumée"}, ["Fumée=smoke", "no=ignore"]),
        ({"a.txt": "5 0.1 0.2 0.4 0.3 0.2 0.6"}, ["5=smoke"]),
        ({"a.json": labelme(RECTANGLE)}, []),
        ({"a.json": "\ufeff" + labelme(("smoke", "polygon", [[20, 20], [80, 30], [50, 60]]))}, []),
        ({"a.json": labelme(("smoke", "rectangle", [[40, 40], [160, 120]]), size=(400, 200))}, []),
        ({"annotations/all.json": json.dumps(COCO)}, []),
        ({"a.xml": VOC}, []),
    ],
    ids=["yolo", "darknet", "segments", "labelme", "polygon", "resized since", "coco", "voc"],
)
def test_every_format_gives_the_same_box(tmp_path, files, mapping):
    rows, skipped = imported(tmp_path, files, mapping)
    np.testing.assert_allclose(rows["a.jpg"], [[1, *BOX]], atol=1e-5)
    assert not skipped


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_drawn_on_a_sideways_picture_turn_with_it(tmp_path, out, orientation):
    stored, exif = Image.new("L", SIZE), Image.Exif()
    stored.paste(255, (20, 20, 80, 60))
    exif[0x0112] = orientation
    save(tmp_path / "in/a.png", stored, exif=exif)
    save(tmp_path / "in/a.json", labelme(RECTANGLE))
    import_dataset(tmp_path / "in", out, [], Job(1))
    (picture,) = read_split(out, "")
    x0, y0, x1, y1 = Image.open(picture.path).getbbox()
    expected = [1, (x0 + x1) / 200, (y0 + y1) / 400, (x1 - x0) / 100, (y1 - y0) / 200]
    np.testing.assert_allclose(picture.rows, [expected], atol=1e-5)


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"a.txt": "0 0.5 0.5 0.1 0.1"}, r"unknown classes '0' \(1 boxes\)"),
        ({"a.json": labelme(("flame", *RECTANGLE[1:]))}, "unknown classes 'flame'"),
        ({"all.json": '{"images": ['}, r"all\.json: not valid JSON"),
        ({"a.json": labelme(RECTANGLE, size=(100, 100))}, "no picture was usable"),
    ],
)
def test_doubtful_labels_are_never_guessed_and_leave_no_output(tmp_path, out, files, complaint):
    with pytest.raises(ShipfireError, match=complaint):
        imported(tmp_path, files)
    assert not out.exists()


@pytest.mark.parametrize(("keep", "names"), [(False, ["a.jpg"]), (True, ["a.jpg", "unseen.jpg"])])
def test_a_picture_nobody_labelled_is_free_of_fire_only_on_request(tmp_path, keep, names):
    files = {"a.json": labelme(RECTANGLE), "unseen.jpg": scene(1), "damaged.jpg": scene(2), "damaged.json": "{"}
    rows, skipped = imported(tmp_path, files, keep_unlabelled=keep)
    assert list(rows) == names
    assert len(skipped) == 3 - len(names)


def test_splits_are_kept_and_pictures_of_one_name_keep_their_own_labels(tmp_path, out):
    for number, folder in enumerate(("train", "valid")):
        save(tmp_path / f"in/{folder}/images/a.jpg", scene(number))
        save(tmp_path / f"in/{folder}/labels/a.txt", f"{number} 0.5 0.5 0.1 0.1")
    import_dataset(tmp_path / "in", out, ["0=fire", "1=smoke"], Job(1))
    assert [read_split(out, name)[0].rows[0, 0] for name in ("train", "val")] == [0, 1]
    before = contents(out)
    with pytest.raises(ShipfireError, match="already exists"):
        import_dataset(tmp_path / "in", out, ["0=smoke", "1=fire"], Job(1))
    assert contents(out) == before
