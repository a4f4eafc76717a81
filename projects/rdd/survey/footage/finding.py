"""Finds the clips and photos that the user named, and identifies each by its content."""

import hashlib
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from rdd.errors import UserError
from rdd.inference.sources import SUFFIXES, expand_wildcards
from rdd.io.images import IMAGE_SUFFIXES, find_files
from rdd.io.video import UnreadableVideo, read_video_header
from rdd.survey.footage.naming import gopro_chapter
from rdd.survey.gps.formats import TRACK_SUFFIXES
from rdd.survey.names import PICTURES, WORK, is_survey_folder

SAMPLES, SAMPLE_BYTES = 8, 32_768


def expand(pattern: Path) -> list[Path]:
    """The paths that a pattern matches. Windows' shells do not expand wildcards."""
    if not (paths := expand_wildcards(pattern)):
        raise UserError(f"{pattern} does not exist, and matches nothing: check the path.")
    return paths


def find_footage(sources: Sequence[Path]) -> list[Path]:
    found: dict[Path, Path] = {}
    for source in sources:
        paths = [source] if source.is_file() else [path for match in expand(source) for path in footage_in(match)]
        if source.is_file() and source.suffix.lower() not in SUFFIXES:
            remedy = "give it with --track" if source.suffix.lower() in TRACK_SUFFIXES else "name JPEG or MP4 files"
            raise UserError(f"{source} is not a photo or a video: {remedy}.")
        if not paths:
            raise UserError(f"{source} holds no photos or videos: name the folder that the camera wrote.")
        found |= {path.resolve(): path for path in paths}
    return sorted(found.values(), key=_natural_order)


def footage_in(path: Path) -> list[Path]:
    """The clips and photos at a path, without a survey's own pictures."""

    @cache
    def is_of_a_survey(folder: Path) -> bool:
        return folder.parent.name == WORK or (folder.name == PICTURES and is_survey_folder(folder.parent))

    files = find_files(path, SUFFIXES) if path.is_dir() else [path]
    return [file for file in files if file.suffix.lower() in SUFFIXES and not is_of_a_survey(file.parent)]


def source_ids(paths: Sequence[Path]) -> dict[Path, str]:
    """Each file's id. Two chapters of one video always get different ids, however alike they are."""
    ids, first_chapters = {path: source_id(path) for path in paths}, dict[object, int]()
    for path in paths:
        if (chapter := gopro_chapter(path)) and first_chapters.setdefault(
            (ids[path], chapter[0]), chapter[1]
        ) != chapter[1]:
            ids[path] += f"-{chapter[1]}"
    return ids


def source_id(path: Path) -> str:
    """A hash of the file's size and a few pieces of it, including the first and last. The rest is not read."""
    hashed = hashlib.sha256()
    with suppress(OSError), path.open("rb") as file:  # the footage's reader reports the error
        size = os.fstat(file.fileno()).st_size
        hashed.update(str(size).encode())
        for index in range(SAMPLES):
            file.seek(max(0, size - SAMPLE_BYTES) * index // (SAMPLES - 1))
            hashed.update(file.read(SAMPLE_BYTES))
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        with suppress(UnreadableVideo):  # in a padded file, the header may lie between the pieces
            hashed.update(str(read_video_header(path).created).encode())
    return hashed.hexdigest()[:16]


def _natural_order(path: Path) -> tuple[str, str]:
    name = os.path.abspath(path)
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name), name
