import pytest

from data_builders import build, official, snapshot, stems, voc
from rdd.data.dataset import load_dataset
from rdd.data.splits import lists
from rdd.data.splits.rule import choose_validation, split_name
from rdd.errors import UserError


def write_split(root, **options):
    return lists.write_split(load_dataset(root, classes=None), **options)


def validation(count, seed=0):
    images = [("Czech", f"Czech_{index:06d}") for index in range(count)]
    return {index for index, chosen in enumerate(choose_validation(images, 0.3, seed)) if chosen}


@pytest.mark.parametrize("count", [2, 3, 10, 33, 100, 650, 3000])
def test_the_share_is_close_at_any_size(count):
    for seed in range(4):
        chosen = len(validation(count, seed))
        assert 0 < chosen < count and abs(chosen - 0.3 * count) <= 0.02 * count + 0.5


def test_the_split_is_the_same_everywhere():
    # Where the three lowest of the first ten bytes of `printf 0/Czech_00000 | sha256sum` are.
    assert validation(10) == {1, 3, 9}
    assert validation(100, seed=1) != validation(100)


def test_added_images_move_no_others_in_a_large_folder_and_few_in_a_small_one():
    largest = validation(3000)
    assert all(validation(count) == largest & set(range(count)) for count in (101, 157, 655, 2003))
    assert all(len(validation(count) ^ (validation(count + 1) - {count})) <= 2 for count in range(2, 120))


def test_folders_do_not_affect_each_other():
    czech = [("Czech", str(index)) for index in range(20)]
    assert choose_validation([*czech, ("Japan", "1"), ("Japan", "x")], 0.3, 0)[:20] == choose_validation(czech, 0.3, 0)


def test_roboflow_copies_of_a_photo_share_a_side():
    assert split_name(f"img-5_jpg.rf.{'8e' * 16}") == split_name(f"img-5_jpg.rf.{'03' * 16}") != split_name("img-6_jpg")


def frames(root, numbers, folder="drive"):
    return build(root, official(folder, {f"frame_{number:03d}": voc() for number in numbers}))


def test_the_lists_say_what_the_rule_said_even_for_namesakes(tmp_path):
    frames(frames(tmp_path, range(10)), range(4, 20), folder="walk")
    before = [image.splits for image in load_dataset(tmp_path).images()]
    assert write_split(tmp_path) == {"train": 18, "val": 8, "test": 0}
    dataset = load_dataset(tmp_path, seed=5)
    assert dataset.has_own_split and dataset.findings.problems == []
    assert [image.splits for image in dataset.images()] == before


def test_runs_stay_together_also_when_extended(tmp_path):
    write_split(frames(tmp_path, range(0, 40, 2)), run_length=4, seed=3)
    first = (tmp_path / "splits/val.txt").read_text()
    assert write_split(frames(tmp_path, range(1, 44, 2)), run_length=4, extend=True).total() == 22
    assert (tmp_path / "splits/val.txt").read_text().startswith(first)
    dataset = load_dataset(tmp_path)
    train, val = ({int(stem[-3:]) // 4 for stem in stems(dataset, split)} for split in ("train", "val"))
    assert not train & val and len(train | val) == 11 and len(val) in (3, 4)


@pytest.mark.parametrize(
    "own", [{"splits/val.txt": "frame_000"}, {"drive/valid/a.jpg": None, "drive/valid/a.xml": voc()}]
)
def test_an_existing_split_is_never_replaced(tmp_path, own):
    before = snapshot(build(frames(tmp_path, range(3)), own))
    with pytest.raises(UserError, match=r"nothing is overwritten|already split"):
        write_split(tmp_path)
    assert snapshot(tmp_path) == before
