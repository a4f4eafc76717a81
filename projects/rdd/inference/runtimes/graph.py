"""Replaying a function as one CUDA graph, which spares the host its hundreds of launches."""

import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch

EAGER_CALLS = 3  # cuDNN's search, compilation and the gradients' allocation all happen in these
MAX_GRAPHS = 32  # each keeps its inputs and outputs on the device


@contextmanager
def waiting_refused() -> Iterator[None]:
    before = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(action="ignore"):  # that the mode is a prototype
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode(before)


def has_room() -> bool:
    """Whether as much memory is free as is in use. A graph keeps its own, and eager calls need as much again."""
    return torch.cuda.mem_get_info()[0] > torch.cuda.memory_reserved()


class GraphedCall:
    """Calls a function of GPU tensors and plain settings: eagerly at first, then from a graph for each set of shapes.

    What it returns is overwritten by the next call. A function that waits for the device cannot be replayed. With
    `may_wait`, such a one stays eager, and `waits` says so; during that check, no other thread may wait either.
    """

    def __init__(self, function: Callable[..., Any], may_wait: bool = False) -> None:
        self.function, self.stream, self.pool = function, torch.cuda.Stream(), torch.cuda.graph_pool_handle()
        self.calls: Counter[tuple[Any, ...]] = Counter()
        self.graphs: dict[tuple[Any, ...], tuple[torch.cuda.CUDAGraph, list[torch.Tensor], Any]] = {}
        self.may_wait, self.waits, self.has_room = may_wait, False, cache(has_room)

    def __call__(self, *tensors: torch.Tensor, **settings: Any) -> Any:
        key = (*(tensor.shape for tensor in tensors), *settings.items())
        if key not in self.graphs:
            if self.waits or len(self.graphs) >= MAX_GRAPHS:
                return self.function(*tensors, **settings)
            self.calls[key] += 1
            if self.calls[key] <= EAGER_CALLS:
                return self.warm_up(lambda: self.function(*tensors, **settings), self.calls[key] == EAGER_CALLS)
            if not self.has_room():
                return self.function(*tensors, **settings)
            graph, inputs = torch.cuda.CUDAGraph(), [tensor.clone() for tensor in tensors]
            # A loader's pinning thread calls CUDA meanwhile.
            with torch.cuda.graph(graph, self.pool, self.stream, capture_error_mode="thread_local"):
                self.graphs[key] = graph, inputs, self.function(*inputs, **settings)
        graph, inputs, result = self.graphs[key]
        for static, tensor in zip(inputs, tensors, strict=True):
            static.copy_(tensor)
        graph.replay()
        return result

    def warm_up(self, call: Callable[[], Any], is_last: bool) -> Any:
        """Runs the call eagerly, on the stream that will later be captured."""
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            result = self.without_waiting(call) if is_last and self.may_wait else call()
        torch.cuda.current_stream().wait_stream(self.stream)
        return result

    def without_waiting(self, call: Callable[[], Any]) -> Any:
        try:
            with waiting_refused():
                return call()
        except RuntimeError as error:
            if "synchronizing" not in str(error):
                raise
        self.waits = True
        return call()
