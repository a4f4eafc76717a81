import cv2
import numpy as np
import pytest
from mmengine.registry import DATASETS, DefaultScope

from data_builders import build, voc, voc_object
from rdd.errors import UserError
from rdd.plugin.loader import stack_samples
from rdd.plugin.sampler import EpochSampler
from training_helpers import shipped_config

COLOURS = np.array([[114, 114, 114], [0, 200, 0], [0, 0, 200]], np.uint8)  # the rest is the padding's grey
PLAIN = {"hsv_gains": (0, 0, 0), "blur_prob": 0, "compress_prob": 0, "low_light_prob": 0, "spoil_prob": 0}


@pytest.fixture
def painted(tmp_path):
    """Each picture shows its own mask."""
    (tmp_path / "masks").mkdir()
    for index in range(8):
        mask = np.zeros((160, 200), np.uint8)
        mask[40 + 5 * index :], mask[100:150, 20 : 60 + 10 * index] = 1, 2
        label = voc(voc_object("D20", (20, 100, 60 + 10 * index, 150)), size=(200, 160))
        build(tmp_path / "images", {f"{index}.xml": label})
        cv2.imwrite(str(tmp_path / f"images/{index}.png"), COLOURS[mask])
        cv2.imwrite(str(tmp_path / f"masks/{index}.png"), mask[::2, ::2])
    return tmp_path


def batch_from(data, extra=None, **options):
    cfg = shipped_config("rdd_yolo_mobile", data_root=str(data), img_size=192, val_fraction=0, **PLAIN | options)
    settings = dict(cfg.train_dataloader.dataset, masks=True)
    settings["pipeline"][-1:-1] = [extra] if extra else []
    with DefaultScope.overwrite_default_scope("mmyolo"):
        dataset = DATASETS.build(settings)
    batch = stack_samples([dataset[index] for index in EpochSampler(dataset, seed=0)])
    return batch["inputs"].permute(0, 2, 3, 1).numpy(), batch["data_samples"]["surface_masks"].numpy()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"mosaic_prob": 0, "wide_prob": 1},
        {"crop_side": 120},
        {"shear": 10, "perspective": 0.001},
        {"paste_prob": 1},
        {"mixup_prob": 1},
        {"extra": dict(type="mmdet.RandomFlip", prob=1.0, direction="vertical")},
    ],
    ids=str,
)
@pytest.mark.slow
def test_a_mask_stays_on_its_pixels(painted, options):
    pixels, masks = batch_from(painted, **options)
    shown = np.abs(pixels[..., None, :] - COLOURS.astype(int)).sum(-1).argmin(-1)
    for value in range(3):
        assert (shown[masks == value] == value).mean() > 0.93


def test_a_spoilt_view_is_no_road(painted):
    _, clear = batch_from(painted, mosaic_prob=0, flip_prob=0)
    _, spoilt = batch_from(painted, mosaic_prob=0, flip_prob=0, spoil_prob=1)
    assert ((spoilt == clear) | (spoilt == 0)).all()
    assert 0 < np.count_nonzero(spoilt) < 0.7 * np.count_nonzero(clear)


def test_a_transform_that_leaves_the_mask_behind_is_refused_if_there_are_masks(painted):
    with pytest.raises(UserError, match="does not transform the masks"):
        batch_from(painted, Moving())
    for path in (painted / "masks").iterdir():
        path.unlink()
    assert (batch_from(painted, Moving(), mosaic_prob=0)[1] == 255).all()


class Moving:
    def __call__(self, sample):
        return sample | {"img": np.roll(sample["img"], 1, 0), "gt_bboxes": sample["gt_bboxes"] + 1}
