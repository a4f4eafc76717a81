"""Compares `rdd score --errors` with the tidecv package, on real predictions.

rdd test rdd_yolo_mobile rdd_yolo_mobile --data DATA --work-dir tested
python -m benchmarks.prediction.tide_agreement tested/predictions.jsonl DATA
"""

import argparse
from dataclasses import replace
from pathlib import Path

from rdd.predictor.scoring import score_file
from rdd.scoring.diagnosis import Diagnosis
from scoring_helpers import tide_errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("predictions", type=Path)
    parser.add_argument("data", type=Path)
    args = parser.parse_args()
    scored = score_file(args.predictions, args.data, "val", None)
    diagnosis, matches = Diagnosis(scored.report, scored.pairing.predictions, scored.truths), scored.report.matches
    # tidecv limits the boxes of an image, and pycocotools those of an image and class. Both get the latter's.
    rows, _ = matches.by_image(len(scored.truths))
    # Ranks stand for the scores: among equal ones, tidecv puts the wrong boxes first once it mends any.
    counted = [
        replace(each, scores=1 - own / len(matches.scores))[matches.counts_for_ap[own]]
        for each, own in zip(diagnosis.predictions, rows, strict=True)
    ]
    at_threshold = tide_errors(diagnosis.predictions, scored.truths, diagnosis.score_thr)
    at_any = tide_errors(counted, scored.truths)
    print(f"{len(scored.truths)} images, {len(matches.scores):,} boxes, threshold {diagnosis.score_thr:.3f}")
    print("| Error | Count | tidecv's | mAP50 gain | tidecv's |\n|---|--:|--:|--:|--:|")
    for kind, ours in diagnosis.to_dict()["errors"].items():
        print(
            f"| {kind} | {ours['count']} | {at_threshold[kind][0]} | {ours['map50_gain']:.5f} | {at_any[kind][1]:.5f} |"
        )


if __name__ == "__main__":
    main()
