"""PyTorch on a GPU, with resizing and NMS there. No shape depends on a value, so a batch is waited for just once."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from itertools import groupby

import numpy as np
import torch

from rdd.inference.letterbox import PAD_VALUE, Letterbox, resize
from rdd.inference.runtimes import Outputs
from rdd.inference.runtimes.graph import GraphedCall
from rdd.inference.runtimes.pytorch import PyTorchRuntime
from rdd.inference.views import View

CANDIDATES = 1024  # for each picture
NMS_ROUNDS = 4  # an even number


class GPURuntime(PyTorchRuntime):
    batch_size = 16

    def __init__(
        self, network: torch.nn.Module, device: str = "cpu", fp32: bool = False, replays: bool = False
    ) -> None:
        """`replays` is for a network that is known to read nothing back: a CUDA graph then runs it."""
        super().__init__(network, device, fp32)
        self._is_cuda = self._device.type == "cuda"
        with self._selected():
            self._find = GraphedCall(self._candidates) if replays and self._is_cuda else self._candidates

    def _selected(self) -> AbstractContextManager[object]:
        """A graph records the streams of the thread's current device."""
        return torch.cuda.device(self._device) if self._is_cuda else nullcontext()

    @torch.no_grad()  # a capture in inference mode would bar later ones outside it
    def predict(
        self, pixels: Sequence[np.ndarray], views: Sequence[View], score_thr: float, nms_iou: float, multi_label: bool
    ) -> Outputs:
        runs = groupby(
            zip(pixels, views, strict=True), lambda pair: (pair[0].shape, pair[1].letterbox, pair[1].mirrored)
        )
        stacks = [(self._stacked([each for each, _ in alike]), *fit) for (_, *fit), alike in runs]
        with self._running, self._selected():
            images = [_letterboxed(stack.to(self._device, non_blocking=True), *fit) for stack, *fit in stacks]
            best, *everything = self._find(torch.cat(images), nms_iou=nms_iou, multi_label=multi_label)
            result = best.cpu().numpy()
            if result.shape[2] == CANDIDATES and (result[:, -1, -1] >= score_thr).any():
                # A threshold as low as that for mAP may pass even more.
                return tuple(each.cpu().numpy() for each in everything)
            return result[:, :4], result[:, 4:-1], *(surface.cpu().numpy() for surface in everything[2:])

    def _stacked(self, pixels: list[np.ndarray]) -> torch.Tensor:
        """In pinned memory, from which the device fetches them by itself."""
        stack = torch.empty((len(pixels), *pixels[0].shape), dtype=torch.uint8, pin_memory=self._is_cuda)
        np.stack(pixels, out=stack.numpy())
        return stack

    def _candidates(self, images: torch.Tensor, nms_iou: float, multi_label: bool) -> tuple[torch.Tensor, ...]:
        """The best as rows of box, scores by class after NMS and score before it; then the network's outputs."""
        all_boxes, all_scores, *surface = self._forward(images)
        boxes, labels, scores = _best_candidates(all_boxes, all_scores, multi_label)
        kept = _without_duplicates(boxes, labels, nms_iou)
        by_class = torch.zeros_like(all_scores[..., :1]).repeat(1, 1, scores.size(1))
        by_class.scatter_(1, labels[:, None], (scores * kept)[:, None])
        return torch.cat([boxes, by_class, scores[:, None]], dim=1), all_boxes, all_scores, *surface


def _letterboxed(pixels: torch.Tensor, box: Letterbox, mirrored: bool) -> torch.Tensor:
    """`View.apply` for a batch. OpenCV rounds on the way, so a value may differ by one."""
    height, width = pixels.shape[1:3]
    planes = pixels.permute(0, 3, 1, 2).flip(1)
    if (height, width) != (box.inner_height, box.inner_width):
        rows = _resizing(height, box.inner_height, pixels.device)
        columns = _resizing(width, box.inner_width, pixels.device)
        planes = (rows @ planes.float() @ columns.T).round().to(torch.uint8)
    top, bottom, left, right = box.padding
    padded = torch.nn.functional.pad(planes, (left, right, top, bottom), value=PAD_VALUE)
    return (padded.flip(3) if mirrored else padded).permute(0, 2, 3, 1).contiguous()


@lru_cache(64)
def _resizing(old: int, new: int, device: torch.device) -> torch.Tensor:
    """The matrix that does to a column what `resize` does. None of PyTorch's own modes averages by area as it does."""
    return torch.from_numpy(resize(np.eye(old, dtype=np.float32), old, new)).to(device)


def _best_candidates(
    boxes: torch.Tensor, scores: torch.Tensor, multi_label: bool
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Boxes (batch, 4, N), labels and scores, best first. A score that is not a number comes first of all."""
    cells = scores.size(2)
    contest, own_labels = (scores.flatten(1), None) if multi_label else scores.max(dim=1)
    best, places = contest.topk(min(CANDIDATES, contest.size(1)), dim=1)
    labels = places // cells if own_labels is None else own_labels.gather(1, places)
    return boxes.gather(2, (places % cells)[:, None].expand(-1, 4, -1)), labels, best


def _without_duplicates(boxes: torch.Tensor, labels: torch.Tensor, iou_thr: float) -> torch.Tensor:
    """Which ranked boxes to keep, by rounds of Cluster-NMS (Zheng et al., 2021).

    After an even number of rounds, no box that greedy NMS keeps has been dropped. So the host's NMS gives the same on
    the few that remain as on all, and no round has to be read back to see whether it was the last.
    """
    low, high = boxes[:, :2], boxes[:, 2:]
    sides = torch.minimum(high[..., None], high[:, :, None]) - torch.maximum(low[..., None], low[:, :, None])
    shared, areas = (torch.mul(*each.clamp(min=0).unbind(1)) for each in (sides, high - low))
    overlaps = shared / (areas[..., None] + areas[:, None] - shared).clamp(min=1e-12) > iou_thr
    drops = (overlaps & (labels[..., None] == labels[:, None])).triu(diagonal=1)
    kept = torch.ones_like(labels, dtype=torch.bool)
    for _ in range(NMS_ROUNDS):
        kept = ~(drops & kept[..., None]).any(dim=1)
    return kept
