import numpy as np
import pytest
import torch
from mmyolo.models.task_modules.assigners.batch_task_aligned_assigner import BatchTaskAlignedAssigner

from rdd.errors import UserError
from rdd.plugin.models import ThinBoxAssigner, TimmPyramid
from rdd.plugin.models.yolov7.anchors import fit_anchors, matched_share
from training_helpers import batch_of, losses_of, shipped_model

SETTINGS = {"num_classes": 2, "topk": 10, "alpha": 0.5, "beta": 6.0, "use_ciou": True}
PRIORS = torch.cartesian_prod(*[torch.arange(4.0, 256, 8)] * 2)


def assign(assigner, boxes, predicted, scores):
    labels = torch.zeros(*boxes.shape[:2], 1)
    return assigner(predicted, scores, PRIORS, labels, boxes, torch.ones_like(labels))


@pytest.mark.parametrize("thickness", [1, 2, 4])
def test_a_hairline_gets_a_target_wherever_it_lies(thickness):
    tops = torch.arange(100, 108, 0.5)
    boxes = torch.stack([torch.tensor([20, top, 220, top + thickness]) for top in tops])[:, None]
    untrained = torch.cat([PRIORS - 60, PRIORS + 60], 1).expand(len(tops), -1, -1)
    scores = torch.full((len(tops), len(PRIORS), 2), 1e-3)
    ours = assign(ThinBoxAssigner(**SETTINGS), boxes, untrained, scores)
    stock = assign(BatchTaskAlignedAssigner(**SETTINGS), boxes, untrained, scores)
    assert (ours["assigned_scores"].sum((1, 2)) > 1e-3).all()
    assert not stock["fg_mask_pre_prior"].any(1).all()
    assert all(
        (found[mask] == box).all()
        for found, mask, box in zip(ours["assigned_bboxes"], ours["fg_mask_pre_prior"], boxes, strict=True)
    )


def test_ordinary_boxes_are_assigned_as_upstream_does():
    torch.manual_seed(0)
    corners = torch.rand(3, 4, 2) * 150
    boxes = torch.cat([corners, corners + 50 + torch.rand(3, 4, 2) * 40], 2)
    reach = 25 + 15 * torch.rand(3, len(PRIORS), 4)
    inputs = boxes, torch.cat([PRIORS - reach[..., :2], PRIORS + reach[..., 2:]], 2), torch.rand(3, len(PRIORS), 2)
    ours, stock = assign(ThinBoxAssigner(**SETTINGS), *inputs), assign(BatchTaskAlignedAssigner(**SETTINGS), *inputs)
    torch.testing.assert_close(ours["assigned_scores"], stock["assigned_scores"], atol=1e-4, rtol=1e-4)


def test_the_yolov8_head_computes_what_upstreams_does():
    from mmyolo.models import YOLOv8HeadModule

    module = shipped_model("rdd_yolo_v8n").bbox_head.head_module
    arguments = torch.randn(2, 64, 3, 5), module.cls_preds[0], module.reg_preds[0]
    torch.testing.assert_close(module.forward_single(*arguments), YOLOv8HeadModule.forward_single(module, *arguments))


def test_boxes_are_decoded_and_suppressed_in_fp32_under_autocast():
    torch.manual_seed(0)
    head = shipped_model("rdd_yolo_v8n").bbox_head.eval()
    scores = [torch.randn(1, 4, side, side).bfloat16() - 6 for side in (80, 40, 20)]
    distances = [torch.rand(1, 4, side, side).bfloat16() * 9 for side in (80, 40, 20)]
    metas = [{"ori_shape": (640, 640), "scale_factor": (1, 1)}]
    exact = head.predict_by_feat([s.float() for s in scores], [d.float() for d in distances], batch_img_metas=metas)[0]
    head.featmap_sizes = None
    with torch.autocast("cpu", torch.bfloat16):
        reduced = head.predict_by_feat(scores, distances, batch_img_metas=metas)[0]
    assert torch.equal(reduced.bboxes, exact.bboxes)


@pytest.mark.parametrize("name", ["rdd_yolo_v8n", "rdd_yolo_mobile", "yolov7_tiny"])
@pytest.mark.parametrize("boxes", [[], [(1, 4, 20, 60, 40)]])
def test_every_parameter_gets_a_gradient_with_or_without_boxes(name, boxes):
    model = shipped_model(name)
    sum(losses_of(model, batch_of(boxes)).values()).backward()
    assert all(parameter.grad is not None and parameter.grad.isfinite().all() for parameter in model.parameters())


def test_a_one_class_anchor_model_can_score_over_a_half():
    head = shipped_model("yolov7_tiny", classes=("D40",)).bbox_head.eval()
    for layer in head.head_module.convs_pred:
        layer[1].bias.data.view(3, 6)[:, 4:] = torch.tensor([3.0, -3.0])
    outputs = head([torch.zeros(1, width, 2, 2) for width in (128, 256, 512)])
    found = head.predict_by_feat(*outputs, batch_img_metas=[{"ori_shape": (64, 64), "scale_factor": (1, 1)}])[0]
    assert found.scores.max() > 0.9


def test_anchor_losses_follow_class_count_and_size_as_mmyolos_configs_do():
    from mmyolo.models import YOLOv7Head

    model = shipped_model("yolov7_tiny")
    data = model.data_preprocessor(batch_of([(1, 4, 20, 40, 50)]), True)
    outputs, (boxes, metas) = model.bbox_head(model.extract_feat(data["inputs"])), data["data_samples"].values()
    ours, unscaled = (
        kind.loss_by_feat(model.bbox_head, *outputs, boxes.clone(), metas)
        for kind in (type(model.bbox_head), YOLOv7Head)
    )
    ratios = {name: (ours[name] / unscaled[name]).item() for name in ours}
    assert ratios == pytest.approx({"loss_cls": 4 / 80, "loss_obj": (64 / 640) ** 2, "loss_bbox": 1})


def test_fitted_anchors_match_cracks_that_cocos_miss():
    cracks = np.repeat([[200, 10], [160, 6], [600, 30], [15, 300]], 20, axis=0) * np.random.default_rng(0).uniform(
        0.95, 1.05, (80, 2)
    )
    coco = shipped_model("yolov7_tiny").bbox_head.anchors.numpy().reshape(-1, 2)
    assert matched_share(cracks, coco, 4) < 0.2
    assert matched_share(cracks, fit_anchors(cracks, 9, 4), 4) == 1


@pytest.mark.parametrize("name", ["resnet10t", "convnext_atto", "lcnet_050"])
def test_another_timm_backbone_is_one_line(name):
    model = shipped_model("rdd_yolo_mobile", **{"model.backbone.model_name": name})
    assert [tuple(level.shape[1:]) for level in model.extract_feat(torch.rand(2, 3, 64, 96))] == [
        (64, 8, 12),
        (128, 4, 6),
        (256, 2, 3),
    ]


@pytest.mark.parametrize("name", ["hf-hub:someone/resnet18", "resnet81"])
def test_a_backbone_name_must_be_one_of_timms_own(name):
    with pytest.raises(UserError, match="timm has no model"):
        TimmPyramid(name, [64, 128, 256])
