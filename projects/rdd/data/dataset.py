"""A labelled dataset in any supported layout, read for a list of classes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rdd.classes import DESCRIPTIONS, RDD_CLASSES, canonical_name
from rdd.data import official
from rdd.data.boxes import sound_boxes
from rdd.data.class_map import ClassMap, classes_among
from rdd.data.findings import LOST_BOXES, LOST_IMAGES, Findings, Kind
from rdd.data.own_split import OwnSplit, Splits
from rdd.data.pairing import UNLABELLED, Pair, Pairing
from rdd.data.split import choose_validation, split_name
from rdd.data.summary import counted, summarise
from rdd.data.tree import Directory, is_ignored, is_structural, shared_start, split_named, walk
from rdd.detections import Detections
from rdd.errors import UserError, did_you_mean
from rdd.io.images import UnreadableImage, read_header
from rdd.io.yolo import YAML_SUFFIXES

SPLITS = ("train", "val", "test", "all")
_FORMATS = {".xml": "Pascal VOC", ".json": "COCO", ".txt": "YOLO"}


@dataclass(frozen=True, slots=True)
class LabelledImage:
    """`truth` is in pixels of the upright picture. `splits` is empty for an image that the dataset's lists omit."""

    path: Path
    folder: str
    truth: Detections
    splits: Splits

    @property
    def country(self) -> str:
        return official.country_of(self.folder)


@dataclass(frozen=True)
class Dataset:
    root: Path
    classes: tuple[str, ...]
    labelled: list[LabelledImage]
    skipped_labels: Counter[str]  # sound boxes of classes that were not asked for
    findings: Findings
    has_own_split: bool
    split_source: str
    formats: str

    def images(self, split: str = "all") -> list[LabelledImage]:
        """In order of path. `all` includes test images and those in neither list."""
        if split not in SPLITS:
            raise UserError(f"There is no split {split!r}: choose from {', '.join(SPLITS)}.")
        return [image for image in self.labelled if split == "all" or split in image.splits]

    @property
    def box_counts(self) -> dict[str, int]:
        counts = Counter(name for image in self.labelled for name in image.truth.names)
        return {name: counts[name] for name in self.classes}

    @property
    def unknown_labels(self) -> Counter[str]:
        return Counter({name: count for name, count in self.skipped_labels.items() if name not in DESCRIPTIONS})

    def summary(self, with_problems: bool = True) -> str:
        return summarise(self, with_problems)

    def require_trainable(self) -> None:
        """Raises UserError where training would learn nothing, or from a small part of what the user labelled."""
        counts = self.box_counts
        self._require_mostly_sound(sum(counts.values()))
        self._require_names(counts)
        if not any(len(image.truth) for image in self.images("train")):
            others = f" (left out: {counted(self.skipped_labels)})" if self.skipped_labels else ""
            raise UserError(
                f"{self.root} has no usable box of {', '.join(self.classes)} in its {len(self.images('train'))} "
                f"training images{others}: check `classes` and the split with `rdd data check {self.root}`."
            )

    def _require_mostly_sound(self, used_boxes: int) -> None:
        remedy = f"Mend what `rdd data check {self.root}` lists."
        lost_images, lost_boxes = self.findings.of_kind(*LOST_IMAGES), self.findings.of_kind(*LOST_BOXES)
        if len(lost_images) > len(self.labelled):
            share = f"{len(lost_images):,} of {len(lost_images) + len(self.labelled):,}"
            raise UserError(f"Most labelled images ({share}) cannot be used, such as {lost_images[0]}. {remedy}")
        # One broken COCO file takes many images with it.
        broken = [each for each in self.findings.of_kind(Kind.UNREADABLE_LABELS) if each.file.suffix == ".json"]
        if broken and (self.findings.notes[UNLABELLED] or self.findings.of_kind(Kind.UNMATCHED_IMAGE)):
            raise UserError(f"{broken[0]}.")
        total = used_boxes + self.skipped_labels.total() + len(lost_boxes)
        unknown = self.unknown_labels.total()
        if len(lost_boxes) > unknown and 2 * (len(lost_boxes) + unknown) > total:
            raise UserError(f"{len(lost_boxes):,} of {total:,} labels are broken, such as {lost_boxes[0]}. {remedy}")

    def _require_names(self, counts: dict[str, int]) -> None:
        for name, count in counts.items():
            if not count and canonical_name(name) not in DESCRIPTIONS:
                raise UserError(
                    f"The class {name!r} is neither known nor in {self.root}, whose other labels are "
                    f"{counted(self.skipped_labels) or 'none'}: correct `classes`, or add an alias."
                    + did_you_mean(name, [*self.skipped_labels, *DESCRIPTIONS, *DESCRIPTIONS.values()])
                )
        unknown, broken = self.unknown_labels, len(self.findings.of_kind(*LOST_BOXES))
        if 2 * (unknown.total() + broken) > sum(counts.values()) + self.skipped_labels.total() + broken:
            example = unknown.most_common(1)[0][0]
            what = "numbers in place of names" if example.isdigit() else "unknown names"
            raise UserError(
                f"Most labels in {self.root} have {what} ({counted(unknown)}): say what they are in the config, "
                f"as `classes` of your own or with aliases such as {{{example!r}: 'D00'}}."
            )


