"""Starting a run from weights that were trained for something else."""

from collections import Counter
from collections.abc import Sequence

import torch
from mmengine.runner import CheckpointLoader
from torch import nn

from rdd.classes import canonical_name
from rdd.errors import UserError
from rdd.plugin.models import CoordAttention, GhostConv
from rdd.plugin.weights.files import misfits, state_of


def carry_classes_over(
    model: nn.Module, state: dict[str, torch.Tensor], old: Sequence[str], new: Sequence[str]
) -> list[str]:
    """Moves each class's outputs to its place in the new list, by name. Returns the classes that were found."""
    places = {canonical_name(name): index for index, name in enumerate(old)}
    pairs = [(index, places[key]) for index, name in enumerate(new) if (key := canonical_name(name)) in places]
    # An anchor-based head repeats four box values and objectness, then the classes, for each anchor.
    anchors, shared = model.bbox_head.num_base_priors, model.bbox_head.outputs_before_classes
    rows = [(row, row) for row in range(shared)] + [(shared + to, shared + origin) for to, origin in pairs]
    own = model.state_dict()
    carried = False
    for name in model.bbox_head.class_tensors():
        name = f"bbox_head.{name}"
        source, target = state.pop(name, None), own[name].cpu().clone()
        if source is None or source.numel() * (shared + len(new)) != target.numel() * (shared + len(old)) or not rows:
            continue
        source = source.reshape(anchors, shared + len(old), -1)
        merged = target.reshape(anchors, shared + len(new), -1)
        for to, origin in rows:
            merged[:, to] = source[:, origin]
        state[name], carried = merged.reshape(target.shape), True
    return [new[to] for to, _ in pairs] if carried else []


def load_pretrained(model: nn.Module, source: str, classes: Sequence[str]) -> str:
    """Loads what fits, and returns an account of it. The whole backbone has to."""
    checkpoint = CheckpointLoader.load_checkpoint(source, "cpu")
    state = state_of(checkpoint)
    kept: list[str] = []
    if hasattr(model.bbox_head, "class_tensors"):
        known = checkpoint.get("meta", {}).get("dataset_meta", {}).get("classes", ())
        kept = carry_classes_over(model, state, known, classes)
    fresh = misfits(model, state)
    # A config may add these to a backbone that was trained without them.
    plugins = tuple(
        f"{name}." for name, module in model.named_modules() if isinstance(module, CoordAttention | GhostConv)
    )
    if wrong := [name for name in fresh if name.startswith("backbone.") and not name.startswith(plugins)]:
        raise UserError(
            f"{source} does not fit this config's backbone ({len(wrong)} tensors, {wrong[0]} first): "
            "pass weights of the same model and size, with --pretrained FILE|none."
        )
    own = model.state_dict()
    loaded = {name: state[name] for name in own.keys() & state.keys() - set(fresh)}
    model.load_state_dict(loaded, strict=False)
    new = ", ".join(f"{count} in {part}" for part, count in Counter(name.split(".")[0] for name in fresh).items())
    return (
        f"Loaded {len(own) - len(fresh)} of {len(own)} tensors from {source}, the whole backbone among them. "
        f"New tensors: {new or 'none'}. Classes carried over: {', '.join(kept) or 'none'}."
    )
