"""A model file's ONNX network without the weights that the file holds anyway. With it, no PyTorch is needed."""

from pathlib import Path

import numpy as np
import safetensors.numpy

from rdd.io.integrity import require_intact_weights


def weightless_graph(network: bytes, path: Path) -> bytes:
    """The ONNX network of a model file, without the weights that the file already holds.

    Folding multiplies each filter of a convolution by a factor. Each such tensor is replaced by its factors and the
    name of the stored tensor.
    """
    import onnx

    model = onnx.load_from_string(network)
    stored = {name: tensor.astype(np.float32) for name, tensor in read_tensors(path).items() if tensor.ndim == 4}
    for tensor in model.graph.initializer:
        folded = onnx.numpy_helper.to_array(tensor)
        for name in (name for name, filters in stored.items() if filters.shape == folded.shape):
            product, norm = ((stored[name] * each).sum((1, 2, 3), float) for each in (folded, stored[name]))
            factors = (product / np.where(norm, norm, 1)).astype(np.float32).reshape(-1, 1, 1, 1)
            if np.allclose(stored[name] * factors, folded, rtol=1e-6, atol=1e-20):
                tensor.CopyFrom(onnx.numpy_helper.from_array(factors, tensor.name))
                tensor.doc_string = name
                break
    return model.SerializeToString()


def with_weights(graph: bytes, stored: dict[str, np.ndarray]) -> bytes:
    """The reverse of `weightless_graph`."""
    import onnx

    model = onnx.load_from_string(graph)
    for tensor in model.graph.initializer:
        if tensor.doc_string:
            folded = stored[tensor.doc_string] * onnx.numpy_helper.to_array(tensor)
            tensor.CopyFrom(onnx.numpy_helper.from_array(folded, tensor.name))
    return model.SerializeToString()


def read_tensors(path: Path) -> dict[str, np.ndarray]:
    require_intact_weights(path)
    return safetensors.numpy.load_file(path)
