"""The road-damage classes and the names that people give them."""

import re
import unicodedata
from collections.abc import Mapping

RDD_CLASSES = ("D00", "D10", "D20", "D40")

# Every label of RDD2022 and its predecessors, the four that the challenges score first.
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
    "D00": ("longitudinal", "longitudinal cracks", "longitudinal cracking"),
    "D10": ("transverse", "transverse cracks", "transverse cracking", "lateral crack", "lateral cracks"),
    "D20": ("alligator", "alligator cracks", "alligator cracking", "aligator crack", "crocodile crack"),
    "D40": ("potholes",),
}


def name_key(name: str) -> str:
    """What is left of a name once case, spaces, underscores and hyphens no longer count."""
    return re.sub(r"[\s\u200b\ufeff_-]+", "", unicodedata.normalize("NFKC", name)).casefold()


_KNOWN = {name_key(code): code for code in DESCRIPTIONS} | {
    name_key(prefix + spelling): code
    for code, others in _OTHER_NAMES.items()
    for spelling in (DESCRIPTIONS[code], *others)
    for prefix in ("", code)
}


def canonical_name(name: str, aliases: Mapping[str, str] | None = None) -> str:
    """Our name for a label: `d00` and `Longitudinal Crack` give `D00`. Any other name comes back trimmed.

    `aliases` maps further spellings to class names, and is tried first.
    """
    key = name_key(name)
    name = next((target for alias, target in (aliases or {}).items() if name_key(alias) == key), name)
    return _KNOWN.get(name_key(name), name.strip())


def class_key(name: str, aliases: Mapping[str, str] | None = None) -> str:
    """Equal for any two spellings of one class."""
    return name_key(canonical_name(name, aliases))
