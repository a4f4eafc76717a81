"""A teacher's backbone: DINOv2 (Oquab et al., 2024) for what things are, beside a small CNN for where a crack runs."""

from collections.abc import Sequence
from typing import Any

import torch
from mmcv.cnn import ConvModule
from mmengine.model import BaseModule
from mmengine.registry import MODELS
from mmyolo.models.layers import SPPFBottleneck
from torch import nn
from torch.nn import functional as F

from rdd.errors import UserError
from rdd.plugin.models.backbones.timm_models import create_model, register_normalisation
from rdd.plugin.models.blocks.ghost_conv import BATCH_NORM, SILU
from rdd.plugin.models.blocks.initial import reset_convolutions
from rdd.plugin.models.blocks.simam import SimAM

TOKEN_STRIDE = 16


@MODELS.register_module()
class HybridPyramid(BaseModule):
    """Takes RGB in 0 to 1. `taps` are the transformer's blocks whose tokens feed the neck."""

    def __init__(
        self,
        out_channels: Sequence[int],
        model_name: str = "vit_small_patch14_dinov2.lvd142m",
        cnn_name: str = "mobilenetv4_conv_small.e2400_r224_in1k",
        taps: Sequence[int] = (5, 8, 11),
        drop_path_rate: float = 0.1,
        pretrained: bool = True,
    ) -> None:
        super().__init__()
        self.model_name, self.cnn_name, self.taps, self.pretrained = model_name, cnn_name, taps, pretrained
        self.vit = create_model(model_name, drop_path_rate=drop_path_rate)
        if not set(taps) <= set(range(len(self.vit.blocks))):
            raise UserError(f"taps is {taps}, but {model_name} has blocks 0 to {len(self.vit.blocks) - 1}: correct it.")
        self.vit.pos_embed.requires_grad_(False)
        self.cnn = self.create_cnn(pretrained=False)
        register_normalisation(self, self.vit)
        layers: dict[str, Any] = {"norm_cfg": BATCH_NORM, "act_cfg": SILU}
        (fine, middle, coarse), (cnn_fine, cnn_middle) = out_channels, self.cnn.feature_info.channels()
        tapped = self.vit.embed_dim * len(taps)
        self.spread = ConvModule(tapped, 4 * fine, 1, **layers)
        self.fine = ConvModule(fine + cnn_fine, fine, 3, padding=1, **layers)
        self.middle = ConvModule(tapped + cnn_middle, middle, 1, **layers)
        self.coarse = nn.Sequential(
            ConvModule(self.vit.embed_dim, coarse, 3, stride=2, padding=1, **layers),
            SPPFBottleneck(coarse, coarse, kernel_sizes=5, **layers),
            SimAM(),
        )

    def create_cnn(self, pretrained: bool) -> nn.Module:
        cnn = create_model(self.cnn_name, pretrained, features_only=True, out_indices=(2, 3))
        if hasattr(cnn, "blocks"):  # timm runs the stages after the last one asked for, too
            cnn.blocks = cnn.blocks[: cnn.feature_info.get("stage")[-1]]
        return cnn

    def init_weights(self) -> None:
        if self.pretrained:
            self.vit.load_state_dict(create_model(self.model_name, pretrained=True).state_dict())
            self.cnn.load_state_dict(self.create_cnn(pretrained=True).state_dict())
        reset_convolutions(self.spread, self.fine, self.middle, self.coarse)

    def tokens(self, x: torch.Tensor) -> list[torch.Tensor]:
        """The tokens of the tapped blocks, as feature maps.

        The image is resized so that a patch is a cell of stride 16.
        """
        vit, rows, columns = self.vit, x.size(2) // TOKEN_STRIDE, x.size(3) // TOKEN_STRIDE
        patch = vit.patch_embed.patch_size[0]
        patches = vit.patch_embed.proj(F.interpolate(x, (rows * patch, columns * patch), mode="bilinear"))
        positions = vit.pos_embed[:, 1:].reshape(1, *vit.patch_embed.grid_size, -1).permute(0, 3, 1, 2)
        patches = patches + F.interpolate(positions, (rows, columns), mode="bilinear")
        first = (vit.cls_token + vit.pos_embed[:, :1]).expand(x.size(0), -1, -1)
        tokens, taps = torch.cat([first, patches.flatten(2).transpose(1, 2)], 1), []
        for index, block in enumerate(vit.blocks):
            tokens = block(tokens)
            if index in self.taps:
                taps.append(vit.norm(tokens[:, 1:]).reshape(-1, rows, columns, vit.embed_dim).permute(0, 3, 1, 2))
        return taps

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        x = (x - self.mean) / self.std
        taps, (fine, middle) = self.tokens(x), self.cnn(x)
        tapped = torch.cat(taps, 1).to(fine.dtype)
        fine = torch.cat([fine, F.pixel_shuffle(self.spread(tapped), 2)], 1)
        return self.fine(fine), self.middle(torch.cat([middle, tapped], 1)), self.coarse(taps[-1])
