"""Starting a run from weights that were trained for something else."""

from collections import Counter
from collections.abc import Collection, Sequence

import torch
from mmengine.runner import CheckpointLoader
from torch import nn

from rdd.classes import canonical_name
from rdd.errors import UserError
from rdd.plugin.weights.files import misfits, state_of

UPSTREAM = ("torch.", "torchvision.", "timm.", "mmcv.", "mmdet.", "mmyolo.", "mmengine.")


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


def new_part(name: str, loaded: Collection[str]) -> str:
    """The largest module around a new tensor of which nothing was loaded. In the head, it is the whole head."""
    parts = name.split(".")
    if parts[0] not in ("backbone", "neck"):
        return parts[0]
    modules = (".".join(parts[:depth]) for depth in range(1, len(parts)))
    return next(
        (each for each in modules if not any(key.startswith(f"{each}.") for key in loaded)), ".".join(parts[:-1])
    )


def unfitting_backbone(model: nn.Module, fresh: list[str], state: dict[str, torch.Tensor]) -> list[str]:
    """The tensors that show that the weights belong to another backbone. Those of an added block do not count."""
    names = [name for name in model.state_dict() if name.startswith("backbone.")]
    new = [name for name in fresh if name.startswith("backbone.")]
    if len(new) > len(names) / 2:
        return new
    loaded, modules = set(names) & set(state) - set(new), dict(model.named_modules(remove_duplicate=False))

    def is_in_added_block(name: str) -> bool:
        part = new_part(name, loaded)
        around = [module for path, module in modules.items() if name.startswith(f"{path}.") and "." in path]
        if any(not type(module).__module__.startswith(UPSTREAM) for module in around):
            return True
        # Another width changes shapes, and another depth repeats a block.
        parent, _, index = part.rpartition(".")
        is_repeat = index.isdigit() and type(modules.get(f"{parent}.{int(index) - 1}")) is type(modules[part])
        return name not in state and not is_repeat

    return [name for name in new if not is_in_added_block(name)]


def load_pretrained(model: nn.Module, source: str, classes: Sequence[str]) -> tuple[str, list[str]]:
    """Loads the tensors that fit. Returns a line for the log, and the names of the tensors that stay new.

    The backbone must fit, except for blocks that were added to it.
    """
    checkpoint = CheckpointLoader.load_checkpoint(source, "cpu")
    state = state_of(checkpoint)
    kept: list[str] = []
    if hasattr(getattr(model, "bbox_head", None), "class_tensors"):
        known = checkpoint.get("meta", {}).get("dataset_meta", {}).get("classes", ())
        kept = carry_classes_over(model, state, known, classes)
    fresh = misfits(model, state)
    if wrong := unfitting_backbone(model, fresh, state):
        raise UserError(
            f"{source} does not fit this config's backbone ({len(wrong)} tensors, {wrong[0]} first): "
            "pass weights of the same model and size, with --pretrained FILE|none."
        )
    own = model.state_dict()
    loaded = {name: state[name] for name in own.keys() & state.keys() - set(fresh)}
    model.load_state_dict(loaded, strict=False)
    counts = Counter(new_part(name, loaded) for name in fresh)
    account = (
        f"Loaded {len(own) - len(fresh)} of {len(own)} tensors from {source}. "
        f"New tensors: {', '.join(f'{count} in {part}' for part, count in counts.items()) or 'none'}. "
        f"Classes carried over: {', '.join(kept) or 'none'}."
    )
    return account, fresh
