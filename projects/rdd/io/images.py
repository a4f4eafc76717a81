"""The one image reader: photos as they come, to upright 8-bit BGR pixels."""

import os
import struct
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from rdd.errors import UserError
from rdd.io.atomic import atomic_path

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".webp", ".tif", ".tiff", ".bmp", ".heic", ".heif"})
MAX_PIXELS = 128_000_000  # admits a 108-megapixel phone photo

# Pillow tries these in order, and imports all its plug-ins on reaching one that is not among its first few.
FORMATS = ("JPEG", "PNG", "BMP", "WEBP", "TIFF")
END_OF_JPEG = b"\xff\xd9"
# What makes the stored pixels of each EXIF orientation upright: a transposition, then OpenCV's flip code.
TO_UPRIGHT = {
    1: (False, None),
    2: (False, 1),
    3: (False, -1),
    4: (False, 0),
    5: (True, None),
    6: (True, 1),
    7: (True, -1),
    8: (True, 0),
}

# Takes a picture's width and height, and returns the long side at which it is needed.
Needed = Callable[[int, int], int]

# MAX_PIXELS takes the place of this warning.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class UnreadableImage(UserError):
    """An image file that cannot be read completely."""


@dataclass(frozen=True)
class ImageHeader:
    """The size of the upright picture, and the EXIF orientation (1 to 8) in which it is stored."""

    width: int
    height: int
    orientation: int


@dataclass(frozen=True, eq=False)
class Picture:
    """Upright BGR pixels. `width` and `height` are the full picture's, even where the pixels are reduced."""

    pixels: np.ndarray
    width: int
    height: int


def find_files(folder: str | Path, suffixes: frozenset[str]) -> list[Path]:
    """The files under a folder that end in one of the suffixes, sorted, without macOS's `._` companions."""
    found = []
    with os.scandir(folder) as entries:  # which knows a folder from a file without a system call for each
        listing = sorted(
            (Path(entry), os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()) for entry in entries
        )
    for path, is_folder in listing:
        if not is_folder:
            if path.suffix.lower() in suffixes and not path.name.startswith("._"):
                found.append(path)
        # Datasets are often assembled from links; one that leads back up would never end.
        elif not (path.is_symlink() and _leads_back(path)):
            found += find_files(path, suffixes)
    return found


def _leads_back(link: Path) -> bool:
    return any(parent.resolve().is_relative_to(link.resolve()) for parent in link.parents)


def find_images(folder: str | Path) -> list[Path]:
    return find_files(folder, IMAGE_SUFFIXES)


def read_header(path: str | Path) -> ImageHeader:
    """Reads the size and orientation. No pixels are decoded, so a truncated file is not noticed."""
    with named_errors(path), open(path, "rb") as file:
        return _header(_open(file), path)


def read_exif(path: str | Path) -> dict[int, object]:
    """A photo's EXIF tags by number, with its XMP as `XMLPacket`, and the GPS tags as a dict under `GPSInfo`."""
    with named_errors(path), open(path, "rb") as file:
        image = _open(file)
        exif = _exif(image)
        tags = {ExifTags.Base.XMLPacket: image.info.get("xmp"), **exif, **exif.get_ifd(ExifTags.IFD.Exif)}
        return tags | {ExifTags.IFD.GPSInfo: exif.get_ifd(ExifTags.IFD.GPSInfo)}


