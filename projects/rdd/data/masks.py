"""What a dataset's masks hold."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from rdd.data.contents import LabelledImage
from rdd.io.images import UnreadableImage
from rdd.io.masks import read_mask, value_counts
from rdd.machine import usable_cores


def value_shares(images: Sequence[LabelledImage]) -> Iterator[tuple[LabelledImage, np.ndarray | UnreadableImage]]:
    """For each image with a mask, each mask value's share of the pixels."""
    masked = [image for image in images if image.mask]
    with ThreadPoolExecutor(usable_cores()) as pool:
        yield from zip(masked, pool.map(_value_shares, masked), strict=True)


def _value_shares(image: LabelledImage) -> np.ndarray | UnreadableImage:
    try:
        mask = read_mask(str(image.mask), image.truth.width, image.truth.height)
    except UnreadableImage as error:
        return error
    return value_counts(mask) / mask.size


def require_readable_masks(images: Sequence[LabelledImage]) -> None:
    """Raises for an unreadable mask before training starts, not in the middle of an epoch."""
    for _, shares in value_shares(images):
        if isinstance(shares, UnreadableImage):
            raise shares
