"""Seeded boxes, and what pycocotools and tidecv make of them."""

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from rdd.detections import Detections

CLASSES = ("D00", "D10", "D20", "D40")


def image(boxes=(), labels=(), scores=None, classes=CLASSES):
    scores = None if scores is None else np.array(scores, dtype=float)
    return Detections(np.array(boxes, dtype=float).reshape(-1, 4), np.array(labels, dtype=int), scores, classes)


def random_dataset(seed):
    """Crowded labels of three classes; predictions with tied scores, and over 100 of a class in some images."""
    rng = np.random.default_rng(seed)
    predictions, truths = [], []
    for _ in range(24):
        corners = rng.integers(0, 40, (rng.integers(0, 6), 2))
        boxes = np.hstack([corners, corners + rng.integers(20, 60, corners.shape)])
        labels = rng.integers(0, 3, len(boxes))
        truths.append(image(boxes, labels))
        count = rng.choice([0, 3, 20, 400])
        source = rng.integers(0, len(boxes) + 1, count)
        guesses = np.vstack([boxes, [[5, 5, 50, 50]]])[source] + rng.integers(-8, 9, (count, 4))
        names = np.where(rng.random(count) < 0.8, np.append(labels, 0)[source], rng.integers(0, 4, count))
        predictions.append(image(guesses, names, rng.random(count).round(2)))
    return predictions, truths


def coco_evaluation(predictions, truths, max_boxes=100, areas=(0, 1e10)):
    def annotations(images):
        rows = []
        for number, each in enumerate(images):
            for row, (x1, y1, x2, y2) in enumerate(each.boxes):
                box = {"bbox": [x1, y1, x2 - x1, y2 - y1], "area": (x2 - x1) * (y2 - y1), "iscrowd": 0}
                box |= {} if each.scores is None else {"score": each.scores[row]}
                rows.append({"id": len(rows) + 1, "image_id": number, "category_id": int(each.labels[row]), **box})
        return rows

    coco = COCO()
    coco.dataset = {
        "images": [{"id": number} for number in range(len(truths))],
        "categories": [{"id": label} for label in range(len(CLASSES))],
        "annotations": annotations(truths),
    }
    coco.createIndex()
    evaluation = COCOeval(coco, coco.loadRes(annotations(predictions)), "bbox")
    evaluation.params.areaRng, evaluation.params.maxDets = [list(areas)], [max_boxes]
    evaluation.evaluate()
    evaluation.accumulate()
    return evaluation


def tide_errors(predictions, truths, score_thr=0.0):
    """Each kind's count and gain, from the boxes that score at least that."""
    from tidecv import TIDE, Data

    labelled, predicted = Data("labels", max_dets=10**6), Data("predictions")
    for number, (found, truth) in enumerate(zip(predictions, truths, strict=True)):
        labelled.add_image(number, str(number))
        for name, (x1, y1, x2, y2) in zip(truth.names, truth.boxes.tolist(), strict=True):
            labelled.add_ground_truth(number, name, [x1, y1, x2 - x1, y2 - y1])
        for name, score, (x1, y1, x2, y2) in zip(found.names, found.scores, found.boxes.tolist(), strict=True):
            if score >= score_thr:
                predicted.add_detection(number, name, score, [x1, y1, x2 - x1, y2 - y1])
    run = TIDE().evaluate(labelled, predicted, mode=TIDE.BOX)
    names = dict(Miss="missed", Cls="class", Loc="place", Both="both", Dupe="duplicate", Bkg="background")
    counts, gains = run.count_errors(), run.fix_main_errors()
    return {names[kind.short_name]: (counts[kind], gains[kind] / 100) for kind in counts}
