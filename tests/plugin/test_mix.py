from collections import Counter

import pytest
import torch

from rdd.data.sample import write_sample
from rdd.errors import UserError
from rdd.plugin.dataset import RDD2022Dataset
from rdd.plugin.loader import stack_samples
from rdd.plugin.sampler import EpochSampler
from training_helpers import shipped_config


class Weighted(list):
    def get_data_info(self, index):
        return {"repeats": self[index]}


def test_each_image_is_drawn_as_often_as_it_says():
    repeats, total = [3, 1, 0, 0.25, 1.5, 0.25], Counter()
    sampler = EpochSampler(Weighted(repeats), seed=0)
    for epoch in range(400):
        sampler.set_epoch(epoch)
        drawn = list(sampler)
        assert len(drawn) == len(sampler) == len({index.seed for index in drawn}) == 6
        assert all(abs(drawn.count(index) - count) < 1 for index, count in enumerate(repeats))
        total.update(drawn)
    assert [total[index] / 400 for index in range(6)] == pytest.approx(repeats, abs=0.07)


def test_processes_share_an_epoch_and_a_resume_skips_its_start(monkeypatch):
    whole = list(EpochSampler(Weighted([2] * 6), seed=1))
    for rank in range(2):
        monkeypatch.setattr("mmengine.dataset.sampler.get_dist_info", lambda rank=rank: (rank, 2))
        sampler = EpochSampler(Weighted([2] * 6), seed=1)
        assert list(sampler) == whole[rank::2]
        sampler.skip = 2
        assert list(sampler) == whole[rank::2][2:]


@pytest.fixture
def holes(tmp_path):
    return str(write_sample(tmp_path / "holes", images=3, size=64, seed=5))


def test_repeats_go_by_folder_added_set_and_emptiness(synthetic_data, holes):
    settings = {"repeats": {"Synthetic": 2, "holes": 5, "Japan": 9}, "empty_repeats": 0.1, "classes": ("D40",)}
    dataset = RDD2022Dataset(synthetic_data, added_sets=[holes], **settings)
    infos = [dataset.get_data_info(index) for index in range(len(dataset))]
    expected = [(5 if holes in info["img_path"] else 2) * (1 if info["instances"] else 0.1) for info in infos]
    assert [info["repeats"] for info in infos] == expected and {2, 0.2} <= set(expected)
    assert "lacks: Japan" in dataset.report
    assert ["holes", "3", "3", "0"] in [line.split()[:4] for line in dataset.report.splitlines()]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"repeats": {"synthetik": 2}}, "Did you mean Synthetic"),
        ({"empty_repeats": -1}, "from 0 up"),
        ({"labelled_classes": {"Synthetic": "D4O"}}, "D4O"),
    ],
)
def test_a_slip_is_refused(synthetic_data, settings, cause):
    with pytest.raises(UserError, match=cause):
        RDD2022Dataset(synthetic_data, **settings)


def test_an_unlabelled_class_reaches_the_batch_as_a_region(synthetic_data, holes):
    from mmengine.registry import DATASETS, DefaultScope

    still = {"mosaic_prob": 0, "affine_scale": 0, "translate": 0, "img_size": 64, "data_root": str(synthetic_data)}
    cfg = shipped_config("rdd_yolo_v8n", added_sets=[holes], labelled_classes={"holes": ("pothole", "D00")}, **still)
    with DefaultScope.overwrite_default_scope("mmyolo"):
        dataset = DATASETS.build(cfg.train_dataloader.dataset)
    labels = stack_samples([dataset[0], dataset[len(dataset) - 1]])["data_samples"]
    assert labels["padded"][labels["padded"][:, 1] < 0].tolist() == [[1, ~1, 0, 0, 64, 64], [1, ~2, 0, 0, 64, 64]]
    assert labels["bboxes_labels"][:, 1].min() >= 0 and len(labels["padded"]) == 32


def test_empty_images_of_other_folders_are_drawn_evenly(synthetic_data, holes):
    dataset = RDD2022Dataset(synthetic_data, classes=("D40",), added_sets=[holes], empty_repeats={"holes": 0})
    infos = map(dataset.get_data_info, range(len(dataset)))
    assert {info["repeats"] for info in infos if holes not in info["img_path"] and not info["instances"]} == {1}


def test_a_set_is_not_added_to_itself(holes):
    assert len(RDD2022Dataset(holes, sibling_sets=["holes"])) == len(RDD2022Dataset(holes)) == 2


def test_decoding_ahead_changes_no_sample(synthetic_data, monkeypatch):
    pipeline = shipped_config("rdd_yolo_v8n").train_dataloader.dataset.pipeline
    ahead, plain = (RDD2022Dataset(synthetic_data, pipeline=pipeline) for _ in range(2))
    indices = list(EpochSampler(plain, seed=0))[:6]
    indices.append(indices[0])
    monkeypatch.setattr(torch, "get_num_threads", lambda: 3)
    found, expected = stack_samples(ahead.__getitems__(indices)), stack_samples([plain[index] for index in indices])
    torch.testing.assert_close(found, expected, rtol=0, atol=0)
    assert not ahead._reading  # all that was read ahead has been used
