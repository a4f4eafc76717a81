import numpy as np
import pytest
import torch
from torch import nn

from prediction_helpers import lively_model, road
from rdd.errors import UserError
from rdd.inference.runtimes import openvino, pytorch
from rdd.plugin.export.deploy import DeployedNetwork
from rdd.plugin.export.folding import fold
from rdd.plugin.export.formats import export, to_checked_onnx
from rdd.plugin.export.tracing import check_against_source

NARROW = {f"model.{part}.widen_factor": 0.125 for part in ("backbone", "neck", "bbox_head.head_module")}
FAMILIES = {
    "rdd_yolo_mobile": {},
    "yolov7_ca": NARROW,
    "yolov9c": NARROW,
    "yolov10l": NARROW | {"deepen_factor": 0.1},
    "yolov7_tiny": {"classes": ("D40",)},
    "yolov5x": NARROW | {"model.backbone.deepen_factor": 0.1, "model.neck.deepen_factor": 0.1},
}


@pytest.mark.parametrize("name", FAMILIES)
@pytest.mark.slow
def test_folded_and_converted_networks_give_the_unfolded_boxes(name, tmp_path):
    model, info = lively_model(name, **FAMILIES[name])
    if hasattr(model.bbox_head, "set_anchors"):
        model.bbox_head.set_anchors(model.bbox_head.anchors.flip(-1) * 0.3)
    network = DeployedNetwork(model)
    left = {type(layer).__name__ for layer in network.modules()}
    assert not [kind for kind in left if "BatchNorm" in kind or "Implicit" in kind]
    assert not [key for key in network.state_dict() if "rbr_dense" in key]
    assert any(isinstance(layer, nn.BatchNorm2d) for layer in model.modules()), "the source was changed"
    check_against_source(pytorch.PyTorchRuntime(network), model)
    export(model, info, "torch", tmp_path / "traced.pt")
    check_against_source(pytorch.PyTorchRuntime(pytorch.read_export(tmp_path / "traced.pt")[0]), model)

    # In the default precision, too, the decoder must stay in fp32: bf16 would put x on a grid of 4 px out here.
    content, wide = to_checked_onnx(model, info), road(1024, 32)[None]
    boxes, *_ = openvino.OpenVINORuntime(lambda: openvino.from_onnx(content), None, fp32=False)(wide)
    errors = np.abs(boxes - pytorch.PyTorchRuntime(network)(wide)[0])[boxes > 512]
    assert np.median(errors) < 0.5


class Tangled(nn.Module):
    """Each BatchNorm is declared after a convolution, but only the last may be folded."""

    def __init__(self):
        super().__init__()
        self.shared, self.after_shared = nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3)
        self.activated, self.after_activation = nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3)
        self.repeated, self.after_repeated = nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3)
        self.plain, self.after_plain = nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3)

    def forward(self, x):
        x = self.shared(x)
        x = x + self.after_shared(x)
        x = self.after_activation(self.activated(x).relu_())
        x = self.after_repeated(self.repeated(self.repeated(x)))
        return self.after_plain(self.plain(x))


def test_only_what_follows_a_convolution_alone_is_folded():
    torch.manual_seed(0)
    model, x = Tangled(), torch.rand(2, 3, 4, 4)
    model(x)
    folded = fold(model, x)
    assert [name for name, layer in folded.named_children() if isinstance(layer, nn.Identity)] == ["after_plain"]
    torch.testing.assert_close(folded(x), model.eval()(x))


def test_the_check_catches_a_network_that_differs():
    model, _ = lively_model("yolov5x", **FAMILIES["yolov5x"])
    stale = DeployedNetwork(model)
    model.bbox_head.set_anchors(model.bbox_head.anchors * 1.05)
    with pytest.raises(UserError, match="does not give the model's boxes"):
        check_against_source(pytorch.PyTorchRuntime(stale), model)


def test_a_model_that_expects_other_pixels_is_refused():
    model, _ = lively_model("yolov5x", **FAMILIES["yolov5x"], **{"model.data_preprocessor.bgr_to_rgb": False})
    with pytest.raises(UserError, match="RGB in 0 to 1"):
        DeployedNetwork(model)
