"""Writing a split down as splits/train.txt and splits/val.txt."""

from collections import Counter

from rdd.data.contents import Dataset, LabelledImage
from rdd.data.files.tree import stem_key
from rdd.data.layouts.documents import MAX_DATASET_LABEL_BYTES, read_text
from rdd.data.splits.own import SPLITS_FOLDER
from rdd.data.splits.rule import choose_validation, groups_of, near_copy_links, split_name
from rdd.errors import UserError
from rdd.io.atomic import new_folder, write_text


def write_split(
    dataset: Dataset,
    val_fraction: float = 0.3,
    seed: int = 0,
    run_length: int = 1,
    extend: bool = False,
    near_copies: bool = True,
) -> Counter[str]:
    """Returns how many images each list gained. `extend` adds the unlisted images to lists that exist."""
    folder = dataset.root / SPLITS_FOLDER
    has_lists = (folder / "train.txt").exists() or (folder / "val.txt").exists()
    if has_lists and not extend:
        raise UserError(f"{folder} exists, and nothing is overwritten: add new images with --extend, or move it away.")
    if dataset.has_own_split and not has_lists:
        raise UserError(f"{dataset.root} is already split ({dataset.split_source}): use it as it is.")

    lines = _new_lines(dataset, val_fraction, seed, run_length, near_copies, only_unlisted=has_lists)
    if has_lists:
        for split, added in lines.items():
            path = folder / f"{split}.txt"
            if added:
                listed = read_text(path, MAX_DATASET_LABEL_BYTES).splitlines() if path.exists() else []
                write_text(path, "".join(f"{line}\n" for line in listed + added))
    else:
        with new_folder(folder) as partial:
            for split, added in lines.items():
                if added or split != "test":
                    write_text(partial / f"{split}.txt", "".join(f"{line}\n" for line in added))
    return Counter({split: len(added) for split, added in lines.items()})


def _new_lines(
    dataset: Dataset, val_fraction: float, seed: int, run_length: int, near_copies: bool, only_unlisted: bool
) -> dict[str, list[str]]:
    stems = Counter(stem_key(image.path.stem) for image in dataset.labelled)

    def line(image: LabelledImage) -> str:
        is_unique = stems[stem_key(image.path.stem)] == 1
        return image.path.stem if is_unique else image.path.relative_to(dataset.root).as_posix()

    images = [image for image in dataset.labelled if "test" not in image.splits]
    groups = [(image.folder, split_name(image.path.stem, run_length)) for image in images]
    links = near_copy_links([image.path for image in images]) if near_copies else []
    # A new frame joins the side on which its run, or a near copy of it, already is.
    sides = {group: image.splits[0] for group, image in zip(groups, images, strict=True) if image.splits}
    listed = {}
    for names in groups_of(groups, links):
        side = next((sides[name] for name in names if name in sides), None)
        for name in names:  # in frame order, so that new frames of a cut clip join the side of its last frame
            listed[name] = side = sides.get(name, side)
    chosen = choose_validation(groups, val_fraction, seed, links)
    lines = {"train": [], "val": [], "test": [] if only_unlisted else [line(each) for each in dataset.images("test")]}
    for image, group, is_val in zip(images, groups, chosen, strict=True):
        by_rule = "val" if is_val else "train"
        if not only_unlisted:
            lines[by_rule].append(line(image))
        elif not image.splits:
            lines[listed[group] or by_rule].append(line(image))
    return lines
