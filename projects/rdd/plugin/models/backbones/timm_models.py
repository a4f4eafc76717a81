"""Making timm's models, with errors that a user can act on."""

from typing import Any

import timm
import torch
from torch import nn

from rdd.errors import UserError, did_you_mean


def create_model(name: str, pretrained: bool = False, **options: Any) -> nn.Module:
    # timm would fetch a name such as "hf-hub:..." from the network, and a model file may come from anyone.
    if ":" in name or not timm.is_model(name):
        raise UserError(f"timm has no model named {name}.{did_you_mean(name, timm.list_models())}")
    try:
        return timm.create_model(name, pretrained=pretrained, **options)
    except Exception as error:  # timm and the hub's client share no error type
        if pretrained:
            cause = type(error).__name__
            raise UserError(
                f"Could not download {name} ({cause}): give weights with --pretrained FILE, or pass --pretrained none."
            ) from error
        raise UserError(f"timm cannot give feature maps of {name} ({error}): choose another.") from error


def register_normalisation(backbone: nn.Module, model: nn.Module) -> None:
    """Gives the backbone the `mean` and `std` that the model's weights were trained with."""
    for name in ("mean", "std"):
        backbone.register_buffer(name, torch.tensor(model.pretrained_cfg[name]).view(1, 3, 1, 1), persistent=False)
