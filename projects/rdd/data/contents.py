"""What a dataset holds once it has been read."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rich.cells import cell_len

from rdd.classes import DESCRIPTIONS, canonical_name
from rdd.data import official
from rdd.data.findings import LOST_BOXES, LOST_IMAGES, Findings, Kind, Problem
from rdd.detections import Detections
from rdd.errors import UserError, did_you_mean

SPLITS = ("train", "val", "test", "all")
Splits = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class LabelledImage:
    """`truth` is in pixels of the upright picture. `splits` is empty for an image that the dataset's lists omit."""

    path: Path
    folder: str
    truth: Detections
    splits: Splits
    mask: Path | None = None
    has_box_labels: bool = True  # False if the image has only a mask, so its damage is unknown

    @property
    def country(self) -> str:
        return official.country_of(self.folder)


@dataclass(frozen=True)
class Dataset:
    root: Path
    classes: tuple[str, ...]
    labelled: list[LabelledImage]
    skipped_labels: Counter[str]  # valid boxes of classes that were not asked for
    findings: Findings
    has_own_split: bool
    split_source: str
    formats: str
    splits_of_lost: Mapping[Path, Splits]  # the splits of the images that were left out, where known

    def images(self, split: str = "all", mask_only: bool = False) -> list[LabelledImage]:
        """A split's images, in order of path. `all` includes test images and those in neither list.

        Images that have only a mask are included only with `mask_only`, because their boxes are unknown.
        """
        if split not in SPLITS:
            raise UserError(f"There is no split {split!r}: choose from {', '.join(SPLITS)}.")
        wanted = (image for image in self.labelled if image.has_box_labels or mask_only)
        return [image for image in wanted if split == "all" or split in image.splits]

    def losses(self, split: str = "all") -> list[Problem]:
        """The problems through which the split loses, or may lose, an image or a box. Zero-size boxes do not count."""
        splits = {image.path: image.splits for image in self.labelled} | dict(self.splits_of_lost)
        return self.findings.lost_sets + [
            problem
            for problem in self.findings.of_kind(*LOST_IMAGES, Kind.UNREADABLE_BOX, Kind.INVERTED, Kind.OUTSIDE)
            if (problem.image or problem.kind != Kind.UNREADABLE_LABELS)
            and (split == "all" or problem.image not in splits or split in splits[problem.image])
        ]

    @property
    def box_counts(self) -> dict[str, int]:
        counts = Counter(name for image in self.labelled for name in image.truth.names)
        return {name: counts[name] for name in self.classes}

    @property
    def unknown_labels(self) -> Counter[str]:
        return Counter({name: count for name, count in self.skipped_labels.items() if name not in DESCRIPTIONS})

    @cached_property
    def table(self) -> list[str]:
        """Lines that count each folder's images and boxes."""
        return _table(self)

    def summary(self, with_problems: bool = True) -> str:
        return _summarise(self, with_problems)

    def require_trainable(self, masks: bool = False, elsewhere: Collection[str] = ()) -> None:
        """Raises UserError if training would learn nothing, or would use only a small part of the labels.

        `elsewhere` names the classes whose boxes come from other datasets.
        """
        counts = self.box_counts
        self._require_mostly_sound(sum(counts.values()))
        self._require_names({name: count for name, count in counts.items() if name not in elsewhere})
        if not any(len(image.truth) or (masks and image.mask) for image in self.images("train", masks)):
            if any(image.mask for image in self.labelled) and not self.images():
                raise UserError(
                    f"{self.root} has only masks, but this model has no surface head: "
                    "add boxes, or use rdd_yolo_mobile (see docs/reference/surface.md)."
                )
            others = f" (left out: {counted(self.skipped_labels)})" if self.skipped_labels else ""
            raise UserError(
                f"{self.root} has no usable box of {', '.join(self.classes)} in its {len(self.images('train'))} "
                f"training images{others}: check `classes` and the split with `rdd data check {self.root}`."
            )

    def _require_mostly_sound(self, used_boxes: int) -> None:
        remedy = f"Fix what `rdd data check {self.root}` lists."
        lost_images, lost_boxes = self.findings.of_kind(*LOST_IMAGES), self.findings.of_kind(*LOST_BOXES)
        if len(lost_images) > len(self.labelled):
            share = f"{len(lost_images):,} of {len(lost_images) + len(self.labelled):,}"
            raise UserError(f"Most labelled images ({share}) cannot be used, such as {lost_images[0]}. {remedy}")
        if broken := self.findings.lost_sets:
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


def counted(counts: Counter[str], limit: int = 12) -> str:
    """`Repair 364, Block crack 1`: the commonest first."""
    more = f" and {len(counts) - limit} more names" if len(counts) > limit else ""
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common(limit)) + more


def _table(dataset: Dataset) -> list[str]:
    images: dict[str, Counter[str]] = defaultdict(Counter)
    boxes: dict[str, Counter[str]] = defaultdict(Counter)
    for image in dataset.labelled:
        images[image.folder].update(("images", *image.splits, *(() if len(image.truth) else ("no box",))))
        boxes[image.folder].update(image.truth.names)
    columns = ("images", "train", "val", "no box")
    counts = [
        (folder, [*(images[folder][column] for column in columns), *(boxes[folder][name] for name in dataset.classes)])
        for folder in sorted(images)
    ]
    if len(counts) > 1:
        counts.append(("total", [sum(column) for column in zip(*(row for _, row in counts), strict=True)]))
    rows = [["folder", *columns, *dataset.classes], *([name, *(f"{n:,}" for n in row)] for name, row in counts)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        lines.append("  ".join([row[0] + gaps[0], *map(str.__add__, gaps[1:], row[1:])]))
    return lines


def _summarise(dataset: Dataset, with_problems: bool) -> str:
    lines = [f"Data: {dataset.root} ({dataset.formats})", *dataset.table, f"Split: {dataset.split_source}"]
    if tests := len(dataset.images("test")):
        lines.append(f"{tests:,} labelled test images are held back")
    if unlisted := sum(not image.splits for image in dataset.labelled):
        lines.append(f"{unlisted:,} images are in neither list, and used for neither training nor validation")
    if masked := [image for image in dataset.labelled if image.mask]:
        alone = sum(not image.has_box_labels for image in masked)
        lines.append(f"{len(masked):,} images have a mask of the road; {alone:,} of them have no other labels")
    unknown = dataset.unknown_labels
    if known := dataset.skipped_labels - unknown:
        lines.append(f"Labels of other classes, left out: {counted(known)}")
    if unknown:
        lines.append(f"Labels with unknown names, left out (add them as classes or aliases): {counted(unknown)}")
    lines += [f"{count:,} {note}" for note, count in dataset.findings.notes.items()]
    if with_problems and dataset.findings.problems:
        lines.append("Problems (`rdd data check` lists them all):")
        for kind, problems in dataset.findings.by_kind().items():
            lines.append(f"  {len(problems):,} x {kind}, such as {problems[0].file}: {problems[0].detail}")
    # A file name may hold bytes that are not text.
    return "\n".join(lines).encode(errors="replace").decode()
