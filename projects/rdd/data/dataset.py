"""A labelled dataset, read for a list of classes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rdd.classes import RDD_CLASSES, canonical_name, class_key
from rdd.data.split import choose_validation
from rdd.detections import Detections
from rdd.errors import UserError
from rdd.io.images import read_header
from rdd.io.voc import read_voc


@dataclass(frozen=True, slots=True)
class LabelledImage:
    path: Path
    folder: str
    truth: Detections
    split: str | None

    @property
    def country(self) -> str:
        return "China" if self.folder.startswith("China_") else self.folder


@dataclass(frozen=True)
class Dataset:
    root: Path
    classes: tuple[str, ...]
    has_own_split: bool
    labelled: list[LabelledImage]
    skipped_labels: Counter[str]

    def images(self, split: str = "all") -> list[LabelledImage]:
        return [image for image in self.labelled if split in ("all", image.split)]

    def summary(self) -> str:
        boxes = Counter(name for image in self.labelled for name in image.truth.names)
        sizes = f"{len(self.images('train'))} train, {len(self.images('val'))} val"
        return f"{self.root}: {sizes}; boxes {dict(boxes)}; left out {dict(self.skipped_labels)}"

    def require_trainable(self) -> None:
        if not any(len(image.truth) for image in self.images("train")):
            raise UserError(f"{self.root}: no usable box of {', '.join(self.classes)}: run `rdd data check` on it.")


def load_dataset(
    root: str | Path,
    classes: Sequence[str] = RDD_CLASSES,
    *,
    aliases: Mapping[str, str] | None = None,
    val_fraction: float = 0.3,
    seed: int = 0,
    train_only_folders: Sequence[str] = (),
) -> Dataset:
    root, classes = Path(root), tuple(classes)
    files = sorted(root.glob("*/train/annotations/xmls/*.xml"))
    if not files:
        raise UserError(f"{root}: no data here: run `rdd data download` or `rdd data sample {root}`, or pass --data.")
    listed = {stem: file.stem for file in root.glob("splits/*.txt") for stem in file.read_text().split()}
    chosen = choose_validation([(file.parents[3].name, file.stem) for file in files], val_fraction, seed)
    index = {class_key(name, aliases): label for label, name in enumerate(classes)}
    labelled, skipped = [], Counter[str]()
    for file, is_val in zip(files, chosen, strict=True):
        path, folder = file.parents[2] / "images" / f"{file.stem}.jpg", file.parents[3].name
        header, labels = read_header(path), read_voc(file)
        boxes = np.array(labels.boxes).reshape(-1, 4).clip(0, (header.width, header.height) * 2)
        ids = np.array([index.get(class_key(name, aliases), -1) for name in labels.names], np.int64)
        skipped.update(canonical_name(name) for name, label in zip(labels.names, ids, strict=True) if label < 0)
        truth = Detections(boxes, ids, None, classes, str(path), header.width, header.height)
        split = "val" if is_val and folder not in train_only_folders else "train"
        usable = (ids >= 0) & (boxes[:, 2:] > boxes[:, :2]).all(axis=1)
        labelled.append(LabelledImage(path, folder, truth[usable], listed.get(file.stem) if listed else split))
    return Dataset(root, classes, bool(listed), labelled, skipped)
