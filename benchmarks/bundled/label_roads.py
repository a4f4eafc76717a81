"""Model-labels the road in more pictures than have a mask: a small classifier on DINOv2's patches learns from those.

    python -m benchmarks.bundled.label_roads WIDE ROAD_MASKS HIGHWAYS_TRAIN OUT

OUT gets each picture's probability of road, as a small PNG. Pooling hundreds of masks evens out their single
mistakes, such as a bonnet or a pavement, and reaches the highways' other lanes, which nobody labelled.
"""

import random
import sys
from pathlib import Path

import cv2
import numpy as np
import timm
import torch
from torch import nn

PATCH, SQUARE, WIDE = 14, (28, 28), (35, 22)  # patches across and down
COUNTS = {"Czech": 700, "India": 991, "Japan": 213}


def patches(network, path, grid):
    pixels = cv2.resize(cv2.imread(str(path)), np.multiply(grid, PATCH), interpolation=cv2.INTER_AREA)[..., ::-1]
    pixels = (pixels / 255 - network.pretrained_cfg["mean"]) / network.pretrained_cfg["std"]
    with torch.no_grad():
        return network.forward_features(torch.tensor(pixels).permute(2, 0, 1)[None].bfloat16())[0, 1:]


def cells(path, grid):
    mask = (cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) > 0).astype(np.float32)
    return torch.tensor(cv2.resize(mask, grid, interpolation=cv2.INTER_AREA)).flatten()


def fit(features, targets):
    classifier = nn.Sequential(nn.Dropout(0.2), nn.Linear(features.shape[1], 32), nn.GELU(), nn.Linear(32, 1))
    optimizer = torch.optim.AdamW(classifier.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=1200)
    for _ in range(schedule.total_steps):
        rows = torch.randint(len(features), (1024,))
        optimizer.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(
            classifier(features[rows].float())[:, 0], targets[rows]
        ).backward()
        optimizer.step(), schedule.step()
    return classifier.eval()


def windscreen_images(wide):
    """Those with damage first."""
    training = set((wide / "RDD2022/splits/train.txt").read_text().split())
    for country, count in COUNTS.items():
        labels = [path for path in sorted((wide / "RDD2022" / country).rglob("*.xml")) if path.stem in training]
        labels.sort(key=lambda path: b"<object>" not in path.read_bytes())
        yield from (path.parents[2] / "images" / f"{path.stem}.jpg" for path in labels[:count])


def main(wide, masks, highways, out):
    random.seed(0), torch.manual_seed(0)
    network = timm.create_model("vit_small_patch14_dinov2.lvd142m", pretrained=True, dynamic_img_size=True)
    network = network.eval().bfloat16()
    images = {path.stem: path for path in (wide / "RDD2022").rglob("*.jpg")}
    frames = sorted((highways / "images").iterdir())
    known = {images[mask.stem]: patches(network, images[mask.stem], SQUARE) for mask in sorted(masks.iterdir())}
    pairs = [(features, cells(masks / f"{path.stem}.png", SQUARE)) for path, features in known.items()]
    for path in random.sample(frames, 60):
        known[path], lane = patches(network, path, WIDE), cells(highways / "lanes" / f"{path.stem}.png", WIDE) > 0.9
        pairs.append((known[path][lane], torch.ones(int(lane.sum()))))
    classifier = fit(*map(torch.cat, zip(*pairs, strict=True)))
    out.mkdir(parents=True, exist_ok=True)
    squares = [*windscreen_images(wide), *sorted((wide / "unlabelled/Japan").iterdir())[::2]]
    for path, grid in [*((path, SQUARE) for path in squares), *((path, WIDE) for path in frames[::2])]:
        if (out / f"{path.stem}.png").exists():
            continue
        with torch.no_grad():
            road = classifier((known[path] if path in known else patches(network, path, grid)).float()).sigmoid()
        cv2.imwrite(str(out / f"{path.stem}.png"), (255 * road.view(grid[::-1]).numpy()).round().astype(np.uint8))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:5]))
