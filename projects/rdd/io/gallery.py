"""A folder of annotated pictures that mirrors the inputs' folders and never replaces anyone's photo."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from rdd.detections import Detections
from rdd.errors import UserError
from rdd.io.atomic import atomic_path
from rdd.io.drawing import draw_detections
from rdd.io.video import VIDEO_SUFFIXES

PICTURE_SIDE = 1920
# In each picture's JPEG comment. It tells ours, which a later run may replace, from all others.
SIGNATURE = b"Annotated by rdd predict"


def is_annotated(path: Path) -> bool:
    try:
        with Image.open(path, formats=["JPEG"]) as image:
            return image.info.get("comment") == SIGNATURE
    except (OSError, Image.DecompressionBombError):
        return False


class Gallery:
    """`a/b.jpg` becomes `FOLDER/a/b.jpg`, `b.png` becomes `b.png.jpg`, and a video becomes a folder of frames."""

    def __init__(self, folder: Path, sources: Sequence[Path]) -> None:
        self.folder = folder
        absolute = [Path(os.path.abspath(source)) for source in sources]
        root = os.path.commonpath([path.parent for path in absolute])
        inputs, taken = {source.resolve() for source in sources}, set()
        self._targets = {}
        for source, path in zip(sources, absolute, strict=True):
            target = folder / path.relative_to(root)
            is_video = path.suffix.lower() in VIDEO_SUFFIXES
            if not is_video and path.suffix.lower() not in (".jpg", ".jpeg"):
                target = target.with_name(f"{target.name}.jpg")
            while str(target).casefold() in taken:  # b.png beside b.png.jpg
                target = target.with_stem(f"{target.stem}_")
            taken.add(str(target).casefold())
            if target.resolve() in inputs or not (is_video and target.is_dir()):
                self._check_free(target, is_input=target.resolve() in inputs)
            self._targets[source] = target
        folder.mkdir(parents=True, exist_ok=True)

    def save(self, source: Path, time: float | None, pixels: np.ndarray, detections: Detections) -> None:
        """`time` is that of a video's frame; of a video, only frames with damage are kept."""
        target = self._targets[source]
        if time is not None:
            if not len(detections):
                return
            target /= f"{time:09.3f}s.jpg"
            self._check_free(target)
        picture = Image.fromarray(draw_detections(pixels, detections)[..., ::-1])
        with atomic_path(target) as partial:
            picture.save(partial, "JPEG", quality=90, comment=SIGNATURE)

    def _check_free(self, target: Path, is_input: bool = False) -> None:
        if is_input or (target.exists() and not is_annotated(target)):
            raise UserError(f"--show-dir {self.folder} would overwrite {target}: choose a folder of its own.")
