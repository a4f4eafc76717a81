"""Folders of annotated pictures and masks. They mirror the inputs' folders, and never replace a user's file."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from rdd.detections import Detections
from rdd.errors import UserError
from rdd.io.atomic import atomic_path
from rdd.io.drawing import draw_detections
from rdd.io.masks import is_uncorrected, write_mask
from rdd.io.paths import below_common_folder
from rdd.io.video import VIDEO_SUFFIXES

PICTURE_SIDE = 1920
# Stored in each picture's JPEG comment. A later run replaces only pictures that have it.
SIGNATURE = b"Annotated by rdd predict"


def is_annotated(path: Path) -> bool:
    try:
        with Image.open(path, formats=["JPEG"]) as image:
            return image.info.get("comment") == SIGNATURE
    except (OSError, Image.DecompressionBombError):
        return False


class ResultFolder:
    """A file for each photo and a folder for each video, laid out like the sources. It replaces only its own files."""

    option: str

    def __init__(self, folder: Path, sources: Sequence[Path]) -> None:
        self.folder = folder
        inputs, taken = {source.resolve() for source in sources}, set()
        self._targets = {}
        for source, relative in zip(sources, below_common_folder(sources), strict=True):
            is_video = relative.suffix.lower() in VIDEO_SUFFIXES
            target = folder / (relative if is_video else relative.with_name(self.name_for(relative)))
            while str(target).casefold() in taken:  # b.png beside b.png.jpg
                target = target.with_stem(f"{target.stem}_")
            taken.add(str(target).casefold())
            if target.resolve() in inputs or not (is_video and target.is_dir()):
                self._check_free(target, is_input=target.resolve() in inputs)
            self._targets[source] = target
        folder.mkdir(parents=True, exist_ok=True)

    def name_for(self, photo: Path) -> str:
        raise NotImplementedError

    @staticmethod
    def is_own(path: Path) -> bool:
        raise NotImplementedError

    def target(self, source: Path, time: float | None, suffix: str) -> Path:
        """The file to write. `time` is a video frame's time in seconds, or None for a photo."""
        if time is None:
            return self._targets[source]
        self._check_free(frame := self._targets[source] / f"{time:09.3f}s{suffix}")
        return frame

    def _check_free(self, target: Path, is_input: bool = False) -> None:
        if is_input or (target.exists() and not self.is_own(target)):
            raise UserError(f"{self.option} {self.folder} would overwrite {target}: choose a separate folder.")


class Gallery(ResultFolder):
    """`a/b.jpg` becomes `FOLDER/a/b.jpg`, and `b.png` becomes `b.png.jpg`. Of a video, it keeps frames with damage."""

    option = "--show-dir"
    is_own = staticmethod(is_annotated)

    def name_for(self, photo: Path) -> str:
        return photo.name if photo.suffix.lower() in (".jpg", ".jpeg") else f"{photo.name}.jpg"

    def save(self, source: Path, time: float | None, pixels: np.ndarray, detections: Detections) -> None:
        if time is None or len(detections):
            picture = Image.fromarray(draw_detections(pixels, detections)[..., ::-1])
            with atomic_path(self.target(source, time, ".jpg")) as partial:
                picture.save(partial, "JPEG", quality=90, comment=SIGNATURE)


class MaskFolder(ResultFolder):
    """`a/b.jpg` becomes `FOLDER/a/b.png`; beside a `b.png`, it becomes `b.jpg.png`."""

    option = "--mask-dir"
    is_own = staticmethod(is_uncorrected)

    def __init__(self, folder: Path, sources: Sequence[Path]) -> None:
        self._stems = Counter(str(each.with_suffix("")).casefold() for each in below_common_folder(sources))
        super().__init__(folder, sources)

    def name_for(self, photo: Path) -> str:
        return f"{photo.stem if self._stems[str(photo.with_suffix('')).casefold()] == 1 else photo.name}.png"

    def save(self, source: Path, time: float | None, detections: Detections) -> None:
        assert detections.surface
        write_mask(self.target(source, time, ".png"), detections.surface.mask(detections.width, detections.height))
