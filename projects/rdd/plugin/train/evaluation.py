"""mmengine's validation and test loops, with results that do not depend on the batch."""

import sys
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import torch
from mmengine.device import get_device
from mmengine.evaluator import Evaluator
from mmengine.registry import LOOPS
from mmengine.runner import Runner, TestLoop, ValLoop
from mmengine.structures import InstanceData

from rdd.detections import Detections
from rdd.inference.pipeline import batched
from rdd.plugin.dataset import reading_masks
from rdd.plugin.hardware import autocast, compute_dtype, without_kernel_search
from rdd.plugin.models.stock import undo_letterboxes
from rdd.plugin.train.state import detector

Predict = Callable[[list[str]], Iterable[Detections]]

CPU_VALUES = 2 * 3 * 640 * 640  # the feature maps of more would not fit into a processor's cache


class ByShape:
    """Runs images of one shape at a time. Padding them to a batch's largest would change what attention sees."""

    runner: Runner
    evaluator: Evaluator
    mode: str

    def __init__(self, runner: Runner, dataloader: Any, *args: Any, precision: str = "fp32", **kwargs: Any) -> None:
        super().__init__(runner, reading_masks(dataloader, detector(runner)), *args, **kwargs)  # type: ignore[call-arg]
        self.dtype = compute_dtype(precision, detector(self.runner))
        undo_letterboxes(detector(self.runner))

    def run(self) -> Any:
        with redirect_stdout(sys.stderr):  # pycocotools reports its progress where results go
            return super().run()  # type: ignore[misc]

    @torch.no_grad()
    def run_iter(self, idx: int, data_batch: dict[str, list[Any]]) -> None:
        self.runner.call_hook(f"before_{self.mode}_iter", batch_idx=idx, data_batch=data_batch)
        outputs = self.predict(data_batch)
        self.evaluator.process(data_samples=outputs, data_batch=data_batch)
        self.runner.call_hook(f"after_{self.mode}_iter", batch_idx=idx, data_batch=data_batch, outputs=outputs)

    def predict(self, data_batch: dict[str, list[Any]]) -> list[Any]:
        step = getattr(self.runner.model, f"{self.mode}_step")
        outputs = []
        pairs = zip(data_batch["inputs"], data_batch["data_samples"], strict=True)
        for shape, alike in groupby(pairs, key=lambda pair: pair[0].shape):
            at_once = max(1, CPU_VALUES // shape.numel()) if get_device() == "cpu" else len(data_batch["inputs"])
            for part in batched(alike, at_once):
                inputs, samples = map(list, zip(*part, strict=True))
                with autocast(self.dtype), without_kernel_search():
                    outputs += step({"inputs": inputs, "data_samples": samples})
        return outputs


@LOOPS.register_module()
class RDDValLoop(ByShape, ValLoop):
    mode = "val"


@LOOPS.register_module()
class RDDTestLoop(ByShape, TestLoop):
    mode = "test"
    # Takes the model's place. See `runs/by_predictor.py`.
    predictor: Predict | None = None

    def run(self) -> Any:
        if self.predictor:
            # One stream for all batches, so that the network never waits for the next one.
            dataset, batches = self.dataloader.dataset, self.dataloader.batch_sampler
            self._found = iter(self.predictor([dataset.get_data_info(row)["img_path"] for row in chain(*batches)]))
        return super().run()

    def predict(self, data_batch: dict[str, list[Any]]) -> list[Any]:
        if self.predictor is None:
            return super().predict(data_batch)
        samples = data_batch["data_samples"]
        for sample, found in zip(samples, self._found, strict=False):
            assert Path(found.image) == Path(sample.img_path)
            arrays = {"bboxes": found.boxes, "labels": found.labels, "scores": found.scores}
            sample.pred_instances = InstanceData(**{name: torch.tensor(array) for name, array in arrays.items()})
            sample.pred_surface = found.surface
        return samples
