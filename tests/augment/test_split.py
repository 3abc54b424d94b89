import json
from collections import defaultdict

import pytest
from PIL import ImageOps

from augment.blending.sources import Inputs
from augment.folders import SPLITS
from augment.job import Job
from augment.labels import read_split
from augment.split import split
from monitor.errors import ShipfireError
from tests.augment.samples import LABELS, contents, dataset, run_blend, save, scene, sea


def test_the_default_is_70_20_10_of_each_kind_and_follows_the_seed(tmp_path):
    folders = [dataset(tmp_path / "fires", range(20)), dataset(tmp_path / "calm", range(20, 50), labels="")]
    for name, seed in (("first", 0), ("again", 0), ("other", 1)):
        assert split(folders, tmp_path / name, Job(2), seed=seed) == {"train": 35, "val": 10, "test": 5}
    assert [sum(len(p.rows) > 0 for p in read_split(tmp_path / "first", name)) for name in SPLITS] == [14, 4, 2]
    assert contents(tmp_path / "first") == contents(tmp_path / "again") != contents(tmp_path / "other")
    assert "val: images/val\n" in (tmp_path / "first/data.yaml").read_text()


@pytest.mark.parametrize("seed", range(3))
def test_copies_and_blends_of_one_source_never_straddle_splits(tmp_path, out, seed):
    for number in range(8):
        ship = ImageOps.expand(scene(number).convert("RGBA"), 10)
        save(tmp_path / f"ships/{number}.png", ship)
        save(tmp_path / f"ships/{number}.txt", LABELS if number < 4 else "")
        save(tmp_path / f"copies/{number}.mirrored.png", ImageOps.mirror(ship))
    save(tmp_path / "seas/sea.png", sea())
    run_blend(Inputs([tmp_path / "ships"], [tmp_path / "seas"]), tmp_path / "blends", 30)
    split([tmp_path / name for name in ("ships", "copies", "blends")], out, Job(2), seed=seed)

    records = map(json.loads, (out / "records.jsonl").read_text().splitlines())
    ship_of = {out / record["picture"]: record["parameters"]["ship"] for record in records}
    splits_of = defaultdict(set)
    for path in out.glob("images/*/*"):
        splits_of[ship_of.get(path, path.name)[0]].add(path.parent.name)
    assert [len(splits) for splits in splits_of.values()] == [1] * 8
    assert set.union(*splits_of.values()) == set(SPLITS)


def test_shares_that_cannot_be_met_are_reported(inputs, tmp_path, out, caplog):
    run_blend(inputs, tmp_path / "blends", 10, burning=1)
    assert split([tmp_path / "blends"], out, Job(1)) == {"train": 10, "val": 0, "test": 0}
    assert "shares could not be met" in caplog.text


@pytest.mark.parametrize(("line", "complaint"), [('{"v": 2}', "format version 2"), ('{"v": 1, "pic', "damaged")])
def test_unreadable_records_stop_a_split(tmp_path, out, line, complaint):
    save(dataset(tmp_path / "in", range(3)) / "records.jsonl", line)
    with pytest.raises(ShipfireError, match=rf"records\.jsonl:1: {complaint}"):
        split([tmp_path / "in"], out, Job(1))
