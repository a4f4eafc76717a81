"""The files under a dataset's root, and what the names of their folders say."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from operator import eq
from pathlib import Path

from rdd.io.images import IMAGE_SUFFIXES

# Words that say what kind of file a folder holds, rather than which part of the data.
_ROLE = re.compile(
    r"(jpeg)?images?|imgs?|labels?|annotations?|annots|anns?|masks|xmls?|txts?|obj|data|instances|default"
)
_SPLIT_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
    "unlisted": "unlisted",  # where `rdd data convert` puts images that are in no split
}
MASKS_FOLDER = "masks"
_NOT_DATA = ("__MACOSX", "$RECYCLE.BIN", "System Volume Information", "lost+found", "work_dirs")

Parts = tuple[str, ...]


def _words(name: str) -> list[str]:
    """The words and numbers of a name that do not state a role."""
    return [word for word in re.findall(r"[^\W\d_]+|\d+", name.lower()) if not _ROLE.fullmatch(word)]


def split_named(name: str) -> str | None:
    """The split that a name such as `valid`, `train2017` or `obj_Train_data` stands for; `train_station` has none."""
    words = [word for word in _words(name) if not word.isdigit()]
    return _SPLIT_WORDS.get(words[0]) if len(words) == 1 else None


def split_mentioned(name: str) -> str | None:
    """The one split among the words of a file name, as in `rdd2022_val`."""
    splits = {_SPLIT_WORDS[word] for word in _words(name) if word in _SPLIT_WORDS}
    return splits.pop() if len(splits) == 1 else None


def is_ignored(name: str) -> bool:
    return name.startswith(".") or name in _NOT_DATA


def is_structural(name: str) -> bool:
    return not _words(name) or split_named(name) is not None


def place_of(parts: Sequence[str]) -> Parts:
    """A path without role words such as `images`. So `a/valid/images` and `a/labels/val` give the same place."""
    return tuple(" ".join(_SPLIT_WORDS.get(word, word) for word in words) for words in map(_words, parts) if words)


def stem_key(stem: str) -> str:
    """A key that is equal for names that Windows or macOS treat as the same."""
    return unicodedata.normalize("NFC", stem).casefold()


def path_parts(text: str) -> list[str]:
    """The parts of a path written on any system. There is at least one."""
    return [part for part in re.split(r"[\\/]", text.strip()) if part not in ("", ".", "..")] or [""]


def starts(parts: Parts) -> list[Parts]:
    """All prefixes of `parts`, from the empty one to the whole."""
    return [parts[:depth] for depth in range(len(parts) + 1)]


def shared_start(first: Sequence[str], second: Sequence[str]) -> int:
    return sum(takewhile(bool, map(eq, first, second)))


def shared_end(first: Sequence[str], second: Sequence[str]) -> int:
    return shared_start(first[::-1], second[::-1])


@dataclass(eq=False)
class Directory:
    path: Path
    parts: Parts  # below the root
    images: list["File"] = field(default_factory=list)
    others: list["File"] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.place = place_of(self.parts)
        # The innermost word counts: an archive called train.zip unpacks to train/train and train/valid.
        depth = max((index for index, part in enumerate(self.parts) if split_named(part)), default=None)
        self.split = None if depth is None else split_named(self.parts[depth])
        self.above_split = place_of(self.parts[:depth])


@dataclass(eq=False, slots=True)
class File:
    directory: Directory
    name: str
    stem: str
    suffix: str  # in lower case

    @property
    def path(self) -> Path:
        return self.directory.path / self.name


def walk(path: Path, parts: Parts = (), ancestors: tuple[Path, ...] = ()) -> Iterator[Directory]:
    """Every folder in order of name, without hidden files. Links are followed, unless they lead back up."""
    real = path.resolve()
    if any(ancestor.is_relative_to(real) for ancestor in ancestors):
        return
    directory, below = Directory(path, parts), []
    holds_masks = MASKS_FOLDER in map(str.lower, parts)
    with os.scandir(path) as entries:
        listing = sorted((entry.name, entry.is_dir()) for entry in entries)
    for name, is_dir in listing:
        if is_ignored(name):
            continue
        if is_dir:
            below.append(name)
            continue
        stem = name.rpartition(".")[0] or name
        file = File(directory, name, stem, name[len(stem) :].lower())
        is_image = file.suffix in IMAGE_SUFFIXES and not (holds_masks and file.suffix == ".png")
        (directory.images if is_image else directory.others).append(file)
    yield directory
    for name in below:
        yield from walk(path / name, (*parts, name), (*ancestors, real))
