"""A class that only an added set has."""

import pytest
from mmengine.registry import DATASETS

import rdd
from rdd.data.dataset import load_dataset
from rdd.data.sample import write_sample
from training_helpers import child_config, shipped_config

CLASSES = ("D00", "D10", "D20", "D40", "cover")


def covers(folder):
    root = write_sample(folder / "covers", images=20, size=96, seed=5)
    for path in root.rglob("*.xml"):
        path.write_text(path.read_text().replace("D40", "cover"))
    return {"classes": CLASSES, "added_sets": (str(root),), "labelled_classes": {"covers": ("cover",)}}


def test_each_side_is_unlabelled_for_the_others_classes(tmp_path, synthetic_data):
    cfg = shipped_config("rdd_yolo_v8n", data_root=str(synthetic_data), **covers(tmp_path))
    for split, own in (("train", 16), ("val", 7)):
        dataset = DATASETS.build(cfg[f"{split}_dataloader"].dataset)
        images = [dataset.get_data_info(index)["instances"] for index in range(len(dataset))]
        ignored = [{each["bbox_label"] for each in image if each["ignore_flag"]} for image in images]
        assert ignored == [{4}] * own + [{0, 1, 2, 3}] * len(load_dataset(tmp_path / "covers").images(split))


@pytest.mark.slow
def test_it_is_learnt_and_scored_beside_a_teacher_that_lacks_it(tmp_path, tiny_config, learnt_run):
    config = child_config(
        tmp_path, tiny_config, "\n".join(f"{key} = {value!r}" for key, value in covers(tmp_path).items())
    )
    report = rdd.train(config, teacher=learnt_run, epochs=1, work_dir=tmp_path / "run", device="cpu").report
    assert report.overall.images == 7 + 6 and report.per_class["cover"].boxes > 0
    # The added set's potholes are called covers, and finding them as potholes is no mistake.
    assert report.per_class["D40"].precision == 1
