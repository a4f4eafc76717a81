"""A map must lie on what was found, in the picture's pixels, and attention's must be its equation."""

import cv2
import numpy as np
import pytest
import torch
from torch import nn

from prediction_helpers import lively_model, road, write_model
from rdd.io.images import Picture, read_image, write_image
from rdd.plugin.explain.explainer import Explainer
from rdd.plugin.models.blocks.coord_attention import CoordAttention
from rdd.plugin.weights.files import build_model, model_info
from training_helpers import run_rdd, shipped_config

NARROW = {"widen_factor": 0.0625, "deepen_factor": 0.1, "img_size": 96}
RED, GREEN = (0, 0, 255), (0, 255, 0)


class PaintBackbone(nn.Module):
    def __init__(self):
        super().__init__()
        self.unused = nn.Parameter(torch.zeros(1))

    def forward(self, x):
        return tuple(nn.functional.avg_pool2d((x[:, :2] - x[:, 2:]).relu(), stride) for stride in (8, 16, 32))


def paint_detector():
    """Its first class is red paint and its second green, each scored by the share of a cell that it covers."""
    model, info = lively_model("yolov8n", classes=("D00", "D40"), **NARROW | {"img_size": 256})
    model.backbone, model.neck, head = PaintBackbone(), nn.Identity(), model.bbox_head.head_module
    for level in range(3):
        head.cls_preds[level], head.reg_preds[level] = nn.Conv2d(2, 2, 1), nn.Conv2d(2, 64, 1)
        head.cls_preds[level].weight.data = 8 * torch.eye(2)[..., None, None]
        head.cls_preds[level].bias.data.fill_(-4)
    return model, info


def middle(heat):
    moments = cv2.moments(heat)
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5


@pytest.mark.parametrize("method", ["layercam", "gradcam", "hirescam"])
@pytest.mark.parametrize("upright", [False, True])
def test_the_map_lies_on_the_object_of_its_class_through_a_letterbox(method, upright):
    # Halved to 256 x 100, with 14 rows of padding above; each patch then fills one cell of the coarsest level.
    pixels = np.zeros((200, 512, 3), np.uint8)
    pixels[36:100, 64:128], pixels[100:164, 384:448] = RED, GREEN
    pixels = pixels.transpose(1, 0, 2).copy() if upright else pixels
    for name, centre in {"D00": (96, 68), "pothole": (416, 132)}.items():
        _, maps = Explainer(*paint_detector(), method, only=name)(Picture(pixels, *pixels.shape[1::-1]))
        assert maps[method].shape == pixels.shape[:2]
        np.testing.assert_allclose(middle(maps[method]), centre[::-1] if upright else centre, atol=1.5)


def test_simams_map_is_its_equation():
    model, info = lively_model("rdd_yolo_v8n", **NARROW)
    pixels = road(96, 96)
    with torch.no_grad():
        stages = nn.Sequential(*model.backbone.children())
        x = model.backbone.stage4[:-1](stages[:-1](torch.from_numpy(pixels).flip(2).permute(2, 0, 1)[None] / 255))
    x = x[0].numpy()
    energy = (x - x.mean((1, 2), keepdims=True)) ** 2 / (4 * (x.var((1, 2), keepdims=True) + 1e-4)) + 0.5
    expected = (1 / (1 + np.exp(-energy))).mean(0)
    _, maps = Explainer(model, info, "attention")(Picture(pixels, 96, 96))
    np.testing.assert_allclose(maps["backbone.stage4.3"], cv2.resize(expected, (96, 96)), atol=1e-4)
    assert np.ptp(expected) > 0.01


def test_coordinate_attentions_weights_are_those_that_it_applies():
    torch.manual_seed(0)
    block, x = CoordAttention(8).eval(), torch.rand(1, 8, 3, 5) + 1
    torch.testing.assert_close(block.attention_weights(x), block(x) / x)


def test_each_attention_block_gets_a_map():
    narrow = {f"model.{part}.widen_factor": 0.125 for part in ("backbone", "neck", "bbox_head.head_module")}
    _, maps = Explainer(*lively_model("yolov7_ca", img_size=96, **narrow), "attention")(Picture(road(), 128, 96))
    assert len(maps) == 3
    assert all(heat.shape == (96, 128) and 0 < heat.min() < heat.max() < 1 for heat in maps.values())


RESNET = {"depth": 18, "base_channels": 8, "stem_channels": 8}
SMALL_RESNET = {f"model.backbone.{key}": value for key, value in RESNET.items()}
SMALL_RESNET |= {"model.neck.in_channels": [8, 16, 32, 64], "img_size": 96}
FAMILIES = {
    "yolov10l": NARROW,
    "yolov7_tiny": {"img_size": 96},
    "fcos": SMALL_RESNET | {"model.bbox_head.stacked_convs": 1},
    "faster_rcnn": SMALL_RESNET | {"model.roi_head.bbox_head.fc_out_channels": 8, "model.test_cfg.rpn.max_per_img": 9},
}


@pytest.mark.parametrize("name", FAMILIES)
def test_every_kind_of_detector_has_a_map(name):
    info = model_info(shipped_config(name, **FAMILIES[name]), score_thr=1.0)
    torch.manual_seed(0)
    model = build_model(info.model).eval()
    model.dataset_meta = {"classes": info.classes}
    for layer in ("backbone", "neck"):
        _, maps = Explainer(model, info, layer=layer)(Picture(road(128, 70), 128, 70))
        assert maps["layercam"].shape == (70, 128) and np.ptp(maps["layercam"]) > 0


@pytest.mark.slow
def test_the_command_draws_on_each_photo_and_lists_what_it_skipped(tmp_path):
    model = write_model(tmp_path / "model.safetensors")
    for name in ("a/road.jpg", "b/road.jpg"):
        write_image(tmp_path / "photos" / name, road(150, 90))
    (tmp_path / "photos/broken.jpg").write_text("Not found")
    arguments = "explain", tmp_path / "photos", "--model", model, "--show-dir", tmp_path / "maps"
    for method, folder in {"layercam": "layercam", "attention": "backbone.stage4.3"}.items():
        result = run_rdd(*arguments, "--method", method)
        assert (result.status, len(result.out.splitlines())) == (1, 2) and "broken.jpg" in result.err
        for name in ("a/road.jpg", "b/road.jpg"):
            assert read_image(tmp_path / "maps" / folder / name).pixels.shape == (90, 150, 3)
    run_rdd(*arguments, "--class", "kerb").assert_refused("kerb", "D00")
    run_rdd(*arguments, "--layer", "backbone.stage").assert_refused("Did you mean backbone.stage")
    run_rdd(*arguments, "--layer", "neck.top_down_layers").assert_refused(
        "does not give exactly one set of feature maps"
    )
    run_rdd(*arguments[:-1], tmp_path / "photos").assert_refused("would overwrite")