def read_image(path: str | Path, long_side: int | Needed | None = None) -> Picture:
    """Reads an image upright. With `long_side`, a large JPEG is decoded at 1/2, 1/4 or 1/8, but not below that."""
    with named_errors(path):
        with open(path, "rb", buffering=0) as stored:  # one read: each system call gives up the GIL
            content = stored.read()
        file = BytesIO(content)
        image = _open(file)
        header_end = file.tell()
        header = _header(image, path)
        long_side = long_side(header.width, header.height) if callable(long_side) else long_side
        is_jpeg = image.format in ("JPEG", "MPO")
        # Decoders fill a missing part with grey. Search past the header, whose thumbnail has its own end marker.
        if is_jpeg and content.rfind(END_OF_JPEG, header_end) < 0:
            raise ValueError("the file is truncated")
        if is_jpeg and image.mode != "CMYK":
            pixels = _decode_jpeg(content, max(image.size) // long_side if long_side else 1)
        else:
            pixels = bgr_pixels(image)
        # Pillow has already turned a TIFF.
        upright = pixels if image.format == "TIFF" else turn_upright(pixels, header.orientation)
        return Picture(upright, header.width, header.height)


def write_image(path: str | Path, pixels: np.ndarray) -> None:
    """Writes BGR pixels in the format that the suffix names, whole or not at all."""
    import cv2

    suffix = Path(path).suffix.lower()
    if not cv2.haveImageWriter(f"picture{suffix}"):
        raise UserError(f"{path} does not name a picture format that can be written: end it in .jpg or .png.")
    written, encoded = cv2.imencode(suffix, pixels)
    if not written:
        raise UserError(f"{path} cannot hold {pixels.shape[1]} x {pixels.shape[0]} pixels: end it in .png.")
    with atomic_path(path) as partial:
        partial.write_bytes(encoded.tobytes())


def resampled(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """Halves until interpolation steps over no pixel. That is seven times as fast as averaging in one step."""
    import cv2

    while pixels.shape[1] >= 2 * width and pixels.shape[0] >= 2 * height:
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return cv2.resize(pixels, (width, height))


def turn_upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    import cv2

    transposed, flip = TO_UPRIGHT[orientation]
    if transposed:
        pixels = cv2.transpose(pixels)
    return pixels if flip is None else cv2.flip(pixels, flip)


@contextmanager
def named_errors(path: str | Path) -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError as error:
        raise _too_large(path) from error
    except UnidentifiedImageError as error:
        cause = "empty" if Path(path).stat().st_size == 0 else "not a JPEG, PNG, WebP, TIFF, BMP or HEIC picture"
        raise UnreadableImage(f"{path} is {cause}: copy it again from its source, or remove it.") from error
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise UnreadableImage(
            f"{path} cannot be opened ({error.strerror}): check the path and its permissions."
        ) from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError, struct.error) as error:
        cause = " ".join(str(error).split())
        raise UnreadableImage(f"{path} is damaged ({cause}): copy it again from its source, or remove it.") from error


def _too_large(path: str | Path) -> UnreadableImage:
    return UnreadableImage(f"{path} has more than {MAX_PIXELS:,} pixels: shrink it, or cut it into parts.")


def _open(file: BinaryIO) -> Image.Image:
    if file.read(8)[4:] != b"ftyp":
        return Image.open(file, formats=FORMATS)
    from pillow_heif import register_heif_opener

    register_heif_opener()
    return Image.open(file, formats=["HEIF"])


def _exif(image: Image.Image) -> Image.Exif:
    try:
        # The PNG class's own method would decode the whole picture, to look for EXIF after it.
        return Image.Image.getexif(image)
    except (SyntaxError, ValueError, struct.error):
        return Image.Exif()  # viewers show a photo with broken EXIF as it is stored


def _header(image: Image.Image, path: str | Path) -> ImageHeader:
    width, height = image.size
    if width * height > MAX_PIXELS:
        raise _too_large(path)
    orientation = _exif(image).get(ExifTags.Base.Orientation, 1)
    orientation = int(orientation) if orientation in TO_UPRIGHT else 1
    # Pillow gives a TIFF's size upright.
    if TO_UPRIGHT[orientation][0] and image.format != "TIFF":
        width, height = height, width
    return ImageHeader(width, height, orientation)


def _decode_jpeg(content: bytes, largest_reduction: int) -> np.ndarray:
    import cv2

    reductions = {8: cv2.IMREAD_REDUCED_COLOR_8, 4: cv2.IMREAD_REDUCED_COLOR_4, 2: cv2.IMREAD_REDUCED_COLOR_2}
    mode = next((flag for factor, flag in reductions.items() if factor <= largest_reduction), cv2.IMREAD_COLOR)
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), mode | cv2.IMREAD_IGNORE_ORIENTATION)
    if pixels is None:
        raise ValueError("its JPEG data does not decode")
    return pixels


def bgr_pixels(image: Image.Image) -> np.ndarray:
    import cv2

    if image.mode.startswith("I;16"):  # Pillow's conversion would clip at 255
        return cv2.cvtColor((np.asarray(image) >> 8).astype(np.uint8), cv2.COLOR_GRAY2BGR)
    if image.mode in ("I", "F"):
        raise ValueError("32-bit samples have no standard range; 8 or 16 bits are needed")
    image.info.pop("transparency", None)  # alpha is dropped, which Pillow warns of for a palette
    return cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR)
