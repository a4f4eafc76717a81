"""Masks as PNG files."""

from pathlib import Path
from zlib import Z_RLE, crc32

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from rdd.io.atomic import atomic_path
from rdd.io.images import UnreadableImage, named_errors, read_header, turn_upright
from rdd.surface import Mask

CHECKSUM_KEY = "rdd-mask"
SHAPE_TOLERANCE = 0.02  # of the ratio of width to height
MEANING = "0 for the rest, 1 for road, 2 for cracked road, 3 for road not checked for cracks and 255 for unknown"


def read_mask(path: str | Path, width: int, height: int) -> np.ndarray:
    """Reads the mask of a picture with this upright size. Its size may differ, but not its aspect ratio."""
    header = read_header(path)
    if abs(header.width * height / (header.height * width) - 1) > SHAPE_TOLERANCE:
        raise UnreadableImage(
            f"{path} is {header.width} x {header.height}, but its picture is {width} x {height}: "
            "give it the same shape."
        )
    with named_errors(path), Image.open(path) as image:
        values = _values(image, path)
    present = set(np.flatnonzero(value_counts(values)).tolist())
    if strange := present - set(Mask):
        raise UnreadableImage(f"{path} has the value {min(strange)}: use {MEANING}, and no soft edges.")
    if present == {Mask.REST, Mask.UNKNOWN}:
        raise UnreadableImage(f"{path} is black and white, so the meaning of white is unclear: use {MEANING}.")
    return turn_upright(values, header.orientation)


def write_mask(path: Path, mask: np.ndarray) -> None:
    """Writes a mask with a checksum of its values, so that a later run can tell whether someone has edited it."""
    note = PngInfo()
    note.add_text(CHECKSUM_KEY, str(crc32(mask.tobytes())))
    with atomic_path(path) as partial:
        Image.fromarray(mask).save(partial, "PNG", pnginfo=note, compress_type=Z_RLE)


def is_uncorrected(path: Path) -> bool:
    """Whether this is a mask as `write_mask` left it."""
    try:
        with Image.open(path, formats=["PNG"]) as image:
            return CHECKSUM_KEY in image.info and image.info[CHECKSUM_KEY] == str(crc32(image.tobytes()))
    except (OSError, Image.DecompressionBombError):
        return False


def value_counts(mask: np.ndarray) -> np.ndarray:
    return np.array(Image.fromarray(mask).histogram())


def _values(image: Image.Image, path: str | Path) -> np.ndarray:
    """The mask's values. Editors may save grey as RGB, and labelling tools save values as palette indexes."""
    if image.mode == "L":
        return np.asarray(image)
    if image.mode.startswith("I"):
        raise UnreadableImage(f"{path} has 16 bits per pixel: save it in 8-bit grey, with {MEANING}.")
    colours = np.asarray(image.convert("RGBA"))[..., :3]
    if (colours == colours[..., :1]).all() and (image.mode != "P" or np.isin(colours, list(Mask)).all()):
        return colours[..., 0]
    if image.mode != "P":
        raise UnreadableImage(f"{path} is in colour: save it in grey, with {MEANING}.")
    return np.asarray(image)
