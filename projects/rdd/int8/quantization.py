"""Quantizes the convolutions of an OpenVINO network, given the parameters of each tensor that they read.

Each channel has its own scale. That costs nothing: a tensor is stored as integers, and its scales are folded into the
weights that read it. NNCF is as accurate and as fast, but its quantized copy would add half to a model file's size.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import openvino as ov
from openvino import opset13 as ops
from openvino.utils.node_factory import NodeFactory

from rdd.inference.runtimes.gating import CONVOLUTIONS
from rdd.int8.calibration import ParamsByTensor, QuantParams

LEVELS = 256
LARGEST_WEIGHT = 127
# An x86 processor without VNNI adds the products of two neighbouring channels in 16 bits, which hold 255 times 128.
LARGEST_PAIR = 128 - 2  # each may be rounded up
SILU_ZERO, BELOW_SILU = 16, -0.3  # SiLU never gives less than -0.28, so it needs few levels under zero
# A channel's scale lies this far from the widest channel's towards its own, on a log scale. That leaves room for values
# that calibration did not see, and keeps the weights that read the channels alike in size.
OWN_SHARE = 0.75
FINEST_SCALE = 1 / 64
# Fewer, as in a head's last layer, gain no speed from 8 bits, and their rounding would shift every score of a class.
FEWEST_FILTERS = 16


def measure_params(
    model: ov.Model, inputs: Sequence[np.ndarray], compile_model: Callable[[ov.Model], Any]
) -> ParamsByTensor:
    """Parameters for each tensor that a convolution reads, whose range holds all its values on these inputs."""
    model = model.clone()
    tensors = {name: value for layer in _convolutions(model) for name, value in _sources(layer.input_value(0))}
    reductions, axes = (ops.reduce_min, ops.reduce_max, ops.reduce_mean), np.array([0, 2, 3])
    outputs = [ops.concat([reduce(value, axes) for reduce in reductions], 0).output(0) for value in tensors.values()]
    network = compile_model(ov.Model(outputs, model.get_parameters()))
    params = {}
    for name, seen in zip(tensors, zip(*(network(each).to_tuple() for each in inputs), strict=True), strict=True):
        lows, highs, means = np.reshape(seen, (len(inputs), len(reductions), -1)).swapaxes(0, 1)
        params[name] = _params(lows.min(axis=0), highs.max(axis=0), means.mean(axis=0))
    return params


def _params(lows: np.ndarray, highs: np.ndarray, means: np.ndarray) -> QuantParams:
    zero = 0 if lows.min() >= 0 else SILU_ZERO if lows.min() > BELOW_SILU else LEVELS // 2
    own = np.maximum(highs / (LEVELS - 1 - zero), -lows / max(zero, 1))
    widest = max(own.max(), 1e-9)
    scale = widest * (own / widest).clip(min=FINEST_SCALE) ** OWN_SHARE
    return QuantParams(zero, scale.astype(float), means.astype(float))


def layer_sources(model: ov.Model) -> list[tuple[str, ...]]:
    """For each convolution, the names of the tensors whose parameters it needs."""
    layers = (tuple(name for name, _ in _sources(layer.input_value(0))) for layer in _convolutions(model))
    return list(dict.fromkeys(layers))


def _convolutions(model: ov.Model) -> list[ov.Node]:
    nodes = (node for node in model.get_ordered_ops() if node.get_type_name() in CONVOLUTIONS)
    plain = (node for node in nodes if node.input_value(1).get_node().get_type_name() == "Constant")
    shapes = ((node, node.output(0).partial_shape) for node in plain)
    return [node for node, shape in shapes if len(shape) == 4 and shape[1].get_min_length() >= FEWEST_FILTERS]


def _sources(value: ov.Output) -> Iterator[tuple[str, ov.Output]]:
    """The named tensors that this one only rearranges. Quantizing those saves a separate pass here."""
    if parts := _parts(value.get_node()):
        for part in parts:
            yield from _sources(part)
    elif value.get_names() and value.partial_shape[1].is_static:
        yield value.get_any_name(), value


def _parts(node: ov.Node) -> list[ov.Output]:
    kind = node.get_type_name()
    if kind == "Concat" and node.get_attributes()["axis"] == 1:
        return node.input_values()
    if kind == "MaxPool" or (kind in ("Split", "VariadicSplit") and _constant(node.input_value(1)).item() == 1):
        return [node.input_value(0)]
    return []


def _constant(value: ov.Output) -> np.ndarray:
    return value.get_node().get_data()


def quantized(model: ov.Model, params: ParamsByTensor) -> ov.Model:
    """A copy in which each convolution has 8 bits, if all that it reads has parameters."""
    model = model.clone()

    @cache
    def rearranged(node: ov.Node) -> list[tuple[ov.Output, QuantParams]] | None:
        parts = [part for part in map(as_integers, _parts(node)) if part]
        if len(parts) < len(_parts(node)) or len({tensor.zero_point for _, tensor in parts}) > 1:
            return None
        inputs = [*(value for value, _ in parts), *node.input_values()[len(parts) :]]
        copy = NodeFactory(node.get_type_info().version_id).create(node.get_type_name(), inputs, node.get_attributes())
        zero, rows = parts[0][1].zero_point, np.hstack([tensor[1:] for _, tensor in parts])
        ends = np.cumsum([value.partial_shape[1].get_length() for value in copy.outputs()])
        return [
            (value, QuantParams(zero, *row)) for value, row in zip(copy.outputs(), np.hsplit(rows, ends), strict=False)
        ]

    @cache
    def as_integers(value: ov.Output) -> tuple[ov.Output, QuantParams] | None:
        if _parts(value.get_node()):
            outputs = rearranged(value.get_node())
            return outputs[value.get_index()] if outputs else None
        tensor = next((params[name] for name in value.get_names() if name in params), None)
        return (_to_integers(value, tensor), tensor) if tensor else None

    for convolution in _convolutions(model):
        if source := as_integers(convolution.input_value(0)):
            _quantize_weights(convolution, *source)
    model.validate_nodes_and_infer_types()
    return model


def _to_integers(value: ov.Output, tensor: QuantParams) -> ov.Output:
    low, high = np.float32(-tensor.zero_point), np.float32(LEVELS - 1 - tensor.zero_point)
    scale = tensor.scale.astype(np.float32).reshape(1, -1, 1, 1)
    return ops.fake_quantize(value, low * scale, high * scale, low, high, LEVELS).output(0)


def _quantize_weights(convolution: ov.Node, source: ov.Output, tensor: QuantParams) -> None:
    """Gives it 8-bit weights, with a scale for each filter, for a source of integers."""
    weights, filter_axes = _constant(convolution.input_value(1)), (-3, -2, -1)
    by_channel = (len(weights), 1, -1, 1, 1) if weights.ndim == 5 else (-1, 1, 1)  # five axes: groups come first
    exact = weights * tensor.scale.reshape(by_channel)
    pairs = np.add.reduceat(exact, range(0, exact.shape[-3], 2), axis=-3)
    largest, largest_pair = (np.abs(each).max(axis=filter_axes, keepdims=True) for each in (exact, pairs))
    scales = np.maximum(largest.clip(min=1e-12) / LARGEST_WEIGHT, largest_pair / LARGEST_PAIR)
    whole = _whole_kernels(exact / scales)
    scaled = ops.multiply(ops.convert(ops.constant(whole.astype(np.int8)), np.float32), scales.astype(np.float32))
    convolution.set_arguments([source, scaled.output(0)])

    # What the rounded weights lose on an average input is added back.
    lost = ((exact - whole * scales) * (tensor.means / tensor.scale).reshape(by_channel)).sum(axis=filter_axes)
    readers = convolution.output(0).get_target_inputs()
    corrected = ops.add(convolution, lost.astype(np.float32).reshape(1, -1, 1, 1))
    for reader in readers:
        reader.replace_source_output(corrected.output(0))


def _whole_kernels(weights: np.ndarray) -> np.ndarray:
    """Keeps each kernel's sum, since neighbouring pixels are alike (Guo et al., SQuant, ICLR 2022)."""
    below, rest = np.divmod(weights.reshape(*weights.shape[:-2], -1), 1)
    ranks = np.argsort(np.argsort(-rest, kind="stable"))
    return (below + (ranks < np.rint(rest.sum(axis=-1, keepdims=True)))).reshape(weights.shape)
