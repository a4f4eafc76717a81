import numpy as np
import pytest
from PIL import Image

from data_builders import snapshot
from rdd.data.dataset import load_dataset
from rdd.data.sample import write_sample
from rdd.errors import UserError


@pytest.mark.parametrize("size", [64, 256])
def test_the_boxes_hold_exactly_the_damage(tmp_path, size):
    dataset = load_dataset(write_sample(tmp_path, images=8, size=size))
    assert min(dataset.box_counts.values()) >= 2 and dataset.findings.problems == []
    assert [image.folder for image in dataset.images()] == ["Synthetic"] * 8
    for image in dataset.images():
        dark = np.asarray(Image.open(image.path).convert("L")) < 70
        assert 1 <= len(image.truth) <= 3
        for x1, y1, x2, y2 in image.truth.boxes.astype(int):
            inside = dark[y1:y2, x1:x2]
            assert all(edge.any() for edge in (inside[:2], inside[-2:], inside[:, :2], inside[:, -2:]))
            inside[:] = False
        assert not dark.any()


def test_the_seed_decides_and_nothing_is_overwritten(tmp_path):
    first, again, other = (
        snapshot(write_sample(tmp_path / name, 2, 64, seed)) for name, seed in zip("abc", (0, 0, 1), strict=True)
    )
    assert first == again != other
    with pytest.raises(UserError, match="already exists"):
        write_sample(tmp_path / "a", 2, 64, seed=1)
    assert snapshot(tmp_path / "a") == first
