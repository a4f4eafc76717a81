import numpy as np
import pytest
import torch
from mmyolo.models.task_modules.assigners.batch_task_aligned_assigner import BatchTaskAlignedAssigner
from mmyolo.registry import MODELS

from rdd.errors import UserError
from rdd.plugin.loader import padded
from rdd.plugin.models.backbones.timm_pyramid import TimmPyramid
from rdd.plugin.models.yolov7.anchors import fit_anchors, matched_share
from rdd.plugin.models.yolov8.assigner import ThinBoxAssigner
from training_helpers import batch_of, losses_of, shipped_model

SETTINGS = {"num_classes": 2, "topk": 10, "alpha": 0.5, "beta": 6.0, "use_ciou": True}
PRIORS = torch.cartesian_prod(*[torch.arange(4.0, 256, 8)] * 2)


def assign(assigner, boxes, predicted, scores):
    labels = torch.zeros(*boxes.shape[:2], 1)
    if not isinstance(assigner, ThinBoxAssigner):
        return assigner(predicted, scores, PRIORS, labels, boxes, torch.ones_like(labels))
    images = torch.arange(len(boxes))[:, None, None].expand_as(labels)
    return assigner.match(predicted, scores, PRIORS, torch.cat([images, labels, boxes], 2).flatten(0, 1))


@pytest.mark.parametrize("thickness", [1, 2, 4])
def test_a_hairline_gets_a_target_wherever_it_lies(thickness):
    tops = torch.arange(100, 108, 0.5)
    boxes = torch.stack([torch.tensor([20, top, 220, top + thickness]) for top in tops])[:, None]
    untrained = torch.cat([PRIORS - 60, PRIORS + 60], 1).expand(len(tops), -1, -1)
    scores = torch.full((len(tops), len(PRIORS), 2), 1e-3)
    ours = assign(ThinBoxAssigner(**SETTINGS), boxes, untrained, scores)
    stock = assign(BatchTaskAlignedAssigner(**SETTINGS), boxes, untrained, scores)
    assert (ours.scores.sum((1, 2)) > 1e-3).all()
    assert not stock["fg_mask_pre_prior"].any(1).all()
    assert torch.equal(ours.boxes[ours.weights > 0], boxes[ours.images[ours.weights > 0], 0])


def test_ordinary_boxes_are_assigned_as_upstream_does():
    torch.manual_seed(0)
    corners = torch.rand(3, 4, 2) * 150
    boxes = torch.cat([corners, corners + 50 + torch.rand(3, 4, 2) * 40], 2)
    reach = 25 + 15 * torch.rand(3, len(PRIORS), 4)
    inputs = boxes, torch.cat([PRIORS - reach[..., :2], PRIORS + reach[..., 2:]], 2), torch.rand(3, len(PRIORS), 2)
    ours, stock = assign(ThinBoxAssigner(**SETTINGS), *inputs), assign(BatchTaskAlignedAssigner(**SETTINGS), *inputs)
    torch.testing.assert_close(ours.scores, stock["assigned_scores"], atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_the_fixed_shape_loss_and_its_gradient_are_mmyolos(seed):
    torch.manual_seed(seed)
    stock = {"model.train_cfg.assigner.type": "BatchTaskAlignedAssigner", "model.train_cfg.assigner.eps": 1e-30}
    heads = shipped_model("rdd_yolo_v8n").bbox_head, shipped_model("rdd_yolo_v8n", **stock).bbox_head
    for layers in heads[0].head_module.reg_preds:  # boxes of about the right size, so that no two priors tie at zero
        layers[-1].bias.data.copy_(-(torch.arange(16.0).repeat(4) - 2).abs())
    heads[1].load_state_dict(heads[0].state_dict())
    heads[1].loss_cls = MODELS.build(
        dict(type="mmdet.CrossEntropyLoss", use_sigmoid=True, reduction="none", loss_weight=0.5)
    )
    heads[1].loss_bbox.reduction = "sum"
    corners = torch.rand(7, 2) * 50
    boxes = torch.cat([corners, corners + 40 + torch.rand(7, 2) * 30], 1)
    rows = torch.cat([torch.tensor([[0, 0, 0, 0, 2, 2, 2], [0, 1, 1, 3, 2, 0, 0]]).T, boxes], 1)
    batch = {"bboxes_labels": rows, "padded": padded(rows), "img_metas": [{}] * 3}
    features = [torch.randn(3, 64 * 2**level, 16 >> level, 16 >> level, requires_grad=True) for level in range(3)]
    ours, theirs = (head.loss(features, batch) for head in heads)
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4)
    gradients = (torch.autograd.grad(sum(losses.values()), features) for losses in (ours, theirs))
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-5)


