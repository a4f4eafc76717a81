"""Any timm backbone, in the place of YOLOv8's."""

from collections.abc import Sequence
from typing import Any

import torch
from mmcv.cnn import ConvModule
from mmengine.model import BaseModule
from mmengine.registry import MODELS
from mmyolo.models.layers import SPPFBottleneck
from mmyolo.models.utils import make_divisible
from torch import nn

from rdd.errors import UserError
from rdd.plugin.models.backbones.timm_models import create_model, register_normalisation
from rdd.plugin.models.blocks.ghost_conv import BATCH_NORM, SILU
from rdd.plugin.models.blocks.initial import reset_convolutions

STRIDES = (8, 16, 32)


def stages_of(body: nn.Module) -> list[nn.Module]:
    """The parts that have weights, in order. Some of timm's families keep their stages in one `blocks`."""
    parts = [part for name, child in body.named_children() for part in (child if name == "blocks" else [child])]
    return [part for part in parts if list(part.parameters())]


@MODELS.register_module()
class TimmPyramid(BaseModule):
    """timm's feature maps of strides 8, 16 and 32, brought to the neck's widths; the last passes SPPF and `plugins`.

    It takes RGB in 0 to 1, like every backbone here, and applies the normalisation that the weights were trained with.
    Building it downloads nothing: `pretrained` takes effect in `init_weights`. The first `frozen_stages` parts
    of the body keep their weights and statistics, which spares their backward pass.
    """

    def __init__(
        self,
        model_name: str,
        out_channels: Sequence[int],
        widen_factor: float = 1.0,
        pretrained: bool = True,
        drop_path_rate: float = 0.0,
        frozen_stages: int = 0,
        plugins: Sequence[dict[str, Any]] = (),
        norm_cfg: dict[str, Any] = BATCH_NORM,
        act_cfg: dict[str, Any] = SILU,
        init_cfg: None = None,
    ) -> None:
        super().__init__()
        if init_cfg:
            raise UserError("TimmPyramid does not read `init_cfg`: use `pretrained`, or `load_from` for a whole model.")
        if any(any(stages[:-1]) or not stages[-1] for each in plugins if (stages := each.get("stages"))):
            raise UserError("TimmPyramid's plugins always follow its last stage: leave out `stages`.")
        self.model_name, self.pretrained = model_name, pretrained
        self.options: dict[str, Any] = {"drop_path_rate": drop_path_rate} if drop_path_rate else {}
        if "swin" in model_name:  # which is otherwise built for one size
            self.options["strict_img_size"] = False
        self.body = self.create_body(pretrained=False)
        strides, channels = self.body.feature_info.reduction(), self.body.feature_info.channels()
        last_of_stride = {stride: index for index, stride in enumerate(strides)}
        if not set(STRIDES) <= set(strides):
            raise UserError(f"{model_name} has feature maps of strides {strides}: choose a backbone with {STRIDES}.")
        self.levels = [last_of_stride[stride] for stride in STRIDES]
        register_normalisation(self, self.body)

        if frozen_stages > len(parts := stages_of(self.body)):
            raise UserError(f"frozen_stages is {frozen_stages}, but {model_name} has {len(parts)}: lower it.")
        self.frozen = parts[: max(0, frozen_stages)]
        for stage in self.frozen:
            stage.requires_grad_(False)

        layers = {"norm_cfg": norm_cfg, "act_cfg": act_cfg}
        widths = [make_divisible(width, widen_factor) for width in out_channels]
        self.adapters = nn.ModuleList(
            ConvModule(channels[level], width, 1, **layers) for level, width in zip(self.levels, widths, strict=True)
        )
        self.top = nn.Sequential(
            SPPFBottleneck(widths[-1], widths[-1], kernel_sizes=5, **layers),
            *[MODELS.build(plugin["cfg"], default_args={"in_channels": widths[-1]}) for plugin in plugins],
        )

    def create_body(self, pretrained: bool) -> nn.Module:
        return create_model(self.model_name, pretrained, features_only=True, **self.options)

    def train(self, mode: bool = True) -> nn.Module:
        super().train(mode)
        for stage in self.frozen:
            stage.eval()
        return self

    def init_weights(self) -> None:
        if self.pretrained:
            self.body.load_state_dict(self.create_body(pretrained=True).state_dict())
        reset_convolutions(self.adapters, self.top)

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        features = self.body((x - self.mean) / self.std)
        if getattr(self.body, "output_fmt", "NCHW") == "NHWC":
            features = [feature.permute(0, 3, 1, 2) for feature in features]
        fine, middle, coarse = (adapt(features[level]) for adapt, level in zip(self.adapters, self.levels, strict=True))
        return fine, middle, self.top(coarse)
