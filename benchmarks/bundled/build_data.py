"""Lays out what the bundled model learns from: the wide set, the highways and the pasted crops, with their masks.

    python -m benchmarks.bundled.build_data WIDE ROAD_MASKS ROAD_PROBABILITIES HIGHWAYS_TRAIN OUT

The third is what label_roads.py wrote. Images are linked, not copied. Then, with STUDENT from student.py:

    rdd train benchmarks/bundled/surface.py --data OUT/RDD2022 --pretrained STUDENT --teacher STUDENT --work-dir run
    python -m benchmarks.bundled.finish run/best.safetensors model.safetensors
    rdd calibrate model.safetensors --data WIDE/RDD2022
"""

import random
import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import find_objects, label

from rdd.classes import RDD_CLASSES
from rdd.data.dataset import load_dataset
from rdd.surface import Mask

REACH = 15  # pixels of a highway frame around a crack: about 0.1 m
SURE = 0.62  # a less sure guess at the road is unknown
MASK_SIDE = 256
FRAME = 600  # the side of the frames that the crops came from
PASTED_IMAGES, POTHOLED_FRAMES = 600, 1500


def write(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), pixels)


def write_boxes(path, rows, width, height):
    """`rows` are (class, x1, y1, x2, y2)."""
    path.parent.mkdir(parents=True, exist_ok=True)
    boxes = (
        (c, (x1 + x2) / 2 / width, (y1 + y2) / 2 / height, (x2 - x1) / width, (y2 - y1) / height)
        for c, x1, y1, x2, y2 in rows
    )
    path.write_text("".join(" ".join(map(str, box)) + "\n" for box in boxes))
    (path.parents[1] / "classes.txt").write_text("\n".join(RDD_CLASSES))


def guessed_road(path, size, second_opinion=None):
    if not path.exists():
        return np.full(size[::-1], Mask.UNKNOWN, np.uint8)
    road = cv2.resize(cv2.imread(str(path), 0), size) / 255
    if second_opinion and second_opinion.exists():  # it has the sharper edges
        road = 0.6 * road + 0.4 * (cv2.resize(cv2.imread(str(second_opinion), 0), size) > 0)
    return np.select([road > SURE, road < 1 - SURE], [Mask.UNCHECKED_ROAD, Mask.REST], Mask.UNKNOWN).astype(np.uint8)


