"""A picture's detections with their heat maps, on the picture's own pixels."""

from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from rdd.classes import class_key
from rdd.detections import DEFAULT_SCORE_THR, Detections, box_area
from rdd.errors import UserError, did_you_mean
from rdd.inference.decoding import candidates
from rdd.inference.fusion import nms
from rdd.inference.letterbox import Letterbox, resize
from rdd.inference.views import View
from rdd.io.images import Picture
from rdd.io.model_file import ModelInfo
from rdd.plugin.explain.activation_maps import ActivationMapper
from rdd.plugin.export.tracing import deployed

ATTENTION = "attention"
MARGIN = 1e-6  # a score that has rounded to 1 has no finite logit


class Explanation(NamedTuple):
    detections: Detections
    maps: dict[str, np.ndarray]  # of the shape of the picture's pixels


class Explainer:
    """Explains the scores that reach the threshold or, where none does, the best one.

    Args:
        method: A key of METHODS, or `attention` for the weights of each block that has `attention_weights`.
        layer: The module whose outputs a class activation map weighs.
        only: The name of the one class to explain.
    """

    def __init__(
        self,
        detector: nn.Module,
        info: ModelInfo,
        method: str = "layercam",
        layer: str = "backbone",
        only: str | None = None,
    ) -> None:
        self.info, self.method, self.network = info, method, deployed(detector)
        self.score_thr = DEFAULT_SCORE_THR if info.score_thr is None else info.score_thr
        self.wanted = np.array([[only is None or class_key(name) == class_key(only)] for name in info.classes])
        if not self.wanted.any():
            raise UserError(f"--class {only} is not one of the model's classes: use one of {', '.join(info.classes)}.")
        layers = dict(getattr(self.network, "detector", self.network).named_modules())
        if method == ATTENTION:
            self.blocks = {name: block for name, block in layers.items() if hasattr(block, "attention_weights")}
            if not self.blocks:
                raise UserError("This model has neither SimAM nor Coordinate Attention: choose another --method.")
            self.names = list(self.blocks)
            return
        known = [name for name in layers if name.partition(".")[0] in ("backbone", "neck")]
        if layer not in known:
            raise UserError(f"--layer {layer} is not part of the backbone or the neck.{did_you_mean(layer, known)}")
        self.blocks, self.names = {}, [method]
        self.mapper = ActivationMapper(self.network, layers[layer], layer, method)

    def __call__(self, picture: Picture) -> Explanation:
        view = View((0, 0, picture.width, picture.height), self.info.img_size)
        pixels = view.apply(picture)
        boxes, scores, maps = self.run(pixels)
        if np.isnan(scores).any():
            raise UserError("The model gives scores that are not numbers: train it again.")
        scores = scores * self.wanted
        threshold = min(self.score_thr, scores.max())
        if self.method != ATTENTION:
            maps[self.method] = self.activation_map(pixels, (scores >= threshold) & (scores > 0))
        found = nms(candidates(boxes, scores, self.info.classes, threshold, multi_label=False), self.info.nms_iou)
        found = replace(found, boxes=view.restore(found.boxes), width=picture.width, height=picture.height)
        restored = {name: _on_picture(heat, view.letterbox, picture) for name, heat in maps.items()}
        return Explanation(found[box_area(found.boxes) > 0], restored)

    @torch.no_grad()
    def run(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
        """Boxes, scores, and each attention block's weights as a mean over its channels."""
        maps = {}
        with ExitStack() as hooks:
            for name, block in self.blocks.items():

                def record(block: nn.Module, inputs: tuple[Any, ...], name: str = name) -> None:
                    maps[name] = block.attention_weights(*inputs)[0].mean(0).numpy()

                hooks.enter_context(block.register_forward_pre_hook(record))
            (boxes,), (scores,), *_ = self.network(torch.from_numpy(pixels)[None])
        return boxes.numpy(), scores.numpy(), maps

    def activation_map(self, pixels: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        if not chosen.any():  # mmdet's detectors drop scores below their own threshold
            return np.zeros(pixels.shape[:2], np.float32)
        # Use logits, because a score near 1 has hardly any gradient.
        return self.mapper(pixels, lambda scores: (scores[torch.from_numpy(chosen)] * (1 - MARGIN)).logit().sum())


def _on_picture(heat: np.ndarray, letterbox: Letterbox, picture: Picture) -> np.ndarray:
    """Maps `heat`, which covers the network's padded input at any resolution, onto the picture's pixels."""
    top, _, left, _ = letterbox.padding
    inner = resize(heat, *letterbox.shape[::-1])[top:, left:][: letterbox.inner_height, : letterbox.inner_width]
    return resize(inner, *picture.pixels.shape[1::-1])
