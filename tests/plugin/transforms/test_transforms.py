import shutil

import numpy as np
import pytest
from mmengine.registry import DATASETS, DefaultScope

from rdd.io.images import resampled, write_image
from rdd.plugin.sampler import EpochSampler
from rdd.plugin.transforms.boxes import update
from rdd.plugin.transforms.colour import JitterColour
from rdd.plugin.transforms.loading import LoadRoadImage
from rdd.plugin.transforms.mosaic import RoadMosaic
from rdd.plugin.transforms.warp import MirrorImage, ShearAndPerspective
from training_helpers import REAL_DATA, needs_real_data, shipped_config


def painted(rng, width, height, **state):
    """Black, with one box that is white exactly where it is labelled."""
    x1, y1 = rng.integers(0, width // 2), rng.integers(0, height // 2)
    box = np.array([x1, y1, x1 + rng.integers(width // 4, width // 2), y1 + rng.integers(height // 4, height // 2)])
    pixels = np.zeros((height, width, 3), np.uint8)
    pixels[box[1] : box[3], box[0] : box[2]] = 255
    return update(state, pixels, box[None], np.array([1]))


def assert_boxes_are_white(sample, margin=2):
    white = sample["img"][..., 0] > 200
    for x1, y1, x2, y2 in sample["gt_bboxes"].round().astype(int):
        assert white[y1 + margin : max(0, y2 - margin), x1 + margin : max(0, x2 - margin)].all()


def white_extent(pixels):
    rows, columns = np.nonzero(pixels[..., 0] > 150)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


@pytest.mark.parametrize(
    "transform",
    [
        RoadMosaic(128, prob=0, scale=0.2, translate=0.05),
        MirrorImage(1),
        ShearAndPerspective(shear=3, perspective=0.001),
    ],
    ids=lambda transform: type(transform).__name__,
)
def test_a_box_stays_the_extent_of_its_pixels(transform):
    np.random.seed(0)
    rng = np.random.default_rng(0)
    for _ in range(40):
        sample = transform(painted(rng, *rng.integers(80, 160, 2)))
        np.testing.assert_allclose(sample["gt_bboxes"][0], white_extent(sample["img"]), atol=1.5)


@pytest.mark.parametrize("paste_prob", [0, 1])
def test_boxes_follow_their_pixels_through_mosaic_and_paste_in(paste_prob):
    np.random.seed(0)
    rng, mosaic = np.random.default_rng(0), RoadMosaic(128, paste_prob=paste_prob)
    white = labelled = 0
    for _ in range(60):
        sample = mosaic(painted(rng, *rng.integers(80, 300, 2)))
        assert sample["img"].shape == (128, 128, 3)
        assert_boxes_are_white(sample)
        inside = np.zeros((128, 128), bool)
        for x1, y1, x2, y2 in sample["gt_bboxes"].round().astype(int):
            inside[y1:y2, x1:x2] = True
        is_white = sample["img"][..., 0] > 200
        white, labelled = white + is_white.sum(), labelled + (is_white & inside).sum()
    assert labelled / white > 0.97  # the rest are slivers at the border


def test_paste_in_and_mixup_add_labelled_damage():
    def run(**options):
        np.random.seed(0)
        rng, mosaic = np.random.default_rng(0), RoadMosaic(128, **options)
        return [mosaic(painted(rng, 128, 128)) for _ in range(40)]

    def count(samples):
        return sum(len(sample["gt_bboxes"]) for sample in samples)

    blended = run(mixup_prob=1)
    assert count(run(paste_prob=1)) > count(run()) + 15
    assert count(blended) > 1.6 * count(run())
    for sample in blended:
        for x1, y1, x2, y2 in sample["gt_bboxes"].round().astype(int):
            assert (sample["img"][y1 + 2 : max(0, y2 - 2), x1 + 2 : max(0, x2 - 2)] > 70).all()


def test_a_two_pixel_line_in_a_large_image_survives_at_every_offset(tmp_path):
    pixels = np.zeros((400, 4040, 3), np.uint8)
    columns = 100 + 201 * np.arange(19)
    pixels[:, columns] = pixels[:, columns + 1] = 255
    write_image(tmp_path / "wide.png", pixels)
    instances = [{"bbox": [x, 0, x + 2, 400], "bbox_label": 0} for x in columns]
    sample = LoadRoadImage(640)(
        {"img_path": tmp_path / "wide.png", "width": 4040, "height": 400, "instances": instances}
    )
    sample = MirrorImage(1)(RoadMosaic(640, prob=0, scale=0, translate=0)(sample))
    assert len(sample["gt_bboxes"]) == 19
    for x1, _, x2, _ in sample["gt_bboxes"]:
        assert sample["img"][320, int(x1) : int(x2) + 1, 0].sum() > 70  # of 255 * 2 * 640 / 4040


def test_the_last_epochs_show_single_images_and_the_first_small_ones():
    np.random.seed(0)
    rng, mosaic = np.random.default_rng(0), RoadMosaic(128, scale=0, warm_sizes=[(0.5, 0.5)])
    samples = {
        epoch: [mosaic(painted(rng, 128, 128, epoch=epoch, max_epochs=30)) for _ in range(20)] for epoch in (14, 19, 20)
    }
    assert [samples[epoch][0]["img"].shape[0] for epoch in samples] == [64, 128, 128]
    assert [max(len(sample["gt_bboxes"]) for sample in samples[epoch]) > 1 for epoch in samples] == [True, True, False]


def test_padding_is_grey():
    sample = RoadMosaic(128, prob=0, scale=0, translate=0)(painted(np.random.default_rng(0), 128, 32))
    assert sample["img"][0, 0].tolist() == [114] * 3


def test_colour_jitter_is_mmyolos():
    from mmyolo.datasets.transforms import YOLOv5HSVRandomAug

    pixels = np.random.default_rng(0).integers(256, size=(16, 16, 3), dtype=np.uint8)
    results = []
    for transform in (JitterColour(), YOLOv5HSVRandomAug()):
        np.random.seed(1)
        results.append(transform({"img": pixels.copy()})["img"])
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize("cached", [False, True])
def test_a_large_image_is_cropped_to_its_lower_left_with_its_boxes(tmp_path, cached):
    pixels = np.zeros((500, 900, 3), np.uint8)
    pixels[300:420, 320:600] = 255
    write_image(tmp_path / "large.jpg", pixels)
    instances = [{"bbox": box, "bbox_label": 0} for box in ([320, 300, 600, 420], [700, 10, 800, 60])]
    load = LoadRoadImage(100, crop_side=400, cache_dir=tmp_path / "cache" if cached else None)
    for _ in range(2):
        sample = load({"img_path": tmp_path / "large.jpg", "width": 900, "height": 500, "instances": instances})
        np.testing.assert_allclose(sample["gt_bboxes"], [[80, 50, 100, 80]])
        assert white_extent(sample["img"]) == [80, 50, 100, 80]
    assert len(list(tmp_path.glob("cache/*.npy"))) == cached


def build(cfg, name):
    with DefaultScope.overwrite_default_scope("mmyolo"):
        return DATASETS.build(cfg[f"{name}_dataloader"].dataset)


@pytest.mark.slow
def test_a_draw_gives_the_same_sample_again(synthetic_data):
    cfg = shipped_config("yolov7_ca", data_root=str(synthetic_data), img_size=64)
    first, second = build(cfg, "train"), build(cfg, "train")
    for draw in EpochSampler(first, seed=3):
        assert first[draw]["inputs"].equal(second[draw]["inputs"])


@pytest.mark.slow
def test_a_set_beside_the_data_joins_training_only(tmp_path, synthetic_data):
    from rdd.data.sample import write_sample

    shutil.copytree(synthetic_data, tmp_path / "roads")
    cfg = shipped_config("yolov7", data_root=str(tmp_path / "roads"))
    alone = build(cfg, "train"), build(cfg, "val")
    assert "training without that set" in alone[0].report
    write_sample(tmp_path / "pothole", images=5, size=96)
    assert (len(build(cfg, "train")), len(build(cfg, "val"))) == (len(alone[0]) + 5, len(alone[1]))


@needs_real_data
@pytest.mark.slow
def test_the_second_papers_recipe_on_real_folders(tmp_path):
    (tmp_path / "RDD2022").mkdir()
    for folder in ("RDD2022/China_Drone", "RDD2022/Czech"):
        (tmp_path / folder).symlink_to(REAL_DATA / folder)
    (tmp_path / "pothole").symlink_to(REAL_DATA / "pothole")
    cfg = shipped_config("yolov7_ca", data_root=str(tmp_path / "RDD2022"))
    train, val = (
        [dataset.get_data_info(i) for i in range(len(dataset))] for dataset in (build(cfg, "train"), build(cfg, "val"))
    )
    assert len(train) + len(val) == (750 - 150) + (650 - 90) + 210
    assert {sample["country"] for sample in val} == {"Czech"}
    assert len(val) == pytest.approx(56, abs=6)
    potholes = [
        box["bbox_label"]
        for sample in train
        if "pothole" in sample["img_path"][len(str(tmp_path)) :]
        for box in sample["instances"]
    ]
    assert potholes == [3] * 545


@pytest.mark.parametrize("side", [25, 49, 67, 101, 170])
def test_shrinking_for_a_mosaic_steps_over_no_thin_crack(side):
    for column in range(20, 60):
        pixels = np.zeros((201, 201, 3), np.uint8)
        pixels[:, column] = 255
        profile = resampled(pixels, side, side)[side // 2, :, 0]
        assert profile.max() > 0
        assert abs((profile.argmax() + 0.5) - (column + 0.5) * side / 201) <= 1
