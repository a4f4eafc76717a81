"""Keeps a mask aligned with its image, also through transforms that do not support masks."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rdd.errors import UserError
from rdd.plugin.transforms.boxes import MASK, Sample, current_boxes
from rdd.surface import Mask


def with_mask_in_step(transforms: Sequence[Callable[[Sample], Any]], sample: Any, is_labelled: bool) -> Any:
    """Runs a pipeline. If a transform does not move the mask, the mask becomes unknown, or a real one is an error."""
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
                    f"{type(transform).__name__} does not transform the masks: "
                    "use only the base config's transforms, and those of mmdet that move `gt_seg_map`."
                )
            sample[MASK] = np.full(shape, Mask.UNKNOWN, np.uint8)
    return sample
