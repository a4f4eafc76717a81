"""A detector as every runtime and export runs it: pixels in, boxes and scores out, at any shape."""

from copy import deepcopy

import torch
from mmdet.structures import DetDataSample
from mmyolo.models import YOLODetector, YOLOv5Head, YOLOv8HeadModule
from mmyolo.models.task_modules import YOLOv5BBoxCoder
from torch import nn

from rdd.errors import NotExportable
from rdd.inference.fusion import KEEP_ALL_IOU
from rdd.inference.letterbox import STRIDE
from rdd.plugin.export.folding import fold
from rdd.plugin.models.head import RoadHead
from rdd.plugin.models.overrides import overrides
from rdd.plugin.models.stock import box_head, has_surface
from rdd.plugin.models.yolov7.decoder import AnchorDecoder
from rdd.plugin.models.yolov8.decoder import decoder_of

MAX_CANDIDATES = 3000
PREDICTING = {"test_step", "predict", "predict_by_feat", "_bbox_post_process"}


class DeployedNetwork(nn.Module):
    """Takes letterboxed RGB as uint8 (batch, height, width, 3).

    Gives boxes (batch, 4, N), as x1, y1, x2, y2 in its input's pixels, and scores (batch, classes, N). A surface
    head adds its probabilities, (batch, 2, rows, columns).
    """

    def __init__(self, detector: nn.Module, casts_first: bool = False, folded: bool = True) -> None:
        super().__init__()
        self.casts_first = casts_first  # TensorRT takes uint8 only straight into a Cast
        example = torch.zeros(1, 3, 2 * STRIDE, 2 * STRIDE)
        if not isinstance(detector, YOLODetector):
            raise NotExportable(
                f"{type(detector).__name__} runs in PyTorch only, and cannot be exported: use its model file."
            )
        _check_preprocessing(detector.data_preprocessor)
        for part in (detector, detector.bbox_head):
            if changed := set(overrides(part)) & PREDICTING:
                raise NotExportable(
                    f"{type(part).__name__} overrides {min(changed)}, which an export would leave out: "
                    "use its model file, which runs in PyTorch only."
                )
        self.detector = fold(detector, example) if folded else deepcopy(detector)
        if hasattr(self.detector.bbox_head, "one_to_many"):  # YOLOv10's, which only trains
            del self.detector.bbox_head.one_to_many
        self.decoder = _decoder_for(self.detector.bbox_head)
        self.eval()

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, ...]:
        pixels = images.float().permute(0, 3, 1, 2) if self.casts_first else images.permute(0, 3, 1, 2).float()
        features = self.detector.extract_feat(pixels / 255)
        surface = [self.detector.surface_logits(features).sigmoid()] if has_surface(self.detector) else []
        return *self.decoder(features), *surface


class MMDetNetwork(nn.Module):
    """Any detector by its own `test_step`, with DeployedNetwork's inputs and outputs. It decodes, and we suppress."""

    def __init__(self, detector: nn.Module) -> None:
        super().__init__()
        self.detector = deepcopy(detector).eval()
        self.class_count = len(detector.dataset_meta["classes"])
        settings = box_head(self.detector).test_cfg
        if (settings or {}).get("nms", {}).get("type") == "nms":  # a set of queries has no NMS, and few boxes
            settings.update(nms={"type": "nms", "iou_threshold": KEEP_ALL_IOU}, max_per_img=MAX_CANDIDATES)

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, ...]:
        shape = tuple(images.shape[1:3])
        samples = [DetDataSample(metainfo=dict(img_shape=shape, ori_shape=shape, scale_factor=(1, 1))) for _ in images]
        with torch.autocast(images.device.type, enabled=False):  # its boxes would be decoded in half precision
            inputs = list(images.flip(3).permute(0, 3, 1, 2))
            samples = self.detector.test_step({"inputs": inputs, "data_samples": samples})
        boxes, scores = (
            torch.zeros(len(images), rows, MAX_CANDIDATES, device=images.device) for rows in (4, self.class_count)
        )
        for index, found in enumerate(sample.pred_instances[:MAX_CANDIDATES] for sample in samples):
            boxes[index, :, : len(found)] = found.bboxes.T
            scores[index, :, : len(found)].scatter_(0, found.labels[None], found.scores[None].float())
        surface = [torch.stack([sample.pred_surface for sample in samples])] if has_surface(self.detector) else []
        return boxes, scores, *surface


def _check_preprocessing(preprocessor: nn.Module) -> None:
    bgr = torch.tensor([10, 20, 30], dtype=torch.uint8).view(3, 1, 1)
    if not torch.allclose(preprocessor({"inputs": [bgr]})["inputs"][0, :, 0, 0], bgr.flatten().flip(0) / 255):
        raise NotExportable(
            "The model's data_preprocessor does not give RGB in 0 to 1, which is what every runtime feeds it: "
            "normalise inside the backbone, or use the model file, which runs in PyTorch only."
        )


def _decoder_for(head: nn.Module) -> nn.Module:
    if isinstance(head, YOLOv5Head) and max(head.featmap_strides) <= STRIDE:
        if isinstance(head, RoadHead):
            return head.decoder()
        if isinstance(head.head_module, YOLOv8HeadModule):
            return decoder_of(head)
        if isinstance(head.bbox_coder, YOLOv5BBoxCoder):
            return AnchorDecoder(head)
    raise NotExportable(
        f"{type(head).__name__} is not a YOLOv5, v7 or v8 head of stride {STRIDE} or less: "
        "use its model file, which runs in PyTorch only."
    )
