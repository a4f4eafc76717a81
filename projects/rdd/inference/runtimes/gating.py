"""Lets an OpenVINO network compute boxes only in those rows of a level where some score reaches the threshold.

Most of a road is undamaged, and YOLOv8's box branches are a fifth of its work. A branch is given these rows, and
those that its convolutions reach from them, stacked into a low picture. That saves 7 to 12% of `rdd predict`.
"""

import numpy as np
import openvino as ov
from openvino import opset13 as ops

from rdd.inference.runtimes import OUTPUT_NAMES

CONVOLUTIONS = ("Convolution", "GroupConvolution")
MARGIN = 0.95  # gates open a little early, since they may compare in bf16
ROWS_AT_ONCE = 4  # a branch gets 1, 5, 9 or more rows, since each new height costs new kernels
CELL_BY_CELL = ("Add", "Multiply", "Relu", "Swish", "FakeQuantize")
TO_DISTANCES = ["Reshape", "Softmax", "Multiply", "ReduceSum"]


def gate_box_branches(model: ov.Model, threshold: ov.Node) -> None:
    """Afterwards a box is meaningless if all its scores are under `threshold`, a tensor of one number."""
    boxes, scores = (model.output(name).get_node().input_value(0).get_node() for name in OUTPUT_NAMES)
    for level_boxes, level_scores in zip(boxes.input_values(), scores.input_values(), strict=True):
        for_scores = _ancestors(level_scores)
        for distances in (node for name, node in _ancestors(level_boxes).items() if name not in for_scores):
            tail = [distances]
            while len(tail) < len(TO_DISTANCES) and tail[0].inputs():
                tail.insert(0, _source(tail[0]))
            # An anchor-based head has no such branch.
            if [node.get_type_name() for node in tail] == TO_DISTANCES and (branch := _branch(_source(tail[0]))):
                passing = ops.greater_equal(level_scores, ops.multiply(threshold, np.float32(MARGIN)))
                _gate(branch, tail[0], distances, passing)


def _branch(last: ov.Node) -> list[ov.Node]:
    """The layers up to this one that serve nothing else and see only their surroundings, from a convolution on."""
    layers: list[ov.Node] = []
    node = last
    while _reach(node) is not None and (node is last or len(node.output(0).get_target_inputs()) == 1):
        layers.insert(0, node)
        node = _source(node)
    while layers and layers[0].get_type_name() not in CONVOLUTIONS:
        del layers[0]
    return layers


def _reach(node: ov.Node) -> int | None:
    """How many rows up and down a layer looks. None for one of which that is not known."""
    kind, settings = node.get_type_name(), node.get_attributes()
    if any(each.get_type_name() == "Parameter" for each in _ancestors(*node.input_values()[1:]).values()):
        return None
    if kind in CONVOLUTIONS:
        return (
            settings["pads_begin"][0] if (settings["strides"], settings["auto_pad"]) == ([1, 1], "explicit") else None
        )
    return 0 if kind in CELL_BY_CELL else None


def _gate(branch: list[ov.Node], to_bins: ov.Node, distances: ov.Node, passing: ov.Node) -> None:
    feature, zero, one = branch[0].input_value(0), np.array([0]), np.array([1])
    size = ops.gather(ops.shape_of(feature), np.array([2, 3]), 0)
    height, width = ops.split(size, 0, 2).outputs()
    reach = sum(_reach(node) or 0 for node in branch)

    cells = ops.reshape(ops.convert(passing, "f32"), ops.concat([np.array([1, -1]), size], 0), False)
    hits = ops.reduce_max(cells, np.array([1, 3]), keep_dims=True)
    near = ops.max_pool(hits, [1, 1], [1, 1], [reach, 0], [reach, 0], [2 * reach + 1, 1]).output(0)
    wanted = ops.convert(ops.reshape(near, -one, False), "i64")
    total = ops.reduce_sum(wanted, zero, keep_dims=True)
    count = ops.minimum(ops.add(total, ops.floor_mod(ops.subtract(one, total), np.array([ROWS_AT_ONCE]))), height)
    rows = ops.topk(wanted, ops.squeeze(count, zero), 0, "max", "index", "i64").output(1)

    branch[0].input(0).replace_source_output(ops.gather(feature, rows, 2).output(0))
    bins = to_bins.output(0).partial_shape[2].get_length()
    to_bins.input(1).replace_source_output(ops.constant(np.array([1, 4, bins, -1])).output(0))

    readers = distances.output(0).get_target_inputs()
    by_row = ops.reshape(distances, ops.concat([np.array([4]), count, width], 0), False)
    blank = ops.broadcast(np.float32(0), ops.concat([np.array([4]), size], 0))
    whole = ops.reshape(ops.scatter_update(blank, rows, by_row, one), np.array([1, 4, -1]), False)
    for reader in readers:
        reader.replace_source_output(whole.output(0))


def _source(node: ov.Node) -> ov.Node:
    return node.input_value(0).get_node()


def _ancestors(*values: ov.Output) -> dict[str, ov.Node]:
    nodes, pending = {}, [value.get_node() for value in values]
    while pending:
        node = pending.pop()
        if node.get_name() not in nodes:
            nodes[node.get_name()] = node
            pending += [each.get_node() for each in node.input_values()]
    return nodes
