import pytest
from PIL import ImageOps

from augment import fingerprints
from augment.dedupe import dedupe
from augment.fingerprints import fingerprint, neighbours
from augment.job import Job
from augment.labels import read_split
from monitor.pictures import find_pictures, open_picture
from tests.augment.samples import dataset, save, scene

COPIES = {
    "small.png": lambda picture: ImageOps.scale(picture, 0.5),
    "mirrored.png": ImageOps.mirror,
    "flipped.png": ImageOps.flip,
    "recompressed.jpg": lambda picture: picture,
    "everything.jpg": lambda picture: ImageOps.mirror(picture.resize((120, 120))),
}


def test_copies_are_listed_against_the_labelled_original_which_is_kept(tmp_path, out):
    folder = dataset(tmp_path / "in", range(20))
    for name, change in COPIES.items():
        save(folder / "images" / name, change(scene(7)), quality=25)
    kept, duplicates = dedupe([folder], Job(2), out)
    assert {(copy.picture.name, copy.of.name) for copy in duplicates} == {(name, "7.png") for name in COPIES}
    assert [len(picture.rows) for picture in read_split(out, "")] == [2] * kept == [2] * 20


def test_a_picture_reached_twice_is_not_its_own_copy(tmp_path):
    folder = dataset(tmp_path, range(3))
    assert dedupe([folder, folder / "images"], Job(1)) == (3, [])


@pytest.mark.parametrize("cells", [1, 70, 10**6])
def test_pairs_are_found_across_blocks(monkeypatch, cells):
    monkeypatch.setattr(fingerprints, "_BLOCK_CELLS", cells)
    prints = [fingerprint(scene(number % 12)) for number in range(20)]
    assert [(first, *others) for first, others, _ in neighbours(prints, 90)] == [(n, n + 12) for n in range(8)]


def test_real_seas_match_their_own_copies_and_not_each_other(data, tmp_path):
    seas = find_pictures(data / "augment/seas")
    for sea in seas:
        save(tmp_path / f"{sea.stem}.jpg", ImageOps.mirror(ImageOps.scale(open_picture(sea), 0.5)), quality=50)
    _, duplicates = dedupe([data / "augment/seas", tmp_path], Job(2))
    assert sorted((copy.picture.stem, copy.of.stem) for copy in duplicates) == [(sea.stem, sea.stem) for sea in seas]
