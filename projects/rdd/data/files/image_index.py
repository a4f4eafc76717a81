"""Finds the image that a label file, a COCO entry or a line of a list refers to."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import product
from typing import Any

from rdd.data.files.tree import (
    Directory,
    File,
    Parts,
    is_structural,
    path_parts,
    place_of,
    shared_end,
    shared_start,
    starts,
    stem_key,
)

# If more images than this share a stem, they get an index of their own.
_FEW = 8
_Groups = dict[tuple[Parts, object], list[File]]


def _best(files: list[File], score: Callable[[File], Any]) -> list[File]:
    if len(files) < 2:
        return files
    scores = [score(file) for file in files]
    top = max(scores)
    return [file for file, each in zip(files, scores, strict=True) if each == top]


class ImageIndex:
    """Each search returns all equally good matches. More than one means that the name is ambiguous."""

    def __init__(self, images: Iterable[File]) -> None:
        self._by_stem: dict[str, list[File]] = defaultdict(list)
        self._by_place: dict[tuple[tuple[str, ...], str], list[File]] = defaultdict(list)
        self._by_parent: dict[tuple[str, str], list[File]] = defaultdict(list)
        self._groups: dict[str, tuple[_Groups, _Groups]] = {}
        directories = set()
        for image in images:
            key = stem_key(image.stem)
            self._by_stem[key].append(image)
            self._by_place[image.directory.place, key].append(image)
            self._by_parent[image.directory.path.name, key].append(image)
            directories.add(image.directory)
        self._places = {directory.place for directory in directories}
        self._above_places = {start for place in self._places for start in starts(place)}
        self._place_names = {name for place in self._places for name in place}

    def beside(self, directory: Directory, stem: str, stated_name: str = "") -> list[File]:
        """The images for a label file in `directory`. Other places are searched only if its own has no images."""
        if directory.place in self._places:
            found = self._by_place.get((directory.place, stem_key(stem)), [])
        else:
            found = self._nearest(stem_key(stem), directory)
        return _best(
            found,
            lambda image: (
                shared_start(image.directory.parts, directory.parts),
                shared_end(image.directory.place, directory.place),
                image.directory is directory,
                image.stem == stem,
                image.name == stated_name,
            ),
        )

    def at_path(self, text: str, directory: Directory, split: str | None = None) -> list[File]:
        """The images for a path or stem named in a file in `directory`. The path's start may be missing or wrong."""
        *folders, name = path_parts(text)
        key = stem_key(name) if stem_key(name) in self._by_stem else stem_key(os.path.splitext(name)[0])
        place = place_of(folders)
        # Thousands of folders may each have a frame_000001, so the parent's name narrows the search first.
        named_parent = folders and not is_structural(folders[-1])
        under = directory.place if directory.place in self._above_places else ()
        # If day1/a.jpg is missing, do not match day2/a.jpg.
        within = place[-1] if place and place[-1] in self._place_names else None
        found = (named_parent and self._by_parent.get((folders[-1], key))) or self._by_stem.get(key, [])
        if len(found) > _FEW:
            found = min(found, self._namesakes(key)[1].get((under, within), []), key=len)
        found = [
            image
            for image in found
            if image.directory.place[: len(under)] == under and within in (None, *image.directory.place)
        ]
        return _best(
            found,
            lambda image: (
                shared_end(image.directory.parts, folders),
                image.directory.split == split if split else True,
                shared_start(image.directory.parts, directory.parts),
                name in (image.name, image.stem),
                -len(image.directory.parts) if folders or name == image.name else 0,
            ),
        )

    def _nearest(self, key: str, directory: Directory) -> list[File]:
        """The images of this stem whose paths share the longest start with `directory`, and if possible its end."""
        if len(self._by_stem.get(key, [])) <= _FEW:
            return self._in_split(self._by_stem.get(key, []), directory.split)
        by_parts, _ = self._namesakes(key)
        for depth in range(len(directory.parts), -1, -1):
            for ending in (directory.place[-1:], ()):
                if found := self._in_split(by_parts.get((directory.parts[:depth], ending), []), directory.split):
                    return found
        return []

    def _namesakes(self, key: str) -> tuple[_Groups, _Groups]:
        """Two indexes of one stem's images: by (path start, last part of place), and by (place start, any part)."""
        if key not in self._groups:
            by_parts, by_place = self._groups[key] = defaultdict(list), defaultdict(list)
            for image in self._by_stem[key]:
                parts, place = image.directory.parts, image.directory.place
                for start, ending in product(starts(parts), {place[-1:], ()}):
                    by_parts[start, ending].append(image)
                for start, name in product(starts(place), {*place, None}):
                    by_place[start, name].append(image)
        return self._groups[key]

    @staticmethod
    def _in_split(images: list[File], split: str | None) -> list[File]:
        return [image for image in images if split is None or image.directory.split in (split, None)]
