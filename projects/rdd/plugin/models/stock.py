"""Lets detectors and heads that know nothing of this package train on its batches and test on its letterboxes."""

from typing import Any

import torch
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData
from mmyolo.models import YOLODetector, YOLOv5DetDataPreprocessor, YOLOv5Head, YOLOv7Head, YOLOv8Head
from torch import nn

from rdd.errors import UserError
from rdd.plugin.models.overrides import known_base, overrides


def trait(detector: nn.Module, name: str) -> Any:
    """One of RoadHead's attributes, for the detector's head. For a stock head, nearly all are False."""
    head = getattr(detector, "bbox_head", None)
    sums = known_base(type(head)) in (YOLOv5Head, YOLOv7Head, YOLOv8Head)
    return getattr(head, name, name == "sums_loss_over_images" and sums)


def box_head(detector: nn.Module) -> nn.Module:
    """The part that gives the final boxes, and holds their `test_cfg`."""
    return detector.roi_head if hasattr(detector, "roi_head") else detector.bbox_head


def has_surface(detector: nn.Module) -> bool:
    return getattr(detector, "surface_head", None) is not None


def loss_arguments(detector: nn.Module, batch: dict[str, Any]) -> dict[str, Any]:
    """A batch from `stack_samples`, on the device and in the form that the detector takes."""
    preprocessor, labels = detector.data_preprocessor, batch["data_samples"]
    if not isinstance(labels, dict) or "padded" not in labels:  # the config has a `collate_fn` of its own
        return preprocessor(batch, True)
    if not trait(detector, "takes_partial_labels") and (labels["padded"][:, 1] < 0).any():
        raise UserError(
            "This model's loss would learn unlabelled damage as undamaged road: leave out `labelled_classes`."
        )
    if not isinstance(preprocessor, YOLOv5DetDataPreprocessor):
        return preprocessor({"inputs": batch["inputs"], "data_samples": data_samples(batch)}, True)
    if preprocessor.batch_augments or overrides(preprocessor):  # they know only mmyolo's table of boxes
        return preprocessor(batch, True)
    # The preprocessor's work, without its channel index: uploading that list would wait for the device.
    pixels, labels = preprocessor.cast_data([batch["inputs"], labels])
    pixels = normalised(pixels, preprocessor)
    return {
        "inputs": pixels,
        "data_samples": labels | {"img_metas": [{"batch_input_shape": pixels.shape[2:]}] * len(pixels)},
    }


def normalised(pixels: torch.Tensor, preprocessor: nn.Module) -> torch.Tensor:
    """Normalises the pixels row by row, since a CPU cannot vectorise over three channels."""
    result = pixels.to(torch.float32, memory_format=torch.channels_last, copy=True)
    if preprocessor._channel_conversion:
        result[:, 0], result[:, 2] = pixels[:, 2], pixels[:, 0]
    if preprocessor._enable_normalize:
        mean, std = (each.flatten().repeat(pixels.shape[3]) for each in (preprocessor.mean, preprocessor.std))
        result.permute(0, 2, 3, 1).flatten(2).sub_(mean).div_(std)
    return result


def data_samples(batch: dict[str, Any]) -> list[DetDataSample]:
    rows, shape, samples = batch["data_samples"]["bboxes_labels"], tuple(batch["inputs"].shape[2:]), []
    for index in range(len(batch["inputs"])):
        own = rows[rows[:, 0] == index]
        samples.append(DetDataSample(metainfo={"img_shape": shape, "ori_shape": shape, "scale_factor": (1.0, 1.0)}))
        samples[-1].gt_instances = InstanceData(bboxes=own[:, 2:], labels=own[:, 1].long())
    return samples


def remove_padding(detector: nn.Module, inputs: Any, outputs: Any) -> None:
    for sample in outputs if isinstance(outputs, list) else ():
        if isinstance(sample, DetDataSample) and "pad_param" in sample:
            (top, _, left, _), (across, down), (height, width) = sample.pad_param, sample.scale_factor, sample.ori_shape
            boxes = sample.pred_instances.bboxes
            boxes = (boxes - boxes.new_tensor([left / across, top / down] * 2)).clamp(min=0)
            sample.pred_instances.bboxes = torch.minimum(boxes, boxes.new_tensor([width, height] * 2))
            boxes = sample.pred_instances.bboxes
            sample.pred_instances = sample.pred_instances[(boxes[:, 2:] > boxes[:, :2]).all(1)]


def undo_letterboxes(detector: nn.Module) -> None:
    """Makes an mmdet detector remove the padding at the top and left from its boxes, as mmyolo's do."""
    if not isinstance(detector, YOLODetector) and not hasattr(detector, "padding_hook"):
        detector.padding_hook = detector.register_forward_hook(remove_padding)


def hide_later_aliases(detector: nn.Module) -> None:
    """Drops the second names that DDQ gives some layers in its first step. They would not load into a new model."""
    first = set(detector.state_dict())

    def drop(module: nn.Module, state: dict[str, torch.Tensor], prefix: str, metadata: Any) -> None:
        if later := [name for name in state if name.removeprefix(prefix) not in first]:
            places = {tensor.data_ptr() for name, tensor in state.items() if name not in later}
            for name in later:
                if state[name].data_ptr() in places:
                    del state[name]

    detector.register_state_dict_post_hook(drop)
