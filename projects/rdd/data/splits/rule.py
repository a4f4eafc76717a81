"""The rule that divides a dataset into training and validation images."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rdd.data import official
from rdd.data.splits.near_copies import find_near_copies
from rdd.errors import UserError

# How far a folder's validation share may be from the target before images change sides.
SHARE_TOLERANCE = 0.02
# If whole groups give a folder less than this part of its validation share, the folder counts as indivisible.
LEAST_PART = 1 / 3

Name = tuple[str, str]  # an image's folder, and its `split_name`
Links = Sequence[Sequence[int]]  # pairs of indexes of images

_ROBOFLOW_COPY = re.compile(r"\.rf\.[0-9a-zA-Z]{20,}$")
_LAST_NUMBER = re.compile(r"(\d+)\D*$")


def lot(text: str, seed: int) -> bytes:
    return hashlib.sha256(f"{seed}/{text}".encode(errors="surrogateescape")).digest()


def _draw(name: str, seed: int) -> float:
    """A number from 0 to 1 that depends on the name and seed alone.

    Ten names that differ only in their last digit fall one into each tenth, so that numbered files split evenly.
    """
    draw = int.from_bytes(lot(name, seed)[:8]) / 2**64
    if not (number := _LAST_NUMBER.search(name)):
        return draw
    last = number.end(1) - 1
    lots = lot(name[:last] + name[last + 1 :], seed)
    return (sorted(range(10), key=lots.__getitem__).index(int(name[last])) + draw) / 10


@dataclass
class _Group:
    """Names that stay on one side, in frame order. The first name decides the side."""

    names: list[Name]
    draw: float


def choose_validation(images: Sequence[Name], val_fraction: float, seed: int, links: Links = ()) -> list[bool]:
    """For each (folder, name), whether it is a validation image. Equal names and linked images stay together.

    A hash of the name decides, so adding images does not move others. Only if a folder's share is off by more than
    SHARE_TOLERANCE do the names nearest the threshold change sides.
    """
    if not 0 <= val_fraction < 1:
        raise UserError(f"val_fraction is {val_fraction}: give a share from 0 to below 1, such as 0.3.")
    folders = defaultdict(list)
    for names in groups_of(images, links):
        folders[names[0][0]].append(_Group(names, _draw(names[0][1], seed)))
    chosen: set[Name] = set()
    indivisible = []
    for groups in folders.values():
        names, missing = _whole_groups(groups, val_fraction)
        if missing:
            indivisible += groups
        else:
            chosen.update(names)
    # Indivisible folders (one clip each) go to one side whole. A clip is cut, once, only if it holds most images.
    names, missing = _whole_groups(indivisible, val_fraction)
    chosen.update(names)
    if missing:
        chosen.update(max((group.names for group in indivisible), key=len)[-missing:])
    return [image in chosen for image in images]


def _whole_groups(groups: list[_Group], val_fraction: float) -> tuple[list[Name], int]:
    """The validation names, and how many are missing if they are far too few."""
    total = sum(len(group.names) for group in groups)
    wanted, slack = round(total * val_fraction), int(total * SHARE_TOLERANCE)
    count = sum(len(group.names) for group in groups if group.draw < val_fraction)
    count = min(max(count, wanted - slack), wanted + slack)
    count = min(max(count, int(val_fraction > 0)), total - 1)
    names: list[Name] = []
    for group in sorted(groups, key=lambda group: group.draw):
        if len(names) + len(group.names) / 2 <= count and len(names) + len(group.names) < total:
            names += group.names
    return names, count - len(names) if len(names) < count * LEAST_PART else 0


def groups_of(images: Sequence[Name], links: Links) -> list[list[Name]]:
    """Groups the distinct names. Names whose images are joined by a chain of links share a group."""
    groups = {name: [name] for name in images}
    for first, second in links:
        one, other = groups[images[first]], groups[images[second]]
        if one is not other:
            smaller, larger = sorted((one, other), key=len)
            larger += smaller
            groups.update(dict.fromkeys(smaller, larger))
    distinct = {id(group): group for group in groups.values()}.values()
    return [sorted(group, key=_frame_order) if len(group) > 1 else group for group in distinct]


def _frame_order(name: Name) -> list[str]:
    """frame_9 comes before frame_10."""
    return [re.sub(r"\d+", lambda number: number[0].zfill(20), part) for part in name]


def near_copy_links(paths: Sequence[Path]) -> Links:
    """Index pairs of near copies. Images with RDD2022's names get none: the papers split them one by one."""
    own = [index for index, path in enumerate(paths) if not official.folder_in_name(path.stem)]
    return np.array(own)[find_near_copies([paths[index] for index in own])].tolist() if len(own) > 1 else []


def split_name(stem: str, run_length: int = 1) -> str:
    """The name by which an image is split. Roboflow's copies of one photo share it, as do the frames of one run."""
    name = _ROBOFLOW_COPY.sub("", stem)
    if run_length > 1 and (frame := _LAST_NUMBER.search(name)):
        return f"{name[: frame.start()]}#{int(frame[1]) // run_length}"
    return name
