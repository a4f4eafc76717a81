"""What is wrong with a dataset, or worth knowing about it."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path


class Kind(StrEnum):
    UNREADABLE_IMAGE = "unreadable image"
    UNREADABLE_LABELS = "unreadable label file"
    UNREADABLE_BOX = "unreadable box"
    UNMATCHED_LABELS = "unmatched labels"
    UNMATCHED_IMAGE = "unmatched image"
    UNMATCHED_SPLIT_ENTRY = "unmatched split entry"
    INVERTED = "inverted box"
    OUTSIDE = "box outside the image"
    OVERHANGING = "box partly outside the image"
    ZERO_SIZE = "zero-size box"
    DUPLICATE_BOX = "duplicate box"
    DUPLICATE_IMAGE = "duplicate image"
    LEAK = "identical image on both sides of the split"
    WRONG_SIZE = "wrong size"
    UNKNOWN_ROTATION = "unknown rotation"


@dataclass(frozen=True, slots=True)
class Finding:
    file: Path
    kind: Kind
    detail: str

    @property
    def problem(self) -> str:
        return f"{self.kind}: {self.detail}"
