"""A small synthetic dataset in the official layout, for trying the tools without a download."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from rdd.classes import RDD_CLASSES
from rdd.data.layouts.labels import Labels
from rdd.data.layouts.voc import format_voc
from rdd.detections import box_intersection
from rdd.errors import UserError
from rdd.io.atomic import new_folder

FOLDER = "Synthetic"
MIN_SIZE = 64

Pen = ImageDraw.ImageDraw
Random = np.random.Generator


def _zigzag(rng: Random, length: int, breadth: int, line: int) -> np.ndarray:
    """Points (along, across) that swing from side to side, so that the crack fills its box."""
    along = np.linspace(0, length, 7)
    swing = rng.uniform(0.6, 1, 7) * (-1.0) ** (np.arange(7) + rng.integers(2))
    return np.stack([along, breadth / 2 + swing * (breadth - line) / 2], axis=1)


def _longitudinal(pen: Pen, rng: Random, width: int, height: int, line: int) -> None:
    pen.line(_zigzag(rng, height, width, line)[:, ::-1].ravel().tolist(), 255, line, joint="curve")


def _transverse(pen: Pen, rng: Random, width: int, height: int, line: int) -> None:
    pen.line(_zigzag(rng, width, height, line).ravel().tolist(), 255, line, joint="curve")


def _alligator(pen: Pen, rng: Random, width: int, height: int, line: int) -> None:
    grid = np.stack(np.meshgrid(np.linspace(0.06, 0.94, 5), np.linspace(0.06, 0.94, 5)), axis=-1)
    knots = (grid + rng.uniform(-0.05, 0.05, grid.shape)) * (width, height)
    for strand in (*knots, *knots.swapaxes(0, 1)):
        pen.line(strand.ravel().tolist(), 255, max(1, line * 2 // 3))


def _pothole(pen: Pen, rng: Random, width: int, height: int, line: int) -> None:
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    rim = np.stack([np.cos(angles), np.sin(angles)], axis=1) * rng.uniform(0.85, 1, (16, 1))
    pen.polygon(((rim + 1) / 2 * (width, height)).ravel().tolist(), 255)


# How each class is drawn, and the ranges of its width and height as shares of the image.
_DAMAGE: dict[str, tuple[Callable[[Pen, Random, int, int, int], None], tuple[float, float], tuple[float, float]]] = {
    "D00": (_longitudinal, (0.12, 0.17), (0.35, 0.55)),
    "D10": (_transverse, (0.35, 0.55), (0.12, 0.17)),
    "D20": (_alligator, (0.3, 0.42), (0.3, 0.42)),
    "D40": (_pothole, (0.2, 0.32), (0.17, 0.27)),
}


def _asphalt(rng: Random, size: int) -> Image.Image:
    """Grainy grey with patches of light, and a dashed lane marking."""
    light = Image.fromarray(rng.normal(rng.uniform(125, 165), 7, (4, 4)).astype(np.float32))
    grey = np.asarray(light.resize((size, size), Image.Resampling.BICUBIC)) + rng.normal(0, 6, (size, size))
    road = Image.fromarray((grey[..., None] + rng.uniform(-4, 4, 3)).clip(0, 255).astype(np.uint8))
    x, lean = rng.uniform(0.05, 0.95) * size, rng.uniform(-0.1, 0.1)
    for top in np.arange(rng.uniform(-0.4, 0), 1, 0.4) * size:
        bottom = top + 0.25 * size
        ImageDraw.Draw(road).line((x + lean * top, top, x + lean * bottom, bottom), (220, 220, 210), size // 40)
    return road


def _add_damage(road: Image.Image, labels: Labels, name: str, rng: Random) -> None:
    draw, widths, heights = _DAMAGE[name]
    size = road.width
    width, height = int(rng.uniform(*widths) * size), int(rng.uniform(*heights) * size)
    mask = Image.new("L", (width, height))
    draw(ImageDraw.Draw(mask), rng, width, height, max(2, size // 42))
    mask = mask.crop(mask.getbbox())
    for _ in range(20):
        x, y = int(rng.integers(size - mask.width)), int(rng.integers(size - mask.height))
        box = (x, y, x + mask.width, y + mask.height)
        if not box_intersection(np.array([box]), np.array(labels.boxes).reshape(-1, 4)).any():
            road.paste((int(rng.integers(20, 50)),) * 3, box, mask)
            labels.add(name, box)
            return


def write_sample(root: str | Path, images: int = 240, size: int = 256, seed: int = 0) -> Path:
    """Writes square pictures, each with one to three labelled defects, under `root`/Synthetic. Returns `root`."""
    if images < 1 or size < MIN_SIZE:
        raise UserError(
            f"A sample of {images} images of {size} px is too small: ask for at least 1 image of {MIN_SIZE} px."
        )
    root = Path(root)
    with new_folder(root / FOLDER) as folder:
        pictures, xmls = folder / "train/images", folder / "train/annotations/xmls"
        pictures.mkdir(parents=True)
        xmls.mkdir(parents=True)
        for index in range(images):
            rng = np.random.default_rng([seed, index])
            stem = f"{FOLDER}_{index:06d}"
            road, labels = _asphalt(rng, size), Labels(file_name=f"{stem}.jpg", size=(size, size))
            # The first defect takes the classes in turn, so that four images hold them all.
            for label in (index % len(RDD_CLASSES), *rng.integers(len(RDD_CLASSES), size=rng.integers(3))):
                _add_damage(road, labels, RDD_CLASSES[label], rng)
            road.save(pictures / labels.file_name, quality=90)
            (xmls / f"{stem}.xml").write_bytes(format_voc(labels, origin="synthetic"))
    return root
