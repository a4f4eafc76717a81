from collections import Counter

import pytest

from data_builders import build, clips_by_side, film, official, stems, voc
from rdd.data.dataset import load_dataset
from rdd.data.splits.folds import countries_of, with_country, with_fold
from rdd.errors import UserError

SIZES = {"China_Drone": 4, "China_MotorBike": 6, "India": 9, "Japan": 3}


@pytest.fixture(scope="module")
def countries(tmp_path_factory):
    """Japan has no box."""
    files = {}
    for folder, count in SIZES.items():
        files |= official(folder, {f"{folder}_{n:06}": voc("") if folder == "Japan" else voc() for n in range(count)})
    return load_dataset(build(tmp_path_factory.mktemp("countries"), files))


def folders(dataset, split):
    return Counter(image.folder for image in dataset.images(split))


def test_each_image_validates_once_and_each_folder_is_shared_evenly(countries):
    folds = [with_fold(countries, (number, 3)) for number in (1, 2, 3)]
    assert sorted(stem for fold in folds for stem in stems(fold, "val")) == sorted(stems(countries, "all"))
    for fold in folds:
        assert sorted(stems(fold, "train") + stems(fold, "val")) == sorted(stems(countries, "all"))
        assert all(abs(folders(fold, "val")[name] - count / 3) < 1 for name, count in SIZES.items())
    assert stems(with_fold(countries, (1, 3), seed=1), "val") != stems(folds[0], "val")
    assert folders(with_fold(countries, (1, 3), train_only_folders=("India",)), "train")["India"] == 9


@pytest.mark.parametrize("start", ["drive_", "India_"])
def test_near_copies_share_a_fold(tmp_path, start):
    clip_of = film(tmp_path, 6, range(4), lambda clip, step: f"{start}{step * 6 + clip:06}")
    for number in (1, 2, 3):
        train, val = clips_by_side(with_fold(load_dataset(tmp_path), (number, 3)), clip_of)
        assert (len(train), len(val), train & val) == (4, 2, set())
    with pytest.raises(UserError, match="too few images for 7 folds"):
        with_fold(load_dataset(tmp_path), (1, 7))


def test_a_test_part_stays_out(tmp_path):
    film(tmp_path, 6, [0], lambda clip, step: f"{('train', 'val', 'test')[clip % 3]}/{clip}")
    fold = with_fold(load_dataset(tmp_path), (1, 2))
    assert sorted(stems(fold, "train") + stems(fold, "val")) == ["0", "1", "3", "4"]


def test_training_sees_nothing_of_the_country(countries):
    assert countries_of(countries) == ["China", "India"]
    held = with_country(countries, "China", train_only_folders=("China_Drone",))
    assert (folders(held, "val"), folders(held, "train")) == ({"China_MotorBike": 6}, {"India": 9, "Japan": 3})
    with pytest.raises(UserError, match="Did you mean India"):
        with_country(countries, "Indien")


def test_nor_a_near_copy_in_another_folder(tmp_path):
    clip_of = film(
        tmp_path, 3, [0, 1], lambda clip, step: f"{'north' if 2 * clip + step < 3 else 'south'}/{clip}{step}"
    )
    assert clips_by_side(with_country(load_dataset(tmp_path), "north"), clip_of) == [{2}, {0, 1}]


@pytest.mark.parametrize("fold", [2, (0, 3), (4, 3), (1, 1), "12"])
def test_a_fold_that_does_not_exist_is_refused(countries, fold):
    with pytest.raises(UserError, match="second of five"):
        with_fold(countries, fold)
