"""mmengine's validation and test loops, with results that do not depend on the batch."""

from itertools import groupby
from typing import Any

import torch
from mmengine.evaluator import Evaluator
from mmengine.registry import LOOPS
from mmengine.runner import Runner, TestLoop, ValLoop

from rdd.plugin.train.hardware import autocast, compute_dtype


class ByShape:
    """Runs images of one shape at a time. Padding them to a batch's largest would change what attention sees."""

    runner: Runner
    evaluator: Evaluator
    mode: str

    def __init__(self, *args: Any, precision: str = "fp32", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.dtype = compute_dtype(precision)

    @torch.no_grad()
    def run_iter(self, idx: int, data_batch: dict[str, list[Any]]) -> None:
        self.runner.call_hook(f"before_{self.mode}_iter", batch_idx=idx, data_batch=data_batch)
        step = getattr(self.runner.model, f"{self.mode}_step")
        outputs = []
        pairs = zip(data_batch["inputs"], data_batch["data_samples"], strict=True)
        for _, alike in groupby(pairs, key=lambda pair: pair[0].shape):
            inputs, samples = map(list, zip(*alike, strict=True))
            with autocast(self.dtype):
                outputs += step({"inputs": inputs, "data_samples": samples})
        self.evaluator.process(data_samples=outputs, data_batch=data_batch)
        self.runner.call_hook(f"after_{self.mode}_iter", batch_idx=idx, data_batch=data_batch, outputs=outputs)


@LOOPS.register_module()
class RDDValLoop(ByShape, ValLoop):
    mode = "val"


@LOOPS.register_module()
class RDDTestLoop(ByShape, TestLoop):
    mode = "test"
