"""Finds and reads the columns that give a road's name, id, class, width and direction."""

import re
from collections.abc import Iterable, Sequence
from statistics import median

from rdd.errors import UserError
from rdd.survey.network.files import vocabulary as known
from rdd.survey.network.files.values import METRES_PER_FOOT, first_text, parse_width, texts

# Each column's cells.
Cells = dict[str, list[object]]
# If the median width is above this, the widths are taken to be in feet.
USUAL_WIDTH_LIMIT = 15
WIDTHS_METRES = (1.5, 60)
OSM_TAGS = ("ref", "oneway", "junction", "width")
_OTHER_TAG = re.compile(r'"(\w+)"=>"((?:[^"\\]|\\.)*)"')


def plain(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def with_other_tags(cells: Cells) -> Cells:
    """GDAL puts most of OpenStreetMap's tags into one column."""
    tags = [dict(_OTHER_TAG.findall(str(text or ""))) for text in cells.get("other_tags", ())]
    return {tag: [row.get(tag) for row in tags] for tag in OSM_TAGS} | cells if "other_tags" in cells else cells


class Columns:
    """The roles of a file's columns. `name_option` may list several, with commas between."""

    def __init__(self, columns: Sequence[str], name_option: str | None = None, id_option: str | None = None) -> None:
        self._all = list(dict.fromkeys([*columns, *(OSM_TAGS if "other_tags" in columns else ())]))
        self._before: list[str] = []
        self._after: list[str] = []
        self._full: list[str] = []
        self._numbers: list[str] = []
        self._types = self._find(known.TYPE)[:1]
        if name_option:
            parts = [name_option] if self._find([re.escape(plain(name_option))]) else name_option.split(",")
            self._asked, self._names = [self._require(part, "--road-name") for part in parts], []
        else:
            self._asked, self._names = [], self._find(known.NAME)
            self._full, self._numbers = self._find(known.FULL_NAME), self._find(known.NUMBER)
            self._before, self._after = ([c for p in parts for c in self._find([p])[:1]] for parts in _PARTS)
        self.id = self._require(id_option, "--road-id") if id_option else next(iter(self._find(known.ID)), None)
        self._classes, self._widths = self._find(known.CLASS), self._find(known.WIDTH)[:1]
        self._one_way, self._junction = self._find(known.ONE_WAY)[:1], self._find(["junction"])[:1]

    def _find(self, patterns: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(c for pattern in patterns for c in self._all if re.fullmatch(pattern, plain(c))))

    def _require(self, asked: str, option: str) -> str:
        if found := [asked] if asked in self._all else self._find([re.escape(plain(asked))]):
            return found[0]
        choice = f"choose from {', '.join(self._all)}" if self._all else "leave the option out, as they have none"
        raise UserError(f"{option} {asked} is not a column of the road file: {choice}.")

    @property
    def for_streets(self) -> list[str]:
        """The columns that tell which street a road belongs to."""
        named = self._asked + self._full + self._before + self._names + self._types + self._after + self._numbers
        return list(dict.fromkeys([*named, *filter(None, [self.id]), *self._find(["othertags"])]))

    @property
    def used(self) -> list[str]:
        return list(dict.fromkeys(self.for_streets + self._classes + self._widths + self._one_way + self._junction))

    def ids(self, cells: Cells, numbers: Sequence[int]) -> list[str]:
        """Each feature's id, or its number if it has none. ArcGIS gives a new Shapefile an Id of 0 throughout."""
        if not self.id:
            return [str(number) for number in numbers]
        found = zip(map(first_text, cells[self.id]), numbers, strict=True)
        return [text if text and text != "0" else f"#{number}" for text, number in found]

    def names(self, cells: Cells, count: int) -> list[str | None]:
        columns = [column for column in self.for_streets if column != self.id or column in self._asked]
        rows = zip(*(map(first_text, cells[column]) for column in columns), strict=True) if columns else [()] * count
        names: dict[tuple[str | None, ...], str | None] = {}
        return [
            names[row] if row in names else names.setdefault(row, self._name(dict(zip(columns, row, strict=True))))
            for row in rows
        ]

    def _name(self, row: dict[str, str | None]) -> str | None:
        def given(columns: list[str]) -> list[str]:
            return [text for column in columns if (text := row.get(column))]

        if self._asked:
            return " ".join(given(self._asked)) or None
        if not given(self._names) or given(self._full):
            return next(iter(given(self._full + self._numbers)), None)
        name = given(self._names)[0]
        # OpenStreetMap's classes, such as "road", are in lower case.
        types = [text for text in given(self._types) if not text.islower() or plain(self._types[0]) != "type"]
        types = [text for text in types if plain(text) in known.STREET_TYPES]
        before, after = (
            given([c for c in part if _is_name_part(c, row.get(c))]) for part in (self._before, self._after)
        )
        after = list(dict.fromkeys(types + after))
        words = [_full_word(word) for word in name.split()]
        # The name may have its parts already. "Court" alone may still be Court Street, or Court Court.
        before = [part for part in before if _full_word(part) not in words[:-1][:2]]
        after = [part for part in after if _full_word(part) not in words[1:][-2:]]
        return " ".join([*before, name, *after])

    def classes(self, cells: Cells, count: int) -> list[tuple[str | None, bool]]:
        """Each road's class, and whether cars use it."""
        columns = {column: [texts(cell) for cell in cells[column]] for column in self._classes + self._types}
        from_osm = [c for c, rows in columns.items() if any(text in known.OSM_ROADS for row in rows for text in row)]
        columns = {column: rows for column, rows in columns.items() if column in self._classes + from_osm}
        # A query for all ways also brings walls, streams and railways.
        must_have = "highway" in from_osm
        found = []
        for index in range(count):
            kinds = [rows[index] for rows in columns.values() if rows[index]]
            for_cars = [[text for text in each if plain(text) not in known.NOT_FOR_CARS] for each in kinds]
            used = all(for_cars) and not (must_have and not columns["highway"][index])
            found.append((for_cars[0][0] if for_cars and used else None, used))
        return found

    def directions(self, cells: Cells, classes: Sequence[str | None]) -> list[tuple[bool, bool]]:
        """Whether cars may go forward, and backward."""
        rules, junctions = (
            [(first_text(cell) or "").lower() for cell in cells[found[0]]] if found else [""] * len(classes)
            for found in (self._one_way, self._junction)
        )
        # Elsewhere than at Geofabrik, F and T may mean false and true.
        codes = {"f": "yes", "t": "-1"} if "fclass" in self._all else {}
        found = []
        for rule, junction, kind in zip(rules, junctions, classes, strict=True):
            implied = "yes" if junction == "roundabout" or kind == "motorway" else ""
            rule = codes.get(rule, rule) or implied
            found.append((rule not in known.BACKWARD_ONLY, rule not in known.FORWARD_ONLY))
        return found

    def widths(self, cells: Cells, count: int, crs_in_feet: bool) -> list[float | None]:
        """Each road's width in metres, or None."""
        if not self._widths:
            return [None] * count
        name, found = plain(self._widths[0]), [parse_width(first_text(cell)) for cell in cells[self._widths[0]]]
        bare = [width[0] for width in found if width and not width[1]]
        in_metres = re.search("(m|met(re|er)s)$", name) or "highway" in self._all
        in_feet = name.endswith(("ft", "feet")) or crs_in_feet or median(bare or [0]) > USUAL_WIDTH_LIMIT
        unit = METRES_PER_FOOT if in_feet and not in_metres else 1
        metres = [round(width[0] * (1 if width[1] else unit), 2) if width else 0 for width in found]
        return [width if WIDTHS_METRES[0] <= width <= WIDTHS_METRES[1] else None for width in metres]


_PARTS = (known.BEFORE_NAME, known.AFTER_NAME)
_COMPASS = {"n": "north", "e": "east", "s": "south", "w": "west"}


def _is_name_part(column: str, text: str | None) -> bool:
    if re.fullmatch(known.MAYBE_COMPASS, plain(column)):
        return bool(re.fullmatch(known.COMPASS, plain(text or "")))
    return text != "0"


def _full_word(word: str) -> str:
    short = plain(word)
    return known.STREET_TYPES.get(short) or _COMPASS.get(short, short)
