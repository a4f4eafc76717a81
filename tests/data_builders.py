"""Small datasets, written the way the labelling tools write them and without the package's own writers."""

import hashlib
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the real data in ../shared/data is absent")

SIZE = (80, 40)
BOX = (8, 10, 40, 30)
YOLO_BOX = "0.3 0.5 0.4 0.5"  # BOX on an image of SIZE


def picture(path: Path, size=SIZE) -> Path:
    """Its colour follows from its path, so that no two are alike."""
    path.parent.mkdir(parents=True, exist_ok=True)
    image = Image.new("RGB", size, tuple(hashlib.sha256(str(path).encode()).digest()[:3]))
    image.save(path)
    return path


def build(root: Path, files: dict) -> Path:
    """Each file's text, bytes or JSON; None makes a picture."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            picture(path)
        else:
            text = json.dumps(content) if isinstance(content, dict | list) else content
            path.write_bytes(text.encode() if isinstance(text, str) else text)
    return root


def voc_object(name="D00", box=BOX, extra="") -> str:
    corners = "".join(f"<{tag}>{v}</{tag}>" for tag, v in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True))
    return f"<object>\n{extra}<name>{name}</name>\n<bndbox>{corners}</bndbox>\n</object>\n"


def voc(*objects: str, size=SIZE, filename="a.jpg") -> str:
    """With one D00 at BOX, unless objects are given; `voc("")` has none."""
    sizes = f"<size><width>{size[0]}</width><height>{size[1]}</height><depth/></size>\n" if size else ""
    return f"<annotation>\n<filename>{filename}</filename>\n{sizes}{''.join(objects or [voc_object()])}</annotation>\n"


def coco(*file_names: str, name="D00", box=BOX, size=SIZE, **more) -> dict:
    """One box an image."""
    bbox = [box[0], box[1], box[2] - box[0], box[3] - box[1]]
    return {
        "images": [{"id": i, "file_name": f, "width": size[0], "height": size[1]} for i, f in enumerate(file_names)],
        "categories": [{"id": 1, "name": "D20"}, {"id": 7, "name": name}],
        "annotations": [{"id": i, "image_id": i, "category_id": 7, "bbox": bbox} for i in range(len(file_names))],
        **more,
    }


def official(folder: str, labels: dict[str, str]) -> dict:
    """The files of one folder of RDD2022, from each stem's XML."""
    files = {f"{folder}/train/images/{stem}.jpg": None for stem in labels}
    return files | {f"{folder}/train/annotations/xmls/{stem}.xml": xml for stem, xml in labels.items()}


def boxes_of(truth) -> list:
    return [(name, tuple(box)) for name, box in zip(truth.names, truth.boxes.round(4).tolist(), strict=True)]


def stems(dataset, split: str) -> list[str]:
    return sorted(image.path.stem for image in dataset.images(split))


def kinds(dataset) -> list:
    return sorted((problem.file.name, problem.kind) for problem in dataset.findings.problems)


def snapshot(root: Path) -> dict:
    return {path.relative_to(root): path.is_file() and path.read_bytes() for path in root.rglob("*")}


def frame(clip, step):
    """A camera pans over blotches that differ from clip to clip."""
    blotches = np.random.default_rng(clip).integers(30, 226, (8, 16, 3), np.uint8)
    return cv2.resize(blotches, (256, 128), interpolation=cv2.INTER_CUBIC)[:, step : step + 128]


def film(root, clips, steps, name):
    """Returns the clip of each file's stem."""
    clip_of = {}
    for clip in range(clips):
        for step in steps:
            path = root / f"{name(clip, step)}.jpg"
            build(path.parent, {f"{path.stem}.xml": voc(size=None)})
            cv2.imwrite(str(path), frame(clip, step))
            clip_of[path.stem] = clip
    return clip_of


def clips_by_side(dataset, clip_of):
    return [{clip_of[stem] for stem in stems(dataset, side)} for side in ("train", "val")]
