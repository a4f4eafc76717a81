"""Whether blurring hides people and vehicles and spares damage, with DETR as the judge. Needs `transformers`.

    python -m benchmarks.survey.privacy JUDGED.json IMAGE... [--model MODEL]

The images are RDD2022's, beside their annotations. JUDGED.json keeps what DETR found, with a score of 0.7 or more.
A person or vehicle over 40 px high is exposed if any pixel is sharp in the middle half of its width and the upper four
fifths of its height. The camera's own bonnet, which DETR often takes for a car, is counted apart.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from lxml import etree
from PIL import Image

from rdd.classes import RDD_CLASSES
from rdd.predictor import Predictor
from rdd.survey.scan.pictures import sharp_area

JUDGE = "facebook/detr-resnet-50"
PRIVATE = ("person", "bicycle", "motorcycle", "car", "bus", "truck")


def judge(images):
    import torch
    from transformers import DetrForObjectDetection, DetrImageProcessor

    model = DetrForObjectDetection.from_pretrained(JUDGE, use_pretrained_backbone=False).eval()
    processor = DetrImageProcessor.from_pretrained(JUDGE, size={"shortest_edge": 640, "longest_edge": 1066})
    for path in images:
        image = Image.open(path).convert("RGB")
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
            output = model(**processor(image, return_tensors="pt"))
        output.logits, output.pred_boxes = output.logits.float(), output.pred_boxes.float()
        (found,) = processor.post_process_object_detection(output, 0.7, [image.size[::-1]])
        names = map(model.config.id2label.get, found["labels"].tolist())
        yield path, list(zip(names, found["scores"].tolist(), found["boxes"].tolist(), strict=True))


def damage_centres(image):
    for damage in etree.parse(image.parents[1] / f"annotations/xmls/{image.stem}.xml").iter("object"):
        if damage.findtext("name") in RDD_CLASSES:
            x1, y1, x2, y2 = (float(damage.findtext(f"bndbox/{edge}")) for edge in ("xmin", "ymin", "xmax", "ymax"))
            yield int((y1 + y2) / 2), int((x1 + x2) / 2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("judged", type=Path)
    parser.add_argument("images", nargs="+")
    parser.add_argument("--model")
    args = parser.parse_args()
    judged = json.loads(args.judged.read_text()) if args.judged.exists() else {}
    if new := [path for path in args.images if path not in judged]:
        judged |= judge(new)
        args.judged.write_text(json.dumps(judged))

    counts, sharp_counts = Counter(), Counter()
    for path, found in zip(args.images, Predictor(args.model).predict(map(Path, args.images)), strict=True):
        sharp = sharp_area(found.surface, found.width, found.height) > 0
        for name, _, (x1, y1, x2, y2) in judged[path]:
            if name in PRIVATE and y2 - y1 > 40:
                is_own = x2 - x1 > found.width / 2 and y1 > 0.7 * found.height and y2 > 0.95 * found.height
                kind, quarter = "own bonnet" if is_own else "people and vehicles", (x2 - x1) / 4
                is_exposed = sharp[
                    max(0, int(y1)) : int(y1 + 0.8 * (y2 - y1)), int(x1 + quarter) : int(x2 - quarter)
                ].any()
                counts[kind] += 1
                sharp_counts[kind] += is_exposed
                if is_exposed and not is_own:
                    print(f"Exposed: a {name} at {x1:.0f}, {y1:.0f} in {path}")
        for centre in damage_centres(Path(path)):
            counts["damage"] += 1
            sharp_counts["damage"] += sharp[centre]
    for kind, count in counts.items():
        print(f"Sharp, of {kind}: {sharp_counts[kind]} of {count} ({sharp_counts[kind] / count:.1%})")


if __name__ == "__main__":
    main()
