"""A model's figures on the road's surface, as the model card gives them.

python -m benchmarks.bundled.surface_card RDD2022 ROAD_MASKS_VAL HIGHWAYS_VAL [--model FILE] [--precision P]
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from benchmarks.bundled.build_data import REACH
from scipy.stats import spearmanr

from rdd import Predictor
from rdd.data.dataset import load_dataset
from rdd.surface import Mask


def cracked_shares(predictor, highways):
    """In percent of the labelled lane, for each frame: in the model's mask, and as labelled."""
    for found in predictor.predict(highways / "images"):
        name = f"{Path(found.image).stem}.png"
        lane, cracks, potholes = (
            cv2.imread(str(highways / kind / name), 0) for kind in ("lanes", "cracks", "potholes")
        )
        labelled = cv2.dilate(cracks | potholes, np.ones((2 * REACH + 1,) * 2)) > 0
        masked = found.surface.mask(found.width, found.height) == Mask.CRACKED
        if lane.any():
            yield [100 * each[lane > 0].mean() for each in (masked, labelled)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("data", "masks", "highways"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--model")
    parser.add_argument("--precision", default="fp32")
    args = parser.parse_args()
    predictor = Predictor(args.model, precision=args.precision)
    shares, labelled = np.transpose(list(cracked_shares(predictor, args.highways)))
    rank = spearmanr(shares, labelled)[0]
    print(f"Highways: Spearman {rank:.3f}, mean {shares.mean():.1f}% against {labelled.mean():.1f}%")

    images = load_dataset(args.data).images("val")
    found = {Path(each.image).stem: each.surface for each in predictor.predict([image.path for image in images])}
    sound = [found[each.path.stem].cracked_share for each in images if each.country != "China" and not len(each.truth)]
    median, high = 100 * np.quantile(sound, [0.5, 0.9])
    print(f"{len(sound)} windscreen views without labelled damage: median {median:.2f}%, 90th percentile {high:.1f}%")
    print(f"From above, road is {np.mean([found[i.path.stem].road_share for i in images if i.country == 'China']):.1%}")
    overlaps = {}
    for path in sorted(args.masks.iterdir()):
        true = cv2.imread(str(path), 0) > 0
        road = found[path.stem].mask(*true.shape[::-1]) != Mask.REST
        overlaps[path.stem] = (road & true).sum() / (road | true).sum()
    print(f"Road: mean IoU {np.mean(list(overlaps.values())):.3f}; worst:", *sorted(overlaps, key=overlaps.get)[:8])


if __name__ == "__main__":
    main()
