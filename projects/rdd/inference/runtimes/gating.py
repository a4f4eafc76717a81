"""Lets an OpenVINO network skip the box branch of each level in which no score reaches the threshold.

Most of a road is undamaged, and YOLOv8's box branches are a sixth of its work. A closed gate hands its branch a batch
of no images, which costs nothing; an open one changes no value.
"""

import numpy as np
import openvino as ov
from openvino import opset13 as ops

from rdd.inference.runtimes import OUTPUT_NAMES

MARGIN = 0.95  # gates open a little early, since they may compare in bf16


def gate_box_branches(model: ov.Model, threshold: ov.Node) -> None:
    """Afterwards a box is meaningless if all its scores are under `threshold`, a tensor of one number."""
    boxes, scores = (model.output(name).get_node().input_value(0).get_node() for name in OUTPUT_NAMES)
    convolutions = [node for node in model.get_ordered_ops() if node.get_type_name() == "Convolution"]
    for level_boxes, level_scores in zip(boxes.input_values(), scores.input_values(), strict=True):
        for_scores = _ancestors(level_scores)
        for_boxes_only = _ancestors(level_boxes) - for_scores
        branch = [node for node in convolutions if node.get_name() in for_boxes_only]
        if branch:  # an anchor-based head has none
            logits = _with_bias([node for node in convolutions if node.get_name() in for_scores][-1])
            best = ops.sigmoid(ops.reduce_max(logits, np.array([1, 2, 3])))
            _gate(branch[0], level_boxes, ops.greater_equal(best, ops.multiply(threshold, np.float32(MARGIN))))


def _gate(first: ov.Node, result: ov.Output, is_open: ov.Node) -> None:
    # A slice, because OpenVINO would optimise a broadcast away.
    batch = ops.slice(np.ones((1, 1, 1, 1), np.float32), np.array([0]), ops.convert(is_open, "i64"), np.array([1]))
    feature = first.input_value(0).get_node()
    gated = ops.multiply(first.input_value(0), batch)
    if feature.get_type_name() == "FakeQuantize":  # an int8 convolution must read straight from its rounding
        gated = ops.fake_quantize(gated, *feature.input_values()[3:] * 2, feature.get_attributes()["levels"])
    first.input(0).replace_source_output(gated.output(0))

    readers = result.get_target_inputs()
    one_image = ops.reduce_sum(result, np.array([0]), keep_dims=True)
    for reader in readers:
        reader.replace_source_output(one_image.output(0))


def _with_bias(convolution: ov.Node) -> ov.Output:
    readers = (reader.get_node() for reader in convolution.output(0).get_target_inputs())
    return next((node for node in readers if node.get_type_name() == "Add"), convolution).output(0)


def _ancestors(value: ov.Output) -> set[str]:
    names, pending = set(), [value.get_node()]
    while pending:
        node = pending.pop()
        if node.get_name() not in names:
            names.add(node.get_name())
            pending += [each.get_node() for each in node.input_values()]
    return names
