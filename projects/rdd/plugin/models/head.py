"""Keeps box arithmetic out of mixed precision: bf16 cannot tell pixel 600 from pixel 602."""

from typing import Any

import torch


def to_float(value: Any) -> Any:
    is_levels = isinstance(value, list | tuple) and value and isinstance(value[0], torch.Tensor)
    return [level.float() for level in value] if is_levels else value


class FullPrecisionHead:
    """A mix-in for mmyolo's heads: they decode, assign and suppress in fp32, whatever the network ran in."""

    def loss_by_feat(self, *outputs: Any, **kwargs: Any) -> Any:
        with torch.autocast(outputs[0][0].device.type, enabled=False):
            return super().loss_by_feat(*map(to_float, outputs), **kwargs)  # type: ignore[misc]

    def predict_by_feat(self, *outputs: Any, **kwargs: Any) -> Any:
        with torch.autocast(outputs[0][0].device.type, enabled=False):
            return super().predict_by_feat(*map(to_float, outputs), **kwargs)  # type: ignore[misc]
