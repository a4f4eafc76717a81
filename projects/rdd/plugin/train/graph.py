"""Replaying a forward and a backward pass as one CUDA graph, which spares the host its thousands of launches."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import torch

EAGER_CALLS = 3  # cuDNN's search, compilation and the gradients' allocation all happen in these


class GraphedCall:
    """Calls a function of GPU tensors: eagerly at first, then from a graph for each set of shapes.

    The function must read nothing back. What it returns is overwritten by the next call.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.stream, self.pool = function, torch.cuda.Stream(), torch.cuda.graph_pool_handle()
        self.calls: Counter[tuple[torch.Size, ...]] = Counter()
        self.graphs: dict[tuple[torch.Size, ...], tuple[torch.cuda.CUDAGraph, list[torch.Tensor], Any]] = {}

    def __call__(self, *tensors: torch.Tensor) -> Any:
        shapes = tuple(tensor.shape for tensor in tensors)
        self.calls[shapes] += 1
        if self.calls[shapes] <= EAGER_CALLS:
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                result = self.function(*tensors)
            torch.cuda.current_stream().wait_stream(self.stream)
            return result
        if shapes not in self.graphs:
            graph, inputs = torch.cuda.CUDAGraph(), [tensor.clone() for tensor in tensors]
            # The loader's pinning thread calls CUDA meanwhile.
            with torch.cuda.graph(graph, self.pool, self.stream, capture_error_mode="thread_local"):
                self.graphs[shapes] = graph, inputs, self.function(*inputs)
        graph, inputs, result = self.graphs[shapes]
        for static, tensor in zip(inputs, tensors, strict=True):
            static.copy_(tensor)
        graph.replay()
        return result
