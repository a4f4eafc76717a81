import numpy as np
import pytest
import torch
from mmengine.config import Config
from mmengine.registry import MODELS, DefaultScope
from timm.layers.coord_attn import CoordAttn
from torch import nn

import rdd.plugin  # noqa: F401
from rdd.plugin.models.blocks.bilinear_upsample import BilinearUpsample
from rdd.plugin.models.blocks.binary_loss import SmoothedBCELoss
from rdd.plugin.models.blocks.coord_attention import CoordAttention
from rdd.plugin.models.blocks.fast_backward import FastDepthwiseConv, FastPointwiseConv, speed_up_training
from rdd.plugin.models.blocks.ghost_conv import GhostConv
from rdd.plugin.models.blocks.simam import SimAM
from training_helpers import shipped_model


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_simam_is_equation_5():
    x = torch.randn(2, 3, 5, 7)
    t = x.double().numpy()
    mean, variance = t.mean(axis=(2, 3), keepdims=True), t.var(axis=(2, 3), keepdims=True)
    energy = 4 * (variance + 1e-4) / ((t - mean) ** 2 + 2 * variance + 2e-4)
    np.testing.assert_allclose(SimAM()(x), t / (1 + np.exp(-1 / energy)), atol=1e-6)


def test_simam_takes_its_statistics_in_fp32():
    x = (torch.randn(1, 2, 20, 20) * 400).half()  # whose squares overflow fp16
    torch.testing.assert_close(SimAM()(x), SimAM()(x.float()).half(), rtol=2e-3, atol=1e-2)


def test_bilinear_upsampling_aligns_corners():
    row = BilinearUpsample()(torch.tensor([[[[0.0, 3.0]]]]))[0, 0, 0]
    torch.testing.assert_close(row, torch.tensor([0.0, 1, 2, 3]))


@pytest.mark.parametrize("channels", [16, 7])
def test_ghost_conv_derives_its_second_half_from_its_first(channels):
    layer = GhostConv(4, channels, stride=2).eval()
    out = layer(torch.randn(1, 4, 10, 10))
    half = (channels + 1) // 2
    assert out.shape == (1, channels, 5, 5)
    torch.testing.assert_close(out[:, half:], layer.cheap(out[:, :half])[:, : channels - half])


@pytest.mark.parametrize("training", [True, False])
def test_coord_attention_matches_timm(training):
    ours = CoordAttention(320).train(training)
    theirs = CoordAttn(320, rd_channels=10, bias=True, norm_layer=lambda width, **_: nn.BatchNorm2d(width, eps=1e-3))
    for own, other in zip(
        (*ours.squeeze[:2], ours.row_gate, ours.column_gate), ("conv1", "bn1", "conv_h", "conv_w"), strict=True
    ):
        getattr(theirs, other).load_state_dict(own.state_dict())
    x = torch.randn(2, 320, 5, 9)
    torch.testing.assert_close(ours(x), theirs.train(training)(x))


def test_attention_feeds_both_the_output_and_the_next_level_of_yolov7():
    neck = shipped_model("yolov7_tiny", **{"model.neck.attention_cfg": {"type": "CoordAttention"}}).eval().neck
    inputs = [torch.randn(1, width, side, side) for width, side in ((128, 8), (256, 4), (512, 2))]
    before = neck(inputs)
    neck.top_down_layers[-1].attention.row_gate.bias.data.fill_(-30)
    assert not any(torch.equal(old, new) for old, new in zip(before, neck(inputs), strict=True))
    assert set(shipped_model("yolov7_tiny").neck.state_dict()) < set(neck.state_dict())


def test_coord_attention_fits_the_yolov8_neck():
    model = shipped_model("rdd_yolo_v8n", **{"model.neck.attention_cfg": {"type": "CoordAttention"}})
    assert [type(layer) for layer in model.neck.out_layers] == [CoordAttention] * 3
    assert [level.shape[1] for level in model.extract_feat(torch.rand(2, 3, 64, 64))] == [64, 128, 256]


def test_smoothed_loss_is_its_equation():
    p = torch.tensor([0.8, 0.3])
    loss = SmoothedBCELoss(0.5, label_smoothing=0.1, pos_weight=2)(p.logit(), torch.tensor([1.0, 0.0]))
    t = torch.tensor([0.95, 0.05])
    torch.testing.assert_close(loss, -0.5 * (2 * t * p.log() + (1 - t) * (1 - p).log()).mean())


