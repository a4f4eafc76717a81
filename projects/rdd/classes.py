"""The road-damage classes and the names that people give them."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

RDD_CLASSES = ("D00", "D10", "D20", "D40")

# Every label of RDD2022 and its predecessors. The challenges score only the first four.
DESCRIPTIONS = {
    "D00": "longitudinal crack",
    "D10": "transverse crack",
    "D20": "alligator crack",
    "D40": "pothole",
    "D01": "longitudinal construction joint",
    "D11": "transverse construction joint",
    "D43": "crosswalk blur",
    "D44": "white line blur",
    "D50": "manhole cover",
    "Repair": "repair",
    "Block crack": "block crack",
    "D0w0": "mistyped label",
}

_OTHER_NAMES = {
    "D00": ("longitudinal",),
    "D10": ("transverse", "transversal", "lateral"),
    "D20": ("alligator", "aligator", "crocodile", "fatigue"),
    "D40": ("potholes",),
}
_CRACK = ("crack", "cracks", "cracking")
# In a longer name, these mean a crack only together with the word "crack": a rut can be longitudinal too.
_NEED_CRACK = {"longitudinal", "transverse", "transversal", "lateral", "fatigue"}
_DENIAL = re.compile(r"no|not|non|without|fake|false")
_NOT_DAMAGE = re.compile(r"(patch|seal|fill|fix|repair|mend)(ed|es|ing|s)?|joints?")


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """The name in lower case, without spaces, underscores and hyphens."""
    return re.sub(r"[\s\u200b\ufeff_-]+", "", unicodedata.normalize("NFKC", name)).casefold()


_CODES = {name_key(code): code for code in DESCRIPTIONS}
_PHRASES = {name_key(DESCRIPTIONS[code]): code for code in DESCRIPTIONS} | {
    word + ending: code
    for code, words in _OTHER_NAMES.items()
    for word in words
    for ending in ("", *(() if code == "D40" else _CRACK))
}
_KNOWN = _PHRASES | _CODES
_LONGEST_PHRASE = 3  # words


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name)).casefold()
    return re.findall(r"d\d\d(?!\d)|[a-z]+|\d+|[^\W\d_a-z]+", spaced)


@lru_cache(maxsize=4096)
def _parse(name: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The known codes and phrases in a name, and its other words."""
    words = _words(name)
    known: list[str] = []
    others: list[str] = []
    while words:
        length = next((n for n in range(_LONGEST_PHRASE, 0, -1) if "".join(words[:n]) in _KNOWN), 0)
        (known if length else others).append("".join(words[: length or 1]))
        del words[: length or 1]
    return tuple(known), tuple(others)


@lru_cache(maxsize=4096)
def _synonym_of(name: str) -> str | None:
    known, others = _parse(name)
    codes = {_KNOWN[phrase] for phrase in known}
    return codes.pop() if len(codes) == 1 and set(others) <= set(_CRACK) else _KNOWN.get(name_key(name))


def broader_class(name: str) -> str | None:
    """The known class that a more specific name belongs to: D40 for `Pothole (severe)`, None for `No pothole`."""
    known, others = _parse(name)
    codes = {_KNOWN[phrase] for phrase in known}
    if len(codes) != 1 or any(map(_DENIAL.fullmatch, others)):
        return None
    if _CODES.keys().isdisjoint(known):
        is_crack = not _NEED_CRACK.issuperset(known) or any(word in _CRACK for word in others)
        if not is_crack or any(map(_NOT_DAMAGE.fullmatch, others)):
            return None
    return codes.pop()


def canonical_name(name: str, aliases: Mapping[str, str] | None = None) -> str:
    """Our name for a label: `d00` and `Longitudinal Crack (D00)` give `D00`. Any other name comes back trimmed.

    `aliases` maps further spellings to class names, and is tried first.
    """
    key = name_key(name)
    name = next((target for alias, target in (aliases or {}).items() if name_key(alias) == key), name)
    return _synonym_of(name) or name.strip()


def class_key(name: str, aliases: Mapping[str, str] | None = None) -> str:
    """A key that is the same for all spellings of one class."""
    return name_key(canonical_name(name, aliases))


def is_crack(name: str) -> bool:
    """Whether the class is an open crack. A sealed crack does not count, because it needs no repair."""
    words = _words(DESCRIPTIONS.get(canonical_name(name), name))
    return any(word in _CRACK for word in words) and not any(map(_NOT_DAMAGE.fullmatch, words))


def is_kind_of_pothole(name: str) -> bool:
    return broader_class(name) == "D40"
