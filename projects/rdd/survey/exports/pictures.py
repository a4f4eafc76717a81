"""A stored picture with its defect's box drawn in, for a file that cannot draw one itself."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

from PIL import Image, ImageDraw

from rdd.survey.store.pictures import read_picture

BOX_COLOUR = "#ffd400"


def marked_picture(folder: Path, picture: str, box: Sequence[float] | None, long_side: int = 1920) -> bytes | None:
    """The picture as JPEG, or None if it is missing or broken. `box` is in shares of the picture."""
    encoded = BytesIO()
    try:
        with Image.open(BytesIO(read_picture(folder / picture) or b"")) as stored:
            stored.thumbnail((long_side, long_side))
            image = stored.convert("RGB")
    except OSError:
        return None
    if box:
        edges = [share * side for share, side in zip(box, image.size * 2, strict=True)]
        ImageDraw.Draw(image).rectangle(edges, outline=BOX_COLOUR, width=max(2, max(image.size) // 300))
    image.save(encoded, "JPEG", quality=85)
    return encoded.getvalue()
