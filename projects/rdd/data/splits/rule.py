"""The rule that divides a dataset into training and validation images."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence

from rdd.errors import UserError

# How far a folder's validation share may stray before images are moved across the line.
SHARE_TOLERANCE = 0.02

_ROBOFLOW_COPY = re.compile(r"\.rf\.[0-9a-zA-Z]{20,}$")
_LAST_NUMBER = re.compile(r"(\d+)\D*$")


def _hash(text: str, seed: int) -> bytes:
    return hashlib.sha256(f"{seed}/{text}".encode(errors="surrogateescape")).digest()


def _draw(name: str, seed: int) -> float:
    """A number from 0 to 1 that depends on the name and seed alone.

    Ten names that differ only in their last digit fall one into each tenth, so that numbered files split evenly.
    """
    draw = int.from_bytes(_hash(name, seed)[:8]) / 2**64
    if not (number := _LAST_NUMBER.search(name)):
        return draw
    last = number.end(1) - 1
    lots = _hash(name[:last] + name[last + 1 :], seed)
    return (sorted(range(10), key=lots.__getitem__).index(int(name[last])) + draw) / 10


def choose_validation(images: Sequence[tuple[str, str]], val_fraction: float, seed: int) -> list[bool]:
    """For each (folder, name), whether it is a validation image. Equal names stay together.

    A hash of its name decides, so that other images have no say. Only where chance leaves a folder's share off by more
    than the tolerance do the names nearest the line change sides.
    """
    if not 0 <= val_fraction < 1:
        raise UserError(f"val_fraction is {val_fraction}: give a share from 0 to below 1, such as 0.3.")
    draws: dict[str, dict[str, float]] = defaultdict(dict)
    for folder, name in images:
        draws[folder][name] = _draw(name, seed)
    chosen: set[tuple[str, str]] = set()
    for folder, drawn in draws.items():
        total = len(drawn)
        wanted, slack = round(total * val_fraction), int(total * SHARE_TOLERANCE)
        count = min(max(sum(draw < val_fraction for draw in drawn.values()), wanted - slack), wanted + slack)
        count = min(max(count, int(val_fraction > 0)), total - 1)
        chosen.update((folder, name) for name in sorted(drawn, key=drawn.__getitem__)[:count])
    return [image in chosen for image in images]


def split_name(stem: str, run_length: int = 1) -> str:
    """What the rule knows an image by. Roboflow's copies of one photo share it, as do the frames of one run."""
    name = _ROBOFLOW_COPY.sub("", stem)
    if run_length > 1 and (frame := _LAST_NUMBER.search(name)):
        return f"{name[: frame.start()]}#{int(frame[1]) // run_length}"
    return name