def test_a_class_that_is_not_labelled_is_learnt_neither_way():
    head = shipped_model("rdd_yolo_v8n").bbox_head
    outputs = head.head_module.flat_outputs(
        [torch.randn(2, 64 * 2**level, 8 >> level, 8 >> level) for level in range(3)]
    )
    rows = torch.tensor([[0, 3, 40, 40, 60, 60], [0, ~1, 0, 0, 64, 32]])
    (gradient,) = torch.autograd.grad(head.mean_losses(outputs, padded(rows.float()))[0]["loss_cls"], outputs.logits)
    spared = torch.zeros_like(gradient, dtype=torch.bool)
    spared[0, outputs.centres[:, 1] < 32, 1] = True
    assert torch.equal(gradient == 0, spared)


def test_an_anchor_head_learns_no_background_where_a_class_is_not_labelled():
    head = shipped_model("yolov7_tiny").bbox_head
    features = [torch.randn(2, 128 * 2**level, 8 >> level, 8 >> level, requires_grad=True) for level in range(3)]
    rows = torch.tensor([[0.0, ~1, 0, 0, 64, 32]])
    batch = {"bboxes_labels": rows[:0], "padded": padded(rows), "img_metas": [{"batch_input_shape": (64, 64)}] * 2}
    learns = torch.autograd.grad(head.loss(features, batch)["loss_obj"], features[0])[0].any(1)
    assert not learns[0, :4].any() and learns[0, 4:].all() and learns[1].all()


def test_the_focal_term_is_mmdets_quality_focal_loss():
    logits, targets = torch.randn(9, 4), torch.rand(9, 4) * (torch.rand(9, 4) > 0.5)
    ours, theirs = (
        MODELS.build(cfg) for cfg in (dict(type="SmoothedBCELoss", gamma=2), dict(type="mmdet.QualityFocalLoss"))
    )
    torch.testing.assert_close(ours(logits, targets, "none").sum(1), theirs(logits, targets, reduction_override="none"))


def test_the_yolov8_head_computes_what_upstreams_does():
    from mmyolo.models import YOLOv8HeadModule

    module = shipped_model("rdd_yolo_v8n").bbox_head.head_module
    arguments = torch.randn(2, 64, 3, 5), module.cls_preds[0], module.reg_preds[0]
    torch.testing.assert_close(module.forward_single(*arguments), YOLOv8HeadModule.forward_single(module, *arguments))


@pytest.mark.slow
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


@pytest.mark.parametrize("name", ["rdd_yolo_v8n", "rdd_yolo_mobile", "rdd_yolo_dino", "yolov7_tiny"])
@pytest.mark.parametrize("boxes", [[], [(1, 4, 20, 60, 40)]])
@pytest.mark.slow
def test_every_parameter_gets_a_gradient_with_or_without_boxes(name, boxes):
    model = shipped_model(name)
    sum(losses_of(model, batch_of(boxes)).values()).backward()
    assert all(
        parameter.grad is not None and parameter.grad.isfinite().all()
        for parameter in model.parameters()
        if parameter.requires_grad
    )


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


def test_frozen_stages_keep_their_weights_and_statistics():
    model = shipped_model("rdd_yolo_mobile").train()
    stem, later = model.backbone.body.bn1, model.backbone.body.blocks[1][0].bn1
    losses_of(model, batch_of([]))
    assert (stem.weight.requires_grad, bool(stem.running_mean.any())) == (False, False)
    assert (later.weight.requires_grad, bool(later.running_mean.any())) == (True, True)
