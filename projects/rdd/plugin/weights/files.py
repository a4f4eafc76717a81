"""Writing model files, and building the network that a model file or checkpoint describes."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from mmengine.config import Config, ConfigDict
from mmengine.registry import MODELS, DefaultScope
from torch import nn

from rdd.errors import UserError
from rdd.io.atomic import atomic_path
from rdd.io.integrity import with_checksum
from rdd.io.model_file import METADATA_KEY, ModelInfo
from rdd.plugin.compat.checkpoints import Checkpoint, checkpoint_info, read_checkpoint
from rdd.plugin.weights.model_config import (
    check_model_config,
    for_prediction,
    with_tuples,
    without_absent_training_parts,
    without_sources,
)
from rdd.plugin.weights.scored_steps import pixel_steps
from rdd.plugin.weights.split import groups_near_copies

State = Mapping[str, torch.Tensor]
BEST = "best.safetensors"
# mmyolo's own checkpoints have no anchors, so the config's are used.
OPTIONAL = ("num_batches_tracked", "bbox_head.anchors")
VALIDATION_KEY = "validation"


def model_info(cfg: Config, score_thr: float | None = None) -> ModelInfo:
    model, classes = without_sources(cfg.model), tuple(cfg.classes)
    return ModelInfo(model, classes, cfg.img_size, score_thr, groups_near_copies(cfg), pixel_steps(cfg))


def stored_form(tensor: torch.Tensor, half: bool) -> torch.Tensor:
    tensor = tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
    # A BatchNorm variance can exceed fp16's range.
    return tensor.half() if half and tensor.is_floating_point() and tensor.half().isfinite().all() else tensor


def save_model_file(
    path: str | Path, state_dict: State, info: ModelInfo, half: bool = False, validation: dict[str, Any] | None = None
) -> None:
    """`validation` records the epoch and score that made these weights a run's best."""
    metadata = {METADATA_KEY: replace(info, model=for_prediction(info.model)).to_json()} | (
        {VALIDATION_KEY: json.dumps(validation)} if validation else {}
    )
    tensors = {name: stored_form(tensor, half) for name, tensor in state_dict.items()}
    with atomic_path(path) as partial:
        partial.write_bytes(with_checksum(lambda fields: safetensors.torch.save(tensors, fields), metadata))


def read_validation(path: Path) -> dict[str, Any] | None:
    """What `save_model_file` recorded; None for a file that is absent or damaged."""
    try:
        with safetensors.safe_open(path, framework="pt") as file:
            return json.loads((file.metadata() or {}).get(VALIDATION_KEY, "null"))
    except (OSError, safetensors.SafetensorError):
        return None


def state_of(checkpoint: Checkpoint) -> dict[str, torch.Tensor]:
    state = checkpoint.get("state_dict", checkpoint)
    return {name.removeprefix("module."): value for name, value in state.items() if isinstance(value, torch.Tensor)}


def misfits(model: nn.Module, state: State) -> list[str]:
    """The model's tensors that `state` lacks, or has in another shape."""
    return [
        name
        for name, tensor in model.state_dict().items()
        if (state[name].shape != tensor.shape if name in state else not name.endswith(OPTIONAL))
    ]


def require_fit(model: nn.Module, state: State, source: object) -> None:
    if wrong := misfits(model, state) or sorted(set(state) - set(model.state_dict())):
        raise UserError(
            f"{source} does not fit this model ({len(wrong)} tensors differ, {wrong[0]} first): "
            "use the config that it was trained with."
        )


def build_model(model_cfg: dict[str, Any]) -> nn.Module:
    with DefaultScope.overwrite_default_scope("mmyolo"):
        return MODELS.build(ConfigDict(model_cfg))


def load_model(path: str | Path) -> tuple[nn.Module, ModelInfo]:
    """The detector in a model file or a checkpoint: on the CPU, in fp32 and in evaluation mode."""
    checkpoint = read_checkpoint(path)
    info = checkpoint_info(checkpoint, path)
    if info is None:
        raise UserError(f"{path} does not describe its model: `rdd test CONFIG {path}` can score it with its config.")
    network, absent = without_absent_training_parts(info.model)
    check_model_config(network, path)
    try:
        model = build_model(with_tuples(network))
    except (TypeError, ValueError, KeyError, AttributeError, AssertionError) as error:
        raise UserError(f"{path} describes a network that cannot be built ({error}): get the file again.") from error
    state = {name: each for name, each in state_of(checkpoint).items() if absent.isdisjoint(name.split("."))}
    require_fit(model, state, path)
    model.load_state_dict(state, strict=False)
    model.dataset_meta = {"classes": info.classes}
    return model.eval(), info
