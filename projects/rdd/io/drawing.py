"""Annotated pictures and contact sheets."""

from collections.abc import Sequence
from colorsys import hsv_to_rgb
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rdd.detections import Detections
from rdd.surface import Mask

# Bright enough to stand out on asphalt and to carry black text.
PALETTE = ((86, 180, 233), (240, 228, 66), (60, 220, 150), (255, 110, 70), (230, 140, 220), (255, 170, 0))
GOLDEN_RATIO = 0.618034
SHEET_GREY = 32
HEAT_OPACITY = 0.6
CRACKED_BGR, CRACKED_OPACITY = (60, 40, 255), 0.3


def class_colour(index: int) -> tuple[int, int, int]:
    """The RGB colour of a class, the same in every picture and page."""
    if index < len(PALETTE):
        return PALETTE[index]
    red, green, blue = (round(255 * part) for part in hsv_to_rgb(index * GOLDEN_RATIO % 1, 0.55, 1))
    return red, green, blue


def draw_detections(pixels: np.ndarray, detections: Detections, captions: bool = True) -> np.ndarray:
    """A copy of BGR pixels with the boxes, names, scores and cracking drawn. `pixels` may be a smaller copy."""
    height, width = pixels.shape[:2]
    scale = np.array([width / (detections.width or width), height / (detections.height or height)] * 2)
    boxes = (detections.boxes.reshape(-1, 4) * scale).clip(0, [width - 1, height - 1] * 2).round().astype(int)
    colours = [class_colour(int(label))[::-1] for label in detections.labels]
    canvas = tinted(pixels, detections.surface.mask(width, height)) if detections.surface else pixels.copy()
    thickness = max(1, round(max(width, height) / 300))
    for (x1, y1, x2, y2), colour in zip(boxes.tolist(), colours, strict=True):
        cv2.rectangle(canvas, (x1, y1), (x2, y2), colour, thickness)
    if not captions:
        return canvas

    # Captions go over all boxes, with the highest score on top.
    names, scores = detections.names, detections.scores
    for row in range(len(boxes)) if scores is None else np.argsort(scores):
        text = names[row] if scores is None else f"{names[row]} {scores[row]:.2f}"
        caption = _caption(text, colours[row], max(11, round(max(width, height) / 45)))[:height, :width]
        rows, columns = caption.shape[:2]
        x1, y1, _, y2 = boxes[row]
        left = min(x1, width - columns)
        top = y1 - rows if y1 >= rows else y2 if y2 + rows <= height else 0
        canvas[top : top + rows, left : left + columns] = caption
    return canvas


def tinted(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """A copy of BGR pixels, red where their mask says that the road is cracked."""
    mixing = np.column_stack([np.eye(3) * (1 - CRACKED_OPACITY), np.multiply(CRACKED_BGR, CRACKED_OPACITY)])
    return cv2.copyTo(cv2.transform(pixels, mixing), (mask == Mask.CRACKED).view(np.uint8), pixels.copy())


def draw_heat(pixels: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """BGR pixels overlaid with a heat map of the same size: clear at its lowest value, then blue, green and red."""
    shares = cv2.normalize(heat, None, 0, 1, cv2.NORM_MINMAX).clip(0, 1)
    colours = cv2.applyColorMap((shares * 255).astype(np.uint8), cv2.COLORMAP_TURBO)
    opacity = HEAT_OPACITY * np.sqrt(shares)
    return cv2.blendLinear(pixels, colours, 1 - opacity, opacity)


def contact_sheet(pictures: Sequence[np.ndarray], columns: int, cell: int = 320) -> np.ndarray:
    """BGR pictures in a grid, each fitted into a square of `cell` pixels."""
    rows = max(1, -(-len(pictures) // columns))
    sheet = np.full((rows * cell, columns * cell, 3), SHEET_GREY, np.uint8)
    for index, picture in enumerate(pictures):
        scale = cell / max(picture.shape[:2])
        height, width = (max(1, round(side * scale)) for side in picture.shape[:2])
        top = index // columns * cell + (cell - height) // 2
        left = index % columns * cell + (cell - width) // 2
        fitted = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
        sheet[top : top + height, left : left + width] = fitted
    return sheet


def _caption(text: str, colour: tuple[int, ...], size: int) -> np.ndarray:
    text, font, margin = " ".join(text.split()), _font(size), size // 4
    caption = Image.new("RGB", (round(font.getlength(text)) + 2 * margin, size + margin), colour)
    ImageDraw.Draw(caption).text((margin, caption.height / 2), text, "black", font, anchor="lm")
    return np.asarray(caption)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    """DejaVu Sans, which has Latin, Greek, Cyrillic, Arabic and Hebrew. Matplotlib ships it, and is not imported."""
    matplotlib = find_spec("matplotlib")
    assert matplotlib and matplotlib.origin
    return ImageFont.truetype(Path(matplotlib.origin).parent / "mpl-data/fonts/ttf/DejaVuSans.ttf", size)
