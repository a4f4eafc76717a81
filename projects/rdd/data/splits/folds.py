"""Splits a dataset into k folds, or by country. Test images and unlisted images are not used."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from rdd.data.contents import Dataset, LabelledImage, Splits
from rdd.data.splits.near_copies import find_near_copies
from rdd.data.splits.rule import Name, groups_of, lot, near_copy_links, split_name
from rdd.errors import UserError, did_you_mean


def with_fold(dataset: Dataset, fold: Sequence[int], seed: int = 0, train_only_folders: Sequence[str] = ()) -> Dataset:
    """The dataset with one fold as its validation part: `(2, 5)` is the second of five. Near copies share a fold."""
    match fold:
        case [int(number), int(count)] if 1 <= number <= count and count > 1:
            pass
        case _:
            raise UserError(f"fold is {fold!r}: write (2, 5) for the second of five folds.")
    images = _in_use(dataset)
    names = [(image.folder, split_name(image.path.stem)) for image in images]
    groups = groups_of(names, find_near_copies([image.path for image in images]).tolist())
    groups = [group for group in groups if not any(folder in train_only_folders for folder, _ in group)]
    if len(groups) < count:
        raise UserError(
            f"{dataset.root} has too few images for {count} folds ({len(groups)}, counting near copies as one): "
            "use fewer folds, or add images."
        )
    chosen = _deal(groups, count, seed)[number - 1]
    sides = [("val",) if name in chosen else ("train",) for name in names]
    return _divided(dataset, images, sides, f"fold {number} of {count}, seed {seed}")


def _deal(groups: list[list[Name]], count: int, seed: int) -> list[set[Name]]:
    """Assigns groups to folds, largest first, each to the fold with the fewest images of its folder."""
    folds: list[set[Name]] = [set() for _ in range(count)]
    of_folder: list[Counter[str]] = [Counter() for _ in range(count)]
    for group in sorted(groups, key=lambda group: (-len(group), lot(group[0][1], seed), group[0])):
        folder = group[0][0]
        _, _, place = min((of_folder[place][folder], len(folds[place]), place) for place in range(count))
        folds[place].update(group)
        of_folder[place].update(folder for folder, _ in group)
    return folds


def countries_of(dataset: Dataset, train_only_folders: Sequence[str] = ()) -> list[str]:
    """The countries that have at least one box to score."""
    images = (image for image in _in_use(dataset) if image.folder not in train_only_folders)
    return sorted({image.country for image in images if len(image.truth)})


def with_country(dataset: Dataset, country: str, train_only_folders: Sequence[str] = ()) -> Dataset:
    """The dataset with that country as its validation part. Its images and their near copies do not train."""
    if country not in (known := countries_of(dataset, train_only_folders)):
        raise UserError(
            f"val_country is {country!r}, but {dataset.root} has boxes to score from {', '.join(known)}: name one."
            + did_you_mean(str(country), known)
        )
    images = _in_use(dataset)
    held = {index for index, image in enumerate(images) if image.country == country}
    links = near_copy_links([image.path for image in images])
    unseen = held.union(*(pair for pair in links if held.intersection(pair)))
    sides: list[Splits] = [() if index in unseen else ("train",) for index in range(len(images))]
    for index in held:
        if images[index].folder not in train_only_folders:
            sides[index] = ("val",)
    return _divided(dataset, images, sides, f"{country} for validation")


def _in_use(dataset: Dataset) -> list[LabelledImage]:
    return [image for image in dataset.labelled if {"train", "val"}.intersection(image.splits)]


def _divided(dataset: Dataset, images: list[LabelledImage], sides: Sequence[Splits], source: str) -> Dataset:
    new = {image.path: splits for image, splits in zip(images, sides, strict=True)}
    labelled = [replace(image, splits=new.get(image.path, image.splits)) for image in dataset.labelled]
    return replace(dataset, labelled=labelled, has_own_split=False, split_source=source, splits_of_lost={})
