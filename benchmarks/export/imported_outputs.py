"""Whether an imported network computes what it does in Ultralytics.

    python -m benchmarks.export.imported_outputs PHOTOS [yolov9c yolov10l] [--classes 80] [--img-size 160] [--keep DIR]

Ultralytics builds each network. Its weights and BatchNorm statistics are made random, and it is saved in fp16 as a
released file is. Both sides then run in fp32 on four photos, ours before and after folding. Exits with 1 if a raw
output or a score differs by more than 0.001.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from ultralytics.nn.tasks import DetectionModel

import rdd.plugin  # noqa: F401
from rdd.inference.letterbox import resize
from rdd.io.images import find_images, read_image
from rdd.plugin.export.deploy import DeployedNetwork
from rdd.plugin.weights.files import load_model
from rdd.plugin.weights.ultralytics_import import import_ultralytics

TOLERANCE = 1e-3


def randomised(name: str, classes: int, images: torch.Tensor) -> DetectionModel:
    """Statistics near those of the photos keep the signal alive through every layer, so that a wrong one would show."""
    network = DetectionModel(f"{name}.yaml", nc=classes, verbose=False)
    norms = [layer for layer in network.modules() if isinstance(layer, torch.nn.BatchNorm2d)]
    for layer in network.modules():
        if isinstance(layer, torch.nn.Conv2d) and layer.weight.requires_grad:
            layer.reset_parameters()  # YOLOv10's two heads start as copies
    for layer in norms:
        layer.momentum = 1.0
        layer.weight.uniform_(0.3, 0.6)
        layer.bias.normal_(0.5, 0.2)
    network.train()(images)
    for layer in norms:
        layer.running_mean += 0.1 * layer.running_var.sqrt() * torch.randn_like(layer.running_mean)
        layer.running_var *= torch.empty_like(layer.running_var).uniform_(0.9, 1.3)
    return network.eval()


def differences(network: DetectionModel, model: torch.nn.Module, pixels: torch.Tensor) -> dict[str, float]:
    images, head = pixels.permute(0, 3, 1, 2) / 255, network.model[-1]
    heads, features = {"": model.bbox_head}, model.extract_feat(images)
    if hasattr(head, "one2one_cv2"):
        head.end2end = True
        heads = {"one2one": model.bbox_head, "one2many": model.bbox_head.one_to_many}
    raw, pairs = network(images)[1], {}
    for key, own in heads.items():
        theirs, ours = raw[key] if key else raw, own.head_module.flat_outputs(features)
        pairs[f"{key} logits"] = ours.logits.mT, theirs["scores"]
        pairs[f"{key} bins"] = ours.bins.flatten(2).mT, theirs["boxes"]
    head.xyxy = True
    decoded, (boxes, scores) = head._inference(raw.get("one2one", raw)), DeployedNetwork(model)(pixels)
    pairs |= {"folded scores": (scores, decoded[:, 4:]), "folded boxes, px": (boxes, decoded[:, :4])}
    print(f"  the logits differ between photos by {next(iter(pairs.values()))[1].std(0).mean():.2g}")
    return {key.strip(): float((ours - theirs).abs().max()) for key, (ours, theirs) in pairs.items()}


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("names", nargs="*", default=["yolov9c", "yolov10l"])
    parser.add_argument("--classes", type=int, default=80)
    parser.add_argument("--img-size", type=int, default=160)
    parser.add_argument("--keep", type=Path, help="A folder for the .pt and model files")
    args = parser.parse_args()
    size = args.img_size, args.img_size - 32
    pixels = torch.from_numpy(
        np.stack([resize(read_image(path).pixels, *size) for path in find_images(args.photos)[:4]])
    )
    worst = 0.0
    for name in args.names:
        print(name)
        torch.manual_seed(0)
        network = randomised(name, args.classes, pixels.permute(0, 3, 1, 2) / 255)
        with tempfile.TemporaryDirectory() as scratch:
            source, target = (Path(args.keep or scratch, name + suffix) for suffix in (".pt", ".safetensors"))
            torch.save({"model": network.half(), "train_args": {"imgsz": args.img_size}}, source)
            import_ultralytics(source, target)
            found = differences(network.float(), load_model(target)[0], pixels)
        print("".join(f"  {key}: {value:.1e}\n" for key, value in found.items()), end="")
        worst = max(worst, *(value for key, value in found.items() if not key.endswith("px")))
    sys.exit(worst > TOLERANCE)


if __name__ == "__main__":
    main()
