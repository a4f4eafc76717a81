"""Reading a labelled dataset in any supported layout, for a list of classes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from rdd.classes import RDD_CLASSES
from rdd.data import official
from rdd.data.boxes import sound_boxes
from rdd.data.class_map import ClassMap, classes_among
from rdd.data.contents import SPLITS, Dataset, LabelledImage, Splits
from rdd.data.files.tree import Directory, File, is_ignored, is_structural, shared_start, split_named, walk
from rdd.data.findings import GROUPED, Findings, Kind
from rdd.data.layouts import describe_layouts, pair_images
from rdd.data.layouts.pairing import Layout, Pair
from rdd.data.layouts.yolo_names import YAML_SUFFIXES
from rdd.data.remembered import remembered
from rdd.data.splits.own import OwnSplit
from rdd.data.splits.rule import choose_validation, groups_of, near_copy_links, split_name
from rdd.detections import Detections
from rdd.errors import UserError
from rdd.io.images import UnreadableImage, read_header
from rdd.machine import collector_paused


def load_dataset(
    root: str | Path,
    classes: Sequence[str] | None = RDD_CLASSES,
    *,
    aliases: Mapping[str, str] | None = None,
    val_fraction: float = 0.3,
    seed: int = 0,
    train_only_folders: Sequence[str] = (),
    near_copies: bool = True,
    allow_empty: bool = False,
) -> Dataset:
    """Reads the labels and image headers under `root`; `classes=None` takes every class that is there.

    `val_fraction`, `seed` and `train_only_folders` make the split where the data has none of its own; with
    `near_copies` it keeps images that look alike on one side. With `allow_empty`, a dataset in which every file is
    broken comes back with its findings.
    """
    root = _dataset_folder(Path(root))
    options = (classes, dict(aliases or {}), val_fraction, seed, tuple(train_only_folders), near_copies, allow_empty)
    with collector_paused():
        directories = list(walk(root))
        return remembered(root, directories, options, lambda: _read(root, directories, *options))


def _read(
    root: Path,
    directories: list[Directory],
    classes: Sequence[str] | None,
    aliases: Mapping[str, str],
    val_fraction: float,
    seed: int,
    train_only_folders: Sequence[str],
    near_copies: bool,
    allow_empty: bool,
) -> Dataset:
    findings = Findings()
    pairing = pair_images(root, directories, findings)
    pairs = pairing.pairs
    if not pairs and not findings.problems:
        raise _no_data(root, directories)
    if classes is None:
        names = pairing.yolo_names.declared.union(*(pair.labels.names for pair in pairs))
        if any(official.folder_in_name(pair.image.stem) for pair in pairs):
            names.update(RDD_CLASSES)  # so that the class numbers are the same for every part of RDD2022
        classes = classes_among(names, aliases)
    class_map = ClassMap(classes, aliases)
    folders = _folder_names(root, pairs)

    own = OwnSplit(directories, pairing, findings)
    undecided = {
        pair.image: folder for pair, folder in zip(pairs, folders, strict=True) if pair.image not in own.splits
    }
    splits = own.splits | _by_rule(undecided, val_fraction, seed, train_only_folders, near_copies, findings)
    rule = [f"{val_fraction:.0%} of each folder for validation, seed {seed}"] if undecided else []
    splits_of_lost = {image.path: own.splits[image] for image in pairing.lost if image in own.splits}

    labelled = []
    for pair, folder in zip(pairs, folders, strict=True):
        path = pair.image.path
        if (truth := _read_truth(path, pair, folder, class_map, findings)) is not None:
            sides = tuple(split for split in SPLITS if split in splits[pair.image])
            if sides[:2] == ("train", "val"):
                findings.report(path, Kind.LEAK, "it is listed for both train and val: remove it from one")
            mask = pairing.masks[pair.image].path if pair.image in pairing.masks else None
            labelled.append(LabelledImage(path, folder, truth, sides, mask, pair.layout != Layout.MASKS))
        else:
            splits_of_lost[path] = splits[pair.image]
    for (name, broader), count in class_map.broadened.items():
        findings.notes[f"labels called {name!r}, read as {broader}"] = count
    if not labelled and not allow_empty:
        raise UserError(f"{root} has no usable labelled image. {findings.problems[0]}.")
    formats = describe_layouts(pairing)
    source = "; elsewhere ".join([*own.sources, *rule])
    return Dataset(
        root,
        class_map.classes,
        labelled,
        class_map.skipped,
        findings,
        bool(own.sources),
        source,
        formats,
        splits_of_lost,
    )


def _by_rule(
    folders: Mapping[File, str],
    val_fraction: float,
    seed: int,
    train_only_folders: Sequence[str],
    near_copies: bool,
    findings: Findings,
) -> dict[File, Splits]:
    names = [(folder, split_name(image.stem)) for image, folder in folders.items()]
    links = near_copy_links([image.path for image in folders]) if near_copies else []
    if copies := len({first for first, _ in links}):
        findings.notes[GROUPED] = copies
    train_only = {
        name
        for group in (groups_of(names, links) if train_only_folders else ())
        if any(folder in train_only_folders for folder, _ in group)
        for name in group
    }
    chosen = choose_validation(names, val_fraction, seed, links)
    return {
        image: ("val",) if is_val and name not in train_only else ("train",)
        for image, name, is_val in zip(folders, names, chosen, strict=True)
    }


def _dataset_folder(root: Path) -> Path:
    root = root.expanduser()
    if root.is_dir():
        return root
    if not root.exists():
        raise _no_data(root, [])
    if root.suffix.lower() in YAML_SUFFIXES:
        return root.parent
    raise UserError(f"{root} is a file: give the folder that holds the images and labels (unpack an archive first).")


def _no_data(root: Path, directories: list[Directory]) -> UserError:
    if images := sum(len(directory.images) for directory in directories):
        above = root.resolve().parts[-2:]
        if all(each.split == "test" or "test" in map(split_named, above) for each in directories if each.images):
            return UserError(
                f"{root} has only {images:,} test images without labels, as RDD2022 publishes them: run `rdd predict` "
                "on these. To train or score, give the folder that holds `train`, or fetch it with `rdd data "
                "download`."
            )
        return UserError(
            f"{root} has {images:,} images but no labels ({', '.join(Layout)}): give the folder that "
            "holds both, or export the labels in one of these formats."
        )
    return UserError(
        f"There is no data in {root}: fetch RDD2022 with `rdd data download`, make a synthetic sample with "
        "`rdd data sample DIR`, or name your dataset's folder with --data."
    )


def _folder_names(root: Path, pairs: list[Pair]) -> list[str]:
    """Each image's folder name: an RDD2022 folder if its path or name shows one, else the distinct part of its path."""
    paths = {
        directory: [part for part in directory.parts if not is_structural(part)]
        for directory in {pair.image.directory for pair in pairs}
    }
    first = next(iter(paths.values()), [])
    shared = min((shared_start(first, parts) for parts in paths.values()), default=0)
    above = [part for part in root.resolve().parts[1:] if not split_named(part) and not is_ignored(part)]
    whole = ["dataset", *above, *first[:shared]][-1]
    by_path = {each: next((part for part in parts if part in official.FOLDERS), None) for each, parts in paths.items()}
    own = {each: "/".join(parts[shared:]) or whole for each, parts in paths.items()}
    images = (pair.image for pair in pairs)
    return [by_path[each.directory] or official.folder_in_name(each.stem) or own[each.directory] for each in images]


def _read_truth(path: Path, pair: Pair, folder: str, class_map: ClassMap, findings: Findings) -> Detections | None:
    try:
        header = read_header(path)
    except UnreadableImage as error:
        findings.report_unreadable(path, error)
        return None
    boxes, labels = [], []
    in_official_layout = folder in official.FOLDERS and pair.source.directory.parts[-1:] == ("xmls",)
    is_official = in_official_layout or official.folder_in_name(pair.image.stem) is not None
    for name, box in sound_boxes(pair, header, is_official, findings):
        if (label := class_map.label(name)) is not None:
            boxes.append(box)
            labels.append(label)
    corners, indexes = np.array(boxes, np.float64).reshape(-1, 4), np.array(labels, np.int64)
    return Detections(corners, indexes, None, class_map.classes, str(path), header.width, header.height)
