import pytest
from PIL import Image

from augment.labels import format_labels, row_from_corners
from monitor.simulate.deck import SIZE_WH, DeckScene
from monitor.simulate.plumes import Flame


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    root = tmp_path_factory.mktemp("dataset")
    for split, count in (("train", 12), ("val", 4)):
        for folder in ("images", "labels"):
            (root / folder / split).mkdir(parents=True)
        for seed in range(count):
            picture = DeckScene(seed).picture(seed)
            boxes = [Flame(seed).draw(picture, (30 * seed, 60, 30 * seed + 250, 340), seed)] if seed % 3 else []
            Image.fromarray(picture).save(root / "images" / split / f"{seed}.jpg")
            rows = [row_from_corners(0, box, SIZE_WH) for box in boxes]
            (root / "labels" / split / f"{seed}.txt").write_text(format_labels(rows))
    (root / "index.csv").write_text("split,id,note\nTrain,1,smoke-unlabelled\nval,2,smoke-unlabelled\n")
    return root