def load_dataset(
    root: str | Path,
    classes: Sequence[str] | None = RDD_CLASSES,
    *,
    aliases: Mapping[str, str] | None = None,
    val_fraction: float = 0.3,
    seed: int = 0,
    train_only_folders: Sequence[str] = (),
    allow_empty: bool = False,
) -> Dataset:
    """Reads the labels and image headers under `root`; `classes=None` takes every class that is there.

    `val_fraction`, `seed` and `train_only_folders` make the split where the data has none of its own. With
    `allow_empty`, a dataset in which every file is broken comes back with its findings.
    """
    root, findings = _dataset_folder(Path(root)), Findings()
    directories = list(walk(root))
    pairing = Pairing(root, directories, findings)
    pairs = pairing.pairs
    if not pairs and not findings.problems:
        raise _no_data(root, directories)
    if classes is None:
        classes = classes_among((name for pair in pairs for name in pair.labels.names), aliases)
    class_map = ClassMap(classes, aliases)
    folders = _folder_names(root, pairs)

    own = OwnSplit(directories, pairing, findings)
    undecided = [
        (pair.image, folder) for pair, folder in zip(pairs, folders, strict=True) if pair.image not in own.splits
    ]
    chosen = choose_validation([(folder, split_name(image.stem)) for image, folder in undecided], val_fraction, seed)
    splits = own.splits | {
        image: ("val",) if is_val and folder not in train_only_folders else ("train",)
        for (image, folder), is_val in zip(undecided, chosen, strict=True)
    }
    rule = [f"{val_fraction:.0%} of each folder for validation, seed {seed}"] if undecided else []

    labelled = []
    for pair, folder in zip(pairs, folders, strict=True):
        path = pair.image.path
        if (truth := _read_truth(path, pair, folder, class_map, findings)) is not None:
            sides = tuple(split for split in SPLITS if split in splits[pair.image])
            if sides[:2] == ("train", "val"):
                findings.report(path, Kind.LEAK, "it is listed for both: remove it from one")
            labelled.append(LabelledImage(path, folder, truth, sides))
    if not labelled and not allow_empty:
        raise UserError(f"{root} has no usable labelled image. {findings.problems[0]}.")
    formats = _describe_formats(pairing)
    source = "; elsewhere ".join([*own.sources, *rule])
    return Dataset(root, class_map.classes, labelled, class_map.skipped, findings, bool(own.sources), source, formats)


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
        return UserError(
            f"{root} has {images:,} images but no labels in Pascal VOC, YOLO or COCO format: give the folder that "
            "holds both, or export the labels in one of these formats."
        )
    return UserError(
        f"There is no data in {root}: fetch RDD2022 with `rdd data download`, make a synthetic sample with "
        "`rdd data sample DIR`, or name your dataset's folder with --data."
    )


def _folder_names(root: Path, pairs: list[Pair]) -> list[str]:
    """An official folder, known by its path or by the file name; else the part of the path that sets an image apart."""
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


def _describe_formats(pairing: Pairing) -> str:
    suffixes = {pair.source.suffix for pair in pairing.pairs}
    formats = " and ".join(name for suffix, name in _FORMATS.items() if suffix in suffixes)
    return formats + (f", class names from {pairing.yolo_names.files[0]}" if pairing.yolo_names.files else "")