@pytest.mark.parametrize(
    ("kernel", "stride", "padding"), [(3, 1, 1), (3, 2, 1), (5, 1, 2), (5, 2, 2), (7, 2, 3), (5, 2, 0)]
)
@pytest.mark.parametrize("shape", [(12, 12), (9, 11)])
def test_fast_depthwise_gradients_are_pytorchs(kernel, stride, padding, shape):
    conv = nn.Conv2d(6, 6, kernel, stride, padding, groups=6, bias=False)
    x = torch.randn(2, 6, *shape, requires_grad=True)
    expected = torch.autograd.grad(conv(x).square().sum(), (x, conv.weight))
    speed_up_training(conv)
    assert type(conv) is FastDepthwiseConv
    torch.testing.assert_close(
        torch.autograd.grad(conv(x).square().sum(), (x, conv.weight)), expected, rtol=1e-4, atol=1e-4
    )


@pytest.mark.parametrize(("shape", "slack"), [((4, 7), None), ((1, 1), None), ((20, 24), 1e-4)])
def test_fast_pointwise_gradients_are_pytorchs(shape, slack):
    torch.manual_seed(0)
    layers = nn.Sequential(nn.Conv2d(3, 5, 1, bias=False), nn.SiLU(inplace=True), nn.Conv2d(5, 2, 1))
    x = torch.randn(2, 6, *shape, requires_grad=True)
    expected = torch.autograd.grad(layers(x[:, :3]).square().sum(), (x, *layers.parameters()))
    speed_up_training(layers)
    assert type(layers[0]) is type(layers[2]) is FastPointwiseConv
    found = torch.autograd.grad(layers(x[:, :3]).square().sum(), (x, *layers.parameters()))
    torch.testing.assert_close(found, expected, rtol=slack, atol=slack)


def test_a_stock_mmdet_model_trains_with_our_layers_by_config_alone(tmp_path):
    from mmdet.testing import demo_mm_inputs
    from mmengine.optim import OptimWrapper

    path = tmp_path / "retina.py"
    path.write_text(
        "_base_ = 'mmdet::_base_/models/retinanet_r50_fpn.py'\n"
        "model = dict(\n"
        "    backbone=dict(depth=50, base_channels=8, stem_channels=8, init_cfg=None, frozen_stages=-1, plugins=[\n"
        "        dict(cfg=dict(type='SimAM'), position='after_conv3'),\n"
        "        dict(cfg=dict(type='GhostConv'), position='after_conv2')]),\n"
        "    neck=dict(in_channels=[32, 64, 128, 256], out_channels=16, conv_cfg=dict(type='GhostConv'),\n"
        "              upsample_cfg=dict(mode='nearest')),\n"
        "    bbox_head=dict(in_channels=16, feat_channels=16))\n"
    )
    with DefaultScope.overwrite_default_scope("mmdet"):
        model = MODELS.build(Config.fromfile(path).model)
    assert any(isinstance(module, SimAM) for module in model.backbone.modules())
    ghosts = [
        next(m for m in part.modules() if isinstance(m, GhostConv)) for part in (model.backbone.layer4, model.neck)
    ]
    before = [ghost.cheap.conv.weight.clone() for ghost in ghosts]
    optimiser = OptimWrapper(torch.optim.SGD(model.parameters(), lr=0.1))
    log = model.train_step(demo_mm_inputs(2, [[3, 128, 128]] * 2), optimiser)
    assert log["loss"].isfinite()
    assert not any(torch.equal(old, ghost.cheap.conv.weight) for old, ghost in zip(before, ghosts, strict=True))


def test_packing_slices_changes_no_gradient():
    from mmyolo.models.layers import CSPLayerWithTwoConv

    with DefaultScope.overwrite_default_scope("mmyolo"):
        block = CSPLayerWithTwoConv(8, 8).to(memory_format=torch.channels_last)
    x = torch.randn(2, 8, 6, 5).contiguous(memory_format=torch.channels_last).requires_grad_()
    expected = torch.autograd.grad(block(x).square().sum(), (x, *block.parameters()))
    speed_up_training(block)
    inputs = []
    block.blocks[0].conv1.register_forward_pre_hook(lambda layer, given: inputs.extend(given))
    found = torch.autograd.grad(block(x).square().sum(), (x, *block.parameters()))
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)
    assert inputs[0].is_contiguous(memory_format=torch.channels_last)