def rdd_masks(images, masks, guesses, out):
    for image in images:
        truth, name = image.truth, f"{image.path.stem}.png"
        size = (MASK_SIDE, round(MASK_SIDE * truth.height / truth.width))
        mask = guessed_road(guesses / name, size, masks / name)
        if image.folder == "China_Drone":
            mask[:] = Mask.UNCHECKED_ROAD
        elif image.folder == "China_MotorBike":  # the top may show the horizon
            mask[size[1] // 2 :, size[0] // 5 : -size[0] // 5] = Mask.UNCHECKED_ROAD
        for x1, y1, x2, y2 in (truth.boxes * MASK_SIDE / truth.width).round().astype(int):
            inside = mask[y1:y2, x1:x2]
            inside[inside != Mask.UNCHECKED_ROAD] = Mask.UNCHECKED_ROAD if image.country == "China" else Mask.UNKNOWN
        if (mask == Mask.UNCHECKED_ROAD).any():
            write(out / image.folder / "train/masks" / name, mask)


def pothole_masks(images, out):
    """A pothole fills about the ellipse in its box, and has road around it."""
    for image in images:
        truth = image.truth
        mask = np.full((truth.height, truth.width), Mask.UNKNOWN, np.uint8)
        for value, scale in ((Mask.UNCHECKED_ROAD, 1.5), (Mask.CRACKED, 0.9)):
            for x1, y1, x2, y2 in truth.boxes:
                cv2.ellipse(
                    mask, (((x1 + x2) / 2, (y1 + y2) / 2), ((x2 - x1) * scale, (y2 - y1) * scale), 0), int(value), -1
                )
        write(out / "masks" / f"{image.path.stem}.png", mask)


def highway_frames(highways, guesses, out):
    (out / "images").mkdir(parents=True)
    for path in sorted((highways / "images").iterdir()):
        name = f"{path.stem}.png"
        lane, cracks, potholes = (
            cv2.imread(str(highways / kind / name), 0) for kind in ("lanes", "cracks", "potholes")
        )
        height, width = lane.shape
        cracked = cv2.dilate(cracks | potholes, np.ones((2 * REACH + 1,) * 2)) > 0
        mask = np.where((lane | potholes) > 0, Mask.ROAD + cracked, guessed_road(guesses / name, (width, height)))
        write(out / "masks" / name, mask[::2, ::2].astype(np.uint8))
        rows = [
            (3, x.start, y.start, x.stop, y.stop) for y, x in find_objects(label(potholes)[0]) if x.stop - x.start > 8
        ]
        write_boxes(out / "labels" / f"{path.stem}.txt", rows, width, height)
        (out / "images" / path.name).symlink_to(path.resolve())


def pothole_patches(highways, closeups):
    """Each pothole as a factor on the road around it, and its outline. Close-ups are flattened, as if seen ahead."""
    for path in sorted((highways / "images").iterdir()):
        parts = label(cv2.imread(str(highways / "potholes" / f"{path.stem}.png"), 0))[0]
        for number, (y, x) in enumerate(find_objects(parts), 1):
            yield from 6 * patch_of(cv2.imread(str(path)), parts == number, (x.start, y.start, x.stop, y.stop), 1)
    for image in closeups:
        for x1, y1, x2, y2 in image.truth.boxes.round().astype(int).tolist()[:3] if len(image.truth) < 4 else ():
            outline = np.zeros((image.truth.height, image.truth.width), np.uint8)
            cv2.ellipse(outline, (((x1 + x2) / 2, (y1 + y2) / 2), (x2 - x1, y2 - y1), 0), 1, -1)
            yield from patch_of(cv2.imread(str(image.path)), outline, (x1, y1, x2, y2), 0.7)


def patch_of(pixels, outline, box, flattening):
    x1, y1, x2, y2 = box
    margin = max(8, (x2 - x1) // 8)
    cut = np.s_[max(y1 - margin, 0) : y2 + margin, max(x1 - margin, 0) : x2 + margin]
    pixels, outline = pixels[cut].astype(np.float32) + 1, outline[cut].astype(np.float32)
    if outline.shape != (y2 - y1 + 2 * margin, x2 - x1 + 2 * margin) or x2 - x1 < 25:
        return []
    share = (2 * cv2.GaussianBlur(outline, (0, 0), margin / 3)).clip(0, 1)[..., None]
    patch = np.dstack([np.log(pixels / np.median(pixels[outline == 0], 0)) * share, outline])
    scale = min(1, 200 / len(patch[0]))
    return [cv2.resize(patch, None, fx=scale, fy=scale * flattening, interpolation=cv2.INTER_AREA)]


def potholed_frames(highways, closeups, labelled, out):
    """Highway frames with further potholes in their lane, many of them small and faint. They have few of their own."""
    patches = list(pothole_patches(highways, closeups))
    for index, image in enumerate(random.choices(load_dataset(labelled).images(), k=POTHOLED_FRAMES)):
        frame, rows = cv2.imread(str(image.path)), [(3, *box) for box in image.truth.boxes]
        mask = cv2.resize(cv2.imread(str(image.mask), 0), frame.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        lane = np.isin(mask, (Mask.ROAD, Mask.CRACKED))
        free = np.ones_like(lane)
        for _, x1, y1, x2, y2 in np.array(rows, int).reshape(-1, 5):
            free[y1:y2, x1:x2] = False
        for patch in random.sample(patches, random.randint(4, 14)):
            x, y = random.randrange(lane.shape[1]), random.randrange(lane.shape[0])
            scale = random.lognormvariate(np.log(50 + y / 12), 0.45) / len(patch[0])
            size = {"fx": scale, "fy": scale * random.uniform(0.75, 1.2), "interpolation": cv2.INTER_AREA}
            patch = cv2.resize(patch[:, :: random.choice((1, -1))], None, **size)
            place, outline = np.s_[y : y + len(patch), x : x + len(patch[0])], patch[..., 3] > 0.5
            if free[place].shape == outline.shape and free[place].all() and lane[place].mean() > 0.7 and outline.any():
                frame[place] = (frame[place] * np.exp(patch[..., :3] * random.uniform(0.5, 1.1))).clip(0, 255)
                left, top, width, height = cv2.boundingRect(outline.astype(np.uint8))
                rows.append((3, x + left, y + top, x + left + width, y + top + height))
                free[place], mask[place] = False, Mask.CRACKED
        write(out / "images" / f"{index}.jpg", frame)
        write(out / "masks" / f"{index}.png", mask[::2, ::2])
        write_boxes(out / "labels" / f"{index}.txt", rows, *lane.shape[::-1])


def unlabelled_frames(folder, guesses, out):
    """They get only a mask, so their damage is the teacher's to say."""
    (out / "images").mkdir(parents=True)
    for path in sorted(folder.iterdir()):
        if (guess := guesses / f"{path.stem}.png").exists():
            height, width = cv2.imread(str(path)).shape[:2]
            write(out / "masks" / guess.name, guessed_road(guess, (MASK_SIDE, round(MASK_SIDE * height / width))))
            (out / "images" / path.name).symlink_to(path.resolve())


def pasted(frame, crop, x, y):
    """In the light of its new place, with soft edges."""
    height, width = crop.shape[:2]
    place = frame[y : y + height, x : x + width]
    edge = np.minimum.outer(*(np.minimum(np.arange(n), np.arange(n)[::-1]) / max(0.08 * n, 2) for n in (height, width)))
    share, rim = edge.clip(0, 1)[..., None], edge < 1
    gain = np.median(place[rim], 0) / np.maximum(np.quantile(crop[rim], 0.4, 0), 1)
    place[:] = (share * crop * gain + (1 - share) * place).clip(0, 255)


def pasted_frames(images, crops, masks, out):
    """Covers, worn paint and potholes, each about where it was in its own frame, on road without damage."""
    pool = [path for kind in ("D50", "D50", "D43", "D44", "D40", "D40") for path in sorted((crops / kind).iterdir())]
    for index, image in enumerate(random.choices(images, k=PASTED_IMAGES)):
        frame = cv2.resize(cv2.imread(str(image.path)), (FRAME, FRAME))
        mask = cv2.imread(str(masks / image.folder / "train/masks" / f"{image.path.stem}.png"), 0)
        mask = cv2.resize(mask, (FRAME, FRAME), interpolation=cv2.INTER_NEAREST)
        rows = [
            (label, *box * FRAME / image.truth.width)
            for label, box in zip(image.truth.labels, image.truth.boxes, strict=True)
        ]
        free = mask == Mask.UNCHECKED_ROAD
        for _, x1, y1, x2, y2 in np.array(rows, int).reshape(-1, 5):
            free[y1:y2, x1:x2] = False
        for path in random.sample(pool, 14):
            crop = cv2.imread(str(path))
            x, y = random.randrange(FRAME), max(0, int(path.stem.split("_")[-1]) + random.randint(-40, 60))
            place = np.s_[y : y + crop.shape[0], x : x + crop.shape[1]]
            if free[place].shape == crop.shape[:2] and free[place].all() and min(crop.shape[:2]) > 8:
                pasted(frame, crop, x, y)
                free[place] = False
                if path.parent.name == "D40":
                    rows.append((3, x, y, x + crop.shape[1], y + crop.shape[0]))
                else:
                    mask[place] = Mask.ROAD
        write(out / "images" / f"{index}.jpg", frame)
        write(out / "masks" / f"{index}.png", mask[::2, ::2])
        write_boxes(out / "labels" / f"{index}.txt", rows, FRAME, FRAME)


def main(wide, masks, guesses, highways, out):
    random.seed(0)
    for name in ("RDD2022", "pothole"):
        shutil.copytree(
            wide / name, out / name, copy_function=lambda source, link: Path(link).symlink_to(Path(source).resolve())
        )
    unlabelled_frames(wide / "unlabelled/Japan", guesses, out / "windscreens")
    images = load_dataset(wide / "RDD2022").images("train")
    rdd_masks(images, masks, guesses, out / "RDD2022")
    pothole_masks(load_dataset(wide / "pothole").images(), out / "pothole")
    highway_frames(highways, guesses, out / "highways")
    potholed_frames(highways, load_dataset(wide / "pothole").images(), out / "highways", out / "potholed")
    masked = {path.stem for path in (out / "RDD2022").rglob("*.png")}
    windscreens = [image for image in images if image.country != "China" and image.path.stem in masked]
    pasted_frames(windscreens, wide / "crops", out / "RDD2022", out / "pasted")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:6]))
