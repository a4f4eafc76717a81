"""A frozen model that teaches the surface head wherever the data has no masks."""

from copy import deepcopy
from typing import NamedTuple, Self

import torch
from mmengine.device import get_device
from mmengine.dist import is_main_process
from mmengine.runner import Runner
from torch import nn
from torch.nn import functional as F

from rdd import zoo
from rdd.plugin.dataset import unwrapped_datasets
from rdd.plugin.models.stock import has_surface
from rdd.plugin.train.start import Start
from rdd.plugin.train.state import detector, say
from rdd.plugin.weights.files import load_model, model_info, save_model_file

KEPT = "teacher/surface.safetensors"  # in the work folder, for a resumed run
BATCH_SHARE = 4  # the teacher sees one image in this many, to save time


class Taught(NamedTuple):
    values: torch.Tensor
    weights: torch.Tensor
    knows_cracking: bool  # if so, boxes are not used as targets, since they teach it less well


class SurfaceTeacher:
    def __init__(self, model: nn.Module, knows_cracking: bool) -> None:
        self.model = model.to(get_device(), memory_format=torch.channels_last).requires_grad_(False).eval()
        self.knows_cracking = knows_cracking
        self.weights = torch.tensor([1.0, knows_cracking], device=get_device()).view(2, 1, 1)

    @classmethod
    def for_run(cls, runner: Runner, start: Start) -> Self | None:
        """The run's teacher: a frozen copy of a trained head, or the bundled model for a new head without masks."""
        model = detector(runner)
        if not has_surface(model):
            return None
        kept = start.folder / KEPT
        if start.checkpoint and (earlier := start.checkpoint.parent / KEPT).is_file():
            model = load_model(earlier)[0]
        elif start.checkpoint or any(name.startswith("surface_head.") for name in start.new_tensors):
            if any(getattr(each, "has_masks", False) for each in unwrapped_datasets(runner.train_dataloader.dataset)):
                return None
            say(
                runner,
                "No masks: the surface head learns cracks from boxes, and road from the bundled model.",
            )
            return cls(load_model(zoo.find_weights(zoo.DEFAULT_MODEL))[0], knows_cracking=False)
        if is_main_process() and not (start.checkpoint and kept.is_file()):
            save_model_file(kept, model.state_dict(), model_info(runner.cfg))
        say(runner, "Where there is no mask, the surface head learns to keep the outputs that it had at the start.")
        return cls(deepcopy(model), knows_cracking=True)

    def __call__(self, inputs: torch.Tensor) -> Taught:
        seen = inputs[: -(-len(inputs) // BATCH_SHARE)]
        values = self.model.surface_logits(self.model.extract_feat(seen)).sigmoid()
        unseen = (0, 0, 0, 0, 0, 0, 0, len(inputs) - len(seen))
        return Taught(F.pad(values, unseen), F.pad(self.weights.expand_as(values), unseen), self.knows_cracking)
