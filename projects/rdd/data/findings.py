"""What is wrong with a dataset, or worth knowing about it."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path


class Kind(StrEnum):
    UNREADABLE_IMAGE = "unreadable image"
    UNREADABLE_LABELS = "unreadable label file"
    UNREADABLE_BOX = "unreadable box"
    UNREADABLE_MASK = "unreadable mask"
    UNMATCHED_MASK = "unmatched mask"
    UNMATCHED_LABELS = "unmatched labels"
    UNMATCHED_IMAGE = "unmatched image"
    UNMATCHED_SPLIT_ENTRY = "unmatched split entry"
    UNNAMED_CLASS = "class without a name"
    INVERTED = "inverted box"
    OUTSIDE = "box outside the image"
    OVERHANGING = "box partly outside the image"
    ZERO_SIZE = "zero-size box"
    DUPLICATE_BOX = "duplicate box"
    DUPLICATE_LABELS = "duplicate labels"
    DUPLICATE_IMAGE = "duplicate image"
    LEAK = "duplicate image on both sides of the split"
    NEAR_COPY = "near copy on both sides of the split"
    UNKNOWN_ROTATION = "unknown rotation"


LOST_IMAGES = (Kind.UNREADABLE_IMAGE, Kind.UNREADABLE_LABELS, Kind.UNMATCHED_LABELS)
LOST_BOXES = (Kind.UNREADABLE_BOX, Kind.INVERTED, Kind.OUTSIDE, Kind.ZERO_SIZE)

UNLABELLED = "images in folders without labels, left out"
BACKGROUND = "images without a YOLO label file, taken to show no damage"
GROUPED = "images have near copies, which the split keeps together"
SHADOWED = "label files not used, since another format labels the same image"


@dataclass(frozen=True, slots=True)
class Problem:
    file: Path
    kind: Kind
    detail: str
    image: Path | None = None  # the image whose labels are affected, if known

    @property
    def text(self) -> str:
        return f"{self.kind}: {self.detail}"

    def __str__(self) -> str:
        return f"{self.file}: {self.text}"


@dataclass
class Findings:
    """Problems are what the user must fix. Notes describe normal things, and are only counted."""

    problems: list[Problem] = field(default_factory=list)
    notes: Counter[str] = field(default_factory=Counter)
    without_labels: list[Path] = field(default_factory=list)  # images, whether taken as undamaged or left out
    broken_sets: list[Problem] = field(default_factory=list)  # unreadable files that may label many images

    def report(self, file: Path, kind: Kind, detail: str, image: Path | None = None) -> None:
        self.problems.append(Problem(file, kind, detail, image))

    def report_unreadable(self, image: Path, error: Exception) -> None:
        self.report(image, Kind.UNREADABLE_IMAGE, str(error).replace(str(image), "it").rstrip("."), image)

    @property
    def lost_sets(self) -> list[Problem]:
        """The unreadable files that probably hold labels. None do if every image has labels from elsewhere."""
        return self.broken_sets if self.notes[UNLABELLED] or self.of_kind(Kind.UNMATCHED_IMAGE) else []

    def of_kind(self, *kinds: Kind) -> list[Problem]:
        return [problem for problem in self.problems if problem.kind in kinds]

    def by_kind(self) -> dict[Kind, list[Problem]]:
        groups = defaultdict(list)
        for problem in self.problems:
            groups[problem.kind].append(problem)
        return groups
