"""An anchor-based head's boxes, as every runtime computes them."""

import torch
from torch import nn

from rdd.plugin.models.head import cell_centres


class AnchorDecoder(nn.Module):
    """YOLOv5 and YOLOv7: each cell shifts and scales its anchors, and scores them by objectness times class."""

    def __init__(self, head: nn.Module) -> None:
        super().__init__()
        self.layers, self.strides = head.head_module, list(head.featmap_strides)
        corners = torch.stack(list(head.prior_generator.base_anchors)).float()
        self.register_buffer("anchor_sizes", (corners[..., 2:] - corners[..., :2])[..., None])

    def forward(self, features: list[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        boxes, scores = [], []
        for level, outputs in enumerate(zip(*self.layers(features), strict=True)):
            classes, shapes, objectness = (self.by_anchor(output.float().sigmoid()) for output in outputs)
            centres = (shapes[:, :, :2] * 2 - 1 + cell_centres(outputs[0].float())) * self.strides[level]
            halves = shapes[:, :, 2:] * shapes[:, :, 2:] * (2 * self.anchor_sizes[level])
            boxes.append(torch.cat([centres - halves, centres + halves], dim=2).transpose(1, 2).flatten(2))
            scores.append((classes * objectness).transpose(1, 2).flatten(2))
        return torch.cat(boxes, dim=2), torch.cat(scores, dim=2)

    def by_anchor(self, output: torch.Tensor) -> torch.Tensor:
        """(batch, anchors x values, height, width) as (batch, anchors, values, cells)."""
        anchors = self.layers.num_base_priors
        return output.reshape(output.size(0), anchors, int(output.size(1)) // anchors, -1)
