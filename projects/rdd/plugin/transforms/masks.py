"""Keeps a mask on its pixels, through transforms that know no masks too."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rdd.errors import UserError
from rdd.plugin.transforms.boxes import MASK, Sample, current_boxes
from rdd.surface import Mask


def with_mask_in_step(transforms: Sequence[Callable[[Sample], Any]], sample: Any, is_labelled: bool) -> Any:
    """Runs a pipeline. A mask that a transform leaves behind is forgotten, or an error if the data has real ones."""
    for transform in transforms:
        mask, boxes = sample.get(MASK), current_boxes(sample)[0].copy() if "gt_bboxes" in sample else None
        if (sample := transform(sample)) is None:
            return None
        if "img" not in sample:  # it is packed
            continue
        after, shape = sample.get(MASK), sample["img"].shape[:2]
        has_moved = boxes is not None and not (current_boxes(sample)[0][:, None] == boxes).all(2).any(1).all()
        if after is None or after.shape != shape or (has_moved and after is mask):
            if is_labelled:
                raise UserError(
                    f"{type(transform).__name__} does not take the masks along: keep to the base config's transforms, "
                    "and those of mmdet that move `gt_seg_map`."
                )
            sample[MASK] = np.full(shape, Mask.UNKNOWN, np.uint8)
    return sample
