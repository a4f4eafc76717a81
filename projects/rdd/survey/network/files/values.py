"""What one cell of a road file means."""

import re
from unicodedata import normalize

METRES_PER_FOOT = 0.3048
# What programs and people write for "no value".
BLANKS = frozenset(("", "nan", "none", "null", "<null>", "<na>", "n/a", "-", "[]", "unknown", "unnamed", "no name"))
# OSMnx joins ways, and writes their values as a list: ['Main Street', "King's Road"] or [12, 34].
LIST_ITEM = re.compile(r"""\s*(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|([\w.+-]+))\s*(?:,|$)""")
FEET_AND_INCHES = re.compile(r"""(\d+(?:\.\d+)?) ?(?:'|ft\.?|feet)(?: ?(\d+) ?(?:"|in))?""")
METRES = re.compile(r"(\d+(?:\.\d+)?) ?(m|met(?:re|er)s?)?")


def texts(value: object) -> list[str]:
    """A cell's values, none if it is blank. A list is sorted, since OSMnx writes it in no fixed order."""
    if isinstance(value, str):
        text = normalize("NFC", " ".join(value.split()))
        if text[:1] == "[" and text[-1] == "]" and not LIST_ITEM.sub("", text[1:-1]):
            return texts(["".join(item).replace("\\", "") for item in LIST_ITEM.findall(text[1:-1])])
        return [] if text.lower() in BLANKS else [text]
    if hasattr(value, "__iter__"):
        return sorted({text for item in value for text in texts(item)})
    if isinstance(value, float) and value.is_integer():  # whole numbers come as floats once a column has a blank
        value = int(value)
    return texts(str(value))


def first_text(value: object) -> str | None:
    return None if value is None else next(iter(texts(value)), None)


def parse_width(text: str | None) -> tuple[float, bool] | None:
    """The number, and whether the text names its unit, in which case the number is in metres."""
    text = (text or "").lower().replace(",", ".")
    if found := FEET_AND_INCHES.fullmatch(text):
        return (float(found[1]) + int(found[2] or 0) / 12) * METRES_PER_FOOT, True
    if (found := METRES.fullmatch(text)) and float(found[1]):
        return float(found[1]), bool(found[2])
    return None
