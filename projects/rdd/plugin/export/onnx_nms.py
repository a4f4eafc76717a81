"""Appends the score threshold and NMS to an ONNX graph, using only operators that TensorRT supports."""

import onnx
import onnx.parser

from rdd.detections import DEFAULT_SCORE_THR
from rdd.inference.fusion import MAX_BOXES
from rdd.inference.runtimes import DETECTIONS_NAME, OUTPUT_NAMES
from rdd.io.model_file import ModelInfo

# Each box gets its best class. The kept boxes are padded with zeros, so that the output has a fixed shape.
GRAPH = """
nms (float[1, 4, N] boxes, float[1, C, N] scores) => (float[1, {limit}, 6] {output})
<
    int64[1] nms_limit = {{{limit}}}, float[1] nms_iou = {{{iou:.6f}}}, float[1] nms_threshold = {{{threshold:.9f}}},
    float nms_zero = {{0.0}}, int64 nms_first = {{0}}, int64[1] nms_second = {{1}}, int64 nms_third = {{2}},
    int64[1] nms_front = {{0}}, int64[4] nms_pads = {{0, 0, {limit}, 0}}, int64 nms_score_column = {{4}}
>
{{
    nms_best = ReduceMax<axes = [1]>(scores)
    nms_is_best = Equal(scores, nms_best)
    nms_scores = Where(nms_is_best, scores, nms_zero)
    nms_boxes = Transpose<perm = [0, 2, 1]>(boxes)
    nms_kept = NonMaxSuppression(nms_boxes, nms_scores, nms_limit, nms_iou, nms_threshold)
    nms_places = Gather<axis = 1>(nms_kept, nms_third)
    nms_candidates = Gather(nms_boxes, nms_first)
    nms_kept_boxes = Gather(nms_candidates, nms_places)
    nms_flat_scores = GatherND(nms_scores, nms_kept)
    nms_kept_scores = Unsqueeze(nms_flat_scores, nms_second)
    nms_labels = Gather<axis = 1>(nms_kept, nms_second)
    nms_kept_labels = Cast<to = 1>(nms_labels)
    nms_rows = Concat<axis = 1>(nms_kept_boxes, nms_kept_scores, nms_kept_labels)
    nms_padded = Pad(nms_rows, nms_pads)
    nms_ranking = Gather<axis = 1>(nms_padded, nms_score_column)
    nms_ranked, nms_order = TopK(nms_ranking, nms_limit)
    nms_sorted = Gather(nms_padded, nms_order)
    {output} = Unsqueeze(nms_sorted, nms_front)
}}
"""


def with_nms(content: bytes, info: ModelInfo) -> bytes:
    """The ONNX model with the threshold and NMS appended. It then takes one picture at a time."""
    model, threshold = onnx.load_from_string(content), DEFAULT_SCORE_THR if info.score_thr is None else info.score_thr
    text = GRAPH.format(limit=MAX_BOXES, iou=info.nms_iou, threshold=threshold, output=DETECTIONS_NAME)
    graph, end = model.graph, onnx.parser.parse_graph(text)
    graph.node.extend(end.node)
    graph.initializer.extend(end.initializer)
    del graph.output[: len(OUTPUT_NAMES)]
    graph.output.insert(0, end.output[0])
    graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    return model.SerializeToString()
